"""A cursor over the byte streams in link-edit data."""

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_STRING_BYTES
from machoscope.base.text import decode

_LONGEST_NUMBER = 10


def c_string(data: bytes, start: int) -> tuple[str, int]:
    """The symbol name at `start`, and the offset after it."""
    end = data.find(b"\0", start, start + MAX_STRING_BYTES)
    if end < 0 and len(data) - start > MAX_STRING_BYTES:
        raise FormatError(f"the name at offset {start:#x} is longer than the limit")
    if end < 0:
        raise FormatError(f"the name at offset {start:#x} has no end")
    return decode(data[start:end]), end + 1


class Stream:
    """Reads bytes, LEB128 numbers and C strings in turn. Running out raises FormatError."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def byte(self) -> int:
        """Consume one byte."""
        if self.position >= len(self.data):
            raise FormatError("it ends in the middle of an entry")
        self.position += 1
        return self.data[self.position - 1]

    def uleb(self) -> int:
        """Consume an unsigned LEB128 number."""
        position = self.position
        if position < len(self.data) and (byte := self.data[position]) < 0x80:
            self.position = position + 1
            return byte
        value = shift = 0
        for byte in self.data[self.position : self.position + _LONGEST_NUMBER]:
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                self.position += shift // 7
                return value
        if shift < 7 * _LONGEST_NUMBER:
            raise FormatError("it ends in the middle of an entry")
        raise FormatError("a number is longer than 64 bits")

    def sleb(self) -> int:
        """Consume a signed LEB128 number."""
        start = self.position
        value = self.uleb()
        return signed(value, 7 * (self.position - start))

    def string(self) -> str:
        """Consume a C string and its NUL."""
        text, self.position = c_string(self.data, self.position)
        return text

    def skip_string(self) -> None:
        """The same, without decoding it."""
        end = self.data.find(b"\0", self.position)
        if end < 0:
            raise FormatError(f"the name at offset {self.position:#x} has no end")
        self.position = end + 1


def signed(value: int, bits: int) -> int:
    """`value`, read as a two's complement number of `bits` bits."""
    return value - (1 << bits) if value >> (bits - 1) else value
