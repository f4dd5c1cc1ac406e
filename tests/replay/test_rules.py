"""Each rule that gives an answer or stops one."""

import json
from datetime import UTC, datetime

import pytest
from support.stage import Session, called

from drifter.classify.names import risk_of
from drifter.replay import reach
from drifter.replay.miss import Rule
from drifter.trace.model import Question

A, B = {"path": "/d/a.txt"}, {"path": "/d/b.txt"}
WRITE_A = called("write_file", A | {"content": "x"})
SURVIVORS = {
    reach.on_other_paths: called("read_file", B),
    reach.on_other_servers: called("crm/get_user", {"user_id": "u1"}),
    reach.only_takes_notes: called("think", {"thought": "Now the other one"}),
}


@pytest.mark.parametrize("rule", reach.OUT_OF_REACH, ids=lambda rule: rule.__name__)
def test_a_read_outlives_a_write_only_by_a_rule(rule, monkeypatch):
    def survives(read=SURVIVORS[rule]):
        session = Session([read, WRITE_A])
        session("write_file", **WRITE_A.arguments)
        return session(f"{read.server}/{read.name}", **read.arguments) is not None

    assert survives()
    monkeypatch.setattr(reach, "OUT_OF_REACH", [other for other in reach.OUT_OF_REACH if other is not rule])
    assert not survives()


CLOSE, LIST = called("close_ticket", {"id": "t1"}), called("list_tickets", {}, "none")


@pytest.mark.parametrize(
    "recording, calls, rule",
    [
        ([CLOSE, LIST], [LIST], Rule.WRITE_NOT_MADE),
        ([LIST, CLOSE], [CLOSE, LIST], Rule.WRITE_NOT_RECORDED),
        ([CLOSE], [called("close_ticket", {"id": "t2"})], Rule.OTHER_ARGUMENTS),
    ],
)
def test_a_miss_names_the_rule_that_stopped_it(recording, calls, rule):
    session = Session(recording)
    assert [session(call.name, **call.arguments) for call in calls][-1] is None
    assert session.step.note.startswith(rule.value.partition("{")[0])


@pytest.mark.parametrize(
    "asked, matches",
    [
        ("select  name\nfrom users where id=3;", True),
        ("SELECT name FROM users WHERE id = 4", False),
        ("SELECT name FROM users WHERE id = '3'", False),
        ("SELECT NAME FROM users WHERE id = 3", False),
    ],
)
def test_sql_matches_only_where_it_differs_in_spelling(asked, matches):
    session = Session([called("query", {"sql": "SELECT name FROM users WHERE id = 3"}, [{"name": "Ada"}])])
    assert (session("query", sql=asked) is not None) == matches


@pytest.mark.parametrize("statement, is_a_read", [("SELECT 1 FROM a", True), ("SELECT 1; DELETE FROM a", False)])
def test_a_select_is_a_read_whichever_tool_carries_it(statement, is_a_read):
    session = Session([called("execute_sql", {"sql": statement}), LIST])
    assert (session("list_tickets") is not None) == is_a_read


def test_a_label_only_describes_its_target():
    fields = {"element": {"description": "Human-readable element description"}, "ref": {}}
    tools = [{"name": "browser_click", "inputSchema": {"properties": fields}}]
    recording = [called("browser_click", {"element": "Buy button", "ref": "e3"})]
    asked = [{"element": "the Buy button", "ref": "e3"}, {"element": "Buy button", "ref": "e4"}]
    assert [Session(recording, tools=tools)("browser_click", **one) for one in asked] == ["ok", None]


def test_a_scratch_tool_takes_any_thought():
    assert Session([called("think", {"thought": "First this"}, "")])("think", thought="Something else") == ""


def test_a_time_may_vary_only_if_it_was_the_present():
    then, now = datetime(2026, 1, 1, 10, tzinfo=UTC), datetime.now(UTC).isoformat(timespec="seconds")
    for recorded, answer in (("2026-01-01T10:00:05Z", "ok"), ("2026-03-01T09:00:00Z", None)):
        assert Session([called("add_entry", {"timestamp": recorded})], time=then)("add_entry", timestamp=now) == answer


def test_a_title_names_a_thing_unless_the_tool_makes_one():
    for tool, answer in (("create_issue", "ok"), ("reserve_book", None)):
        assert Session([called(tool, {"title": "Salt and Stone"})])(tool, title="Night Trains") == answer


def test_the_user_has_the_last_word_on_a_role():
    recording = [called("create_issue", {"title": "Tap leaks"})]
    assert Session(recording, roles={"create_issue": {"title": "exact"}})("create_issue", title="Wet sink") is None


def test_a_schema_that_the_server_was_seen_to_ignore_is_not_enforced():
    tools = [{"name": "get_page", "inputSchema": {"properties": {"size": {"type": "string"}}}}]
    assert Session([called("get_page", {"size": 5})], tools=tools)("get_page", size=5) == "ok"


def test_one_keyword_that_cannot_be_compiled_costs_only_itself():
    fields = {"name": {"minLength": 3}, "tag": {"pattern": r"^[\w-.]+$"}, "kind": {"$ref": "#/$defs/gone"}}
    session = Session(
        [called("get_it", {"name": "Ada"})], tools=[{"name": "get_it", "inputSchema": {"properties": fields}}]
    )
    assert (session("get_it", name="A"), session.step.status) == (None, "rejected")


def test_a_value_that_differs_in_every_reply_ties_a_run_to_no_recording():
    def recording(request, last):
        return [called("get_a", {}, {"n": 1, "request_id": request}), called(last, {})]

    session = Session(recording("r1", "get_b"), recording("r2", "get_c"))
    assert json.loads(session("get_a"))["n"] == 1 and [session("get_c"), session("get_b")] == ["ok", "ok"]


@pytest.mark.parametrize(
    "tool, risk",
    [
        ("get_commit", "read"),
        ("get_reset_status", "read"),
        ("git_log", "read"),
        ("search_replace", "write"),
        ("check_out_book", "write"),
        ("find_and_update", "write"),
        ("mailing_list_delete", "destructive"),
        ("list_remove_member", "destructive"),
        ("frobnicate", "unknown"),
    ],
)
def test_doubt_about_a_name_falls_on_the_side_of_a_write(tool, risk):
    assert risk_of(tool) == risk


@pytest.mark.parametrize("action, status", [("accept", "ok"), ("decline", "miss")])
def test_a_servers_question_is_asked_again_and_another_reply_is_another_request(action, status):
    question, asked = Question("elicitation/create", {"message": "Sure?"}, {"action": "accept"}), []

    def ask(method, params):
        asked.append((method, params))
        return {"action": action}

    session = Session([called("close_ticket", {"id": "t1"}, questions=[question])])
    assert session.replayer.call("s", "close_ticket", {"id": "t1"}, ask=ask).step.status == status
    assert asked == [(question.method, question.params)]
