"""What a program does to the runtime: its launch code, its swizzles and its categories."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import asdict, replace

from machoscope.analysis.calls.swizzles import iter_distinct_changes
from machoscope.analysis.infer.sites import ImageSites
from machoscope.model.image import Image, Origin
from machoscope.model.resolution import Implementation
from machoscope.runtime.engine import Engine
from machoscope.runtime.loading import iter_dependencies_first
from machoscope.runtime.lookup import iter_candidates
from machoscope.workspace.code import Code

from .report import LaunchCode, LaunchKind, Swizzle, SystemCategory, site_at


def iter_launch_code(engine: Engine, code: Code) -> Iterator[LaunchCode]:
    """An image's `+load`s run before its initializers. An archive counts as one image."""
    loads: dict[str | None, list[Implementation]] = {}
    for method in engine.load_order():
        loads.setdefault(method.image, []).append(method)
    own = set(engine.program.own_images)
    ordered = (image for image in iter_dependencies_first(engine.program) if image in own)
    for _, group in groupby(ordered, lambda image: image.file):
        images = list(group)
        for image in images:
            for method in loads.get(image.path, ()):
                site = replace(site_at(code, image, method.imp or 0), function=str(method))
                yield LaunchCode(**asdict(site), kind=LaunchKind.LOAD)
        for image in images:
            for address in image.initializers:
                site = site_at(code, image, address)
                yield LaunchCode(**asdict(site), kind=LaunchKind.INITIALIZER)


def iter_swizzles(code: Code, program: Sequence[ImageSites]) -> Iterator[Swizzle]:
    for change in iter_distinct_changes(program):
        site = site_at(code, change.place.sites.text.image, change.place.address)
        for holder in change.method.holders or (None,):
            yield Swizzle(
                **asdict(site),
                change=change.change,
                class_name=holder.name if holder else None,
                kind=holder.cls.kind if holder and holder.cls else None,
                selector=change.method.selector,
                replacement=change.replacement.selector,
                certain=change.is_certain,
            )


def iter_system_categories(engine: Engine, image: Image) -> Iterator[SystemCategory]:
    for category in image.categories:
        cls = engine.registry.follow(category.target, image)
        of_a_library = (category.target.library or "").startswith("@")
        if (cls.compiled and cls.image not in engine.program.system_images) or of_a_library:
            continue
        methods, overrides = [], []
        sides = (cls.metaclass, category.class_methods), (cls, category.instance_methods)
        for isa, listed in sides:
            for selector in (method.selector for method in listed):
                methods.append(isa.kind.sign + selector)
                origins = {other.origin for other in iter_candidates(isa, selector)}
                if selector != "load" and origins - {Origin.BINARY}:
                    overrides.append(methods[-1])
        yield SystemCategory(
            image=image.path,
            address=category.address,
            class_name=cls.name,
            name=category.name,
            methods=methods,
            overrides=overrides,
        )
