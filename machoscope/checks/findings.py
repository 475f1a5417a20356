"""What a rule is given, and what it gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct, field

from ..api.runtime import Runtime, engine_of
from ..model.program import Image
from ..model.resolution import Implementation, Resolution
from ..runtime.classes import Instance, RuntimeClass
from ..runtime.queries import family_tree
from ..runtime.sending import send
from ..store.config import CheckSettings

Severity = Literal["error", "warning", "note"]
RANKS = {"note": 0, "warning": 1, "error": 2, "never": 3}


class Finding(Struct, frozen=True, kw_only=True):
    """`kind` is the selector's, instance or class. `detail` tells apart what else is alike.

    `count` is the number of copies or methods, where a fault has a size that can grow.
    `variants` is the number of different layouts among the copies of a class.
    """

    rule: str = ""
    severity: Severity
    message: str = ""
    class_name: str | None = field(default=None, name="class")
    kind: str | None = None
    selector: str | None = None
    detail: str | None = None
    count: int = 1
    variants: int = 1
    images: tuple[str, ...] = ()

    @property
    def identity(self) -> tuple[str | None, ...]:
        """Free of addresses, paths and order, so that it survives a relink."""
        return self.rule, self.class_name, self.kind, self.selector, self.detail


def about(
    cls: RuntimeClass,
    selector: str,
    severity: Severity,
    message: str,
    involved: Iterable[Implementation] = (),
    count: int = 1,
) -> Finding:
    images = [code.image for code in involved if code.imp is not None and code.image]
    images = images or [image.path for _, image in cls.iter_owners() if image.space][-1:]
    return Finding(
        severity=severity,
        message=message,
        class_name=cls.name,
        kind=cls.kind,
        selector=selector,
        count=count,
        images=tuple(dict.fromkeys(images)),
    )


class Context:
    """One program under check. `runtimes` are those of all the programs that were given."""

    def __init__(
        self,
        runtime: Runtime,
        runtimes: Sequence[Runtime],
        settings: CheckSettings,
        archives: Sequence[Image],
    ) -> None:
        self.runtime = runtime
        self.runtimes = runtimes
        self.settings = settings
        self.archives = archives
        self.program = runtime.program
        self.registry = engine_of(runtime).registry

    @cached_property
    def classes(self) -> list[RuntimeClass]:
        """The program's own classes, without those that the runtime disables."""
        own = self.registry.iter_classes()
        return [cls for cls in own if not (cls.superclass and cls.disabled_by)]

    @cached_property
    def holders(self) -> list[RuntimeClass]:
        """Every class and metaclass that the program gives methods to."""
        bases = dict.fromkeys([*self.classes, *self.registry.iter_extended()])
        return [cls for base in bases if not base.missing for cls in (base, base.metaclass)]

    @cached_property
    def _children(self) -> dict[RuntimeClass | None, list[RuntimeClass]]:
        return family_tree(self.classes)

    def iter_leaves(self, cls: RuntimeClass) -> Iterator[RuntimeClass]:
        """The descendants that have none of their own."""
        pending = list(self._children.get(cls.base, ()))
        for child in pending:
            pending += self._children.get(child, ())
            if child not in self._children:
                yield child.metaclass if cls.is_meta else child

    def send(self, cls: RuntimeClass, selector: str) -> Resolution:
        dispatcher = engine_of(self.runtime)
        receiver = cls.base if cls.is_meta else Instance(cls)
        result: Resolution = dispatcher.dry_run(send, dispatcher, receiver, selector)
        return result


class Rule(NamedTuple):
    """A rule that runs `once` looks at every program together."""

    name: str
    summary: str
    fix: str
    find: Callable[[Context], Iterable[Finding]]
    once: bool = False
