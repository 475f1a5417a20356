"""Spell parsed types, methods and properties as Objective-C."""

from functools import lru_cache

from machoscope.model.demangling import readable_name

from .parser import EncodingError, parse_signature, parse_type
from .properties import parse_attributes
from .types import (
    QUALIFIERS,
    Array,
    Bitfield,
    Block,
    Modified,
    Object,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
    Unencoded,
)

C_NAMES = {
    "c": "char",
    "C": "unsigned char",
    "s": "short",
    "S": "unsigned short",
    "i": "int",
    "I": "unsigned int",
    "l": "long",
    "L": "unsigned long",
    "q": "long long",
    "Q": "unsigned long long",
    "t": "__int128",
    "T": "unsigned __int128",
    "f": "float",
    "d": "double",
    "D": "long double",
    " ": "_Float16",
    "B": "BOOL",
    "v": "void",
    "#": "Class",
    ":": "SEL",
}

# The encoding omits a bitfield's type, so it gets the narrowest from `unsigned int` up.
_BITFIELD_BASES = ((32, "I"), (64, "Q"))


def _join(specifier: str, declarator: str) -> str:
    return f"{specifier} {declarator}" if declarator else specifier


class Speller:
    """Spells types for reading. Headers override the naming methods so that the text compiles."""

    def type_name(self, name: str) -> str:
        """How to write a class's or a protocol's name: here, demangled."""
        return readable_name(name)

    def record(self, record: Record) -> str:
        """A struct or union by its tag, or with its members if it has no tag."""
        if record.name or not record.members:
            return f"{record.keyword} {record.name or '?'}"
        members = (self.declare(member.type, member.name or "") for member in record.members)
        return f"{record.keyword} {{ {'; '.join(members)}; }}"

    def declare(self, type_: Type, name: str = "") -> str:
        """The C declaration of `name`; without one, the type as a cast spells it."""
        match type_:
            case Primitive("*" | "%"):
                return f"char *{name}"
            case Primitive("?") | Unencoded():
                return _join("?", name)
            case Primitive(code):
                return _join(C_NAMES[code], name)
            case Object("instancetype"):
                return _join("instancetype", name)
            case Object(class_name, protocols):
                adopted = f"<{', '.join(map(self.type_name, protocols))}>" if protocols else ""
                if class_name:
                    return f"{self.type_name(class_name)}{adopted} *{name}"
                return _join(f"id{adopted}", name)
            case Block(None):
                return f"void (^{name})()"
            case Block(Signature(returns, arguments)):
                listed = ", ".join(map(self.declare, arguments)) or "void"
                return self.declare(returns, f"(^{name})({listed})")
            case Pointer(Primitive("?")):
                return f"void (*{name})()"
            case Pointer(Array() as target):
                return self.declare(target, f"(*{name})")
            case Pointer(target):
                return self.declare(target, f"*{name}")
            case Array(count, element):
                return self.declare(element, f"{name}[{count}]")
            case Bitfield(width):
                base = next((code for most, code in _BITFIELD_BASES if width <= most), "T")
                return f"{_join(C_NAMES[base], name)} : {width}"
            case Record():
                return _join(self.record(type_), name)
            case Modified("A", inner):
                return _join(f"_Atomic({self.declare(inner)})", name)
            case Modified(code, inner):
                return f"{QUALIFIERS.get(code, '_Complex')} {self.declare(inner, name)}"
        raise AssertionError(type_)


_READABLE = Speller()


def method_declaration(sign: str, selector: str, returns: str, arguments: tuple[str, ...]) -> str:
    """`- (void)setName:(id)arg1`, from types that are already spelled."""
    if not arguments:
        return f"{sign} ({returns}){selector}"
    labelled = zip(selector.split(":"), arguments, strict=False)
    parts = (f"{label}:({type_})arg{n}" for n, (label, type_) in enumerate(labelled, 1))
    return f"{sign} ({returns}){' '.join(parts)}"


@lru_cache(maxsize=4096)
def _spelled_signature(types: str, argument_count: int) -> tuple[str, tuple[str, ...]]:
    signature = parse_signature(types, argument_count)
    arguments = tuple(map(_READABLE.declare, signature.arguments[2:]))
    return _READABLE.declare(signature.returns), arguments


def describe_method(sign: str, selector: str, types: str) -> str:
    """`- (void)setName:(id)arg1`, or the selector and the raw encoding if that is unreadable."""
    if not types:
        return f"{sign} {selector}"
    try:
        return method_declaration(sign, selector, *_spelled_signature(types, selector.count(":")))
    except EncodingError:
        return f"{sign} {selector} /* {types} */"


def describe_variable(name: str, encoding: str) -> str:
    """`NSString *name`, or the name and the raw encoding if that is unreadable."""
    try:
        return _READABLE.declare(parse_type(encoding), name)
    except EncodingError:
        return f"? {name} /* {encoding} */"


def describe_property(name: str, attributes: str, of_class: bool = False) -> str:
    """`@property (copy) NSString *name`, from the attribute string in the file."""
    decoded = parse_attributes(attributes)
    keywords = decoded.keywords()
    if of_class:
        keywords.insert(0, "class")
    listed = f"({', '.join(keywords)}) " if keywords else ""
    return f"@property {listed}{describe_variable(name, decoded.type)}"
