"""The methods of Swift's types, from their tables, the symbols and Objective-C's lists."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from machoscope.analysis.dataflow.code_section import can_read, processor_of
from machoscope.analysis.decode.operations import CALL, JUMP
from machoscope.model.demangling import readable_name
from machoscope.model.image import Image
from machoscope.model.records import Method
from machoscope.model.swift import SwiftMethod, SwiftMethodKind, SwiftType, SwiftWitnesses
from machoscope.model.swift_names import is_swift_symbol, split_member, stands_for, swift_name

from .dispatch import Filling, SwiftDispatch

# The endings of the symbols that may be a member's, which spares demangling the rest.
_MAY_BE_A_MEMBER = re.compile(r"(F|f[CcDd]|[vi][gsMrwW])Z?$")
_KINDS = {
    "getter": SwiftMethodKind.GETTER,
    "setter": SwiftMethodKind.SETTER,
    "modify": SwiftMethodKind.MODIFY,
    "read": SwiftMethodKind.READ,
    "willset": SwiftMethodKind.OBSERVER,
    "didset": SwiftMethodKind.OBSERVER,
    "init": SwiftMethodKind.INITIALIZER,
    "__allocating_init": SwiftMethodKind.INITIALIZER,
    "deinit": SwiftMethodKind.DEINITIALIZER,
    "__deallocating_deinit": SwiftMethodKind.DEINITIALIZER,
}
_LONGEST_THUNK_BYTES = 256


def kind_of(name: str) -> SwiftMethodKind:
    """What a member is, by its name."""
    _, member = split_member(name) or ("", "")
    return _KINDS.get(member.partition("(")[0].rpartition(".")[2], SwiftMethodKind.METHOD)


class SwiftMembers:
    """Those of one image's types."""

    def __init__(self, dispatch: SwiftDispatch, image: Image) -> None:
        self._dispatch = dispatch
        self._image = image
        self._names = dispatch.names[image]

    @cached_property
    def declared(self) -> dict[str, list[SwiftMethod]]:
        """By type or module, the functions with a symbol that the source declares."""
        names, found = self._names, dict[str, list[SwiftMethod]]()
        for start, _ in names.iter_sizes():
            symbols = names.swift.by_address.get(start) if names.swift else None
            for symbol in symbols or [names.symbol_of(start) or ""]:
                is_member = is_swift_symbol(symbol) and _MAY_BE_A_MEMBER.search(symbol)
                if is_member and (parts := split_member(name := swift_name(symbol))):
                    method = SwiftMethod(
                        name=name,
                        kind=kind_of(name),
                        address=start,
                        mangled=symbol,
                        static=name.startswith("static "),
                    )
                    found.setdefault(parts[0], []).append(method)
        return found

    def methods_of(self, owner: SwiftType) -> tuple[SwiftMethod, ...]:
        """Its vtable or its requirements in their order, its overrides, and then the others."""
        fillings = self._dispatch.by_type.get((self._image, owner.address), [])
        is_unique = len(self._dispatch.types[owner.name]) == 1
        named = self.declared.get(owner.name, [])
        methods = [self._in_a_table(each, named) for each in fillings if each.table is None]
        taken = {(method.name, method.address) for method in methods}
        methods += (m for m in named if is_unique and (m.name, m.address) not in taken)
        return tuple(self._with_selectors(owner, methods))

    def witnesses_of(self, type_name: str, descriptor: int | None) -> tuple[SwiftWitnesses, ...]:
        """Its witnesses, by protocol. Without a `descriptor`, the type is another image's."""
        by_protocol: dict[str, list[SwiftMethod]] = {}
        for filling in self._dispatch.by_type.get((self._image, descriptor), ()):
            if filling.table and (descriptor or filling.owner == type_name):
                methods = by_protocol.setdefault(filling.table.protocol_name, [])
                methods.append(self._in_a_table(filling, []))
        return tuple(SwiftWitnesses(name, (*methods,)) for name, methods in by_protocol.items())

    def _in_a_table(self, filling: Filling, named: list[SwiftMethod]) -> SwiftMethod:
        dispatch, code = self._dispatch, filling.code
        slot, declared = dispatch.slot(filling.slot), dispatch.name_of(filling.slot)
        is_own = dispatch.declares(filling)
        kind = slot.kind if slot else kind_of(declared or "")
        name = mangled = None
        if is_own:
            name, mangled = declared, dispatch.symbol_of(filling.slot)
        if name is None and code is not None:
            # Of several symbols at one address, this is the type's own.
            fitting = [m for m in named if (m.address, m.kind) == (code, kind)]
            name = fitting[0].name if fitting else self._names.name_of(code)[0]
            mangled = fitting[0].mangled if fitting else self._names.mangled_of(code)
        if name and name.startswith("vtable thunk"):  # it only converts the arguments
            name = stands_for(name)
            code, mangled = next(
                ((m.address, m.mangled) for m in named if m.name == name), (code, mangled)
            )
        return SwiftMethod(
            name=name,
            kind=kind,
            address=code,
            overrides=None if is_own else dispatch.describe(filling.slot),
            mangled=mangled,
            static=slot.static if slot else (declared or "").startswith("static "),
            slot=slot.number if slot else None,
        )

    def _with_selectors(self, owner: SwiftType, methods: list[SwiftMethod]) -> list[SwiftMethod]:
        """An `@objc` method goes with the one that its thunk leads to, or else stands alone."""
        for is_static, listed, thunk in self._iter_objc_methods(owner):
            symbols = self._names.swift.by_address.get(thunk, []) if self._names.swift else []
            meant = {stands_for(swift_name(symbol)) for symbol in symbols}
            called = set() if meant else self._called_by(thunk)
            found = [
                index
                for index, method in enumerate(methods)
                if method.name in meant or (method.address in called and not method.selector)
            ]
            if len(found) == 1:
                methods[found[0]] = replace(methods[found[0]], selector=listed.selector)
            elif listed.selector != ".cxx_destruct":
                name = (
                    f"{'-+'[is_static]}[{readable_name(owner.objc_name or '')} {listed.selector}]"
                )
                methods.append(
                    SwiftMethod(
                        name=name,
                        kind=kind_of(min(meant, default="")),
                        address=thunk,
                        mangled=next(iter(symbols), None),
                        static=is_static,
                        selector=listed.selector,
                    )
                )
        return methods

    def _iter_objc_methods(self, owner: SwiftType) -> Iterator[tuple[bool, Method, int]]:
        if owner.objc_name and (cls := self._image.all_classes.named(owner.objc_name)):
            for is_static, methods in enumerate((cls.instance_methods, cls.class_methods)):
                yield from ((bool(is_static), m, m.imp) for m in methods if m.imp is not None)

    @cached_property
    def _sizes(self) -> dict[int, int]:
        return dict(self._names.iter_sizes())

    def is_public(self, owner: SwiftType) -> bool:
        """Whether the image exports its descriptor."""
        symbols = self._names.swift.by_address.get(owner.address, []) if self._names.swift else []
        return any(map(self._names.space.symbols.is_exported, symbols))

    def names_called_by(self, thunk: int) -> list[str]:
        """The functions of the same image that a thunk calls."""
        return [self._names.name_of(at)[0] for at in self._called_by(thunk) if at in self._sizes]

    def _called_by(self, thunk: int) -> set[int]:
        """A longer function is no thunk, but has its method inlined."""
        size = self._sizes.get(thunk, 0)
        if not (0 < size <= _LONGEST_THUNK_BYTES and can_read(self._image)):
            return set()
        code = bytes(self._names.space.read(thunk, min(size, self._names.space.room(thunk))))
        decoded = processor_of(self._image).decode(code, thunk)
        ends = ((address, last) for address, instruction in decoded for last in instruction[-1:])
        return {address + last[1] for address, last in ends if last[0] in (CALL, JUMP)}
