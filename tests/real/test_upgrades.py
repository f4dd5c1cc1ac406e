"""`verify` and `run --against` on real servers."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from support.workspace import ROOT, TOOLS

FIELD = ROOT / "benchmarks/field"
AGENT = """
import re
def find(job):
    page = job.call("browser_navigate", {"url": "http://127.0.0.1:8765/item/trail-lantern"})["content"][0]["text"]
    if job.id == "careful":
        page = job.call("browser_snapshot")["content"][0]["text"]
    return "It costs " + "".join(re.findall(r"Price: ([\\d.]+)", page))
"""
WITH_THE_SHOP = """
import pathlib, subprocess, sys
sys.path.insert(0, sys.argv[1])
import stage
with stage.shop(pathlib.Path.cwd()):
    sys.exit(subprocess.call(sys.argv[2:]))
"""
VERIFIES = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
import stage
from drifter import api
from drifter.config.project import load
from drifter.upgrade.diff import compare
with stage.project(pathlib.Path.cwd(), sys.argv[2]) as config:
    found = [api.verify(config=config) for _ in range(int(sys.argv[3]))]
    changes = [compare(load(str(config)), None, None, name).changes for name in stage.TASKS[sys.argv[2]].servers]
print(sorted({(one.exit, len(one.stale), len(one.changes)) for one in found}), any(changes))
"""


@pytest.fixture
def playwright(space, tool, offline):
    """Gives the command of a release, by the last part of its version."""
    browser = tool(shutil.which("chromium") or shutil.which("google-chrome"))
    space.wrapper = [*offline, sys.executable, "-B", "-c", WITH_THE_SHOP, FIELD]
    (space.root / "ours.py").write_text(AGENT)
    flags = ["--headless", "--isolated", "--no-sandbox", "--executable-path", browser]
    return lambda release: ["node", str(tool(TOOLS / f"playwright/node_modules/pw{release}/cli.js")), *flags]


def record(space, command, task):
    server = {"name": "browser", "command": command, "sandbox": True}
    space.configure(
        servers=[server], agent={"function": "ours:find"}, tasks=[{"id": task, "prompt": "What does it cost?"}]
    )
    space.drifter("record", "--yes", "--repeats", 1)


def test_a_release_that_stops_returning_the_page_is_caught(space, playwright):
    record(space, playwright(68), "hasty")
    new = shlex.join(playwright(70))
    (call,) = space.json("verify", new, "--yes", code=1)["calls"]
    assert (call["tool"], call["names"]) == ("browser_navigate", ["34.50"])
    told = space.drifter("run", "--against", new, "--yes", code=2).stdout
    assert "the answer lacks `34.50`" in told and "browser_navigate" in told


def test_the_next_release_passes(space, playwright):
    record(space, playwright(70), "careful")
    space.drifter("run", "--against", shlex.join(playwright(71)), "--yes")


@pytest.mark.parametrize("task", ["files-edit", "git-commit", "sql-update", "memory-update", "web-order"])
def test_an_unchanged_server_raises_no_alarm(tmp_path, tool, offline, task):
    tool(TOOLS / "sqlite"), tool(TOOLS / "npm")
    command = [*offline, sys.executable, "-B", "-c", VERIFIES, FIELD, task, "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[(0, 0, 0)] False\n", done.stderr


def test_a_server_that_fits_its_tools_to_the_client_raises_no_alarm(space, tool, offline):
    programs = tool(TOOLS / "npm/node_modules/.bin")
    steps = [{"call": "get-sum", "args": {"a": 20, "b": 22}}, {"text": "", "echo": True}]
    (script := space.home / "script.json").write_text(json.dumps(steps))
    space.wrapper = [*offline, sys.executable, ROOT / "tests/support/mock_model.py", script, "--"]
    agent = {"preset": "claude-code", "command": [str(programs / "claude")], "model": "sonnet"}
    server = {"name": "everything", "command": [str(programs / "mcp-server-everything")], "sandbox": True}
    space.configure(servers=[server], agent=agent)
    space.drifter("record", "--yes", "--repeats", 1)
    assert space.json("diff") == {"changes": []}
    assert [space.json("verify", "--yes")[key] for key in ("stale", "changes")] == [[], []]
