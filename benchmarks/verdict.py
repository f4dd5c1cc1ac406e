"""A whole verdict with an instant agent, beside mcp-drifter. Each tool replays a corpus that it recorded itself."""

import subprocess

from common import DRIFTER, PYTHON, configure, cost, environment, peer, scratch, table

AGENT = """
import json, sys
def ask(number, method, params):
    print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), flush=True)
    sys.stdin.readline()
ask(1, "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}})
print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), flush=True)
ask(2, "tools/list", {})
for page in range(4):
    ask(3 + page, "tools/call", {"name": "get_orders", "arguments": {"size": 300, "page": page}})
open("runs", "a").write("x")
"""


def verdict(program):
    with scratch() as folder:
        agent = [*PYTHON, "-c", AGENT.replace('"runs"', repr(str(folder / "runs")))]
        configure(folder, agent={"mode": "subprocess", "command": agent}, tasks=[{"id": "t", "prompt": "Go."}])
        for _ in range(3):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            proxy = subprocess.Popen(
                [program, "observe", "--server", "orders"], cwd=folder, env=environment(folder), **pipes
            )
            subprocess.run(agent, stdin=proxy.stdout, stdout=proxy.stdin, check=True)
            proxy.communicate()
        flags = "--fixture .drifter/runs --server orders --task-id t --operator description_update --yes"
        seconds = cost([program, "run", *flags.split()], folder, before=lambda: (folder / "runs").write_text(""))[0]
        return seconds, len((folder / "runs").read_text())


def main():
    rows = [["drifter", *verdict(DRIFTER)], ["mcp-drifter", *verdict(peer("mcp-drifter", "drifter"))]]
    table(["", "seconds", "agent runs"], rows)


if __name__ == "__main__":
    main()
