"""Find what an imported class is bound to, by the two-level namespace."""

from functools import cached_property

from machoscope.model.image import Image, Origin
from machoscope.model.linking import DependencyKind, FileType
from machoscope.model.program import Program, Stub
from machoscope.model.records import Class, ClassRef


class ImportResolver:
    """Binds class references across a program's images, as dyld would."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._stubs = {stub.install_name: stub for stub in program.stubs}
        self._definitions: dict[tuple[ClassRef, Image], tuple[Image, Class] | None] = {}

    def definition(self, reference: ClassRef, user: Image) -> tuple[Image, Class] | None:
        """The loaded image and class that a reference in `user` binds to, if any."""
        if (reference, user) not in self._definitions:
            found = ((i, _exported(i, reference)) for i in self._providers(reference, user))
            self._definitions[reference, user] = next(((i, c) for i, c in found if c), None)
        return self._definitions[reference, user]

    def _providers(self, reference: ClassRef, user: Image) -> list[Image]:
        if reference.library and reference.symbol:
            # A class of the same name in any other image is a different class.
            return self._with_reexports(reference.library, user)[0]
        if reference.symbol and reference.symbol.startswith("_$"):
            return list(self._program.images)  # a Swift symbol may not spell the runtime's name
        by_name = self._images_by_class.get(reference.name or "", [])
        if user.origin is Origin.SYSTEM:  # a program's namesake is no superclass of Apple's classes
            return [image for image in by_name if image in self._program.system_images]
        if reference.symbol and reference.address is not None:
            # What `dlopen` loaded apart from the user may be hidden from a flat lookup.
            visible = {self._batch_numbers[user]}
            if self._program.images[0].file_type == FileType.EXECUTABLE:
                visible.add(0)
            return [image for image in by_name if self._batch_numbers[image] in visible]
        return sorted(by_name, key=lambda image: image is not user)

    @cached_property
    def _batch_numbers(self) -> dict[Image, int]:
        batches = self._program.batches or (self._program.images,)
        return {image: number for number, batch in enumerate(batches) for image in batch}

    @cached_property
    def _images_by_class(self) -> dict[str, list[Image]]:
        index: dict[str, list[Image]] = {}
        for image in self._program.images:
            for name in image.all_classes.names:
                index.setdefault(name, []).append(image)
        return index

    def _with_reexports(self, library: str, user: Image) -> tuple[list[Image], list[str]]:
        """The library and those that it re-exports: the loaded ones, and the names of the rest."""
        images: dict[Image, None] = {}
        unseen = []
        pending = [(library, user)]
        for name, loader in pending:
            image = self._program.libraries.get(loader, {}).get(name)
            image = image or (loader if name == loader.install_name else None)
            if image is None:
                unseen.append(name)
            elif image not in images:
                images[image] = None
                pending += [
                    (d.name, image) for d in image.dependencies if d.kind is DependencyKind.REEXPORT
                ]
        return list(images), unseen

    def is_missing(self, reference: ClassRef, user: Image) -> bool:
        """Whether the files show that a class without a `definition` does not exist."""
        if not (reference.library and reference.symbol) or self._program.unreadable:
            return False
        images, unseen = self._with_reexports(reference.library, user)
        if any(image.diagnostics for image in images):
            return False
        if any(reference.symbol in image.symbols.classes for image in images):
            return False
        return all(name in self._program.absent_libraries for name in unseen)

    def unseen_library(self, reference: ClassRef, user: Image) -> str | None:
        """The bound library or, if that is loaded, the likeliest that it re-exports."""
        unseen = self._with_reexports(reference.library, user)[1] if reference.library else []
        return min(unseen, key=lambda name: name.startswith("/"), default=reference.library)

    def exporting_library(self, name: str, bound_to: str | None) -> str | None:
        """Where text stubs say that a class lives; else the library that it is bound to."""
        pending = [bound_to] if bound_to else list(self._stubs)
        for install_name in pending:
            stub: Stub | None = self._stubs.get(install_name)
            if stub and name in stub.classes:
                return install_name
            pending += [other for other in (stub.reexports if stub else ()) if other not in pending]
        return bound_to


def _exported(image: Image, reference: ClassRef) -> Class | None:
    if reference.symbol:
        exported = image.exported_class(reference.symbol)
        if exported is None and reference.symbol.startswith("_$s"):  # Swift may export only a stub
            return image.exported_class(reference.symbol.removesuffix("N") + "Ms")
        return exported
    return image.all_classes.named(reference.name or "")
