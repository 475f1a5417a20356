"""The engine of one program, as the features ask it."""

from contextlib import suppress

from machoscope.base.errors import UnknownNameError
from machoscope.loading.apple.clusters import public_name
from machoscope.model.messages import Message
from machoscope.model.program import Program
from machoscope.model.resolution import Implementation, Resolution

from .classes import Instance, RuntimeClass
from .diagnosis import diagnose
from .dispatch import Dispatcher
from .explain import explain, iter_naming_notes
from .implementers import Implementers
from .loading import load_order
from .lookup import holder_of
from .method_list import MethodList
from .registry import Registry
from .sending import send


class Engine:
    """Links one program, and decides where its messages land."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.registry = Registry(program)
        self.implementers = Implementers(self.registry)
        self.dispatcher = Dispatcher(self.registry)

    def get_class(self, name: str, image: str | None = None) -> RuntimeClass:
        """The realized class. `image`, a path or a file name, chooses among namesakes."""
        try:
            first = self.registry.class_named(name)
        except UnknownNameError:
            with suppress(UnknownNameError):
                if public := public_name(name):
                    return self.get_class(public, image)
            raise
        if image is None:
            return first
        candidates = self.registry.classes_named(name)
        for cls in candidates:
            if cls.image and cls.image.goes_by(image):
                return cls
        homes = [cls.image.path for cls in candidates if cls.image]
        raise UnknownNameError(f"no class {name} in an image called {image}", homes)

    def holder(self, isa: RuntimeClass, selector: str) -> MethodList | None:
        """The list with the method, if `decide` finds one at once. That is far quicker to tell."""
        return None if isa.base.disabled_by else holder_of(isa, selector)

    def decide(self, isa: RuntimeClass, selector: str) -> Resolution:
        """The verdict and the doubts of a message to an object of that isa. It is a dry run."""
        receiver = isa.base if isa.is_meta else Instance(isa)
        state = self.dispatcher.state
        mark = state.begin_dry_run()
        try:
            return send(self.dispatcher, receiver, selector)
        finally:
            state.end_dry_run(mark)

    def resolve(self, cls: RuntimeClass, message: Message, *, thorough: bool) -> Resolution:
        """`decide`, explained for a person. Only a `thorough` one looks for typos and hints."""
        isa = cls.isa if message.to_class else cls
        result = self.decide(isa, message.selector)
        explain(result, isa, self.registry, thorough)
        if thorough:
            diagnose(result, isa, self.registry, message)
        result.notes += iter_naming_notes(cls, message, self.registry)
        return result

    def load_order(self) -> list[Implementation]:
        """The `+load` methods, in the order in which they run."""
        return load_order(self.registry)
