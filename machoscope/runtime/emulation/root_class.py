"""NSObject's own methods, for emulated code. Each gets the receiver and its address."""

from collections.abc import Callable
from typing import NoReturn

from machoscope.runtime import queries
from machoscope.runtime.classes import Instance, Receiver, RuntimeClass
from machoscope.runtime.hooks import Invocation, Undetermined, Unrecognized
from machoscope.runtime.sending import declared_types, exception_text

from .foundation import Signature
from .machine import Machine


def certain(answer: bool | None, question: str) -> int:
    """`answer` as a BOOL. Raises Undetermined, naming `question`, if it is None."""
    if answer is None:
        raise Undetermined(f"it asks {question}, which the files cannot tell")
    return int(answer)


def _class_of(receiver: Receiver) -> RuntimeClass:
    return receiver if isinstance(receiver, RuntimeClass) else receiver.isa


def responds(machine: Machine, isa: RuntimeClass, selector: int) -> int:
    """`respondsToSelector:` as a BOOL. Raises Undetermined if the files cannot tell."""
    name = machine.text(selector)
    return certain(queries.responds(machine.dispatcher, isa, name), f"whether {isa} has {name}")


def imp_for(machine: Machine, isa: RuntimeClass, selector: int) -> int:
    """`methodForSelector:`: an IMP that emulated code can call, or add to a class."""
    name = machine.text(selector)
    code = machine.dispatcher.lookup(isa, name, hooks=[]).implementation
    if code is None:
        raise Undetermined(f"it asks {isa} for the code of {name}, which is not loaded")
    return machine.handle(code)


def _signature(machine: Machine, isa: RuntimeClass, selector: int) -> int:
    if not selector:
        return 0
    name = machine.text(selector)
    if responds(machine, isa, selector) or declared_types(machine.dispatcher, isa, name):
        return machine.wrap(Signature())
    return 0


def _is_kind(machine: Machine, isa: RuntimeClass, other: int) -> int:
    if not other:
        return 0
    ancestor = machine.expect(other, RuntimeClass)
    return certain(queries.is_kind_of(isa, ancestor), f"whether {isa} is a kind of {ancestor}")


def _conforms(machine: Machine, receiver: Receiver, _: int, protocol: int, *rest: int) -> int:
    name = machine.protocol_name(protocol)
    answer = queries.conforms(machine.registry, _class_of(receiver), name)
    return certain(answer, f"whether {receiver.isa} conforms to {name}")


def superclass_address(machine: Machine, cls: RuntimeClass) -> int:
    """The pointer to the superclass, or 0 for a root. The class must be loaded."""
    if cls.external:
        raise Undetermined(f"it asks for the superclass of {cls}, which is not loaded")
    return machine.address_of(cls.superclass)


def _unrecognized(
    machine: Machine, receiver: Receiver, _: int, selector: int, *rest: int
) -> NoReturn:
    raise Unrecognized(exception_text(receiver, machine.text(selector)))


def _forward(machine: Machine, _: Receiver, address: int, invocation: int, *rest: int) -> int:
    selector = machine.selector(machine.expect(invocation, Invocation).selector)
    return machine.send(address, "doesNotRecognizeSelector:", selector)


def _perform(machine: Machine, _: Receiver, address: int, selector: int, *rest: int) -> int:
    return machine.send(address, machine.text(selector), *rest[:2])


ROOT_METHODS: dict[str, Callable[..., int]] = {
    "alloc": lambda m, _, at, *rest: m.send(at, "allocWithZone:", 0),
    "allocWithZone:": lambda m, r, *_: m.new_object(Instance(_class_of(r)), fresh=True),
    "new": lambda m, _, at, *rest: m.send(m.send(at, "alloc"), "init"),
    "init": lambda m, _, at, *rest: at,
    "self": lambda m, _, at, *rest: at,
    "class": lambda m, r, *_: m.address_of(_class_of(r)),
    "superclass": lambda m, r, *_: superclass_address(m, _class_of(r)),
    "isEqual:": lambda m, _, at, other, *rest: at == other,
    "isKindOfClass:": lambda m, r, _, other, *rest: _is_kind(m, r.isa, other),
    "isSubclassOfClass:": lambda m, r, _, other, *rest: _is_kind(m, r, other),
    "isMemberOfClass:": lambda m, r, _, other, *rest: m.address_of(r.isa) == other,
    "conformsToProtocol:": _conforms,
    "respondsToSelector:": lambda m, r, _, sel, *rest: responds(m, r.isa, sel) if sel else 0,
    "instancesRespondToSelector:": lambda m, r, _, sel, *rest: responds(m, r, sel) if sel else 0,
    "methodSignatureForSelector:": lambda m, r, _, sel, *rest: _signature(m, r.isa, sel),
    "instanceMethodSignatureForSelector:": lambda m, r, _, sel, *rest: _signature(m, r, sel),
    "methodForSelector:": lambda m, r, _, sel, *rest: imp_for(m, r.isa, sel),
    "instanceMethodForSelector:": lambda m, r, _, sel, *rest: imp_for(m, r, sel),
    "resolveInstanceMethod:": lambda *_: 0,
    "resolveClassMethod:": lambda *_: 0,
    "forwardingTargetForSelector:": lambda *_: 0,
    "forwardInvocation:": _forward,
    "doesNotRecognizeSelector:": _unrecognized,
    "performSelector:": _perform,
    "performSelector:withObject:": _perform,
    "performSelector:withObject:withObject:": _perform,
}
