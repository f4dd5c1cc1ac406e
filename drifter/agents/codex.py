"""Codex CLI, headless."""

import contextlib
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.events import client_name, events_in, last, split_name
from drifter.base.values import dig
from drifter.trace.run import Run, Usage

PROGRAM = "codex"
_DISABLED = "shell_tool view_image sleep_tool image_generation goals apps plugins unbounded_connection_retries"
_LOCKED_DOWN = {"approval_policy": "never", "web_search": "disabled", "agents.enabled": False}
_CARRIED_OVER = ("model", "model_provider", "model_providers", "model_reasoning_effort", "cli_auth_credentials_store")


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def invocation(settings: Settings, brief: Brief, places: Places) -> Invocation:
    """The user's config is ignored, or their own servers would start, so their model and provider are passed again."""
    options: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError):
        own = tomllib.loads((home() / "config.toml").read_text(encoding="utf-8-sig"))
        options = {key: own[key] for key in _CARRIED_OVER if key in own}
    options |= _LOCKED_DOWN | ({"model": settings.model} if settings.model else {})
    in_sight = {} if settings.tool_search else {"omit_tools_from": ["deferred", "code_mode"]}
    for name, url in brief.urls.items():
        entry = {"url": url, "required": True, "default_tools_approval_mode": "approve"}
        options[f"mcp_servers.{client_name(name)}"] = entry | in_sight
    command = [*(settings.command or [PROGRAM]), "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
    command += ["--ignore-user-config", "-s", "read-only"]
    command += [word for feature in _DISABLED.split() for word in ("--disable", feature)]
    command += [word for key, value in options.items() for word in ("-c", f"{key}={_toml(value)}")]
    return Invocation([*command, *settings.args, "--", brief.dated_prompt], {})


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def read(output: str, errors: str, brief: Brief) -> Ended:
    events = events_in(output)
    items = [event.get("item") or {} for event in events if event.get("type") == "item.completed"]
    usage = last(events, "turn.completed").get("usage") or {}
    run = Run(answer=last(items, "agent_message").get("text"))
    run.usage = Usage(usage.get("input_tokens"), usage.get("output_tokens"), client="codex")
    failure = dig(last(events, "turn.failed"), "error", "message")
    if not events or (not usage and "MCP server" in errors and not items):
        run.ending, run.detail = "outage", f"Codex did not start: {errors.strip()[-300:]}"
    elif failure and "context window" not in failure:
        run.ending, run.detail = "outage", failure
    elif not usage and events[-1].get("type") == "error":
        run.ending, run.detail = "outage", str(events[-1].get("message"))
    # An unknown tool leaves no event, so neither its arguments nor its place in the order is known.
    names = re.findall(r"unsupported call: (\S+)", errors)
    return Ended(run, [Attempt(0, *_split(name, brief), {}) for name in names])


def _split(name: str, brief: Brief) -> tuple[str, str]:
    server, tool = split_name(name, "mcp__{}", brief.urls)
    return server, tool.lstrip("_.") if server else tool
