"""The sends of one image as people see them: named, decided and placed in the source."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from machoscope.analysis.dataflow.facts import ANY_SELECTOR, SendFact
from machoscope.analysis.dataflow.values import SITE_BITS, Import
from machoscope.formats.dsym.lines import SourceLines
from machoscope.model.records import Class
from machoscope.model.resolution import MethodKind, method_name
from machoscope.model.sends import Evidence, SendReceiver, SendSite
from machoscope.model.source import Source

from .inference import Inference
from .types import InferredType, merge

_DEEPEST_BLOCK = 16
_MOST_NAMES_KEPT = 4096
_receiver = lru_cache(maxsize=4096)(SendReceiver)


class DecidedSend(NamedTuple):
    """A send, with the class where its search starts, and the first fact that it stands for."""

    site: SendSite
    searched: InferredType | None
    fact: SendFact


class ImageSites:
    def __init__(self, inference: Inference, lines: SourceLines | None) -> None:
        self.inference = inference
        self.text = inference.text
        self.facts = inference.facts
        self.path = inference.image.path
        self._lines = lines
        self._names: dict[int, tuple[str | None, str | None]] = {}

    def source_at(self, address: int) -> Source | None:
        return self._lines.at(address) if self._lines else None

    def names_of(self, function: int) -> tuple[str | None, str | None]:
        """The function's name, and for a block that of the function that makes it."""
        if function not in self._names:
            if len(self._names) > _MOST_NAMES_KEPT:
                self._names.clear()
            outer = function
            for _ in range(_DEEPEST_BLOCK):
                outer, inner = self._maker_of(outer), outer
                if outer == inner:
                    break
            within = None if outer == function else self._name(outer)
            self._names[function] = self._name(function), within
        return self._names[function]

    def names_at(self, address: int) -> tuple[str | None, str | None]:
        """The same for the function around an instruction."""
        function = self.text.function_at(address)
        return (None, None) if function is None else self.names_of(function)

    def _name(self, function: int) -> str | None:
        for owner, of_class, method in self.text.methods.get(function, ()):
            kind = MethodKind.CLASS if of_class else MethodKind.INSTANCE
            if isinstance(owner, Class):
                return method_name(kind, owner.name, method.selector)
            return method_name(kind, owner.target.name or "?", method.selector, owner.name)
        return self.text.symbol_at(function)

    def _maker_of(self, function: int) -> int:
        """The first function that makes the block, or if it is no block's, the function itself."""
        if not self.facts.complete:
            self.facts.body_of(function)
        blocks = self.facts.blocks.get(function)
        maker = self.text.function_at(min(blocks) >> SITE_BITS) if blocks else None
        return function if maker is None else maker

    @cached_property
    def imports_by_symbol(self) -> dict[str, list[Import]]:
        """The imports that the code uses."""
        imports: dict[str, list[Import]] = {}
        for used in self.facts.references:
            if type(used) is Import:
                imports.setdefault(used.symbol, []).append(used)
        return imports

    def iter_sends(
        self, wanted: Callable[[str], bool] | None = None, function: int | None = None
    ) -> Iterator[DecidedSend]:
        """One for each address and selector, by address: all, or those of `wanted` selectors."""
        for start in self._senders_of(wanted) if function is None else [function]:
            grouped: dict[tuple[int, str | None], list[SendFact]] = {}
            for site, call in self.facts.calls_in(start).items():
                if type(call) is SendFact:
                    for selector in self.inference.selectors_of(call):
                        if wanted is None or (selector is not None and wanted(selector)):
                            grouped.setdefault((site >> SITE_BITS, selector), []).append(call)
            for (address, selector), calls in grouped.items():
                yield self._sent(address, selector, calls)

    def iter_sends_of(self, selector: str) -> Iterator[DecidedSend]:
        """The sends of one selector, where that is a constant."""
        for function in sorted(self.facts.senders.get(selector, ())):
            yield from self.iter_sends(selector.__eq__, function)

    def _senders_of(self, wanted: Callable[[str], bool] | None) -> list[int]:
        functions: set[int] = set()
        for selector, senders in self.facts.senders.items():
            if wanted is None or selector == ANY_SELECTOR or wanted(selector):
                functions.update(senders)
        return sorted(functions)

    def _searched(self, call: SendFact) -> InferredType | None:
        if not call.is_super:
            return self.inference.receiver_of(call)
        start = self.inference.start_of(call)
        return InferredType(start, True, Evidence.SUPER) if start else None

    def _sent(self, address: int, selector: str | None, calls: list[SendFact]) -> DecidedSend:
        call = calls[0]
        known = merge(map(self._searched, calls)) if len(calls) > 1 else self._searched(call)
        receiver = kind = result = None
        if known and known.isa:
            receiver = _receiver(known.isa.name, known.exact, known.evidence)
            kind = known.isa.kind
            if selector is not None:
                subclasses = self.inference.program.subclasses
                result = subclasses.decide(known.isa, selector, known.exact, known.protocols)
        function, within = self.names_of(call.function)
        site = SendSite(
            image=self.path,
            address=address,
            function=function,
            function_address=call.function,
            within=within,
            selector=selector,
            kind=kind,
            is_super=call.is_super,
            receiver=receiver,
            verdict=result.verdict if result else None,
            doubts=result.doubts if result else (),
            implementation=result.implementation if result else None,
            guarded=all(each.guards_of(selector) for each in calls),
            source=self.source_at(address),
        )
        return DecidedSend(site, known, call)
