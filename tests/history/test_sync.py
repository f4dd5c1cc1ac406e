import json
import shutil
import sqlite3
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.transcripts import replied, said, session, transcripts, typed
from support.workspace import DRIFTER, eventually

from drifter.history.tally import Tally, Threads, error_line
from drifter.history.transcripts.clients import READERS


def totals(space):
    found = space.json("history", "report", "--all")["totals"]
    return found["responses"], found["tool_calls"], found["tokens"]["output"]


def expected(truth):
    return truth["responses"], sum(n for key, n in truth.items() if key.startswith("tool:")), truth["output_tokens"]


def test_totals_are_exact_across_appends_a_kill_and_the_clients_clean_up(space):
    truth = transcripts(space)
    wholes = {path: path.read_bytes() for path in (space.home / "claude").rglob("*.jsonl")}
    for path, data in wholes.items():
        path.write_bytes(data[: len(data) // 2])
    assert totals(space) < expected(truth)
    for path, data in wholes.items():
        path.write_bytes(data)
    reading = space.start([*DRIFTER, "history", "report"])
    eventually(lambda: list(space.home.glob("data/*-journal")) or reading.poll() is not None)
    reading.kill()
    assert totals(space) == expected(truth)
    assert all(path.read_bytes() == data for path, data in wholes.items())
    shutil.rmtree(space.home / "claude/projects")
    assert totals(space) == expected(truth)
    store = space.home / "data/history.sqlite"
    assert "café".encode() not in store.read_bytes() and (sys.platform == "win32" or not store.stat().st_mode & 0o077)


def test_a_damaged_store_is_named(space):
    transcripts(space, days=1)
    totals(space)
    with sqlite3.connect(store := space.home / "data/history.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    assert "newer Drifter" in space.drifter("history", "check", code=4).stderr
    store.write_bytes(b"not a database" * 100)
    assert "history.sqlite" in space.drifter("history", "check", code=4).stderr


def test_fields_of_odd_types_or_sizes_stop_nothing(space):
    then = {"timestamp": "2026-01-01T00:00:00Z"}
    usages = [
        {"cache_read_input_tokens": 5},
        {"cache_read_input_tokens": 5},
        {"input_tokens": 2**70},
        {"input_tokens": -1},
    ]
    rows = [
        row | then
        for n, usage in enumerate(usages)
        for row in (said("user", {"text": "Go"}), said("assistant", id=str(n), usage=usage))
    ]
    rows.append(said("user", {"type": "tool_result"}) | {"toolUseResult": {"agentId": ["x"]}})
    rows.append({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preTokens": [1]}})
    assert space.json("history", "check", "--source", session(space.home, *rows), code=6)["days"] == 1


KEYS = [
    "type",
    "timestamp",
    "message",
    "content",
    "usage",
    "id",
    "attachment",
    "modelUsage",
    "input",
    "payload",
    "item",
    "info",
    "result",
    "changes",
    "command",
    "toolCalls",
    "tokens",
    "name",
    "status",
    "arguments",
    "rate_limits",
    "invocation",
    "source",
    "total_token_usage",
    "total_tokens",
    "call_id",
]
WORDS = [
    "user",
    "assistant",
    "text",
    "tool_use",
    "gemini",
    "event_msg",
    "response_item",
    "item_completed",
    "McpToolCall",
    "FileChange",
    "token_count",
    "CommandExecution",
    "session_meta",
    "function_call",
    "shell",
    "mcp_tool_call_end",
    "token_usage_record",
    "success",
]
anything = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)
typed_things = st.builds(
    lambda kind, rest: rest | {"type": kind}, st.sampled_from(WORDS), st.dictionaries(st.sampled_from(KEYS), anything)
)


@pytest.mark.parametrize("reader", READERS)
@given(typed_things, typed_things, typed_things)
def test_a_line_is_read_or_refused_and_never_crashes_a_reader(reader, line, inner, item):
    line |= {"timestamp": "2026-01-01T00:00:00Z", "message": inner, "payload": inner | {"item": item}}
    tally = Tally(Threads())
    try:
        reader().read(json.dumps(line).encode(), tally)
    except ValueError:
        return
    assert len(tally.responses) <= 1


def test_unreadable_lines_are_counted_by_every_action_and_peek_shows_where(space):
    bad = said("assistant", id="x", usage={"input_tokens": "many"})
    source = session(space.home, typed("Find the zebra"), replied("r", output_tokens=3), bad)
    assert "1 of 3 lines could not be read" in space.drifter("history", "cost", "--source", source).stderr
    seen = space.json("history", "peek", "--source", source)["seen"]
    assert seen[0] == {"line": 3, "what": "unreadable", "fields": {"at": "`$.message.usage.input_tokens`"}}
    assert seen[1]["fields"]["text"] == "[14]"
    assert "zebra" not in str(seen) and "/then" not in str(seen)


def test_a_source_that_joins_is_said_and_can_be_taken_out_again(space):
    mine = session(space.home / "mine", replied("a", output_tokens=1))
    theirs = session(space.home / "theirs", replied("b", output_tokens=10), name="other")
    assert not space.drifter("history", "report", "--source", mine).stderr
    assert "history forget --source" in space.drifter("history", "report", "--source", theirs).stderr
    assert totals(space)[2] == 11
    assert space.json("history", "forget", "--source", theirs)["sessions"] == 1
    assert totals(space)[2] == 1


@pytest.mark.parametrize(
    "result, line",
    [
        ("Exit code 1\ncollected 3 items\nModuleNotFoundError: No module named 'x'\n", "ModuleNotFoundError: No"),
        ("<tool_use_error>File has not been read yet.</tool_use_error>", "File has not been read yet."),
        ([{"type": "text", "text": "401 Unauthorized\nSee the docs"}], "401 Unauthorized"),
    ],
)
def test_the_line_of_an_error_that_names_its_cause(result, line):
    assert error_line(result).startswith(line)
