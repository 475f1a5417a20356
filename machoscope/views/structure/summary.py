"""The facts that `info` gives about an image."""

from typing import Any

from ...model.lazy import stated_length
from ...model.program import Image
from ...model.records import Category, Class
from ...store.writer import image_identity


def summarize(image: Image) -> dict[str, Any]:
    assert image.space is not None
    macho = image.space.macho
    owners: list[Class | Category] = [*image.classes, *image.categories]
    lists = [
        methods for owner in owners for methods in (owner.instance_methods, owner.class_methods)
    ]
    return image_identity(image) | {
        "slices": [
            dict(zip(("arch", "offset", "size"), piece, strict=True)) for piece in image.slices
        ],
        "file_type": image.file_type,
        "install_name": image.install_name,
        "platform": image.platform,
        "minimum_os": macho.minimum_os,
        "sdk": macho.sdk,
        "uuid": macho.uuid,
        "encrypted": macho.encrypted is not None,
        "fixup_format": image.space.fixups.name,
        "dependencies": image.dependencies,
        "rpaths": image.rpaths,
        "counts": {
            "classes": len(image.classes),
            "swift_classes": sum(cls.swift for cls in image.classes),
            "categories": len(image.categories),
            "protocols": len(image.protocols),
            "methods": sum(map(stated_length, lists)),
            "selector_refs": len(image.selector_refs),
        },
    }
