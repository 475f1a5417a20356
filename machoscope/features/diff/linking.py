"""What a client binds to by symbol, and so needs before any message is sent."""

from collections.abc import Iterator

from machoscope.model.image import Image
from machoscope.model.linking import CLASS_SYMBOL, IVAR_SYMBOL, DependencyKind
from machoscope.model.program import Program
from machoscope.runtime.classes import RuntimeClass

from .changes import Change, ChangeKind
from .methods import Version


def exports_ivar(cls: RuntimeClass, name: str) -> bool | None:
    """Whether the ivar has a symbol, as a @public or @protected one does.

    None outside a library.
    """
    exports = cls.image.symbols.exports if cls.image else None
    return None if exports is None else f"{IVAR_SYMBOL}{cls.name}.{name}" in exports


def _exports(image: Image, symbol: str) -> bool:
    return symbol in (image.symbols.exports or ())


def iter_export_changes(old: Version, new: Version) -> Iterator[Change]:
    """The change, if the library that clients link no longer exports the class's symbol."""
    was, now, symbol = old.cls.image, new.cls.image, CLASS_SYMBOL + old.cls.name
    if not (was and now and _exports(was, symbol)) or now.symbols.exports is None:
        return
    # Clients name the old library. If that is gone, the whole library was renamed.
    program = new.engine.program
    moved = was.install_name != now.install_name
    home = program.by_install_name.get(was.install_name, now) if moved else now
    if not any(_exports(image, symbol) for image in with_reexports(home, program)):
        message = f"{home.name} no longer exports class {old.cls}"
        if home is not now:
            message += f", which is now in {now.name}"
        yield Change(
            ChangeKind.CLASS_UNEXPORTED,
            old.cls.name,
            message,
            breaking=True,
            library=was.install_name,
        )


def with_reexports(first: Image, program: Program) -> list[Image]:
    """The image, then each loaded library that it re-exports, at any depth."""
    images = [first]
    for image in images:
        found = program.libraries.get(image, {})
        passed_on = (
            found.get(d.name) for d in image.dependencies if d.kind is DependencyKind.REEXPORT
        )
        images += [library for library in passed_on if library and library not in images]
    return images
