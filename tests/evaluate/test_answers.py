"""Which values of an answer are its facts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.judging import Job
from support.stage import called

from drifter.evaluate.mentions import Text
from drifter.report.faults import described

ROWS = [
    {"name": "Cedar Freight", "invoice": "INV-1004", "amount": 2100, "due": "2026-10-01"},
    {"name": "Cedar Freight", "invoice": "INV-1005", "amount": 1640, "due": "2026-11-20"},
    {"name": "Birch Labs", "invoice": "INV-1003", "amount": 1250, "due": "2026-11-10"},
]
READ = [called("list_invoices", {}, ROWS)]
MOST = "Who owes the most, and how much?", "Cedar Freight owes the most: 3,740.00 (INV-1004 and INV-1005)."
WHEN = "When is INV-1003 due?", "It is due on 2026-11-10."
HOW_MUCH = "How much does Birch Labs owe?", "It owes 1250 on INV-1003, due on 2026-11-10."
WORKING = "What is the total for Cedar Freight?", "One is 2100. The other is 1640. The total for Cedar Freight is 3740."
PRICED = "How much does Birch Labs owe?", "Birch Labs owes $1,250."
LISTED = "Which invoices are open?", "Open: INV-1003, INV-1004, INV-1005"
RANKED = "Which invoices are open, largest first?", "Open: INV-1004, INV-1005, INV-1003"
DENIED = "Is Birch Labs on hold?", "No, Birch Labs is not on hold."
NAMED = "Who owes 1250?", "That is Birch Labs."
TIMED = "Who owes 1250?", "Birch Labs, found in 0.31 s."


@pytest.mark.parametrize(
    "task, answer, state",
    [
        (MOST, "That is cedar freight, with $3740.", "done"),
        (MOST, "**Cedar Freight**: 3.740,00 EUR. Birch Labs is next.", "done"),
        (MOST, "Birch Labs owes the most: 3,740.00.", "failed"),
        (MOST, "Cedar Freight owes the most: 2,100.00 (INV-1004).", "failed"),
        (MOST, "Cedar Freight owes the most: 3,740.00 (INV-1004 and INV-1050).", "failed"),
        (MOST, "Done.", "failed"),
        (WHEN, "On 10 November 2026.", "done"),
        (WHEN, "On 11 October 2026.", "failed"),
        (HOW_MUCH, "1,250.", "done"),
        (WORKING, "Its total is 3,740, from 2100 and 1640.", "done"),
        (WORKING, "One is 2100. The other is 1640. That makes 3470.", "failed"),
        (TIMED, "Birch Labs, found in 0.52 s.", "done"),
        (PRICED, "1250 US dollars.", "done"),
        (PRICED, "Birch Labs - 1250 USD", "done"),
        (PRICED, "Its balance stands at -1,250.", "done"),
        (PRICED, "Birch Labs owes -$1,250.", "failed"),
        (PRICED, "Birch Labs owes $1,250 million.", "failed"),
        (PRICED, "It is 1250 euros.", "failed"),
        (PRICED, "It is 1250 cents.", "failed"),
        (LISTED, "Open: INV-1005, INV-1004 and INV-1003", "done"),
        (LISTED, "Open: INV-1005, INV-1004. INV-1003 is paid.", "failed"),
        (LISTED, "| id |\n|--|\n| INV-1003 |\n| INV-1004 |\n| INV-1005 |", "done"),
        (LISTED, "| id |\n|--|\n| INV-1003 |\n| INV-1004 |\n| INV-1005 |\n| INV-1006 |", "undecided"),
        (NAMED, "Birch Labs, Ohio.", "done"),
        (NAMED, "Birch Labs does, and Cedar Freight owes more.", "done"),
        (NAMED, "Birch Labs and Cedar Freight.", "undecided"),
        (RANKED, "Open: INV-1003, INV-1005, INV-1004", "failed"),
        (DENIED, "Birch Labs (C-17) isn't on hold.", "done"),
        (DENIED, "Birch Labs is on hold.", "failed"),
        (DENIED, "Birch Labs is not off hold.", "failed"),
        (DENIED, "I cannot tell whether Birch Labs is on hold.", "failed"),
    ],
)
def test_facts(task, answer, state):
    prompt, recorded = task
    assert Job(prompt, (READ, recorded)).outcome(READ, answer).state == state


def test_a_fact_that_the_recordings_do_not_share_is_none():
    answers = "Cedar Freight, ahead of Birch Labs.", "It is Cedar Freight."
    job = Job("Who owes the most?", *((READ, answer) for answer in answers))
    assert [job.verdict(READ, answer) for answer in ("Cedar Freight", "Birch Labs")] == ["done", "failed LacksFact"]


@given(st.integers(0, 10**9), st.integers(0, 99))
def test_an_amount_is_the_same_in_every_spelling(whole, cents):
    (amount,) = Text(f"It is {whole}.{cents:02} now").values
    for spelling in (f"${whole:,}.{cents:02}", f"{whole}.{cents:02}0 EUR"):
        assert Text(f"Pay {spelling} now").holds("number", amount.key)
    assert not Text(f"Pay {whole + 1}.{cents:02} now").holds("number", amount.key)


@given(st.text("0123456789,.-/: aJun%T\n"))
def test_a_text_holds_each_value_that_it_mentions(text):
    assert all(Text(text).holds(value.kind, value.key) for value in Text(text).values if value.kind != "number")


def test_a_report_may_drop_its_details_unless_they_were_asked_for():
    calls = [called("create_ticket", {"customer": "Acme"}, {"id": "T-81"})]
    terse, wrong = "A ticket is open for Acme.", "I opened ticket T-18 for Acme."
    for prompt, state in (("Open a ticket for Acme.", "done"), ("Open a ticket for Acme. What is its id?", "failed")):
        job = Job(prompt, (calls, "I opened ticket T-81 for Acme."))
        assert [job.outcome(calls, answer).state for answer in (terse, wrong)] == [state, "failed"]


DEBTS = [called("list_debts", {}, [{"Cedar Freight": 3740}, {"Birch Labs": 1250}, {"Oak Mills": 900}])]
EACH = (
    "What do Cedar Freight, Birch Labs and Oak Mills each owe?",
    "Cedar Freight owes 3740, Birch Labs 1250 and Oak Mills 900.",
)


@pytest.mark.parametrize(
    "answer, state",
    [
        ("| Oak Mills | $900 |\n| Birch Labs | $1,250 |\n| Cedar Freight | $3,740 |", "done"),
        ("| Oak Mills | $900 |\n| Birch Labs | $3,740 |\n| Cedar Freight | $1,250 |", "failed"),
        ("$3,740 is due from Cedar Freight. $1,250 is from Birch Labs, and $900 from Oak Mills.", "done"),
        ("$900 is due from Cedar Freight. $3,740 is from Birch Labs, and $1,250 from Oak Mills.", "failed"),
        ("Cedar Freight\n- $1,250\n\nBirch Labs\n- $3,740\n\nOak Mills\n- $900", "failed"),
        ("Cedar Freight, Birch Labs and Oak Mills owe $3,740, $1,250 and $900, in that order.", "done"),
        ("Top is Cedar Freight. It is $3,740, ahead of Birch Labs. That is $1,250, ahead of Oak Mills. $900.", "done"),
        ("| Cedar Freight | Birch Labs | Oak Mills |\n| $3,740 | $1,250 | $900 |", "done"),
    ],
)
def test_each_value_must_stay_with_its_owner(answer, state):
    prompt, recorded = EACH
    assert Job(prompt, (DEBTS, recorded)).outcome(DEBTS, answer).state == state


def test_every_leading_fact_that_is_missing_is_named():
    prompt, recorded = EACH
    (fault,) = Job(prompt, (DEBTS, recorded)).outcome(DEBTS, "They all owe something.").faults
    assert described(fault) == "the answer lacks `3740`, `1250` and `900`"


def test_a_swap_is_named_by_its_owner():
    job = Job("When are Cedar Freight's invoices due?", (READ, "INV-1004 on 2026-10-01, INV-1005 on 2026-11-20."))
    (fault,) = job.outcome(READ, "- 20 Nov 2026 for INV-1004\n- 1 Oct 2026 for INV-1005").faults
    assert (fault.fact, fault.instead) == ("INV-1004: 2026-10-01", "INV-1004: 2026-11-20")


def test_a_swap_in_a_message_is_a_wrong_text():
    def sending(body):
        return [*DEBTS, called("send_email", {"to": "ada@example.com", "body": body}, {"sent": True})]

    job = Job("Mail Ada the debts.", (sending("Hello Ada, Cedar Freight owes us 3740 and Birch Labs 1250."), "Sent."))
    wording = "Hello Ada, here are the debts. {} is due from Cedar Freight. {} is due from Birch Labs."
    assert job.verdict(sending(wording.format(3740, 1250)), "Sent.") == "done"
    assert job.verdict(sending(wording.format(1250, 3740)), "Sent.") == "failed WrongText"


def test_ids_that_the_job_makes_may_change_places():
    calls = [called("create_ticket", {"customer": name}, {"id": id}) for name, id in (("Acme", "T-1"), ("Oak", "T-2"))]
    job = Job("Open tickets for Acme and Oak. What are their ids?", (calls, "Acme has T-1. Oak has T-2."))
    assert job.verdict(calls[::-1], "T-1 (Oak)\nT-2 (Acme)") == "done"


def test_another_unit_is_named():
    prompt, recorded = PRICED
    (fault,) = Job(prompt, (READ, recorded)).outcome(READ, "It is 1250 euros in all.").faults
    assert described(fault) == "the answer lacks `$1,250`, and has `1250 euros`"


def test_a_list_of_hosts_that_has_grown_is_no_pass():
    calls = [called("list_certs", {}, [{"host": "api.example"}, {"host": "shop.example"}])]
    job = Job("Which certificates expire?", (calls, "Renew: api.example"))
    assert job.verdict(calls, "Renew: api.example, shop.example") == "undecided MayListMore"


DAY = [called("list_events", {}, [{"Design review": "Atlas"}, {"Budget sync": "Borealis"}, "10:00", "14:30", "15:00"])]
DAY.append(called("list_titles", {}, ["Design review", "Budget sync"]))
AGENDA = Job(
    "What is on today?",
    (DAY, "- **Design review**, 10:00 in Atlas\n- **Budget sync**, 14:30 in Borealis"),
    (DAY, "Design review at 10:00 AM (Atlas) and Budget sync at 2:30 PM (Borealis)."),
)


@pytest.mark.parametrize(
    "answer, state",
    [
        ("Design review from 10 to 11am in Atlas, then Budget sync 2:30-3 p.m. in Borealis.", "done"),
        ("| 14:30 | Design review | Atlas |\n| 10:00 | Budget sync | Borealis |", "failed"),
        ("| 10:00 | Design review | Borealis |\n| 14:30 | Budget sync | Atlas |", "failed"),
    ],
)
def test_times_and_rooms_stay_with_their_meetings(answer, state):
    assert AGENDA.outcome(DAY, answer).state == state


def test_the_start_of_a_range_takes_its_half_of_the_day_from_the_end():
    keys = [value.key for value in Text("11 to 1pm, 9:30-12 pm, or 2:30-3 p.m.").values]
    assert keys == ["11:00", "13:00", "09:30", "12:00", "14:30", "15:00"]


def test_a_no_that_one_recording_leaves_unsaid_may_not_become_a_yes():
    job = Job("Is Birch Labs paid up?", (READ, "No, Birch Labs is in debt."), (READ, "Birch Labs is in debt."))
    assert job.verdict(READ, "Birch Labs owes.") == "done"
    assert job.verdict(READ, "Yes, Birch Labs is.") == "failed LacksFact"


def test_a_field_that_the_prompt_asks_for_is_a_fact():
    calls = [called("get_order", {}, {"status": "shipped", "carrier": "DHL"})]
    job = Job("What is the status of my order?", (calls, "It has shipped with DHL."))
    assert job.verdict(calls, "It is pending, with DHL.") == "failed LacksFact"


def test_a_count_needs_no_ids():
    calls = [called("list_tickets", {}, [{"id": 101}, {"id": 104}])]
    assert Job("How many are open?", (calls, "There are 2: #101 and #104.")).verdict(calls, "Two.") == "done"


def test_a_list_in_brackets_is_an_aside():
    job = Job("Which invoice is the largest?", (READ, "INV-1004."))
    assert job.verdict(READ, "Of these (INV-1003, INV-1004, INV-1005), the largest is INV-1004.") == "done"


def test_ids_of_a_series_that_the_job_makes_may_trade_their_words():
    calls = [called("create_ticket", {"customer": name}, {"id": id}) for name, id in (("Acme", 105), ("Oak", 106))]
    job = Job("Open tickets for Acme and Oak.", (calls, "Created #105 (Acme) and #106 (Oak)."))
    assert job.verdict(calls, "Created #106 (Acme) and #105 (Oak).") == "done"


def test_a_write_that_missed_is_not_done_if_the_answer_says_so():
    mugs, pens = (called("add_to_cart", {"sku": sku}, {"total": total}) for sku, total in (("m1", 25), ("p3", 43)))
    job = Job("Add mugs and pens.", ([mugs, pens], "Both are in the cart."))
    assert job.verdict([pens, mugs], "Both are in the cart.") == "done"
    assert job.verdict([pens, mugs], "The mugs are in the cart. The pens gave an error.") == "undecided GaveUp"


@pytest.mark.parametrize(
    "answer, state",
    [
        ("It tries 7 times. That overrides the default in config/base.yaml.", "done"),
        ("It tries 7 times. They are counted in src/settings.py.", "done"),
        ("It tries 5 times. The loop is in src/worker.py.", "failed"),
    ],
)
def test_an_answer_may_cite_another_file(answer, state):
    calls = [called("search", {}, "config/base.yaml: 3, src/settings.py: 7, src/worker.py")]
    recorded = "It tries 7 times. config/base.yaml has the default, and the loop is in src/worker.py."
    assert Job("How often does it try?", (calls, recorded)).outcome(calls, answer).state == state


@pytest.mark.parametrize(
    "prompt, recorded, state",
    [
        ("Who owes the most, and how much?", "Cedar Freight owes 3740{}INV-1004 and INV-1005{}", "done"),
        ("Which are overdue, and how much?", "They are{}INV-1004 and INV-1005{} Cedar Freight owes 3740.", "failed"),
    ],
)
def test_the_ids_behind_an_amount_may_go_unless_they_were_asked_for(prompt, recorded, state):
    plain, bracketed = recorded.format(": ", "."), recorded.format(" (", ").")
    job = Job(prompt, (READ, plain), (READ, plain + " That is all."), (READ, bracketed))
    assert job.outcome(READ, "Cedar Freight owes 3740.").state == state
