"""An override has types that break the calling convention of the method that it hides."""

from collections.abc import Iterator

from ...encoding.abi import signature_differences
from ...runtime.classes import RuntimeClass
from ...runtime.lookup import iter_candidates
from ..findings import Finding, Rule, Subject, about


def _overriding(cls: RuntimeClass) -> list[str]:
    own = [methods.by_selector.keys() for methods in cls.method_lists if methods.compiled]
    repeated: set[str] = set()
    for ancestor in cls.iter_chain() if own else ():
        for methods in ancestor.method_lists:
            if methods.compiled and (ancestor is not cls or len(own) > 1):
                repeated.update(*(methods.by_selector.keys() & keys for keys in own))
    return sorted(repeated)


def _find(subject: Subject) -> Iterator[Finding]:
    for cls in subject.holders:
        for selector in _overriding(cls):
            code, *hidden = iter_candidates(cls, selector)
            expected = next(
                (other for other in hidden if other.types and other.kind == code.kind), None
            )
            if expected is None or expected.types == code.types:
                continue
            found = signature_differences(
                expected.types, code.types, selector, subject.registry.arch
            )
            if breaking := [difference.text for difference in found if difference.breaks]:
                message = f"{code} hides {expected}, but {'; '.join(breaking)}"
                yield about(cls, selector, "warning", message, [code, expected])


RULE = Rule(
    "signature-mismatch",
    __doc__,
    "Give both methods the same types, or different names.",
    _find,
)
