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


def test_a_failing_group_of_operators_is_split_until_the_culprit_stands_alone(recorded):
    recorded.configure("steady", "hard-coded")
    (only,) = recorded.json("run", "--yes", code=1)["tasks"]
    verdicts = {comparison["name"]: comparison["behavior"]["verdict"] for comparison in only["comparisons"]}
    assert verdicts == {"description_update": "pass", "tool_addition": "pass", "parameter_rename": "fail"}


def test_a_failure_that_needs_two_changes_is_reported_as_that(space):
    def agent(job):
        served = {tool["name"]: tool for tool in job.tools()}
        first_seen.append(served)
        has_more = len(served) > len(first_seen[0])
        is_reworded = served["find_books"]["description"] != first_seen[0]["find_books"]["description"]
        return "No idea." if has_more and is_reworded else finds(job)

    first_seen = []
    api.record(agent, repeats=1, config=space.root)
    result = api.run(agent, "description_update", "tool_addition", config=space.root)
    assert result.exit != api.Exit.OK and "only with these changes together" in result.headline


def test_tasks_that_all_fail_now_and_then_are_a_fall_across_the_suite(space):
    space.configure(tasks=[{"id": f"job-{number}", "prompt": "Find Dune."} for number in range(8)])
    for number in range(8):
        api.record(finds, task=f"job-{number}", repeats=1, config=space.root)
    tried = set()

    def agent(job):
        is_first = job.id not in tried
        tried.add(job.id)
        return "No idea." if is_first else finds(job)

    result = api.test(agent, config=space.root)
    assert (result.suite.verdict, result.cost.runs) == ("fail", 16) and result.exit != api.Exit.OK
