"""An assertion in the config does not hold."""

from collections.abc import Iterator

from ...api.runtime import Runtime
from ...base.patterns import is_spelling_of
from ...errors import UnknownNameError
from ...model.messages import Message, parse_message
from ...model.resolution import Verdict
from ...store.config import Expectation
from ..findings import Context, Finding, Rule, Severity

_Failure = tuple[Severity, str] | None


def _of_message(runtime: Runtime, text: str, lands_in: str | None) -> _Failure:
    result = runtime.resolve(text)
    if result.verdict is Verdict.UNRECOGNIZED:
        return "error", f"{result.message} is expected to resolve, but is unrecognized"
    code = result.implementation
    name, _, category = (lands_in or "").strip().removesuffix(")").partition("(")
    missed = (step.class_name for step in result.steps if step.outcome == "missed")
    if code is None and not result.hooks and any(is_spelling_of(name, each) for each in missed):
        return "error", f"{result.message} is expected to land in {lands_in}, which lacks it"
    if code is None:
        return (
            "note",
            f"{result.message} is expected to resolve, but the verdict is {result.verdict}",
        )
    if is_spelling_of(name or code.class_name, code.class_name) and category in ("", code.category):
        return None
    return "error", f"{result.message} is expected to land in {lands_in}, but lands in {code}"


def _of_class(runtime: Runtime, name: str, protocol: str | None) -> _Failure:
    cls = runtime.get_class(name)
    if cls.missing or (cls.superclass and cls.disabled_by):
        return "error", f"{cls} is expected to exist, but it or a weakly linked ancestor is missing"
    conforms = protocol is None or runtime.conforms_to_protocol(cls, protocol.strip())
    if conforms is False:
        return "error", f"{cls} is expected to conform to {protocol}, but does not"
    if cls.external or conforms is None:
        return "note", f"the files cannot tell whether {cls} meets its expectation"
    return None


def _judge(
    runtime: Runtime, expected: Expectation, name: str, message: Message | None
) -> Iterator[Finding]:
    try:
        if expected.message:
            failure = _of_message(runtime, expected.message, expected.lands_in)
        else:
            failure = _of_class(runtime, name, expected.conforms_to)
    except UnknownNameError as error:
        failure = "error", f"{name} is expected to exist, but there is {error}"
    if failure:
        homes = [
            image for image, _ in runtime.program.classes_named(name)
        ] or runtime.program.images
        yield Finding(
            severity=failure[0],
            message=failure[1],
            class_name=name,
            kind=None if message is None else "class" if message.to_class else "instance",
            selector=message.selector if message else None,
            detail=expected.lands_in or expected.conforms_to,
            images=(homes[0].path,),
        )


def _find(context: Context) -> Iterator[Finding]:
    for expected in context.settings.expect:
        message = parse_message(expected.message) if expected.message else None
        name = message.class_name if message else (expected.class_name or "").strip()
        defining = [runtime for runtime in context.runtimes if runtime.program.classes_named(name)]
        for runtime in defining or context.runtimes[:1]:
            yield from _judge(runtime, expected, name, message)


RULE = Rule(
    "expectation",
    __doc__,
    "Mend the code, or the [[check.expect]] entry.",
    _find,
    once=True,
)
