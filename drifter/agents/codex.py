"""Codex CLI, headless."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from drifter.agents.brief import Attempt, Brief, Ended, Invocation, Places, Settings
from drifter.agents.output import client_name, events_in, joined, last, split_name
from drifter.base.errors import UsageError
from drifter.base.files import read_text
from drifter.base.values import Json, dig, part
from drifter.privacy.redactor import Redactor
from drifter.trace.run import Run, Usage

PROGRAM = "codex"
TOOL_META: Json = {}
_DISABLED = "shell_tool view_image sleep_tool image_generation goals apps plugins unbounded_connection_retries"
_LOCKED_DOWN = {"approval_policy": "never", "sandbox_mode": "read-only", "web_search": "disabled"}
# Over HTTP it speaks only the older protocol unless it is told, and some servers speak only the newer.
_FIXED = {"agents.enabled": False, "features.mcp_2026_07_28": True, "suppress_unstable_features_warning": True}
# Which model answers, where its requests and the user's key go, and what the user has opted out of.
_CARRIED_OVER = """
    model model_provider model_reasoning_effort model_reasoning_summary model_verbosity model_context_window
    service_tier oss_provider openai_base_url chatgpt_base_url cli_auth_credentials_store forced_login_method
    forced_chatgpt_workspace_id analytics feedback check_for_update_on_startup
""".split()  # noqa: SIM905


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def invocation(settings: Settings, brief: Brief, places: Places, outputs: list[str]) -> Invocation | None:
    """The user's config is ignored, or their own servers would start, so what must hold is passed again."""
    if len(outputs) == len(brief.messages):
        return None
    options, env = carried_over(_own_config())
    options |= _LOCKED_DOWN | _FIXED
    if settings.model:
        options["model"] = settings.model
    for name, url in brief.urls.items():
        entry: Json = {"url": url, "required": True, "default_tools_approval_mode": "approve"}
        entry["tool_timeout_sec"] = brief.timeout
        if not settings.tool_search:
            entry["omit_tools_from"] = ["deferred", "code_mode"]
        options[f"mcp_servers.{client_name(name)}"] = entry
    command = [*(settings.command or [PROGRAM]), "exec", "--json", "--skip-git-repo-check", "--ignore-user-config"]
    if not brief.turns:  # a later turn resumes the saved session
        command.append("--ephemeral")
    command += [word for feature in _DISABLED.split() for word in ("--disable", feature)]
    command += [word for key, value in options.items() for word in ("-c", f"{key}={_toml(value)}")]
    command += settings.args
    if outputs:
        command += ["resume", str(last(events_in(outputs[0]), "thread.started").get("thread_id"))]
    return Invocation([*command, "-"], env, messages=[brief.messages[len(outputs)]])


def _own_config() -> Json:
    path = home() / "config.toml"
    try:
        return tomllib.loads(read_text(path)) if path.exists() else {}
    except ValueError as error:  # to go on without it could send a gateway's key to the default provider
        raise UsageError(f"{path} is not valid TOML ({error}). Correct it.") from None


def carried_over(config: Json) -> tuple[Json, dict[str, str]]:
    """Options for the command line, which other users can see, and the variables that hold their secrets."""
    config = config | part(config, "profiles", str(config.get("profile")))
    options = {key: config[key] for key in _CARRIED_OVER if key in config}
    env: dict[str, str] = {}
    providers = {name: dict(part(config, "model_providers", name)) for name in part(config, "model_providers")}
    for provider in providers.values():
        if token := provider.pop("experimental_bearer_token", None):
            provider["env_key"] = _hidden(token, env)
        if headers := provider.pop("http_headers", None):
            hidden = {name: _hidden(value, env) for name, value in headers.items()}
            provider["env_http_headers"] = hidden | part(provider, "env_http_headers")
        address = [provider.get("base_url"), provider.get("query_params")]
        if Redactor().value(address) != address:
            raise UsageError(
                f"A provider in {home() / 'config.toml'} has a secret in its address, which would show on the "
                "command line. Move it to `env_key` or `http_headers`."
            )
    if providers:
        options["model_providers"] = providers
    return options, env


def _hidden(secret: object, env: dict[str, str]) -> str:
    name = f"DRIFTER_CODEX_{len(env)}"
    env[name] = str(secret)
    return name


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def read(outputs: list[str], errors: str, brief: Brief) -> Ended:
    turns = [events_in(output) for output in outputs]
    events, items = turns[-1], _items(turns[-1])
    usage = last(events, "turn.completed").get("usage") or {}  # of the whole thread
    run = Run(answer=joined([last(_items(turn), "agent_message").get("text") for turn in turns]))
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


def _items(events: list[Json]) -> list[Json]:
    return [part(event, "item") for event in events if event.get("type") == "item.completed"]


def _split(name: str, brief: Brief) -> tuple[str, str]:
    server, tool = split_name(name, {server: f"mcp__{client_name(server)}" for server in brief.urls})
    return server, tool.lstrip("_.") if server else tool
