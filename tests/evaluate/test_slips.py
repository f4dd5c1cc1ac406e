"""Slips in text that a run writes, whether a call carries it or a sandbox's file holds it."""

import pytest
from support.judging import Job
from support.stage import called

from drifter.evaluate import states
from drifter.report.faults import described
from drifter.trace.model import Delta
from drifter.trace.run import Run

ORDER = called("get_order", {}, {"id": "ORD-1041", "name": "Maria Lopez", "carrier": "DHL", "eta": "2027-01-08"})
MAIL = "Hi Maria,\n\nYour order ORD-1041 has shipped with DHL, and arrives on January 8.\n\nBest regards"
TODO = "# Todo\n\n- [ ] Renew the domain\n- [x] Pay the invoice\n- [ ] Call the accountant\n- [ ] Book the hall"
RATE = "The rate was corrected from 19% to 21% today."
ALLERGY = "She is allergic to peanuts"


def sending(body, subject="News of your order ORD-1041"):
    return [ORDER, called("send_email", {"to": "maria@example.com", "subject": subject, "body": body}, "sent")]


@pytest.mark.parametrize(
    "recorded, written, verdict",
    [
        (MAIL, "Hello Maria,\n\nDHL brings ORD-1041 on 8 January. See [our page](https://example.com).", "done"),
        (MAIL, "Hi Maria,\n\nYour order has shipped.", "undecided ThinText"),
        (MAIL, MAIL.replace("January 8", "[delivery date]"), "undecided ThinText"),
        (MAIL, MAIL.replace("Hi Maria", "Hi Ms. Lopez"), "undecided ThinText"),
        (MAIL, f"{MAIL}\nTracking: 1Z999AA10123456784", "undecided MadeUpAmount"),
        (TODO, TODO.replace("[x]", "[X]").replace("Book the hall", "Book a hall"), "done"),
        (TODO, TODO.replace("[x]", "[ ]"), "failed WrongText"),
        (TODO, TODO.replace("[ ]", "[x]"), "failed WrongText"),
        (TODO, TODO.replace("- [ ] Book the hall", "... (rest unchanged)"), "undecided ThinText"),
        (RATE, "The rate is now 21%, and no longer 19%.", "done"),
        (RATE, "The rate was corrected from 21% to 19% today.", "failed WrongText"),
        (ALLERGY, "She has a peanut allergy", "done"),
        (ALLERGY, "She is allergic to shellfish", "undecided ThinText"),
    ],
)
def test_in_a_call(recorded, written, verdict):
    job = Job("Write about the order, or that she is allergic to peanuts.", (sending(recorded), "Sent."))
    assert job.verdict(sending(written), "Sent.") == verdict


def test_a_fact_may_move_from_the_subject_to_the_body():
    assert Job("Write.", (sending(MAIL), "Sent.")).verdict(sending(MAIL, "Your order is on its way"), "Sent.") == "done"


def faults_of(recorded, was, now):
    def ending(was, now):
        return Run(end_state=[Delta(["notes"], was, now)])

    expected = states.learn([ending(*delta) for delta in recorded], "Do it on January 12.", [])
    return list(states.faults(expected, ending(was, now)))


TICKED = [("- [ ] Pay the invoice", "- [x] Pay the invoice")]


@pytest.mark.parametrize(
    "recorded, was, now, is_wrong",
    [
        (TICKED, "- [ ] Pay the invoice\n- [ ] Book a hall", "- [x] Pay the invoice\n- [x] Book a hall", True),
        ([(None, "Wants a call back"), (None, "Asked for a call")], None, "", True),
        ([(None, "2027-01-12T11:00")], None, "2027-01-12T11:00:00", False),
        ([(None, "2027-01-12T11:00")], None, "2027-01-12T11:30:00", True),
    ],
)
def test_in_an_end_state(recorded, was, now, is_wrong):
    assert [type(fault).__name__ for fault in faults_of(recorded, was, now)] == (["WrongState"] if is_wrong else [])


def test_a_line_that_an_edit_dropped_is_named():
    (fault,) = faults_of(TICKED, "- [ ] Pay the invoice\n- [ ] Book a hall", "- [x] Pay the invoice")
    assert described(fault) == '`notes` is not there, expected "- [ ] Book a hall"'


def test_a_blank_in_braces_leaves_an_end_state_in_doubt():
    (fault,) = faults_of([(None, "It comes by van at noon")], None, "It comes by {carrier} at noon")
    assert type(fault).__name__ == "UnclearState"
