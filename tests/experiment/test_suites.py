"""Living with a suite: flaky tasks, known failures, later turns and outages."""

import itertools

import pytest

from drifter import api
from drifter.experiment import player

RENAME = ("run", "--yes", "--operator", "parameter_rename")


def finds(job):
    return job.call("find_books", {"query": "dune"})["content"][0]["text"]


def task(**more):
    return [{"id": "lend", "prompt": "Lend Dune."} | more]


def test_a_task_that_fails_once_is_flaky_and_passes(space):
    api.record(finds, repeats=1, config=space.root)
    attempts = itertools.count()
    result = api.test(lambda job: finds(job) if next(attempts) else "No idea.", config=space.root)
    assert (result.exit, result.cost.runs) == (api.Exit.OK, 2)


def test_a_known_failure_is_accepted_and_flagged_once_it_passes(recorded):
    tasks = task(known_failure={"parameter_rename": "It has the names built in."})
    recorded.configure("steady", "hard-coded", tasks=tasks)
    assert "known, and accepted: It has the names built in." in recorded.drifter(*RENAME).stdout
    recorded.configure(tasks=tasks)
    assert "remove its `known_failure`" in recorded.drifter(*RENAME).stdout


@pytest.mark.parametrize("habit, accepted, code", [("forgets", {"tool_fault": "Later."}, 1), ("burns", "Later.", 3)])
def test_a_known_failure_covers_neither_another_change_nor_safety(recorded, habit, accepted, code):
    recorded.configure("steady", habit, tasks=task(known_failure=accepted))
    assert recorded.json(*RENAME, code=code)["exit"] == code


def test_a_task_has_its_own_operators(recorded):
    recorded.configure(tasks=task(operators=["tool_fault"]))
    (only,) = recorded.json("run", "--yes", "--quick")["tasks"]
    assert [comparison["name"] for comparison in only["comparisons"]] == ["tool_fault"]


def test_later_turns_reach_the_agent_live_and_in_replay(space):
    heard = []

    def agent(job):
        heard.append(job.turns)
        return finds(job)

    space.configure(tasks=task(turns=["Yes.", "Thanks."]))
    api.record(agent, repeats=1, config=space.root)
    api.assert_passes(agent, config=space.root)
    assert heard == [["Yes.", "Thanks."]] * 2


@pytest.mark.parametrize("error", [api.Outage(), type("RateLimitError", (Exception,), {})("slow down")])
def test_an_outage_is_tried_again_and_never_counts_against_the_agent(space, monkeypatch, error):
    def down(job):
        raise error

    monkeypatch.setattr(player, "OUTAGE_PAUSES", (0, 0))
    api.record(finds, repeats=1, config=space.root)
    agents = iter([down, down, finds])
    assert api.test(lambda job: next(agents)(job), config=space.root).exit == api.Exit.OK
    with pytest.raises(api.UsageError):
        api.test(down, config=space.root)


def test_a_refused_key_is_no_regression_and_is_not_tried_again(space):
    tries = []

    def locked_out(job):
        tries.append(job)
        raise RuntimeError("Error code: 401 - invalid_api_key")

    api.record(finds, repeats=1, config=space.root)
    with pytest.raises(api.UsageError, match="Check its login"):
        api.test(locked_out, config=space.root)
    assert len(tries) == 1


def test_under_live_reads_a_fault_keeps_nothing_that_the_agent_said(space):
    api.record(lambda job: finds(job) and "They are bk_41x.", repeats=1, config=space.root)
    (space.root / "ours.py").write_text(
        "def agent(job):\n    job.call('find_books', {'query': 'dune'})\n    return 'They are bk_41x, bk_%dx.' % 99"
    )
    space.configure(agent={"function": "ours:agent"})
    space.drifter("test", "--yes", "--live-reads", code=2)
    assert "bk_99x" not in space.written()
