"""What `audit` tells. These records are also its JSON."""

from msgspec import Struct, field

from machoscope.analysis.calls.swizzles import Change
from machoscope.base.enums import PlainEnum
from machoscope.model.image import Image
from machoscope.model.resolution import MethodKind
from machoscope.model.source import Source
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Report


class Site(Struct, frozen=True, kw_only=True):
    """A place in the code. `within` is what makes the block, where the function is a block's."""

    image: str
    address: int
    function: str | None
    function_address: int
    within: str | None
    source: Source | None


class LaunchKind(PlainEnum):
    LOAD = "load"
    INITIALIZER = "initializer"


class LaunchCode(Site, frozen=True, kw_only=True):
    kind: LaunchKind


class Swizzle(Site, frozen=True, kw_only=True):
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
    """`overrides` are those of its `methods` that the class or an ancestor has publicly."""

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
    sites: list[Site]


class AuditReport(Report, kw_only=True):
    launch: list[LaunchCode] = field(default_factory=list)
    swizzles: list[Swizzle] = field(default_factory=list)
    added_methods: list[Swizzle] = field(default_factory=list)
    system_categories: list[SystemCategory] = field(default_factory=list)
    sensitive_apis: list[Used] = field(default_factory=list)
    required_reason_apis: list[Used] = field(default_factory=list)
    private_selectors: list[Used] = field(default_factory=list)
    private_classes: list[Used] = field(default_factory=list)
    urls: list[Used] = field(default_factory=list)


def site_at(code: Code, image: Image, address: int) -> Site:
    function = within = start = source = None
    if not code.why_unreadable(image):
        sites = code.sites(image)
        start, source = sites.text.function_at(address), sites.source_at(address)
        function, within = sites.names_at(address)
    if source and not function:
        function = source.inlined_into[-1].function if source.inlined_into else source.function
    lines = code.lines_of(image)
    if lines and not (function or within) and (named := lines.function_at(address)):
        function = named[1]
    return Site(
        image=image.path,
        address=address,
        function=function or image.swift_functions.get(start or address),
        function_address=start or address,
        within=within,
        source=source,
    )
