"""A project for one field task, on the real servers that `make tools` installs."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from shop import PORT
from worlds import TASKS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TOOLS, FIXTURES = ROOT / ".tools", ROOT / "fixtures"
NPM = TOOLS / "npm/node_modules/.bin"


def browser_flags():
    browser = shutil.which("chromium") or shutil.which("google-chrome") or "chromium"
    return ["--headless", "--isolated", "--no-sandbox", "--executable-path", browser]


def server(name, task, world):
    command = {
        "files": [NPM / "mcp-server-filesystem", world],
        "git": [TOOLS / "git/bin/mcp-server-git", "--repository", world],
        "sqlite": [TOOLS / "sqlite/bin/mcp-server-sqlite", "--db-path", world / "books.db"],
        "memory": [NPM / "mcp-server-memory"],
        "browser": [NPM / "playwright-mcp", *browser_flags(), "--output-dir", world / ".browser"],
    }[name]
    entry = {"name": name, "command": list(map(str, command)), "sandbox": {"folder": "world"}}
    if name == "memory":
        entry["env"] = {"MEMORY_FILE_PATH": str(world / "memory.jsonl")}
    if name == "browser":  # its data is the shop's, which no copy of a folder would hold
        entry |= {"sandbox": True, "reset": [sys.executable, "-B", str(HERE / "stage.py"), task, str(world)]}
    return entry


def reset(task, world):
    shutil.rmtree(world, ignore_errors=True)
    world.mkdir(parents=True)
    TASKS[task].build(world)


@contextlib.contextmanager
def project(folder, task, *, live=True, recorded=True):
    """Without `live` there is no server, and only the fixture answers."""
    world = folder / "world"
    reset(task, world)
    servers = [server(name, task, world) for name in TASKS[task].servers]
    if not live:
        servers = [{"name": entry["name"], "command": ["false"]} for entry in servers]
    tasks = [{"id": task, "prompt": TASKS[task].prompt.format(root=world)}]
    (folder / "drifter.yaml").write_text(json.dumps({"servers": servers, "tasks": tasks}))
    if recorded:
        shutil.copytree(FIXTURES, folder / "fixtures", dirs_exist_ok=True)
    with shop(world) if live and "browser" in TASKS[task].servers else contextlib.nullcontext():
        yield folder / "drifter.yaml"


@contextlib.contextmanager
def shop(world):
    with subprocess.Popen([sys.executable, "-B", HERE / "shop.py", world]) as process:
        try:
            while process.poll() is None and not is_listening():
                time.sleep(0.02)
            yield
        finally:
            process.kill()


def is_listening():
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", PORT)) == 0


if __name__ == "__main__":
    reset(sys.argv[1], Path(sys.argv[2]))
