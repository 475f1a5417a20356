"""The public face of the engine."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict

from machoscope.base.errors import RequestError, UnknownNameError, needing_extra
from machoscope.model.messages import Message, message_to, parse_message
from machoscope.model.program import Program
from machoscope.model.records import Class
from machoscope.model.resolution import (
    CacheOutcome,
    CacheState,
    Implementation,
    Resolution,
    Send,
    Statistics,
    StepOutcome,
    method_name,
)

from . import queries
from .classes import Instance, Receiver, RuntimeClass
from .engine import Engine
from .explain import explain
from .hooks import Undetermined
from .lookup import Lookup, Trail
from .method_list import MethodList, added_implementation
from .sending import send, super_start

ClassOrName = RuntimeClass | Class | str
Code = Implementation | Callable[..., Any] | None


class Runtime:
    """The Objective-C runtime of one program.

    Wherever a class goes, its name will do, and a selector that starts with `+` means the
    metaclass. With `run_hooks`, compiled hooks are emulated; that needs the extra `emulate`.
    """

    def __init__(self, program: Program, *, run_hooks: bool = False) -> None:
        self.program = program
        self.statistics = Statistics()
        self.engine = make_engine(program, run_hooks)
        self._registry = self.engine.registry
        self._dispatcher = self.engine.dispatcher
        self._state = self._dispatcher.state

    def get_class(self, name: str, image: str | None = None) -> RuntimeClass:
        """The realized class. `image`, a path or a file name, chooses among namesakes."""
        return self.engine.get_class(name, image)

    def new(self, cls: ClassOrName) -> Instance:
        """An instance to send messages to, or to return from a hook."""
        return Instance(self._class(cls))

    def resolve(
        self, cls: ClassOrName, selector: str | None = None, *, image: str | None = None
    ) -> Resolution:
        """Where a message would land, with the reasons. It leaves the runtime as it was.

        Give a class and `bar:`, `-bar:` or `+bar:`, or only `-[Foo bar:]`.
        """
        if isinstance(cls, str):
            message = _message(cls, selector)
            cls = self.get_class(message.class_name, image)
        else:
            cls = self._class(cls)
            message = message_to(cls.name, selector or "")
        return self.engine.resolve(cls, message, thorough=True)

    def send(
        self,
        receiver: Receiver | str | None,
        selector: str | None = None,
        *,
        super_of: ClassOrName | None = None,
    ) -> Send:
        """Send a message for real: classes initialize, caches fill and resolvers' methods stay.

        `receiver` is an instance, a class object, None for nil, or text as `resolve` takes it.
        With `super_of`, it is the send to `super` that a method of that class makes.
        """
        target, selector = self._addressed(receiver, selector)
        start = super_start(target, self._class(super_of)) if target and super_of else None
        trail = Trail()
        with self._state.recording() as events:
            result = send(self._dispatcher, target, selector, start, trail)
        if target:
            explain(result, start or target.isa, self._registry, thorough=False)
        cache = None
        if trail.steps and trail.steps[0].outcome is StepOutcome.CACHED:
            cache = CacheOutcome.HIT
            self.statistics.hits += 1
        elif trail.steps:
            cache = CacheOutcome.MISS
            self.statistics.misses += 1
        self.statistics.lists_searched += trail.lists_searched
        return Send(
            **asdict(result), cache=cache, lists_searched=trail.lists_searched, events=events
        )

    def cache_of(self, cls: ClassOrName) -> CacheState:
        """A snapshot of the class's method cache. Class methods are in the metaclass's."""
        return self._class(cls).cache_state()

    def load_order(self) -> list[Implementation]:
        """Every `+load`, in the order in which the runtime calls them."""
        return self.engine.load_order()

    def get_instance_method(self, cls: ClassOrName, selector: str) -> Implementation | None:
        """`class_getInstanceMethod`. Raises Undetermined if the files cannot tell."""
        return self._known(*self._slot(cls, selector)).implementation

    def get_class_method(self, cls: ClassOrName, selector: str) -> Implementation | None:
        """`class_getClassMethod`. Raises Undetermined if the files cannot tell."""
        return self.get_instance_method(self._class(cls).metaclass, selector)

    def responds_to_selector(self, receiver: Receiver | str, selector: str) -> bool | None:
        """NSObject's own answer, which ignores forwarding. None if the files cannot tell."""
        target, selector = self._addressed(receiver, selector)
        return target is not None and queries.responds(self._dispatcher, target.isa, selector)

    def is_kind_of_class(self, receiver: Receiver | str | None, cls: ClassOrName) -> bool | None:
        """`isKindOfClass:`, where a name stands for an instance. None if the files cannot tell."""
        if receiver is None:
            return False
        isa = self.get_class(receiver) if isinstance(receiver, str) else receiver.isa
        return queries.is_kind_of(isa, self._class(cls))

    def conforms_to_protocol(self, cls: ClassOrName, protocol: str) -> bool | None:
        """`conformsToProtocol:`. None if the files cannot tell."""
        return queries.conforms(self._registry, self._class(cls), protocol)

    def allocates_fast(self, cls: ClassOrName) -> bool | None:
        """Whether `+alloc` skips dispatch once the class is initialized."""
        return queries.allocates_fast(self._class(cls))

    def add_method(
        self, cls: ClassOrName, selector: str, code: Code = None, types: str = ""
    ) -> bool:
        """`class_addMethod`. A callable runs only as a hook or as `+initialize`."""
        owner, selector = self._slot(cls, selector)
        if owner.own_method(selector):
            return False
        return self._state.add_method(owner, selector, self._code(owner, selector, code, types))

    def replace_method(
        self, cls: ClassOrName, selector: str, code: Code = None, types: str = ""
    ) -> Implementation | None:
        """`class_replaceMethod`; gives the old implementation. This also installs a hook."""
        owner, selector = self._slot(cls, selector)
        return self._state.replace_method(owner, selector, self._code(owner, selector, code, types))

    def exchange_implementations(self, first: str, second: str) -> None:
        """`method_exchangeImplementations` of two methods such as `-[Foo bar:]`."""
        self._state.exchange(self._entry(first), self._entry(second))

    def _class(self, cls: ClassOrName) -> RuntimeClass:
        if isinstance(cls, Class):
            namesakes = self._registry.classes_named(cls.name)
            return next((c for c in namesakes if c.record is cls), None) or self.get_class(cls.name)
        if not isinstance(cls, RuntimeClass | str):
            raise TypeError(f"expected a class or its name, not {cls!r}")
        return self.get_class(cls) if isinstance(cls, str) else cls

    def _slot(self, cls: ClassOrName, selector: str) -> tuple[RuntimeClass, str]:
        message, owner = message_to("", selector), self._class(cls)
        return owner.metaclass if message.to_class else owner, message.selector

    def _addressed(
        self, receiver: Receiver | str | None, selector: str | None
    ) -> tuple[Receiver | None, str]:
        if not isinstance(receiver, Instance | RuntimeClass | str | None):
            raise TypeError(
                f"expected a name, or a receiver from new or get_class, not {receiver!r}"
            )
        if not isinstance(receiver, str):
            message = message_to("", selector or "")
            if message.to_class and isinstance(receiver, Instance):
                raise RequestError(f"{selector} is a class message; send it to the class")
            return receiver, message.selector
        message = _message(receiver, selector)
        if message.class_name == "nil":
            return None, message.selector
        cls = self.get_class(message.class_name)
        return cls if message.to_class else Instance(cls), message.selector

    def _known(self, cls: RuntimeClass, selector: str) -> Lookup:
        found = queries.get_method(self._dispatcher, cls, selector)
        name = method_name(cls.kind, cls.name, selector)
        if found.gap:
            raise Undetermined(f"{name} may be in {found.gap.class_name}: {found.gap.reason}")
        if found.undecided:
            raise Undetermined(f"{name} may be added by {found.undecided[0]}")
        return found

    def _entry(self, text: str) -> tuple[MethodList, str]:
        message = parse_message(text)
        cls = self.get_class(message.class_name)
        holder = self._known(cls.metaclass if message.to_class else cls, message.selector).holder
        if holder is None:
            raise UnknownNameError(f"no method {text} to exchange")
        return holder, message.selector

    def _code(self, cls: RuntimeClass, selector: str, code: Code, types: str) -> Implementation:
        if isinstance(code, Implementation):
            return code
        if not (code is None or callable(code)):
            raise TypeError(f"a method's code is an Implementation or a callable, not {code!r}")
        added = added_implementation(cls.name, cls.kind, selector, types)
        if code is not None:
            self._dispatcher.give_body(added, code)
        return added


def _message(text: str, selector: str | None) -> Message:
    return parse_message(text) if selector is None else message_to(text, selector)


def make_engine(program: Program, run_hooks: bool) -> Engine:
    """An engine for the program, which with `run_hooks` emulates compiled hooks."""
    engine = Engine(program)
    if run_hooks:
        with needing_extra("emulate", "running hooks"):
            from machoscope.runtime.emulation.runner import HookRunner
        engine.dispatcher.runner = HookRunner(engine.dispatcher)
    return engine
