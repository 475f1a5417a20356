"""Names from a binary are untrusted: keep them inert, and find near ones."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from itertools import islice

_LEAST_LIKENESS = 75


def decode(raw: bytes | bytearray) -> str:
    """A binary's text, with escapes for what is not UTF-8."""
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
    """Such as `1 class` or `1,200 classes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Collection[str], most: int) -> str:
    """The first few names, and how many more there are."""
    text = ", ".join(islice(names, most))
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text


class NameSearch:
    """Names, ready for many questions about what a misspelt one may have meant."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_folded = {name.casefold(): name for name in names}
        self._by_length = sorted(self._by_folded, key=len)

    def scored(self, wanted: str, most: int) -> list[tuple[float, str]]:
        """The nearest names, each with its likeness of 100, best first."""
        from rapidfuzz import fuzz, process

        slack = 2 + len(wanted) // 4
        first = bisect_left(self._by_length, len(wanted) - slack, key=len)
        last = bisect_right(self._by_length, len(wanted) + slack, key=len)
        matches = process.extract(
            wanted.casefold(),
            self._by_length[first:last],
            scorer=fuzz.ratio,
            limit=most,
            score_cutoff=_LEAST_LIKENESS,
        )
        return [(score, self._by_folded[folded]) for folded, score, _ in matches]

    def near(self, wanted: str, most: int = 3) -> list[str]:
        """The names that `wanted` is most likely a misspelling of, best first."""
        return [name for _, name in self.scored(wanted, most)]


def near_names(wanted: str, names: Iterable[str], most: int = 3) -> list[str]:
    """The same for a single question."""
    return NameSearch(names).near(wanted, most)


def parse_address(text: str) -> int | None:
    """Hex as debuggers print it, with or without 0x, or `sub_1040`; digits alone are decimal."""
    text = text.strip().replace("`", "")
    if text.startswith("sub_"):
        text = "0x" + text.removeprefix("sub_").partition(" (")[0]
    try:
        return int(text, 10 if text.lstrip("-").isdigit() and not text.startswith("0") else 16)
    except ValueError:
        return None
