"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
DRIFTER = str(Path(sys.executable).with_name("drifter"))
PYTHON = [sys.executable, "-S"]
PEERS = Path(os.environ.get("PEERS", ROOT / ".tools/peers"))
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def peer(name, program=None):
    return str(PEERS / name / "bin" / (program or name))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def environment(folder):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


def cost(command, folder, rounds=3, before=lambda: None, env=None):
    """The median wall and CPU seconds of a command, and its peak MB."""
    figures = []
    for _ in range(rounds):
        before()
        started, quiet = time.perf_counter(), subprocess.DEVNULL
        whole = environment(folder) | (env or {})
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=whole, stdin=quiet, stdout=quiet, stderr=quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1, 2, 6):
            sys.exit(f"{command} exited with {process.returncode}")
        figures.append((time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return [median(column) for column in zip(*figures, strict=True)]


class Connection:
    """A bare stdio client that times each request."""

    def __init__(self, command, folder):
        self.started, self.count, pipe = time.perf_counter(), 0, subprocess.PIPE
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(folder),
            bufsize=1 << 20,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
        )
        self.ask("initialize", HELLO)
        self.greeted = time.perf_counter() - self.started
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.ask("tools/list", {})

    def ask(self, method, params):
        self.count += 1
        line = json.dumps({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params}).encode() + b"\n"
        began = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        took = time.perf_counter() - began
        if b'"result"' not in reply[:200] or b'"isError":true' in reply[-40:]:
            sys.exit(f"{self.process.args} answered {reply[:300]}")
        return took

    def orders(self, page, size=300):
        return self.ask("tools/call", {"name": "get_orders", "arguments": {"size": size, "page": page}})

    def close(self):
        self.process.stdin.close()
        _, self.process.returncode, usage = os.wait4(self.process.pid, 0)
        return usage


def configure(folder, **more):
    server = [*PYTHON, str(ROOT / "benchmarks/orders_server.py")]
    (folder / "drifter.yaml").write_text(
        json.dumps({"version": 1, "servers": [{"name": "orders", "command": server}]} | more)
    )
    return server


def table(headers, rows):
    print(f"| {' | '.join(headers)} |\n|---|{'--:|' * (len(headers) - 1)}")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}" for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
