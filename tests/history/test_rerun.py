from random import Random

import pytest

from drifter.base.errors import UsageError
from drifter.history.rerun.actions import Action, Trial, classify, compare, p_value
from drifter.history.rerun.sampling import Past, RerunOptions, sample


@pytest.mark.parametrize(
    "command, target",
    [
        ("git status && cat a 2>/dev/null | head", "local-read"),
        ("cat a > b", "local-write"),
        ("sed -i s/a/b/ c", "local-write"),
        ("git commit -m x && git push", "remote"),
        ("pytest -q 2>&1", "other"),
    ],
)
def test_the_strongest_part_of_a_command_wins(command, target):
    assert classify("Bash", {"command": command}, "/").target == target


def simulated(rng, loss):
    """Turns differ in how predictable they are, and sessions move all of their turns together."""
    same, other = Action("Edit", "local-write", ""), Action("Read", "local-read", "")
    for number in range(10):
        ease = rng.uniform(0.4, 1)
        for _ in range(3):
            old, new = (same if rng.random() < chance else other for chance in (ease, ease - loss))
            yield Trial(str(number), same, [old], [new])


def test_with_no_real_change_replay_reports_one_in_at_most_one_trial_of_twenty():
    rng = Random(1)
    assert sum(p_value(list(simulated(rng, 0))) <= 0.05 for _ in range(400)) <= 20
    found = compare(list(simulated(rng, 0.8)))
    assert found.verdict == "drift" and found.transitions[0].real and found.transitions[0].risky


def test_turns_that_need_a_server_are_not_paid_for_without_one():
    local, remote = (Past(tool, tool, "/", "opus", None, 1, classify(tool, {}, "/")) for tool in ("Read", "mcp__a__b"))
    assert sample([local, remote], RerunOptions("opus", "haiku")) == [local]
    assert len(sample([local, remote], RerunOptions("opus", "haiku", mcp_config="mcp.json"))) == 2
    with pytest.raises(UsageError, match="--mcp-config"):
        sample([remote], RerunOptions("opus", "haiku"))
