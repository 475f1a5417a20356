"""Add to a verdict what a person needs: what is shadowed, what was assumed, what was meant."""

from collections.abc import Iterator
from itertools import islice

from ..base.demangling import SWIFT_ROOTS
from ..base.text import near_names
from ..model.messages import Message
from ..model.resolution import External, Resolution, Verdict, method_name
from ..system.clusters import public_name
from ..system.roots import ADDED_BY_UI_FRAMEWORKS, BUILT_IN
from ..system.sdk_file import DECLARED
from .classes import Instance, RuntimeClass
from .dispatch import Dispatcher
from .hints import iter_hints
from .hooks import HOOK_SELECTORS, as_hook, is_override
from .lookup import iter_candidates, search
from .queries import dynamic_property
from .registry import Registry
from .sending import send

_ASSUMPTIONS = {
    BUILT_IN: "System frameworks may add further categories to {}.",
    DECLARED: "Headers omit private methods, so {} or a class above it may still answer.",
}
_UI_FRAMEWORKS = {"UIKit", "AppKit", "Cocoa"}
_MOST_SUGGESTIONS = 4


def resolve(
    dispatcher: Dispatcher, cls: RuntimeClass, message: Message, thorough: bool = False
) -> Resolution:
    """Rehearse a send. Only a `thorough` one looks for typos and hints."""
    receiver = cls if message.to_class else Instance(cls)
    result: Resolution = dispatcher.dry_run(send, dispatcher, receiver, message.selector)
    explain(result, receiver.isa, dispatcher.registry, thorough)
    if thorough:
        result.notes += iter_hints(result, receiver.isa, dispatcher.registry, message)
    if public_name(message.class_name) and message.class_name != cls.name:
        result.notes.append(
            f"{message.class_name} is a private subclass of {cls}, and may add more."
        )
    namesakes = dispatcher.registry.classes_named(cls.name)
    if len(namesakes) > 1 and cls.image:
        others = ", ".join(c.image.path for c in namesakes if c.image and c is not cls)
        result.notes.append(f"This is the {cls} of {cls.image.path}; another is in {others}.")
    return result


def explain(result: Resolution, isa: RuntimeClass, registry: Registry, thorough: bool) -> None:
    if result.verdict is Verdict.FOUND:
        result.shadowed = list(islice(iter_candidates(isa, result.selector), 1, None))
        if result.implementation and result.implementation.origin == DECLARED:
            result.assumptions.append("What a header declares is implemented.")
        return
    if result.verdict.lands or result.forwarded_to or isa.base.disabled_by:
        return
    if result.verdict is Verdict.EXTERNAL:
        _explain_external(result, isa, registry)
    elif result.verdict is Verdict.UNRECOGNIZED:
        _explain_unrecognized(result, isa, registry)
    result.suggestions = list(
        islice(dict.fromkeys(_iter_near(isa, result.selector, thorough)), _MOST_SUGGESTIONS)
    )


def _explain_external(result: Resolution, isa: RuntimeClass, registry: Registry) -> None:
    for hook in HOOK_SELECTORS:
        holder = isa.metaclass if hook.startswith("resolve") else isa
        code = search(holder, hook).implementation
        if code and is_override(code):
            result.hooks.append(as_hook(code, "not run"))
    if result.external and result.external.class_name in SWIFT_ROOTS:
        return
    root = registry.class_named("NSObject")
    if code := search(root.metaclass if isa.is_meta else root, result.selector).implementation:
        result.notes.append(f"If the chain ends at NSObject, {code} answers unless overridden.")


def _explain_unrecognized(result: Resolution, isa: RuntimeClass, registry: Registry) -> None:
    of_ui = ADDED_BY_UI_FRAMEWORKS.fullmatch(result.selector)
    if of_ui and (library := _unseen_ui_framework(registry)):
        result.verdict, result.exception = Verdict.EXTERNAL, None
        result.external = External("NSObject", library, "its categories there are not loaded")
        return
    known_by = {c.image.file_type: c for c in reversed(list(isa.iter_chain())) if c.image}
    result.assumptions += [
        text.format(known_by[kind]) for kind, text in _ASSUMPTIONS.items() if kind in known_by
    ]
    setup = (
        code for name in ("load", "initialize") for code in iter_candidates(isa.metaclass, name)
    )
    if code := next((code for code in setup if code.imp is not None and is_override(code)), None):
        result.assumptions.append(f"{code} is not run, and could add methods.")
    # NSManagedObject and CALayer supply such accessors, by resolvers that no header shows.
    if DECLARED in known_by and (name := dynamic_property(isa, result.selector)):
        result.verdict, result.exception = Verdict.DYNAMIC, None
        result.reason = f"{name} is @dynamic, and {known_by[DECLARED]} may supply its accessors"


def _unseen_ui_framework(registry: Registry) -> str | None:
    program = registry.program
    seen = {image.name for image in (*program.images, *program.declarations)}
    linked = (dependency.name for image in program.images for dependency in image.dependencies)
    unseen = (name for name in linked if name.rpartition("/")[2] in _UI_FRAMEWORKS)
    return None if seen & _UI_FRAMEWORKS else next(unseen, None)


def _iter_near(isa: RuntimeClass, selector: str, thorough: bool) -> Iterator[str]:
    other = isa.base if isa.is_meta else isa.metaclass
    with_colon_changed = selector[:-1] if selector.endswith(":") else selector + ":"
    for start, candidate in (
        (isa, with_colon_changed),
        (other, selector),
        (other, with_colon_changed),
    ):
        if search(start, candidate).implementation:
            yield method_name(start.kind, start.name, candidate)
    if thorough:
        lists = (methods for cls in isa.iter_chain() for methods in cls.method_lists)
        selectors = {name: None for methods in lists for name in methods.by_selector}
        longer = [name for name in selectors if name.startswith(selector.rstrip(":") + ":")]
        for name in (*near_names(selector, selectors), *longer):
            yield method_name(isa.kind, isa.name, name)
