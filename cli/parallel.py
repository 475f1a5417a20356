"""Encode the images of a dump, on several cores where that pays.

Only `dump` can share its work out: other commands need the records in one process, and sending
a record back costs as much as reading it.
"""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from machoscope.base.diagnostics import Diagnostic
from machoscope.model.program import Image
from machoscope.store.writer import image_record

from .documents import iter_encoded

# Below this much work beside the largest image, starting workers costs more than it saves.
_CLASSES_WORTH_SHARING = 1000
_MOST_WORKERS = 8
_DEPTH_IN_DUMP = 2
_inherited_images: Sequence[Image] = ()


def iter_image_documents(images: Sequence[Image]) -> Iterator[object]:
    workers = _worker_count(images)
    if workers > 1:
        # A sandbox may allow no processes, or kill one. This process can still do it all.
        with suppress(OSError, RuntimeError):
            yield from _share_out(images, workers)
            return
    yield from map(image_record, images)


def _share_out(images: Sequence[Image], workers: int) -> list[msgspec.Raw]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (images,)) as pool:
        share = 1 + len(images) // (16 * workers)
        results = list(pool.map(_encode_inherited, range(len(images)), chunksize=share))
    for image, (_, diagnostics) in zip(images, results, strict=True):
        image.log.extend(diagnostics)
    return [msgspec.Raw(encoded) for encoded, _ in results]


def _worker_count(images: Sequence[Image]) -> int:
    sizes = [len(image.classes) for image in images]
    # Workers inherit the loaded images by forking, which macOS does not make safe.
    if sys.platform != "linux" or sum(sizes) - max(sizes) < _CLASSES_WORTH_SHARING:
        return 1
    return min(len(os.sched_getaffinity(0)), len(images), _MOST_WORKERS)


def _start_worker(images: Sequence[Image]) -> None:
    global _inherited_images
    _inherited_images = images
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports an interruption


def _encode_inherited(index: int) -> tuple[bytes, list[Diagnostic]]:
    image = _inherited_images[index]
    return b"".join(iter_encoded(image_record(image), _DEPTH_IN_DUMP)), list(image.log)
