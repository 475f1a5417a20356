"""An image as one tree, for `browse` and `info`. Nothing is read until it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from ...base.demangling import readable_name
from ...errors import FormatError
from ...macho.model import Fixup, Import, LoadCommand, Section
from ...model.program import Image
from .load_commands import SEGMENT_CODES, command_record, header_record, iter_section_records
from .records import FieldView, Link, RecordReader, RecordView
from .sections import entry_links

T = TypeVar("T")


class Node(NamedTuple):
    """`facts` is the node as JSON. `link` is set on an Objective-C record."""

    title: str
    record: Callable[[], RecordView] | None = None
    children: Callable[[], "Children"] | None = None
    link: Link | None = None
    facts: dict[str, Any] | None = None


class Children:
    """Nodes that are made one by one, so that a long list costs only what is shown."""

    def __init__(self, items: Sequence[T], make: Callable[[T], Node]) -> None:
        self._items: Sequence[Any] = items
        self._make: Callable[[Any], Node] = make

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Node]:
        return map(self._make, self._items)

    def part(self, start: int, stop: int) -> "Children":
        return Children(self._items[start:stop], self._make)


def _listed(nodes: Sequence[Node]) -> Children:
    return Children(nodes, lambda node: node)


def _showing(record: RecordView, title: str = "", **rest: Any) -> Node:
    return Node(title or record.title, lambda: record, **rest)


class ImageTree:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.reader = RecordReader(image)
        self._space = self.reader.space
        self._macho = self._space.macho

    def root(self) -> Node:
        header = header_record(self._space)
        parts = [
            _showing(header, "Header"),
            Node("Load commands", children=self.load_commands),
            Node("Segments", children=self.segments),
            Node("Fixups", children=cache(self.fixups)),
            Node("Symbols", children=self.symbols),
            Node("Objective-C", children=self.objc_sections),
        ]
        return _showing(
            header, f"{self.image.name} ({self.image.arch})", children=lambda: _listed(parts)
        )

    def load_commands(self) -> Children:
        def node(command: LoadCommand) -> Node:
            record = command_record(self._space, command)
            facts = {
                "name": record.kind,
                "file_offset": record.file_offset,
                "fields": record.fields,
            }
            return _showing(record, facts=facts)

        return Children(self._macho.commands, node)

    def segments(self) -> Children:
        commands = [c for c in self._macho.commands if c.code in SEGMENT_CODES]
        nodes = []
        for command, segment in zip(commands, self._macho.segments, strict=False):
            pairs = zip(segment.sections, iter_section_records(self._space, command), strict=False)
            sections = [self._section_node(*pair) for pair in pairs]
            record = command_record(self._space, command)
            children = partial(_listed, sections) if sections else None
            nodes.append(_showing(record, segment.name or "(unnamed)", children=children))
        return _listed(nodes)

    def sections(self) -> list[Node]:
        return [s for segment in self.segments() if segment.children for s in segment.children()]

    def objc_sections(self) -> Children:
        def is_objc(node: Node) -> bool:
            facts = node.facts or {}
            return node.title.startswith("__objc_") or facts["segment"] == "__OBJC"

        chosen = filter(is_objc, self.sections())
        return _listed(
            sorted(
                chosen,
                key=lambda node: not node.title.endswith("list") or node.title == "__objc_methlist",
            )
        )

    def _section_node(self, section: Section, record: RecordView) -> Node:
        def children() -> Children:
            return Children(entry_links(self.reader, section), self.record_node)

        facts = {
            "segment": section.segment,
            "name": section.name,
            "address": section.address,
            "size": section.size,
            "file_offset": None
            if section.zero_filled
            else self._space.slice_offset + section.file_offset,
        }
        is_objc = section.name.startswith("__objc_") or section.segment == "__OBJC"
        return _showing(record, section.name, children=children if is_objc else None, facts=facts)

    def record_node(self, link: Link) -> Node:
        record = self.reader.read(link)
        pointer = link.kind.startswith("*")
        parts = (
            [f.link for f in record.fields if f.link]
            if pointer
            else self.reader.parts(link, record)
        )
        children = partial(Children, parts, self.record_node) if parts else None
        brief = pointer or link.kind in ("string", "selector_ref", "method_t", "small_method_t")
        title = readable_name(record.name) if brief and record.name else record.title
        return _showing(record, title, children=children, link=link)

    def class_name(self, link: Link | None) -> str | None:
        """The class that a record is, or points at."""
        if link is None or link.kind.lstrip("*") not in ("objc_class", "old_class"):
            return None
        name = self.reader.read(link).name
        return (
            name.removesuffix(" (metaclass)")
            if name and " " not in name.removesuffix(" (metaclass)")
            else None
        )

    def fixups(self) -> Children:
        found: list[Fixup] = []
        try:
            found.extend(self._space.fixups)
        except FormatError as error:
            self.image.log.failed("fixups", None, error)
        return Children(sorted(found, key=lambda fixup: fixup.address), self._fixup_node)

    def _fixup_node(self, fixup: Fixup) -> Node:
        target = fixup.target
        facts: dict[str, Any] = {"address": fixup.address, "kind": fixup.kind}
        if isinstance(target, Import):
            facts |= {"symbol": target.symbol, "library": self._space.library_of(target)}
            facts |= {"addend": target.addend, "weak": target.weak}
            shown = target.symbol + f"{target.addend:+#x}" * bool(target.addend)
        else:
            facts["target"], shown = target, hex(target or 0)
        record = partial(self._fixup_record, fixup, shown)
        return Node(f"{fixup.address:#x} {fixup.kind} {shown}", record, facts=facts)

    def _fixup_record(self, fixup: Fixup, shown: str) -> RecordView:
        link = Link("data", fixup.target) if isinstance(fixup.target, int) else None
        try:
            field = self.reader.field("target", fixup.address, self.image.pointer_size, shown, link)
        except FormatError as error:
            return RecordView(fixup.kind, None, fixup.address, None, [], str(error))
        return RecordView(fixup.kind, None, fixup.address, field.file_offset, [field])

    def symbols(self) -> Children:
        count = len(self._space.symbols)
        try:
            self._space.symbols[count - 1] if count else None
        except FormatError as error:
            self.image.log.failed("symbol table", None, error)
            count = 0
        return Children(range(count), self._symbol_node)

    def _symbol_node(self, index: int) -> Node:
        try:
            symbol = self._space.symbols[index]
        except FormatError as error:
            self.image.log.failed("symbol table", None, error)
            return Node("(unreadable)", facts={"name": None, "address": None, "defined": False})
        size = self.image.pointer_size
        offset = start = self._macho.tables["symbol"].offset + index * (8 + size)
        link = Link("data", symbol.value) if symbol.defined else None
        values = (
            symbol.name,
            hex(symbol.type),
            str(symbol.section),
            hex(symbol.description),
            hex(symbol.value),
        )
        fields = []
        for name, width, value in zip(_NLIST, (4, 1, 1, 2, size), values, strict=True):
            raw = self._space.stored[offset : offset + width].hex()
            place = self._space.slice_offset + offset
            fields.append(FieldView(name, place, raw, value, link if name == "n_value" else None))
            offset += width
        record = RecordView("nlist", symbol.name, None, self._space.slice_offset + start, fields)
        facts = {"name": symbol.name, "address": symbol.value, "defined": symbol.defined}
        return _showing(record, symbol.name or "(unnamed)", facts=facts)


_NLIST = ("n_strx", "n_type", "n_sect", "n_desc", "n_value")
