"""Resolve one message or a batch, and turn the verdicts into an exit code."""

from collections.abc import Collection, Iterator

import msgspec

from machoscope.api.runtime import engine_of
from machoscope.base.files import iter_script_lines, read_text_or_stdin, shown_path
from machoscope.errors import InputError, RequestError, UnknownNameError
from machoscope.model.messages import Message, parse_message
from machoscope.model.program import Program
from machoscope.model.resolution import Resolution, Verdict
from machoscope.runtime.explain import resolve
from machoscope.version import SCHEMA_VERSION

from . import documents, exits, output
from .render.resolution import iter_resolution, one_line
from .session import Session

Batch = list[tuple[int, Message]]


def exit_code_of(verdicts: Collection[Verdict]) -> int:
    if Verdict.UNRECOGNIZED in verdicts:
        return exits.NEGATIVE
    unsure = Verdict.DYNAMIC in verdicts or Verdict.EXTERNAL in verdicts
    return exits.UNDETERMINED if unsure else exits.SUCCESS


def resolve_one(session: Session, message: Message, image: str | None) -> int:
    runtime, cls = session.find_class(message.class_name, image)
    result = resolve(engine_of(runtime), cls, message, thorough=True)
    if not result.verdict.lands:
        result.notes += _iter_unlinked_answers(session, runtime.program, result)
    if session.as_json:
        session.print_json(**msgspec.to_builtins(result), arch=runtime.program.images[0].arch)
    else:
        output.show(iter_resolution(result, session.run_hooks))
    return exit_code_of([result.verdict])


def _iter_unlinked_answers(session: Session, program: Program, result: Resolution) -> Iterator[str]:
    """What was given but belongs to another program, and would have answered."""
    searched = {(step.class_name, step.kind) for step in result.steps}
    missing = result.external.class_name if result.external else None
    for image in (image for image in session.images if image not in program.images):
        apart = f"{image.path} ({image.arch}), which is not part of this program"
        if missing and image.classes.named(missing):
            yield f"A class {missing} is in {apart}."
        for category in image.categories:
            lists = {"instance": category.instance_methods, "class": category.class_methods}
            for kind, methods in lists.items():
                extends = (category.target.name, kind) in searched
                if extends and any(method.selector == result.selector for method in methods):
                    yield f"{category.full_name} has it, in {apart}."


def read_batch(path: str) -> Batch:
    batch = []
    for number, line in iter_script_lines(read_text_or_stdin(path)):
        try:
            batch.append((number, parse_message(line)))
        except RequestError as error:
            raise InputError(f"{shown_path(path)}:{number}", str(error)) from error
    if not batch:
        raise InputError(shown_path(path), "no message in it; write one -[Class selector] a line")
    return batch


def resolve_batch(session: Session, batch: Batch, path: str, image: str | None) -> int:
    for number, message in batch:
        try:
            session.find_class(message.class_name, image)
        except UnknownNameError as error:
            raise InputError(f"{shown_path(path)}:{number}", str(error)) from error
    verdicts: set[Verdict] = set()

    def iter_results() -> Iterator[Resolution]:
        for _, message in batch:
            runtime, cls = session.find_class(message.class_name)
            result = resolve(engine_of(runtime), cls, message)
            verdicts.add(result.verdict)
            yield result

    if session.as_json:
        output.write(b'{"schema_version": %d, "results": [\n' % SCHEMA_VERSION)
        documents.write_records(iter_results())
        output.write(b'\n], "diagnostics": [')
        documents.write_records(session.diagnostics)
        output.write(b"]}\n")
    else:
        output.show(map(one_line, iter_results()))
    return exit_code_of(verdicts)
