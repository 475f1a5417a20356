"""Read the JSON of an `.ips` file.

Each member is decoded where it stands, so that text around the body, a lost header or a cut loses
no more than it must.
"""

import json
import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from .parsed import CrashException, Parsed, StackFrame, architecture_of, loaded_image, version_in
from .text_report import clean_lines, iter_stacks

T = TypeVar("T")
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]*")
# An escape that is whole, or else half of a character, as a reporter leaves when it cuts a string.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_DAMAGE = (ValueError, RecursionError, msgspec.ValidationError)


class _Frame(Struct, rename="camel"):
    image_index: int = -1
    image_offset: int = 0
    symbol: str | None = None
    symbol_location: int | None = None


class _Thread(Struct):
    triggered: bool = False
    frames: list[_Frame] = []


class _Image(Struct):
    base: int = 0
    size: int = 0
    uuid: str = ""
    name: str = ""
    path: str = ""
    arch: str | None = None


class _Reason(Struct):
    name: str | None = None
    composed_message: str | None = None
    format_string: str | None = None
    arguments: list[Any] = []


class _Signal(Struct):
    type: str | None = None
    signal: str | None = None


class _System(Struct):
    train: str = ""


class _Body:
    def __init__(self, text: str) -> None:
        self._text = _ESCAPE.sub(lambda found: found[1] or "\ufffd", text)
        self.problems: list[str] = []

    def _start_of(self, key: str) -> int | None:
        match = re.search(rf'"{key}"\s*:\s*', self._text)
        return match.end() if match else None

    def member(self, key: str, kind: type[T]) -> T | None:
        if (start := self._start_of(key)) is None:
            return None
        try:
            return msgspec.convert(_DECODER.raw_decode(self._text, start)[0], kind)
        except _DAMAGE:
            self.problems.append(f"{key} is cut short or garbled")
            return None

    def items(self, key: str, kind: type[T]) -> list[T]:
        """The entries of an array, up to the first that is damaged."""
        found: list[T] = []
        if (start := self._start_of(key)) is None:
            return found
        position = start + 1
        try:
            while self._text[position := _end_of_gap(self._text, position)] != "]":
                entry, position = _DECODER.raw_decode(self._text, position)
                found.append(msgspec.convert(entry, kind))
        except (*_DAMAGE, IndexError):
            self.problems.append(f"{key} is cut short or garbled")
        return found


def _end_of_gap(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


def read_ips(text: str) -> Parsed:
    """The exception, the images and the fatal backtrace, as far as the JSON holds them."""
    body = _Body(text)
    signal = body.member("exception", _Signal) or _Signal()
    reason = body.member("exceptionReason", _Reason) or _Reason()
    parsed = Parsed(CrashException(reason.name, _composed(reason), signal.type, signal.signal))
    parsed.images = [
        loaded_image(i.name, i.path, i.base, i.size, i.uuid, i.arch)
        for i in body.items("usedImages", _Image)
    ]
    parsed.arch = architecture_of(body.member("cpuType", str) or "")
    parsed.os_version = version_in((body.member("osVersion", _System) or _System()).train)
    frames = [_frame(parsed, frame) for frame in body.items("lastExceptionBacktrace", _Frame)]
    for backtrace in body.items("asiBacktraces", str):
        frames = frames or next(iter_stacks(clean_lines(backtrace)), ("", []))[1]
    parsed.thrown = bool(frames)
    if not frames:
        threads, faulting = body.items("threads", _Thread), body.member("faultingThread", int)
        crashed = [t for number, t in enumerate(threads) if t.triggered or number == faulting]
        frames = [_frame(parsed, frame) for thread in crashed[:1] for frame in thread.frames]
    parsed.frames, parsed.problems = frames, body.problems
    if frames and not parsed.images and not parsed.problems:
        parsed.problems.append("it has no usedImages, so it may be cut short")
    return parsed


def application_notes(text: str) -> str:
    """What the libraries said as the process died. macOS may give the reason only here."""
    said = _Body(text).member("asi", dict[str, list[str]]) or {}
    return "\n".join(line for lines in said.values() for line in lines)


def _composed(reason: _Reason) -> str | None:
    if reason.composed_message or not reason.format_string:
        return reason.composed_message
    arguments = iter(reason.arguments)
    return re.sub("%[sp@]", lambda slot: str(next(arguments, slot[0])), reason.format_string)


def _frame(parsed: Parsed, stated: _Frame) -> StackFrame:
    frame = StackFrame(symbol=stated.symbol, symbol_offset=stated.symbol_location)
    if 0 <= stated.image_index < len(parsed.images):
        image = frame.image = parsed.images[stated.image_index]
        frame.image_name, frame.address = image.name or None, image.base + stated.image_offset
    frame.offset = stated.image_offset
    return frame
