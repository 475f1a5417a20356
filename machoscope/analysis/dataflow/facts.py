"""What the analysis of a function finds.

The calls and loads of a function stay packed until they are asked for. That takes far less memory,
and lets another process do the analysis. They are JSON, since a site may need over 64 bits.
"""

import msgspec
from msgspec import Struct

from .values import (
    NO_GUARDS,
    Guards,
    Import,
    IvarOffset,
    Plain,
    Selector,
    Stack,
    Value,
    guards_before,
)

ANY_SELECTOR = ""


class SendFact(Plain, frozen=True):
    """A message. `arguments` are those after the selector that are in general registers.

    A send to `super` has the class from its record, and whether the search `skips` that class.
    """

    function: int
    receiver: Value
    selector: Value
    arguments: tuple[Value, ...] = ()
    guards: Guards = NO_GUARDS
    is_super: bool = False
    super_class: Value = None
    skips: bool = False

    def guards_of(self, selector: str | None) -> Guards:
        """The compiler may make one call of the two arms of an `if`, and choose the selector."""
        if selector is None or type(self.selector) is Selector:
            return self.guards
        return self.guards | guards_before(self.selector, Selector(selector))


class CallFact(Plain, frozen=True):
    """Any other call, but for those to ARC's helpers. `context` is where Swift passes `self`."""

    function: int
    target: Value
    arguments: tuple[Value, ...]
    context: Value = None
    guards: Guards = NO_GUARDS


class BlockFact(Plain, frozen=True):
    """One making of a block: its type encoding, and what it captured, by offset."""

    signature: str | None
    captures: dict[int, Value]


Referent = int | Import | Selector | IvarOffset
# A base and an offset. The load of a global has no base.
Load = tuple[Value, int | IvarOffset]
# The same, and what is written there.
Store = tuple[Value, int | IvarOffset, Value]


class Body(Struct, array_like=True, omit_defaults=True):
    """One function's calls, loads and stores off the stack, by site, and what it returns.

    `lost` are the objects that it has put where they are not followed. `literals` has the objects
    and the keys of each `@[…]` and `@{…}`, and `blocks` the function and the place of each block.
    `switches` has, by the address of a jump through a table, where each entry leads.
    `weak_reads` are its reads of a variable that is imported weakly, each with its guards.
    `weak_tests` are the weak imports that it compares with null, in whatever way.
    `numbers` are a method's stores of 32 bits to objects. `formatted` has what may be the first
    arguments after the format of each string that is made from one.
    """

    calls: dict[int, SendFact | CallFact] = {}
    loads: dict[int, Load] = {}
    returned: Value = None
    stores: dict[int, Store] = {}
    lost: set[Value] = set()
    literals: dict[int, tuple[list[Value], list[Value]]] = {}
    blocks: dict[int, list[tuple[int, Stack]]] = {}
    switches: dict[int, list[int]] = {}
    weak_reads: dict[int, tuple[str, Guards]] = {}
    weak_tests: set[str] = set()
    numbers: dict[int, Store] = {}
    formatted: dict[int, list[Value]] = {}

    def clear(self) -> None:
        """Make it ready for the next function."""
        for part in (self.calls, self.loads, self.stores, self.numbers, self.literals, self.blocks):
            part.clear()
        self.formatted.clear()
        self.lost.clear()
        self.weak_reads.clear()
        self.weak_tests.clear()


class Batch(Struct):
    """What was found in some functions. Blocks are by function and site, and stores by global.

    `escaped` are the addresses that were given away, and `arrays` the globals that are written at
    an index. `fragments` were run as part of their callers, and `unconverged` functions only
    block by block. `references` has the instructions that call, load or form each thing,
    and `senders` the functions that send each selector, or under ANY_SELECTOR one that varies.
    """

    bodies: dict[int, bytes] = {}
    blocks: dict[int, dict[int, BlockFact]] = {}
    stores: dict[int, dict[int, Value]] = {}
    escaped: set[int] = set()
    arrays: set[int] = set()
    fragments: set[int] = set()
    unconverged: list[int] = []
    senders: dict[str, list[int]] = {}
    references: list[tuple[Referent, list[int]]] = []


encode = msgspec.json.Encoder().encode
unpack = msgspec.json.Decoder(Body).decode
