"""Experiments on disk: the plan first, each run as it ends, and the result last."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from drifter.base.errors import UsageError, suggest
from drifter.base.files import lock, private_folder, private_opener, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.evaluate.result import VERSION, Result
from drifter.trace.run import Run

RESUMABLE_FOR = timedelta(hours=24)
BASELINE = ""


class _Line(msgspec.Struct):
    task: str
    arm: str
    run: Run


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
        return msgspec.json.decode(data, type=Result)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a result of `drifter run --json`: {error}.") from None


def _add_runs(folder: Path, result: Result) -> None:
    arms = {(task.id, BASELINE): task.baseline for task in result.tasks}
    arms |= {(task.id, one.name): one.runs for task in result.tasks for one in task.comparisons}
    with contextlib.suppress(FileNotFoundError), open(folder / "runs.jsonl", "rb") as lines:
        for text in lines:
            with contextlib.suppress(ValueError, KeyError):  # torn by a crash
                line = msgspec.json.decode(text, type=_Line)
                arms[line.task, line.arm].append(line.run)


def stored(folders: Folders, task: str | None = None, name: str | None = None) -> Iterator[Result]:
    """Newest first. One that was interrupted has its runs, but no headline."""
    found = _folders(folders)
    if name is not None and name not in (names := [folder.name for folder in found]):
        raise UsageError(f"There is no experiment `{name}`. {suggest(name, names)}")
    for folder in (folder for folder in found if name in (None, folder.name)):
        finished = (folder / "result.json").exists()
        result = read_result(folder / ("result.json" if finished else "plan.json"))
        if not finished:
            _add_runs(folder, result)
        if task is None or any(one.id == task for one in result.tasks):
            yield result


class Journal(contextlib.ExitStack):
    """Takes over an interrupted experiment with the same inputs, if there is one, and adds its runs to `result`."""

    def __init__(self, folders: Folders, result: Result, *, resume: bool) -> None:
        super().__init__()
        earlier = next(self._abandoned(folders, result), None) if resume else None
        self._path = earlier or private_folder(folders.store) / "experiments" / result.id
        if earlier:
            result.id = earlier.name
            _add_runs(earlier, result)
        else:
            self._path.mkdir(mode=0o700, parents=True)
            self.enter_context(lock(self._path / "lock"))
            write_atomically(self._path / "plan.json", msgspec.json.encode(result))

    def _abandoned(self, folders: Folders, result: Result) -> Iterator[Path]:
        for folder in _folders(folders)[:20]:
            if not (folder / "result.json").exists():
                with contextlib.suppress(TimeoutError, UsageError):
                    plan = read_result(folder / "plan.json")
                    recent = datetime.now(UTC) - plan.started < RESUMABLE_FOR
                    if recent and (plan.fingerprint, plan.shard) == (result.fingerprint, result.shard):
                        self.enter_context(lock(folder / "lock", timeout=0))
                        yield folder

    def add(self, task: str, arm: str, run: Run) -> None:
        """The line break comes first, which closes off a line that a crash has torn."""
        with open(self._path / "runs.jsonl", "ab", opener=private_opener) as file:
            file.write(b"\n" + msgspec.json.encode(_Line(task, arm, run)))

    def finish(self, result: Result) -> None:
        write_atomically(self._path / "result.json", msgspec.json.encode(result))
        (self._path / "runs.jsonl").unlink(missing_ok=True)
