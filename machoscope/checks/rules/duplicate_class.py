"""Two images of one program define a class of the same name."""

from collections import Counter
from collections.abc import Hashable, Iterator

from ...base.demangling import readable_name
from ...model.records import Class
from ..context import Context, Rule
from ..findings import Finding, Severity


def _layout(cls: Class) -> Hashable:
    ivars = tuple((ivar.name, ivar.type, ivar.offset, ivar.size) for ivar in cls.ivars)
    return cls.superclass_name, cls.instance_size, ivars


def _find(context: Context) -> Iterator[Finding]:
    program = context.program
    counts = Counter(name for image in program.images for name in set(image.all_classes.names))
    for name in sorted(name for name, count in counts.items() if count > 1):
        images, copies = zip(*program.classes_named(name), strict=True)
        if program.system_images.issuperset(images):
            continue
        names = [image.name for image in images]
        places = names if len(set(names)) == len(names) else [image.path for image in images]
        variants = len(set(map(_layout, copies)))
        yield Finding(
            severity=Severity.WARNING,
            message=f"{readable_name(name)} is defined in {' and '.join(places)}; "
            f"the layouts {'differ' if variants > 1 else 'are the same'}",
            class_name=name,
            count=len(images),
            variants=variants,
            images=tuple(image.path for image in images),
        )


RULE = Rule(
    "duplicate-class",
    __doc__,
    "Link the code into only one image, or rename one class.",
    _find,
)
