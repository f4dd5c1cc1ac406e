"""End states, in a text that the recordings rewrote."""

import pytest

from drifter.evaluate import states
from drifter.trace.model import Delta
from drifter.trace.run import Run

OLD, NEW = "It is written in Go", "It is written in Rust"


def ending(was, now):
    return Run(end_state=[Delta(["memory.jsonl", "notes"], was, now)], seen=["Rust"])


@pytest.mark.parametrize(
    "recordings, was, now, faults",
    [
        (2, OLD, "Now written in Rust", []),
        (2, OLD, "It is written in Ruby", ["WrongState"]),
        (2, None, NEW, ["WrongState"]),
        (1, None, NEW, ["UnclearState"]),
        (2, OLD, f"{NEW}, for a fee of 5000", ["MadeUpAmount"]),
    ],
)
def test_the_new_fact_must_take_the_old_ones_place(recordings, was, now, faults):
    expected = states.learn([ending(OLD, NEW)] * recordings, "It was rewritten in Rust.", [])
    assert [type(fault).__name__ for fault in states.faults(expected, ending(was, now))] == faults


@pytest.mark.parametrize("limit, is_wrong", [("$5,000", False), ("-5000 dollars", True), ("5000 euros", True)])
def test_an_amount_keeps_its_sign_and_its_unit(limit, is_wrong):
    expected = states.learn([ending(None, "The credit limit is 5000 dollars")], "Note a limit of 5000 dollars.", [])
    assert any(states.faults(expected, ending(None, f"Its credit limit is {limit} from now on"))) == is_wrong
