"""Lists of classes, categories and protocols."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from machoscope.base.text import counted, file_name
from machoscope.features.classes import CategoryList, ClassList, ClassSummary, ProtocolList, TreeRow
from machoscope.formats.stored.schema import CategoryRecord, ImageIdentity, ProtocolRecord
from machoscope.model.demangling import readable_name

from .. import output
from ..output import DIM, HEADING, NAME, Line, Span

Row = list[Span]
_DEEPEST_INDENT = 40


def iter_classes(listing: ClassList) -> Iterator[Line]:
    """A table of classes for each file, or the inheritance tree if the listing has one."""
    if listing.tree is not None:
        return _iter_tree(listing.tree)
    titles = ("CLASS", "SUPERCLASS", "-METH", "+METH", "IVARS", "PROPS")
    classes = ((i, cls) for i in listing.images for cls in (*i.classes, *i.stub_classes))
    rows = ((image, _class_row(cls)) for image, cls in classes)
    return _iter_tables(rows, ("class", "classes"), titles)


def iter_categories(listing: CategoryList) -> Iterator[Line]:
    """A table of categories for each file, with the library of each one's class."""
    titles = ("CATEGORY", "CLASS FROM", "-METH", "+METH", "PROPS")
    rows = ((image, _category_row(c)) for image in listing.images for c in image.categories)
    return _iter_tables(rows, ("category", "categories"), titles)


def iter_protocols(listing: ProtocolList) -> Iterator[Line]:
    """A table of protocols for each file. Namesakes are told apart by address."""
    titles = ("PROTOCOL", "INHERITS", "REQUIRED", "OPTIONAL", "PROPS")
    versions = Counter((image.path, p.name) for image in listing.images for p in image.protocols)
    rows = (
        (image, _protocol_row(protocol, versions[image.path, protocol.name] > 1))
        for image in listing.images
        for protocol in image.protocols
    )
    return _iter_tables(rows, ("protocol", "protocols"), titles)


def _iter_tables(
    rows: Iterable[tuple[ImageIdentity, Row]], nouns: tuple[str, str], titles: Sequence[str]
) -> Iterator[Line]:
    """A table for each file. Its columns from the third on are counts."""
    by_file: dict[str, list[tuple[ImageIdentity, Row]]] = {}
    for image, row in rows:
        by_file.setdefault(image.file, []).append((image, row))
    for index, (file, entries) in enumerate(by_file.items()):
        first = entries[0][0]
        if index:
            yield ""
        yield [(file, HEADING), (f" ({first.arch}): {counted(len(entries), *nouns)}", DIM)]
        if first.member:
            table = [output.heading_row(*titles, "MEMBER")]
            table += ([*row, (image.member or "", DIM)] for image, row in entries)
        else:
            table = [output.heading_row(*titles), *(row for _, row in entries)]
        yield from output.table(table, right=range(2, len(titles)))


def _class_row(cls: ClassSummary) -> Row:
    parent = "(root)" if cls.root else readable_name(cls.superclass or "?")
    counts = cls.counts
    numbers = counts.instance_methods, counts.class_methods, counts.ivars, counts.properties
    return [(cls.demangled_name or cls.name, NAME), parent, *map(str, numbers)]


def _category_row(category: CategoryRecord) -> Row:
    name = f"{readable_name(category.class_name or '?')}({category.name})"
    home = file_name(category.class_library) if category.class_address is None else "this image"
    lists = category.instance_methods, category.class_methods, category.properties
    return [(name, NAME), home or "?", *(str(len(listed)) for listed in lists)]


def _protocol_row(protocol: ProtocolRecord, has_namesake: bool) -> Row:
    name = readable_name(protocol.name)
    if has_namesake:
        name += f" at {protocol.address:#x}"
    required = len(protocol.instance_methods) + len(protocol.class_methods)
    optional = len(protocol.optional_instance_methods) + len(protocol.optional_class_methods)
    return [
        (name, NAME),
        ", ".join(map(readable_name, protocol.protocols)) or "-",
        *map(str, (required, optional, len(protocol.properties))),
    ]


def _iter_tree(rows: list[TreeRow]) -> Iterator[Line]:
    """The classes under their ancestors, which are dimmed where they were not asked for."""
    stems: list[str] = []
    for row in rows:
        branch = ""
        if row.depth:
            del stems[row.depth - 1 :]
            branch = "".join(stems[-_DEEPEST_INDENT:]) + ("└─ " if row.is_last else "├─ ")
            stems.append("   " if row.is_last else "│  ")
        home = f"  ({file_name(row.home)})" if row.home else ""
        yield [(branch, DIM), (row.name, NAME if row.listed else DIM), (home, DIM)]
