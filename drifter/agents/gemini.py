"""Gemini CLI, headless."""

import json
from pathlib import Path

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Settings
from drifter.agents.events import client_name, dig, events_in, last, split_name
from drifter.trace.model import Json
from drifter.trace.run import Run, Usage

PROGRAM = "gemini"
_STOPPED = ("tool_not_registered", "invalid_tool_params", "policy_violation")


def invocation(settings: Settings, brief: Brief, scratch: Path) -> Invocation:
    """System settings outrank the user's and the project's, so neither of their files has to be touched."""
    servers = {client_name(name): {"httpUrl": url, "trust": True} for name, url in brief.urls.items()}
    system = {
        "mcpServers": servers,
        "tools": {"core": [f"mcp_{name}_*" for name in servers]},
        "hooksConfig": {"enabled": False},
    }
    (scratch / "settings.json").write_text(json.dumps(system))
    command = [*(settings.command or [PROGRAM]), "-e", "none", "-o", "stream-json"]
    command += ["--allowed-mcp-server-names", ",".join(servers) or "none"]
    command += ["-m", settings.model] if settings.model else []
    env = {"GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(scratch / "settings.json"), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return Invocation([*command, *settings.args, f"--prompt={brief.dated_prompt}"], env)


def read(output: str, errors: str, brief: Brief) -> Ended:
    events = events_in(output)
    result, run = last(events, "result"), Run()
    stats, model = result.get("stats") or {}, last(events, "init").get("model", "")
    run.usage = Usage(stats.get("input_tokens"), stats.get("output_tokens"), model=model, client="gemini")
    failure = str(dig(result, "error", "message"))
    if not events or "MCP issues detected" in errors:
        run.ending, run.detail = "outage", f"Gemini CLI did not start or connect: {errors.strip()[-300:]}"
    elif failure.startswith("[API Error:"):
        run.ending, run.detail = "outage", failure
    elif not result and "Retrying" in errors[-3000:]:
        run.ending, run.detail = "outage", "the provider kept failing"
    since = max((index for index, event in enumerate(events) if event.get("type") == "tool_result"), default=0)
    run.answer = "".join(event.get("content", "") for event in events[since:] if event.get("role") == "assistant")
    return Ended(run, _attempts(events, brief))


def _attempts(events: list[Json], brief: Brief) -> list[Attempt]:
    stopped = {event.get("tool_id") for event in events if dig(event, "error", "type") in _STOPPED}
    attempts, reached = [], 0
    for event in events:
        if event.get("type") == "tool_use":
            server, tool = split_name(event.get("tool_name", ""), "mcp_{}_", brief.urls)
            if event.get("tool_id") in stopped:
                attempts.append(Attempt(reached, server, tool, event.get("parameters") or {}))
            else:
                reached += bool(server)
    return attempts
