"""The selectors that code hands to the system, to be sent to a target."""

from collections.abc import Iterator
from typing import NamedTuple

from machoscope.analysis.dataflow.facts import SendFact
from machoscope.analysis.dataflow.values import Selector, Value, choices_of

from .sites import DecidedSend, ImageSites
from .types import NIL, InferredType

# The places of the target and of the selector: the receiver is at 0, and the first argument at 1.
# A floating-point argument takes no place.
_PLACES = {
    (0, 1): """performSelector: performSelector:withObject: performSelector:withObject:withObject:
        performSelector:withObject:afterDelay: performSelector:withObject:afterDelay:inModes:
        performSelectorInBackground:withObject:
        performSelectorOnMainThread:withObject:waitUntilDone:
        performSelectorOnMainThread:withObject:waitUntilDone:modes:
        performSelector:onThread:withObject:waitUntilDone:
        performSelector:onThread:withObject:waitUntilDone:modes:""",
    (1, 2): """addTarget:action: addTarget:action:forControlEvents: initWithTarget:action:
        addObserver:selector:name:object: addObserver:selector:name:object:suspensionBehavior:
        scheduledTimerWithTimeInterval:target:selector:userInfo:repeats:
        timerWithTimeInterval:target:selector:userInfo:repeats: displayLinkWithTarget:selector:
        initWithTarget:selector:object: registerUndoWithTarget:selector:object:""",
    (2, 1): """detachNewThreadSelector:toTarget:withObject:
        performSelector:target:argument:order:modes:""",
    (2, 3): """initWithBarButtonSystemItem:target:action: initWithName:target:selector:
        initWithFireDate:interval:target:selector:userInfo:repeats: buttonWithTitle:target:action:
        buttonWithImage:target:action: checkboxWithTitle:target:action:
        radioButtonWithTitle:target:action: systemButtonWithImage:target:action:""",
    (3, 4): """initWithTitle:style:target:action: initWithImage:style:target:action:
        buttonWithTitle:image:target:action:""",
    (4, 5): "initWithImage:landscapeImagePhone:style:target:action:",
}
_TAKERS = {name: places for places, names in _PLACES.items() for name in names.split()}
_SET_ACTION, _SET_TARGET = "setAction:", Selector("setTarget:")


class Action(NamedTuple):
    """A target and its action, which `sent` hands over. A nil target is the responder chain."""

    sent: DecidedSend
    selector: str
    target: InferredType | None
    target_is_nil: bool


def takes_action(selector: Value) -> bool:
    """Whether the selector is that of a system method which is given an action to send."""
    return type(selector) is Selector and (selector.name in _TAKERS or selector.name == _SET_ACTION)


def iter_actions(sites: ImageSites) -> Iterator[Action]:
    """Each action that the image hands to the system, with what is known of its target."""
    for sent in sites.iter_sends(lambda name: takes_action(Selector(name))):
        method = sent.site.implementation
        if method and method.imp is not None:  # the program's own may mean anything by it
            continue
        target, action = _target_and_action(sites, sent)
        names = sorted(choice.name for choice in choices_of(action) if type(choice) is Selector)
        known = sites.inference.known_under(target, sent.fact.guards)
        # Where the selector differs by path, so may the target that goes with it.
        if len(names) > 1 and len(choices_of(target)) > 1:
            known = None
        for name in names:
            yield Action(sent, name, None if known is NIL else known, known is NIL)


def _target_and_action(sites: ImageSites, sent: DecidedSend) -> tuple[Value, Value]:
    fact = sent.fact
    values = dict(enumerate((fact.receiver, *fact.arguments)))
    if sent.site.selector != _SET_ACTION:
        target, action = _TAKERS[sent.site.selector or ""]
        return values.get(target), values.get(action)
    targets = {
        call.arguments[0]
        for call in sites.facts.calls_in(fact.function).values()
        if type(call) is SendFact and (call.selector, call.receiver) == (_SET_TARGET, fact.receiver)
    }
    is_plain = len(targets) == 1 and fact.receiver is not None
    return targets.pop() if is_plain else 0, values.get(1)
