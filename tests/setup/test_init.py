"""Reading clients' configs, and wiring them to the recorder and back."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drifter.base.values import leaves
from drifter.clients import spans
from drifter.config.project import load

FILES = {
    ".mcp.json": """\ufeff{\r
  // the team's servers\r
  "mcpServers": {\r
    "db": {"command": "db-server", "args": [ /* flags */ "--token", "zqx-one", "postgres://u:zqx-two@h/d",],\r
           "env": {"API_KEY": "zqx-three", "REGION": "${REGION:-eu}"}},\r
    "bare": {"command": "bare", "env": {"PGPWD": "zqx-pw"}}, "empty": {"command": "e", "args": []},\r
    "web": {"type": "http", "url": "https://h.example/mcp?key=zqx-four",\r
            "headers": {"Authorization": "Bearer zqx-five"}},\r
    "old": {"type": "sse", "url": "https://h.example/sse"},\r
  }\r
}""",
    ".codex/config.toml": """model = "m" # mine
when = 2026-01-02T03:04:05Z
[mcp_servers]
inline = { command = 'c:\\tools\\x.exe' }
dotted.command = "d"
keyed.url = "https://h.example/mcp"
keyed.http_headers.X-A = "zqx-a"
keyed.http_headers.X-B = "zqx-b"

[mcp_servers."docs.site"]
command = "docs"  # local
args = [
  "--root", # where
  '.', "-pzqx-seven",
]

[mcp_servers.remote]
url = "https://h.example/mcp"
bearer_token_env_var = "REMOTE_TOKEN"
[mcp_servers.remote.http_headers]
X-Key = "zqx-six"
""",
    ".gemini/settings.json": '{"mcpServers": {"gem": {"httpUrl": "https://$HOST/mcp", "trust": true}}}',
    ".vscode/mcp.json": '{"servers": {"code": {"command": "x", "args": ["${workspaceFolder}"], '
    '"env": {"T": "${input:gh-pat}"}}}}',
    "../home/.cursor/mcp.json": '{"mcpServers": {"cursor": {"command": "c", "env": {"MY_TOKEN": "${env:MY_TOKEN}"}}}}',
    "../home/.codeium/windsurf/mcp_config.json": '{"mcpServers": {"surf": {"serverUrl": "https://h.example/mcp"}}}',
    "../home/.copilot/mcp-config.json": "{broken",
}


@pytest.fixture
def clients(space):
    space.config.unlink()
    for name, text in FILES.items():
        (space.root / name).parent.mkdir(parents=True, exist_ok=True)
        (space.root / name).write_bytes(text.encode())
    return space


def test_init_reads_every_client_and_copies_no_secret(clients):
    found = clients.json("init")
    servers = {server.name: server for server in load(str(clients.root)).config.servers}
    assert " ".join(servers) == "db bare empty web inline dotted keyed docs.site remote gem code cursor surf"
    assert "zqx" not in clients.config.read_text() + str(found)
    assert servers["db"].env == {"API_KEY": "${API_KEY}", "REGION": "${REGION:-eu}"}
    assert servers["web"].headers == {"Authorization": "Bearer ${WEB_AUTHORIZATION}"}
    assert (servers["gem"].url, servers["code"].command, servers["code"].env) == (
        "https://${HOST}/mcp",
        ["x", "."],
        {"T": "${GH_PAT}"},
    )
    assert len(found["notes"]) == 2
    assert "--force" in clients.drifter("init", code=4).stderr


def test_wiring_asks_is_safe_to_repeat_and_comes_undone_byte_for_byte(clients):
    def contents():
        return {name: (clients.root / name).read_bytes().decode() for name in FILES}

    assert "zqx" not in clients.drifter("init", "--wire", code=4).stderr and contents() == FILES
    clients.drifter("init", "--wire", "--yes")
    wired, config = contents(), clients.config.read_text()
    assert sum(text.count("--wired") for text in wired.values()) == 13 and "/* flags */" in wired[".mcp.json"]
    clients.drifter("init", "--wire", "--yes", "--force")
    assert (contents(), clients.config.read_text()) == (wired, config)
    clients.root = clients.root.rename(clients.root.with_name("moved"))
    clients.drifter("init", "--wire", "--yes")
    assert "my prøject" not in str(contents())
    clients.drifter("init", "--unwire", "--yes")
    assert contents() == FILES


def test_a_wired_server_records_from_any_folder_with_no_path(space):
    command, *args = space.library["command"]
    (file := space.root / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"library": {"command": command, "args": args}}})
    )
    space.drifter("init", "--wire", "--yes")
    entry = json.loads(file.read_text(encoding="utf-8"))["mcpServers"]["library"]
    call = '{"id": 1, "method": "tools/call", "params": {"name": "find_books"}}\n'
    assert b"Dune" in subprocess.check_output(
        [entry["command"], *entry["args"]], input=call.encode(), cwd=space.home, env=space.env | {"PATH": ""}
    )
    assert space.calls_in_corpus() == {"find_books": 1}


texts = st.text(st.sampled_from('a/*,}]"\\\n é'))


@given(
    st.dictionaries(
        texts, st.recursive(texts | st.integers() | st.none(), lambda v: st.lists(v) | st.dictionaries(texts, v))
    )
)
def test_each_span_holds_its_value(value):
    text = "/* a */" + json.dumps(value, indent=1, ensure_ascii=False).replace("\n", ' // "b"\n')
    found = spans.locate(text, toml=False)
    assert spans.decode(text, toml=False) == value
    assert all(spans.decode(text[found[path].value], toml=False) == leaf for path, leaf in leaves(value))


def test_nothing_is_written_if_the_only_config_is_broken(space):
    space.config.unlink()
    (space.root / ".mcp.json").write_text('{\n  // ours\n  "mcpServers": {"a" {}}}')
    assert "line 3 column 22" in space.drifter("init", code=4).stderr and not space.config.exists()


def test_a_server_with_an_observe_command_of_its_own_is_wired(space):
    space.config.unlink()
    (space.root / ".mcp.json").write_text('{"mcpServers": {"k": {"command": "kube", "args": ["observe", "--", "x"]}}}')
    assert space.json("init", "--wire", "--yes")["edited"]
    assert load(str(space.root)).config.servers[0].command == ["kube", "observe", "--", "x"]


@pytest.mark.parametrize(
    "file, content",
    [
        ("opencode.json", {"mcp": {"db": {"type": "local", "command": ["db", "-v"], "environment": {"A": "b"}}}}),
        (".zed/settings.json", {"context_servers": {"db": {"command": "db", "args": ["-v"], "env": {"A": "b"}}}}),
        (
            ".zed/settings.json",
            {"context_servers": {"db": {"command": {"path": "db", "args": ["-v"], "env": {"A": "b"}}}}},
        ),
        (".mcp.json", {"db": {"command": "db", "args": ["-v"], "env": {"A": "b"}}}),
    ],
)
def test_each_clients_own_form_gives_the_same_server(space, file, content):
    space.config.unlink()
    (path := space.root / file).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    space.drifter("init")
    (server,) = load(str(space.root)).config.servers
    assert (server.name, server.command, server.env) == ("db", ["db", "-v"], {"A": "b"})


def test_a_path_in_a_variable_stays_absolute_in_any_checkout(space):
    space.config.unlink()
    env = {"FILE": str(space.root / "data/memory.jsonl"), "OTHER": "./as-it-was"}
    (space.root / ".mcp.json").write_text(json.dumps({"mcpServers": {"memory": {"command": "m", "env": env}}}))
    space.drifter("init")
    assert str(space.root) not in space.config.read_text(encoding="utf-8")
    assert load(str(space.root)).launch("memory").env == env
