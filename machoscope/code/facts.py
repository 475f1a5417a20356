"""What the analysis of one image found."""

from array import array
from collections import defaultdict
from functools import partial

from msgspec import Struct, field

from ..macho.model import Import
from .values import IvarOffset, Selector, Value

# The tests that have held on every path to a call. SOME_GUARD stands for one that differs by path.
Guards = frozenset[Value]
SOME_GUARD = -1


class SendFact(Struct, frozen=True, gc=False):
    """A message. `arguments` are the first few after the selector.

    A send to `super` has the class from its record, and whether the search `skips` that class.
    """

    function: int
    receiver: Value
    selector: Value
    arguments: tuple[Value, ...]
    guards: Guards
    is_super: bool = False
    super_class: Value = None
    skips: bool = True


class CallFact(Struct, frozen=True, gc=False):
    """Any other call, but for those to ARC's helpers."""

    function: int
    target: Value
    arguments: tuple[Value, ...]
    guards: Guards


class BlockFact(Struct, frozen=True, gc=False):
    """One making of a block: its type encoding, and what it captured, by offset."""

    signature: str | None
    captures: dict[int, Value]


Referent = int | Import | Selector | IvarOffset


class Facts(Struct):
    """Calls and loads are by site, blocks and returns by function, and stores by global.

    A load is (base, offset); that of a global has no base. `escaped` are the globals whose address
    was given away, and `arrays` those that are written at an index. `references` has the
    instructions that call, load or form each thing.
    """

    calls: dict[int, SendFact | CallFact] = {}
    loads: dict[int, tuple[Value, int | IvarOffset]] = {}
    blocks: dict[int, dict[int, BlockFact]] = {}
    returns: dict[int, Value] = {}
    stores: dict[int, dict[int, Value]] = {}
    escaped: set[int] = set()
    arrays: set[int] = set()
    references: "defaultdict[Referent, array[int]]" = field(
        default_factory=lambda: defaultdict(partial(array, "Q"))
    )
