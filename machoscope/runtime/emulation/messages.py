"""objc_msgSend for emulated code. The engine finds the method; compiled ones are entered."""

from machoscope.model.architectures import TRAPS
from machoscope.model.image import Origin
from machoscope.model.resolution import Implementation, method_name
from machoscope.runtime.classes import Instance, RuntimeClass
from machoscope.runtime.hooks import Undetermined, is_override

from .cpu import Jump
from .foundation import send_to_model
from .machine import Machine
from .memory import DependsOnState
from .root_class import ROOT_METHODS

_MODELLED = {"NSObject": set(ROOT_METHODS), "NSProxy": {"alloc", "allocWithZone:", "class", "self"}}


def entry_of(machine: Machine, code: Implementation) -> int:
    """The slid address of a method's code. Raises Undetermined if it cannot be run."""
    image = next((i for i in machine.registry.program.images if i.path == code.image), None)
    if image is None or code.imp is None or code in machine.blocks:
        raise Undetermined(f"it needs {code}, whose code is not loaded")
    machine.images.load(image)
    entry = machine.images.address_in(image, code.imp)
    if machine.cpu.read(entry, 4) in TRAPS.values():
        raise Undetermined(f"{code} is only a trap, as a synthesized method is")
    return entry


def dispatch(
    machine: Machine, address: int, selector: str, arguments: list[int], start: RuntimeClass | None
) -> int | Jump:
    """Answer a send from a model, or jump to its method. A super send gives `start`."""
    if not address:
        return 0
    if origin := machine.memory.origin_of(address):
        # The outcome is unknown already; see where "yes" leads.
        if selector == "respondsToSelector:":
            return 1
        raise DependsOnState(f"it sends {selector} to whatever {origin} holds")
    if selector in ("retain", "autorelease", "release"):
        return address
    receiver = machine.value(address)
    if selector == "copy" and receiver is None and machine.is_block(address):
        return address
    if (modelled := send_to_model(machine, address, receiver, selector, arguments)) is not None:
        return modelled
    if not isinstance(receiver, Instance | RuntimeClass):
        raise Undetermined(f"it sends {selector} to an object that is not modelled")
    if machine.invocation and selector == machine.invocation.selector and start is None:
        machine.sent_by_hand = machine.sent_by_hand or receiver
    isa = start or receiver.isa
    found = machine.dispatcher.lookup(isa, selector, hooks=[], initialize=True)
    code = found.implementation
    # Apple's classes override NSObject's methods without saying so.
    of_apple = any(cls.origin is Origin.SYSTEM for cls in isa.iter_chain())
    from_root = code and not (of_apple or is_override(code))
    if code and from_root and selector in _MODELLED.get(code.class_name, ()):
        return ROOT_METHODS[selector](machine, receiver, address, *arguments)
    unloaded = found.gap or (of_apple and code and code.imp is None)
    if unloaded and receiver.isa.is_meta and selector in ("class", "self"):
        return address
    if code and code.imp is not None:
        return Jump(entry_of(machine, code))
    message = method_name(isa.kind, isa.name, selector)
    raise Undetermined(f"it sends {message}, whose code is not loaded")
