"""Notes for someone who is chasing a crash. They cost more than a send, so a batch has none."""

from collections.abc import Iterator
from itertools import islice

from machoscope.model.messages import Message
from machoscope.model.resolution import MethodKind, Resolution, Verdict, method_name

from .classes import RuntimeClass
from .queries import dynamic_property, iter_adopted
from .registry import Registry
from .swift_members import missing_objc_hint

_MOST_NAMED = 3


def iter_hints(
    result: Resolution, isa: RuntimeClass, registry: Registry, message: Message
) -> Iterator[str]:
    """Sentences on why a send may have failed, or why a log may disagree with the verdict."""
    if result.verdict.lands:
        yield from _iter_contradictions(result, registry, message)
    elif not (result.forwarded_to or isa.base.disabled_by):
        yield from _iter_broken_promises(isa, result.selector, registry)
        if hint := missing_objc_hint(isa, result.selector):
            yield f"{hint}."
        if result.verdict is Verdict.EXTERNAL:
            yield from _iter_unreached_categories(result, isa, registry)
        if not isa.compiled:
            yield from _iter_meant_receivers(result, registry)


def _iter_contradictions(result: Resolution, registry: Registry, message: Message) -> Iterator[str]:
    code = result.implementation
    members = {image.path for image in registry.program.images if image.member}
    if code and code.category is not None and code.image in members:
        yield (
            "A category in a static library may be left out unless the app links with -ObjC; "
            "`check APP --archive LIB` tells."
        )
    elif message.crashed:
        yield "The log says unrecognized, so the crash may come from another build or system."


def _iter_broken_promises(isa: RuntimeClass, selector: str, registry: Registry) -> Iterator[str]:
    if name := dynamic_property(isa, selector):
        yield f"The property {name} is @dynamic, so the compiler made no accessor."
    for protocol in iter_adopted(registry, isa):
        for sign, required, method in protocol.methods:
            if method.selector == selector and (sign == "+") == isa.is_meta:
                need = "required" if required else "optional"
                yield f"It is {need} in the adopted protocol {protocol.name}."


def _iter_unreached_categories(
    result: Resolution, isa: RuntimeClass, registry: Registry
) -> Iterator[str]:
    """The program's categories on classes that may be ancestors of one that is not loaded."""
    *_, last = isa.base.iter_chain()
    unseen = (cls for cls in dict.fromkeys(registry.iter_extended()) if cls.external)
    for cls in unseen if last.external else ():
        if own := (cls.metaclass if isa.is_meta else cls).own_method(result.selector):
            yield f"If {last} descends from {cls}, {own[1]} answers unless overridden."


def _iter_meant_receivers(result: Resolution, registry: Registry) -> Iterator[str]:
    """The program's classes that have the selector: a system object gets it by mistake."""
    names = (
        method_name(result.kind, cls.name, result.selector)
        for cls in registry.iter_classes()
        if (cls.metaclass if result.kind is MethodKind.CLASS else cls).own_method(result.selector)
    )
    if named := list(islice(names, _MOST_NAMED)):
        yield f"The sender may have expected another receiver, as in {', '.join(named)}."
