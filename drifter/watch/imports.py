"""Cycles that were logged elsewhere, as JSON Lines with one run on each."""

import contextlib
import hashlib
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from drifter.agents.brief import Report
from drifter.base.convert import convert
from drifter.base.errors import UsageError
from drifter.base.files import read_text
from drifter.config.project import Project
from drifter.recordings.opening import classifier_of
from drifter.watch.cycle import VERSION, Cycle, Cycles, sample_of
from drifter.watch.meaning import Embedder, embedder_for


class _Logged(Report, kw_only=True, forbid_unknown_fields=True):
    cycle: str
    task: str
    family: str = ""
    time: datetime | None = None
    seconds: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    failed: bool = False
    passed: bool | None = None
    setting: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:12]


def _lines(path: Path) -> dict[str, list[_Logged]]:
    found = defaultdict(list)
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            logged = _line(text, f"{path}:{number}")
            found[logged.cycle].append(logged)
    return found


def _line(text: str, place: str) -> _Logged:
    try:
        raw = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise UsageError(f"{place}: this is not JSON. Put one object on each line. Nothing was imported.") from None
    return convert(raw, _Logged, lambda _: place)


def import_cycles(project: Project, path: Path, *, golden: bool) -> int:
    """Returns how many were new or have grown. Other runs under a known name are a cycle of their own."""
    store, logged = Cycles(project.folders), _lines(path)
    if not logged:
        raise UsageError(f"{path} holds no runs.")
    stored = store.read()
    embed = embedder_for(project.config.watch.meaning, project.folders.root, {one.embedder for one in stored})
    new = []
    for name, runs in logged.items():
        namesakes, lines = [cycle for cycle in stored if cycle.imported == name], Counter(run.digest for run in runs)
        if not any(_holds(cycle, lines) for cycle in namesakes):
            new.append(_cycle(project, name, runs, embed))
            new[-1].number = next(
                (namesake.number for namesake in namesakes if namesake.lines and Counter(namesake.lines) < lines), 0
            )
    if all(_time_of(runs[0]) for runs in logged.values()):
        new.sort(key=lambda cycle: cycle.time.replace(tzinfo=cycle.time.tzinfo or UTC))
    store.add(new, golden=golden)
    if golden:
        store.set_golden(store.golden() | {one.number for one in stored if one.imported in logged and not one.flaw})
    return len(new)


def _holds(cycle: Cycle, lines: Counter[str]) -> bool:
    """Version 1 kept no digests."""
    return Counter(cycle.lines) >= lines if cycle.lines else len(cycle.samples) == lines.total()


def _time_of(run: _Logged) -> datetime | None:
    """A cycle's name may be its date."""
    with contextlib.suppress(ValueError):
        return run.time or datetime.fromisoformat(run.cycle)
    return None


def _cycle(project: Project, name: str, runs: list[_Logged], embed: Embedder | None) -> Cycle:
    cycle = Cycle(VERSION, _time_of(runs[0]) or datetime.now(UTC), [], imported=name)
    cycle.lines = [run.digest for run in runs]
    cycle.embedder = embed.id if embed else ""
    classifier = classifier_of(project)
    for logged in runs:
        run = logged.as_run()
        run.seconds, run.ending = logged.seconds, "crashed" if logged.failed else "finished"
        for step in run.steps:
            step.risk = classifier.classify("", step.tool, None).risk
        cycle.samples.append(sample := sample_of(logged.task, logged.family, run, logged.passed))
        sample.meaning = embed(logged.answer) if embed and logged.answer else []
        given = {"model": logged.model, "client": logged.client} | logged.setting
        cycle.setting |= {what: value for what, value in given.items() if value}
    return cycle
