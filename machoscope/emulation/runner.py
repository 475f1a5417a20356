"""Run one hook, and say why if its outcome cannot be known."""

from typing import Any

from ..runtime.classes import Receiver
from ..runtime.dispatch import Dispatcher
from ..runtime.hooks import (
    FORWARDING_TARGET,
    METHOD_SIGNATURE,
    Invocation,
    Undetermined,
    Unrecognized,
)
from ..runtime.results import Implementation
from .c_library import C_FUNCTIONS
from .cpu import Answer, Jump
from .foundation import Invoked, Signature
from .libobjc import RUNTIME_FUNCTIONS
from .machine import Function, Machine
from .messages import Spoiled, entry_of

_ARCHITECTURES = ("arm64", "arm64e", "x86_64", "x86_64h")
_FUNCTIONS = {f"_{name}": model for name, model in (C_FUNCTIONS | RUNTIME_FUNCTIONS).items()}


def _trap(machine: Machine, address: int) -> Answer:
    called = machine.value(address)
    if isinstance(called, Implementation):
        return Jump(entry_of(machine, called))
    if not isinstance(called, Function):
        raise Undetermined("it calls something that is not code")
    if model := _FUNCTIONS.get(called.name):
        return model(machine, *machine.cpu.arguments())
    home = called.home
    if home and home.space and (unslid := home.space.symbols.exported_address(called.name)):
        machine.images.load(home)
        return Jump(machine.images.address_in(home, unslid))
    raise Undetermined(f"it calls `{called.name.removeprefix('_')}`, which is not modelled")


class HookRunner:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._machine: Machine | None = None

    def __call__(
        self, code: Implementation, receiver: Receiver, hook: str, arguments: tuple[Any, ...]
    ) -> Any:
        if (arch := self._dispatcher.registry.arch) not in _ARCHITECTURES:
            raise Undetermined(f"{arch} code is not emulated")
        machine = self._machine = self._machine or Machine(self._dispatcher, _trap)
        if not machine.cpu.running:
            machine.reset()
        (argument,) = arguments
        try:
            answer = self._run(machine, code, receiver, hook, argument)
        except Spoiled:
            raise
        except (Undetermined, Unrecognized):
            machine.memory.require_certainty()
            raise
        if isinstance(argument, Invocation) and answer is not None:
            argument.invoke(answer)
        return answer

    def _run(
        self, machine: Machine, code: Implementation, receiver: Receiver, hook: str, argument: Any
    ) -> Any:
        entry, address = entry_of(machine, code), machine.address_of(receiver)
        if isinstance(argument, Invocation):
            machine.invocation, machine.invocation_target = argument, address
            passed = machine.wrap(argument)
        else:
            passed = machine.selector(argument)
        try:
            result = machine.cpu.call(entry, (address, machine.selector(hook), passed))
        except Invoked as invoked:
            if not isinstance(argument, Invocation):
                raise Undetermined("it passes on another hook's message") from invoked
            return _target(machine, invoked.target)
        if hook == FORWARDING_TARGET:
            return _target(machine, result)
        machine.memory.require_certainty()
        return machine.expect(result, Signature) if hook == METHOD_SIGNATURE and result else None


def _target(machine: Machine, address: int) -> Receiver | None:
    if origin := machine.memory.origin_of(address):
        raise Spoiled(f"it forwards to whatever {origin} holds")
    machine.memory.require_certainty()
    return machine.receiver(address)
