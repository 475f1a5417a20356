"""What reaches a program from outside its code: the system and its resources."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..api.nibs import nibs_of
from ..api.workspace import Workspace
from ..base.diagnostics import Diagnostic
from ..base.files import read_at_most
from ..base.limits import MIB
from ..base.plists import parse_plist
from ..base.text import decode
from ..containers.resources import ResourceKind, resource_kind
from ..errors import FormatError
from ..model.bundles import Resource
from ..model.program import Program
from ..runtime.classes import RuntimeClass
from ..runtime.lookup import iter_candidates
from ..runtime.queries import iter_adopted
from ..runtime.registry import Registry
from ..system.private import links_private_framework

_LARGEST_LIST = 16 * MIB
_BY_THE_RUNTIME = re.compile(
    r"\.cxx_|(load|initialize|dealloc|debugQuickLookObject)$|keyPathsForValuesAffecting"
    r"|automaticallyNotifiesObserversOf|accessibility"
)
# The system makes the subclasses of these by names that lie in files of its own formats.
_MADE_BY_NAME = ("NSManagedObject", "NSValueTransformer", "NSEntityMigrationPolicy", "XCTestCase")
_APPLES_PREFIXES = ("_", "NS", "UI", "WK", "Web")


class System:
    """Tells which methods code that was not given may call."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._own = set(registry.program.own_images)
        self._paths = {image.path for image in self._own}
        self._lacks_libraries = bool(registry.program.libraries_not_given()) or any(
            map(links_private_framework, self._own)
        )
        self._in_a_protocol: dict[str, bool] = {}

    def makes(self, cls: RuntimeClass) -> bool:
        return any(ancestor.name in _MADE_BY_NAME for ancestor in cls.iter_chain())

    def may_call(self, isa: RuntimeClass, selector: str) -> bool:
        if _BY_THE_RUNTIME.match(selector) or self._is_in_a_protocol(isa.kind.sign + selector):
            return True
        chain = list(isa.base.iter_chain())
        if any(cls.external for cls in chain) or self.makes(isa.base):
            return True
        has_foreign = any(cls.image not in self._own and cls.superclass for cls in chain)
        if selector.startswith("_") and (has_foreign or not isa.compiled):
            return True  # it may override a private method
        if any(method.image not in self._paths for method in iter_candidates(isa, selector)):
            return True
        apple = self._registry.apple
        if apple and any(apple.why_perhaps(cls.name, isa.kind, selector) for cls in chain):
            return True
        return self._is_promised(isa, selector)

    def _is_in_a_protocol(self, signed: str) -> bool:
        """A delegate need not declare its protocol, and an informal one is listed on NSObject."""
        if signed not in self._in_a_protocol:
            tables = self._registry.apple.tables if self._registry.apple else ()
            declarers = (declarer for table in tables for declarer in table.declarers(signed))
            self._in_a_protocol[signed] = any(
                not is_class or name == "NSObject" for name, is_class in declarers
            )
        return self._in_a_protocol[signed]

    def _is_promised(self, isa: RuntimeClass, selector: str) -> bool:
        """Whether an adopted protocol has it that unseen code may know: a library's, or Apple's."""
        adopted, apple = list(iter_adopted(self._registry, isa)), self._registry.apple
        having = [p.name for p in adopted if any(m.selector == selector for _, _, m in p.methods)]
        for_scripts = any(protocol.name == "JSExport" for protocol in adopted)
        if for_scripts or self._lacks_libraries or apple is None or apple.borrowed:
            return bool(having)
        return any(n.startswith(_APPLES_PREFIXES) or apple.protocol_declaration(n) for n in having)


def iter_resource_names(workspace: Workspace, program: Program) -> Iterator[str]:
    """The strings of the nibs, the property lists and the scripting definitions."""
    for file in nibs_of(workspace, program):
        yield from (*file.nib.classes, *file.nib.strings, *(c.name for c in file.connections))
    placements = filter(None, map(workspace.placement, program.own_images))
    for resources in dict.fromkeys(placement.resources for placement in placements):
        for resource in resources:
            if resource_kind(PurePosixPath(resource.location)) is ResourceKind.NAMES:
                yield from _names_in(resource, workspace)


def _names_in(resource: Resource, workspace: Workspace) -> list[str]:
    try:
        with resource.open() as file:
            content = read_at_most(file, _LARGEST_LIST)
        if content.startswith(b"bplist"):
            return list(_iter_strings(parse_plist(content)))
    except (FormatError, OSError, RecursionError) as error:
        workspace.unreadable.append(Diagnostic(resource.path, f"it cannot be read: {error}"))
        return []
    return re.findall(r"[\w.:]+", decode(content))


def _iter_strings(root: object) -> Iterator[str]:
    pending, seen = [root], set()
    for value in pending:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            pending += [*value, *value.values()] if isinstance(value, dict) else value
