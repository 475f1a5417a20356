"""What a synthesized dylib holds, and in which formats."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from machoscope.model.records import Category, Class, ClassRef, Protocol

Arch = Literal["arm64", "arm64e", "x86_64"]
FixupStyle = Literal["chained", "opcodes"]
ListStyle = Literal["relative", "pointer"]

LIBOBJC = "/usr/lib/libobjc.A.dylib"
ROOT_LIBRARIES = {
    "NSObject": LIBOBJC,
    "NSProxy": "/System/Library/Frameworks/Foundation.framework/Foundation",
}
INSTALL_NAME = "@rpath/libsynthesized.dylib"


class Blueprint(Struct, kw_only=True):
    """The records to write, and the formats to write them in.

    A reference to a class that is not among `classes` is imported from its `library`.
    Methods with equal `imp` numbers share their code; the numbers themselves are not kept.
    """

    arch: Arch = "arm64"
    fixups: FixupStyle = "chained"
    lists: ListStyle = "relative"
    install_name: str = INSTALL_NAME
    strip: bool = False
    classes: Sequence[Class] = ()
    categories: Sequence[Category] = ()
    protocols: Sequence[Protocol] = ()
    selector_refs: Sequence[str] = ()
    class_refs: Sequence[ClassRef] = ()
