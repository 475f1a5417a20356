"""Why dyld would not load a library that an image links."""

from msgspec import Struct

from machoscope.base.enums import PlainEnum

from .image import Image


class Obstacle(PlainEnum):
    """What stops a load: no such file, one off dyld's paths, or one built for another target."""

    ABSENT = "absent"
    MISPLACED = "misplaced"
    ARCHITECTURE = "architecture"
    PLATFORM = "platform"


class UnmetLink(Struct, frozen=True, kw_only=True):
    """A strong link that the files do not satisfy.

    `tried` are the paths at which dyld looks, and `found` is the file that comes nearest. `needed`
    is the architecture or platform that it lacks. With a `doubt`, a clause, it may load after all.
    """

    user: Image
    name: str
    obstacle: Obstacle
    tried: tuple[str, ...] = ()
    found: str | None = None
    needed: str | None = None
    doubt: str | None = None
