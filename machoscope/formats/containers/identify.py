"""Tell what a file is by its first bytes."""

from enum import Enum, auto

from machoscope.formats.macho.header import BIG_ENDIAN_MAGICS, POINTER_SIZE_BY_MAGIC

HEAD_SIZE = 512
FAT_MAGICS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_FIRST_JAVA_VERSION = 45
# By magic number, the module of the standard library that inflates it.
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


class Kind(Enum):
    """The file formats that a scan tells apart."""

    MACHO = auto()
    FAT = auto()
    ARCHIVE = auto()
    BITCODE = auto()
    ZIP = auto()
    TAR = auto()
    STUB = auto()
    LFS_POINTER = auto()
    OTHER = auto()


BINARY_KINDS = (Kind.MACHO, Kind.FAT, Kind.ARCHIVE)

_KINDS = (
    ((*POINTER_SIZE_BY_MAGIC, *BIG_ENDIAN_MAGICS), Kind.MACHO),
    (FAT_MAGICS, Kind.FAT),
    ((b"!<arch>\n",), Kind.ARCHIVE),
    ((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"), Kind.BITCODE),
    ((b"PK\x03\x04", b"PK\x05\x06"), Kind.ZIP),
    ((b"version https://git-lfs",), Kind.LFS_POINTER),
)
_GIVE_APPLE_BUILD = "give the build for macOS or iOS"
_EXPLANATIONS = (
    (b"\x7fELF", f"an ELF file, for Linux or Android; {_GIVE_APPLE_BUILD}"),
    (b"MZ", f"a Windows program; {_GIVE_APPLE_BUILD}"),
    (FAT_MAGICS[0], "a Java class file, which shares its magic number with fat Mach-O; use javap"),
    (
        b"dyld_v",
        "a dyld shared cache, which is not supported; read the frameworks of a simulator "
        "runtime with --sysroot, or describe them with `machoscope sdk`",
    ),
    (b"version https://git-lfs", "a Git LFS pointer, not the binary itself; run `git lfs pull`"),
    ((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"), "only LLVM bitcode; build it without -flto, or link it"),
    (b"!<thin>\n", "a thin archive, which only names its members; give the object files"),
    ((*_COMPRESSIONS, b"xar!"), "a compressed archive; unpack it first"),
    (b"#!", "a script; give the binary that it starts"),
)


def _is_java_class(head: bytes) -> bool:
    """Java shares the fat magic number, and has its version where the slices are counted."""
    minor, major = int.from_bytes(head[4:6]), int.from_bytes(head[6:8])
    return minor in (0, 3, 0xFFFF) and _FIRST_JAVA_VERSION <= major < 0x100


def identify(head: bytes, name: str = "") -> Kind:
    """The format of a file that starts with `head`. The name matters only for a text stub."""
    if head.startswith(FAT_MAGICS[0]) and _is_java_class(head):
        return Kind.OTHER
    kind = next((kind for magics, kind in _KINDS if head.startswith(magics)), Kind.OTHER)
    if kind is Kind.OTHER and (name.endswith(".tbd") or head.startswith(b"--- !tapi-tbd")):
        return Kind.STUB
    if kind is Kind.OTHER and (_is_plain_tar(head) or compression_of(head)):
        return Kind.TAR  # whether a compressed file is one shows only when it is opened
    return kind


def _is_plain_tar(head: bytes) -> bool:
    return head.startswith((b"ustar\0", b"ustar "), 257)


def compression_of(head: bytes) -> str | None:
    """The name of the module that inflates the file, if it is compressed."""
    if _is_plain_tar(head):  # it starts with a member's name, which may be anything
        return None
    return next((module for magic, module in _COMPRESSIONS.items() if head.startswith(magic)), None)


def looks_like_json(head: bytes) -> bool:
    """Whether it opens a JSON object, after any byte order mark and white space."""
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{")


def explain_not_macho(head: bytes) -> str:
    """What the file is instead, and what to do about it."""
    if not head:
        return "the file is empty"
    if looks_like_json(head):
        return "JSON, not a Mach-O file; a dump is read only as a file of its own"
    known = next((text for magics, text in _EXPLANATIONS if head.startswith(magics)), None)
    return known or f"not a Mach-O file (it starts with {head[:4].hex(' ')})"
