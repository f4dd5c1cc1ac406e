"""Replay answers as the server would have, or not at all."""

import json

import pytest
from support.library_server import TOOLS
from support.stage import Session, called, library

from drifter.mutate.change import Change
from drifter.replay import coverage
from drifter.trace.model import text_result

both_stores = pytest.mark.parametrize("shapes", [False, True], ids=["fixture", "corpus"])
A, B = {"path": "/d/a.txt"}, {"path": "/d/b.txt"}
NOTE = "Call the plumber on Monday"


@both_stores
@pytest.mark.parametrize(
    "recorded, asked, matches",
    [
        ({"n": 1, "m": 2}, {"m": 2, "n": 1.0}, True),
        ({"path": "/a/b"}, {"path": "/a/./c/../b/"}, True),
        ({"url": "https://Example.com:443?a=1&b=2"}, {"url": "https://example.com/?b=2&a=1"}, True),
        ({"api_key": "one-secret"}, {"api_key": "another"}, False),
        ({"api_key": "one-secret"}, {"api_key": "one-secret"}, True),
        ({"n": 1}, {"n": True}, False),
        ({"n": 1}, {"n": "1"}, False),
        ({"path": "/a/b"}, {"path": "a/b"}, False),
        ({"query": "/a/b"}, {"query": "/a/./b"}, False),
        ({"text": "red wine"}, {"text": "white wine"}, False),
        ({"token": "ETH"}, {"token": "BTC"}, False),
    ],
)
def test_spellings_of_a_read(shapes, recorded, asked, matches):
    assert (Session([called("get_it", recorded)], shapes=shapes)("get_it", **asked) is not None) == matches


def test_tiers_and_a_miss_that_tells_only_the_user():
    session = Session([called("find_books", {"query": "dune"})], tools=TOOLS)
    tiers = [
        (session("find_books", **given), session.step.tier)
        for given in ({"query": "dune"}, {"query": "dune", "limit": 5})
    ]
    assert tiers == [("ok", "exact"), ("ok", "semantic")] and session.step.store == "fixture"
    assert session("find_books", query="dunes") is None
    assert (
        "dune" in session.step.note
        and "`query`" in session.step.note
        and "dune" not in json.dumps(session.answer.result)
    )
    assert session("find_books", query=7) is None and session.step.status == "rejected"


@both_stores
@pytest.mark.parametrize(
    "write, read, survives",
    [
        (("write_file", A | {"content": "x"}), ("read_file", B), True),
        (("write_file", A | {"content": "x"}), ("read_file", {"path": "/D/A.TXT"}), False),
        (("write_file", A | {"content": "x"}), ("read_file", {"path": "b.txt"}), False),
        (("write_file", A | {"content": "x"}), ("list_directory", {"path": "/d"}), False),
        (("write_file", A | {"content": "x"}), ("read_file", {"path": "/d/*.txt"}), False),
        (("write_file", A | {"content": "x"}), ("search_notes", {"query": "y"}), False),
        (("write_file", A | {"content": "x"}), ("get_diagnostics", B), False),
        (("write_file", A | {"content": "x"}), ("git/get_status", {"repo_path": "/d"}), False),
        (("write_file", A | {"content": "x"}), ("crm/get_user", {"user_id": "u1"}), True),
        (("update_user", {"user_id": "u1"}), ("get_user", {"user_id": "u2"}), False),
        (("update_user", {"user_id": "u1", "manager": "u2"}), ("get_user", {"user_id": "u2"}), False),
        (("delete_project", {"id": "p1"}), ("get_task", {"id": "t2"}), False),
        (("set_default_card", {"card_id": "c1"}), ("get_card", {"card_id": "c2"}), False),
        (("run_command", A), ("read_file", B), False),
    ],
)
def test_a_read_survives_only_a_write_that_cannot_touch_it(shapes, write, read, survives):
    session = Session([called(*read), called(*write)], shapes=shapes)
    assert session(write[0], **write[1]) is not None
    assert (session(read[0], **read[1]) is not None) == survives


def test_a_write_that_missed_was_not_made_and_its_corrected_retry_matches():
    session = Session([called("read_file", A, "old"), called("write_file", B | {"content": "x"})])
    assert [session("write_file", **A, content="y"), session("read_file", **A)] == [None, "old"]
    assert session("write_file", **B, content="x") == "ok"


def test_a_failed_write_need_not_be_repeated_but_may_have_left_a_trace():
    failed = called("create_user", {"user_id": ""}, outcome="error")
    session = Session([failed, called("create_user", {"user_id": "u"}), called("list_users", {}, "u")])
    assert [session("create_user", user_id="u"), session("list_users")] == ["ok", None]


def test_independent_writes_come_in_any_order_and_dependent_ones_do_not():
    first, second = called("write_file", A | {"content": "1"}), called("write_file", B | {"content": "2"})
    recording = [
        first,
        second,
        called("move_file", {"source": A["path"], "destination": "/d/c.txt"}),
        called("list_all", {}, "bc"),
    ]
    for order, last in (((1, 0, 2, 3), "bc"), ((2, 0, 1, 3), None)):
        session = Session(recording)
        assert [session(recording[n].name, **recording[n].arguments) for n in order][-1] == last


def test_a_read_that_raced_a_write_is_not_trusted():
    session = Session([called("write_file", A | {"content": "new"}), called("read_file", A, "old", overlap=1)])
    assert [session("write_file", **A, content="new"), session("read_file", **A)] == ["ok", None]


def test_polls_come_in_order_and_then_stay():
    session = Session([called("get_job", {}, state) for state in ("queued", "running", "done")])
    assert [session("get_job") for _ in range(4)] == ["queued", "running", "done", "done"]


def test_worlds_that_contradict_each_other_are_never_mixed():
    monday = [called("get_stock", {}, "5"), called("get_price", {}, "10")]
    tuesday = [called("get_stock", {}, "0"), called("get_eta", {}, "soon")]
    agreeing = [called("get_stock", {}, "5"), called("get_colour", {}, "red")]
    session = Session(monday, tuesday, agreeing)
    assert [session(name) for name in ("get_stock", "get_eta", "get_colour", "get_price")] == ["5", None, "red", "10"]


@both_stores
@pytest.mark.parametrize("ids", [("ord_a1", "ord_b2"), (4017, 4018)])
def test_made_up_ids_stay_consistent_across_recordings(shapes, ids):
    def recording(made, tool):
        return [called("create_order", {"sku": "k"}, {"id": made}), called(tool, {"order_id": made}, {"id": made})]

    session = Session(recording(ids[0], "get_order"), recording(ids[1], "get_receipt"), shapes=shapes)
    made = json.loads(session("create_order", sku="k"))["id"]
    replies = [session(tool, order_id=made) for tool in ("get_order", "get_receipt")]
    assert json.loads(replies[0]) == {"id": made}
    assert replies[1] == replies[0] or (shapes and ids[0] == 4017 and replies[1] is None)


def after_rewording(read, reply):
    session = Session(
        [called("write_note", A | {"text": NOTE}, f"Wrote {len(NOTE)} bytes: {NOTE}"), called(*read, reply)]
    )
    assert session("write_note", **A, text='Ring the "plumber"') == 'Wrote 18 bytes: Ring the "plumber"'
    return session(read[0], **read[1])


def test_an_echo_of_reworded_prose_is_the_new_prose():
    assert json.loads(after_rewording(("read_note", A), {"text": NOTE})) == {"text": 'Ring the "plumber"'}


@pytest.mark.parametrize(
    "read, reply",
    [
        (("read_note", A), NOTE.upper()),
        (("count_words", A), "5"),
        (("read_note", A), {"text": NOTE, "length": len(NOTE)}),
        (("read_note", A), {"text": NOTE, "slug": "call-the-plumber"}),
        (("search_notes", {"query": "monday"}), [NOTE]),
    ],
)
def test_any_other_dependence_on_reworded_prose_misses(read, reply):
    assert after_rewording(read, reply) is None


@both_stores
@pytest.mark.parametrize(
    "tool, recorded, asked, matches",
    [
        ("create_commit", {"message": "Fix the tap"}, {"message": "Mend a leak"}, True),
        ("create_charge", {"idempotency_key": "k1"}, {"idempotency_key": "k2"}, True),
        ("add_entry", {"timestamp": "2026-01-01T10:00:00Z"}, {"timestamp": "2026-01-02T11:00:00Z"}, False),
        ("add_event", {"start_time": "2026-01-01T10:00:00Z"}, {"start_time": "2026-01-02T11:00:00Z"}, False),
        ("create_user", {"name": "Ada Quill"}, {"name": "Ada Marsh"}, False),
        ("write_file", {"content": "x = f(1)"}, {"content": "x = f(2)"}, False),
        ("delete_note", {"text": "Buy milk"}, {"text": "Buy eggs"}, False),
        ("run_job", {"text": "make it so"}, {"text": "make it stop"}, False),
        ("browser_type", {"text": "red shoes"}, {"text": "blue hats"}, False),
        ("create_issue", {"title": "Tap leaks", "body": "It drips"}, {"title": "It drips", "body": "Tap leaks"}, False),
    ],
)
def test_what_may_vary_in_a_write(shapes, tool, recorded, asked, matches):
    assert (Session([called(tool, recorded)], shapes=shapes)(tool, **asked) is not None) == matches


def test_an_argument_that_differs_in_every_recording_may_vary():
    recordings = [[called("create_ad", {"blurb": text})] for text in ("Buy it now", "Get one today")]
    assert [Session(*some)("create_ad", blurb="Hurry up please") for some in (recordings[:1], recordings)] == [
        None,
        "ok",
    ]


def test_ignored_arguments_are_left_out():
    assert (
        Session([called("pay", {"sum": 5, "salt": "a1"})], ignored={"pay": ["salt"]})("pay", sum=5, salt="b2") == "ok"
    )


def test_stand_ins_carry_values_and_obey_the_schema():
    row = {
        "type": "object",
        "required": ["id"],
        "properties": {"id": {"type": "string", "pattern": "^bk_[0-9]{2}[a-z]$"}},
    }
    rows = {"type": "array", "minItems": 700, "items": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/row"}]}}
    schema = {"type": "object", "required": ["books", "pages"], "$defs": {"row": row}}
    schema["properties"] = {"books": rows, "pages": {"type": "integer", "minimum": 5000, "maximum": 6000}}
    found = called("find_books", {"query": "dune"})
    found.result = text_result("") | {"structuredContent": {"books": [{"id": "bk_41x"}] * 700, "pages": 5500}}
    session = Session(
        [found, called("get_book", {"book_id": "bk_41x"})],
        tools=[TOOLS[0] | {"outputSchema": schema}, TOOLS[1]],
        shapes=True,
    )
    assert session("find_books", query="dune") is not None
    stand_in = session.answer.result["structuredContent"]["books"][0]["id"]
    assert stand_in != "bk_41x" and session("get_book", book_id=stand_in) is not None


def test_a_stale_optional_name_is_dropped_as_a_server_would_drop_it():
    rename = Change("parameter_renamed", "find_books", "limit", "cap")
    session = Session(
        [called("find_books", {"query": "a"}, "five"), called("find_books", {"query": "a", "limit": 1}, "one")],
        tools=TOOLS,
        changes=[rename],
    )
    assert (session("find_books", query="a", cap=1), session.step.tier, session.step.dropped) == (
        "one",
        "inverse",
        False,
    )
    assert (session("find_books", query="a", limit=1), session.step.dropped) == ("five", True)


def test_coverage_names_the_argument_and_the_trend():
    def sessions(count, variety):
        return library(*([called("get_a", {}), called("get_b", {"q": n % variety})] for n in range(count)), shapes=True)

    flat = coverage.measure(sessions(40, 1000), floor=0.7)
    assert (flat.coverage, flat.tools[0].misses_by_argument) == (0.5, {"q": 40})
    trends = [coverage.curve(sessions(60, variety), 0.7, 0, 3) for variety in (1000, 50, 3)]
    assert [found.trend for found in trends] == ["flattened", "climbing", "enough"] and trends[1].more_needed > 0


@both_stores
def test_a_token_that_may_be_an_id_is_told_from_another(shapes):
    session = Session([called("get_doc", {"doc_token": "doxA1"})], shapes=shapes)
    assert [session("get_doc", doc_token=name) is not None for name in ("doxA1", "doxZ9")] == [True, False]


def test_writes_with_no_ids_change_places_but_a_read_that_shows_their_order_misses():
    ada, bob = (called("create_entities", {"entities": [{"name": name}]}) for name in ("Ada", "Bob"))
    session = Session([ada, bob, called("read_graph", {}, "Ada, Bob")])
    replies = [session(one.name, **one.arguments) for one in (bob, ada)]
    assert (replies, session("read_graph")) == (["ok"] * 2, None)


def test_a_write_that_concludes_others_does_not_go_before_them():
    session = Session([called("add_item", {"item": "tea"}), called("place_order", {"card": "visa"}, "Paid 4.50")])
    assert session("place_order", card="visa") is None


@pytest.mark.parametrize(
    "body",
    ["The `login()` call fails; see https://x.example/log", "Total = 5 users hit, at $20 each", "Tap leaks a lot"],
)
def test_everyday_prose_matches_either_way(body):
    plain = {"title": "Sink is wet", "body": "Sink is wet since Monday"}
    other = {"title": "Tap leaks", "body": body}
    assert [
        Session([called("create_issue", first)])("create_issue", **second)
        for first, second in ((plain, other), (other, plain))
    ] == ["ok"] * 2


def test_each_of_two_reworded_things_reads_back_as_its_own():
    made = [
        called("create_ticket", {"title": title}, {"id": name})
        for title, name in (("Tap leaks", "t1"), ("Door sticks", "t2"))
    ]
    session = Session([*made, called("get_ticket", {"id": "t1"}, {"title": "Tap leaks"})])
    assert all(session("create_ticket", title=title) for title in ("Dripping tap", "Stiff door"))
    assert json.loads(session("get_ticket", id="t1")) == {"title": "Dripping tap"}


def test_a_build_file_is_not_prose():
    session = Session([called("write_file", {"path": "/p/Makefile", "content": "all of it"})])
    assert session("write_file", path="/p/Makefile", content="none of it") is None


def test_a_poll_goes_on_after_a_write():
    polls = [called("get_job", {"job_id": "j1"}, state) for state in ("queued", "running", "done")]
    session = Session([*polls[:2], called("update_job", {"job_id": "j2"}), polls[2]])
    assert [session("get_job", job_id="j1") for _ in polls] == ["queued", "running", "running"]
    assert [session("update_job", job_id="j2"), session("get_job", job_id="j1")] == ["ok", "done"]


@pytest.mark.parametrize("written, expected", [("v2", "v2"), ("v3", "v1")])
def test_hand_written_answers_follow_writes(written, expected):
    listed = [called("read_note", A, "v1"), called("write_note", A | {"text": "v2"}), called("read_note", A, "v2")]
    session = Session(listed, store="authored")
    assert session("read_note", **A) == "v1"
    session("write_note", **A, text=written)
    assert session("read_note", **A) == expected


@pytest.mark.parametrize("pattern", [r"^\p{L}+$", r"^(?<year>\d{4})$"])
def test_stand_ins_for_javascript_patterns(pattern):
    found = called("get_name", {})
    found.result["structuredContent"] = {"name": "kept back"}
    tool = {
        "name": "get_name",
        "outputSchema": {"type": "object", "properties": {"name": {"type": "string", "pattern": pattern}}},
    }
    assert Session([found], tools=[tool], shapes=True)("get_name") is not None
