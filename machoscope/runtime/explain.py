"""Add to a verdict what a person needs: what is shadowed, what was assumed, what was meant."""

from collections.abc import Iterator
from itertools import islice

from machoscope.loading.apple.classes import PLATFORM_NAMES
from machoscope.loading.apple.clusters import public_name
from machoscope.model.demangling import SWIFT_ROOTS
from machoscope.model.image import Origin
from machoscope.model.messages import Message
from machoscope.model.resolution import (
    DoubtKind,
    HookOutcome,
    Implementation,
    Resolution,
    Verdict,
    method_name,
)
from machoscope.model.versions import parse_version

from .availability import first_version
from .classes import RuntimeClass
from .hooks import HOOK_SELECTORS, as_hook, is_override
from .lookup import iter_candidates, search
from .registry import Registry

_ASSUMPTIONS = {
    Origin.BUILT_IN: "System frameworks may add further categories to {}.",
    Origin.SYSTEM: "{} has no such public method; a private one could still answer.",
    Origin.SDK: "Headers omit private methods, so {} or a class above it may still answer.",
}
_MOST_SUGGESTIONS = 4
_MOST_NEAR = 3


def explain(result: Resolution, isa: RuntimeClass, registry: Registry, thorough: bool) -> None:
    """Fill in the reasons. The verdict and its doubts stay as they are."""
    if result.verdict is Verdict.FOUND:
        result.shadowed = list(islice(iter_candidates(isa, result.selector), 1, None))
        if result.implementation and result.implementation.origin is Origin.SDK:
            result.assumptions.append("What a header declares is implemented.")
        if result.implementation and result.implementation.origin is Origin.SYSTEM:
            _explain_system_method(result, result.implementation, isa, registry)
        return
    if result.verdict.lands or result.forwarded_to or isa.base.disabled_by:
        return
    if result.external and result.external.cause is not DoubtKind.UI_CATEGORY:
        _explain_external(result, isa)
    elif result.verdict is Verdict.UNRECOGNIZED:
        result.assumptions += _iter_assumptions(isa)
        if newer := newer_sdk_note(isa, registry):
            result.notes.append(f"{newer}.")
    result.suggestions = suggestions_for(isa, result.selector, thorough)


def newer_sdk_note(isa: RuntimeClass | None, registry: Registry) -> str | None:
    """What a miss on a class may overlook, since Apple back-dates a few new methods."""
    newer = registry.apple.newer_sdk(registry.program.own_images) if registry.apple else None
    if newer and (isa is None or isa.inherits_from_system):
        return f"{newer}; if that SDK adds the method, give its headers with --sdk"
    return None


def suggestions_for(isa: RuntimeClass, selector: str, thorough: bool) -> list[str]:
    """The methods that a message may have meant. Only a `thorough` search finds misspellings."""
    return list(islice(dict.fromkeys(_iter_near(isa, selector, thorough)), _MOST_SUGGESTIONS))


def iter_naming_notes(cls: RuntimeClass, message: Message, registry: Registry) -> Iterator[str]:
    """Which class a name was taken to mean, where it could mean another."""
    if message.class_name != cls.name and public_name(message.class_name):
        yield f"{message.class_name} is a private subclass of {cls}, and may add more."
    namesakes = registry.classes_named(cls.name)
    if len(namesakes) > 1 and cls.image:
        others = ", ".join(c.image.path for c in namesakes if c.image and c is not cls)
        yield f"This is the {cls} of {cls.image.path}; another is in {others}."


def _explain_system_method(
    result: Resolution, code: Implementation, isa: RuntimeClass, registry: Registry
) -> None:
    apple = registry.apple
    if apple is None:
        return
    if apple.borrowed:
        own = PLATFORM_NAMES.get(apple.platform or "", "this file's platform")
        result.assumptions.append(
            f"This is from the table for {apple.title}; {own} has none of its own."
        )
        return
    oldest = first_version(isa, result.selector, registry)
    target = registry.program.images[0].minimum_os
    if target and parse_version(oldest) > parse_version(target):
        result.warnings = (
            f"{code} needs {apple.title} {oldest}, but the deployment target is {target}.",
        )


def _explain_external(result: Resolution, isa: RuntimeClass) -> None:
    for hook in HOOK_SELECTORS:
        holder = isa.metaclass if hook.startswith("resolve") else isa
        code = search(holder, hook).implementation
        if code and is_override(code):
            result.hooks.append(as_hook(code, HookOutcome.NOT_RUN))
    if result.fallback and result.external and result.external.class_name not in SWIFT_ROOTS:
        note = f"If the chain ends at NSObject, {result.fallback} answers unless overridden."
        result.notes.append(note)


def _iter_assumptions(isa: RuntimeClass) -> Iterator[str]:
    for origin, text in _ASSUMPTIONS.items():
        nearest = next((cls for cls in isa.iter_chain() if cls.origin is origin), None)
        if nearest and nearest.name not in SWIFT_ROOTS:
            yield text.format(nearest)
    for selector in ("load", "initialize"):
        for code in iter_candidates(isa.metaclass, selector):
            if code.imp is not None and is_override(code):
                yield f"{code} is not run, and could add methods."
                return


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
        lists = [methods for cls in isa.iter_chain() for methods in cls.method_lists]
        scored = (
            pair for methods in lists for pair in methods.selectors_like(selector, _MOST_NEAR)
        )
        near = list(dict.fromkeys(name for _, name in sorted(scored, key=lambda pair: -pair[0])))
        stem = selector.rstrip(":") + ":"
        longer = (
            n for methods in lists for n in methods.selectors_starting(stem, _MOST_SUGGESTIONS)
        )
        for name in (*near[:_MOST_NEAR], *longer):
            yield method_name(isa.kind, isa.name, name)
