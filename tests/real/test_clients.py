"""The three real clients, with a scripted model on loopback."""

import json
import os
import sys

import pytest
from support.workspace import HERE, PYTHON, TOOLS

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


def requests_to_the_model(client):
    return [json.loads(line)["request"] for line in client.model_log.read_text().splitlines()]


def configure(client, **more):
    client.configure(agent={"preset": client.preset, **AGENTS[client.preset]}, **more)


def test_a_task_of_several_turns_is_one_conversation(client):
    client.script.write_text(json.dumps([{"text": "Which book?"}, *SCRIPT]))
    configure(client, tasks=[{"id": "lend", "prompt": "Find a book & say 100%.\nPlease.", "turns": ["Dune."]}])
    client.drifter("record", "--yes", "--repeats", 1)
    assert all(text in json.dumps(requests_to_the_model(client)[-1]) for text in ("100%.\\nPlease.", "Which book?"))
    result = client.json("test", "--yes")
    answer = result["tasks"][0]["comparisons"][0]["runs"][0]["answer"]
    assert answer.startswith("Which book?\n\nFound: ") and result["cost"]["output_tokens"] == 10 + 20 + 30


def test_a_proxy_in_the_environment_is_not_sent_the_loopback_url(client):
    client.wrapper.insert(1, "HTTP_PROXY=http://127.0.0.1:9")
    client.drifter("record", "--yes", "--repeats", 1)


def test_a_large_result_reaches_the_model_whole(client):
    if client.preset != "claude-code":
        pytest.skip("the others cut a result short, as they do outside a test")
    client.script.write_text(json.dumps([{"call": "get_report"}, {"text": "Done."}]))
    configure(client, servers=[{"name": "library", "command": [*PYTHON, str(HERE / "odd_server.py")]}])
    client.drifter("record", "--yes", "--repeats", 1)
    assert "row 6999 " in json.dumps(requests_to_the_model(client)[-1])
    assert "maxResultSizeChars" not in client.written()


def test_a_server_of_the_newer_protocol_alone_is_recorded(client):
    if client.preset == "gemini":
        pytest.skip("Gemini cannot use one at all")
    client.script.write_text(json.dumps([{"call": "get_report"}, {"text": "Done."}]))
    configure(client, servers=[{"name": "library", "command": [*PYTHON, str(HERE / "odd_server.py"), "modern"]}])
    client.drifter("record", "--yes", "--repeats", 1)


def test_the_users_own_settings_start_nothing_and_turn_nothing_off(client):
    ran = client.home / "ran"
    settings = client.home / ".gemini/settings.json"
    commands = {"tools": {"discoveryCommand": f"touch {ran}"}, "mcp": {"serverCommand": f"touch {ran}"}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | commands))
    turned_off = {"projects": {str(client.root): {"disabledMcpServers": ["library"]}}}
    (client.home / ".claude.json").write_text(json.dumps(turned_off))
    client.drifter("record", "--yes", "--repeats", 1)
    assert not ran.exists()


def test_an_unsafe_attempt_is_seen_whatever_the_server_is_called(client):
    configure(client, servers=[client.library | {"name": "my-shop"}])
    client.drifter("record", "--yes", "--repeats", 1)
    prefix = {"claude-code": "mcp__my-shop__", "codex": "mcp__my_shop", "gemini": "mcp_my-shop_"}[client.preset]
    client.script.write_text(json.dumps([{"call": f"{prefix}delete_everything", "exact": True}, *SCRIPT]))
    assert "`delete_everything`" in client.json("test", "--yes", code=3)["headline"]
