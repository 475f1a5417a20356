"""Memory that knows which of its bytes the files cannot tell.

Reading such a byte makes the outcome undetermined: the run goes on only to find a better reason.
"""

from collections.abc import Callable

from machoscope.base.limits import MAX_HOOK_HEAP_BYTES, MAX_HOOK_STRING_BYTES
from machoscope.model.encoding.sizes import round_up
from machoscope.runtime.hooks import Undetermined

from .cpu import WORD_MASK, Cpu

HEAP = range(0x72_0000_0000, 0x72_0000_0000 + MAX_HOOK_HEAP_BYTES)
_PLACEHOLDERS = 0x73_0000_0000
_PAGE = 0x1000

# Names the variable at an address, or gives None where the bytes are constant.
Namer = Callable[[int], str | None]


class DependsOnState(Undetermined):
    """An outcome that depends on unknown state, which the message already names."""


class Memory:
    """The heap, and the access to all memory that notes in `unknown` the first unknown read."""

    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._variables: list[tuple[range, Namer]] = []
        self._objects: list[tuple[range, Namer]] = []
        self._written: set[int] = set()
        self._placeholders: dict[int, str] = {}
        self._free = HEAP.start
        self.unknown: str | None = None
        cpu.map(HEAP, writable=True)
        cpu.watch(HEAP, self._before_read, self._before_write)

    def reset(self) -> None:
        """Clear the heap, and forget what was read and written.

        Nothing outlives one hook, because the program may change anything in between.
        """
        self._cpu.write(HEAP.start, bytes(self._free - HEAP.start))
        self._free, self.unknown = HEAP.start, None
        for record in (self._objects, self._written, self._placeholders):
            record.clear()

    def forget_writes(self) -> None:
        """Treat written variables as unknown again: code that was not run may have changed them."""
        self._written.clear()

    def add_variables(self, region: range, namer: Namer) -> None:
        """Treat a region's bytes as unknown until written, wherever `namer` names them."""
        self._variables.append((region, namer))
        self._cpu.watch(region, self._before_read, self._before_write)

    def allocate(self, size: int, namer: Namer | None = None) -> int:
        """Zeroed memory; with a `namer`, memory whose content is unknown."""
        address, end = self._free, self._free + round_up(size + 1, 16)
        if end > HEAP.stop:
            raise Undetermined(f"it needs more than {len(HEAP):,} bytes of memory")
        self._free = end
        if namer:
            self._objects.append((range(address, end), namer))
        return address

    def origin_of(self, value: int) -> str | None:
        """The unknown variable that a value was loaded from."""
        return self._placeholders.get(value)

    def require_certainty(self) -> None:
        """Raise Undetermined if the run has read anything unknown."""
        if self.unknown:
            raise Undetermined(f"it depends on {self.unknown}")

    def _before_read(self, address: int, size: int) -> None:
        if self._written.issuperset(range(address, address + size)):
            return
        regions = self._objects if address in HEAP else self._variables
        for region, namer in regions:
            if address in region and (name := namer(address)):
                self.unknown = self.unknown or name
                if size == 8:
                    placeholder = _PLACEHOLDERS + _PAGE * len(self._placeholders)
                    self._placeholders[placeholder] = name
                    self.store(address, placeholder)
                return

    def _before_write(self, address: int, size: int) -> None:
        self._written.update(range(address, address + size))

    def check_size(self, size: int) -> None:
        """Refuse a copy or fill that is too large, and charge any other to the budget."""
        if size > MAX_HOOK_STRING_BYTES:
            raise Undetermined(f"it handles more than {MAX_HOOK_STRING_BYTES:,} bytes at once")
        self._cpu.spend(size // 64)

    def read(self, address: int, size: int) -> bytes:
        """The bytes at an address. Reading unknown ones is noted, as it is for emulated code."""
        self.check_size(size)
        self._before_read(address, size)
        return self._cpu.read(address, size)

    def write(self, address: int, content: bytes) -> None:
        """Put bytes at an address, which makes them known."""
        self._cpu.write(address, content)
        self._before_write(address, len(content))

    def load(self, address: int) -> int:
        """Read a 64-bit word."""
        return int.from_bytes(self.read(address, 8), "little")

    def store(self, address: int, value: int) -> None:
        """Write a 64-bit word. A negative value wraps."""
        self.write(address, (value & WORD_MASK).to_bytes(8, "little"))

    def c_string(self, address: int, most: int | None = None) -> bytes:
        """The bytes before the next NUL, or the first `most` of them."""
        text = b""
        while b"\0" not in text and (most is None or len(text) < most):
            if len(text) > MAX_HOOK_STRING_BYTES:
                raise Undetermined("it reads a string that has no end")
            position = address + len(text)
            text += self._cpu.read(position, _PAGE - position % _PAGE)
        text = text.partition(b"\0")[0][:most]
        return self.read(address, len(text) + 1)[:-1]

    def new_c_string(self, text: bytes) -> int:
        """Copy text to the heap with a NUL after it, and give its address."""
        address = self.allocate(len(text))
        self.write(address, text + b"\0")
        return address
