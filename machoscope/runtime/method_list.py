"""One of the lists that a realized class searches."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache

from machoscope.base.text import NameSearch
from machoscope.loading.apple.classes import framework_path
from machoscope.model.encoding.declarations import describe_method
from machoscope.model.image import Image, Origin
from machoscope.model.lazy import is_whole
from machoscope.model.records import Method, SystemMethod
from machoscope.model.resolution import Implementation, MethodKind


def added_implementation(
    class_name: str,
    kind: MethodKind,
    selector: str,
    types: str,
    imp: int | None = None,
    image: str | None = None,
) -> Implementation:
    """The record of a method that is made at run time, as by `class_addMethod`."""
    signature = describe_method(kind.sign, selector, types)
    return Implementation(
        class_name, None, kind, selector, imp, image, types, signature, Origin.ADDED
    )


class MethodList:
    """A class's or a category's methods. `replaced` holds what has been put in their place."""

    def __init__(
        self,
        class_name: str,
        kind: MethodKind,
        methods: Sequence[Method],
        image: Image | None,
        category: str | None = None,
    ) -> None:
        self.class_name = class_name
        self.kind = kind
        self.methods = methods
        self.whole = is_whole(methods)
        self.image = image
        self.origin = image.origin if image else Origin.ADDED
        self.category = category
        self.replaced: dict[str, Implementation] = {}
        # Of entries that repeat a selector, the first wins (`findMethodInSortedMethodList`).
        self.by_selector: dict[str, Method] = {}
        for method in methods:
            self.by_selector.setdefault(method.selector, method)

    @property
    def compiled(self) -> bool:
        """Whether it comes from a binary, and is neither only declared nor added at run time."""
        return self.origin is Origin.BINARY

    def find(self, selector: str) -> Implementation | None:
        """What the selector runs in this list now, after any replacement or exchange."""
        method = self.by_selector.get(selector)
        if method is None:
            return None
        return self.replaced.get(selector) or self.implementation_of(method)

    @cached_property
    def _searchable(self) -> tuple[NameSearch, list[str]]:
        return NameSearch(self.by_selector), sorted(self.by_selector)

    def selectors_like(self, selector: str, most: int) -> list[tuple[float, str]]:
        """Those that it may be a misspelling of, each with its likeness."""
        return self._searchable[0].scored(selector, most)

    def selectors_starting(self, prefix: str, most: int) -> list[str]:
        """The first `most` of its selectors with that prefix, in sorted order."""
        ordered = self._searchable[1]
        first = bisect_left(ordered, prefix)
        return [name for name in ordered[first : first + most] if name.startswith(prefix)]

    def repeats(self, selector: str) -> list[Implementation]:
        """Later entries for `selector`, as a linker leaves when it merges categories."""
        if len(self.by_selector) == len(self.methods):
            return []
        return [self.implementation_of(m) for m in self.methods if m.selector == selector][1:]

    def implementation_of(self, method: Method) -> Implementation:
        """One of its entries as it was listed, with its class, category and image."""
        image = self.image.path if self.image else None
        return _implementation(
            self.class_name, self.category, self.kind, method, image, self.origin
        )


@lru_cache(maxsize=1 << 14)
def _implementation(
    class_name: str,
    category: str | None,
    kind: MethodKind,
    method: Method,
    image: str | None,
    origin: Origin,
) -> Implementation:
    framework = introduced = None
    if isinstance(method, SystemMethod):
        image, framework = framework_path(method.framework), method.framework
        introduced = method.introduced
    return Implementation(
        class_name,
        category,
        kind,
        method.selector,
        method.imp,
        image,
        method.types,
        describe_method(kind.sign, method.selector, method.types),
        origin,
        framework,
        introduced,
    )
