"""Tell which globals may be written by code that the analysis does not see doing so."""

from .code_section import CodeSection
from .image_facts import Facts
from .values import LARGEST_ARRAY, LARGEST_STRUCT


def is_shared(text: CodeSection, facts: Facts, address: int) -> bool:
    """Whether it is exported, data points at it, or code gives its address away.

    A symbol starts a variable of its own. Without one, it may be part of a struct or an array.
    """
    section = text.space.regions.section_at(address)
    if section is None:
        return True
    has_name = bool(text.space.symbols.names_at(address))

    def lies_in_one(starts: set[int], largest: int) -> bool:
        lowest = address if has_name else max(section.address, address - largest + 1)
        return not starts.isdisjoint(range(lowest, address + 1))

    if lies_in_one(text.pointed_at, LARGEST_STRUCT):
        return True
    return any(
        lies_in_one(escaped, LARGEST_STRUCT) or lies_in_one(arrays, LARGEST_ARRAY)
        for escaped, arrays in facts.iter_given_away_near(address)
    )
