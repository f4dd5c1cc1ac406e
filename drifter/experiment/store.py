"""Experiments on disk: the plan first, each run as it ends, and the result last."""

import contextlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from drifter.base.errors import Exit, UsageError, suggest
from drifter.base.files import lock, private_folder, private_opener, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.config.project import Project
from drifter.evaluate import groups
from drifter.evaluate.outcome import Judged
from drifter.evaluate.result import BASELINE, VERSION, Result, TaskResult
from drifter.experiment.resume import AgentFiles, Snapshot

RESUMABLE_FOR = timedelta(hours=24)


class _Line(msgspec.Struct, omit_defaults=True):
    """A run, or the parts that a group was split into."""

    task: str
    arm: str  # version 1 has "" for the baseline
    run: Judged | None = None
    parts: list[list[str]] = []


class _Versioned(msgspec.Struct):
    version: int


def _folders(folders: Folders) -> list[Path]:
    """Newest first."""
    plans = (folders.store / "experiments").glob("*/plan.json")
    return [path.parent for path in sorted(plans, key=lambda path: path.stat().st_mtime_ns, reverse=True)]


def read_result(path: Path) -> Result:
    data = read_text(path)
    try:
        if msgspec.json.decode(data, type=_Versioned).version > VERSION:
            raise UsageError(f"{path} was written by a newer Drifter. Upgrade to read it.")
        result = msgspec.json.decode(data, type=Result)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a result of `drifter test --json` or `run --json`: {error}.") from None
    if result.version == 1:
        _migrate(result)
    return result


def _migrate(result: Result) -> None:
    result.is_finished = bool(result.headline)
    for comparison in (one for task in result.tasks for one in task.comparisons):
        if comparison.name == "upgrade":
            comparison.kind = "upgrade"
        elif comparison.name.startswith("agent "):
            comparison.kind = "agent"
    result.strict_exit = Exit.INCONCLUSIVE if result.headline.startswith("UNKNOWN") else result.exit


def _add_runs(folder: Path, result: Result) -> None:
    tasks = {task.id: task for task in result.tasks}
    with contextlib.suppress(FileNotFoundError), open(folder / "runs.jsonl", "rb") as lines:
        for text in lines:
            with contextlib.suppress(ValueError, KeyError, StopIteration):  # torn by a crash
                line = msgspec.json.decode(text, type=_Line)
                _apply(line, tasks[line.task])


def _apply(line: _Line, task: TaskResult) -> None:
    for members in line.parts:
        groups.join(task, members, line.arm)
    if line.run:
        (task.baseline if line.arm in ("", BASELINE) else task.named(line.arm).runs).append(line.run)


def stored(folders: Folders, task: str | None = None, name: str | None = None) -> Iterator[Result]:
    """Newest first. One that was interrupted has its runs, but no verdicts."""
    paths = _folders(folders)
    if name is not None and name not in (names := [folder.name for folder in paths]):
        raise UsageError(f"There is no experiment `{name}`. {suggest(name, names)}")
    for folder in (folder for folder in paths if name in (None, folder.name)):
        finished = (folder / "result.json").exists()
        result = read_result(folder / ("result.json" if finished else "plan.json"))
        if not finished:
            _add_runs(folder, result)
        if task is None or any(one.id == task for one in result.tasks):
            yield result


class Journal(contextlib.ExitStack):
    """Takes over an interrupted experiment with the same inputs, if there is one, and adds its runs to `result`."""

    def __init__(self, project: Project, result: Result, files: AgentFiles, *, resume: bool) -> None:
        super().__init__()
        self._files, self._started = files, time.time()
        earlier = next(self._abandoned(project.folders, result), None) if resume else None
        self._path = earlier or private_folder(project.folders.store) / "experiments" / result.id
        self._has_snapshot = earlier is not None
        if earlier:
            result.id = earlier.name
            _add_runs(earlier, result)
        else:
            self._path.mkdir(mode=0o700, parents=True)
            self.enter_context(lock(self._path / "lock"))
            write_atomically(self._path / "plan.json", msgspec.json.encode(result))

    def _abandoned(self, folders: Folders, result: Result) -> Iterator[Path]:
        for folder in _folders(folders)[:20]:
            if (folder / "result.json").exists():
                continue
            with contextlib.suppress(TimeoutError, UsageError, OSError, ValueError):
                plan = read_result(folder / "plan.json")
                is_recent = datetime.now(UTC) - plan.started < RESUMABLE_FOR
                if not is_recent or (plan.fingerprint, plan.shard) != (result.fingerprint, result.shard):
                    continue
                if self._files.are_as_in(msgspec.json.decode((folder / "files.json").read_bytes(), type=Snapshot)):
                    self.enter_context(lock(folder / "lock", timeout=0))
                    yield folder

    def add(self, task: str, arm: str, run: Judged) -> None:
        if not self._has_snapshot:
            self._has_snapshot = True
            if snapshot := self._files.snapshot(self._started):
                write_atomically(self._path / "files.json", msgspec.json.encode(snapshot))
        self._append(_Line(task, arm, run))

    def add_split(self, task: str, group: str, parts: list[list[str]]) -> None:
        self._append(_Line(task, group, parts=parts))

    def _append(self, line: _Line) -> None:
        """The line break comes first, which closes off a line that a crash has torn."""
        with open(self._path / "runs.jsonl", "ab", opener=private_opener) as file:
            file.write(b"\n" + msgspec.json.encode(line))

    def finish(self, result: Result) -> None:
        write_atomically(self._path / "result.json", msgspec.json.encode(result))
        for name in ("runs.jsonl", "files.json"):
            (self._path / name).unlink(missing_ok=True)
