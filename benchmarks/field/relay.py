"""Lets a model that can run commands be the agent, one call at a time, with every server in a sandbox.

    relay.py FOLDER start TASK [record]   print the task and its tools. With `record` it runs live, and is not judged
    relay.py FOLDER call TOOL JSON        print the result
    relay.py FOLDER answer TEXT           end the run

Each run is added to FOLDER/runs.jsonl: its trial, Drifter's exit code, and whether the task's own check passes when
its calls are made on the live servers.
"""

import contextlib
import json
import subprocess
import sys
import time
from multiprocessing.connection import Client, Listener
from pathlib import Path

import stage
from trial import HASH, play, text_of
from worlds import TASKS

from drifter import api
from drifter.config.project import load
from drifter.live.connect import connector
from drifter.wire.client import Client as Server


def converse(job, task, listener):
    """Returns the trial."""
    tools = {tool["name"]: (server, tool) for server in TASKS[task].servers for tool in job.tools(server)}
    shown = [{key: tool.get(key) for key in ("name", "description", "inputSchema")} for _, tool in tools.values()]
    calls = []
    while True:
        with listener.accept() as model:
            match model.recv():
                case ["start", *_]:
                    model.send("\n".join([f"The user says: {job.prompt}", "", "Your tools:", *map(json.dumps, shown)]))
                case ["call", name, arguments] if name in tools:
                    result = job.call(name, arguments, tools[name][0])
                    text, failed = text_of(result), bool(result.get("isError"))
                    made = {"server": tools[name][0], "tool": name, "arguments": arguments}
                    calls.append(made | {"error": failed, "hashes": HASH.findall(text)})
                    model.send(f"Error: {text}" if failed else text)
                case ["answer", text]:
                    model.send("The run has ended.")
                    return {"calls": calls, "answer": text}
                case _:
                    model.send("There is no such tool or command.")


def succeeds_live(task, trial, config):
    project, world = load(str(config)), config.parent / "world"
    stage.reset(task, world)
    with contextlib.ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(connector(project.launch(name)), name)) for name in TASKS[task].servers
        }

        def call(tool, arguments, server):
            return servers[server].ask("tools/call", {"name": tool, "arguments": arguments}).get("result", {})

        answer, _ = play(task, trial, call)
    try:
        return bool(TASKS[task].succeeded(world, answer))
    except (OSError, subprocess.CalledProcessError):
        return False


def serve(folder, task, is_recording):
    trials = []
    with (
        stage.project(folder / task, task, recorded=not is_recording) as config,
        Listener(str(folder / task / "s")) as at,
    ):

        def agent(job):
            """Where Drifter tries again after a failure, the same trial is made again."""
            if trials:
                return play(task, trials[0], job.call)[0]
            trials.append(converse(job, task, at))
            return trials[0]["answer"]

        result = (api.record if is_recording else api.test)(agent, repeats=1, timeout=1800, config=config)
        run = {"task": task, "exit": result.exit, "headline": getattr(result, "headline", "")}
        run |= {"succeeded": succeeds_live(task, trials[0], config), **trials[0]}
    with open(folder / "runs.jsonl", "a") as log:
        print(json.dumps(run).replace(str(folder / task / "world"), "{root}"), file=log)


def main(folder, command, *rest):
    folder = Path(folder).resolve()
    if command == "serve":
        return serve(folder, rest[0], "record" in rest)
    if command == "start":
        (folder / rest[0]).mkdir(parents=True)
        (folder / "task").write_text(rest[0])
        offline = [stage.ROOT / "tests/support/offline", sys.executable, "-B", __file__]
        with open(folder / "log", "a") as log:
            subprocess.Popen([*offline, folder, "serve", *rest], stdout=log, stderr=log, start_new_session=True)
    address, deadline = folder / (folder / "task").read_text() / "s", time.monotonic() + 60
    while not address.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    with Client(str(address)) as relay:
        relay.send(
            [command, rest[0], json.loads(rest[1] if rest[1:] else "{}")] if command == "call" else [command, *rest]
        )
        print(relay.recv())
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
