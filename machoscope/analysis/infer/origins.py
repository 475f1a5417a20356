"""Say in words where a value in the code comes from."""

from machoscope.analysis.dataflow.facts import CallFact, SendFact
from machoscope.analysis.dataflow.values import (
    SITE_BITS,
    Argument,
    Either,
    Import,
    IvarOffset,
    Loaded,
    Result,
    Value,
)
from machoscope.model.demangling import readable_name
from machoscope.model.locations import function_name
from machoscope.model.records import Class, Ivar

from .declared import argument_positions
from .sites import ImageSites

_DEEPEST = 3


def describe_origin(sites: ImageSites, value: Value, depth: int = 0) -> str | None:
    """A noun phrase, such as `the ivar _name of Person`. None if the code does not show it."""
    if depth > _DEEPEST:
        return None
    if type(value) is Either:
        choices = sorted((choice for choice in value.choices if choice != 0), key=repr)
        origins = [describe_origin(sites, choice, depth + 1) for choice in choices]
        return None if None in origins else " or ".join(dict.fromkeys(filter(None, origins)))
    if type(value) is Result:
        return _of_result(sites, value.site, sites.facts.calls[value.site])
    if type(value) is Loaded:
        return _of_load(sites, *sites.facts.loads[value.site], depth)
    if type(value) is Argument:
        return _of_argument(sites, value)
    if type(value) is int or type(value) is Import:
        if cls := sites.inference.constants.class_at(value):
            return f"a reference to the class {cls}"
        return "a constant" if sites.inference.of(value) else None
    return None


def _of_result(sites: ImageSites, site: int, call: SendFact | CallFact) -> str | None:
    address = site >> SITE_BITS
    if isinstance(call, SendFact):
        there = [s for s in sites.iter_sends(function=call.function) if s.site.address == address]
        send = next((s for s in there if s.fact == call), there[-1]).site
        what = send.message if send.receiver else send.selector or "a send"
        if strings := list(filter(None, map(sites.text.string_at, call.arguments))):
            what += f' for "{strings[0]}"'
    elif type(call.target) is Import:
        what = function_name(call.target.symbol)
    elif type(call.target) is int:
        what = sites.locate(call.target).label
    else:
        what = "a block or a function pointer"
    source = sites.locate(address).source
    return f"the result of {what}, " + (f"at line {source.line}" if source else f"at {address:#x}")


def _of_load(sites: ImageSites, base: Value, offset: int | IvarOffset, depth: int) -> str | None:
    if isinstance(offset, IvarOffset):
        return _of_ivar(*sites.text.ivar_at(offset.address))
    if base is None:
        return f"the global {sites.text.symbol_at(offset) or f'at {offset:#x}'}"
    if type(base) is Import:
        return f"the global {base.symbol}"
    if type(base) is Argument and base.register == 0 and base.function in sites.facts.blocks:
        captured = {
            block.captures.get(offset) for block in sites.facts.blocks[base.function].values()
        }
        origin = describe_origin(sites, captured.pop(), depth + 1) if len(captured) == 1 else None
        return f"{origin}, which the block captured" if origin else "what the block captured"
    found = sites.inference.ivar_at(base, offset)
    return _of_ivar(*found) if found else None


def _of_ivar(owner: Class, ivar: Ivar) -> str:
    return f"the ivar {ivar.name} of {readable_name(owner.name)}"


def _of_argument(sites: ImageSites, argument: Argument) -> str | None:
    name, arch = sites.locate(argument.function).label, sites.text.image.arch
    for _, _, method in sites.text.methods.get(argument.function, ()):
        position = argument_positions(method.types, arch).get(argument.register)
        if position is not None:
            return f"argument {position - 1} of {name}" if position else "self"
    for block in sites.facts.blocks.get(argument.function, {}).values():
        if position := argument_positions(block.signature or "", arch).get(argument.register):
            return f"argument {position} of the block"
    return f"an argument of {name}"
