"""Collect the classes, categories and protocols from clang's syntax tree."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec import Raw, Struct

from machoscope.base.errors import RequestError

from .clang import Headers
from .sdk_file import DeclaredCategory, DeclaredClass, DeclaredProtocol, Framework, SdkFile

_KINDS = ("ObjCInterfaceDecl", "ObjCCategoryDecl", "ObjCProtocolDecl")
_NOT_IN_A_LIST = ("UnavailableAttr", "ObjCDirectAttr")
# A location names its file only when that differs from the last one printed.
_FILE = re.compile(rb'"offset": \d+,\s*"file": ("(?:[^"\\]|\\.)*")')
_LOST_SUPERCLASS = re.compile(r"'(\w+)',? (?:as )?superclass of '(\w+)'")
_MOST_ERRORS = 100


class _Reference(Struct):
    name: str | None = None


class _Node(Struct, rename="camel"):
    kind: str = ""
    name: str = ""
    mangled_name: str = ""
    instance: bool = False
    super: _Reference | None = None
    interface: _Reference | None = None
    protocols: list[_Reference] = []
    inner: list["_Node"] = []


class _Kind(Struct):
    kind: str = ""


class _Unit(Struct):
    inner: list[Raw] = []


def _iter_declarations(tree: bytes) -> Iterator[tuple[str, _Node]]:
    file = b'""'
    for raw in msgspec.json.decode(tree, type=_Unit).inner:
        text = bytes(raw)
        own_file = [file, *_FILE.findall(text, 0, text.find(b'"range"'))][-1]
        file = [file, *_FILE.findall(text)][-1]
        if msgspec.json.decode(text, type=_Kind).kind in _KINDS:
            node = msgspec.json.decode(text, type=_Node)
            yield _framework_of(msgspec.json.decode(own_file)), node


def _framework_of(header: str) -> str:
    folders = PurePosixPath(header).parents
    framework = next((folder.stem for folder in folders if folder.suffix == ".framework"), None)
    return framework or PurePosixPath(header).parent.name or "headers"


def _selectors(node: _Node, instance: bool) -> list[str]:
    """A declaration's selectors, with the accessors that its properties imply."""
    return [
        member.name
        for member in node.inner
        if member.kind == "ObjCMethodDecl"
        and member.instance == instance
        and not any(attribute.kind in _NOT_IN_A_LIST for attribute in member.inner)
    ]


def _lists(node: _Node) -> dict[str, Any]:
    return {
        "protocols": [adopted.name for adopted in node.protocols if adopted.name],
        "instance_methods": _selectors(node, True),
        "class_methods": _selectors(node, False),
    }


def _substance(node: _Node) -> int:
    """The number of members, which tells a definition from a `@class` or `@protocol` line."""
    return sum(not member.kind.endswith("Attr") for member in node.inner)


def _protocol(node: _Node, required: set[tuple[str, str]]) -> DeclaredProtocol:
    lists = _lists(node)
    for key in ("instance_methods", "class_methods"):
        lists[f"optional_{key}"] = [s for s in lists[key] if (node.name, s) not in required]
        lists[key] = [s for s in lists[key] if (node.name, s) in required]
    return DeclaredProtocol(name=node.name, **lists)


def describe_headers(headers: Headers, target: str | None) -> SdkFile:
    """Run clang, and group what the headers declare by framework."""
    tree, errors = headers.parse()
    classes: dict[str, tuple[str, _Node]] = {}
    protocols: dict[str, tuple[str, _Node]] = {}
    categories = []
    for home, node in _iter_declarations(tree):
        known = classes if node.kind == "ObjCInterfaceDecl" else protocols
        if node.kind == "ObjCCategoryDecl":
            categories.append((home, node))
        elif node.name not in known or _substance(node) >= _substance(known[node.name][1]):
            known[node.name] = home, node
    lost = {child: parent for parent, child in _LOST_SUPERCLASS.findall("\n".join(errors))}
    frameworks: dict[str, Framework] = {}

    def framework(name: str) -> Framework:
        return frameworks.setdefault(name, Framework(name=name))

    def runtime_name(name: str) -> str:
        symbol = classes[name][1].mangled_name if name in classes else ""
        return symbol.partition("OBJC_CLASS_$_")[2] or name

    for name, (home, node) in classes.items():
        parent = (node.super and node.super.name) or lost.get(name)
        if parent or _substance(node):
            superclass = runtime_name(parent) if parent else None
            declared = DeclaredClass(name=runtime_name(name), superclass=superclass, **_lists(node))
            framework(home).classes.append(declared)
    for home, node in categories:
        if extended := node.interface and node.interface.name:
            framework(home).categories.append(
                DeclaredCategory(name=node.name, class_name=runtime_name(extended), **_lists(node))
            )
    required = headers.required_selectors(list(protocols))
    for home, node in protocols.values():
        if node.protocols or _substance(node):
            framework(home).protocols.append(_protocol(node, required))
    if not frameworks:
        raise RequestError("the headers declare no Objective-C class, category or protocol")
    return SdkFile(
        target=target, frameworks=list(frameworks.values()), diagnostics=errors[:_MOST_ERRORS]
    )
