"""NSObject, NSProxy and Swift's root class, from the data file beside this module."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from machoscope.model.class_table import ClassTable
from machoscope.model.flags import RO_ROOT
from machoscope.model.image import Image, Origin
from machoscope.model.records import Category, Class, ClassRef, Method


def _lists(entry: dict[str, Any]) -> tuple[tuple[Method, ...], tuple[Method, ...]]:
    words = entry["methods"].split()
    instance, of_class = (tuple(Method(w[1:]) for w in words if w[0] == sign) for sign in "-+")
    return instance, of_class


def _root_class(name: str, entry: dict[str, Any]) -> Class:
    return Class(name, None, *_lists(entry), protocols=entry["protocols"], flags=RO_ROOT)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("roots.toml").read_text(encoding="utf-8"))


@cache
def swift_root(name: str) -> tuple[Class, Image]:
    """The root of the Swift classes that descend from no Objective-C class, under either name."""
    entry = _data()["swift"]
    record = _root_class(name, entry)
    return record, Image(file=entry["library"], origin=Origin.BUILT_IN, file_type=Origin.BUILT_IN)


@cache
def root_images() -> tuple[Image, ...]:
    """Built-in images with NSObject, NSProxy and their libraries' categories."""
    data = _data()
    return tuple(
        Image(
            file=root["library"],
            origin=Origin.BUILT_IN,
            file_type=Origin.BUILT_IN,
            all_classes=ClassTable.of([_root_class(root["name"], root)]),
            categories=tuple(
                Category(entry["name"], ClassRef(entry["class"]), *_lists(entry))
                for entry in data["categories"]
                if entry["library"] == root["library"]
            ),
        )
        for root in data["classes"]
    )
