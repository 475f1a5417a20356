"""The program that images make together."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, groupby

from msgspec import Struct, field

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import UnknownNameError
from machoscope.base.text import NameSearch, counted, file_name, listed

from .demangling import readable_name, swift_spellings
from .image import Image
from .linking import FileType
from .records import Class


class Stub(Struct, frozen=True):
    """A library known only from a `.tbd` file."""

    install_name: str
    classes: frozenset[str]
    reexports: tuple[str, ...]


class Program(Struct, frozen=True, eq=False, dict=True):
    """Images that share one process, in the order in which dyld loads them.

    Each of `batches` arrives at once: the first at launch, and the others as if by `dlopen`.
    `libraries` gives the image behind each install name that an image uses, where it is loaded.
    """

    images: tuple[Image, ...]
    batches: tuple[tuple[Image, ...], ...] = ()
    libraries: dict[Image, dict[str, Image]] = field(default_factory=dict)
    absent_libraries: frozenset[str] = frozenset()
    system_images: frozenset[Image] = frozenset()
    declarations: tuple[Image, ...] = ()
    stubs: tuple[Stub, ...] = ()
    notes: tuple[str, ...] = ()
    unreadable: tuple[Diagnostic, ...] = ()
    files_read: tuple[str, ...] = ()
    system_classes: bool = True

    def __repr__(self) -> str:
        return f"<Program of {len(self.images)}: {', '.join(i.name for i in self.images[:3])}>"

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """What has proved unreadable so far. Lists are checked when they are first used."""
        return [*self.unreadable, *(entry for image in self.images for entry in image.diagnostics)]

    @property
    def own_images(self) -> list[Image]:
        """The images that were given, without those that came from a sysroot."""
        return [image for image in self.images if image not in self.system_images]

    @property
    def classes(self) -> list[Class]:
        """The class lists of the images that were given, one after another."""
        return [cls for image in self.own_images for cls in image.classes]

    def registration_order(self) -> list[Image]:
        """The images in the order in which the runtime takes them; later categories win.

        It takes each batch in reverse (`map_images_nolock`). An archive's members keep their
        order, which is how the linker would lay them out.
        """
        order: list[Image] = []
        for batch in self.batches or (self.images,):
            files = groupby(batch, lambda image: image.file if image.member else image)
            order += chain.from_iterable(reversed([list(members) for _, members in files]))
        return order

    def classes_named(self, name: str) -> list[tuple[Image, Class]]:
        """Every class that goes by `name`, mangled or as `Module.Name`, first registered first."""
        places = self._places.get(name) or self._places_by_spelling.get(name, [])
        return [(image, image.all_classes[index]) for image, index in places]

    @cached_property
    def _places(self) -> dict[str, list[tuple[Image, int]]]:
        places: dict[str, list[tuple[Image, int]]] = {}
        for image in self.registration_order():
            for name, index in image.all_classes.index_by_name.items():
                places.setdefault(name, []).append((image, index))
        return places

    @cached_property
    def _places_by_spelling(self) -> dict[str, list[tuple[Image, int]]]:
        spelled: dict[str, list[tuple[Image, int]]] = {}
        for name, places in self._places.items():
            for spelling in swift_spellings(name):
                spelled.setdefault(spelling, []).extend(places)
        return spelled

    def classes_like(self, name: str) -> list[str]:
        """What a name that no class has may have meant: it in a module, or a near one."""
        search, by_last_part = self._readable_names
        return by_last_part.get(name.rpartition(".")[2]) or search.near(name)

    @cached_property
    def _readable_names(self) -> tuple[NameSearch, dict[str, list[str]]]:
        names = list(map(readable_name, self._places))
        by_last_part: dict[str, list[str]] = {}
        for name in names:
            by_last_part.setdefault(name.rpartition(".")[2], []).append(name)
        return NameSearch(names), by_last_part

    @cached_property
    def by_install_name(self) -> dict[str | None, Image]:
        """The images by their install names. Of two with one name, the first loaded wins."""
        return {image.install_name: image for image in reversed(self.images)}

    @cached_property
    def launch_images(self) -> frozenset[Image]:
        """The images that are loaded before `main`. Without an executable, any may be."""
        if self.batches and self.images[0].file_type == FileType.EXECUTABLE:
            return frozenset(self.batches[0])
        return frozenset(self.images)

    def has_unseen_clients(self, image: Image) -> bool:
        """Whether code that was not given may use its exports: of a library alone, or a plug-in."""
        return self.images[0].file_type != FileType.EXECUTABLE or image not in self.launch_images

    def libraries_not_given(self) -> list[str]:
        """The file names of the program's own libraries that are linked, but were not read."""
        names = (
            file_name(dependency.name)
            for image in self.own_images
            for dependency in image.dependencies
            if dependency.is_bundled and dependency.name not in self.libraries.get(image, ())
        )
        return list(dict.fromkeys(names))

    def find_class(self, name: str) -> Class:
        """The class that the runtime knows by `name`. Raises UnknownNameError."""
        if found := self.classes_named(name):
            return found[0][1]
        raise unknown_class(name, [self])


def unknown_class(
    name: str, programs: Sequence[Program], partial: bool = False
) -> UnknownNameError:
    """The error for a class that no program has, with where it was sought and near names."""
    images = [image for program in programs for image in program.images]
    near = next(filter(None, (program.classes_like(name) for program in programs)), [])
    files = list(dict.fromkeys(image.file for image in images))
    where = files[0] if len(files) == 1 else counted(len(files), "image")
    where = "what could be read" if partial else where
    if name.lstrip("_").startswith(("NS", "UI")) and programs[0].system_classes:
        where += f", or among the public classes of {images[0].platform or 'its platform'}"
    elif name.lstrip("_").startswith(("NS", "UI")):
        where += " (system classes need --sdk or --sysroot)"
    elif unread := programs[0].libraries_not_given():
        where += f" (linked, but not given: {listed(unread, 3)})"
    return UnknownNameError(f"no class {name} in {where}", near)
