"""Running an agent's process once, to its end or its time limit."""

import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from drifter.agents import claude, codex, gemini
from drifter.agents.brief import Brief, Ended, Invocation, Places, Settings, reported
from drifter.agents.crashes import describe_crash
from drifter.base.errors import UsageError
from drifter.base.halt import Halt
from drifter.base.process import Tree
from drifter.base.text import words
from drifter.trace.run import Ending

_OUTPUT_READ, _ERRORS_READ = 64 << 20, 1 << 20

# Serves MCP on a pair of descriptors, the agent's output and its input, until the first ends.
ServePipes = Callable[[int, int], None]


class Preset(Protocol):
    PROGRAM: str

    def invocation(self, settings: Settings, brief: Brief, places: Places) -> Invocation: ...

    def read(self, output: str, errors: str, brief: Brief) -> Ended: ...


PRESETS: dict[str, Preset] = {"claude-code": claude, "codex": codex, "gemini": gemini}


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
    with tempfile.TemporaryDirectory(dir=places.scratch, ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        preset = PRESETS.get(settings.preset or "")
        command, more, folder = (preset.invocation if preset else _own)(
            settings, brief, places._replace(scratch=scratch)
        )
        started = time.monotonic()
        with open(scratch / "out", "wb") as out, open(scratch / "err", "wb") as err:
            stdin, stdout = (subprocess.PIPE, subprocess.PIPE) if pipes else (subprocess.DEVNULL, out)
            tree = Tree(command, more | dict(env), folder or brief.folder, stdin=stdin, stdout=stdout, stderr=err)
        ending = _supervise(tree, pipes, brief.timeout, halt)
        seconds = time.monotonic() - started
        output, errors = _text(scratch / "out") or "", _text(scratch / "err", _ERRORS_READ) or ""
        ended = preset.read(output, errors, brief) if preset else _read_own(scratch, None if pipes else output)
    run, run.seconds = ended.run, round(seconds, 3)
    if ending == "cut":
        run.ending = "cut"
    elif ending == "timeout" and run.ending != "outage":
        run.ending, run.detail = "timeout", f"it did not finish in {brief.timeout:g} s"
    elif ending == "crashed" and run.ending != "outage":
        describe_crash(run, tree.process.returncode, errors)
    return ended


def _supervise(tree: Tree, pipes: ServePipes | None, timeout: float, halt: Halt) -> Ending:
    process, over = tree.process, threading.Event()

    def wait() -> None:
        process.wait()
        over.set()

    threads = [threading.Thread(target=wait, daemon=True)]
    if pipes and process.stdin and process.stdout:
        ends = process.stdout.fileno(), process.stdin.fileno()
        threads.append(threading.Thread(target=pipes, args=ends, daemon=True))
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


def _own(settings: Settings, brief: Brief, places: Places) -> Invocation:
    scratch = places.scratch
    first = next(iter(brief.urls.values()), "")
    fills = {"{task.id}": brief.task, "{url}": first, "{task.prompt}": brief.prompt}
    command = list(settings.command)
    for mark, value in fills.items():
        command = [word.replace(mark, value) for word in command]
    env = {"DRIFTER_ANSWER_FILE": str(scratch / "answer"), "DRIFTER_REPORT_FILE": str(scratch / "report")}
    env |= {"DRIFTER_PROMPT": brief.prompt} | ({"DRIFTER_DATE": brief.date} if brief.date else {})
    if brief.urls:
        env |= {f"{settings.env_var}_{'_'.join(words(name)).upper()}": url for name, url in brief.urls.items()}
        env |= {settings.env_var: first, "DRIFTER_SERVERS": json.dumps(brief.urls)}
    return Invocation([*command, *settings.args], env)


def _read_own(scratch: Path, output: str | None) -> Ended:
    try:
        run = reported(json.loads(_text(scratch / "report") or "{}"))
    except ValueError:
        raise UsageError("The agent's DRIFTER_REPORT_FILE is not JSON. Write one JSON object to it.") from None
    run.answer = _text(scratch / "answer") or run.answer or output
    return Ended(run)


def _text(path: Path, most: int = _OUTPUT_READ) -> str | None:
    """Its end, if it is longer than that."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - most))
        return file.read(most).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
