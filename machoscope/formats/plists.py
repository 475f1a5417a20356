"""Read a property list as leniently as Apple's parser does."""

import plistlib
import re
from typing import Any

from machoscope.base.errors import FormatError

# expat refuses these before the XML declaration.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->)*+", re.DOTALL)


def without_preamble(content: bytes) -> bytes:
    """Without the byte order mark, the blank lines and the comments that it starts with."""
    return _PREAMBLE.sub(b"", content, count=1)


def parse_plist(content: bytes) -> Any:
    """The value in a binary or an XML property list. Raises FormatError."""
    form = plistlib.FMT_BINARY if content.startswith(b"bplist") else plistlib.FMT_XML
    try:
        return plistlib.loads(without_preamble(content), fmt=form)
    except Exception as error:  # plistlib's errors share no base
        raise FormatError(f"it is no property list ({error})") from error
