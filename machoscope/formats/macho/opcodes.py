"""Interpret the bind and rebase streams of LC_DYLD_INFO (dyld's `forEach*_Opcodes`)."""

from collections.abc import Iterator, Sequence

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_BINDS

from .model import ORDINAL_WEAK_DEFINITION, Import, Localizer, MachO, Segment
from .stream import Stream

_WRAP = (1 << 64) - 1


class _Cursor:
    """The slot that the next fixup applies to."""

    def __init__(self, macho: MachO) -> None:
        self._segments = macho.segments
        self._pointer_size = macho.pointer_size
        self._segment: Segment | None = None
        self.offset = 0

    def move_to(self, index: int, offset: int) -> None:
        if index >= len(self._segments):
            raise FormatError(f"segment {index} is named, but there are {len(self._segments)}")
        self._segment, self.offset = self._segments[index], offset

    def take(self, count: int = 1, skip: int = 0) -> range:
        """The next `count` slots, `skip` bytes apart. Address arithmetic wraps."""
        segment, offset = self._segment, self.offset & _WRAP
        step = self._pointer_size + skip
        if segment is None:
            raise FormatError("a fixup comes before any segment is named")
        if offset + (count - 1) * step + self._pointer_size > segment.size:
            what = f"a run of {count:,} fixups" if count > 1 else "a fixup"
            raise FormatError(f"{what} at offset {offset:#x} leaves segment {segment.name}")
        self.offset = offset + count * step
        return range(segment.address + offset, segment.address + self.offset, step)


class BindStream:
    """One bind stream, decoded into `targets` by slot.

    A threaded (early arm64e) stream fills `imports` and `chain_starts` instead.
    """

    def __init__(self, macho: MachO, localize: Localizer) -> None:
        self._macho = macho
        self._localize = localize
        self.targets: dict[int, int | Import] = {}
        self.imports: list[int | Import] | None = None
        self.chain_starts: list[int] = []

    def decode(self, data: bytes, table: str = "bind") -> None:
        """Run the opcodes in `data`. What precedes any damage is kept."""
        stream, cursor = Stream(data), _Cursor(self._macho)
        ordinal = ORDINAL_WEAK_DEFINITION if table == "weak bind" else 0
        symbol, weak, addend, budget = "", False, 0, MAX_BINDS
        target: int | Import | None = None
        while stream.position < len(data):
            byte = data[stream.position]
            stream.position += 1
            opcode, immediate = byte & 0xF0, byte & 0x0F
            if opcode == 0x80:  # ADD_ADDR_ULEB
                cursor.offset += stream.uleb()
            elif 0x90 <= opcode <= 0xC0:  # the four forms of DO_BIND
                if target is None:
                    target = self._localize(Import(symbol, ordinal, weak, addend))
                if self.imports is not None:
                    self.imports.append(target)
                    continue
                slots = self._slots(opcode, immediate, stream, cursor)
                budget -= (slots.stop - slots.start) // slots.step
                if budget < 0:
                    raise FormatError(f"more than the limit of {MAX_BINDS:,} binds")
                for slot in slots:
                    self.targets[slot] = target
            elif opcode == 0x70:  # SET_SEGMENT_AND_OFFSET_ULEB
                cursor.move_to(immediate, stream.uleb())
            elif opcode == 0x40:  # SET_SYMBOL_TRAILING_FLAGS_IMM
                symbol, weak, target = stream.string(), bool(immediate & 1), None
            elif opcode == 0x10:  # SET_DYLIB_ORDINAL_IMM
                ordinal, target = immediate, None
            elif opcode == 0x20:  # SET_DYLIB_ORDINAL_ULEB
                ordinal, target = stream.uleb(), None
            elif opcode == 0x30:  # SET_DYLIB_SPECIAL_IMM, which is zero or negative
                ordinal = immediate - 16 if immediate else 0
                target = None
            elif opcode == 0x60:  # SET_ADDEND_SLEB
                addend, target = stream.sleb(), None
            elif byte == 0xD0:  # THREADED_SET_BIND_ORDINAL_TABLE_SIZE_ULEB
                stream.uleb()
                self.imports = []
            elif byte == 0xD1:  # THREADED_APPLY
                self.chain_starts.append(cursor.take().start)
            elif opcode == 0x00:  # DONE
                if table != "lazy bind":  # there it only separates entries
                    return
            elif opcode != 0x50:  # SET_TYPE_IMM is ignored
                raise FormatError(f"unknown opcode {byte:#04x} at offset {stream.position - 1:#x}")

    def _slots(self, opcode: int, immediate: int, stream: Stream, cursor: _Cursor) -> range:
        if opcode == 0x90:  # DO_BIND
            return cursor.take()
        if opcode == 0xA0:  # DO_BIND_ADD_ADDR_ULEB
            return cursor.take(1, stream.uleb())
        if opcode == 0xB0:  # DO_BIND_ADD_ADDR_IMM_SCALED
            return cursor.take(1, immediate * self._macho.pointer_size)
        return cursor.take(stream.uleb(), stream.uleb())  # DO_BIND_ULEB_TIMES_SKIPPING_ULEB


def iter_rebase_runs(macho: MachO, data: bytes) -> Iterator[Sequence[int]]:
    """The slots that hold local addresses. Reading a pointer never needs them."""
    stream, cursor = Stream(data), _Cursor(macho)
    while stream.position < len(data):
        byte = stream.byte()
        immediate = byte & 0x0F
        match byte & 0xF0:
            case 0x00:  # DONE
                return
            case 0x10:  # SET_TYPE_IMM
                pass
            case 0x20:  # SET_SEGMENT_AND_OFFSET_ULEB
                cursor.move_to(immediate, stream.uleb())
            case 0x30:  # ADD_ADDR_ULEB
                cursor.offset += stream.uleb()
            case 0x40:  # ADD_ADDR_IMM_SCALED
                cursor.offset += immediate * macho.pointer_size
            case 0x50:  # DO_REBASE_IMM_TIMES
                yield cursor.take(immediate)
            case 0x60:  # DO_REBASE_ULEB_TIMES
                yield cursor.take(stream.uleb())
            case 0x70:  # DO_REBASE_ADD_ADDR_ULEB
                yield cursor.take(1, stream.uleb())
            case 0x80:  # DO_REBASE_ULEB_TIMES_SKIPPING_ULEB
                yield cursor.take(stream.uleb(), stream.uleb())
            case _:
                raise FormatError(f"unknown opcode {byte:#04x} at offset {stream.position - 1:#x}")
