"""Nothing answers a method that an adopted protocol requires."""

from collections.abc import Iterator

from ...runtime.lookup import search
from ...swift import readable_name
from ..evidence import doubt_about_miss
from ..findings import Finding, Rule, Subject, about


def _find(subject: Subject) -> Iterator[Finding]:
    root = subject.registry.class_named("NSObject")
    for base in subject.classes:
        adopted = [name for names in base.protocol_lists for name in names]
        for protocol in subject.registry.iter_protocols(adopted) if adopted else ():
            name = readable_name(protocol.name)
            sides = (
                (base, root, protocol.instance_methods),
                (base.metaclass, root.metaclass, protocol.class_methods),
            )
            for cls, root_side, methods in sides:
                for selector in (method.selector for method in methods):
                    result = subject.send(cls, selector)
                    # What NSObject has, any class out of view has too.
                    if result.verdict.lands or (
                        result.external and search(root_side, selector).implementation
                    ):
                        continue
                    doubt = doubt_about_miss(subject, cls, result)
                    message = f"{result.message} is required by {name} and not implemented"
                    message += f", but {doubt}" if doubt else ""
                    yield about(cls, selector, "note" if doubt else "warning", message)


RULE = Rule(
    "missing-protocol-method",
    __doc__,
    "Implement the method, make it optional, or drop the protocol.",
    _find,
)
