"""The names that a shell can complete from a binary."""

from ..api.workspace import Input, opened
from ..base.demangling import readable_name
from ..runtime.lookup import visible_methods
from .names import iter_owner_names


def class_names(path: Input) -> set[str]:
    """The classes that the images define or extend."""
    with opened(path) as workspace:
        return set(map(readable_name, iter_owner_names(workspace.images, with_protocols=False)))


def selectors(path: Input, class_name: str) -> set[str]:
    """All that the class and its instances answer to. A class method starts with `+`."""
    with opened(path) as workspace:
        cls = workspace.find_class(class_name)[1]
        return {*visible_methods(cls), *(f"+{name}" for name in visible_methods(cls.metaclass))}
