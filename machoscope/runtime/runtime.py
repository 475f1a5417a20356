"""The public face of the engine."""

from ..errors import UnknownNameError
from ..objc.program import Program
from .classes import Instance, RuntimeClass
from .dispatch import Dispatcher
from .explain import explain
from .messages import Message, message_to, parse_message
from .registry import Registry
from .results import Resolution
from .sending import send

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
        candidates = self._registry.classes_named(name.removeprefix(_OBSERVED_PREFIX))
        for cls in candidates:
            if not image or (
                cls.image and image in (cls.image.path, cls.image.name, cls.image.member)
            ):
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
        return self._resolve(message, image, thorough=True)

    def _resolve(self, message: Message, image: str | None, thorough: bool) -> Resolution:
        cls = self.get_class(message.class_name, image)
        receiver = cls if message.to_class else Instance(cls)
        dispatcher = self._dispatcher
        result: Resolution = dispatcher.rehearse(send, dispatcher, receiver, message.selector)
        explain(result, receiver.isa, self._registry, thorough)
        namesakes = self._registry.classes_named(cls.name) if cls.compiled else []
        if len(namesakes) > 1 and cls.image:
            others = ", ".join(c.image.path for c in namesakes if c.image and c is not cls)
            result.notes.append(f"This is the {cls} of {cls.image.path}; another is in {others}.")
        return result
