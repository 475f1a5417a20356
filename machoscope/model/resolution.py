"""What a send comes to. These records are also the JSON of `resolve` and `trace`."""

from enum import StrEnum

from msgspec import Struct, field

from machoscope.base.enums import PlainEnum

from .demangling import readable_name
from .image import Origin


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
        """Whether a method takes the message: directly, through a resolver or by forwarding."""
        return self in _LANDING


_LANDING = frozenset({Verdict.FOUND, Verdict.RESOLVED, Verdict.FORWARDED})


class MethodKind(PlainEnum):
    """Whether a method is sent to instances or to the class object."""

    INSTANCE = "instance"
    CLASS = "class"

    @property
    def sign(self) -> str:
        """The `-` or `+` that Objective-C writes before such a method."""
        return "+" if self == "class" else "-"


class StepOutcome(PlainEnum):
    """What the search for a method met in one class of the chain."""

    FOUND = "found"
    MISSED = "missed"
    CACHED = "cached"
    UNKNOWN = "unknown"


class HookOutcome(PlainEnum):
    """What came of a resolver or a forwarding method that could answer a message."""

    NOT_RUN = "not run"
    UNDETERMINED = "undetermined"
    DECLINED = "declined"
    ANSWERED = "answered"
    NOT_REACHED = "not reached"


class CacheOutcome(PlainEnum):
    """Whether the receiver's method cache already had the selector."""

    HIT = "hit"
    MISS = "miss"


class DoubtKind(PlainEnum):
    """Why a message that found no method may be answered after all."""

    NOT_LOADED = "not-loaded"
    MISSING_CLASS = "missing-class"
    UNKNOWN_SUPERCLASS = "unknown-superclass"
    UNREADABLE = "unreadable"
    UI_CATEGORY = "ui-category"
    OTHER_PLATFORM = "other-platform"
    NEWER_SDK = "newer-sdk"
    MAYBE_IMPLEMENTED = "maybe-implemented"
    HOOK = "hook"
    DYNAMIC_PROPERTY = "dynamic-property"
    ADDED_AT_RUN_TIME = "added-at-run-time"
    NOT_GIVEN = "not-given"
    PRIVATE_METHOD = "private-method"
    CAST = "cast"
    GUARDED = "guarded"
    NAMED_ELSEWHERE = "named-elsewhere"
    NIL_RECEIVER = "nil-receiver"
    UNREACHED = "unreached"

    @property
    def is_of_the_sender(self) -> bool:
        """Whether it concerns the code that sends, and not the search for the method."""
        return self in _OF_THE_SENDER


_OF_THE_SENDER = (
    "not-given",
    "private-method",
    "cast",
    "guarded",
    "named-elsewhere",
    "nil-receiver",
    "unreached",
)


def method_name(
    kind: MethodKind, class_name: str, selector: str, category: str | None = None
) -> str:
    """A method as a backtrace spells it, such as `-[Cart(Tax) total]`."""
    suffix = "" if category is None else f"({category})"
    return f"{kind.sign}[{readable_name(class_name)}{suffix} {selector}]"


def class_label(class_name: str, kind: MethodKind) -> str:
    """The class whose lists hold methods of that kind, as people read it."""
    name = readable_name(class_name)
    return f"{name} (metaclass)" if kind is MethodKind.CLASS else name


class Implementation(Struct, frozen=True, gc=False):
    """A method's code, named by the list that holds it.

    One of Apple's has a `framework`, and where it is known, the version that `introduced` it.
    """

    class_name: str = field(name="class")
    category: str | None
    kind: MethodKind
    selector: str
    imp: int | None
    image: str | None
    types: str
    signature: str
    origin: Origin
    framework: str | None = None
    introduced: str | None = None

    def __str__(self) -> str:
        return method_name(self.kind, self.class_name, self.selector, self.category)


class Step(Struct, frozen=True, gc=False):
    """One class searched, with its categories in search order."""

    class_name: str = field(name="class")
    kind: MethodKind
    image: str | None
    categories: tuple[str, ...]
    outcome: StepOutcome


class Hook(Implementation, frozen=True, gc=False, kw_only=True):
    """An overridden resolver or forwarding method, and what came of it."""

    outcome: HookOutcome = HookOutcome.NOT_RUN
    detail: str | None = None

    @property
    def is_open(self) -> bool:
        """Whether it may answer, for all that is known."""
        return self.outcome in (HookOutcome.NOT_RUN, HookOutcome.UNDETERMINED)


class External(Struct, frozen=True, gc=False):
    """The class at which a search could not go on."""

    class_name: str | None = field(name="class")
    library: str | None
    reason: str
    cause: DoubtKind


class Doubt(Struct, frozen=True, gc=False):
    """Something in the files that may answer a message after all.

    `subject` is the class or the method that may, and `text` says so as a clause.
    """

    kind: DoubtKind
    subject: str | None
    text: str


class Resolution(Struct, kw_only=True, gc=False):
    """Where one message lands, and why.

    `fallback` is NSObject's method, where the search stopped at a class that is not loaded: it
    answers unless a class on the way overrides it. `expected` are the system classes that do have
    an unrecognized method, the likeliest to have been meant first.
    """

    receiver: str | None = field(name="class")
    kind: MethodKind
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
    doubts: tuple[Doubt, ...] = ()
    fallback: Implementation | None = None
    warnings: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """The send in brackets, such as `-[Cart pay]`."""
        return method_name(self.kind, self.receiver or "nil", self.selector)

    @property
    def is_answered(self) -> bool:
        """Whether some method takes the message, even if the files do not tell which."""
        return self.verdict.lands or self.fallback is not None

    @property
    def fails(self) -> bool:
        """Whether it is unrecognized, with nothing in the files to doubt that."""
        return self.verdict is Verdict.UNRECOGNIZED and not self.doubts


class Send(Resolution, kw_only=True, gc=False):
    """A message that was really sent. `cache` is None if no cache was asked."""

    cache: CacheOutcome | None
    lists_searched: int
    events: list[str]


class Statistics(Struct):
    """Totals over the messages given to `Runtime.send`."""

    hits: int = 0
    misses: int = 0
    lists_searched: int = 0


class CacheState(Struct, frozen=True):
    """A class's cache. `entries` gives each selector's method, or None for a forward entry."""

    class_name: str = field(name="class")
    kind: MethodKind
    capacity: int
    entries: dict[str, str | None]
