"""Name what the instructions of one function call, load and form."""

from collections.abc import Iterator

from machoscope.analysis.dataflow.blocks import global_block_function
from machoscope.analysis.dataflow.callees import Callees
from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.analysis.dataflow.swift_literals import SwiftLiterals
from machoscope.analysis.dataflow.values import Import, IvarOffset, Selector, Value
from machoscope.analysis.decode import operations
from machoscope.analysis.decode.operations import Decoded
from machoscope.analysis.infer.sites import ImageSites
from machoscope.analysis.swift.short_strings import short_strings_in
from machoscope.model.demangling import readable_function, readable_name

from .own_ivars import iter_own_ivars

_LONGEST_STRING = 200
_TRANSFERS = (operations.CALL, operations.JUMP, operations.BRANCH)
_KEEP_REGISTERS = (operations.STORE, operations.COMPARE)


class Operands:
    """Names what the instructions of one function load, call and branch to."""

    def __init__(self, sites: ImageSites, start: int, end: int) -> None:
        self._sites = sites
        self._text = text = sites.text
        self._callees = Callees(text)
        self._own = range(start, end)
        decoded = text.decode(start, end)
        self._destinations = {
            address: address + distance
            for address, instruction in decoded
            for kind, distance, _, _, _ in instruction
            if kind in _TRANSFERS
        }
        self._short_strings = short_strings_in(text, start)
        self._used: dict[int, list[Value]] = {}
        for used, addresses in sites.facts.uses_in(start) if start in text.functions else ():
            for address in addresses:
                self._used.setdefault(address, []).append(used)
        joins = set(self._destinations.values())
        for address, referent in _iter_plain_uses(text, decoded, joins):
            self._used.setdefault(address, [referent])
        for address, ivar in iter_own_ivars(text, start, decoded, joins):
            self._used.setdefault(address, []).append(ivar)

    def target_of(self, address: int) -> int | None:
        """The code that the instruction calls or jumps to, or whose address it takes."""
        destination = self._destinations.get(address)
        if destination is not None:
            return self._behind_stubs(destination)
        for used in self._used.get(address, ()):
            if type(used) is int:
                function = self._global_block_at(used) or used
                if function in self._text.functions:
                    return function
        return None

    def _behind_stubs(self, destination: int) -> int | None:
        if destination in self._own:
            return destination
        # What only jumps on may still be a function in its own right.
        for address in (destination, self._callees.at(destination).target):
            if type(address) is int and self._text.function_at(address) is not None:
                return address
        return None

    def names_at(self, address: int, is_send: bool) -> list[str]:
        """For a send, the runtime's function that makes it goes without saying."""
        destination = self._destinations.get(address)
        used = self._used.get(address, [])
        if address in self._short_strings:
            names: list[str | None] = [self._literal(address, self._short_strings[address])]
        elif destination is None:
            names = [] if is_send else [self._name(each) for each in used]
        elif destination in self._own and destination != self._own.start:
            names = []
        elif (callee := self._callees.at(destination)).operations:
            names = [self._fragment_name(destination, used)]
        elif is_send:
            names = []
        elif callee.selector:  # in a fragment, whose sends belong to its callers
            names = [f"[? {callee.selector.name}]"]
        else:
            names = [self._name(callee.target)]
        return [name for name in dict.fromkeys(names) if name]

    def _fragment_name(self, start: int, used: list[Value]) -> str:
        name = readable_function(self._text.symbol_at(start) or "an outlined fragment")
        inside = ", ".join(dict.fromkeys(filter(None, map(self._name, used))))
        return f"{name} ({inside})" if inside else name

    def _name(self, used: Value) -> str | None:
        text = self._text
        if type(used) is int:
            used = text.imports.get(used, used)
        if type(used) is Selector:
            return f"@selector({used.name})"
        if type(used) is IvarOffset:
            owner, ivar = text.ivar_at(used.address)
            return f"ivar {readable_name(owner.name)}.{ivar.name}"
        if cls := self._sites.inference.constants.class_at(used):
            return f"{'metaclass' if cls.is_meta else 'class'} {readable_name(cls.name)}"
        if type(used) is Import:
            return readable_function(used.symbol)
        return self._name_of_address(used) if type(used) is int else None

    def _name_of_address(self, address: int) -> str | None:
        text = self._text
        if address in text.functions:
            return self._sites.locate(address).label
        if text.image.has_swift and (function := text.behind_record(address)) is not None:
            return self._sites.locate(function).label
        if (string := text.string_at(address)) is not None:
            return self._literal(address, string)
        if (function := self._global_block_at(address)) is not None:
            return self._sites.locate(function).label
        constant = text.constant(address)
        if constant is not None and type(constant) is not int:
            return self._name(constant)
        symbol = text.symbol_at(address)
        return symbol and readable_function(symbol)

    def _literal(self, address: int, string: str) -> str:
        section = self._text.space.regions.section_at(address)
        prefix = "@" if section and section.name == "__cfstring" else ""
        rest = "..." if len(string) > _LONGEST_STRING else ""
        escaped = string[:_LONGEST_STRING].replace("\\", "\\\\").replace('"', '\\"')
        return f'{prefix}"{escaped}"{rest}'

    def _global_block_at(self, address: int) -> int | None:
        """The function of the block that lies there, if one does."""
        return (
            None if address in self._text.functions else global_block_function(self._text, address)
        )


def _iter_plain_uses(
    text: CodeSection, decoded: Decoded, joins: set[int]
) -> Iterator[tuple[int, Value]]:
    """The fixed addresses that straight code uses.

    The analysis keeps no reference to a variable or to a selector that is only sent, and files
    those of a fragment under its callers.
    """
    known: dict[int, int] = {}
    literals = SwiftLiterals(text)
    for address, instruction in decoded:
        if address in joins:
            known.clear()
        for kind, a, b, c, _ in instruction:
            if b in known and kind == operations.ADD and literals.is_biasing(known[b], c):
                pass  # another string may lie there by chance
            elif b in known and kind in (operations.ADD, operations.STORE):
                yield address, known[b] + c
            elif b in known and kind == operations.LOAD:
                constant = text.constant(known[b] + c)
                yield address, known[b] + c if constant is None else constant
            if kind == operations.RELATIVE:
                known[a] = (address & c) + b
            elif kind == operations.CALL or kind >= operations.CALL_REGISTER:
                if kind != operations.BRANCH:
                    known.clear()
            elif kind not in _KEEP_REGISTERS:
                known.pop(a, None)
