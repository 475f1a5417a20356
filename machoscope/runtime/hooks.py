"""How the engine calls a hook, and the values that pass between them."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import astuple

from ..errors import MachoscopeError
from ..model.resolution import Hook, Implementation, Resolution
from .classes import Receiver
from .method_list import ADDED, COMPILED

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
_ROOTS = ("NSObject", "NSProxy")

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
    """The root classes' own hooks do nothing, so only an override is evidence of forwarding."""
    if implementation.class_name not in _ROOTS or implementation.origin == ADDED:
        return True
    in_system = "/usr/lib/libobjc" in (implementation.image or "") or "Foundation.framework" in (
        implementation.image or ""
    )
    own_category = implementation.origin == COMPILED and implementation.category is not None
    return own_category and not in_system


def as_hook(implementation: Implementation, outcome: str, detail: str | None = None) -> Hook:
    return Hook(*astuple(implementation), outcome, detail)  # type: ignore[call-arg]


def failed_hook(implementation: Implementation, error: Undetermined) -> Hook:
    if isinstance(error, NotRun):
        return as_hook(implementation, "not run")
    return as_hook(implementation, "undetermined", str(error))
