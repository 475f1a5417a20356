"""What `audit` tells. These records are also its JSON."""

from msgspec import Struct, field

from machoscope.analysis.calls.swizzles import Change
from machoscope.base.enums import PlainEnum
from machoscope.model.locations import CodeLocation
from machoscope.model.resolution import MethodKind
from machoscope.workspace.programs import Report


class LaunchKind(PlainEnum):
    """Whether launch code is a `+load` method or a static initializer."""

    LOAD = "load"
    INITIALIZER = "initializer"


class LaunchCode(CodeLocation, frozen=True, kw_only=True):
    """A function that runs when its image is loaded."""

    kind: LaunchKind


class Swizzle(CodeLocation, frozen=True, kw_only=True):
    """A method that is exchanged, replaced or added. What the code does not show is None.

    One that is not `certain` goes through a send that may reach another helper.
    """

    change: Change
    class_name: str | None = field(name="class")
    kind: MethodKind | None
    selector: str | None
    replacement: str | None
    certain: bool


class SystemCategory(Struct, kw_only=True):
    """A category on one of Apple's classes. `overrides` are the `methods` that hide public ones."""

    image: str
    address: int
    class_name: str = field(name="class")
    name: str
    methods: list[str]
    overrides: list[str]


class Used(Struct, kw_only=True):
    """An API, a selector or a URL. It has no `sites` if only data refers to it."""

    image: str
    name: str
    topic: str | None = None
    sites: list[CodeLocation]


class AuditReport(Report, kw_only=True):
    """The result of `audit`, with one list for each section of the report."""

    launch: list[LaunchCode] = field(default_factory=list)
    swizzles: list[Swizzle] = field(default_factory=list)
    added_methods: list[Swizzle] = field(default_factory=list)
    system_categories: list[SystemCategory] = field(default_factory=list)
    sensitive_apis: list[Used] = field(default_factory=list)
    required_reason_apis: list[Used] = field(default_factory=list)
    private_selectors: list[Used] = field(default_factory=list)
    private_classes: list[Used] = field(default_factory=list)
    urls: list[Used] = field(default_factory=list)
