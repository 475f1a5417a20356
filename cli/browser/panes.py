"""The tree, the fields and the bytes."""

from typing import NamedTuple

from rich.text import Text
from textual.widgets import OptionList, Static, Tree
from textual.widgets.tree import TreeNode

from machoscope.base.text import printable
from machoscope.queries.structure.fields import FieldView
from machoscope.queries.structure.tree import Children, ImageTree, Node

_PAGE = 100
_WIDE = 78


def inert(text: str, style: str = "") -> Text:
    """The text as a Text, which is never read as markup."""
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")


class Item(NamedTuple):
    """What a line of the outline stands for, with the class that it lies under."""

    tree: ImageTree
    node: Node
    class_name: str | None


class Outline(Tree[Item]):
    """The tree. A branch is filled when it is opened, and a long one is cut into pages."""

    def add_children(self, branch: TreeNode[Item], tree: ImageTree, children: Children) -> None:
        """Put nodes under a branch, grouped into pages if there are many."""
        step = _page_size(len(children))
        if step == 1:
            nodes = list(children)
        else:
            nodes = [_page(children, start, step) for start in range(0, len(children), step)]
        for node in nodes:
            inherited = branch.data.class_name if branch.data else None
            item = Item(tree, node, tree.class_name(node.link) or inherited)
            branch.add(inert(node.title), item, allow_expand=node.children is not None)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Item]) -> None:
        self._fill(event.node)

    def _fill(self, branch: TreeNode[Item]) -> None:
        item = branch.data
        if item and item.node.children and not branch.children:
            self.add_children(branch, item.tree, item.node.children())

    def reveal(self, tree: ImageTree, path: list[int]) -> None:
        """Open the branches on a path, and move the cursor to its end without selecting it."""
        node = next(root for root in self.root.children if root.data and root.data.tree is tree)
        for index in path:
            step = 0
            while step != 1 and node.data and node.data.node.children:
                step = _page_size(len(node.data.node.children()))
                self._fill(node)
                node = node.expand().children[index // step]
                index %= step
        self.call_after_refresh(self._move_quietly, node)

    def _move_quietly(self, node: TreeNode[Item]) -> None:
        with self.prevent(Tree.NodeHighlighted):
            self.move_cursor(node)


def _page_size(count: int) -> int:
    step = 1
    while count > step * _PAGE:
        step *= _PAGE
    return step


def _page(children: Children, start: int, step: int) -> Node:
    part = children.part(start, start + step)
    first = next(iter(part)).title
    return Node(f"{start + 1:,}-{start + len(part):,} {first}", children=lambda: part)


class Fields(OptionList):
    """The pane that lists a record's fields, each with its offset, bytes and value."""

    def show(self, fields: list[FieldView], selected: int) -> None:
        """Replace the list, and put the cursor on the field at index `selected`."""
        digits = 16 if self.size.width >= _WIDE else 8
        offsets = len(f"{max((f.file_offset for f in fields), default=0):x}")
        names = max((len(field.name) for field in fields), default=0)
        self.clear_options()
        self.add_options(
            Text.assemble(
                (f"{field.file_offset:0{offsets}x} {_cut(field.raw, digits):{digits}} ", "dim"),
                (f"{field.name:{names}} ", "bold"),
                (printable(_brief(field.explained, digits < 16)), "cyan" if field.link else ""),
            )
            for field in fields
        )
        self.highlighted = selected if fields else None


def _cut(raw: str, digits: int) -> str:
    return raw if len(raw) <= digits else raw[: digits - 1] + "…"


def _brief(value: str, narrow: bool) -> str:
    """The value, which for a pointer in a narrow pane is only what it leads to."""
    if narrow and value.startswith("0x"):
        return value.partition(" ")[2] or value
    return value


class Bytes(Static):
    """The pane with a hex dump of the file around the selected field."""

    def show(self, tree: ImageTree, fields: list[FieldView], marked: FieldView | None) -> None:
        """Dump the bytes around `marked`, with it and the other `fields` highlighted."""
        text = Text(no_wrap=True)
        if marked:
            width = 16 if self.size.width >= _WIDE else 8
            rows = max(self.size.height, 1)
            first = max(tree.space.slice_offset, (marked.file_offset // width - rows // 3) * width)
            shown = range(first, first + rows * width)
            styles = {
                o: "bold cyan"
                for f in fields
                if f.file_offset < shown.stop
                for o in range(f.file_offset, min(f.file_offset + f.size, shown.stop))
            }
            styles |= {
                o: "reverse bold" for o in shown if 0 <= o - marked.file_offset < marked.size
            }
            for start in shown[::width]:
                row = tree.stored_bytes(start, width)
                if row:
                    text.append(f"{start:08x}  ", "dim")
                for offset, byte in enumerate(row, start):
                    text.append(f"{byte:02x}", styles.get(offset, "dim")).append(" ")
                text.append(" ")
                for offset, byte in enumerate(row, start):
                    text.append(chr(byte) if 32 <= byte < 127 else ".", styles.get(offset, "dim"))
                text.append("\n")
        self.update(text)
