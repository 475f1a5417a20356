"""Make programs from a stored dump."""

import os
from collections.abc import Iterable

from ..base.diagnostics import Diagnostic
from ..base.files import read_text, reporting_os_errors
from ..containers.identify import HEAD_SIZE, looks_like_json
from ..model.program import Program
from ..store.reader import decode_dump
from ..system.sdk_file import read_sdk


def is_dump(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with reporting_os_errors(path), open(path, "rb") as file:
        return looks_like_json(file.read(HEAD_SIZE))


def restore(path: str, sdks: Iterable[str] = ()) -> list[Program]:
    dump = decode_dump(read_text(path), path)
    declarations = tuple(image for sdk in sdks for image in read_sdk(sdk, []))
    problems = tuple(Diagnostic(path, f"the dump is partial: {text}") for text in dump.problems)
    programs = []
    for batches in dump.programs:
        images = tuple(image for batch in batches for image in batch)
        by_leaf = {(i.install_name or i.file).rpartition("/")[2]: i for i in reversed(images)}
        libraries = {
            image: {
                d.name: by_leaf[leaf]
                for d in image.dependencies
                if (leaf := d.name.rpartition("/")[2]) in by_leaf
            }
            for image in images
        }
        batched = tuple(map(tuple, batches))
        programs.append(
            Program(images, batched, libraries, declarations=declarations, unreadable=problems)
        )
    return programs
