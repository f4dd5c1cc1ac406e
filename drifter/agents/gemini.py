"""Gemini CLI, headless."""

import json
from pathlib import Path

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.events import client_name, events_in, last, split_name
from drifter.agents.spans import decode
from drifter.base.errors import UsageError
from drifter.base.files import read_text, write_atomically
from drifter.base.text import slug
from drifter.base.values import Json, dig
from drifter.trace.run import Run, Usage

PROGRAM = "gemini"
_STOPPED = ("tool_not_registered", "invalid_tool_params", "policy_violation")


def invocation(settings: Settings, brief: Brief, places: Places) -> Invocation:
    """Gemini takes servers only from a settings file in its working folder, or from one that root owns.

    So that the user's own file is never touched, it works in a folder of Drifter's, with the project added as a root.
    """
    names = [client_name(name) for name in brief.urls]
    servers = {name: {"httpUrl": f"$DRIFTER_URL_{n}", "trust": True} for n, name in enumerate(names)}
    own = {
        "mcpServers": servers,
        "tools": {"core": [f"mcp_{name}_*" for name in names]},
        "hooksConfig": {"enabled": False},
    }
    folder = places.store / "gemini" / slug(" ".join(["with", *names]), 100)
    write_atomically(folder / ".gemini/settings.json", json.dumps(_project_settings(brief.folder) | own))
    command = [*(settings.command or [PROGRAM]), "-e", "none", "-o", "stream-json"]
    command += ["--allowed-mcp-server-names", ",".join(names) or "none", "--include-directories", str(brief.folder)]
    command += ["-m", settings.model] if settings.model else []
    env = {f"DRIFTER_URL_{n}": url for n, url in enumerate(brief.urls.values())}
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return Invocation([*command, *settings.args, f"--prompt={brief.dated_prompt}"], env, folder)


def _project_settings(project: Path) -> Json:
    path = project / ".gemini/settings.json"
    try:
        found = decode(read_text(path), toml=False) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON ({error}). Correct it.") from None
    return {key: found[key] for key in ("general", "model", "context", "security", "privacy") if key in found}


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
