"""A scratch project, and the `drifter` command as a user would run it there."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
TOOLS = ROOT / ".tools"
DRIFTER = [sys.executable, "-m", "drifter"]
PYTHON = [sys.executable, "-S"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def accepts(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


class Workspace(contextlib.ExitStack):
    def __init__(self, scratch):
        super().__init__()
        self.root, self.home, self.log = scratch / "my prøject", scratch / "home", scratch / "live.log"
        self.root.mkdir()
        self.home.mkdir()
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.env = kept | {"HOME": str(self.home), "USERPROFILE": str(self.home), "PYTHONUTF8": "1"}
        self.wrapper = []
        self.library = {"name": "library", "command": [*PYTHON, str(HERE / "library_server.py"), str(self.log)]}
        self.configure()

    @property
    def config(self):
        return self.root / "drifter.yaml"

    def librarian(self, *habits):
        return {"command": [*PYTHON, str(HERE / "librarian.py"), *habits]}

    def configure(self, *habits, asserts=None, **more):
        task = {"id": "lend", "prompt": "Lend Dune.", "assert": asserts or {}}
        config = {"servers": [self.library], "agent": self.librarian(*habits), "tasks": [task]} | more
        self.config.write_text(json.dumps(config, indent=1))

    def drifter(self, *args, code=0, stdin=""):
        command = [*self.wrapper, *DRIFTER, *map(str, args)]
        done = subprocess.run(
            command,
            cwd=self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=500,
        )
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr + done.stdout
        return done

    def json(self, *args, code=0):
        return json.loads(self.drifter(*args, "--json", code=code).stdout)

    def record(self, *more):
        self.drifter("record", "--allow-writes", "--yes", *more)
        self.log.unlink(missing_ok=True)

    def start(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(list(map(str, command)), cwd=self.root, env=self.env, **(pipes | options))
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def listening(self, *command):
        """Starts a command that takes a port as its last argument, and returns its URL."""
        self.start([*command, port := free_port()], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        eventually(lambda: accepts(port))
        return f"http://127.0.0.1:{port}/mcp"

    def calls_in_corpus(self):
        return {row["tool"]: row["calls"] for row in self.json("stats")["tools"]}

    def live_calls(self):
        return self.log.read_text().split() if self.log.exists() else []

    def written(self):
        files = (path for path in self.root.rglob("*") if path.is_file() and path != self.config)
        return "".join(path.read_text(errors="replace") for path in files)
