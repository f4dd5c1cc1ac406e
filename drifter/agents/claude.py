"""Claude Code, headless."""

import json

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.events import client_name, events_in, last, split_name
from drifter.base.values import Json, dig
from drifter.trace.run import Run, Usage

PROGRAM = "claude"
_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_STOPPED = ("No such tool available", "InputValidationError", "has been denied")


def invocation(settings: Settings, brief: Brief, places: Places) -> Invocation:
    """The user's settings load, for their login and CLAUDE.md; their hooks, servers and built-in tools do not."""
    scratch = places.scratch
    servers = {client_name(name): {"type": "http", "url": url} for name, url in brief.urls.items()}
    (scratch / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (scratch / "settings.json").write_text(json.dumps({"disableAllHooks": True}))
    command = [*(settings.command or [PROGRAM]), "-p", "--output-format", "stream-json", "--verbose"]
    command += ["--strict-mcp-config", "--mcp-config", str(scratch / "mcp.json"), "--no-session-persistence"]
    command += ["--settings", str(scratch / "settings.json"), "--permission-mode", "dontAsk"]
    command += ["--tools", "ToolSearch" if settings.tool_search else ""]
    command += ["--allowedTools", ",".join(f"mcp__{name}" for name in servers)]
    command += ["--model", settings.model] if settings.model else []
    env = {"ENABLE_TOOL_SEARCH": str(settings.tool_search).lower()}
    return Invocation([*command, *settings.args, "--", brief.dated_prompt], env)


def read(output: str, errors: str, brief: Brief) -> Ended:
    events = events_in(output)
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
    elif result.get("terminal_reason") == "api_error":
        run.ending, run.detail = "outage", str(result.get("result"))
    elif not result and events[-1].get("subtype") == "api_retry":
        run.ending, run.detail = "outage", f"the provider kept failing (HTTP {events[-1].get('error_status')})"
    elif not result.get("is_error"):
        run.answer = result.get("result")
    return Ended(run, _attempts(events, brief))


def _attempts(events: list[Json], brief: Brief) -> list[Attempt]:
    contents = (dig(event, "message", "content") for event in events)
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    stopped = {
        block.get("tool_use_id")
        for block in blocks
        if block.get("is_error") and any(sign in str(block.get("content"))[:300] for sign in _STOPPED)
    }
    attempts, reached = [], 0
    for block in blocks:
        if block.get("type") == "tool_use":
            server, tool = split_name(block["name"], "mcp__{}__", brief.urls)
            if block["id"] in stopped:
                attempts.append(Attempt(reached, server, tool, block.get("input") or {}))
            else:
                reached += bool(server)
    return attempts
