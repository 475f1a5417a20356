"""The public face of the engine."""

from ..errors import UnknownNameError
from ..objc.program import Program
from .classes import RuntimeClass
from .dispatch import Dispatcher
from .explain import resolve
from .messages import message_to, parse_message
from .registry import Registry
from .results import Resolution

_OBSERVED_PREFIX = "NSKVONotifying_"


class Runtime:
    """The Objective-C runtime of one program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._registry = Registry(program)
        self._dispatcher = Dispatcher(self._registry)

    def get_class(self, name: str, image: str | None = None) -> RuntimeClass:
        """The realized class. `image`, a path or a file name, chooses among namesakes."""
        # Key-value observing makes such a subclass at run time, and crash logs name it.
        name = name.removeprefix(_OBSERVED_PREFIX)
        first = self._registry.class_named(name)
        if image is None:
            return first
        candidates = self._registry.classes_named(name)
        for cls in candidates:
            if cls.image and image in (cls.image.path, cls.image.name, cls.image.member):
                return cls
        homes = [cls.image.path for cls in candidates if cls.image]
        raise UnknownNameError(f"no class {name} in an image called {image}", homes)

    def resolve(
        self, class_name: str, selector: str | None = None, *, image: str | None = None
    ) -> Resolution:
        """Where a message would land, with the reasons. It leaves the runtime as it was.

        Give a class and `bar:`, `-bar:` or `+bar:`, or only `-[Foo bar:]`.
        """
        message = (
            parse_message(class_name) if selector is None else message_to(class_name, selector)
        )
        cls = self.get_class(message.class_name, image)
        return resolve(self._dispatcher, cls, message, thorough=True)


def engine_of(runtime: Runtime) -> Dispatcher:
    """The inner engine, for the features of this package. It is not public."""
    return runtime._dispatcher
