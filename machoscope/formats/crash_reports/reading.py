"""Read a crash report of any form."""

import re

import charset_normalizer
from msgspec.structs import astuple

from machoscope.base.errors import InputError
from machoscope.base.limits import MAX_CRASH_FRAMES, MAX_CRASH_REPORT_BYTES, MIB
from machoscope.model.keys import NOT_COMPLIANT

from .ips import application_notes, read_ips
from .parsed import CrashException, Parsed
from .text_report import read_text_report

# What Apple writes, and what PowerShell and Notepad save.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# What mail and web pages add: the marks of a quotation, and spaces that do not break.
_PASTING_MARKS = re.compile("^>[> ]*|\xa0", re.MULTILINE)


def read_report(content: bytes, path: str) -> Parsed:
    """Parse a report in any form. Console shows text and then JSON, so each fills the other."""
    if len(content) > MAX_CRASH_REPORT_BYTES:
        cause = f"larger than the limit of {MAX_CRASH_REPORT_BYTES // MIB} MiB"
        raise InputError(path, f"{cause}; give the part about the crash")
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    # Nearly any bytes are valid cp1252, and `best` prefers it for some sound UTF-8.
    decoded = min(readings, key=lambda reading: reading.encoding == "cp1252", default="")
    text = _PASTING_MARKS.sub(" ", str(decoded))
    as_json, as_text = read_ips(text), read_text_report(text)
    use_json = bool(as_json.frames and as_json.images) or not (as_text.frames or as_text.images)
    parsed = as_json if use_json else as_text
    sources = (as_json, read_text_report(application_notes(text)), as_text)
    stated = zip(*(astuple(source.exception) for source in sources), strict=True)
    parsed.exception = CrashException(*(next(filter(None, each), None) for each in stated))
    parsed.os_version = as_json.os_version or as_text.os_version
    if not (parsed.frames or parsed.exception.reason or parsed.exception.type):
        problems = [*as_json.problems, *as_text.problems, "it has no exception and no backtrace"]
        raise InputError(path, f"not a crash report that can be read: {problems[0]}")
    reason = parsed.exception.reason or ""
    was_thrown = "unrecognized selector" in reason or NOT_COMPLIANT in reason
    if was_thrown and parsed.exception.excludes_a_throw:
        parsed.exception.reason = None  # a log told of it, but it was caught
    del parsed.frames[MAX_CRASH_FRAMES:]
    _place_frames(parsed)
    return parsed


def _place_frames(parsed: Parsed) -> None:
    for frame in parsed.frames:
        if frame.image is None and (address := frame.address) is not None:
            frame.image = next((i for i in parsed.images if 0 <= address - i.base < i.size), None)
            if frame.image:
                frame.image_name, frame.offset = frame.image.name, address - frame.image.base
