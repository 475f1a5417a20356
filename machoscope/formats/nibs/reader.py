"""What one compiled nib asks of the code: classes, outlets and actions."""

from collections.abc import Iterator

from msgspec import Struct

from machoscope.base.enums import PlainEnum
from machoscope.base.errors import FormatError
from machoscope.formats.plists import without_preamble

from . import keyed_archive, nib_archive
from .graph import MAX_NAME_BYTES, MAX_NIB_BYTES, Budget, Node, name_of

_MAGICS = (keyed_archive.MAGIC, nib_archive.MAGIC)
_TYPED_STREAMS = (b"\x04\x0btypedstream", b"\x04\x0bstreamtyped")
_UPSTREAM = "UpstreamPlaceholder"
_DEEPEST_NESTING = 4
# The stand-ins for an object of a custom class, with the key of its name.
_CUSTOM = {
    "UIClassSwapper": "UIClassName",
    "UICustomObject": "UIClassName",
    "NSClassSwapper": "NSClassName",
    "NSCustomObject": "NSClassName",
    "NSCustomView": "NSClassName",
    "NSWindowTemplate": "NSWindowClass",
}
_PLACEHOLDERS = ("UIProxyObject", "NSNibExternalObjectPlaceholder")


class Link(PlainEnum):
    """Whether a connection sets an IBOutlet or sends an IBAction."""

    OUTLET = "outlet"
    ACTION = "action"


# By connector: what it makes, the key of the object that has to answer, and that of the name.
_CONNECTORS = {
    "UIRuntimeOutletConnection": (Link.OUTLET, "UISource", "UILabel"),
    "UIRuntimeOutletCollectionConnection": (Link.OUTLET, "UISource", "UILabel"),
    "UIRuntimeEventConnection": (Link.ACTION, "UIDestination", "UILabel"),
    "NSNibOutletConnector": (Link.OUTLET, "NSSource", "NSLabel"),
    "NSNibControlConnector": (Link.ACTION, "NSDestination", "NSLabel"),
}


class Connection(Struct, frozen=True):
    """`class_name` is that of the object which has to answer, if the nib tells.

    The nib does not make its File's Owner, so that may be of a subclass. Nor does it make the
    object behind a `placeholder`, which another nib of its storyboard supplies.
    """

    link: Link
    name: str
    class_name: str | None
    to_owner: bool = False
    placeholder: str | None = None


class Nib(Struct):
    """`classes` are the custom ones that it makes, and `strings` all that may be a name.

    In a storyboard, `owners` gives the class of the controller that loads each nib of views,
    and `supplied` the class of what it puts in the place of each placeholder.
    """

    classes: dict[str, None] = {}
    connections: dict[Connection, None] = {}
    owners: dict[str, str] = {}
    supplied: set[tuple[str, str | None]] = set()
    strings: set[str] = set()


def read_nib(content: bytes) -> Nib | None:
    """What a compiled nib asks for. None if its format is not read; FormatError if damaged."""
    if len(content) > MAX_NIB_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_NIB_BYTES >> 20} MiB")
    if without_preamble(content).startswith(b"<"):
        converted = keyed_archive.from_xml(content)
        return read_nib(converted) if converted else None
    if content.startswith(_TYPED_STREAMS):
        return None
    if not content.startswith(_MAGICS):
        raise FormatError("it is no compiled nib")
    nib, budget = Nib(), Budget()
    pending = [(content, 0)]
    for archive, depth in pending:
        if archive.startswith(nib_archive.MAGIC):
            nodes = nib_archive.read_nib_archive(archive, budget)
        else:
            nodes = keyed_archive.read_keyed_archive(archive, budget)
        _gather(nodes, nib, is_outermost=depth == 0)
        if depth < _DEEPEST_NESTING:
            for inner in dict.fromkeys(_iter_inner_nibs(nodes)):
                budget.spend(len(inner) // 64)
                pending.append((inner, depth + 1))
    return nib


def _iter_inner_nibs(nodes: list[Node]) -> Iterator[bytes]:
    """A table's prototype cells are nibs inside the nib."""
    for node in nodes:
        if node.class_name in ("UINib", "NSNib"):
            for value in node.fields.values():
                content = value.fields.get("NS.bytes") if isinstance(value, Node) else value
                if isinstance(content, bytes) and content.startswith(_MAGICS):
                    yield content


def _class_of(node: Node) -> str | None:
    if node.class_name in _CUSTOM:
        return node.name(_CUSTOM[node.class_name])
    return None if node.class_name in _PLACEHOLDERS else node.class_name


def _iter_supplied(table: Node) -> Iterator[tuple[str, str | None]]:
    """A table that passes a placeholder on under its own name says nothing of it."""
    for key, value in zip(table.items[::2], table.items[1::2], strict=False):
        raw = key.fields.get("NS.bytes") if key else None
        if value and isinstance(raw, bytes) and raw.startswith(_UPSTREAM.encode()):
            identifier = name_of(key) or ""
            if value.name("UIProxiedObjectIdentifier") != identifier:
                yield identifier, _class_of(value)


def _gather(nodes: list[Node], nib: Nib, is_outermost: bool) -> None:
    roots = {node.child("NSRoot") for node in nodes if node.class_name == "NSIBObjectData"}
    for node in nodes:
        text = node.fields.get("NS.bytes")
        if isinstance(text, bytes) and len(text) <= MAX_NAME_BYTES:
            nib.strings.add(text.decode(errors="replace"))
        if node.class_name in _CUSTOM and node not in roots and (name := _class_of(node)):
            nib.classes[name] = None
        views = node.name("UINibName") or node.name("NSNibName")
        if views and (name := _class_of(node)):
            nib.owners[views] = name
        if node.class_name.endswith("Dictionary"):
            nib.supplied.update(_iter_supplied(node))
        if node.class_name in _CONNECTORS:
            link, object_key, name_key = _CONNECTORS[node.class_name]
            target, name = node.child(object_key), node.name(name_key)
            if target is None or name is None:
                continue
            identifier = target.name("UIProxiedObjectIdentifier")
            # An action for the first responder is just not sent if nothing has it.
            if identifier != "IBFirstResponder":
                is_owner = target in roots or (is_outermost and identifier == "IBFilesOwner")
                upstream = identifier if (identifier or "").startswith(_UPSTREAM) else None
                connection = Connection(link, name, _class_of(target), is_owner, upstream)
                nib.connections[connection] = None
