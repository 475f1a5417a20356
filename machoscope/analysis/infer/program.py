"""The code of one program's images, analysed when it is first asked for."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from machoscope.analysis.dataflow.analysis import Progress
from machoscope.analysis.dataflow.code_section import CodeSection, can_read
from machoscope.analysis.dataflow.facts import SendFact
from machoscope.analysis.dataflow.image_facts import Facts
from machoscope.analysis.dataflow.values import Selector, may_be
from machoscope.loading.apple.private import links_private_framework
from machoscope.loading.mapped import space_of, spaces_of
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.model.resolution import Verdict
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.engine import Engine
from machoscope.runtime.lookup import search
from machoscope.runtime.subclasses import Landing, Subclasses

from .application import app_delegate
from .declared import Declared
from .fixed_point import Answers, Solver
from .flows import Caller
from .inference import Inference
from .outsiders import Outsiders
from .responders import Responders
from .types import InferredType

CodeProgress = Progress
_MOST_SELECTORS_KEPT = 4096


class ProgramCode:
    """Makes each image's `Inference`. Facts hold in any program, so `analysed` may be shared."""

    def __init__(
        self,
        engine: Engine,
        analysed: dict[Image, tuple[CodeSection, Facts]],
        progress: CodeProgress | None = None,
        in_resources: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.engine = engine
        self.declared = Declared(engine.registry)
        self.subclasses = Subclasses(engine)
        self.solver = Solver()
        self.responders = Responders(self)
        self.outsiders = Outsiders(self, in_resources)
        self._analysed = analysed
        self._progress = progress
        self._inferences: dict[Image, Inference] = {}
        self._app_delegate = Answers[None](self.solver, lambda _: app_delegate(self))
        self._sends: dict[str, list[Caller]] = {}
        program = engine.program
        self._by_path = {i.path: i for i in program.own_images if i in spaces_of(program)}

    def inference(self, image: Image) -> Inference:
        """The image's inference. Raises InputError if it has no bytes, or unreadable code."""
        if image not in self._inferences:
            if image not in self._analysed:
                text = CodeSection(image, space_of(self.engine.program, image))
                self._analysed[image] = text, Facts(text, self._progress)
            self._inferences[image] = Inference(self, *self._analysed[image])
        return self._inferences[image]

    def inference_at(self, path: str | None) -> Inference | None:
        """The inference for the program's own image at a path, if its code can be read."""
        image = self._by_path.get(path or "")
        return self.inference(image) if image and can_read(image) else None

    def app_delegate(self) -> InferredType | None:
        """The class of the UIApplication's delegate, if the code shows it."""
        return self._app_delegate[None]

    def landing_of(self, known: InferredType, selector: str) -> Landing:
        """Where a send to such a receiver lands. It must have a class."""
        assert known.isa
        decide = self.subclasses.decide
        landing = decide(known.isa, selector, known.exact, known.protocols)
        if known.one_of and not landing.verdict.lands:
            each = (decide(cls, selector, False, known.protocols) for cls in known.classes)
            return next((Landing(Verdict.FOUND) for one in each if one.verdict.lands), landing)
        return landing

    def can_read(self, image: Image) -> bool:
        """Whether the image's code is there, all of it, and for a known processor."""
        return image.path in self._by_path and can_read(image) and not image.diagnostics

    @cached_property
    def lacks_classes(self) -> bool:
        """Whether an object may be of a class that is neither loaded nor in Apple's table."""
        program, apple = self.engine.program, self.engine.registry.apple
        if apple is None or apple.borrowed or program.images[0].file_type == FileType.OBJECT:
            return True
        return bool(program.libraries_not_given()) or any(
            map(links_private_framework, program.own_images)
        )

    def is_only_own(self, selector: str) -> bool:
        """Whether the program has methods of that name, and nobody else may."""
        implementers = self.engine.implementers
        if self.lacks_classes or not implementers.classes(selector):
            return False
        return not (self.declared.apples_types(selector) or implementers.declares(selector))

    def code_of(self, cls: RuntimeClass, selector: str) -> tuple[Inference, int] | None:
        """The function that answers, if it is the program's own."""
        method = search(cls, selector).implementation
        if method is None or method.imp is None:
            return None
        home = self.inference_at(method.image)
        return (home, method.imp) if home and method.imp in home.text.methods else None

    def iter_namesakes(self, selector: str) -> Iterator[tuple[Inference, int]]:
        """The function of each of the program's methods of that name."""
        classes = self.engine.implementers.classes(selector)
        return filter(None, (self.code_of(cls, selector) for cls in classes))

    @cached_property
    def _selectors(self) -> dict[Image, dict[str, None]]:
        return {
            image: dict.fromkeys(image.selector_refs)  # half the size of a set
            for image in self._by_path.values()
            if can_read(image)
        }

    def users_of(self, selector: str) -> list[Inference]:
        """The images that refer to a selector."""
        return [self.inference(i) for i, names in self._selectors.items() if selector in names]

    def sends_of(self, selector: str) -> list[Caller]:
        """Every send that may have the selector as a constant."""
        if selector not in self._sends:
            if len(self._sends) > _MOST_SELECTORS_KEPT:
                self._sends.clear()
            wanted = Selector(selector)
            self._sends[selector] = [
                Caller(inference, site, call)
                for inference in self.users_of(selector)
                for function in inference.facts.senders_of(selector)
                for site, call in inference.facts.calls_in(function).items()
                if type(call) is SendFact and may_be(call.selector, wanted)
            ]
        return self._sends[selector]
