"""Find the function that a method's name, a symbol or an address stands for."""

from collections.abc import Sequence
from typing import NamedTuple

from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.base.errors import RequestError, UnknownNameError
from machoscope.base.text import listed, near_names, parse_address
from machoscope.loading.mapped import space_of
from machoscope.model.image import Image, Origin
from machoscope.model.messages import looks_like_message, parse_message
from machoscope.model.resolution import Implementation
from machoscope.workspace.programs import Workspace

_MOST_IMAGES_NAMED = 4


class Place(NamedTuple):
    """An address in code. The linker may fold several methods into one, so `name` says which."""

    image: Image
    address: int
    name: str | None = None


def find_function(workspace: Workspace, what: str | int, image: str | None) -> Place:
    """Costs no analysis of the code, so that a mistake is told at once."""
    images = workspace.images_named(image)
    if isinstance(what, int):
        return _at_address(workspace, images, what)
    what = what.strip()
    # A block's symbol has its method's name inside.
    if what.startswith(("-", "+")) and what.endswith("]") and looks_like_message(what):
        return _of_method(workspace, what, image)
    if places := _of_symbol(workspace, images, what):
        return _only(places, what)
    address = parse_address(what)
    # A word such as `add` is hexadecimal too.
    if address is not None and any(character.isdigit() for character in what):
        return _at_address(workspace, images, address)
    raise _unknown_symbol(workspace, images, what)


def _text_of(workspace: Workspace, image: Image) -> CodeSection:
    return CodeSection(image, space_of(workspace.homes[image], image))


def _only(places: Sequence[Place], what: str) -> Place:
    names = list(dict.fromkeys(place.image.path for place in places))
    if len(names) > 1:
        choices = listed(names, _MOST_IMAGES_NAMED)
        raise RequestError(f"{what} is in several images; choose with --image: {choices}")
    if len(places) > 1:
        choices = listed([f"{place.address:#x}" for place in places], _MOST_IMAGES_NAMED)
        raise RequestError(f"several functions are named {what}; give an address: {choices}")
    return places[0]


def _at_address(workspace: Workspace, images: Sequence[Image], address: int) -> Place:
    places = [
        Place(image, address)
        for image in images
        if _text_of(workspace, image).function_at(address) is not None
    ]
    if not places:
        raise RequestError(f"no function holds {address:#x}; give an unslid address in the code")
    return _only(places, f"{address:#x}")


def _of_symbol(workspace: Workspace, images: Sequence[Image], name: str) -> list[Place]:
    for spelling in (name, f"_{name}"):
        places = []
        for image in images:
            symbols = space_of(workspace.homes[image], image).symbols
            addresses = {symbol.value for symbol in symbols.defined if symbol.name == spelling}
            exported = symbols.exported_address(spelling)
            if exported is not None:
                addresses.add(exported)
            places += [Place(image, address, spelling) for address in sorted(addresses)]
        in_code = [
            place
            for place in places
            if _text_of(workspace, place.image).function_at(place.address) is not None
        ]
        if in_code:
            return in_code
        if places:
            raise RequestError(f"{spelling} is at {places[0].address:#x}, which no function holds")
    return []


def _unknown_symbol(workspace: Workspace, images: Sequence[Image], name: str) -> Exception:
    defined: list[str] = []
    for image in images:
        symbols = space_of(workspace.homes[image], image).symbols
        if {name, f"_{name}"} & set(symbols.imported_names()):
            return RequestError(f"{name} is imported, so its code is not in {image.name}")
        defined += (symbol.name for symbol in symbols.defined)
    if near := near_names(name, defined):
        return UnknownNameError(f"no function {name}", near)
    return UnknownNameError(f"no function {name}; give -[Class selector], a symbol or an address")


def _of_method(workspace: Workspace, what: str, image: str | None) -> Place:
    method = method_named(workspace, what, image)
    if method.framework or method.origin is Origin.BUILT_IN:
        library = method.framework or "the runtime"
        raise RequestError(f"{method} is Apple's, and its code is in {library}")
    home = next((each for each in workspace.homes if each.path == method.image), None)
    if home is None or method.imp is None:
        raise RequestError(f"{method} has no code in the files that were given")
    if _text_of(workspace, home).function_at(method.imp) is None:
        raise RequestError(f"{method} is at {method.imp:#x}, where there is no code to read")
    if str(method) != what:
        workspace.notes.append(f"{what} lands on {method}")
    return Place(home, method.imp, str(method))


def method_named(workspace: Workspace, what: str, image: str | None = None) -> Implementation:
    """The method that the message reaches, or the one that it names by its category."""
    message = parse_message(what)
    try:
        engine, cls = workspace.find_class(message.class_name, image)
    except UnknownNameError:  # the image may hold only a category of the class
        engine, cls = workspace.find_class(message.class_name)
    result = engine.resolve(cls, message, thorough=True)
    if result.implementation is None:
        raise UnknownNameError(f"no method {result.message}", result.suggestions)
    candidates = [result.implementation, *result.shadowed]
    if image is not None:
        paths = {each.path for each in workspace.images_named(image)}
        candidates = [method for method in candidates if method.image in paths]
        if not candidates:
            raise RequestError(f"{image} does not hold the code of {result.implementation}")
    return next((method for method in candidates if str(method) == what.strip()), candidates[0])
