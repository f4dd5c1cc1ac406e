"""A recorded question is asked again, in either era."""

import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from drifter.serve.dialogue import Dialogue
from drifter.wire import message as rpc

SURE, YES = {"message": "Sure?"}, {"action": "accept"}
LEGACY = rpc.request(1, "tools/call", {"name": "burn_book"})
MODERN = rpc.request(1, "tools/call", {"name": "burn_book", "_meta": {rpc.VERSION: rpc.MODERN}})


@pytest.fixture
def asking():
    """Gives the dialogue, what it sent, and the answer that it waits for."""
    with ThreadPoolExecutor() as pool:

        def start(call):
            sent = queue.SimpleQueue()
            dialogue = Dialogue(call, {"elicitation": {}}, sent.put)
            answer = pool.submit(dialogue.ask, "elicitation/create", SURE)
            return dialogue, sent.get(timeout=20), answer

        yield start


def test_the_older_era_asks_with_a_request(asking):
    dialogue, question, answer = asking(LEGACY)
    assert (question["method"], question["params"]) == ("elicitation/create", SURE)
    assert not dialogue.takes({"id": "another", "result": {"action": "decline"}})
    assert dialogue.takes(rpc.reply(question, YES)) and answer.result() == YES


def test_the_newer_era_replies_to_the_call_that_brings_the_answer(asking):
    dialogue, reply, answer = asking(MODERN)
    (key,) = reply["result"]["inputRequests"]
    params = MODERN["params"] | {"inputResponses": {key: YES}, "requestState": reply["result"]["requestState"]}
    assert dialogue.takes(rpc.request(2, "tools/call", params))
    assert (answer.result(), dialogue.call["id"]) == (YES, 2)


def test_a_client_that_has_left_gives_no_answer_and_is_not_asked_again(asking):
    dialogue, _, answer = asking(LEGACY)
    dialogue.abandon()
    assert answer.result() is None and dialogue.ask("elicitation/create", SURE) is None
