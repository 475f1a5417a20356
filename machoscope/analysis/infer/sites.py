"""The sends of one image as people see them: named, decided and placed in the source."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from machoscope.analysis.dataflow.facts import ANY_SELECTOR, SendFact
from machoscope.analysis.dataflow.function_names import FunctionNames
from machoscope.analysis.dataflow.swift_literals import BIAS
from machoscope.analysis.dataflow.values import SITE_BITS, Selector
from machoscope.analysis.swift.short_strings import short_strings_in
from machoscope.model.demangling import readable_name
from machoscope.model.locations import CodeLocation
from machoscope.model.records import Literal
from machoscope.model.resolution import MethodKind
from machoscope.model.sends import SendReceiver, SendSite
from machoscope.runtime.subclasses import Landing

from .inference import Inference
from .types import InferredType, merge
from .usage import Guesses

_DEEPEST_BLOCK = 16
_MOST_NAMES_KEPT = 4096
_HOLD_TABLES = ("__const", "__data", "__objc_arraydata", "__objc_arrayobj")
_DEEPEST_TABLE, _LONGEST_TABLE = 3, 128


@lru_cache(maxsize=4096)
def _shown(known: InferredType) -> tuple[SendReceiver, MethodKind]:
    isa, protocols = known.isa, known.protocols
    name = isa.name if isa else f"id<{', '.join(map(readable_name, protocols))}>"
    one_of = tuple(cls.name for cls in known.classes) if known.one_of else ()
    receiver = SendReceiver(name, known.exact, known.evidence, one_of, protocols)
    return receiver, isa.kind if isa else MethodKind.INSTANCE


class Decision(NamedTuple):
    """What is known of a send's receiver, and where it then lands."""

    address: int
    selector: str | None
    known: InferredType | None
    landing: Landing | None
    guarded: bool
    fact: SendFact


class DecidedSend(NamedTuple):
    """A send, with the class where its search starts, and the first fact that it stands for."""

    site: SendSite
    searched: InferredType | None
    fact: SendFact


class ImageSites:
    """One image's analysed code: its sends, and the place of each of its instructions."""

    def __init__(self, inference: Inference, names: FunctionNames) -> None:
        self.inference = inference
        self.text = inference.text
        self.facts = inference.facts
        self.path = inference.image.path
        self.names = names
        self._guesses = Guesses(inference)
        self._functions: dict[int, tuple[str, str | None, str | None, str | None]] = {}
        names.methods = self.text.methods  # they are slow to index twice

    def locate(self, address: int) -> CodeLocation:
        """The place of an instruction."""
        return CodeLocation(**self.place_of(address))

    def place_of(self, address: int, start: int | None = None) -> dict[str, Any]:
        """The same as fields, for the records that extend a `CodeLocation`."""
        if start is None and (start := self.text.function_at(address)) is None:
            start = address
        if start not in self._functions:
            if len(self._functions) > _MOST_NAMES_KEPT:
                self._functions.clear()
            outer = start
            for _ in range(_DEEPEST_BLOCK):
                outer, inner = self._maker_of(outer), outer
                if outer == inner:
                    break
            within = None if outer == start else self.names.name_of(outer)[0]
            mangled = self.names.mangled_of(start)
            self._functions[start] = *self.names.name_of(start, within), within, mangled
        (function, role, within, mangled), lines = self._functions[start], self.names.lines
        return {
            "image": self.path,
            "address": address,
            "function": function,
            "function_address": start,
            "mangled": mangled,
            "within": within,
            "role": role,
            "source": lines.at(address) if lines else None,
        }

    def _maker_of(self, function: int) -> int:
        """The first function that makes the block, or if it is no block's, the function itself."""
        blocks = self.facts.blocks_of(function)
        maker = self.text.function_at(min(blocks) >> SITE_BITS) if blocks else None
        return function if maker is None else maker

    @cached_property
    def async_records(self) -> dict[int, list[int]]:
        """By async function, the records that lead to it, and that code refers to in its place."""
        records: dict[int, list[int]] = {}
        for used in self.facts.all_uses() if self.text.image.has_swift else ():
            if type(used) is int and (function := self.text.behind_record(used)) is not None:
                records.setdefault(function, []).append(used)
        return records

    @cached_property
    def short_strings(self) -> dict[int, str]:
        """Swift's strings that lie in registers, by the instruction that makes each."""
        functions = self.text.functions if self.text.image.has_swift else ()
        return {at: text for f in functions for at, text in short_strings_in(self.text, f).items()}

    def strings_in(self, function: int) -> dict[int, str]:
        """The literals that one function uses, Swift's short ones too, by instruction."""
        uses = ((self.text.string_at(used), at) for used, at in self.facts.uses_in(function))
        found = {address: text for text, addresses in uses if text for address in addresses}
        return found | short_strings_in(self.text, function)

    def uses_of_import(self, symbol: str) -> list[int]:
        """The instructions that call or load an imported symbol, ascending."""
        imports = self.facts.imports_named(symbol)
        return sorted({address for used in imports for address in self.facts.uses_of(used)})

    def uses_of_literal(self, literal: Literal) -> list[int]:
        """The instructions that refer to a string, or if none does, to a table that holds it."""
        places = list(filter(None, (literal.address, literal.object_address)))
        uses = self.facts.all_uses()
        for _ in range(_DEEPEST_TABLE):
            if found := sorted({address for place in places for address in uses.get(place, ())}):
                return found
            if self.text.image.has_swift and literal.address in places:
                places.append(literal.address - BIAS[self.text.pointer_size])
            slots = [slot for place in places for slot in self._slots_holding.get(place, ())]
            places = list(filter(None, map(self._start_of_table, slots)))
        return []

    @cached_property
    def _slots_holding(self) -> dict[object, list[int]]:
        found: dict[object, list[int]] = {}
        for section in self.text.space.macho.sections:
            if section.name in _HOLD_TABLES and section.segment != "__TEXT":
                for slot, target in self.text.slots.iter_slots(section):
                    found.setdefault(target, []).append(slot)
        for table in (used for used in self.facts.all_uses() if type(used) is int):
            for string in self.text.iter_tabled_strings(table):
                found.setdefault(string, []).append(table)
        return found

    def _start_of_table(self, slot: int) -> int | None:
        """The nearest place at or before a slot that code or a constant collection refers to."""
        uses, word = self.facts.all_uses(), self.text.pointer_size
        before = range(slot, slot - _LONGEST_TABLE * word, -word)
        return next((at for at in before if at in uses or at in self._slots_holding), None)

    def uses_string(self, text: str) -> bool:
        """Whether the code refers to a constant with that text."""
        return any(map(self.facts.uses_of, self._literals.get(text, ())))

    @cached_property
    def _literals(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for literal in self.text.image.strings:
            found.setdefault(literal.text, []).append(literal.address)
            found[literal.text] += filter(None, [literal.object_address])
        return found

    def uses_of_selector(self, selector: str) -> list[int]:
        """The instructions that send a selector, then those that load it."""
        sends = [sent.site.address for sent in self.iter_sends_of(selector)]
        return [*sends, *self.facts.uses_of(Selector(selector))]

    def iter_sends(
        self,
        wanted: Callable[[str], bool] | None = None,
        function: int | None = None,
        only_misses: bool = False,
    ) -> Iterator[DecidedSend]:
        """One for each address and selector, by address: all, or those of `wanted` selectors.

        `only_misses` spares naming those that land, or that may since their receiver is unknown.
        """
        implementers = self.inference.program.engine.implementers
        for decision in self.iter_decisions(wanted, function):
            _, selector, known, landing, _, fact = decision
            if only_misses and selector is not None:
                is_answered = landing.verdict.lands if landing else implementers.any_of(selector)
                if is_answered:
                    continue
            yield DecidedSend(self.named(decision), known, fact)

    def iter_decisions(
        self, wanted: Callable[[str], bool] | None = None, function: int | None = None
    ) -> Iterator[Decision]:
        """The same sends, before they are named and placed."""
        inference, landing_of = self.inference, self.inference.program.landing_of
        for start in self._senders_of(wanted) if function is None else [function]:
            grouped: dict[tuple[int, str | None], list[SendFact]] = {}
            for site, call in self.facts.calls_in(start).items():
                if type(call) is SendFact:
                    for selector in inference.selectors_of(call):
                        if wanted is None or (selector is not None and wanted(selector)):
                            grouped.setdefault((site >> SITE_BITS, selector), []).append(call)
            for (address, selector), calls in grouped.items():
                call, landing = calls[0], None
                if len(calls) == 1:
                    known, guarded = self._searched(call), bool(call.guards_of(selector))
                else:
                    known = merge(map(self._searched, calls))
                    guarded = all(each.guards_of(selector) for each in calls)
                if known and known.isa and selector is not None:
                    landing = landing_of(known, selector)
                yield Decision(address, selector, known, landing, guarded, call)

    def iter_sends_of(self, selector: str) -> Iterator[DecidedSend]:
        """The sends of one selector, where that is a constant."""
        for function in self.facts.senders_of(selector):
            yield from self.iter_sends(selector.__eq__, function)

    def _senders_of(self, wanted: Callable[[str], bool] | None) -> Sequence[int]:
        if wanted is None:
            return self.facts.all_sending()
        functions: set[int] = set()
        senders = self.facts.all_senders()
        for selector in senders:
            if selector == ANY_SELECTOR or wanted(selector):
                functions.update(senders[selector])
        return sorted(functions)

    def with_guess(self, decision: Decision) -> Decision:
        """With a guess if its receiver is unknown. That gives it no verdict."""
        guess = None if decision.known else self._guesses.receiver_of(decision.fact)
        return decision._replace(known=guess) if guess else decision

    def _searched(self, call: SendFact) -> InferredType | None:
        inference = self.inference
        return inference.under_guards(call) if call.is_super else inference.receiver_of(call)

    def named(self, decision: Decision) -> SendSite:
        """The send as people see it."""
        address, selector, known, landing, guarded, call = decision
        receiver, kind = _shown(known) if known else (None, None)
        return SendSite(
            **self.place_of(address, call.function),
            selector=selector,
            kind=kind,
            is_super=call.is_super,
            receiver=receiver,
            verdict=landing.verdict if landing else None,
            doubts=landing.doubts if landing else (),
            implementation=landing.implementation(selector) if landing and selector else None,
            guarded=guarded,
        )
