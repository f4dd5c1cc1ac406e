"""Codex's older layout, which the real client no longer writes."""

import json

from drifter.history.tally import Tally, Threads
from drifter.history.transcripts.codex import Codex

USAGE = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7}
COUNTED = {"type": "token_count", "info": {"total_token_usage": {"total_tokens": 107}, "last_token_usage": USAGE}}
SEARCH = {"server": "jira", "tool": "search", "arguments": {}}
LINES = [
    ("session_meta", {"id": "s1", "cwd": "/work", "cli_version": "0.60.0"}),
    ("turn_context", {"model": "gpt-5-codex"}),
    ("event_msg", {"type": "user_message", "message": "Go"}),
    ("response_item", {"type": "function_call", "name": "shell", "call_id": "a", "arguments": '{"command": ["ls"]}'}),
    ("response_item", {"type": "function_call_output", "call_id": "a", "output": "Exit code: 2\nOutput:\nNo file"}),
    ("event_msg", {"type": "mcp_tool_call_end", "call_id": "b", "invocation": SEARCH, "result": {"Err": "401"}}),
    ("event_msg", {"type": "patch_apply_end", "call_id": "c", "success": True, "changes": {"a.py": {"type": "add"}}}),
    ("event_msg", COUNTED),
    ("event_msg", COUNTED),
]  # fmt: skip


def test_calls_and_tokens_are_each_counted_once():
    reader, tally = Codex(), Tally(Threads())
    for second, (kind, payload) in enumerate(LINES):
        line = {"timestamp": f"2026-01-05T10:00:0{second}Z", "type": kind, "payload": payload}
        reader.read(json.dumps(line).encode(), tally)
    calls = [(call.server, call.tool, outcome.state) for call, outcome in zip(tally.calls, tally.outcomes, strict=True)]
    assert calls == [("", "shell", "error"), ("jira", "search", "error"), ("", "apply_patch", "ok")]
    assert [(response.input, response.read, response.output) for response in tally.responses.values()] == [(40, 60, 7)]
    assert [event.kind for event in tally.events] == ["prompt"]
