"""Names from a binary are untrusted: keep them inert, and find near ones."""

import os
from collections.abc import Collection, Iterable
from itertools import islice


def decode(raw: bytes | bytearray) -> str:
    return raw.decode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """Spell out control and direction characters, so that a terminal only prints them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def file_name(path: str | None) -> str:
    """The last part of a path or of an install name."""
    return os.path.basename(path or "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Collection[str], most: int) -> str:
    """The first few names, and how many more there are."""
    text = ", ".join(islice(names, most))
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text


def near_names(wanted: str, names: Iterable[str], most: int = 3) -> list[str]:
    """The names that `wanted` is most likely a misspelling of, best first."""
    from difflib import get_close_matches

    folded = wanted.casefold()
    slack = 2 + len(wanted) // 4
    by_folded = {name.casefold(): name for name in names if abs(len(name) - len(wanted)) <= slack}
    return [by_folded[match] for match in get_close_matches(folded, by_folded, most, 0.75)]


def parse_address(text: str) -> int | None:
    """Hex as debuggers print it, with or without 0x; digits alone are decimal."""
    text = text.strip().replace("`", "")
    try:
        return int(text, 10 if text.lstrip("-").isdigit() and not text.startswith("0") else 16)
    except ValueError:
        return None
