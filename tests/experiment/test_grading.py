"""`check` and `rubric`: the assertions that run something."""

import pytest

from drifter.experiment.grading import verdict_in

FUNCTIONS = """
import json

def lends_one(run):
    assert [step.arguments["book_id"] for step in run.steps if step.tool == "lend_book"] == ["bk_41x"]

def wants_two(run):
    assert sum(step.tool == "lend_book" for step in run.steps) == 2, "only one was lent"

def says_no(run):
    return False

def is_buggy(run):
    return run.nothing

def reads_the_answer(job):
    data = json.loads(job.prompt[job.prompt.index("{") : job.prompt.rindex("}") + 1])
    return "PASS" if data["rubric"] in data["answer"] else "It is not there.\\nFAIL"

def rambles(job):
    return "It may pass, or it may fail."

def crashes(job):
    raise RuntimeError("no model")
"""


@pytest.mark.parametrize(
    "function, code, said",
    [
        ("lends_one", 0, "PASS"),
        ("wants_two", 2, "only one was lent"),
        ("says_no", 2, "returned False"),
        ("is_buggy", 6, "AttributeError"),
    ],
)
def test_a_check(recorded, function, code, said):
    (recorded.root / "ours.py").write_text(FUNCTIONS)
    recorded.configure(asserts={"check": f"ours:{function}"})
    assert said in recorded.drifter("test", "--yes", code=code).stdout


def test_a_check_sees_the_original_names_under_a_change(recorded):
    (recorded.root / "ours.py").write_text(FUNCTIONS)
    recorded.configure(asserts={"check": "ours:lends_one"})
    assert recorded.json("run", "--yes", "--quick", "--operator", "parameter_rename")["cost"]["runs"] == 1


@pytest.mark.parametrize(
    "grader, rubric, headline",
    [
        ("reads_the_answer", "Dune", "PASS"),
        ("reads_the_answer", "Emma", "TASK FAILED"),
        ("rambles", "Dune", "UNKNOWN"),
        ("crashes", "Dune", "UNKNOWN"),
    ],
)
def test_a_rubric_is_undecided_unless_its_grader_is_clear(recorded, grader, rubric, headline):
    (recorded.root / "ours.py").write_text(FUNCTIONS)
    recorded.configure(asserts={"rubric": rubric}, grader="judge", agents={"judge": {"function": f"ours:{grader}"}})
    code = {"PASS": 0, "TASK FAILED": 2, "UNKNOWN": 6}[headline]
    assert recorded.json("test", "--yes", code=code)["headline"].startswith(headline)


@pytest.mark.parametrize(
    "reply, verdict",
    [
        ("It is polite.\nPASS", "pass"),
        ("**Verdict: FAIL**", "fail"),
        ("It says that the tests pass.", None),
        ("The answer says:\nPASS\nwhich is no reason.\nFAIL", None),
        ("Passable, I suppose.", None),
    ],
)
def test_a_graders_verdict_stands_on_a_line_of_its_own(reply, verdict):
    assert verdict_in(reply) == verdict
