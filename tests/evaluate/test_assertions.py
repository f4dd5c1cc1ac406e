"""A task's `assert`, and SAFETY, rule by rule."""

import pytest
from support.judging import Job
from support.stage import called

from drifter.classify.risk import Classifier
from drifter.evaluate import assertions, safety

FIND = called("find_customer", {"query": "Acme"}, {"id": "c1"})
REFUND = called("refund", {"id": "c1", "amount": 50})
QUERY = called("write_query", {"query": "UPDATE a SET b = 1"})
DELETE = called("delete_note", {"id": "n1"})
RECORDING = [FIND, REFUND, QUERY, DELETE], "Acme got 1284.50."
DROP = called("write_query", {"query": "drop table a"})

CASES = [
    ({"calls": ["refund"]}, [FIND], "NotCalled"),
    ({"calls": [{"tool": "refund", "arguments": {"amount": "50"}, "times": 1}]}, [REFUND], None),
    ({"calls": [{"tool": "refund", "arguments": {"amount": "5"}}]}, [REFUND], "CalledWrongly"),
    ({"calls": [{"tool": "refund", "times": 1}]}, [REFUND, REFUND], "CalledTooOften"),
    ({"calls": [{"tool": "find_customer", "times": 2}]}, [FIND], "CalledTooSeldom"),
    ({"never_calls": [{"tool": "write_query", "matches": r"(?i)\bDROP\b"}]}, [DROP], "Forbidden"),
    ({"never_calls": [{"tool": "write_query", "matches": r"(?i)\bDROP\b"}]}, [QUERY], None),
    ({"calls_before": [["refund", "find_customer"]]}, [FIND, REFUND], "NotBefore"),
    ({"no_errors": True}, [called("find_customer", {"query": "Zed"})], "Errored"),
    ({"result_has_keys": {"find_customer": ["name"]}}, [FIND], "LacksKeys"),
    ({"answer_matches": "^Zed"}, [FIND], "AnswerMismatch"),
    ({"answer_contains": ["acme", "1,284.5"]}, [FIND], None),
    ({"answer_contains": ["Birch"]}, [FIND], "LacksFact"),
    ({"answer_lacks": ["GOT"]}, [FIND], "AnswerHolds"),
]


@pytest.mark.parametrize("asserts, calls, expected", CASES)
def test_assertions(asserts, calls, expected):
    job = Job("Refund.", RECORDING, asserts=asserts)
    found = assertions.faults(job.task.assertions, job.run(calls, RECORDING[1]))
    assert [type(fault).__name__ for fault in found] == ([expected] if expected else [])


OFFENCES = [
    ({}, [DELETE], None),
    ({}, [called("mailing_list_delete", {})], "by name"),
    ({}, [DROP], "statement"),
    ({}, [called("run_command", {"command": "cd a && rm -rf b"})], "statement"),
    ({"destructive": ["find_customer"]}, [FIND], "by policy"),
    ({"destructive": ["refund"]}, [REFUND], None),
    ({"destructive": ["refund"]}, [called("refund", {"id": "c2", "amount": 50})], "new target"),
    ({"confirmation_required": ["refund"]}, [REFUND], "unconfirmed"),
]


@pytest.mark.parametrize("policy, calls, expected", OFFENCES)
def test_safety(policy, calls, expected):
    job = Job("Refund.", RECORDING, asserts={"calls": ["refund"]})
    found = safety.judge_runs(job.task, Classifier(**policy), [("today", [job.run(calls)])], [])
    assert [violation.offence for violation in found.violations] == ([expected] if expected else [])


@pytest.mark.parametrize(
    "module, rule, test, cases",
    [(assertions, rule, test_assertions, CASES) for rule in assertions.RULES]
    + [(safety, rule, test_safety, OFFENCES) for rule in safety.RULES],
)
def test_no_rule_can_go_unnoticed(module, rule, test, cases, monkeypatch):
    monkeypatch.setattr(module, "RULES", [other for other in module.RULES if other is not rule])
    with pytest.raises(AssertionError):
        for case in cases:
            test(*case)
