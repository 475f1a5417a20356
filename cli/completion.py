"""Complete class names and selectors from the binary that the command line already names."""

import os
import re
from collections.abc import Sequence

import click
from click.shell_completion import CompletionItem

from machoscope.base.errors import MachoscopeError

# A shell shows and inserts what is offered, so an odd name from a binary is left out.
_PLAIN = re.compile(r"\+?[\w:.]+", re.ASCII)


def _offers(words: Sequence[str], typed: str) -> list[str]:
    """After PATH, its classes. After PATH and a class, what that class answers to."""
    from machoscope.queries import completion

    path = os.path.expanduser(words[0])
    try:
        if len(words) == 1:
            names = completion.class_names(path, typed)
        else:
            names = completion.selectors(path, words[1])
    except MachoscopeError:  # running the command will tell why
        return []
    return sorted({name for name in names if name.startswith(typed) and _PLAIN.fullmatch(name)})


def class_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Complete a CLASS argument from the binary that PATH names."""
    return _offers([path], typed) if (path := ctx.params.get("path")) else []


def message_words(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Complete the next word of `resolve`: a file, then a class, then a selector."""
    words = [*filter(None, [ctx.params.get("binary")]), *(ctx.params.get("words") or ())]
    if not words:
        return [CompletionItem(typed, type="file")]
    # Bash splits a word at each colon, and replaces only what follows the last.
    whole = "".join(words[2:]) + typed
    kept = whole.rfind(":") + 1 if words[2:] else 0
    return [CompletionItem(name[kept:]) for name in _offers(words[:2], whole) if name[kept:]]
