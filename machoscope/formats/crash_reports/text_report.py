"""Read a `.crash` file or a console log. Lines that mean nothing here are passed over."""

import re
from collections.abc import Iterator

from .parsed import (
    CrashException,
    LoadedImage,
    Parsed,
    StackFrame,
    architecture_of,
    loaded_image,
    version_in,
)

_LONGEST_LINE = 2000
_HEX = r"0x[0-9a-fA-F]{1,16}\b"
_FRAME = re.compile(rf"(\d{{1,4}}) (\S.{{0,200}}?) ({_HEX}) ?(.*)")
_SYMBOL = re.compile(r"(.+?) \+ (\d{1,12})\b(?: \((.+) \+ \d+\)$)?")
_IMAGE = re.compile(rf"({_HEX}) ?- ?({_HEX}) \+?(.{{1,300}}?) <([0-9a-fA-F-]{{32,36}})> ?(.*)")
_ARCHITECTURE = re.compile(r"(.*?) ((?:arm|x86|i386)\w*)")
_FATAL = re.compile(r"Last Exception Backtrace|Application Specific Backtrace|first throw", re.I)
_OF_THE_THROW = re.compile(f"{_FATAL.pattern}|call stack", re.I)
_ADDRESSES = re.compile(rf"(?:^|(?<=: ))\(? ?((?:{_HEX} ?)+)\)?$")
_UNCAUGHT = re.compile(r"uncaught exception ['‘]([^'’]{1,200})['’], reason: ['‘](.*)")  # noqa: RUF001
_REASON = re.compile(r"(?:Exception Reason|Crashing on exception): (.+)")
_TYPE = re.compile(r"Exception Type: ([A-Z]\w+)(?: \((\w+)\))?")
_TELLING = re.compile(
    r"([-+]\[.{1,999}?\]: ?(?:unrecognized selector|message sent to deallocated)[^'\"]*"
    r"|\[<.{1,999}not key value coding-compliant[^'\"]*)"
)


def read_text_report(text: str) -> Parsed:
    """The exception, the images and the backtrace of the throw, or else of the crash."""
    lines = clean_lines(text)
    parsed = Parsed(_exception(lines), images=list(_iter_images(lines)))
    stacks = list(iter_stacks(lines))
    thrown = [frames for title, frames in stacks if _FATAL.search(title)]
    if not (thrown or parsed.exception.excludes_a_throw):
        # An app may log any stack. As with the reason, the fatal one is the last.
        thrown = [frames for title, frames in stacks if _OF_THE_THROW.search(title)][-1:]
    crashed = [frames for title, frames in stacks if "crashed" in title.lower()]
    untitled = [frames for title, frames in stacks if not re.match(r"Thread \d", title)]
    parsed.frames = next(iter(thrown + crashed + untitled), [])
    parsed.thrown = bool(thrown)
    if stacks and not parsed.frames:
        parsed.problems.append("it does not hold the thread that crashed")
    for line in lines:
        label, _, value = line.partition(": ")
        if label == "Code Type":
            parsed.arch = parsed.arch or architecture_of(value)
        elif label == "OS Version":
            parsed.os_version = parsed.os_version or version_in(value)
    return parsed


def clean_lines(text: str) -> list[str]:
    """The text's lines, without blank ones, runs of spaces, and Markdown's backticks."""
    lines = (" ".join(line[:_LONGEST_LINE].split()) for line in text.splitlines())
    return [line.strip("`") for line in lines if line]


def _exception(lines: list[str]) -> CrashException:
    found, telling = CrashException(), None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if (match := _UNCAUGHT.search(line)) and not found.name:
            reason = match[2]
            if "'" not in reason and following.endswith("'"):  # a mail program wrapped it
                reason += f" {following}"
            found.name, found.reason = match[1], re.sub("['’]$", "", reason)  # noqa: RUF001
        elif match := _REASON.search(line):
            found.reason = found.reason or match[1]
        elif match := _TYPE.match(line):
            found.type, found.signal = found.type or match[1], found.signal or match[2]
        elif " sent to " in line or "coding-compliant" in line:
            # A log may tell of exceptions that were caught. The fatal one is the last.
            telling = _TELLING.search(line) or telling
    if telling and (found.reason is None or "%s" in found.reason):
        found.reason = telling[1].strip()
    return found


def _iter_images(lines: list[str]) -> Iterator[LoadedImage]:
    for match in filter(None, map(_IMAGE.match, lines)):
        start, end, name = int(match[1], 16), int(match[2], 16), match[3].partition(" (")[0]
        if name == "???":  # it stands for every address that is in no image
            continue
        with_arch = _ARCHITECTURE.fullmatch(name)
        name, arch = with_arch.groups() if with_arch else (name, None)
        yield loaded_image(name, match[5], start, end - start + 1, match[4], arch)


def iter_stacks(lines: list[str]) -> Iterator[tuple[str, list[StackFrame]]]:
    """Each run of frames, with the line that heads it."""
    title, heading, last = "", "", -1
    frames: list[StackFrame] = []
    for line in lines:
        if match := _FRAME.match(line):
            if int(match[1]) <= last and frames:
                yield title, frames
                frames = []
            title, last = title if frames else heading, int(match[1])
            frames.append(_frame(match[2], int(match[3], 16), match[4]))
            continue
        listed = _ADDRESSES.search(line) if "0x" in line else None
        if listed and _OF_THE_THROW.search(line + heading):
            if frames and last >= 0:
                yield title, frames
                frames = []
            title, last = heading + line, -1
            frames += (StackFrame(address=int(a, 16)) for a in re.findall(_HEX, listed[1]))
        elif line not in ("(", ")"):
            if frames and (last < 0 or line.endswith(":") or line.startswith("Thread ")):
                yield title, frames
                frames = []
            heading = line
    if frames:
        yield title, frames


def _frame(image_name: str, address: int, rest: str) -> StackFrame:
    frame = StackFrame(None if image_name == "???" else image_name, address)
    match = _SYMBOL.match(rest)
    if match is None:
        frame.symbol = rest if rest and not rest.startswith(("0x", "<", "(Missing")) else None
    elif re.fullmatch(_HEX, match[1]) or match[1] == image_name:
        frame.offset, frame.symbol = int(match[2]), match[3]
    elif not match[1].startswith("<"):  # as in <redacted>
        # Crashlytics has the line in the place of the offset.
        is_line = rest.endswith(f":{match[2]})")
        frame.symbol, frame.symbol_offset = match[1], None if is_line else int(match[2])
    return frame
