"""Running an agent's process, to its end or its time limit."""

import contextlib
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from drifter.agents import claude, codex, gemini, own
from drifter.agents.brief import Brief, Ended, Invocation, Places, Settings
from drifter.agents.crashes import describe_crash
from drifter.agents.output import tail
from drifter.base.errors import UsageError
from drifter.base.halt import Halt
from drifter.base.process import Tree
from drifter.base.values import Json
from drifter.trace.run import Ending

_ERRORS_READ = 1 << 20
_POLL_SECONDS = 0.02

# Serves MCP on a pair of descriptors, the agent's output and its input, until the first ends.
type ServePipes = Callable[[int, int], None]


class Preset(Protocol):
    PROGRAM: str
    TOOL_META: Json  # what the client needs in the `_meta` of each tool

    def invocation(self, settings: Settings, brief: Brief, places: Places, outputs: list[str]) -> Invocation | None:
        """The next process of the conversation, given what the earlier ones printed."""

    def read(self, outputs: list[str], errors: str, brief: Brief) -> Ended: ...


PRESETS: dict[str, Preset] = {"claude-code": claude, "codex": codex, "gemini": gemini}


class _Finished(NamedTuple):
    ending: Ending
    status: int
    output: str
    errors: str


def installed_preset() -> str | None:
    return next((name for name, preset in PRESETS.items() if shutil.which(preset.PROGRAM)), None)


def check_program(settings: Settings, folder: Path) -> None:
    program = settings.command[0] if settings.command else PRESETS[settings.preset or ""].PROGRAM
    if not shutil.which(program if Path(program).name == program else str(folder / program)):
        raise UsageError(
            f"The agent's program `{program}` was not found. Install it, or correct `agent` in drifter.yaml."
        )


def launch(
    settings: Settings, env: Mapping[str, str], brief: Brief, pipes: ServePipes | None, halt: Halt, places: Places
) -> Ended:
    """Without `pipes`, the agent finds its servers at the brief's URLs."""
    started = time.monotonic()
    with tempfile.TemporaryDirectory(dir=places.scratch, ignore_cleanup_errors=True) as name:
        places = places._replace(scratch=Path(name))

        def play(invocation: Invocation) -> _Finished:
            whole = invocation._replace(env=invocation.env | dict(env), folder=invocation.folder or brief.folder)
            return _run(whole, pipes, started + brief.timeout, halt, places.scratch)

        if preset := PRESETS.get(settings.preset or ""):
            processes: list[_Finished] = []
            while invocation := preset.invocation(settings, brief, places, [finished.output for finished in processes]):
                processes.append(play(invocation))
                if processes[-1].ending != "finished":
                    break
            last = processes[-1]
            ended = preset.read(
                [finished.output for finished in processes], "".join(finished.errors for finished in processes), brief
            )
        else:
            last = play(own.invocation(settings, brief, places.scratch))
            ended = own.read(places.scratch, None if pipes else last.output)
    run, run.seconds = ended.run, round(time.monotonic() - started, 3)
    if last.ending == "cut":
        run.ending = "cut"
    elif last.ending == "timeout" and run.ending != "outage":
        run.ending, run.detail = "timeout", f"it did not finish in {brief.timeout:g} s"
    elif last.ending == "crashed" and run.ending != "outage":
        describe_crash(run, last.status, last.errors)
    return ended


def _run(invocation: Invocation, pipes: ServePipes | None, deadline: float, halt: Halt, scratch: Path) -> _Finished:
    with open(scratch / "out", "wb") as out, open(scratch / "err", "wb") as err:
        stdin = subprocess.PIPE if pipes or invocation.messages else subprocess.DEVNULL
        stdout = subprocess.PIPE if pipes else out
        tree = Tree(invocation.command, invocation.env, invocation.folder, stdin=stdin, stdout=stdout, stderr=err)
    process = tree.process

    def talk() -> None:
        if pipes and process.stdin and process.stdout:
            pipes(process.stdout.fileno(), process.stdin.fileno())
        elif process.stdin:
            _feed(invocation, process, process.stdin, scratch / "out")

    ending = _supervise(tree, talk, deadline - time.monotonic(), halt)
    return _Finished(ending, process.returncode, tail(scratch / "out"), tail(scratch / "err", _ERRORS_READ))


def _feed(invocation: Invocation, process: subprocess.Popen[bytes], stdin: IO[bytes], output: Path) -> None:
    """A message goes in only when the turn before it has ended, or the client would take both for one."""
    with contextlib.suppress(OSError), stdin:
        for number, message in enumerate(invocation.messages):
            while number and process.returncode is None and invocation.turns_in(tail(output)) < number:
                time.sleep(_POLL_SECONDS)
            unwritten = memoryview(message.encode())
            while unwritten:
                unwritten = unwritten[stdin.write(unwritten) :]


def _supervise(tree: Tree, talk: Callable[[], None], timeout: float, halt: Halt) -> Ending:
    process, over = tree.process, threading.Event()

    def wait() -> None:
        process.wait()
        over.set()

    threads = [threading.Thread(target=work, daemon=True) for work in (wait, talk)]
    for thread in threads:
        thread.start()
    try:
        with halt.watching(over.set):
            in_time = over.wait(timeout)
        status = process.returncode
    finally:
        tree.kill()
    for thread in threads:
        thread.join(10)
    for stream in filter(None, (process.stdin, process.stdout)):
        stream.close()
    if status is None:
        return "cut" if in_time else "timeout"
    return "crashed" if status else "finished"
