"""Messages become logical calls, in both eras. `>` is from the client."""

from support.stage import SHAPER

from drifter.corpus.files import read_corpus
from drifter.observe import sessions
from drifter.observe.sessions import Sessions
from drifter.observe.transcriber import Transcriber
from drifter.wire import message as rpc
from drifter.wire.tap import Exchange

DONE = {"content": [{"type": "text", "text": "done"}]}


def call(number, name="t", **more):
    return ">", rpc.request(number, "tools/call", {"name": name, **more})


def ask(number, method, **params):
    return ">", rpc.request(number, method, params)


def reply(number, result, way="<"):
    return way, {"id": number, "result": result}


def transcribe(*script):
    transcriber = Transcriber((calls := []).append)
    for way, message in script:
        (transcriber.from_client if way == ">" else transcriber.from_server)(message, 0)
    transcriber.end(0)
    return calls, transcriber.manifest


def outcomes(*script):
    return [(one.name, one.outcome) for one in transcribe(*script)[0]]


def test_ids_pair_by_type_and_direction():
    question = "<", rpc.request(1, "roots/list")
    script = [call(1, "a"), call("1", "b"), question, reply(1, {}, ">"), reply("1", {"isError": True}), reply(1, DONE)]
    assert outcomes(*script) == [("b", "error"), ("a", "ok")]


def test_a_cancelled_or_cut_off_call_is_unanswered():
    cancel = ask(None, "notifications/cancelled", requestId=1)
    assert outcomes(call(1, "a"), cancel, reply(1, DONE), call(2, "b")) == [("a", "unanswered"), ("b", "unanswered")]


def test_a_refused_probe_and_an_open_subscription_are_not_calls():
    assert outcomes(ask(1, "server/discover"), ("<", {"id": 1, "error": {}}), ask(2, "subscriptions/listen")) == []


def test_several_round_trips_are_one_call():
    again = call(2, requestState="s", inputResponses={"k": {"action": "accept"}})
    (one,), _ = transcribe(
        call(1),
        reply(1, {"resultType": "input_required", "inputRequests": {"k": {"method": "elicitation/create"}}}),
        again,
        reply(2, DONE | {"resultType": "complete"}),
    )
    assert (one.result, one.confirmed) == (DONE, True)


def test_a_declined_question_confirms_nothing():
    question = "<", rpc.request(1, "elicitation/create")
    answers = [
        transcribe(call(1), question, reply(1, {"action": action}, ">"), reply(1, DONE))
        for action in ("accept", "decline")
    ]
    assert [calls[0].confirmed for calls, _ in answers] == [True, False]


def test_a_task_is_recorded_by_its_outcome_in_both_eras():
    legacy = [call(1, task={}), reply(1, {"task": {"taskId": "a"}}), ask(2, "tasks/result", taskId="a"), reply(2, DONE)]
    modern = [call(1), reply(1, {"resultType": "task", "taskId": "a"}), ask(2, "tasks/get", taskId="a")]
    modern += [
        reply(2, {"status": "working"}),
        ask(3, "tasks/get", taskId="a"),
        reply(3, {"status": "completed", "result": DONE}),
    ]
    assert [[one.result for one in transcribe(*script)[0]] for script in (legacy, modern)] == [[DONE], [DONE]]


def test_pages_join_and_half_a_new_list_replaces_nothing():
    first = [ask(1, "tools/list"), reply(1, {"tools": [{"name": "a"}], "nextCursor": ""})]
    second = [ask(2, "tools/list", cursor=""), reply(2, {"tools": [{"name": "b"}]})]
    half = [ask(3, "tools/list"), reply(3, {"tools": [{"name": "c"}], "nextCursor": "x"})]
    assert list(transcribe(*first, *second, *half)[1].by_name()) == ["a", "b"]


def sessions_of(folder, timed):
    sorter = Sessions(folder, "s", lambda: SHAPER, print)
    for exchange, (way, message), at in timed:
        sorter.take(exchange, way == ">", rpc.encode(message), at)
    sorter.close(0)
    return read_corpus([folder]).sessions


def test_an_idle_gap_starts_a_session_that_keeps_the_manifest(tmp_path):
    line, late = Exchange("stdio", "process", last=True), 2 * sessions.IDLE_SECONDS
    early = [ask(1, "tools/list"), reply(1, {"tools": [{"name": "t"}]}), call(2), reply(2, DONE)]
    found = sessions_of(
        tmp_path, [*((line, one, 1) for one in early), (line, call(3), late), (line, reply(3, DONE), late)]
    )
    assert [(len(one.calls), len(one.manifests)) for one in found] == [(1, 1), (1, 1)]


def test_sessionless_requests_pair_by_connection_and_group_by_client(tmp_path):
    posts = [Exchange(None, "client", last=False) for _ in range(3)]
    asked = [
        call(1, name, _meta={rpc.CLIENT_INFO: {"name": who}}) for name, who in (("a", "x"), ("b", "x"), ("c", "y"))
    ]
    replies = [reply(1, {"isError": True}), reply(1, DONE), reply(1, DONE)]
    found = sessions_of(tmp_path, [(post, one, 1) for post, one in zip(posts * 2, asked + replies, strict=True)])
    assert [[(one.name, one.outcome) for one in session.calls] for session in found] == [
        [("a", "error"), ("b", "ok")],
        [("c", "ok")],
    ]
