"""What a send comes to. These records are also the JSON of `resolve` and `trace`."""

from enum import StrEnum

from msgspec import Struct, field

from ..base.demangling import readable_name


class Verdict(StrEnum):
    """Where a message ends. `NIL` arises only when the receiver is nil."""

    FOUND = "found"
    RESOLVED = "resolved"
    FORWARDED = "forwarded"
    UNRECOGNIZED = "unrecognized"
    DYNAMIC = "dynamic"
    EXTERNAL = "external"
    NIL = "nil"

    @property
    def lands(self) -> bool:
        return self in (Verdict.FOUND, Verdict.RESOLVED, Verdict.FORWARDED)


def sign_of(kind: str) -> str:
    return "+" if kind == "class" else "-"


def method_name(kind: str, class_name: str, selector: str, category: str | None = None) -> str:
    suffix = "" if category is None else f"({category})"
    return f"{sign_of(kind)}[{readable_name(class_name)}{suffix} {selector}]"


class Implementation(Struct, frozen=True, gc=False):
    """A method's code, named by the list that holds it.

    `origin` is `binary`, `builtin`, `sdk` (declared in a header) or `added` (at run time).
    """

    class_name: str = field(name="class")
    category: str | None
    kind: str
    selector: str
    imp: int | None
    image: str | None
    types: str
    signature: str
    origin: str

    def __str__(self) -> str:
        return method_name(self.kind, self.class_name, self.selector, self.category)


class Step(Struct, frozen=True, gc=False):
    """One class searched, with its categories in search order.

    `outcome` is `found`, `missed`, `cached` (its cache answered) or `unknown` (not loaded).
    """

    class_name: str = field(name="class")
    kind: str
    image: str | None
    categories: tuple[str, ...]
    outcome: str


class Hook(Implementation, frozen=True, gc=False):
    """An overridden resolver or forwarding method.

    `outcome` is `not run`, `undetermined`, `declined`, `answered` or `not reached`.
    """

    outcome: str = "not run"
    detail: str | None = None


class External(Struct, frozen=True, gc=False):
    """The class at which a search left the loaded images."""

    class_name: str | None = field(name="class")
    library: str | None
    reason: str


class Resolution(Struct, kw_only=True, gc=False):
    """Where one message lands, and why."""

    receiver: str | None = field(name="class")
    kind: str
    selector: str
    verdict: Verdict
    implementation: Implementation | None = None
    steps: list[Step] = []
    shadowed: list[Implementation] = []
    hooks: list[Hook] = []
    external: External | None = None
    forwarded_to: list[str] = []
    reason: str | None = None
    exception: str | None = None
    assumptions: list[str] = []
    notes: list[str] = []
    suggestions: list[str] = []

    @property
    def message(self) -> str:
        return method_name(self.kind, self.receiver or "nil", self.selector)


class Send(Resolution, kw_only=True, gc=False):
    """A message that was really sent. `cache` is `hit`, `miss`, or None if none was asked."""

    cache: str | None
    lists_searched: int
    events: list[str]


class Statistics(Struct):
    """Totals over the messages given to `Runtime.send`."""

    hits: int = 0
    misses: int = 0
    lists_searched: int = 0


class CacheState(Struct, frozen=True):
    """`entries` gives each cached selector's method, or None for a forward entry."""

    class_name: str = field(name="class")
    kind: str
    capacity: int
    entries: dict[str, str | None]
