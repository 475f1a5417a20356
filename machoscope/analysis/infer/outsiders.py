"""Who may call a method or touch an ivar with no send or store that shows it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from machoscope.analysis.dataflow.facts import CallFact, SendFact
from machoscope.analysis.dataflow.runtime_functions import SELECTOR_MAKERS
from machoscope.analysis.dataflow.values import (
    Argument,
    Either,
    Loaded,
    Selector,
    Value,
    choices_of,
    may_be,
)
from machoscope.model.image import Image
from machoscope.model.linking import CHANGING_FUNCTIONS, FileType
from machoscope.model.records import Class, Ivar
from machoscope.runtime.classes import RuntimeClass

from .by_name import as_pattern
from .flows import captured_at, passed_by, seen_callers
from .system import System
from .types import may_be_of

if TYPE_CHECKING:
    from .inference import Inference
    from .program import ProgramCode

# By selector, the position of the key, if it has just one.
_KEY_WRITERS = {
    "setValue:forKey:": 1,
    "setValue:forKeyPath:": 1,
    "setValuesForKeysWithDictionary:": None,
}
_KEY_READERS = {"valueForKey:": 0, "valueForKeyPath:": 0, "mutableArrayValueForKey:": 0}
_SETTER = re.compile(r"_?set(\w+):")
_SHORTEST_PART = 3
_JOINERS = (Selector("stringByAppendingString:"), Selector("appendString:"))
_TAKE_A_METHOD = (
    "_class_getInstanceMethod",
    "_class_getClassMethod",
    "_class_replaceMethod",
    "_class_addMethod",
)
_IVAR_FINDERS = (
    "_class_getInstanceVariable",
    "_object_setInstanceVariable",
    "_object_getInstanceVariable",
)
_MOST_FOLLOWED = 2000
_MOST_KEPT = 20_000
_LIVE_IN_NIBS = ("UIResponder", "NSResponder", "NSDocument")


class Outsiders:
    """The system, clients that were not given, nibs, and code that goes by a name."""

    def __init__(self, program: ProgramCode, in_resources: Callable[[], Iterable[str]]) -> None:
        self._program = program
        self._whole = program.engine.program
        self._registry = program.engine.registry
        self._in_resources = in_resources
        self._system = System(self._registry)
        self._may_send: dict[tuple[RuntimeClass, str], bool] = {}

    def may_send(self, image: Image, isa: RuntimeClass, selector: str) -> bool:
        """Whether they may call the method that the image gives the class."""
        if (isa, selector) not in self._may_send:
            if len(self._may_send) > _MOST_KEPT:
                self._may_send.clear()
            self._may_send[isa, selector] = (
                self._is_offered(image, isa, selector)
                or self._has_unread_code
                or self._system.may_call(isa, selector)
                or self._is_named(selector)
                or self._may_be_connected(isa, selector)
            )
        if self._may_send[isa, selector]:
            return True
        if setter := _SETTER.fullmatch(selector):
            return self._may_be_a_key(isa, setter[1], _KEY_WRITERS)
        return ":" not in selector and self._may_be_a_key(isa, selector, _KEY_READERS)

    def may_replace(self, selector: str) -> bool:
        """Whether the program may put other code in the place of a method of that name."""
        return selector in self._replaced

    @cached_property
    def _replaced(self) -> set[str]:
        """The selectors that reach the runtime's functions for that, also through helpers."""
        pending: list[tuple[Inference, Value]] = []
        for image in self._whole.own_images:
            may_change = not image.symbols.imports.isdisjoint(CHANGING_FUNCTIONS)
            if may_change and (home := self._program.inference_at(image.path)):
                calls = (call for name in _TAKE_A_METHOD for call in _iter_calls_to(home, name))
                pending += ((home, call.arguments[1]) for call in calls)
        seen = set(pending)
        for home, value in pending:
            for source in _iter_seen_sources(home, value):
                if source not in seen and len(seen) < _MOST_FOLLOWED:
                    seen.add(source)
                    pending.append(source)
        return {value.name for _, value in seen if type(value) is Selector}

    @cached_property
    def _makers(self) -> list[tuple[Inference, int]]:
        """The functions that make a selector of a string."""
        found: dict[tuple[Inference, int], None] = {}
        for image, symbol in product(self._whole.own_images, SELECTOR_MAKERS):
            if symbol in image.symbols.imports and (home := self._program.inference_at(image.path)):
                found |= {(home, call.function): None for call in _iter_calls_to(home, symbol)}
        return list(found)

    def may_write(self, inference: Inference, owner: Class, ivar: Ivar) -> bool:
        """Whether they may store to the ivar."""
        image, symbol = inference.image, f"_OBJC_IVAR_$_{owner.name}.{ivar.name}"
        if owner.swift or image.file_type == FileType.OBJECT or self._has_unread_code:
            return True
        if inference.text.space.symbols.exported_address(symbol) is not None:
            importers = (
                other for other in self._whole.own_images if symbol in other.symbols.imports
            )
            if self._has_clients(image) or any(importers):
                return True
        cls, key = self._registry.realize(owner, image), ivar.name.removeprefix("_")
        if not self._resource_names.isdisjoint((key, ivar.name)) or ivar.name in self._strings:
            return True
        return self._may_be_a_key(cls, key, _KEY_WRITERS)

    def may_read(self, inference: Inference, owner: Class, ivar: Ivar) -> bool:
        """Whether they may get at the object in the ivar."""
        cls, key = self._registry.realize(owner, inference.image), ivar.name.removeprefix("_")
        return self.may_write(inference, owner, ivar) or self._may_be_a_key(cls, key, _KEY_READERS)

    @cached_property
    def _has_unread_code(self) -> bool:
        images = (image for image in self._whole.own_images if image.has_objc)
        return not all(self._program.can_read(image) for image in images)

    @cached_property
    def _lacks_libraries(self) -> bool:
        return bool(self._whole.libraries_not_given())

    def _has_clients(self, image: Image) -> bool:
        if image.file_type == FileType.EXECUTABLE:
            return False
        return self._whole.has_unseen_clients(image) or self._lacks_libraries

    def _is_offered(self, image: Image, isa: RuntimeClass, selector: str) -> bool:
        """Whether a header may declare it: of an exported class, a category or a protocol."""
        if not self._has_clients(image):
            return False
        if isa.image is not image or image.file_type == FileType.OBJECT or self._is_exported(isa):
            return True
        if selector in self._program.engine.implementers.protocols:
            return True
        return any(c.base in self._offered for c in isa.iter_chain() if c.lists_with(selector))

    def _is_exported(self, cls: RuntimeClass) -> bool:
        home = self._program.inference_at(cls.image.path) if cls.image else None
        if home is None or cls.record is None:
            return False
        return cls.record.address in home.text.space.symbols.exported_addresses

    @cached_property
    def _offered(self) -> set[RuntimeClass]:
        exported = filter(self._is_exported, self._registry.iter_classes())
        return {ancestor for cls in exported for ancestor in cls.iter_chain()}

    def _is_named(self, selector: str) -> bool:
        """Whether the code has it as a value, be it a namesake's `_cmd`."""
        namesakes = self._program.iter_namesakes(selector)
        return self._is_spelled(selector) or any(_hands_on_its_selector(*c) for c in namesakes)

    def _is_spelled(self, selector: str) -> bool:
        """Whether a `@selector` has it, or a string may become it."""
        if selector in self._strings or selector.rstrip(":") in self._strings:
            return True
        if self._formats and self._formats.fullmatch(selector):
            return True
        if selector.startswith(self._parts) or selector.endswith(self._parts):
            return True
        users = self._program.users_of(selector)
        return any(each.facts.uses_of(Selector(selector)) for each in users)

    @cached_property
    def _parts(self) -> tuple[str, ...]:
        """The strings of the functions that make a selector, which may join them."""
        parts = {part for maker in self._makers for part in _iter_strings_joined(*maker)}
        return tuple(part for part in parts if len(part) >= _SHORTEST_PART)

    @cached_property
    def _strings(self) -> set[str]:
        """Those of the images that can make a selector, use a key or find an ivar."""
        takers = {*_KEY_WRITERS, *_KEY_READERS}
        return {
            literal.text
            for image in self._whole.own_images
            if not image.symbols.imports.isdisjoint((*SELECTOR_MAKERS, *_IVAR_FINDERS))
            or not takers.isdisjoint(image.selector_refs)
            for literal in image.strings
        }

    @cached_property
    def _formats(self) -> re.Pattern[str] | None:
        patterns = [found.pattern for text in self._strings if (found := as_pattern(text))]
        return re.compile("|".join(patterns)) if patterns else None

    def _may_be_connected(self, isa: RuntimeClass, selector: str) -> bool:
        """Whether it may be an action or set an outlet. A binary may come without its nibs."""
        if selector.count(":") != 1 or isa.is_meta:
            return False
        if any(cls.name in _LIVE_IN_NIBS for cls in isa.iter_chain()):
            return True
        setter = _SETTER.fullmatch(selector)
        key = setter and setter[1][0].lower() + setter[1][1:]
        return not self._resource_names.isdisjoint((selector, key))

    @cached_property
    def _resource_names(self) -> set[str]:
        return set(self._in_resources())

    def _may_be_a_key(self, isa: RuntimeClass, name: str, takers: Mapping[str, int | None]) -> bool:
        for selector in takers:
            for inference, send, keys in self._keyed[selector]:
                if keys is not None and name.casefold() not in keys:
                    continue
                if selector.endswith("Path:") or may_be_of(inference.under_guards(send), isa):
                    return True
        return False

    @cached_property
    def _keyed(self) -> dict[str, list[tuple[Inference, SendFact, list[str] | None]]]:
        """The sends of key-value coding, each with its keys if those are constant."""
        takers = _KEY_WRITERS | _KEY_READERS
        return {name: list(self._iter_keyed(name, position)) for name, position in takers.items()}

    def _iter_keyed(
        self, selector: str, position: int | None
    ) -> Iterator[tuple[Inference, SendFact, list[str] | None]]:
        for inference, _, send in self._program.sends_of(selector):
            assert type(send) is SendFact
            path = None if position is None else inference.text.string_at(send.arguments[position])
            yield inference, send, None if path is None else path.casefold().split(".")


def _hands_on_its_selector(inference: Inference, function: int) -> bool:
    own = Argument(function, 1)
    sends = (call for call in inference.facts.calls_in(function).values() if type(call) is SendFact)
    return any(may_be(value, own) for send in sends for value in (send.selector, *send.arguments))


def _iter_strings_joined(inference: Inference, function: int) -> Iterator[str]:
    for call in inference.facts.calls_in(function).values():
        if type(call) is SendFact and call.selector in _JOINERS:
            values = (c for value in (call.receiver, *call.arguments) for c in choices_of(value))
            yield from filter(None, map(inference.text.string_at, values))


def _iter_calls_to(inference: Inference, symbol: str) -> Iterator[CallFact]:
    facts = inference.facts
    return (call for at in facts.imports_named(symbol) for _, call in facts.iter_calls_to(at))


def _iter_seen_sources(inference: Inference, value: Value) -> Iterator[tuple[Inference, Value]]:
    """What it is on some path, in some making of its block, or in some call that the code shows."""
    if type(value) is Either:
        yield from ((inference, choice) for choice in value.choices)
    elif type(value) is Argument:
        yield from (
            passed_by(c, inference, value)[:2] for c in seen_callers(inference, value.function)
        )
    elif type(value) is Loaded:
        base, offset = inference.facts.loads[value.site]
        yield from (
            held[:2]
            for held in (captured_at(inference, base, offset) if type(offset) is int else ())
        )
