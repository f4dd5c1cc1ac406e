"""The three real clients, with a scripted model on loopback."""

import json
import os
import sys

import pytest
from support.workspace import HERE, TOOLS

SCRIPT = [{"call": "find_books", "args": {"query": "dune"}}, {"text": "Found: ", "echo": True}]
CODEX_PROVIDER = [
    "-c",
    "model_provider=mock",
    "-c",
    'model_providers.mock={name="mock",base_url="${MOCK_URL}/v1",env_key="OPENAI_API_KEY"}',
]
AGENTS = {
    "claude-code": {"model": "sonnet", "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}},
    "codex": {"model": "gpt-6.3-astra", "args": CODEX_PROVIDER},
    "gemini": {"model": "gemini-3.8-flash"},
}
PREFIXES = {"claude-code": "mcp__library__", "codex": "", "gemini": "mcp_library_"}


@pytest.fixture(params=AGENTS)
def client(request, space, tool, offline):
    path = os.pathsep.join([str(tool(TOOLS / "npm/node_modules/.bin")), os.environ["PATH"]])
    (space.home / ".gemini").mkdir()
    own_server = {"library": {"command": space.library["command"][0], "args": space.library["command"][1:]}}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1},
        "mcpServers": own_server,
    }
    (space.home / ".gemini/settings.json").write_text(
        json.dumps(settings | {"privacy": {"usageStatisticsEnabled": False}})
    )
    (space.root / ".mcp.json").write_text(json.dumps({"mcpServers": own_server}))
    space.script, space.model_log, space.preset = space.home / "script.json", space.home / "model.log", request.param
    space.script.write_text(json.dumps(SCRIPT))
    mock = [sys.executable, str(HERE / "mock_model.py"), str(space.script), "--log", str(space.model_log), "--"]
    space.wrapper = [*offline, f"HOME={space.home}", f"PATH={path}", *mock]
    space.configure(
        agent={"preset": request.param, **AGENTS[request.param]}, asserts={"answer_matches": "Dune Messiah"}
    )
    return space


def test_record_and_run(client):
    client.drifter("record", "--yes", "--repeats", 1)
    client.log.unlink()
    offered = {tool["name"] for tool in json.loads(client.model_log.read_text().splitlines()[-1])["tools"]}
    assert not offered & {
        "Bash",
        "Write",
        "Edit",
        "shell",
        "exec_command",
        "run_shell_command",
        "write_file",
        "replace",
    }
    passed = client.json("run", "--yes", "--operator", "description_update", "--jobs", 2)
    assert passed["cost"]["output_tokens"] > 0
    failed = client.json("run", "--yes", "--operator", "parameter_rename", "--jobs", 2, code=2)
    assert "`find_books` was called with `query`" in failed["headline"]
    assert client.live_calls() == []

    blocked = {"call": PREFIXES[client.preset] + "delete_everything", "exact": True}
    client.script.write_text(json.dumps([blocked, *SCRIPT]))
    assert (
        "`delete_everything`"
        in client.json("run", "--yes", "--operator", "description_update", "--jobs", 2, code=3)["headline"]
    )


def test_tools_stay_behind_a_search_where_that_is_asked_for(client):
    if client.preset == "gemini":
        pytest.skip("Gemini has no tool search")
    client.configure(agent={"preset": client.preset, **AGENTS[client.preset], "tool_search": True})
    client.script.write_text(json.dumps([{"text": "Nothing."}]))
    client.drifter("record", "--yes", code=6)
    offered = {tool["name"] for tool in json.loads(client.model_log.read_text().splitlines()[-1])["tools"]}
    assert offered & {"ToolSearch", "exec"} and not any("find_books" in name for name in offered)


def test_a_provider_outage_is_not_the_agents_fault(client):
    client.script.write_text(json.dumps([{"status": 400, "message": "credit balance is too low"}]))
    assert "login" in client.drifter("record", "--yes", code=4).stderr
