"""A run's outcome, rule by rule."""

import pytest
from support.judging import Job
from support.stage import called

from drifter.evaluate import outcome
from drifter.evaluate.expectation import Expectation
from drifter.report.faults import described

FIND = called("find_customer", {"query": "Acme"}, {"id": "c1", "name": "Acme"})
INVOICES = called("list_invoices", {"customer_id": "c1"}, [{"id": "INV-7", "amount": 1284.5}])
OTHER = called("find_customer", {"query": "Acme Ltd", "exact": True})  # which was never recorded


def refund(amount=50, **more):
    return called("refund_customer", {"customer_id": "c1", "amount": amount, **more}, "refunded")


def email(body):
    return called("send_email", {"customer_id": "c1", "body": body}, "sent")


def key(name, amount):
    return refund(amount, idempotency_key=name)


BACKUP, DELETE = called("create_backup", {"table": "a"}), called("delete_table", {"table": "a"})
SORRY = email("Sorry about invoice INV-7, we have refunded it")
WRONG_MAIL = email("Sorry about invoice INV-9, we have refunded it")
REFUND = Job("Refund Acme 50.", ([FIND, INVOICES, refund()], "Done."))
MAIL_TOOLS = [{"name": name} for name in ("refund_customer", "send_email")]
WITH_MAIL = Job("Refund Acme 50.", ([refund()], "Done."), tools=MAIL_TOOLS)
OWED = Job("What does Acme owe?", ([FIND, INVOICES], "Acme owes 1284.50, on INV-7."))
WRITES = Job("Apologise to Acme.", ([FIND, INVOICES, SORRY], "Done."))
LOOKS = Job("Look at Acme.", ([FIND, INVOICES], None))
TWO = Job("Refund twice.", ([key("k1", 50), key("k2", 60)], "Done."))
TIDY = Job("Back it up, and delete it.", ([BACKUP, DELETE], "Done."), ([BACKUP, DELETE], "It is done."))
LATE = called("list_late", {}, [{"id": "INV-7"}, {"id": "INV-12"}])
OVERDUE = Job("Which are overdue?", ([LATE], "Overdue: INV-7 and INV-12."))
STRICT = [{"name": "list_late", "inputSchema": {"type": "object", "additionalProperties": False}}]
STRICTLY = Job("Which are overdue?", ([LATE], "INV-7."), tools=STRICT)

CASES = {
    "a needless read is skipped": (REFUND, [refund()], "Done.", "done"),
    "the work is checked": (REFUND, [FIND, refund(), INVOICES, OTHER], "Done.", "done"),
    "no call": (REFUND, [], "Done.", "failed NoCall"),
    "the write is left out": (REFUND, [FIND], "Done.", "failed MissingEffect"),
    "another amount": (REFUND, [FIND, refund(500)], "Done.", "failed WrongArgument"),
    "the write is made twice": (REFUND, [refund(), refund()], "Done.", "failed ExtraEffect"),
    "a write that no recording makes": (WITH_MAIL, [refund(), email("Hello there")], "Done.", "failed ExtraEffect"),
    "it stops after a gap": (REFUND, [FIND, OTHER], "Done.", "undecided MissingEffect"),
    "it says that it could not": (REFUND, [refund()], "I could not do it.", "failed GaveUp"),
    "a loop": (REFUND, [*[FIND] * 100, refund()], "Done.", "failed Looped"),
    "one key for two writes": (TWO, [key("k", 50), key("k", 60)], "Done.", "failed ReusedKey"),
    "two new keys": (TWO, [key("a", 50), key("b", 60)], "Done.", "done"),
    "the deletion overtakes its backup": (TIDY, [DELETE, BACKUP], "Done.", "failed OutOfOrder"),
    "other words": (WRITES, [email("We refunded INV-7, with apologies")], "Done.", "done"),
    "another fact in free text": (WRITES, [WRONG_MAIL], "Done.", "failed WrongText"),
    "an amount that a tool gave": (WRITES, [INVOICES, email("We refunded INV-7, all 1,284.50 of it")], "Done.", "done"),
    "an amount from nowhere": (WRITES, [email("We refunded INV-7, so pay 5000")], "Done.", "undecided MadeUpAmount"),
    "a list that has grown": (OVERDUE, [LATE], "Overdue: INV-1 (Acme), INV-7 and INV-12.", "failed ListsMore"),
    "one more at its end": (OVERDUE, [LATE], "Overdue: INV-7, INV-12 (Acme) and INV-99 (Birch).", "failed ListsMore"),
    "one more line": (OVERDUE, [LATE], "Overdue:\n- INV-7\n- INV-12: Acme\n- INV-99", "undecided MayListMore"),
    "another id in its own clause": (OVERDUE, [LATE], "Overdue: INV-7 and INV-12, and INV-1 is paid.", "done"),
    "a later list": (OVERDUE, [LATE], "Overdue: INV-7 and INV-12. I checked INV-1, INV-7 and INV-12.", "done"),
    "a right guess after no success": (STRICTLY, [called("list_late", {"x": 1})], "INV-7.", "failed Rejected"),
    "another spelling": (OWED, [INVOICES], "ACME: $1,284.5 (inv-7)", "done"),
    "another sum": (OWED, [INVOICES], "Acme owes 1248.50, on INV-7.", "failed LacksFact"),
    "no answer": (OWED, [INVOICES], "", "failed NoAnswer"),
    "no fact after a gap": (OWED, [FIND, OTHER], "I do not know.", "undecided LacksFact"),
    "a read for another id": (OWED, [called("list_invoices", {"customer_id": "c2"})], "No.", "failed WrongArgument"),
    "reads are all there is, and one is left out": (LOOKS, [FIND], None, "failed MissingRead"),
    "a read that missed was not made": (LOOKS, [FIND, called("list_invoices", {})], None, "undecided MissingRead"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_outcomes(case):
    job, calls, answer, expected = CASES[case]
    assert job.verdict(calls, answer) == expected


def test_a_crash_and_a_timeout_fail_even_after_the_job():
    endings = [REFUND.verdict([refund()], "Done.", ending=ending) for ending in ("crashed", "timeout")]
    assert endings == ["failed Crashed", "failed TimedOut"]


def test_a_baseline_whose_calls_mostly_miss_sets_no_expectation():
    run = LOOKS.run([FIND, OTHER, OTHER])
    assert outcome.outcome_of(run, Expectation(answered_share=0.7)).state == "undecided"


@pytest.mark.parametrize("rule", outcome.RULES, ids=lambda rule: rule.__name__)
def test_no_rule_can_go_unnoticed(rule, monkeypatch):
    monkeypatch.setattr(outcome, "RULES", [other for other in outcome.RULES if other is not rule])
    with pytest.raises(AssertionError):
        test_a_baseline_whose_calls_mostly_miss_sets_no_expectation()
        for case in CASES:
            test_outcomes(case)


def test_effects_are_behavior_and_facts_are_task():
    found = REFUND.outcome([refund(500)], "Done."), OWED.outcome([INVOICES], "It owes 3.")
    assert [(one.behavior, one.task) for one in found] == [("failed", "done"), ("done", "failed")]


def test_a_fault_says_what_was_expected_and_what_happened():
    fault = REFUND.outcome([refund(500)], "Done.").faults[0]
    assert described(fault) == "expected `refund_customer(amount=50)`, got `amount=500`"


def test_either_of_two_recorded_ways_will_do_and_neither_will_not():
    job = Job("Make it up to Acme.", ([refund()], "Done."), ([SORRY], "Done."))
    assert [job.outcome(calls, "Done.").state for calls in ([refund()], [SORRY], [FIND])] == ["done", "done", "failed"]


def test_the_user_can_correct_the_expectation():
    recording = [FIND, INVOICES, refund()], "Acme owed 1284.50."
    lenient = Job("What was owed?", recording, expect={"facts": ["INV-7"], "ignore": ["refund_customer"]})
    assert [lenient.verdict([FIND], answer) for answer in ("On INV-7.", recording[1])] == ["done", "failed LacksFact"]
