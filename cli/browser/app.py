"""The browser's screen, and what its keys do."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Footer, OptionList, Static, Tree

from machoscope.api.runtime import Runtime
from machoscope.base.patterns import name_matcher
from machoscope.base.text import counted, parse_address, printable
from machoscope.errors import MachoscopeError
from machoscope.model.program import Program
from machoscope.query.names import Match, iter_named
from machoscope.views.structure.locate import locate
from machoscope.views.structure.records import FieldView, Link, RecordView
from machoscope.views.structure.tree import Children, ImageTree

from ..output import plain
from ..render.resolution import iter_resolution
from .dialogs import Lines, Prompt
from .panes import Bytes, Fields, Item, Outline, inert

_MOST_MATCHES = 300
_MOST_ENTRIES = 300


class View(NamedTuple):
    """What the right side shows, and which of its fields is selected."""

    tree: ImageTree
    record: RecordView
    class_name: str | None
    selected: int = 0


class Browser(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Outline { width: 33%; max-width: 50; border: round $primary-darken-2; scrollbar-size: 0 1; }
    Fields { height: 1fr; max-height: 100%; padding: 0; border: round $primary-darken-2; }
    Fields { text-wrap: nowrap; text-overflow: ellipsis; scrollbar-size: 0 1; }
    Outline:focus, Fields:focus { border: round $accent; }
    #value { height: 2; padding: 0 1; }
    Bytes { height: 30%; border: round $primary-darken-2; }
    ModalScreen { align: center middle; }
    ModalScreen > Input, ModalScreen > OptionList { width: 95%; border: round $accent; }
    ModalScreen > OptionList { max-height: 90%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "focus_next", "Pane", priority=True),
        Binding("backspace,escape,b", "return", "Back", key_display="esc"),
        Binding("slash", "search", "Search", key_display="/"),
        ("g", "go", "Address"),
        ("r", "resolve", "Resolve"),
        ("q", "quit", "Quit"),
    ]

    def __init__(self, programs: Sequence[Program]) -> None:
        super().__init__()
        self._homes = {image: p for p in reversed(programs) for image in p.own_images}
        self._trees = {i.path: ImageTree(i) for program in programs for i in program.own_images}
        self._runtimes: dict[Program, Runtime] = {}
        self._history: list[View] = []
        self.view: View | None = None
        self.outline, self.fields, self.bytes = Outline(""), Fields(), Bytes()
        self._value = Static(id="value")

    def compose(self) -> ComposeResult:
        yield Horizontal(self.outline, Vertical(self.fields, self._value, self.bytes))
        yield Footer()

    def on_mount(self) -> None:
        outline = self.outline
        outline.show_root, outline.guide_depth = False, 2
        outline.border_subtitle, self.fields.border_subtitle = "enter opens", "enter follows"
        for tree in self._trees.values():
            outline.add_children(outline.root, tree, Children([tree], ImageTree.root))
        outline.root.children[0].expand()
        outline.cursor_line = 0
        self._preview(outline.root.children[0].data)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    def _redraw(self) -> None:
        if self.view:
            self._show(self.view)

    def _show(self, view: View) -> None:
        self.view, record = view, view.record
        place = "" if record.address is None else f" at {record.address:#x}"
        self.fields.border_title = inert(record.title + place)
        self.fields.show(record.fields, view.selected)
        self._mark(view)

    def _mark(self, view: View) -> None:
        fields = view.record.fields
        field = fields[view.selected] if view.selected < len(fields) else None
        problem = view.record.problem and f"unreadable: {view.record.problem}"
        self._value.update(
            Text(printable(problem or (f"{field.name} = {field.value}" if field else "")))
        )
        self.bytes.show(view.tree.image, fields, field)

    def _open(self, view: View) -> None:
        self._history += [self.view] if self.view else []
        self._show(view)
        self.fields.focus()

    def _view_of(self, tree: ImageTree, link: Link, class_name: str | None) -> View:
        """A list shows its entries' fields after its own."""
        record = tree.reader.read(link)
        fields: list[FieldView] = list(record.fields)
        for number, entry in enumerate(tree.reader.entries(link)[:_MOST_ENTRIES]):
            fields += [
                replace(f, name=f"[{number}] {f.name}") for f in tree.reader.read(entry).fields
            ]
        return View(tree, replace(record, fields=fields), tree.class_name(link) or class_name)

    def on_tree_node_highlighted(self, event: Tree.NodeHighlighted[Item]) -> None:
        self._preview(event.node.data)

    def _preview(self, item: Item | None) -> None:
        if item:
            tree, node, class_name = item
            record = node.record() if node.record else RecordView(node.title, None, None, None, [])
            self._history.clear()
            self._show(
                self._view_of(tree, node.link, class_name)
                if node.link
                else View(tree, record, None)
            )

    def on_tree_node_selected(self, event: Tree.NodeSelected[Item]) -> None:
        node = event.node.data.node if event.node.data else None
        if node and node.link and node.link.kind.startswith("*"):
            self._follow(0)
        elif node and not node.children:
            self.fields.focus()

    @on(OptionList.OptionHighlighted, "Fields")
    def _field_highlighted(self) -> None:
        if self.view and self.fields.highlighted is not None:
            self.view = self.view._replace(selected=self.fields.highlighted)
            self._mark(self.view)

    @on(OptionList.OptionSelected, "Fields")
    def _field_selected(self, event: OptionList.OptionSelected) -> None:
        self._follow(event.option_index)

    def _follow(self, index: int) -> None:
        view = self.view
        link = view.record.fields[index].link if view and view.record.fields else None
        if view is None or link is None:
            self._say("This field points at nothing in this image.")
        elif link.kind in ("data", "code"):
            self._go(view.tree, link.address, view.class_name)
        else:
            self._open(self._view_of(view.tree, link, view.class_name))

    def _go(self, tree: ImageTree, address: int, class_name: str | None = None) -> None:
        place = locate(tree.image, address)
        if place is None:
            self._say(f"No segment of {tree.image.name} holds {address:#x}.")
            return
        where = place.near or place.section or place.segment
        record = place.record or replace(
            tree.reader.read(Link("data", address)), kind=where, name=None
        )
        selected = record.fields.index(place.field) if place.field else 0
        self._open(View(tree, record, place.class_name or class_name, selected))

    def _say(self, text: str) -> None:
        self.notify(printable(text), markup=False, timeout=3)

    def _ask(self, question: str, act: Callable[[str], None]) -> None:
        def answered(answer: str | None) -> None:
            try:
                if answer:
                    act(answer)
            except MachoscopeError as error:
                self._say(str(error))

        self.push_screen(Prompt(question), answered)

    def action_return(self) -> None:
        if self._history:
            self._show(self._history.pop())
        else:
            self.outline.focus()

    def action_go(self) -> None:
        def go(text: str) -> None:
            address = parse_address(text)
            if address is None:
                self._say(f"{text} is not an address such as 0x100008000.")
            elif self.view:
                self._go(self.view.tree, address)

        self._ask("Go to an unslid address in this image", go)

    def action_search(self) -> None:
        self._ask("Search for a name or a glob", self._search)

    def _search(self, pattern: str) -> None:
        matches = name_matcher(pattern)
        found: list[Match] = []
        # Members cost far more to read, so they come only while there is room.
        for kinds in (("class", "category", "protocol"), ("method", "ivar", "property")):
            named = (
                m for tree in self._trees.values() for m in iter_named(tree.image, matches, kinds)
            )
            room = 0 if any(m.name == pattern for m in found) else _MOST_MATCHES - len(found)
            found += sorted(islice(named, room), key=lambda match: len(match.name))

        def chosen(index: int | None) -> None:
            if index is not None and (address := found[index].address) is not None:
                self._go(self._trees[found[index].image], address)

        if not found:
            self._say(f"Nothing matches {pattern}.")
            return
        heading = "the first " * (len(found) == _MOST_MATCHES) + counted(
            len(found), "match", "matches"
        )
        self.push_screen(Lines(heading, [inert(f"{m.kind:9}{m.label}") for m in found]), chosen)

    def action_resolve(self) -> None:
        view = self.view
        if view is None or view.class_name is None:
            self._say("Select a class first.")
            return
        name, image = view.class_name, view.tree.image

        def resolve(selector: str) -> None:
            program = self._homes[image]
            if program not in self._runtimes:
                self._runtimes[program] = Runtime(program)
            home = image.path if image.classes.named(name) else None
            result = self._runtimes[program].resolve(name, selector, image=home)
            self.push_screen(
                Lines("resolve", [Text(plain(line)) for line in iter_resolution(result)])
            )

        self._ask(f"Selector to send to {name}; +name for the class", resolve)
