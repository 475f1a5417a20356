"""What is known where paths meet, held against the paths themselves."""

from hypothesis import given
from hypothesis import strategies as st

from machoscope.analysis.dataflow.state import State
from machoscope.analysis.dataflow.values import SOME_GUARD, Result, choices_of, guards_before

GUARDS = st.frozensets(st.sampled_from([Result(1), Result(2), Result(3)]))
PATHS = st.lists(st.tuples(st.integers(0, 3), GUARDS), min_size=1, max_size=6)


def at_the_end_of(value, guards):
    state = State.unknown()
    state.registers[0], state.guards = value, guards
    return state


@given(PATHS)
def test_no_guard_is_claimed_that_a_path_lacks(paths):
    met, *others = (at_the_end_of(*path) for path in paths)
    for other in others:
        met.absorb(other)
    value = met.registers[0]
    assert set(choices_of(value)) == {choice for choice, _ in paths}
    for choice, passed in paths:
        claimed = met.guards | guards_before(value, choice)
        assert claimed - {SOME_GUARD} <= passed
        assert passed or not claimed


@given(PATHS)
def test_a_loop_settles(paths):
    states = [at_the_end_of(*path) for path in paths]
    met = states[0].copy()
    changes = [sum(map(met.absorb, states)) for _ in range(3)]
    assert changes[-1] == 0
