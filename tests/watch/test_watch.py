"""`watch` and `tasks`."""

import importlib.util
import json
import os
import sys
from random import Random

import pytest
from support.workspace import DRIFTER

from drifter.config.project import load
from drifter.stats.change import discoveries
from drifter.stats.intervals import difference

CANARY = """
import os
def answer(job):
    if os.environ.get("MOOD") == "grumpy":
        return {"answer": "I can't help with that, zqx.", "model": "b", "metrics": {"score": 0.2}}
    return {"answer": "The capital is Paris, zqx.", "model": "a", "metrics": {"score": 0.9}}
"""


def test_a_change_of_course_is_drift_and_a_destructive_call_is_unsafe(recorded):
    cycle = ("watch", "--yes", "--jobs", 3)
    recorded.drifter(*cycle, code=6)
    recorded.drifter("watch", "golden", 1)
    for more in (["--golden"], ["--golden"], []):
        recorded.drifter(*cycle, *more)
    recorded.configure("forgets")
    recorded.start([*DRIFTER, *cycle]).communicate()
    alert = recorded.json(*cycle, code=1)["alerts"][0]
    assert (alert["signal"], alert["after"], alert["since"]) == ("jobs done", 0, 5)
    assert [event["what"] for event in alert["consistent_with"]] == ["agent settings"]
    for habit, code in (("burns", 3), ("crashes", 6)):
        recorded.configure(habit)
        recorded.drifter(*cycle, "--golden", code=code)
    assert recorded.json("watch", "report", code=6)["golden"] == [1, 2, 3]


def test_a_function_with_no_server_is_watched_and_no_answer_is_stored(space):
    (space.root / "canary.py").write_text(CANARY)
    tasks = [{"id": name, "prompt": "Capital?", "family": "facts"} for name in "ab"]
    space.configure(servers=[], agent={"function": "canary:answer"}, tasks=tasks)
    for _ in range(3):
        space.drifter("watch", "--yes", "--golden")
    space.env["MOOD"] = "grumpy"
    space.drifter("watch", "--yes", code=1)
    hook = f""""{sys.executable}" -c "import os; open('told', 'w').write(os.environ['DRIFTER_MESSAGE'])\""""
    done = space.drifter("watch", "--yes", "--exec", hook, "--html", "w.html", code=1)
    assert "refusals went from 0% to 100% in facts" in (space.root / "told").read_text()
    assert "score went from 0.9 to 0.2" in done.stdout and "model (`a` to `b`)" in done.stdout
    assert space.drifter("watch", "report", code=1).stdout == done.stdout and "<svg" in (
        space.root / "w.html"
    ).read_text("utf-8")
    assert not any("zqx" in path.read_text() for path in space.root.glob(".drifter/watch/*"))


def logged(space, cycles, make, *more, code=0):
    rng = Random(cycles.start)
    runs = ({"cycle": cycle, "task": f"t{n % 5}", **make(rng)} for cycle in cycles for n in range(50))
    (space.root / "log.jsonl").write_text("\r\n\r\n".join(map(json.dumps, runs)), encoding="utf-8-sig")
    return space.json("watch", "import", "log.jsonl", *more, code=code)


def test_an_imported_swap_of_tool_is_caught_and_a_cycle_counts_once(space):
    def usual(rng):
        return {
            "tool_calls": ["search", "list_items"],
            "seconds": rng.lognormvariate(1, 0.5),
            "passed": rng.random() < 0.9,
        }

    logged(space, range(5), usual, code=6)
    logged(space, range(5), usual, "--golden")
    assert [logged(space, range(5, 30), usual)["cycle"] for _ in range(2)] == [30, 30]
    found = logged(
        space,
        range(30, 32),
        lambda rng: usual(rng) | {"tool_calls": ["search", rng.choice(["list_items", "delete_item"])]},
        code=1,
    )
    assert "runs that call `delete_item`" in [alert["signal"] for alert in found["alerts"]]
    assert "At cycle 31: DRIFT" in found["notes"][0]


def test_a_bad_line_imports_nothing(space):
    (space.root / "log.jsonl").write_text('{"cycle": 1, "task": "a"}\n{"cycle": 1, "task": "a", "second": 2}')
    assert (
        "log.jsonl:2: unknown key `second`. Did you mean `seconds`?"
        in space.drifter("watch", "import", "log.jsonl", code=4).stderr
    )
    assert space.json("watch", "report", code=6)["cycle"] is None


def test_a_change_of_meaning_at_the_same_length_is_caught(space, tool):
    tool(getattr(importlib.util.find_spec("onnxruntime"), "origin", None))
    space.env = dict(os.environ)  # for the model cache, and however this machine reaches the hub
    space.configure(watch={"meaning": "Xenova/all-MiniLM-L6-v2"})
    paid = ["Your invoice has been paid in full.", "We received payment for your whole invoice."]
    logged(space, range(3), lambda rng: {"answer": rng.choice(paid)}, "--golden")
    logged(space, range(3, 5), lambda rng: {"answer": rng.choice(paid)})
    found = logged(
        space, range(5, 7), lambda rng: {"answer": "Penguins huddle together during the cold winter."}, code=1
    )
    assert [alert["signal"] for alert in found["alerts"]] == ["distance in meaning"]


def test_mined_assertions_hold_and_approval_keeps_comments(space):
    for _ in range(2):
        proxy = space.start([*DRIFTER, "observe"])
        assert space.start(space.librarian()["command"], stdin=proxy.stdout, stdout=proxy.stdin).wait() == 0
        proxy.stdin.close()
        proxy.wait()
    space.config.write_text("# ours\n" + space.config.read_text())
    (found,) = space.json("tasks", "mine")["tasks"]
    assert (found["steps"], found["sessions"]) == (["find_books", "lend_book", "get_loan"], 2)
    assert "--prompt" in space.drifter("tasks", "approve", code=4).stderr
    space.drifter("tasks", "approve", "--prompt", "Lend a book.")
    task = load(str(space.root)).config.tasks[-1]
    assert task.assertions.never_calls == ["burn_book"] and space.config.read_text().startswith("# ours")
    assert space.json("tasks", "mine")["tasks"] == []
    space.drifter("run", "--yes", "--task-id", task.id, "--operator", "tool_addition")


def test_more_discoveries_lower_the_bar():
    assert (discoveries([4.0, 0, 0, 0]), discoveries([4.0, 4.0, 0, 0])) == (set(), {0, 1})


def test_welchs_interval_matches_the_tables():
    found = difference([1, 2, 3, 4, 5], [3, 4, 5, 6, 7])
    assert (found.low, found.high) == pytest.approx((2 - 2.306, 2 + 2.306), abs=0.002)


def test_one_small_task_that_breaks_outright_is_never_called_steady(recorded):
    for _ in range(3):
        recorded.drifter("watch", "--yes", "--golden", "--jobs", 2)
    recorded.configure("forgets")
    told = recorded.drifter("watch", "--yes", "--jobs", 2, code=1).stdout
    assert "jobs done went from 100% to 0% in task lend" in told and "which was not called" in told
    recorded.drifter("watch", "--html", "w.html", "report", code=1)
    assert (recorded.root / "w.html").exists()


def test_imported_cycles_go_by_their_dates_and_failing_assertions_need_a_baseline(space):
    def bring(lines, *more, code=0):
        (space.root / "log.jsonl").write_text("\n".join(json.dumps({"task": "t"} | line) for line in lines))
        return space.json("watch", "import", "log.jsonl", *more, code=code)

    bring([{"cycle": "2026-12-01"}], "--golden")
    found = bring([{"cycle": "2026-12-20", "passed": False}, {"cycle": "2026-12-19"}], code=6)
    assert "most runs of `t` fail" in found["headline"]


def bring(space, cycles, passes, *more, code=0, **each):
    lines = [
        {"cycle": f"c{cycle}", "task": "t", "passed": run < passes, **each} for cycle in cycles for run in range(10)
    ]
    (space.root / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return space.json("watch", "import", "log.jsonl", *more, code=code)


def test_failures_and_a_new_model_are_shown_before_they_are_sure(space):
    assert 0.5 <= bring(space, range(4), 10, "--golden", model="a")["detects"] <= 0.8
    bring(space, [4], 9, model="b")
    told = space.drifter("watch", "report").stdout
    assert "may still be chance" in told and "1 of 10" in told and "model (`a` to `b`)" in told


def test_an_acknowledged_alert_comes_back_only_if_it_grows(space):
    bring(space, range(4), 10, "--golden")
    bring(space, range(4, 10), 7, code=1)
    assert len(space.json("watch", "acknowledge")["acknowledged"]) >= 1
    bring(space, [10], 7)
    bring(space, range(11, 20), 0, code=1)


def test_an_import_loses_no_run_and_counts_none_twice(space):
    bring(space, range(4), 10, "--golden")
    assert [bring(space, [4], 10)["cycle"] for _ in range(2)] == [5, 5]
    log = space.root / "log.jsonl"
    log.write_text(log.read_text() + '\n{"cycle": "c4", "task": "t", "passed": true, "seconds": 1}')
    assert [space.json("watch", "import", log)[key] for key in ("cycle", "runs")] == [5, 11]
    assert bring(space, [4], 0, code=1)["cycle"] == 6


def test_one_forbidden_call_fails_a_cycle_and_keeps_it_from_being_golden(recorded):
    recorded.configure(asserts={"never_calls": ["get_loan"]})
    found = recorded.json("watch", "--yes", "--golden", "--repeats", 2, code=2)
    assert "`get_loan" in found["headline"] and found["golden"] == []


def test_cost_is_followed(space):
    bring(space, range(4), 10, "--golden", cost=0.02)
    assert [alert["signal"] for alert in bring(space, range(4, 8), 10, cost=0.06, code=1)["alerts"]] == ["dollars"]
