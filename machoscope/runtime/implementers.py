"""Who has a method of some name: the program's classes, its protocols, or the system."""

from collections.abc import Iterator
from functools import cached_property

from machoscope.loading.apple.private import core_data_accessors
from machoscope.model.records import Class

from .classes import RuntimeClass
from .registry import Registry

_SEARCHES_WORTH_AN_INDEX = 20


class Implementers:
    """Answers by selector. The first few questions decode few of the classes."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._images = (*registry.program.images, *registry.program.declarations)
        self._searched: dict[str, list[RuntimeClass]] = {}

    def classes(self, selector: str) -> list[RuntimeClass]:
        """The classes and metaclasses to which the program gives such a method."""
        if selector not in self._searched:
            if len(self._searched) >= _SEARCHES_WORTH_AN_INDEX:
                return self._index.get(selector, [])
            self._searched[selector] = list(self._iter_classes(selector))
        return self._searched[selector]

    @cached_property
    def _index(self) -> dict[str, list[RuntimeClass]]:
        index: dict[str, list[RuntimeClass]] = {}
        registry = self._registry
        for cls in dict.fromkeys((*registry.iter_classes(), *registry.iter_extended())):
            for isa in (cls, cls.metaclass):
                lists = (methods for methods in isa.method_lists if methods.compiled)
                alone = [isa]  # most selectors have one class, and share this list
                for selector in {s: None for methods in lists for s in methods.by_selector}:
                    having = index.setdefault(selector, alone)
                    if len(having) > 1:
                        having.append(isa)
                    elif having is not alone:
                        index[selector] = [*having, isa]
        return index

    def _iter_classes(self, selector: str) -> Iterator[RuntimeClass]:
        registry, classes = self._registry, dict[RuntimeClass, None]()
        for image in registry.program.own_images:
            for owner in image.owners_mentioning(selector):
                if isinstance(owner, Class):
                    classes[registry.realize(owner, image)] = None
                elif owner.target.name:
                    classes[registry.follow(owner.target, image)] = None
        for isa in (isa for cls in classes for isa in (cls, cls.metaclass)):
            if any(methods.compiled for methods in isa.lists_with(selector)):
                yield isa

    def any_of(self, selector: str) -> str | None:
        """The name of something loaded or public that has the method."""
        own = self.classes(selector)
        return own[0].name if own else self.of_the_system(selector)

    def of_the_system(self, selector: str) -> str | None:
        """The same, without the program's own methods."""
        apple = self._registry.apple
        if selector in self._of_the_system:
            return self._of_the_system[selector]
        if apple and any(table.has_selector(selector) for table in apple.tables):
            return "one of Apple's classes"
        return None

    @cached_property
    def _of_the_system(self) -> dict[str, str]:
        found, own = dict[str, str](), set(self._registry.program.own_images)
        for image in (image for image in self._images if image not in own):
            for owner in (*image.all_classes, *image.categories):
                name = owner.name if isinstance(owner, Class) else owner.target.name or "a class"
                found |= {m.selector: name for m in (*owner.instance_methods, *owner.class_methods)}
        for root in map(self._registry.class_named, ("NSObject", "NSProxy")):
            for methods in (*root.method_lists, *root.metaclass.method_lists):
                if not methods.compiled:
                    found |= dict.fromkeys(methods.by_selector, root.name)
        return found

    @cached_property
    def protocols(self) -> dict[str, str]:
        """By selector, one loaded protocol that declares it."""
        protocols = (protocol for image in self._images for protocol in image.protocols)
        return {method.selector: p.name for p in protocols for _, _, method in p.methods}

    def declares(self, selector: str) -> bool:
        """Whether a protocol or a `@dynamic` property promises it."""
        return selector in self.protocols or selector in self._dynamic_accessors

    @cached_property
    def _dynamic_accessors(self) -> set[str]:
        found: set[str] = set()
        for image in self._images:
            for owner in (*image.all_classes, *image.categories):
                for entry in (*owner.properties, *owner.class_properties):
                    if entry.decoded.dynamic:
                        found.update(entry.decoded.accessors(entry.name))
                        found.update(core_data_accessors(entry.name))
        return found
