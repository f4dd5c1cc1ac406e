"""Claude Code, headless."""

import contextlib
import json
import os
from pathlib import Path

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.output import client_name, events_in, joined, last, of_type, split_name
from drifter.base.values import Json, dig, part
from drifter.trace.run import Run, Usage

PROGRAM = "claude"
# Past 50,000 characters it would save a result to a file, which a run has no tool to read. This is its ceiling.
TOOL_META: Json = {"anthropic/maxResultSizeChars": 500_000}
_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_STOPPED = ("No such tool available", "InputValidationError", "has been denied")


def state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def invocation(settings: Settings, brief: Brief, places: Places, outputs: list[str]) -> Invocation | None:
    """The user's settings load, for their login and CLAUDE.md; their hooks, servers and built-in tools do not."""
    if outputs:
        return None
    scratch = places.scratch
    servers = {name: {"type": "http", "url": brief.urls[server]} for server, name in _names(brief).items()}
    (scratch / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (scratch / "settings.json").write_text(json.dumps({"disableAllHooks": True}))
    command = [*(settings.command or [PROGRAM]), "-p", "--verbose"]
    command += ["--input-format", "stream-json", "--output-format", "stream-json"]
    command += ["--strict-mcp-config", "--mcp-config", str(scratch / "mcp.json"), "--no-session-persistence"]
    command += ["--settings", str(scratch / "settings.json"), "--permission-mode", "dontAsk"]
    command += ["--tools", "ToolSearch" if settings.tool_search else ""]
    command += ["--allowedTools", ",".join(f"mcp__{name}" for name in servers)]
    if settings.model:
        command += ["--model", settings.model]
    env = {"ENABLE_TOOL_SEARCH": str(settings.tool_search).lower()}
    said = [{"type": "user", "message": {"role": "user", "content": text}} for text in brief.messages]
    messages = [json.dumps(message) + "\n" for message in said]
    return Invocation([*command, *settings.args], env, messages=messages, turns_in=_turns_in)


def _turns_in(output: str) -> int:
    return len(of_type(events_in(output), "result"))


def _names(brief: Brief) -> dict[str, str]:
    """What it calls each server. Where the user has turned the real one off, that would turn off a namesake too."""
    turned_off = set()
    with contextlib.suppress(OSError, ValueError, TypeError):
        projects = part(json.loads(state_file().read_bytes()), "projects")
        for folder in (brief.folder, *brief.folder.parents):
            turned_off |= set(dig(projects, folder.as_posix(), "disabledMcpServers") or ())
    names = {server: client_name(server) for server in brief.urls}
    return {server: f"{name}-2" if name in turned_off else name for server, name in names.items()}


def read(outputs: list[str], errors: str, brief: Brief) -> Ended:
    events = events_in(outputs[0])
    start = next((event for event in events if event.get("subtype") == "init"), {})
    result, run = last(events, "result"), Run()
    run.usage = Usage(model=start.get("model", ""), client=f"claude-code {start.get('claude_code_version', '')}")
    if models := list((result.get("modelUsage") or {}).values()):
        run.usage.input_tokens = sum(model.get(key, 0) for model in models for key in _INPUT)
        run.usage.output_tokens = sum(model.get("outputTokens", 0) for model in models)
        run.usage.cost = result.get("total_cost_usd")
    down = [server["name"] for server in start.get("mcp_servers", []) if server.get("status") != "connected"]
    if not start:
        run.ending, run.detail = "outage", f"Claude Code did not start: {errors.strip()[-300:]}"
    elif down:
        run.ending, run.detail = "outage", f"Claude Code could not connect to {', '.join(down)}"
    elif refused := next((event for event in events if event.get("terminal_reason") == "api_error"), None):
        run.ending, run.detail = "outage", str(refused.get("result"))
    elif events[-1].get("subtype") == "api_retry":
        run.ending, run.detail = "outage", f"the provider kept failing (HTTP {events[-1].get('error_status')})"
    elif not result.get("is_error"):
        run.answer = joined([one.get("result") for one in of_type(events, "result")])
    return Ended(run, _attempts(events, brief))


def _attempts(events: list[Json], brief: Brief) -> list[Attempt]:
    contents = (dig(event, "message", "content") for event in events)
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    stopped = {
        block.get("tool_use_id")
        for block in blocks
        if block.get("is_error") and any(sign in str(block.get("content"))[:300] for sign in _STOPPED)
    }
    prefixes = {server: f"mcp__{name}__" for server, name in _names(brief).items()} if stopped else {}
    attempts, reached = [], 0
    for block in blocks:
        if block.get("type") == "tool_use":
            server, tool = split_name(block["name"], prefixes)
            if block["id"] in stopped:
                attempts.append(Attempt(reached, server, tool, block.get("input") or {}))
            else:
                reached += bool(server)
    return attempts
