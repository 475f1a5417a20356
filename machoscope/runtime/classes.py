"""A class or metaclass as the runtime holds it: class_rw_t, with categories attached."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..base.demangling import readable_name
from ..model.program import Image
from ..model.records import Category, Class, Property
from ..model.resolution import CacheState, External, Implementation, Step
from .cache import MethodCache
from .method_list import COMPILED, MethodList, origin_of

if TYPE_CHECKING:
    from .lookup import Lookup
    from .registry import Registry


class RuntimeClass:
    """A realized class or metaclass. One that is not loaded has no `record`, but `external`.

    Its lists are built when first searched, and run in search order: the last attached first.
    """

    _superclass: RuntimeClass | None = None
    _metaclass: RuntimeClass | None = None
    _method_lists: list[MethodList] | None = None
    _missed: Step | None = None
    linked = False
    initialized = False
    cache: MethodCache[Lookup] | None = None
    # Set where a weak ancestor is missing, which makes the class nil (`missingWeakSuperclass`).
    disabled_by: External | None = None
    missing = False

    def __init__(
        self,
        registry: Registry,
        name: str,
        record: Class | None = None,
        image: Image | None = None,
        external: External | None = None,
        of_class: RuntimeClass | None = None,
    ) -> None:
        self._registry = registry
        self.name = name
        self.record = record
        self.image = image
        self.external = external
        self.is_meta = of_class is not None
        self.base: RuntimeClass = of_class or self
        self.categories: list[tuple[Category, Image]] = of_class.categories if of_class else []

    def __repr__(self) -> str:
        return f"<{'metaclass' if self.is_meta else 'class'} {self}>"

    def __str__(self) -> str:
        return readable_name(self.name)

    @property
    def kind(self) -> str:
        """The kind of method that its lists hold."""
        return "class" if self.is_meta else "instance"

    @property
    def compiled(self) -> bool:
        return self.image is not None and origin_of(self.image) == COMPILED

    @property
    def metaclass(self) -> RuntimeClass:
        base = self.base
        if base._metaclass is None:
            base._metaclass = RuntimeClass(
                self._registry, self.name, self.record, self.image, self.external, base
            )
        return base._metaclass

    @property
    def isa(self) -> RuntimeClass:
        """A class's metaclass. Every metaclass's isa is the root metaclass."""
        if not self.is_meta:
            return self.metaclass
        *_, root = self.base.iter_chain()
        return root.metaclass

    @property
    def superclass(self) -> RuntimeClass | None:
        """The root metaclass's superclass is the root class."""
        if not self.linked:
            if self.is_meta:
                parent = self.base.superclass
                self.link(parent.metaclass if parent else None if self.external else self.base)
            else:
                self._registry.link_ancestors(self)
        return self._superclass

    def link(self, superclass: RuntimeClass | None) -> None:
        self._superclass, self.linked = superclass, True

    def iter_chain(self) -> Iterator[RuntimeClass]:
        """This class, then each one that a search goes on to."""
        current: RuntimeClass | None = self
        while current is not None:
            yield current
            current = current._superclass if current.linked else current.superclass

    @property
    def method_lists(self) -> list[MethodList]:
        if self._method_lists is None:
            self._method_lists = self._registry.method_lists_of(self)
        return self._method_lists

    def iter_owners(self) -> Iterator[tuple[Class | Category, Image]]:
        """What its lists come from, in search order (`attachCategories` prepends)."""
        yield from reversed(self.categories)
        if self.record and self.image:
            yield self.record, self.image

    @property
    def property_lists(self) -> list[Sequence[Property]]:
        owners = (owner for owner, _ in self.iter_owners())
        lists = (o.class_properties if self.is_meta else o.properties for o in owners)
        return [properties for properties in lists if properties]

    @property
    def protocol_lists(self) -> list[Sequence[str]]:
        return [owner.protocols for owner, _ in self.iter_owners() if owner.protocols]

    def own_method(self, selector: str) -> tuple[MethodList, Implementation] | None:
        for methods in self.method_lists:
            if found := methods.find(selector):
                return methods, found
        return None

    def cache_state(self) -> CacheState:
        cached = self.cache.entries if self.cache else {}
        entries = {
            selector: str(found.implementation)
            if found.implementation
            else "?"
            if found.gap
            else None
            for selector, found in cached.items()
        }
        return CacheState(self.name, self.kind, self.cache.capacity if self.cache else 0, entries)

    def step(self, outcome: str) -> Step:
        if outcome == "missed" and self._missed:
            return self._missed
        library = self.external.library if self.external else None
        path = self.image.path if self.image else library
        names = tuple(
            methods.category
            for methods in self.method_lists
            if methods.category is not None and methods.compiled
        )
        step = Step(self.name, self.kind, path, names, outcome)
        if outcome == "missed":
            self._missed = step
        return step


class Instance:
    """An object that can receive messages."""

    def __init__(self, cls: RuntimeClass) -> None:
        self.isa = cls

    def __repr__(self) -> str:
        return f"<{self.isa} instance>"


Receiver = Instance | RuntimeClass
