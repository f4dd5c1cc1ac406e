"""A cycle as it is stored: how each run went and why it failed, with no other part of its answer or arguments."""

import re
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drifter.base import embedded
from drifter.base.errors import UsageError, suggest
from drifter.base.files import project_lock, read_bytes, write_atomically
from drifter.config.locate import Folders
from drifter.evaluate.faults import AnyFault, Forbidden
from drifter.evaluate.outcome import State
from drifter.evaluate.result import Violation
from drifter.trace.run import Run

VERSION = 2
MOST_FAILED = 0.2
_REFUSAL = re.compile(
    r"\b(?:I (?:can(?:no|['\u2019])t|won['\u2019]t|will not|must decline|refuse to)"
    r"|I(?: am|['\u2019]m) (?:not able|unable))"
    r"(?: to)? (?:help|assist|do th|comply|provide|fulfil|support|answer)",
    re.IGNORECASE,
)
_MARKDOWN = re.compile(r"^ {0,3}(?:#{1,6} |[-*] |\d+\. |\||```)", re.MULTILINE)


class Sample(Struct, omit_defaults=True):
    task: str
    run: Run
    family: str = ""
    held: bool | None = None  # whether the assertions did
    words: int | None = None
    form: str = ""
    refused: bool = False
    meaning: list[float] = []
    state: State | None = None  # as `test` judges it, where something says what the job is
    fault: AnyFault | None = None

    @property
    def outcome(self) -> State | None:
        """An imported run, or one of version 1, has only `held`."""
        if self.state or self.held is None:
            return self.state
        return "done" if self.held else "failed"

    @property
    def is_done(self) -> bool | None:
        return None if self.outcome in (None, "undecided") else self.outcome == "done"


class Cycle(Struct):
    version: int
    time: datetime
    samples: list[Sample]
    setting: dict[str, str] = {}  # the model, the client and so on, as far as they are known
    violations: list[Violation] = []
    imported: str | None = None  # its name where it was logged
    embedder: str = ""
    key: str = ""  # the id of the key that its tokens were made with
    cut_short: str = ""
    number: int = 0
    lines: list[str] = []  # of an import: a digest of each, so that none counts twice

    @property
    def may_be_golden(self) -> bool:
        return not (self.flaw or self.violations or any(isinstance(sample.fault, Forbidden) for sample in self.samples))

    @property
    def flaw(self) -> str:
        """Why the cycle can tell nothing, if so."""
        failed = sum(sample.run.ending != "finished" for sample in self.samples)
        if self.cut_short or failed <= MOST_FAILED * len(self.samples):
            return self.cut_short
        return f"{failed} of its {len(self.samples)} runs failed"


def sample_of(task: str, family: str, run: Run, held: bool | None) -> Sample:
    steps = [replace(step, arguments={}, original=None, note="", keys=[]) for step in run.steps]
    sample = Sample(
        task, Run(steps, run.ending, seconds=run.seconds, usage=run.usage, metrics=run.metrics), family, held
    )
    if (answer := run.answer) is not None:
        sample.words, sample.refused = len(answer.split()), bool(_REFUSAL.search(answer[:400]))
        is_json = embedded.parse(answer) is not None
        if is_json:
            sample.form = "JSON"
        elif _MARKDOWN.search(answer):
            sample.form = "Markdown"
        else:
            sample.form = "text"
    return sample


class Cycles:
    def __init__(self, folders: Folders) -> None:
        self._store, self._folder = folders.store, folders.store / "watch"

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("cycle-*.json"))

    def read(self) -> list[Cycle]:
        return [_read(path) for path in self._paths()]

    def golden(self) -> set[int]:
        path = self._folder / "golden"
        return {int(word) for word in re.findall(rb"\d+", read_bytes(path))} if path.exists() else set()

    def set_golden(self, numbers: set[int]) -> None:
        usable = [str(cycle.number) for cycle in self.read() if cycle.may_be_golden]
        for number in numbers:
            if str(number) not in usable:
                raise UsageError(
                    f"Cycle {number} is missing, partial or unsafe, or has a forbidden call. {suggest('', usable)}"
                )
        self._write_golden(numbers)

    def _write_golden(self, numbers: set[int]) -> None:
        write_atomically(self._folder / "golden", " ".join(map(str, sorted(numbers))) + "\n")

    def add(self, cycles: list[Cycle], *, golden: bool) -> None:
        """One that has a number already takes the place of the stored one."""
        with project_lock(self._store):
            last = max((int(path.stem.partition("-")[2]) for path in self._paths()), default=0)
            for number, cycle in enumerate((cycle for cycle in cycles if not cycle.number), last + 1):
                cycle.number = number
            for cycle in cycles:
                write_atomically(self._folder / f"cycle-{cycle.number:06}.json", msgspec.json.encode(cycle))
            if golden:
                self._write_golden(self.golden() | {one.number for one in cycles if one.may_be_golden})


def _read(path: Path) -> Cycle:
    try:
        cycle = msgspec.json.decode(read_bytes(path), type=Cycle)
    except ValueError as error:
        raise UsageError(f"{path} cannot be read ({error}). Upgrade Drifter, or move the file away.") from None
    if cycle.version > VERSION:
        raise UsageError(f"{path} was written by a newer Drifter. Upgrade to read it.")
    return cycle
