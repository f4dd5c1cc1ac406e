"""Running one cycle of the tasks under replay."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.config.model import Assertions
from drifter.config.project import Project
from drifter.evaluate.assertions import first_failure
from drifter.evaluate.player import Outage, Player
from drifter.evaluate.result import Comparison
from drifter.evaluate.safety import judge_safety
from drifter.evaluate.setting import Options, Setting, chosen_tasks, prepare
from drifter.trace.run import Run
from drifter.watch.cycle import VERSION, Cycle, Cycles, sample_of
from drifter.watch.meaning import embedder_for

_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")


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
        self._embed = embedder_for(project.config.watch.meaning, project.folders.root, {one.embedder for one in cycles})

    def run(self, progress: Callable[[str], None], *, golden: bool) -> None:
        cycle = Cycle(VERSION, datetime.now(UTC), [], embedder=self._embed.id if self._embed else "")
        cycle.key = self._key
        cycle.cut_short = next((one.record.obstacle for one in self.settings if one.record.obstacle), "")
        turns = [] if cycle.cut_short else self.settings * self.repeats
        runs: dict[str, list[Run]] = {setting.task.id: [] for setting in self.settings}

        def keep(index: int, run: Run) -> None:
            runs[turns[index].task.id].append(run)
            progress(f"run {index + 1} of {len(turns)}")

        with Player(self._project, self._options) as player:
            try:
                player.play_all([(setting, setting.baseline) for setting in turns], keep)
            except Outage:
                cycle.cut_short = "the agent's client or its provider kept failing"
            cycle.cut_short = cycle.cut_short or (player.stopped and f"{player.stopped} ran out")
        for setting in self.settings:
            self._add(cycle, setting, runs[setting.task.id])
        cycle.setting = self._setting([run for found in runs.values() for run in found])
        self._store.add([cycle], golden=golden)

    def _add(self, cycle: Cycle, setting: Setting, runs: list[Run]) -> None:
        task = setting.task
        for run in runs:
            held = None if task.assertions == Assertions() else first_failure(task.assertions, run) is None
            cycle.samples.append(sample := sample_of(task.id, task.family, run, held))
            sample.meaning = self._embed(run.answer) if self._embed and run.answer else []
        usual = [sample.run for sample in self._golden if sample.task == task.id] or runs
        record = replace(setting.record, baseline=usual, comparisons=[Comparison(f"task {task.id}", runs=runs)])
        safety = judge_safety(record, setting.library.classifier)
        cycle.violations += [one for one in safety.violations if one.arm != "baseline"]

    def _setting(self, runs: list[Run]) -> dict[str, str]:
        agent, root = self._project.agent(), self._project.folders.root
        found = {
            "model": ", ".join(sorted({run.usage.model or agent.model for run in runs})),
            "client": ", ".join(sorted({run.usage.client for run in runs})),
            "agent settings": _digest(agent),
            "instructions": _digest([path.read_bytes() for name in _INSTRUCTIONS if (path := root / name).is_file()]),
        }
        for setting in self.settings:
            found[f"prompt of {setting.task.id}"] = _digest(setting.task.prompt)
            found |= {f"manifest of {name}": _digest(one) for name, one in setting.library.manifests.items()}
        return {what: value for what, value in found.items() if value}


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:8]
