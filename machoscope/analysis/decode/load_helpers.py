"""See through the helpers with which code reaches a library that is loaded or set up late.

The linker puts a call to a helper in the place of a call, or of a load from the GOT. The helper
tests a flag, has dyld load the library if that is clear, and then does what it replaced.
"""

from collections.abc import Callable, Sequence

from machoscope.formats.macho.model import Section

from .operations import (
    BRANCH,
    CALL,
    CALL_REGISTER,
    EQUAL,
    JUMP,
    JUMP_REGISTER,
    RELATIVE,
    Decoded,
    Instruction,
    Operation,
)

HELPER_SECTIONS = ("__lazy_helpers", "__delay_stubs", "__delay_helper")
_LONGEST_HELPER_BYTES = 96


class LoadHelpers:
    """Rewrites calls to the helpers in `sections` as the loads and calls that they replaced."""

    def __init__(self, sections: Sequence[Section], decode: Callable[[int, int], Decoded]) -> None:
        self._ranges = [range(s.address, s.address + s.size) for s in sections]
        self._decode = decode
        self._paths: dict[int, Instruction] = {}

    def bypassed(self, decoded: Decoded) -> Decoded:
        """The code, with what each helper does once its library is there in the helper's place."""
        instructions = list(decoded.instructions)
        for index, (address, instruction) in enumerate(decoded):
            if not instruction or instruction[-1][0] not in (CALL, JUMP):
                continue
            entered_by, distance = instruction[-1][:2]
            if path := self._path_at(address + distance):
                *loading, (last, register, *_) = path
                if last == JUMP_REGISTER:
                    kind = CALL_REGISTER if entered_by == CALL else JUMP_REGISTER
                    loading.append((kind, register, 0, 0, 0))
                instructions[index] = tuple(loading)
        return Decoded(decoded.addresses, instructions, decoded.controls)

    def _path_at(self, start: int) -> Instruction:
        if not any(start in helpers for helpers in self._ranges):
            return ()
        if start not in self._paths:
            self._paths[start] = self._read_path(start)
        return self._paths[start]

    def _read_path(self, start: int) -> Instruction:
        """From the test of the flag to the instruction that leaves. Empty if it is no helper."""
        resumes_at = None
        path: list[Operation] = []
        decoded = self._decode(start, start + _LONGEST_HELPER_BYTES)
        for address, instruction in decoded:
            for kind, a, b, c, d in instruction:
                if resumes_at is None:
                    if kind == BRANCH:
                        resumes_at = address + (1 if c == EQUAL else a)
                elif address >= resumes_at:
                    # With a mask of 0, it forms the same address wherever it runs.
                    if kind == RELATIVE:
                        b, c, d = (address & c) + b, 0, 0
                    path.append((kind, a, b, c, d))
                    if kind >= JUMP:
                        return tuple(path)
        return ()
