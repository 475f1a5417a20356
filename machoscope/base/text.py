"""Names from a binary are untrusted: keep them inert, and find near ones."""

from collections.abc import Iterable


def decode(raw: bytes | bytearray) -> str:
    return raw.decode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """Spell out control and direction characters, so that a terminal only prints them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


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
