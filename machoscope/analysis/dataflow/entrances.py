"""Find the calls to a function, where the code shows them all."""

from collections import Counter
from collections.abc import Iterator

from machoscope.analysis.decode.operations import BRANCH, CALL, JUMP
from machoscope.model.linking import FileType

from .code_section import CodeSection
from .image_facts import Facts
from .values import SITE_BITS

MOST_CALLS = 256


def calls_to(text: CodeSection, facts: Facts, function: int) -> list[int] | None:
    """The site of each call to a function that is no method. None unless that is all of them."""
    # An object file's data points at its code through relocations of several kinds.
    if text.image.file_type == FileType.OBJECT or facts.is_address_taken(function):
        return None
    references = facts.uses_of(function)
    if len(references) > MOST_CALLS:
        return None
    sites = [site for site, _ in facts.iter_calls_to(function)]
    return sites if Counter(references) == Counter(site >> SITE_BITS for site in sites) else None


def iter_branches_to(text: CodeSection, facts: Facts, fragment: int) -> Iterator[int]:
    """The calls and jumps to a fragment, which the facts keep no reference to."""
    for start in facts.may_call(fragment):
        for address, instruction in text.decode(start, text.functions[start]):
            for kind, distance, _, _, _ in instruction[-1:]:
                if kind in (CALL, JUMP, BRANCH) and address + distance == fragment != start:
                    yield address
