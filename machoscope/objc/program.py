"""Images, and the program that they make together."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec import Struct, field

from ..diagnostics import Diagnostic, DiagnosticLog
from ..macho.address_space import AddressSpace
from ..macho.model import Dependency
from .class_table import ClassTable
from .model import Category, Class, ClassRef, ImageInfo, Protocol


class Image(Struct, frozen=True, eq=False, kw_only=True):
    """One slice of one Mach-O file, or one member of an archive."""

    file: str
    member: str | None = None
    arch: str = "arm64"
    pointer_size: int = 8
    file_type: str = "dylib"
    platform: str | None = None
    install_name: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    rpaths: tuple[str, ...] = ()
    classes: ClassTable = field(default_factory=lambda: ClassTable.of(()))
    categories: Sequence[Category] = ()
    protocols: Sequence[Protocol] = ()
    non_lazy_classes: Sequence[Class] = ()
    non_lazy_categories: Sequence[Category] = ()
    selector_refs: Sequence[str] = ()
    class_refs: Sequence[ClassRef] = ()
    info: ImageInfo | None = None
    log: DiagnosticLog = field(default_factory=lambda: DiagnosticLog("model"))
    space: AddressSpace | None = None

    def __repr__(self) -> str:
        return f"<Image {self.path} ({self.arch})>"

    @property
    def path(self) -> str:
        """The file, followed by an archive member's name in parentheses."""
        return member_path(self.file, self.member)

    @property
    def name(self) -> str:
        return member_path(PurePath(self.file).name, self.member)

    def file_offset(self, address: int) -> int:
        """Where a record's `address` lies in `file`, counting any fat or archive header."""
        if self.space is None:
            raise ValueError("this image was not read from a file")
        return self.space.slice_offset + self.space.regions.file_offset(address)

    def exported_class(self, symbol: str) -> Class | None:
        address = self.space.symbols.exported_address(symbol) if self.space else None
        return None if address is None else self.classes.at(address)


def member_path(file: str, member: str | None) -> str:
    return f"{file}({member})" if member else file


class Program(Struct, frozen=True, eq=False):
    """Images that share one process, in the order in which dyld loads them."""

    images: tuple[Image, ...]
    notes: tuple[str, ...] = ()
    unreadable: tuple[Diagnostic, ...] = ()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """What has proved unreadable so far. Lists are checked when they are first used."""
        return [*self.unreadable, *(entry for image in self.images for entry in image.log)]
