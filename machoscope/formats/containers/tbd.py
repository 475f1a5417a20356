"""Read text stubs, versions 3 to 5. They tell which library exports a class, and no more."""

from collections.abc import Iterator
from typing import Any

import msgspec

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_STUB_BYTES, MIB
from machoscope.model.architectures import family
from machoscope.model.linking import CLASS_SYMBOL
from machoscope.model.program import Stub

_YAML_TAGS = ("!tapi-tbd", "!tapi-tbd-v3")
_MAX_DEPTH = 16


def parse_stubs(raw: bytes, arch: str) -> list[Stub]:
    """The libraries in one file: the first is its own, the rest are inlined re-exports."""
    if len(raw) > MAX_STUB_BYTES:
        raise FormatError(f"a text stub larger than the limit of {MAX_STUB_BYTES // MIB} MiB")
    try:
        text = raw.decode("utf-8-sig")
        parse = _from_json if text.lstrip().startswith("{") else _from_yaml
        stubs = list(parse(text, arch))
    except (KeyError, IndexError) as error:
        raise FormatError(f"a text stub that lacks {error}") from error
    except (ValueError, TypeError, AttributeError, RecursionError, msgspec.DecodeError) as error:
        raise FormatError(f"not a readable text stub: {error}") from error
    if not stubs:
        raise FormatError("a text stub that describes no library")
    return stubs


def _entries_for_arch(entries: list[dict[str, Any]], arch: str) -> Iterator[dict[str, Any]]:
    for entry in entries:
        targets = entry.get("targets") or entry.get("archs") or [arch]
        if any(family(target.partition("-")[0]) == family(arch) for target in targets):
            yield entry


def _stub(name: Any, classes: list[Any], symbols: list[Any], reexports: list[Any]) -> Stub:
    classes += [s.removeprefix(CLASS_SYMBOL) for s in symbols if s.startswith(CLASS_SYMBOL)]
    return msgspec.convert({"install_name": name, "classes": classes, "reexports": reexports}, Stub)


def _from_yaml(text: str, arch: str) -> Iterator[Stub]:
    import yaml

    # The base loader keeps `NO` and `1.10` as text, and ignores the document's tag.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                raise ValueError("it uses aliases or deep nesting, which no stub does")
            at_top = depth == 1 and isinstance(event, yaml.MappingStartEvent)
            if at_top and getattr(event, "tag", None) not in _YAML_TAGS:
                raise ValueError("only versions 3 to 5 are supported")
        documents = list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    for document in documents:
        exports = document.get("exports", []) + document.get("reexports", [])
        entries = list(_entries_for_arch(exports, arch))
        libraries = _entries_for_arch(document.get("reexported-libraries", []), arch)
        yield _stub(
            document["install-name"],
            [name for entry in entries for name in entry.get("objc-classes", [])],
            [name for entry in entries for name in entry.get("symbols", [])],
            [name for entry in entries for name in entry.get("re-exports", [])]
            + [name for entry in libraries for name in entry["libraries"]],
        )


def _from_json(text: str, arch: str) -> Iterator[Stub]:
    document = msgspec.json.decode(text)
    if document["tapi_tbd_version"] != 5:
        raise ValueError("only versions 3 to 5 are supported")
    for library in (document["main_library"], *document.get("libraries", [])):
        symbols = library.get("exported_symbols", []) + library.get("reexported_symbols", [])
        data = [entry.get("data", {}) for entry in _entries_for_arch(symbols, arch)]
        reexported = _entries_for_arch(library.get("reexported_libraries", []), arch)
        yield _stub(
            library["install_names"][0]["name"],
            [name for entry in data for name in entry.get("objc_class", [])],
            [name for entry in data for name in entry.get("global", [])],
            [name for entry in reexported for name in entry["names"]],
        )
