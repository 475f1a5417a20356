"""The ivars that a method reaches by a fixed offset from `self`, which leaves no reference."""

from collections import Counter
from collections.abc import Iterator

from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.analysis.dataflow.values import IvarOffset
from machoscope.analysis.decode import operations
from machoscope.analysis.decode.operations import Decoded
from machoscope.model.records import Class

_WRITE_NO_REGISTER = (operations.STORE, operations.COMPARE, operations.CALL)


def iter_own_ivars(
    text: CodeSection, start: int, decoded: Decoded, joins: set[int]
) -> Iterator[tuple[int, IvarOffset]]:
    """Each instruction that loads, stores or points at an ivar of `self`, with that ivar."""
    by_offset = _ivars_by_offset(text, start)
    if not by_offset:
        return
    steady, holding_self = _steady_registers(decoded), {0}
    for address, instruction in decoded:
        if address in joins:
            holding_self &= steady
        for kind, a, b, c, _ in instruction:
            is_access = kind in (operations.LOAD, operations.STORE, operations.ADD)
            if is_access and b in holding_self and c in by_offset:
                yield address, by_offset[c]
            if kind == operations.MOVE and b in holding_self:
                holding_self.add(a)
            elif kind in (operations.CALL, operations.CALL_REGISTER):
                holding_self = {each for each in holding_self if _is_preserved(each)}
            elif kind >= operations.JUMP:
                if kind != operations.BRANCH:
                    holding_self &= steady
            elif kind not in _WRITE_NO_REGISTER and a not in steady:
                holding_self.discard(a)


def _ivars_by_offset(text: CodeSection, start: int) -> dict[int, IvarOffset]:
    owners = text.methods.get(start, [])
    if len(owners) != 1:  # code that several methods share stands for several ivars
        return {}
    owner, of_class, method = owners[0]
    # On x86_64 the address of a large result comes before `self`.
    may_be_shifted = method.types.startswith(("{", "(")) and not text.processor.result_address
    if of_class or may_be_shifted or not isinstance(owner, Class):
        return {}
    return {
        ivar.offset: IvarOffset(address)
        for address, ((cls, ivar), *_) in text.ivars.items()
        if cls is owner and ivar.offset
    }


def _is_preserved(register: int) -> bool:
    return operations.PRESERVED <= register < operations.FRAME


def _steady_registers(decoded: Decoded) -> set[int]:
    """The preserved registers that are set once, apart from being restored before a return."""
    writes: Counter[int] = Counter()
    from_stack: list[int] = []
    for instruction in decoded.instructions:
        for kind, a, b, _, _ in instruction:
            if kind == operations.LOAD and b in (operations.STACK, operations.FRAME):
                from_stack.append(a)
            elif kind >= operations.JUMP or kind in (operations.CALL, operations.CALL_REGISTER):
                # The frame pointer is restored only on the way out.
                if operations.FRAME not in from_stack and kind != operations.RETURN:
                    writes.update(from_stack)
                from_stack.clear()
            elif kind not in _WRITE_NO_REGISTER:
                writes[a] += 1
    return {each for each, count in writes.items() if count == 1 and _is_preserved(each)}
