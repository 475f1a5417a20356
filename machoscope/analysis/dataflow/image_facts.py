"""Answer questions about one image's code, reading only the functions that bear on each.

The answers are those that reading every function would give.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import TypeVar

from machoscope.model.linking import FileType

from .analysis import Progress, iter_outcomes
from .batches import run_functions
from .blocks import iter_global_blocks
from .callees import Callees
from .candidates import Candidates
from .code_section import CodeSection
from .facts import BlockFact, Body, CallFact, Load, Referent, SendFact
from .gathered import Gathered, Question, pack_batch
from .values import SITE_BITS, Import, Selector, Value

# So little code is read whole in less time than it takes to start a search of it.
QUICK_CODE_BYTES = 1 << 14
_BYTES_FOR_A_SELECTOR = 1 << 10
_MOST_DECODED, _MOST_BLOCKS = 30_000, 10_000
_FRAGMENTS_AT_ONCE = 5_000
_EVERYTHING: Question = "everything", None
_SENDERS: Question = "senders", None
T = TypeVar("T")


class _BySite(dict[int, T]):
    def __init__(self, fetch: Callable[[int], object]) -> None:
        self._fetch = fetch

    def __missing__(self, site: int) -> T:
        self._fetch(site)
        if site not in self:
            raise KeyError(site)
        return self[site]


class Facts:
    """`calls` and `loads` are by site. A method whose name starts with `all` reads a great deal."""

    def __init__(self, text: CodeSection, progress: Progress | None = None) -> None:
        self._text = text
        self._progress = progress
        self._callees = Callees(text)
        self._gathered = Gathered(text.image.cache, text.size)
        self._decoded: dict[int, Body] = {}
        self._blocks: dict[int, dict[int, BlockFact]] = {}
        self.calls: dict[int, SendFact | CallFact] = _BySite(self._fetch)
        self.loads: dict[int, Load] = _BySite(self._fetch)
        # Of the functions that were read, those that could be followed only block by block.
        self.unconverged = self._gathered.unconverged

    def keep(self) -> None:
        """Put what was read into the cache."""
        self._gathered.keep()

    @cached_property
    def is_searched(self) -> bool:
        """In an object file or with load helpers, the bytes do not show what they refer to."""
        text = self._text
        is_plain = text.image.file_type != FileType.OBJECT and not text.has_load_helpers
        return is_plain and text.size > QUICK_CODE_BYTES

    @cached_property
    def candidates(self) -> Candidates:
        """The search of the bytes, which holds only if the image `is_searched`."""
        return Candidates(self._text)

    def _answer(self, question: Question, functions: Callable[[Candidates], set[int]]) -> None:
        """Read the functions that bear on it."""
        answered = self._gathered.answered
        if _EVERYTHING in answered or question in answered:
            return
        if self.is_searched:
            self._read(functions(self.candidates))
            answered.add(question)
        else:
            self._read_all()

    def _read_all(self) -> None:
        gathered = self._gathered
        if _EVERYTHING not in gathered.answered:
            starts = array("Q", filterfalse(gathered.read.__contains__, self._text.functions))
            gathered.answered, gathered.read = {_EVERYTHING}, set()
            self._run(starts)

    def _read(self, functions: Iterable[int]) -> None:
        gathered = self._gathered
        if _EVERYTHING in gathered.answered:
            return
        if starts := sorted(start for start in functions if start not in gathered.read):
            gathered.read.update(starts)
            self._run(starts)

    def _run(self, starts: Sequence[int]) -> None:
        gathered, waiting = self._gathered, list[int]()
        for batch, fragments in iter_outcomes(self._text, self._callees, starts, self._progress):
            gathered.add(batch)
            waiting += fragments
        # A fragment counts as part of its callers. It is run by itself too if it may have others.
        waiting.sort()
        for first in range(0, len(waiting), _FRAGMENTS_AT_ONCE):
            some = waiting[first : first + _FRAGMENTS_AT_ONCE]
            if alone := [s for s in some if not self.is_fragment(s) or self.is_address_taken(s)]:
                gathered.add(pack_batch(run_functions(self._text, self._callees, alone)))
            if len(some) == _FRAGMENTS_AT_ONCE:
                self._callees.forget_if_many()
                self._text.space.release()

    def read(self, functions: Iterable[int]) -> None:
        """Read these at once, which is quicker than one by one."""
        if self.is_searched:
            self._read(functions)
        else:
            self._read_all()

    def body_of(self, function: int | None) -> Body:
        """A function's calls, loads and result. Empty if it has none."""
        if body := self._decoded.get(function):  # type: ignore[arg-type]
            return body
        if function is None or function not in self._text.functions:
            return Body()
        if function not in self._gathered.read:
            self.read([function])
        body = self._gathered.bodies.get(function)
        if body is None:
            return Body()
        if len(self._decoded) + len(self.calls) + len(self.loads) > _MOST_DECODED:
            self._decoded.clear()
            self.calls.clear()
            self.loads.clear()
            self._text.space.release()
        self._decoded[function] = body
        self.calls.update(body.calls)
        self.loads.update(body.loads)
        return body

    def _fetch(self, site: int) -> None:
        self.body_of(self._text.function_at(site >> SITE_BITS))

    def calls_in(self, function: int | None) -> dict[int, SendFact | CallFact]:
        """The messages and other calls of a function, by site, ascending."""
        return self.body_of(function).calls

    def returned_by(self, function: int) -> Value:
        """What a function returns, joined over all its paths."""
        return self.body_of(function).returned

    def all_functions(self) -> list[int]:
        """Those that have a body."""
        self._read_all()
        return sorted(self._gathered.bodies)

    def uses_of(self, used: Referent) -> Sequence[int]:
        """The instructions that call, load or form it. Not those that only send a selector."""
        self._answer(("uses", used), lambda candidates: candidates.using(used))
        return self._gathered.references.get(used, ())

    def uses_in(self, function: int) -> list[tuple[Referent, list[int]]]:
        """The same for all that one function uses."""
        return run_functions(self._text, self._callees, [function]).references

    def all_uses(self) -> Mapping[Referent, Sequence[int]]:
        """The same for all that the code uses."""
        self._read_all()
        return self._gathered.references

    def uses_and_blocks_in(
        self, functions: set[int] | None
    ) -> tuple[Mapping[Referent, Sequence[int]], Mapping[int, Mapping[int, BlockFact]]]:
        """The uses, and the blocks that are made, in at least these functions, or in all."""
        if functions is None:
            return self.all_uses(), self.all_blocks()
        self.read(functions)
        return self._gathered.references, self._gathered.blocks

    def imports_named(self, symbol: str) -> list[Import]:
        """Those of that symbol that the code uses."""
        if self.is_searched:
            return [each for each in self._text.slots.imports_named(symbol) if self.uses_of(each)]
        return self._all_imports.get(symbol, [])

    @cached_property
    def _all_imports(self) -> dict[str, list[Import]]:
        imports: dict[str, list[Import]] = {}
        for used in self.all_uses():
            if type(used) is Import:
                imports.setdefault(used.symbol, []).append(used)
        return imports

    def iter_calls_to(self, target: int | Import) -> Iterator[tuple[int, CallFact]]:
        """The site of each call to a function, with the call."""
        for function in dict.fromkeys(map(self._text.function_at, self.uses_of(target))):
            for site, call in self.calls_in(function).items():
                if type(call) is CallFact and call.target == target:
                    yield site, call

    def senders_of(self, selector: str) -> Sequence[int]:
        """The functions that send a constant selector."""
        if _SENDERS not in self._gathered.answered:
            used = Selector(selector)
            self._answer(("uses", used), lambda candidates: candidates.using(used))
        return self._gathered.senders.get(selector, ())

    def all_senders(self) -> Mapping[str, Sequence[int]]:
        """The same for every selector, and under ANY_SELECTOR for one that varies."""
        self._read_senders()
        return self._gathered.senders

    def all_sending(self) -> Sequence[int]:
        """The functions that send anything, ascending."""
        self._read_senders()
        return array("Q", sorted(self._gathered.sending))

    def _read_senders(self) -> None:
        # Where most functions send, the rest is soon asked for too.
        if len(self._text.image.selector_refs) * _BYTES_FOR_A_SELECTOR > self._text.size:
            self._read_all()
        self._answer(_SENDERS, Candidates.sending)

    def _read_takers(self, address: int) -> None:
        self._answer(("takers", address), lambda candidates: candidates.taking(address))

    def blocks_of(self, function: int) -> dict[int, BlockFact]:
        """Each making of a block with this function, by site."""
        if not self._text.makes_blocks or function in self._text.methods:
            return {}
        if function not in self._blocks:
            self._read_takers(function)
            made = self._gathered.blocks.get(function, {})
            for address, block in iter_global_blocks(self._text, function):
                if uses := self.uses_of(address):
                    made[uses[0] << SITE_BITS] = block
            if len(self._blocks) > _MOST_BLOCKS:
                self._blocks.clear()
            self._blocks[function] = dict(sorted(made.items()))
        return self._blocks[function]

    def all_blocks(self) -> dict[int, dict[int, BlockFact]]:
        """The same for every function of a block."""
        self._read_all()
        functions = sorted({*self._gathered.blocks, *self._text.global_blocks})
        return {function: made for function in functions if (made := self.blocks_of(function))}

    def iter_blocks_made_in(self, function: int) -> Iterator[int]:
        """The functions of the blocks that it makes on its stack."""
        return (invoke for made in self.body_of(function).blocks.values() for invoke, _ in made)

    def stores_to(self, address: int) -> dict[int, Value]:
        """What is written to the word of a global, by site."""
        self._read_takers(address)
        return self._gathered.stores.get(address, {})

    def iter_given_away_near(self, address: int) -> Iterator[tuple[set[int], set[int]]]:
        """The addresses that code hands on, and the arrays that it writes at an index.

        They grow, as the likeliest functions are read first. In the end they are complete as far
        before the address as a variable may start.
        """
        if ("takers", address) not in self._gathered.answered:
            self._answer(("formers", address), lambda candidates: candidates.forming(address))
            yield self._gathered.escaped, self._gathered.arrays
        self._read_takers(address)
        yield self._gathered.escaped, self._gathered.arrays

    def is_address_taken(self, function: int) -> bool:
        """Whether it may be called from where the code does not show."""
        if function in self._text.pointed_at:
            return True
        self._read_takers(function)
        return function in self._gathered.escaped or bool(self.blocks_of(function))

    def is_fragment(self, function: int) -> bool:
        """Whether it is run as part of its callers, which so keep no reference to it."""
        if function not in self._gathered.fragments and self._callees.is_fragment(function):
            self._answer(("callers", function), lambda candidates: candidates.calling(function))
        return function in self._gathered.fragments

    @property
    def fragments_so_far(self) -> set[int]:
        """Those that the functions which were read call."""
        return self._gathered.fragments

    def may_call(self, function: int) -> Iterable[int]:
        """The functions whose bytes may hold a branch to it."""
        return (
            sorted(self.candidates.calling(function)) if self.is_searched else self._text.functions
        )
