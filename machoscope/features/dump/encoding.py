"""Encode a whole dump, on several cores where that pays.

Other commands need the records in one process, and sending a record back costs as much as
reading it.
"""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from machoscope.base.cache import Cache
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.workers import SharedJobs
from machoscope.formats.documents import encode_json
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.model import Contents, MachO
from machoscope.formats.objc.image import read_image
from machoscope.formats.stored.schema import Dump
from machoscope.formats.stored.writer import batches_of, class_record, image_record, links_of
from machoscope.loading.mapped import spaces_of
from machoscope.model.image import Image
from machoscope.model.program import Program

# With fewer, starting a helper costs more than it saves.
_CLASSES_PER_HELPER = 2000
_CLASSES_PER_JOB = 100

# No string can hold these, since JSON escapes a line break.
_INDENT = b"\n      "
_CLASSES = _INDENT + b'"classes": ['
_OPENING, _CLOSING = b"[\n  [\n    [\n      [", b"\n      ]\n    ]\n  ]\n]"

_Span = tuple[int, int]


def encode_dump(
    programs: Sequence[Program], diagnostics: Callable[[], list[Diagnostic]]
) -> list[bytes]:
    """The programs as JSON. `diagnostics` is asked last, since reading records may add some."""
    images = list(dict.fromkeys(image for program in programs for image in program.own_images))
    numbers = {image: number for number, image in enumerate(images)}
    spaces = {image: space for program in programs for image, space in spaces_of(program).items()}
    classes = [_encoded_classes(image, spaces.get(image)) for image in images]
    dump = Dump(
        images=[image_record(image, []) for image in images],
        programs=[batches_of(program, numbers) for program in programs],
        links=[links_of(program, numbers) for program in programs],
    )
    dump.diagnostics = diagnostics()
    first, *others = encode_json(dump).split(_CLASSES + b"]")
    parts = [first]
    for spans, following in zip(classes, others, strict=True):
        listed = [part for span in spans for part in (b",", span)][1:]
        parts += (_CLASSES, *listed, _INDENT * bool(spans), b"]", following)
    return parts


def cache_entry(programs: Sequence[Program]) -> tuple[Cache, str] | None:
    """Where their dump is kept: under all that it depends on, the paths and the links too."""
    images = list(dict.fromkeys(image for program in programs for image in program.images))
    store = images[0].cache.store
    if store is None or any(program.declarations or program.stubs for program in programs):
        return None
    numbers = {image: number for number, image in enumerate(images)}
    described = (
        [(image.path, image.member, image.cache.key) for image in images],
        [(batches_of(p, numbers), links_of(p, numbers), p.system_classes) for p in programs],
        [[numbers[image] for image in program.own_images] for program in programs],
    )
    return store, f"{store.key(msgspec.json.encode(described))}.dump"


def _encoded_classes(image: Image, space: AddressSpace | None) -> list[bytes]:
    """The image's classes, several to an item."""

    def take_over(result: bytes) -> bytes:
        """Take a helper's records, within one list budget: overlapping lists are damage."""
        span, list_bytes, records = msgspec.msgpack.decode(result, type=tuple[_Span, int, bytes])
        if space is None or list_bytes > space.list_budget:
            return _encode_classes(image, span)
        space.list_budget -= list_bytes
        return records

    count = len(image.classes)
    jobs = SharedJobs([(n, n + _CLASSES_PER_JOB) for n in range(0, count, _CLASSES_PER_JOB)])
    if space and not image.diagnostics:
        prepare = partial(_prepare_helper, space.macho)
        jobs.call_for_help(prepare, space.stored, count // _CLASSES_PER_HELPER)
    len(image.symbols.classes)  # the exports are read while the helpers have work too
    return list(jobs.iter_results(partial(_encode_classes, image), take_over))


def _encode_classes(image: Image, span: _Span) -> bytes:
    """They are nested as deep as in the dump, so that they come out with its indentation."""
    records = [class_record(cls, image) for cls in image.classes[slice(*span)]]
    return encode_json([[[records]]])[len(_OPENING) : -len(_CLOSING)]


def _prepare_helper(macho: MachO, contents: Contents) -> Callable[[_Span], bytes | None]:
    image, space = read_image(contents, "", macho=macho)

    def encode(span: _Span) -> bytes | None:
        budget = space.list_budget
        records = _encode_classes(image, span)
        if image.diagnostics:
            return None
        return msgspec.msgpack.encode((span, budget - space.list_budget, records))

    return encode
