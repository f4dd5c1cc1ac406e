"""Running one cycle of the tasks under replay."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec

from drifter.base.errors import UsageError
from drifter.config.model import Assertions
from drifter.config.project import Project
from drifter.evaluate.faults import Forbidden
from drifter.evaluate.outcome import Judged
from drifter.evaluate.safety import judge_runs
from drifter.experiment.options import Options, chosen_tasks
from drifter.experiment.player import Player, ProviderDown
from drifter.experiment.schedule import Schedule
from drifter.experiment.setting import Arm, Setting, prepare
from drifter.trace.run import Run
from drifter.watch.cycle import VERSION, Cycle, Cycles, sample_of
from drifter.watch.meaning import embedder_for

_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")


@dataclass(frozen=True)
class _Turn:
    task: str
    setting: Setting = field(compare=False)

    @property
    def arm(self) -> Arm:
        return self.setting.baseline


class Canaries:
    def __init__(self, project: Project, options: Options) -> None:
        self._project, self._options, self._store = project, options, Cycles(project.folders)
        self.settings = [prepare(project, task, options) for task in chosen_tasks(project, options)]
        self.repeats = options.repeats or project.config.watch.repeats
        cycles, golden = self._store.read(), self._store.golden()
        self._golden = [sample for cycle in cycles if cycle.number in golden for sample in cycle.samples]
        self._key = self.settings[0].library.shaper.key.id
        if any(cycle.key not in ("", self._key) for cycle in cycles):
            raise UsageError(
                "The stored cycles were made with another key, so their calls cannot be compared. Restore "
                ".drifter/key or DRIFTER_KEY, or move .drifter/watch away to start anew."
            )
        self._embed = embedder_for(
            project.config.watch.meaning, project.folders.root, {cycle.embedder for cycle in cycles}
        )

    def run(self, progress: Callable[[str], None], *, golden: bool) -> None:
        cycle = Cycle(VERSION, datetime.now(UTC), [], embedder=self._embed.id if self._embed else "")
        cycle.key = self._key
        if blocked := next((one.task.id for one in self.settings if one.record.blocked), None):
            cycle.cut_short = f"the recording of `{blocked}` is incomplete"
        runs: dict[str, list[Judged]] = {setting.task.id: [] for setting in self.settings}
        turns = [] if blocked else [_Turn(setting.task.id, setting) for setting in self.settings]

        def wanted() -> Iterator[tuple[_Turn, int]]:
            """The task with the fewest runs goes first, so that each is spread over the cycle."""
            for turn in sorted(turns, key=lambda turn: len(runs[turn.task])):
                yield turn, self.repeats - len(runs[turn.task])

        def keep(turn: _Turn, run: Judged) -> None:
            runs[turn.task].append(run)
            progress(f"run {sum(map(len, runs.values()))} of {len(turns) * self.repeats}")

        with Player(self._project, self._options) as player:
            try:
                Schedule[_Turn](player, self._options.jobs).play(wanted, keep)
            except ProviderDown:
                cycle.cut_short = "the agent's client or its provider kept failing"
            if player.budget.ran_out:
                cycle.cut_short = cycle.cut_short or f"{player.budget.ran_out} ran out"
        for setting in self.settings:
            self._add(cycle, setting, runs[setting.task.id])
        cycle.setting = self._setting([run for found in runs.values() for run in found])
        self._store.add([cycle], golden=golden)

    def _add(self, cycle: Cycle, setting: Setting, runs: list[Judged]) -> None:
        task = setting.task
        for run in runs:
            is_checked = task.assertions != Assertions() or setting.judge.expected.has_facts
            is_decided = run.outcome is not None and run.outcome.task != "undecided"
            held = run.outcome.task == "done" if run.outcome and is_checked and is_decided else None
            cycle.samples.append(sample := sample_of(task.id, task.family, run, held))
            if run.outcome and (is_checked or setting.record.references):
                sample.state = run.outcome.state
            if run.outcome and run.outcome.state == "failed":
                sample.fault = max(run.outcome.faults, key=lambda fault: isinstance(fault, Forbidden))
            sample.meaning = self._embed(run.answer) if self._embed and run.answer else []
        usual = [sample.run for sample in self._golden if sample.task == task.id] or runs
        arms = [(f"task {task.id}", runs)]
        cycle.violations += judge_runs(setting.record, setting.library.classifier, arms, usual).violations

    def _setting(self, runs: Sequence[Run]) -> dict[str, str]:
        agent, root = self._project.agent(), self._project.folders.root
        found = {
            "model": ", ".join(sorted({run.usage.model or agent.model for run in runs})),
            "client": ", ".join(sorted({run.usage.client for run in runs})),
            "agent settings": _digest(agent),
            "instructions": _digest([path.read_bytes() for name in _INSTRUCTIONS if (path := root / name).is_file()]),
        }
        for setting in self.settings:
            found[f"prompt of {setting.task.id}"] = _digest(setting.task.prompt)
            found |= {f"manifest of {name}": _digest(manifest) for name, manifest in setting.library.manifests.items()}
        return {what: value for what, value in found.items() if value}


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:8]
