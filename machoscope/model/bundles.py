"""Where an image lies among the files that were given."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import BinaryIO

from msgspec import Struct


class Resource(Struct, frozen=True, eq=False):
    """A file that is no binary. `path` is what users see, and `location` is for matching."""

    path: str
    location: str
    open: Callable[[], AbstractContextManager[BinaryIO]]


class Placement(Struct, frozen=True, eq=False):
    """An image's absolute `location`, and the innermost app or extension around it.

    Only an image that was found in a folder or an archive has a `bundle`, or `resources`. Those
    are all that its input holds, whichever bundle they belong to.
    """

    location: str
    bundle: str | None
    resources: tuple[Resource, ...]


class Variant(Struct, frozen=True):
    """One of the loads that between them read every slice, and every platform of an xcframework.

    A file that lacks the `arch` gives its usual slice, and one that lacks the `platform` nothing.
    """

    arch: str | None = None
    platform: str | None = None


class Unopened(Struct, frozen=True, eq=False):
    """An archive or a link that a scan passed over. `may_hold_code` costs a look inside."""

    path: str
    what: str
    why: str
    may_hold_code: Callable[[], bool]
