"""The emulated processor. This is the only module that imports unicorn.

Code leaves it only by jumping into TRAPS, which is never mapped. It has no system calls.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import unicorn
from unicorn import arm64_const as arm
from unicorn import x86_const as x86

from machoscope.base.limits import MAX_HOOK_BLOCKS, MAX_HOOK_NESTING, MIB
from machoscope.runtime.hooks import Undetermined

WORD_MASK = (1 << 64) - 1
TRAPS = range(0x70_0000_0000, 0x70_1000_0000)
STACK = range(0x71_0000_0000, 0x71_0000_0000 + MIB)
_RETURN = TRAPS.start
_X86_CLOCK = re.compile(b"\x0f\x31|\x0f\x01\xf9")
_MOST_GUARDS = 10_000
_TRANSLATED_CODE_BYTES = 32 * MIB  # unicorn would reserve 1 GiB, and exit if it cannot
_RED_ZONE = 256
_READS_PROCESSOR = "it depends on the processor's state"
_COST_OF_A_TRAP = 10
_ARM_ARGUMENTS = [getattr(arm, f"UC_ARM64_REG_X{n}") for n in range(6)]
_X86_ARGUMENTS = [getattr(x86, f"UC_X86_REG_{r}") for r in ("RDI", "RSI", "RDX", "RCX", "R8", "R9")]


class Jump(NamedTuple):
    """A trap's answer that goes on at `address`, with the arguments still in their registers."""

    address: int


class Pair(NamedTuple):
    """A result of two words, which comes back in two registers."""

    first: int
    second: int


Answer = int | Pair | Jump
Watcher = Callable[[int, int], None]


class Cpu:
    """An arm64 or x86_64 core that runs functions within a budget, and hands traps to Python."""

    def __init__(
        self,
        arch: str,
        trap: Callable[[int], Answer],
        explain_fault: Callable[[int], str],
        supply: Callable[[int], bool],
    ) -> None:
        self._arm = arch.startswith("arm64")
        self._trap = trap
        self._supply = supply
        self.catchers: set[int] = set()
        self.may_catch = False
        self._explain_fault = explain_fault
        self._fault = 0, 0
        self._refused: str | None = None
        self._depth = self._blocks = 0
        self._core: Any
        if self._arm:
            # This model decodes arm64e's instructions; signing is off, so pointers stay plain.
            self._core = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
            self._core.ctl_set_cpu_model(arm.UC_CPU_ARM64_MAX)
            self._arguments, self._sp = _ARM_ARGUMENTS, arm.UC_ARM64_REG_SP
            self._results = [arm.UC_ARM64_REG_X0, arm.UC_ARM64_REG_X1, arm.UC_ARM64_REG_D0]
            refused = {arm.UC_ARM64_INS_MRS: _READS_PROCESSOR}
        else:
            self._core = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
            self._arguments, self._sp = _X86_ARGUMENTS, x86.UC_X86_REG_RSP
            self._results = [x86.UC_X86_REG_RAX, x86.UC_X86_REG_RDX, x86.UC_X86_REG_XMM0]
            calls = (x86.UC_X86_INS_SYSCALL, x86.UC_X86_INS_SYSENTER)
            refused = dict.fromkeys(calls, "it makes a system call or traps")
            refused[x86.UC_X86_INS_CPUID] = _READS_PROCESSOR
        self._core.ctl_set_tcg_buffer_size(_TRANSLATED_CODE_BYTES)
        for instruction, reason in refused.items():
            self._core.hook_add(unicorn.UC_HOOK_INSN, self._refusal(reason), aux1=instruction)
        self._core.hook_add(unicorn.UC_HOOK_INTR, self._refusal("it makes a system call or traps"))
        self._core.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)
        self._core.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_fault)
        self.map(STACK, writable=True)

    def map(self, region: range, writable: bool = False, executable: bool = False) -> None:
        """Make a page-aligned region exist, zeroed and readable."""
        protection = unicorn.UC_PROT_READ
        if writable:
            protection |= unicorn.UC_PROT_WRITE
        if executable:
            protection |= unicorn.UC_PROT_EXEC
        try:
            self._core.mem_map(region.start, len(region), protection)
        except (unicorn.UcError, OverflowError) as error:
            raise Undetermined("its image's segments cannot be mapped") from error

    def guard_code(self, address: int, code: bytes) -> None:
        """Make `code` stop where it would read x86's clock.

        unicorn has no hook for that instruction, so each place that might hold it gets one.
        """
        if self._arm:
            return
        places = [address + match.start() for match in _X86_CLOCK.finditer(code)]
        if len(places) > _MOST_GUARDS:
            raise Undetermined(_READS_PROCESSOR)
        for place in places:
            refuse = self._refusal(_READS_PROCESSOR)
            self._core.hook_add(unicorn.UC_HOOK_CODE, refuse, None, place, place)

    def watch(self, region: range, on_read: Watcher, on_write: Watcher) -> None:
        """Report the address and size of each read and write that code makes in the region."""
        watchers = {unicorn.UC_HOOK_MEM_READ: on_read, unicorn.UC_HOOK_MEM_WRITE: on_write}
        for kind, watcher in watchers.items():
            self._core.hook_add(kind, _tell_watcher, watcher, region.start, region.stop - 1)

    def read(self, address: int, size: int) -> bytes:
        """The bytes at an address, whose image is loaded first if need be. No watcher is told."""
        self._supply(address)
        try:
            return bytes(self._core.mem_read(address, size))
        except unicorn.UcError as error:
            raise Undetermined(self._explain_fault(address)) from error

    def write(self, address: int, content: bytes) -> None:
        """Put bytes at a mapped address. No watcher is told."""
        try:
            self._core.mem_write(address, content)
        except unicorn.UcError as error:
            raise Undetermined(self._explain_fault(address)) from error

    def arguments(self) -> list[int]:
        """The values of the first six integer argument registers."""
        return [self._core.reg_read(register) for register in self._arguments]

    def iter_variadic(self, fixed: int) -> Iterator[int]:
        """The variadic arguments that follow `fixed` named ones.

        Apple's arm64 passes them all on the stack; x86_64 uses its registers first.
        """
        if self._arm:
            start = self._core.reg_read(self._sp)
        else:
            yield from self.arguments()[fixed:]
            start = self._core.reg_read(self._sp) + 8  # past the return address
        for address in count(start, 8):
            yield int.from_bytes(self.read(address, 8), "little")

    def set_first_argument(self, value: int) -> None:
        """Change the first argument register, which holds `self` in a send."""
        self._core.reg_write(self._arguments[0], value)

    def general_register(self, number: int) -> int:
        """The value of arm64's `x<number>`; 0 on x86_64."""
        return int(self._core.reg_read(arm.UC_ARM64_REG_X0 + number)) if self._arm else 0

    @property
    def running(self) -> bool:
        """Whether a `call` is under way, so that another would nest inside it."""
        return self._depth > 0

    def call(self, address: int, arguments: Sequence[int]) -> int:
        """Run a function to its end. A trap may call again, on the stack below."""
        if self._depth >= MAX_HOOK_NESTING:
            raise Undetermined("hooks call each other without end")
        core, saved = self._core, self._core.context_save()
        top = core.reg_read(self._sp) if self._depth else STACK.stop
        self._depth += 1
        try:
            self._enter((top - _RED_ZONE) & -16, arguments)
            while (address := self._run_to_trap(address)) != _RETURN:
                self.spend(_COST_OF_A_TRAP)
                answer = self._trap(address)
                address = answer.address if isinstance(answer, Jump) else self._leave(answer)
            return int(core.reg_read(self._results[0]))
        finally:
            self._depth -= 1
            if not self.running:
                self._blocks = 0
            core.context_restore(saved)

    def _enter(self, stack: int, arguments: Sequence[int]) -> None:
        if self._arm:
            self._core.reg_write(arm.UC_ARM64_REG_LR, _RETURN)
        else:
            stack -= 8
            self.write(stack, _RETURN.to_bytes(8, "little"))
        self._core.reg_write(self._sp, stack)
        for register, value in zip(self._arguments, arguments, strict=False):
            self._core.reg_write(register, value)

    def _leave(self, result: int | Pair) -> int:
        """Return `result` from a trap, and give the address to go on at.

        The other result registers are cleared, as a message to nil clears them.
        """
        words = result if isinstance(result, Pair) else (result & WORD_MASK, 0)
        for register, value in zip(self._results, (*words, 0), strict=True):
            self._core.reg_write(register, value)
        if self._arm:
            return int(self._core.reg_read(arm.UC_ARM64_REG_LR))
        stack = self._core.reg_read(self._sp)
        self._core.reg_write(self._sp, stack + 8)
        return int.from_bytes(self.read(stack, 8), "little")

    def _run_to_trap(self, address: int) -> int:
        if address in TRAPS:
            return address
        self._fault, self._refused = (0, 0), None
        reason = "it halts, or calls a null pointer"
        try:
            self._core.emu_start(address, 0)
        except unicorn.UcError:
            access, address = self._fault
            if access == unicorn.UC_MEM_FETCH_UNMAPPED and address in TRAPS and not self._refused:
                return address
            unknown = "it has an instruction that the emulator lacks"
            reason = self._explain_fault(address) if access else unknown
        raise Undetermined(self._refused or reason)

    def _on_block(self, core: Any, address: int, *_: Any) -> None:
        if address in self.catchers:
            self.may_catch = True
        self.spend(1)

    def spend(self, blocks: int) -> None:
        """Charge work to the budget of basic blocks. Raises Undetermined once it is spent."""
        self._blocks += blocks
        if self._blocks > MAX_HOOK_BLOCKS:
            raise Undetermined(f"it spent its instruction budget, {MAX_HOOK_BLOCKS:,} basic blocks")

    def _refusal(self, reason: str) -> Callable[..., int]:
        """A unicorn hook that ends the run for `reason`.

        Some of unicorn's hooks must return a number, so this one stops and does not raise.
        """

        def refuse(*_: Any) -> int:
            self._refused = reason
            self._core.emu_stop()
            return 0

        return refuse

    def _on_fault(self, core: Any, access: int, address: int, *_: Any) -> bool:
        self._fault = access, address
        return self._supply(address)


def _tell_watcher(_: Any, access: int, address: int, size: int, value: int, tell: Watcher) -> None:
    tell(address, size)
