"""All that is stored to an ivar, and all that reads it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from machoscope.analysis.dataflow.facts import Body, CallFact, Store
from machoscope.analysis.dataflow.memory import COMPUTED
from machoscope.analysis.dataflow.values import Import, Inside, IvarOffset, Loaded, Value
from machoscope.model.records import Class, Ivar

from .flows import Held
from .types import may_be_of

if TYPE_CHECKING:
    from .inference import Inference

_REACH_OF_A_FILE, _REACH_OF_ITS_FUNCTIONS = 1 << 14, 1 << 16
_ANYWHERE = -1
_MOST_KEPT = 20_000
# By the runtime's setter, the positions of the value and of the offset.
SETTERS = {"_objc_setProperty": (3, 2)} | {
    f"_objc_setProperty_{kind}": (2, 3)
    for kind in ("atomic", "nonatomic", "atomic_copy", "nonatomic_copy")
}


def iter_stores(body: Body) -> Iterator[Store]:
    """A function's stores, with those that the runtime does for a synthesized setter."""
    yield from body.stores.values()
    for call in body.calls.values():
        if type(call) is CallFact and type(call.target) is Import and call.target.symbol in SETTERS:
            value, offset = (call.arguments[at] for at in SETTERS[call.target.symbol])
            is_kept = call.target.symbol.endswith("atomic") or call.arguments[5] == 0
            if type(offset) is int or type(offset) is IvarOffset:
                # A copy may be of another class.
                yield call.arguments[0], offset, value if is_kept else None
            else:
                yield COMPUTED, 0, value


class Fields:
    """The ivars of one image's classes."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        self._text = inference.text
        self._facts = inference.facts
        self._offsets: dict[int, set[int | IvarOffset]] = {}

    def at(self, base: Value, offset: int | IvarOffset) -> tuple[Class, Ivar] | None:
        """The ivar at a place. The compiler uses a fixed offset where it knows every superclass."""
        if isinstance(offset, IvarOffset):
            return self._text.ivar_at(offset.address)
        # At 0 lies the isa, though Swift also writes 0 for an offset that it sets at run time.
        holder = self._inference.of(base) if offset else None
        if holder is None or holder.isa is None or holder.isa.is_meta:
            return None
        for cls in holder.isa.iter_chain():
            if cls.record and cls.image is self._text.image:
                for ivar in cls.record.ivars:
                    if ivar.offset == offset:
                        return cls.record, ivar
        return None

    def iter_stored(self, owner: Class, ivar: Ivar) -> Iterator[Held]:
        """All that it ever holds. One is unknown if other code can reach it, or none writes it."""
        inference, is_written = self._inference, False
        is_open = inference.program.outsiders.may_write(inference, owner, ivar)
        for body in [None] if is_open else self._iter_bodies(owner, ivar):
            if body is None:
                is_written = False
                break
            for base, offset, value in iter_stores(body):
                if value != 0 and self._is_place_of(owner, ivar, base, offset):
                    is_written = True
                    yield Held(inference, value)
        if not is_written:
            yield Held(inference, None)

    def seen_stored(self, owner: Class, ivar: Ivar) -> list[Value]:
        """What the code is seen to store to it, other than zero. There may be more."""
        variable = self._text.pointer(ivar.address or 0)
        uses = self._facts.uses_of(IvarOffset(variable)) if type(variable) is int else ()
        functions = dict.fromkeys(
            (*map(self._text.function_at, uses), *self._methods_that_know(owner))
        )
        bodies = map(self._facts.body_of, functions)
        stores = (s for body in bodies for s in (*iter_stores(body), *body.numbers.values()))
        return [v for base, at, v in stores if v != 0 and self._is_place_of(owner, ivar, base, at)]

    def iter_loads(self, owner: Class, ivar: Ivar) -> Iterator[Held | None]:
        """Each read of it, and None if there may be others."""
        is_open = self._inference.program.outsiders.may_read(self._inference, owner, ivar)
        for body in [None] if is_open else self._iter_bodies(owner, ivar):
            if body is None:
                yield None
                return
            for site, (base, offset) in body.loads.items():
                if self._is_place_of(owner, ivar, base, offset):
                    yield Held(self._inference, Loaded(site))

    def _is_place_of(self, owner: Class, ivar: Ivar, base: Value, offset: int | IvarOffset) -> bool:
        if isinstance(offset, IvarOffset):
            return self._text.ivar_at(offset.address)[1].address == ivar.address
        if offset != ivar.offset or base is None:
            return False
        cls = self._inference.program.engine.registry.realize(owner, self._text.image)
        return may_be_of(self._inference.of(base), cls)

    def _iter_bodies(self, owner: Class, ivar: Ivar) -> Iterator[Body | None]:
        """Those that may use it, the class's own first, since they most often settle a question.

        None stands for one that gives its address away, or writes where the analysis cannot tell.
        """
        variable = None if ivar.address is None else self._text.pointer(ivar.address)
        if type(variable) is not int:
            yield None
            return
        uses = self._facts.uses_of(IvarOffset(variable))
        methods = self._methods_that_know(owner)
        own = dict.fromkeys((*filter(None, map(self._text.function_at, uses)), *methods))
        for function in chain(own, (f for f in self._iter_near(methods) if f not in own)):
            offsets = self._offsets_in(function)
            if function in own and _ANYWHERE in offsets:
                yield None
            elif ivar.offset in offsets or IvarOffset(variable) in offsets:
                body = self._facts.body_of(function)
                places = ((at.base, at.offset) for at in _iter_given_away(body))
                yield None if any(self._is_place_of(owner, ivar, *p) for p in places) else body

    def _offsets_in(self, function: int) -> set[int | IvarOffset]:
        """Those at which it reads, writes or points into any object."""
        if function not in self._offsets:
            if len(self._offsets) > _MOST_KEPT:
                self._offsets.clear()
            body = self._facts.body_of(function)
            offsets = self._offsets[function] = {offset for _, offset in body.loads.values()}
            offsets.update(address.offset for address in _iter_given_away(body))
            for base, offset, value in iter_stores(body):
                offsets.add(_ANYWHERE if (base, offset) == (COMPUTED, 0) and value != 0 else offset)
            if function in self._facts.unconverged:
                offsets.add(_ANYWHERE)
        return self._offsets[function]

    def _methods_that_know(self, owner: Class) -> list[int]:
        """Those of the class and its subclasses, if the compiler may have fixed its layout."""
        program = self._inference.program
        cls = program.engine.registry.realize(owner, self._text.image)
        if not all(each.compiled or each.superclass is None for each in cls.iter_chain()):
            return []
        family = (cls, *program.subclasses.below(cls))
        owners = (o for c in family for o, image in c.iter_owners() if image is self._text.image)
        methods = (m for each in owners for m in (*each.instance_methods, *each.class_methods))
        return sorted({m.imp for m in methods if m.imp in self._text.functions if m.imp})

    def _iter_near(self, methods: list[int]) -> Iterator[int]:
        """Any function of their source files may use a fixed offset. Those lie close by."""
        starts, found, end = self._text.function_starts, list[int](), 0
        for method in methods:
            start = max(end, bisect_left(starts, method - _REACH_OF_A_FILE))
            end = max(end, bisect_left(starts, method + _REACH_OF_A_FILE))
            # The compiler may put a file's static functions after all its methods.
            farthest = bisect_left(starts, method + _REACH_OF_ITS_FUNCTIONS)
            while end < farthest and starts[end] not in self._text.methods:
                end += 1
            found += starts[start:end]
        self._facts.read(found)
        yield from found


def _iter_given_away(body: Body) -> Iterator[Inside]:
    values = [body.returned, *body.lost, *(value for _, _, value in body.stores.values())]
    values += (value for call in body.calls.values() for value in call.arguments)
    return (value for value in values if type(value) is Inside)
