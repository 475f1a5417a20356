"""How the engine calls a hook, and the values that pass between them."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from msgspec.structs import asdict

from machoscope.base.errors import MachoscopeError
from machoscope.model.demangling import SWIFT_ROOTS
from machoscope.model.image import Origin
from machoscope.model.resolution import Hook, HookOutcome, Implementation, Resolution

from .classes import Receiver

RESOLVE_INSTANCE = "resolveInstanceMethod:"
RESOLVE_CLASS = "resolveClassMethod:"
FORWARDING_TARGET = "forwardingTargetForSelector:"
METHOD_SIGNATURE = "methodSignatureForSelector:"
FORWARD_INVOCATION = "forwardInvocation:"
DOES_NOT_RECOGNIZE = "doesNotRecognizeSelector:"
HOOK_SELECTORS = (
    RESOLVE_INSTANCE,
    RESOLVE_CLASS,
    FORWARDING_TARGET,
    METHOD_SIGNATURE,
    FORWARD_INVOCATION,
    DOES_NOT_RECOGNIZE,
)
_ROOTS = ("NSObject", "NSProxy", *SWIFT_ROOTS)

# A method written in Python: it gets the receiver, then the message's own arguments.
Body = Callable[..., Any]
# Runs compiled code: gets the implementation, the receiver, the selector and the arguments.
Runner = Callable[[Implementation, Receiver, str, tuple[Any, ...]], Any]


class Undetermined(MachoscopeError):
    """Raised by a hook whose outcome cannot be known. The send is then `dynamic`."""


class NotRun(Undetermined):
    """Compiled code was reached, and there is nothing to run it with."""


class Unrecognized(MachoscopeError):
    """A hook has raised the unrecognized-selector exception."""


class Invocation:
    """What `forwardInvocation:` receives. Its `selector` may be changed before it is invoked."""

    def __init__(
        self, target: Receiver, selector: str, send: Callable[[Receiver | None, str], Resolution]
    ) -> None:
        self.target: Receiver | None = target
        self.selector = selector
        self.outcomes: list[Resolution] = []
        self._send = send

    def invoke(self, target: Receiver | None) -> Resolution:
        """Send the message to `target`. The worst outcome gives the verdict, else the first."""
        self.target = target
        outcome = self._send(target, self.selector)
        if target is not None:
            self.outcomes.append(outcome)
        return outcome


def is_override(implementation: Implementation) -> bool:
    """Whether it replaces a root class's own method, whose hooks do nothing."""
    if implementation.class_name not in _ROOTS or implementation.origin is Origin.ADDED:
        return True
    image = PurePath(implementation.image or "").as_posix()
    if "/usr/lib/libobjc" in image or "Foundation.framework" in image:
        return False
    return implementation.origin is Origin.BINARY and implementation.category is not None


def as_hook(
    implementation: Implementation, outcome: HookOutcome, detail: str | None = None
) -> Hook:
    """The record of a hook that a send met, with what came of it."""
    return Hook(**asdict(implementation), outcome=outcome, detail=detail)


def failed_hook(implementation: Implementation, error: Undetermined) -> Hook:
    """The record of a hook that was not run, or whose run left the outcome unknown."""
    if isinstance(error, NotRun):
        return as_hook(implementation, HookOutcome.NOT_RUN)
    return as_hook(implementation, HookOutcome.UNDETERMINED, str(error))
