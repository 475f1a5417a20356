"""Facts that are found function by function, for a question about a few of a large image's."""

from bisect import bisect_left
from itertools import islice

from .batches import run_functions
from .blocks import add_global_blocks
from .callees import Callees
from .code_section import CodeSection
from .facts import Batch, Body, Facts

# A compiler puts a block's function after the one that makes it, with only its kin between.
_MOST_FUNCTIONS_BEFORE_A_BLOCK = 48
_MOST_LAUNCH_FUNCTIONS = 256


class PartialFacts(Facts):
    """Facts found on demand. They cover only the functions asked for, so prove no absence."""

    complete = False

    def __init__(self, text: CodeSection) -> None:
        super().__init__(text.function_at)
        self._text = text
        self._callees = Callees(text)
        self._starts = list(text.functions)
        self._done: set[int] = set()

    def body_of(self, function: int | None) -> Body:
        """Run the function first, and if it may be a block's, those that may make the block."""
        if function is not None and function in self._text.functions:
            self._run(function)
            if function not in self._text.methods:
                self._find_makers(function)
        return super().body_of(function)

    def read_launch_code(self) -> None:
        """Run `+load`, `+initialize` and the initializers, and the code that they lead to first."""
        text, by_selector = self._text, dict[str, list[int]]()
        for start, owners in text.methods.items():
            for _, of_class, method in owners:
                if of_class:  # a helper that swizzles is a class method or a function
                    by_selector.setdefault(method.selector, []).append(start)
        pending = [*by_selector.get("load", ()), *by_selector.get("initialize", ())]
        pending += text.image.initializers[: _MOST_LAUNCH_FUNCTIONS // 4]
        for start in islice(pending, _MOST_LAUNCH_FUNCTIONS):
            if start in text.functions and (batch := self._run(start)):
                used = (at for at, _ in batch.references if type(at) is int)
                sent = (by_selector.get(selector, []) for selector in batch.senders)
                following = (*self.blocks, *used, *(own[0] for own in sent if len(own) == 1))
                pending += (at for at in following if at in text.functions and at not in pending)

    def _run(self, function: int) -> Batch | None:
        """What it shows, unless it was run before."""
        if function in self._done:
            return None
        self._done.add(function)
        batch = run_functions(self._text, self._callees, [function])
        self.add(batch)
        add_global_blocks(self._text, self, [used for used, _ in batch.references])
        return batch

    def _find_makers(self, function: int) -> None:
        if "block_invoke" not in (self._text.symbol_at(function) or "block_invoke"):
            return
        index = bisect_left(self._starts, function)
        for start in reversed(self._starts[max(0, index - _MOST_FUNCTIONS_BEFORE_A_BLOCK) : index]):
            self._run(start)
            if start in self._text.methods:
                return
