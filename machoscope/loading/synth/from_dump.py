"""Take a dump's images as the description of one."""

from collections.abc import Sequence
from typing import cast, get_args

from machoscope.base.errors import InputError
from machoscope.model.image import Image

from .blueprint import INSTALL_NAME, Arch, Blueprint


def blueprint_of(images: Sequence[Image], path: object) -> Blueprint:
    """Merge the images into one dylib's records. Raises InputError if a class is in two."""
    homes: dict[str, Image] = {}
    for image in images:
        for name in image.classes.names:
            if name in homes:
                where = f"{homes[name].name} and {image.name}"
                raise InputError(path, f"{name} is in both {where}; choose one with --image")
            homes[name] = image
    first = images[0]
    return Blueprint(
        arch=cast(Arch, first.arch) if first.arch in get_args(Arch) else "arm64",
        install_name=first.install_name or INSTALL_NAME,
        classes=[cls for image in images for cls in image.classes],
        categories=[category for image in images for category in image.categories],
        protocols=list({p.name: p for image in images for p in image.protocols}.values()),
        selector_refs=[selector for image in images for selector in image.selector_refs],
        class_refs=[ref for image in images for ref in image.class_refs if ref.name],
    )
