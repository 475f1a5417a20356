"""Compare what a protocol asks of the classes that adopt it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from machoscope.model.demangling import readable_name
from machoscope.model.records import Protocol
from machoscope.model.resolution import MethodKind
from machoscope.runtime.registry import Registry

from .changes import Change, ChangeKind, retyping
from .members import paired

# By selector and sign: whether it is required, and its types.
_Demands = dict[tuple[str, str], tuple[bool, str]]


def _demands(protocols: Iterable[Protocol]) -> _Demands:
    """The protocols' methods. What one requires and another leaves optional is required."""
    demands: _Demands = {}
    for sign, required, method in (entry for protocol in protocols for entry in protocol.methods):
        key = method.selector, sign
        if key not in demands or required > demands[key][0]:
            demands[key] = required, method.types
    return demands


def demand_of(change: Change, registry: Registry) -> tuple[bool, str] | None:
    """Whether a release requires the protocol method that a change is about, and its types."""
    if change.selector is None or change.method_kind is None:
        return None
    demands = _demands(registry.iter_protocols([change.class_name]))
    return demands.get((change.selector, change.method_kind.sign))


def _ancestors(protocol: Protocol, registry: Registry) -> dict[str, Protocol]:
    """The protocols that it inherits, but NSObject, whose methods every class has."""
    inherited = registry.iter_protocols(protocol.protocols)
    return {parent.name: parent for parent in inherited if parent.name != "NSObject"}


def iter_protocol_changes(
    old: Protocol, new: Protocol, old_registry: Registry, new_registry: Registry
) -> Iterator[Change]:
    """The changes to a protocol. A new requirement breaks the classes that adopt it."""
    old_parents, new_parents = _ancestors(old, old_registry), _ancestors(new, new_registry)
    changed = [old, new]
    for name, was, now in paired(old_parents, new_parents):
        if not (was and now):
            changed += filter(None, (was, now))
            verb = "now inherits" if now else "no longer inherits"
            message = f"protocol {readable_name(old.name)} {verb} {readable_name(name)}"
            yield Change(
                ChangeKind.PROTOCOL_INHERITANCE_CHANGED,
                old.name,
                message,
                breaking=not now,
                member=name,
            )
    before, after = _demands([old, *old_parents.values()]), _demands([new, *new_parents.values()])
    # A change inside a parent that stays is reported once, for that parent.
    for key in sorted(_demands(changed)):
        kind = MethodKind.CLASS if key[1] == "+" else MethodKind.INSTANCE
        for change in _iter_method_changes(
            old.name, *key, before.get(key), after.get(key), new_registry.arch
        ):
            yield replace(change, method_kind=kind)


def _iter_method_changes(
    protocol: str,
    selector: str,
    sign: str,
    was: tuple[bool, str] | None,
    now: tuple[bool, str] | None,
    arch: str,
) -> Iterator[Change]:
    name = f"{sign}[<{readable_name(protocol)}> {selector}]"
    if now is None:
        yield Change(ChangeKind.PROTOCOL_METHOD_REMOVED, protocol, f"{name} is gone", selector)
        return
    need = "required" if now[0] else "optional"
    if was is None:
        message = f"{name} is new and {need}"
        yield Change(ChangeKind.PROTOCOL_METHOD_ADDED, protocol, message, selector, now[0])
        return
    kind = ChangeKind.PROTOCOL_METHOD_CHANGED
    if was[0] != now[0]:
        yield Change(kind, protocol, f"{name} is now {need}", selector, now[0])
    if retyped := retyping(selector, was[1], now[1], arch):
        yield Change(kind, protocol, f"{name}: {retyped.text}", selector, retyped.breaks)
