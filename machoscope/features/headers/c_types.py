"""Reduce encoded types to what C can express, and define the structs that they mention."""

from collections.abc import Hashable, Iterator

from machoscope.model.encoding.declarations import Speller
from machoscope.model.encoding.sizes import size_and_alignment
from machoscope.model.encoding.types import (
    QUALIFIERS,
    Array,
    Bitfield,
    Block,
    Member,
    Modified,
    Object,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
    Unencoded,
    unqualified,
)

from .names import Namespace, comment, fingerprint, identifier, is_identifier
from .system import SystemImports

VOID = Primitive("v")
UNKNOWN = Record("", "UnknownType", None)
UNKNOWN_BLOCK = Record("", "UnknownBlock", None)
BUILT_IN_TYPES = ["id", "SEL", "Class", "instancetype", "BOOL", "UnknownType", "UnknownBlock"]
# In a method's parentheses, these would be read as qualifiers.
BUILT_IN_TYPES += (*QUALIFIERS.values(), "nullable", "nonnull", "null_unspecified")
BOOL_DEFINITION = """#ifdef __cplusplus
typedef bool BOOL;
#else
typedef _Bool BOOL;
#endif"""
PRELUDE = """\
typedef struct { char opaque; } UnknownType; /* the encoding does not tell, or C cannot say it */
#if __BLOCKS__
typedef void (^UnknownBlock)(); /* the encoding does not give the signature */
#else
typedef id UnknownBlock;
#endif"""
_LARGEST_OBJECT = 1 << 24
_ARITHMETIC = "cCsSiIlLqQfdD"


def _shape(type_: Type) -> Hashable:
    """What two encodings of one struct share, however much of it each spells out."""
    match type_:
        case Record(keyword, name, members):
            return keyword, name, tuple(_shape(member.type) for member in members or ())
        case Array(count, element):
            return count, _shape(element)
        case Modified(_, inner):
            return _shape(inner)
        case Pointer() | Object() | Block() | Primitive("*"):
            return "^"
    return type_


def _holds_unencoded(type_: Type) -> bool:
    """Whether a value holds a vector or the like, and so cannot be defined with its size."""
    match type_:
        case Array(_, inner) | Modified(_, inner):
            return _holds_unencoded(inner)
        case Record(members=members):
            return not members or any(_holds_unencoded(member.type) for member in members)
    return isinstance(type_, Unencoded)


def is_retainable(type_: Type) -> bool:
    """Whether ARC manages a reduced type: an object, a class, or a block with no signature."""
    return isinstance(type_, Object) or type_ in (UNKNOWN_BLOCK, Primitive("#"))


class CTypes(Speller):
    """Spells types as C that compiles: `reduce` makes names final, and `declare` spells them."""

    def __init__(
        self, arch: str, ordinary: Namespace, protocols: Namespace, system: SystemImports | None
    ) -> None:
        self._system = system
        self._arch = arch
        self._ordinary = ordinary
        self._protocols = protocols
        self._tags = Namespace()
        self._named: dict[tuple[str, str], Record] = {}
        self._by_shape: dict[Hashable, Record] = {}
        self._bodies: dict[Record, Record] = {}
        self.mentioned: list[Type] = []

    def type_name(self, name: str) -> str:
        """The name unchanged, since `reduce` has already made it an identifier."""
        return name

    def record(self, record: Record) -> str:
        """A struct or union by its tag or typedef alone; `definitions` has its body."""
        return f"{record.keyword} {record.name}".lstrip()

    def declare(self, type_: Type, name: str = "") -> str:
        """Declare `name`. Under ARC, a pointer to an object pointer must state an ownership."""
        if isinstance(type_, Pointer) and is_retainable(type_.target):
            return "__unsafe_unretained " + super().declare(type_, name)
        return super().declare(type_, name)

    def declare_argument(self, type_: Type) -> str:
        """An argument's type, with no ownership: for one such as `NSError **`, ARC infers it."""
        return super().declare(type_)

    def reduce(self, type_: Type, signatures: bool = False) -> Type:
        """The nearest type that C can express. Only with `signatures` does a block keep its own."""
        match type_:
            case Primitive(code) if code not in "v?":
                return type_
            case Object(name, protocols):
                adopted = tuple(self._protocols.name_of(p, p) for p in protocols)
                return Object(self._ordinary.name_of(name, name) if name else None, adopted)
            case Block(Signature(returns, arguments)) if signatures:
                reduced = tuple(self.reduce(argument, True) for argument in arguments)
                return Block(Signature(self.reduce_result(returns, True), reduced))
            case Block():
                return UNKNOWN_BLOCK
            case Pointer(target):
                return Pointer(self._reduce_target(target))
            case Array(count, element) if self._bytes_at_most(type_) <= _LARGEST_OBJECT:
                return Array(count, self.reduce(element))
            case Modified(code, inner):
                return self._modified(code, self.reduce(inner, signatures))
            case Record() if not _holds_unencoded(type_):
                return self._define(type_)
        return UNKNOWN

    def reduce_result(self, type_: Type, signatures: bool = False) -> Type:
        """As `reduce`, for a return type: it may be void, but not an array."""
        if unqualified(type_) == VOID:
            return VOID
        reduced = self.reduce(type_, signatures)
        return UNKNOWN if isinstance(unqualified(reduced), Array) else reduced

    def is_plain_c(self, type_: Type) -> bool:
        """Whether a value of the type can be declared with its true size."""
        match type_:
            case Array(_, inner) | Modified(_, inner):
                return self.is_plain_c(inner) and self._bytes_at_most(type_) <= _LARGEST_OBJECT
            case Record(_, name, members):
                parts = [m.type for m in members or () if not isinstance(m.type, Bitfield)]
                nameable = is_identifier(name or "a")
                return bool(members) and nameable and all(map(self.is_plain_c, parts))
        return self.reduce(type_) != UNKNOWN

    def _bytes_at_most(self, type_: Type) -> int:
        match type_:
            case Array(count, element):
                return max(count, 1) * self._bytes_at_most(element)
            case Modified(_, inner):
                return self._bytes_at_most(inner)
            case Record(members=members) if members:
                return sum(self._bytes_at_most(member.type) for member in members)
        return 4

    def _modified(self, code: str, inner: Type) -> Type:
        """`inner` with `const`, `_Atomic` or `_Complex` on it, where C allows that."""
        match code:
            case "r":
                allowed = not isinstance(inner, Modified)
            case "A":
                allowed = isinstance(inner, Primitive | Pointer)
            case "j":
                allowed = isinstance(inner, Primitive) and inner.code in _ARITHMETIC
            case _:
                allowed = False
        return Modified(code, inner) if allowed else inner

    def _reduce_target(self, target: Type) -> Type:
        match target:
            case Primitive("v" | "?") | Modified("r", Primitive("v")):
                return target
            case Record(keyword, name) if name and _holds_unencoded(target):
                return self._tag(keyword, name)
        reduced = self.reduce(target)
        return VOID if reduced == UNKNOWN else reduced

    def _tag(self, keyword: str, name: str) -> Record:
        if (keyword, name) not in self._named:
            wanted = name if is_identifier(name) else f"{identifier(name)[:40]}_{fingerprint(name)}"
            # The SDK has more structs than the table knows of, so the others get names apart.
            if self._system and not self._system.has_struct(name):
                wanted = f"Dumped_{wanted}"
            self._named[keyword, name] = Record(keyword, self._tags.fresh(wanted), None)
        return self._named[keyword, name]

    def _define(self, record: Record) -> Record:
        """Register a struct or union for `definitions`, and give the tag that names it.

        Structs that share a name but not a shape become two. Field names are kept if seen.
        """
        if record.name and self._system and self._system.has_struct(record.name):
            return self._tag(record.keyword, record.name)
        key = _shape(record) if record.name else record
        if key not in self._by_shape:
            if record.name is None:
                wanted = f"Anonymous{record.keyword.title()}_{fingerprint(repr(record))}"
                tag = Record("", self._ordinary.fresh(wanted), None)
            elif (tag := self._tag(record.keyword, record.name)) in self._bodies:
                tag = Record(record.keyword, self._tags.fresh(tag.name or ""), None)
            self._by_shape[key], self._bodies[tag] = tag, record
        tag = self._by_shape[key]
        if any(member.name for member in record.members or ()):
            self._bodies[tag] = record
        return tag

    def definitions(self) -> list[str]:
        """The declarations and definitions of the structs and unions met so far, so call it last.

        Each struct follows those that it holds by value.
        """
        written: dict[Record, str] = {}
        while waiting := [tag for tag in self._bodies if tag not in written]:
            for tag in waiting:
                self._write(tag, written)
        tags = dict.fromkeys([*self._named.values(), *(tag for tag in written if tag.keyword)])
        return [f"{self.record(tag)};" for tag in tags] + list(written.values())

    def _write(self, tag: Record, written: dict[Record, str]) -> None:
        if tag in written:
            return
        body = self._bodies[tag]
        if is_identifier(body.name or "anonymous") and self._bytes_at_most(body) <= _LARGEST_OBJECT:
            lines = list(self._iter_members(body.members or (), written))
        else:
            measured = size_and_alignment(body, self._arch)
            size = min(measured[0], _LARGEST_OBJECT) if measured else 1
            lines = [f"char opaque[{size}]; {comment(body.name or '')}"]
        inside = "".join(f"    {line}\n" for line in lines)
        if tag.keyword:
            written[tag] = f"\n{self.record(tag)} {{\n{inside}}};"
        else:
            written[tag] = f"\ntypedef {body.keyword} {{\n{inside}}} {tag.name};"

    def _iter_members(
        self, members: tuple[Member, ...], written: dict[Record, str]
    ) -> Iterator[str]:
        names = Namespace()
        for number, member in enumerate(members, 1):
            name = names.fresh(identifier(member.name or f"field{number}"))
            if isinstance(member.type, Bitfield) and member.type.width <= 128:
                yield self.declare(member.type, name if member.type.width else "") + ";"
                continue
            reduced = inner = self.reduce(member.type)
            by_value = True
            while isinstance(inner, Array | Modified | Pointer):
                if isinstance(inner, Pointer):
                    by_value = False
                last, inner = inner, _inside(inner)
            if isinstance(inner, Record) and inner in self._bodies:
                if by_value:
                    self._write(inner, written)
                elif inner not in written and not (inner.keyword and isinstance(last, Pointer)):
                    reduced = Pointer(VOID)  # only a tag can be used before its definition
            self.mentioned.append(reduced)
            yield self.declare(reduced, name) + ";"


def _inside(type_: Array | Modified | Pointer) -> Type:
    if isinstance(type_, Modified):
        return type_.type
    return type_.element if isinstance(type_, Array) else type_.target
