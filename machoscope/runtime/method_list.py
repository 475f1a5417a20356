"""One of the lists that a realized class searches."""

from collections.abc import Sequence

from ..encoding.declarations import describe_method
from ..model.lazy import is_whole
from ..model.program import Image
from ..model.records import Method
from ..model.resolution import Implementation, sign_of
from ..system.roots import BUILT_IN
from ..system.sdk_file import DECLARED

COMPILED = "binary"
ADDED = "added"


def origin_of(image: Image | None) -> str:
    if image is None:
        return ADDED
    return image.file_type if image.file_type in (BUILT_IN, DECLARED) else COMPILED


def added_implementation(
    class_name: str,
    kind: str,
    selector: str,
    types: str,
    imp: int | None = None,
    image: str | None = None,
) -> Implementation:
    signature = describe_method(sign_of(kind), selector, types)
    return Implementation(class_name, None, kind, selector, imp, image, types, signature, ADDED)


class MethodList:
    """The file's entries never change; `replaced` holds what mutation has put in their place."""

    __slots__ = (
        "_first",
        "_made",
        "category",
        "class_name",
        "image",
        "kind",
        "methods",
        "replaced",
        "whole",
    )

    def __init__(
        self,
        class_name: str,
        kind: str,
        methods: Sequence[Method],
        image: Image | None,
        category: str | None = None,
    ) -> None:
        self.class_name = class_name
        self.kind = kind
        self.methods = methods
        self.whole = is_whole(methods)
        self.image = image
        self.category = category
        self.replaced: dict[str, Implementation] = {}
        self._first: dict[str, Method] | None = None
        self._made: dict[str, Implementation] = {}

    @property
    def by_selector(self) -> dict[str, Method]:
        """Of entries that repeat a selector, the first wins (`findMethodInSortedMethodList`)."""
        if self._first is None:
            self._first = {}
            for method in self.methods:
                self._first.setdefault(method.selector, method)
        return self._first

    @property
    def compiled(self) -> bool:
        return origin_of(self.image) == COMPILED

    def find(self, selector: str) -> Implementation | None:
        method = (self._first or self.by_selector).get(selector)
        if method is None:
            return None
        found = self.replaced.get(selector) or self._made.get(selector)
        if found is None:
            found = self._made[selector] = self.implementation_of(method)
        return found

    def repeats(self, selector: str) -> list[Implementation]:
        """Later entries for `selector`, as a linker leaves when it merges categories."""
        if len(self.by_selector) == len(self.methods):
            return []
        return [self.implementation_of(m) for m in self.methods if m.selector == selector][1:]

    def implementation_of(self, method: Method) -> Implementation:
        return Implementation(
            self.class_name,
            self.category,
            self.kind,
            method.selector,
            method.imp,
            self.image.path if self.image else None,
            method.types,
            describe_method(sign_of(self.kind), method.selector, method.types),
            origin_of(self.image),
        )
