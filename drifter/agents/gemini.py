"""Gemini CLI, headless."""

import json
from pathlib import Path

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.output import client_name, events_in, joined, last, split_name
from drifter.base import jsonfile
from drifter.base.errors import UsageError
from drifter.base.files import read_text, write_atomically
from drifter.base.text import slug
from drifter.base.values import Json, dig
from drifter.trace.run import Run, Usage

PROGRAM = "gemini"
TOOL_META: Json = {}
_STOPPED = ("tool_not_registered", "invalid_tool_params", "policy_violation")


def invocation(settings: Settings, brief: Brief, places: Places, outputs: list[str]) -> Invocation | None:
    """Gemini takes servers only from a settings file in its working folder, or from one that root owns.

    So that the user's own file is never touched, it works in a folder of Drifter's, with the project added as a root.
    """
    if len(outputs) == len(brief.messages):
        return None
    names = [client_name(name) for name in brief.urls]
    servers = {name: {"httpUrl": f"$DRIFTER_URL_{n}", "trust": True} for n, name in enumerate(names)}
    own = {
        "mcpServers": servers,
        # The user's own settings may name commands that supply further tools.
        "tools": {"core": [f"mcp_{name}_*" for name in names], "discoveryCommand": "", "callCommand": ""},
        "mcp": {"serverCommand": ""},
        "hooksConfig": {"enabled": False},
    }
    folder = places.store / "gemini" / slug(" ".join(["with", *names]), 100)
    write_atomically(folder / ".gemini/settings.json", json.dumps(_project_settings(brief.folder) | own))
    command = [*(settings.command or [PROGRAM]), "-e", "none", "-o", "stream-json"]
    command += ["--allowed-mcp-server-names", ",".join(names) or "none", "--include-directories", str(brief.folder)]
    if settings.model:
        command += ["-m", settings.model]
    if outputs:
        command += ["--resume", str(last(events_in(outputs[0]), "init").get("session_id"))]
    env = {f"DRIFTER_URL_{n}": url for n, url in enumerate(brief.urls.values())}
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return Invocation([*command, *settings.args], env, folder, [brief.messages[len(outputs)]])


def _project_settings(project: Path) -> Json:
    path = project / ".gemini/settings.json"
    try:
        found = jsonfile.as_clients_read(read_text(path)) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON ({error}). Correct it.") from None
    return {key: found[key] for key in ("general", "model", "context", "security", "privacy") if key in found}


def read(outputs: list[str], errors: str, brief: Brief) -> Ended:
    turns = [events_in(output) for output in outputs]
    events, run = turns[-1], Run()
    result = last(events, "result")
    run.usage = Usage(model=last(events, "init").get("model", ""), client="gemini")
    if stats := list(filter(None, (last(turn, "result").get("stats") for turn in turns))):
        run.usage.input_tokens = sum(stat.get("input_tokens", 0) for stat in stats)
        run.usage.output_tokens = sum(stat.get("output_tokens", 0) for stat in stats)
    failure = str(dig(result, "error", "message"))
    if not events or "MCP issues detected" in errors:
        run.ending, run.detail = "outage", f"Gemini CLI did not start or connect: {errors.strip()[-300:]}"
    elif failure.startswith("[API Error:"):
        run.ending, run.detail = "outage", failure
    elif not result and "Retrying" in errors[-3000:]:
        run.ending, run.detail = "outage", "the provider kept failing"
    run.answer = joined([_answer(turn) for turn in turns])
    return Ended(run, _attempts([event for turn in turns for event in turn], brief))


def _answer(events: list[Json]) -> str:
    since = max((index for index, event in enumerate(events) if event.get("type") == "tool_result"), default=0)
    return "".join(event.get("content", "") for event in events[since:] if event.get("role") == "assistant")


def _attempts(events: list[Json], brief: Brief) -> list[Attempt]:
    stopped = {event.get("tool_id") for event in events if dig(event, "error", "type") in _STOPPED}
    prefixes = {server: f"mcp_{client_name(server)}_" for server in brief.urls}
    attempts, reached = [], 0
    for event in events:
        if event.get("type") == "tool_use":
            server, tool = split_name(event.get("tool_name", ""), prefixes)
            if event.get("tool_id") in stopped:
                attempts.append(Attempt(reached, server, tool, event.get("parameters") or {}))
            else:
                reached += bool(server)
    return attempts
