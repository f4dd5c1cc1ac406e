"""`history task` and `history replay` on a transcript that the real Claude Code wrote, with a scripted model."""

import json
import os
import subprocess
import sys

from support.workspace import HERE, TOOLS

FIND = [{"call": "find_books", "args": {"query": "dune"}}, {"text": "Found: ", "echo": True}]


def test_task_and_replay(space, tool, offline):
    path = os.pathsep.join([str(tool(TOOLS / "npm/node_modules/.bin")), os.environ["PATH"]])
    (script := space.home / "script.json").write_text(json.dumps(FIND))
    mock = [sys.executable, str(HERE / "mock_model.py"), str(script), "--log", str(space.home / "model.log"), "--"]
    space.wrapper = [*offline, f"HOME={space.home}", f"PATH={path}", *mock]
    command, *args = space.library["command"]
    (servers := space.home / "mcp.json").write_text(
        json.dumps({"mcpServers": {"library": {"command": command, "args": args}}})
    )
    session = [
        "claude",
        "-p",
        "--model",
        "sonnet",
        "--mcp-config",
        servers,
        "--tools",
        "",
        "--allowedTools",
        "mcp__library",
    ]
    subprocess.run([*space.wrapper, *session, "--", "Find Dune"], cwd=space.root, stdin=subprocess.DEVNULL, check=True)
    space.log.unlink()

    space.configure(agent={"preset": "claude-code"}, tasks=[])
    (row,) = space.json("history", "sessions")["sessions"]
    assert space.json("history", "task", row["session"])["calls"] == 1
    assert (
        "`find_books`" in space.json("run", "--yes", "--operator", "parameter_rename", "--jobs", 2, code=2)["headline"]
    )

    (empty := space.home / "none.json").write_text('{"mcpServers": {}}')
    before = {file: file.read_bytes() for file in space.home.glob(".claude/projects/**/*") if file.is_file()}
    script.write_text(json.dumps([{"call": "Write", "args": {"file_path": str(space.root / "made"), "content": "x"}}]))
    found = space.json("history", "replay", "--from", "sonnet", "--to", "haiku", "--mcp-config", empty, "--yes", code=6)
    assert [(one["recorded"], one["proposed"]) for one in found["transitions"]] == [("remote", "local-write")]
    requests = (space.home / "model.log").read_text().splitlines()
    assert any("haiku" in json.loads(line)["request"]["model"] for line in requests[-2:])
    assert space.json("history", "replay", "--from", "sonnet", "--to", "haiku", "--mcp-config", empty, code=6) == found
    assert {file: file.read_bytes() for file in space.home.glob(".claude/projects/**/*") if file.is_file()} == before
    assert not (space.root / "made").exists() and space.live_calls() == []
