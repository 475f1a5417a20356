"""One rule to a module. docs/checks.md explains each."""

from . import (
    category_collision,
    category_override,
    denied_selector,
    dropped_category,
    duplicate_class,
    expectation,
    load_method,
    malformed_metadata,
    missing_accessor,
    missing_protocol_method,
    signature_mismatch,
    system_override,
)

_ALL = (
    duplicate_class.RULE,
    category_collision.RULE,
    category_override.RULE,
    system_override.RULE,
    missing_protocol_method.RULE,
    missing_accessor.RULE,
    signature_mismatch.RULE,
    dropped_category.RULE,
    load_method.RULE,
    denied_selector.RULE,
    expectation.RULE,
    malformed_metadata.RULE,
)
RULES = {rule.name: rule for rule in _ALL}
