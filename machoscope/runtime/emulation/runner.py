"""Run one hook, and say why if its outcome cannot be known."""

from typing import Any

from machoscope.model.resolution import Implementation
from machoscope.runtime.classes import Receiver
from machoscope.runtime.dispatch import Dispatcher
from machoscope.runtime.hooks import (
    FORWARDING_TARGET,
    METHOD_SIGNATURE,
    Invocation,
    Undetermined,
    Unrecognized,
)

from .c_library import C_FUNCTIONS
from .cpu import Answer, Jump
from .foundation import Signature, Thrown
from .libobjc import RUNTIME_FUNCTIONS
from .machine import Function, Machine
from .memory import DependsOnState
from .messages import entry_of

_ARCHITECTURES = ("arm64", "arm64e", "x86_64")
_FUNCTIONS = {f"_{name}": model for name, model in (C_FUNCTIONS | RUNTIME_FUNCTIONS).items()}


def _trap(machine: Machine, address: int) -> Answer:
    called = machine.value(address)
    if isinstance(called, Implementation):
        return Jump(entry_of(machine, called))
    if not isinstance(called, Function):
        raise Undetermined("it calls something that is not code")
    if model := _FUNCTIONS.get(called.name):
        return model(machine, *machine.cpu.arguments())
    raise Undetermined(f"it calls `{called.name.removeprefix('_')}`, which is not modelled")


class HookRunner:
    """The dispatcher's `runner`: calls a compiled hook on a machine made at first use."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._machine: Machine | None = None

    def __call__(
        self, code: Implementation, receiver: Receiver, hook: str, arguments: tuple[Any, ...]
    ) -> Any:
        if (arch := self._dispatcher.registry.arch) not in _ARCHITECTURES:
            raise Undetermined(f"{arch} code is not emulated")
        machine = self._machine = self._machine or Machine(self._dispatcher, _trap, _FUNCTIONS)
        if not machine.cpu.running:
            machine.reset()
        (argument,) = arguments
        outer = machine.invocation, machine.invocation_target, machine.sent_by_hand
        try:
            return _run(machine, code, receiver, hook, argument)
        except DependsOnState:
            raise
        except (Undetermined, Unrecognized, Thrown) as ending:
            machine.memory.require_certainty()
            if machine.cpu.may_catch and not isinstance(ending, Undetermined):
                raise Undetermined("it raises an exception that it may also catch") from ending
            if not isinstance(ending, Thrown):
                raise
            return None
        finally:
            machine.invocation, machine.invocation_target, machine.sent_by_hand = outer


def _run(
    machine: Machine, code: Implementation, receiver: Receiver, hook: str, argument: Any
) -> Any:
    entry, address = entry_of(machine, code), machine.address_of(receiver)
    invocation = argument if isinstance(argument, Invocation) else None
    machine.invocation, machine.invocation_target, machine.sent_by_hand = invocation, address, None
    passed = machine.wrap(invocation) if invocation else machine.selector(argument)
    result = machine.cpu.call(entry, (address, machine.selector(hook), passed))
    if hook == FORWARDING_TARGET:
        return machine.forwarding_target(result)
    machine.memory.require_certainty()
    if invocation and not invocation.outcomes and machine.sent_by_hand:
        invocation.invoke(machine.sent_by_hand)
    return machine.expect(result, Signature) if hook == METHOD_SIGNATURE and result else None
