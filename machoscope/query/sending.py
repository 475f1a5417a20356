"""`sends`: the messages that the code sends, and where they land."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Unpack

from msgspec import Struct

from ..api.code import Code
from ..api.workspace import Input, LoadOptions, Report, opened
from ..base.files import StrPath
from ..base.patterns import Matcher, glob_matcher
from ..model.resolution import Verdict
from ..model.sends import SendSite
from ..receivers.program import CodeProgress

_METHOD = re.compile(
    r"(?P<sign>[-+]?)\[(?P<class>.+?)(\((?P<category>\w*)\))? (?P<selector>[^ ]+)\]"
)


class SendSummary(Struct):
    """How many of the sends are decided. `evidence` and `verdicts` count by their words."""

    total: int
    selector_known: int
    receiver_known: int
    guarded: int
    unguarded_unrecognized: int
    verdicts: dict[str, int]
    evidence: dict[str, int]


class SendsReport(Report):
    sends: list[SendSite]

    @property
    def summary(self) -> SendSummary:
        sends = self.sends
        return SendSummary(
            len(sends),
            sum(send.selector is not None for send in sends),
            sum(send.receiver is not None for send in sends),
            sum(send.guarded for send in sends),
            sum(send.verdict is Verdict.UNRECOGNIZED and not send.guarded for send in sends),
            dict(Counter(send.verdict.value for send in sends if send.verdict).most_common()),
            dict(Counter(s.receiver.evidence.value for s in sends if s.receiver).most_common()),
        )


def sends(
    *inputs: Input,
    selector: str | None = None,
    receiver: str | None = None,
    sender: str | None = None,
    verdicts: Collection[Verdict | str | None] = (),
    guarded: bool | None = None,
    image: str | None = None,
    dsyms: Sequence[StrPath] = (),
    code_progress: CodeProgress | None = None,
    **options: Unpack[LoadOptions],
) -> SendsReport:
    """The sends in the inputs' code that pass every filter, by image and address.

    Names are whole, or globs. `sender` is a class, a method or a function, with its blocks. None
    among the `verdicts` stands for the sends that have none.
    """
    wanted = {None if verdict is None else Verdict(verdict) for verdict in verdicts}
    of_selector = None if selector is None else glob_matcher(selector)
    of_receiver = None if receiver is None else glob_matcher(receiver)
    of_sender = None if sender is None else _sender_matcher(sender)

    def passes(send: SendSite) -> bool:
        if of_receiver and not (send.receiver and of_receiver(send.receiver.class_name)):
            return False
        if of_sender and not any(name and of_sender(name) for name in (send.function, send.within)):
            return False
        return (not wanted or send.verdict in wanted) and guarded in (None, send.guarded)

    with opened(*inputs, **options) as workspace:
        all_sites = Code(workspace, dsyms, code_progress).iter_sites(image)
        found = [s for sites in all_sites for s, _ in sites.iter_sends(of_selector) if passes(s)]
        return workspace.finish(SendsReport(found, notes=[] if found else ["no sends were found"]))


def _sender_matcher(pattern: str) -> Matcher:
    if whole := _METHOD.fullmatch(pattern):
        sign, category = whole["sign"], whole["category"]
        of_class, of_selector = glob_matcher(whole["class"]), glob_matcher(whole["selector"])
    else:
        sign, category = "", None
        of_class, of_selector = glob_matcher(pattern), glob_matcher("*")

    @cache
    def matches(name: str) -> bool:
        method = _METHOD.fullmatch(name)
        if method is None:
            return not whole and (of_class(name) or of_class(name.removeprefix("_")))
        if sign not in ("", method["sign"]) or category not in (None, method["category"]):
            return False
        return of_class(method["class"]) and of_selector(method["selector"])

    return matches
