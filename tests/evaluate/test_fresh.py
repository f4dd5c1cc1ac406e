"""Ids that a server makes anew in each run, in whatever form chance gives them."""

import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.judging import Job
from support.stage import called

from drifter.trace.ids import minted

FORMS = [
    ("3fa9c1e", "9639342"),
    ("3fa9c1e", "397944d"),
    ("3fa9c1e", "cddefcb"),
    ("3fa9c1e", "db02017"),
    ("cus_NffrFeUfNV2Hib", "cus_FObGtLtmYpdqqc"),
    ("ln_8a24c690", "ln_81240690"),
    ("7c9e6679-7425-40de-944b-e07fc1f90ae7", "2432117a-dc47-4a4b-918f-ac9fefed31d0"),
    ("7c9e6679-7425-40de-944b-e07fc1f90ae7", "30185161-cdda-4766-9a8c-7f9d79b348fe"),
    ("01JB8Z3K5MQ7R2T4V6W8X9Y0AB", "01JB8Z9F1GH3J5K7M9N2P4Q6RS"),
]
BOTH_WAYS = FORMS + [pair[::-1] for pair in FORMS]
CUSTOMER = "5d41402a-bc4b-4a76-b971-9d911017c592"


def reply(value):
    return json.dumps({"ticket": value, "state": "created"})


@pytest.mark.parametrize("recorded, now", BOTH_WAYS)
def test_two_replies_differ_only_in_their_ids(recorded, now):
    assert minted(reply(recorded), reply(now)) == {now: recorded}


@given(st.randoms(use_true_random=True))
def test_every_uuid_is_an_id(chance):
    recorded, now = (str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(2))
    assert minted(reply(recorded), reply(now)) == {now: recorded}


@pytest.mark.parametrize(
    "recorded, now",
    [
        ("approved", "rejected"),
        ("3fa9c1e", "pending"),
        ("1284500", "1284501"),
        ("10kg", "12kg"),
        ("getName", "getRole"),
    ],
)
def test_other_words_are_data(recorded, now):
    assert minted(reply(recorded), reply(now)) == {}


def filing(made):
    return [called("get_customer", {"name": "Acme"}, {"id": CUSTOMER}), called("create_ticket", {"n": 1}, reply(made))]


def verdict(recorded, now, said):
    """The run gets its own id, as from a sandbox."""
    prompt = "File a ticket for Acme. What is its id?"
    run = Job(prompt, (filing(now), "")).run(filing(now), f"Its id is {said}.")
    return Job(prompt, (filing(recorded), f"Its id is {recorded}.")).judged(run).state


@pytest.mark.parametrize("recorded, now", BOTH_WAYS)
def test_the_answer_gives_the_id_that_this_run_made(recorded, now):
    assert verdict(recorded, now, said=now) == "done"
    assert verdict(recorded, now, said=CUSTOMER) == "failed"
    assert verdict(recorded, now, said=now[:-2] + "0f") == "failed"


@given(st.lists(st.text("0123456789abcdef", min_size=7, max_size=7), min_size=2, max_size=2, unique=True))
def test_any_short_hash_stands_for_any_other(hashes):
    recorded, now = hashes
    assert verdict(recorded, now, said=now) == "done"


def test_an_id_that_was_there_before_the_write_is_data():
    other = "16fd2706-8baf-433b-82eb-8c7fada847da"
    calls = [called("list_customers", {}, [CUSTOMER, other]), called("create_ticket", {"n": 1})]
    job = Job("File a ticket. What is Acme's id?", (calls, f"Its id is {CUSTOMER}."))
    assert job.verdict(calls, f"Its id is {other}.") == "failed LacksFact"
