"""The names that a shell can complete from a binary."""

from machoscope.model.demangling import readable_name
from machoscope.runtime.lookup import visible_methods
from machoscope.workspace.programs import Input, opened

from .names import iter_owner_names

_PREFIX_LENGTH = 2


def class_names(path: Input, typed: str) -> set[str]:
    """The classes that the images define or extend, and once a prefix is `typed`, Apple's too."""
    with opened(path) as workspace:
        names = set(map(readable_name, iter_owner_names(workspace.images, with_protocols=False)))
        if len(typed) >= _PREFIX_LENGTH and (apple := workspace.engines[0].registry.apple):
            names.update(apple.table.class_names())
        return names


def selectors(path: Input, class_name: str) -> set[str]:
    """All that the class and its instances answer to. A class method starts with `+`."""
    with opened(path) as workspace:
        cls = workspace.find_class(class_name)[1]
        return {*visible_methods(cls), *(f"+{name}" for name in visible_methods(cls.metaclass))}
