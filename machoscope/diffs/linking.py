"""What a client binds to by symbol, and so needs before any message is sent."""

from collections.abc import Iterator

from ..model.program import Image, Program
from ..objc.classes import CLASS_SYMBOL, IVAR_SYMBOL
from ..runtime.classes import RuntimeClass
from .changes import Change
from .methods import Version


def exports_ivar(cls: RuntimeClass, name: str) -> bool | None:
    """A @public or @protected ivar has a symbol. None where the image is no library."""
    exports = cls.image.exports if cls.image else None
    return None if exports is None else f"{IVAR_SYMBOL}{cls.name}.{name}" in exports()


def iter_export_changes(old: Version, new: Version) -> Iterator[Change]:
    was, now, symbol = old.cls.image, new.cls.image, CLASS_SYMBOL + old.cls.name
    if not (was and now and was.exports and now.exports and symbol in was.exports()):
        return
    # Clients name the old library. If that is gone, the whole library was renamed.
    program = new.runtime.program
    moved = was.install_name != now.install_name
    named = (image for image in program.images if image.install_name == was.install_name)
    home = next(named, now) if moved else now
    if not any(i.exports and symbol in i.exports() for i in _with_reexports(home, program)):
        message = f"{home.name} no longer exports class {old.cls}"
        message += f", which is now in {now.name}" * (home is not now)
        yield Change("class-unexported", old.cls.name, message, breaking=True)


def _with_reexports(first: Image, program: Program) -> list[Image]:
    images = [first]
    for image in images:
        found = program.libraries.get(image, {})
        passed_on = (found.get(d.name) for d in image.dependencies if d.kind == "reexport")
        images += [library for library in passed_on if library and library not in images]
    return images
