"""objc_msgSend down to the resolver: cache, +initialize, lists, dynamic resolution."""

from typing import Any

from machoscope.base.limits import MAX_FORWARDING_HOPS
from machoscope.model.resolution import Hook, HookOutcome, Implementation, StepOutcome

from .classes import Receiver, RuntimeClass
from .hooks import (
    RESOLVE_CLASS,
    RESOLVE_INSTANCE,
    Body,
    NotRun,
    Runner,
    Undetermined,
    Unrecognized,
    as_hook,
    failed_hook,
    is_override,
)
from .lookup import Lookup, Trail, search
from .registry import Registry
from .state import State


class Dispatcher:
    """Looks methods up as objc_msgSend does, and calls the hooks that it can run."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.state = State(registry.arch)
        # By identity: two methods added under one name are equal records.
        self._bodies: dict[int, tuple[Implementation, Body]] = {}
        self.runner: Runner | None = None
        self._initializing: set[RuntimeClass] = set()
        self._depth = 0

    def give_body(self, code: Implementation, body: Body) -> None:
        """Have `call` run the Python function `body` for the method `code`."""
        self._bodies[id(code)] = code, body

    def call(self, code: Implementation, receiver: Receiver, selector: str, *arguments: Any) -> Any:
        """Run a method. Raises Undetermined if there is no way to."""
        if self._depth >= MAX_FORWARDING_HOPS * 2:
            raise Undetermined("hooks call each other without end")
        self._depth += 1
        try:
            if id(code) in self._bodies:
                return self._bodies[id(code)][1](receiver, *arguments)
            if self.runner is None:
                raise NotRun
            with self.state.all_or_nothing():
                return self.runner(code, receiver, selector, arguments)
        finally:
            self._depth -= 1

    def lookup(
        self,
        start: RuntimeClass,
        selector: str,
        trail: Trail | None = None,
        hooks: list[Hook] | None = None,
        *,
        initialize: bool = False,
        use_own_cache: bool = True,
    ) -> Lookup:
        """Find what a message would call. Given `hooks` to report in, the resolver is tried."""
        state = self.state
        if use_own_cache and (cached := state.cached(start, selector)):
            if trail:
                trail.steps.append(start.step(StepOutcome.CACHED))
            return cached
        was_initialized = start.base.initialized
        if initialize and state.live:
            self.initialize(start.base)
        found = search(start, selector, trail, state.live)
        if hooks is not None and not (found.implementation or found.gap):
            found = self._resolve(start, selector, hooks)
            if found.undecided and state.cached(start, selector):
                state.fill(start, selector, found)  # in place of the quiet lookup's forward entry
        if was_initialized:
            state.fill(start, selector, found)
        return found

    def initialize(self, cls: RuntimeClass) -> None:
        """Send `+initialize`, superclasses first (`initializeNonMetaClass`)."""
        waiting = [c for c in cls.iter_chain() if not (c.initialized or c in self._initializing)]
        self._initializing.update(waiting)
        try:
            for current in reversed(waiting):
                code = self.lookup(current.metaclass, "initialize").implementation
                if code and id(code) in self._bodies:
                    self.call(code, current, "initialize")
                if code and is_override(code):
                    skipped = "" if id(code) in self._bodies else " (its code is not run)"
                    self.state.note(f"{current} is initialized by {code}{skipped}")
                current.initialized = True
        finally:
            self._initializing.difference_update(waiting)

    def _resolve(self, start: RuntimeClass, selector: str, hooks: list[Hook]) -> Lookup:
        """Run the resolvers (`resolveMethod_locked`). What one adds counts, not what it returns."""
        attempts = [(start, RESOLVE_INSTANCE)]
        if start.is_meta:  # the second goes to the metaclass object, so only the root's can answer
            attempts.insert(0, (start.base, RESOLVE_CLASS))
        undecided: list[Hook] = []
        found = Lookup()
        for receiver, resolver in attempts:
            code = self.lookup(receiver.isa, resolver).implementation
            if code is None:
                continue
            if self.state.live:
                self.lookup(receiver.isa, resolver, initialize=True)
            overridden = is_override(code)
            failure = self._run_resolver(code, receiver, resolver, selector) if overridden else None
            if overridden or self.state.live:
                found = self.lookup(start, selector)
            if failure:
                undecided.append(failure)
            if overridden:
                outcome = HookOutcome.ANSWERED if found.implementation else HookOutcome.DECLINED
                hooks.append(failure or as_hook(code, outcome))
                self.state.note(f"{code} for {selector}: {hooks[-1].outcome}")
            if found.implementation:
                break
        return Lookup(undecided=tuple(undecided)) if undecided else found

    def _run_resolver(
        self, code: Implementation, receiver: RuntimeClass, resolver: str, selector: str
    ) -> Hook | None:
        try:
            self.call(code, receiver, resolver, selector)
        except Undetermined as error:
            return failed_hook(code, error)
        except Unrecognized as error:
            return as_hook(code, HookOutcome.UNDETERMINED, f"it raises {error}")
        return None
