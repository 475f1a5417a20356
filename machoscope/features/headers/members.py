"""Declare the ivars, properties and methods inside one interface."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from machoscope.model.encoding.declarations import method_declaration
from machoscope.model.encoding.parser import EncodingError, parse_signature, parse_type
from machoscope.model.encoding.sizes import size_and_alignment
from machoscope.model.encoding.types import (
    QUALIFIERS,
    Array,
    Bitfield,
    Block,
    Modified,
    Object,
    Type,
    Unencoded,
    unqualified,
    walk,
)
from machoscope.model.records import Category, Class, Ivar, Method, Property, Protocol
from machoscope.model.swift import SwiftIvar

from .c_types import UNKNOWN, CTypes, is_retainable
from .names import Namespace, comment, identifier, is_declarable, is_identifier

_BITFIELD_BASES = {1: "char", 2: "short", 4: "int", 8: "long long"}


class Options(NamedTuple):
    """Which facts from the binary to add as comments."""

    ivar_offsets: bool = False
    imp_addresses: bool = False


class _Spelled(NamedTuple):
    returns: str
    arguments: tuple[str, ...]
    objects: frozenset[Object]
    has_block: bool


def objects_in(types: Iterable[Type]) -> frozenset[Object]:
    """The object types anywhere inside these, whose names need forward declarations."""
    return frozenset(part for type_ in types for part in walk(type_) if isinstance(part, Object))


def _parsed(encoding: str) -> Type:
    try:
        return parse_type(encoding)
    except EncodingError:
        return Unencoded()


def _alignment(ivar: Ivar, before: Ivar | None) -> int:
    """An ivar's alignment: its type's, or an attribute's, which the file shows only as a gap."""
    alignment = ivar.alignment
    has_bitfield = before is not None and "b" in ivar.type[:1] + before.type[:1]
    if before and before.offset is not None and ivar.offset and not has_bitfield:
        gap = ivar.offset - before.offset - before.size
        if gap >= alignment and ivar.offset % (wider := 1 << gap.bit_length()) == 0:
            return wider
    return alignment


def _offset_remark(offset: int | None, slide: int) -> str:
    if offset is None:
        return "offset set at run time"
    if slide:
        return f"offset {offset}, {offset + slide} once slid"
    return f"offset {offset}"


class Members:
    """Writes the lines inside an interface. `objects` gathers what needs forward declarations."""

    def __init__(self, types: CTypes, arch: str, options: Options) -> None:
        self._types = types
        self._arch = arch
        self._options = options
        self._signature = cache(self._spell_signature)
        self.objects: set[Object] = set()

    def iter_ivars(self, ivars: Sequence[Ivar], names: Namespace, slide: int) -> Iterator[str]:
        """A line for each ivar. `names` holds those that the ancestors have taken."""
        swift_types = {v.name: v.swift_type for v in ivars if isinstance(v, SwiftIvar)}
        for before, ivar in zip([None, *ivars], ivars, strict=False):
            name = names.fresh(identifier(ivar.name))
            declaration, exact = self._ivar(replace(ivar, alignment=_alignment(ivar, before)), name)
            remarks = []
            if self._options.ivar_offsets:
                remarks.append(_offset_remark(ivar.offset, slide))
            if name != ivar.name:
                remarks.append(f"named {ivar.name}")
            if swift_type := swift_types.get(ivar.name):
                remarks.append(swift_type[:200])
            elif not exact:
                remarks.append(ivar.type[:200] or "type not encoded")
            line = f"    {declaration};"
            if remarks:
                line += f" {comment('; '.join(remarks))}"
            yield line

    def _ivar(self, ivar: Ivar, name: str) -> tuple[str, bool]:
        """An ivar's declaration, and whether that has the ivar's own type.

        A type that C cannot express becomes bytes, so that the later offsets stay right.
        """
        parsed = _parsed(ivar.type)
        base = _BITFIELD_BASES.get(ivar.size)
        if base and isinstance(parsed, Bitfield) and 0 < parsed.width <= 8 * ivar.size:
            return f"unsigned {base} {name} : {parsed.width}", True
        measured = size_and_alignment(parsed, self._arch)
        # An encoding omits a bitfield's base type, so it is written as an int, and aligned as one.
        narrow = ivar.alignment < 4 and any(isinstance(part, Bitfield) for part in walk(parsed))
        sized_right = not narrow if measured is None else measured[0] == ivar.size
        aligned = ""
        if ivar.alignment > 1:
            aligned = f" __attribute__((aligned({min(ivar.alignment, 4096)})))"
        if sized_right and self._types.is_plain_c(parsed):
            reduced = self._types.reduce(parsed)
            self.objects |= objects_in([reduced])
            declaration = self._types.declare(reduced, name)
            if measured is not None and ivar.alignment > measured[1]:
                declaration += aligned
            return declaration, True
        return f"char {name}[{min(ivar.size, 1 << 24)}]{aligned}", False

    def iter_body(self, owner: Class | Category) -> Iterator[str]:
        """The properties, then the methods that are not their accessors."""
        implied: set[tuple[str, str]] = set()
        methods = [("+", m) for m in owner.class_methods]
        methods += [("-", m) for m in owner.instance_methods]
        imps = {}
        if self._options.imp_addresses:
            imps = {(sign, m.selector): m.imp for sign, m in reversed(methods)}
        properties = [line for _, line in self._iter_properties(owner, implied, imps)]
        yield from _paragraphs(properties, list(self._iter_methods(methods, implied)))

    def iter_protocol_body(self, protocol: Protocol) -> Iterator[str]:
        """The required properties and methods, then those under `@optional`."""
        implied: set[tuple[str, str]] = set()
        methods = protocol.methods
        optional = {(sign, m.selector) for sign, required, m in methods if not required}
        properties = list(self._iter_properties(protocol, implied, {}))
        for required in (True, False):
            lines = [line for getter, line in properties if (getter not in optional) == required]
            lines += self._iter_methods([(s, m) for s, r, m in methods if r == required], implied)
            if lines and not required:
                lines.insert(0, "@optional")
            yield from _paragraphs(lines)

    def _iter_properties(
        self,
        owner: Class | Category | Protocol,
        implied: set[tuple[str, str]],
        imps: dict[tuple[str, str], int | None],
    ) -> Iterator[tuple[tuple[str, str], str]]:
        """Each property's getter and line. Declared accessors are added to `implied`."""
        for sign, listed in (("+", owner.class_properties), ("-", owner.properties)):
            for entry in {entry.name: entry for entry in listed}.values():
                accessors = [(sign, name) for name in entry.decoded.accessors(entry.name)]
                line = self._property(entry, sign) if implied.isdisjoint(accessors) else None
                if line is None:
                    yield accessors[0], comment(f"@property {entry.name} {entry.attributes}")
                    continue
                implied.update(accessors)
                remarks = ["@dynamic"] if entry.decoded.dynamic else []
                remarks += [f"{key[1]} {imp:#x}" for key in accessors if (imp := imps.get(key))]
                if remarks:
                    line += f" {comment(', '.join(remarks))}"
                yield accessors[0], line

    def _property(self, entry: Property, sign: str) -> str | None:
        """A property's declaration, or None if it could not compile."""
        decoded = entry.decoded
        reduced = self._types.reduce(_parsed(decoded.type))
        bare = unqualified(reduced)
        accessors = decoded.accessors(entry.name)
        declarable = all(
            is_declarable(s) and s.count(":") == n and s != ":" for n, s in enumerate(accessors)
        )
        has_type = bare != UNKNOWN and not isinstance(bare, Array)
        if not (declarable and has_type and is_identifier(entry.name)):
            return None
        if not is_retainable(bare):
            decoded = replace(decoded, ownership="assign")
        if decoded.readonly:
            decoded = replace(decoded, setter=None)
        keywords = decoded.keywords()
        if sign == "+":
            keywords.insert(0, "class")
        # Without ARC, clang warns of an object property that states no ownership.
        if isinstance(bare, Object) and decoded.ownership == "assign" and not decoded.readonly:
            keywords.append("assign")
        self.objects |= objects_in([reduced])
        listed = f"({', '.join(keywords)}) " if keywords else ""
        return f"@property {listed}{self._types.declare(reduced, entry.name)};"

    def _iter_methods(
        self, methods: list[tuple[str, Method]], declared: set[tuple[str, str]]
    ) -> Iterator[str]:
        for sign, method in methods:
            selector = method.selector
            if (sign, selector) in declared:
                continue
            declared.add((sign, selector))
            spelled = None
            if is_declarable(selector):
                spelled = self._signature(method.types, selector.count(":"))
            address = ""
            if self._options.imp_addresses and method.imp:
                address = f" /* {method.imp:#x} */"
            if spelled is None:
                yield comment(f"{sign} {selector} {method.types}") + address
                continue
            self.objects |= spelled.objects
            declaration = method_declaration(sign, selector, spelled.returns, spelled.arguments)
            line = f"{declaration};{address}"
            yield f"#if __BLOCKS__\n{line}\n#endif" if spelled.has_block else line

    def _spell_signature(self, encoding: str, argument_count: int) -> _Spelled | None:
        try:
            signature = parse_signature(encoding, argument_count)
        except EncodingError:
            return None
        reduced = [self._types.reduce_result(signature.returns, signatures=True)]
        returns = _passing_qualifiers(signature.returns) + self._types.declare(reduced[0])
        arguments = []
        for given in signature.arguments[2:]:
            argument = self._types.reduce(given, signatures=True)
            reduced.append(argument)
            arguments.append(_passing_qualifiers(given) + self._types.declare_argument(argument))
        has_block = any(isinstance(part, Block) for type_ in reduced for part in walk(type_))
        return _Spelled(returns, tuple(arguments), objects_in(reduced), has_block)


def _passing_qualifiers(type_: Type) -> str:
    """A type's `oneway`, `out` and their like, which may only open a method's type."""
    words = ""
    while isinstance(type_, Modified):
        if type_.code in "nNoORV":
            words += f"{QUALIFIERS[type_.code]} "
        type_ = type_.type
    return words


def _paragraphs(*groups: list[str]) -> Iterator[str]:
    for lines in filter(None, groups):
        yield ""
        yield from lines
