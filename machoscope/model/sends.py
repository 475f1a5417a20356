"""The sends and the other uses that code makes. These records are also their JSON."""

from msgspec import Struct, field

from machoscope.base.enums import PlainEnum

from .resolution import Doubt, Implementation, MethodKind, Verdict, method_name
from .source import Source


class Evidence(PlainEnum):
    """How a receiver's class is known."""

    CLASS_REFERENCE = "class-reference"
    ALLOCATION = "allocation"
    CONSTANT = "constant"
    SELF = "self"
    SUPER = "super"
    IVAR = "ivar"
    PROPERTY = "property"
    ARGUMENT = "argument"
    RETURN_TYPE = "return-type"
    RETURNED_VALUE = "returned-value"
    PASSED_VALUE = "passed-value"
    GLOBAL = "global"
    KIND_CHECK = "kind-check"
    COMMON_ANCESTOR = "common-ancestor"


class SendReceiver(Struct, frozen=True, gc=False):
    """The receiver is of this class, or unless that is `exact`, of a subclass."""

    class_name: str = field(name="class")
    exact: bool
    evidence: Evidence


class SendSite(Struct, frozen=True, gc=False, kw_only=True):
    """One send in the code, at the `address` of its call instruction.

    `within` is the method that makes the block, where the function is a block's.
    """

    image: str
    address: int
    function: str | None
    function_address: int
    within: str | None
    selector: str | None
    kind: MethodKind | None
    is_super: bool = field(name="super")
    receiver: SendReceiver | None
    verdict: Verdict | None
    doubts: tuple[Doubt, ...]
    implementation: Implementation | None
    guarded: bool
    source: Source | None

    @property
    def message(self) -> str:
        """Such as `-[NSString length]`, with `?` for what is not known."""
        if self.receiver is None or self.kind is None:
            return f"[{'super' if self.is_super else '?'} {self.selector or '?'}]"
        return method_name(self.kind, self.receiver.class_name, self.selector or "?")


class Use(PlainEnum):
    SEND = "send"
    SELECTOR = "selector"
    CLASS = "class"
    SYMBOL = "symbol"
    STRING = "string"


class Caller(Struct, frozen=True, gc=False, kw_only=True):
    """One place that uses `what`. One that is not `certain` may reach another method."""

    image: str
    address: int
    function: str | None
    function_address: int
    within: str | None
    use: Use
    what: str
    certain: bool
    source: Source | None
