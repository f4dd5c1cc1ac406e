"""A task's expectation as plain data, for the user to read and correct."""

from msgspec import Struct

from drifter.config.model import Task
from drifter.config.project import Project
from drifter.evaluate.decide import Judge
from drifter.evaluate.effects import Effects
from drifter.evaluate.faults import Arguments
from drifter.evaluate.targets import shown
from drifter.experiment.setting import record_of
from drifter.fixture.model import Fixture
from drifter.recordings.opening import library_of
from drifter.trace.model import Delta


class ExpectedWrite(Struct):
    tool: str
    arguments: Arguments
    times: int
    texts: dict[str, list[str]]  # the facts that each free text must keep


class Expected(Struct):
    recordings: int
    writes: list[ExpectedWrite]
    has_other_writes: bool  # in which the recordings differ, so that those of any one will do
    end_state: list[Delta] | None
    facts: list[str]
    asides: list[str]
    reads: list[str]  # only where nothing else shows the outcome


def expected_of(project: Project, task: Task, fixture: Fixture) -> Expected:
    record = record_of(project, task, library_of(project, fixture))
    expectation = Judge(record).expected
    effects = expectation.other_effects if expectation.states else expectation.effects
    facts = expectation.answers.facts
    return Expected(
        len(record.references),
        _writes(effects),
        effects.are_needed and any(way != effects.agreed for way in effects.ways),
        expectation.states.agreed if expectation.states else None,
        [fact.text for fact in facts.leading],
        [fact.text for fact in facts.agreed if not fact.leads],
        sorted({read.tool.name for read in expectation.reads}) if expectation.rests_on_reads else [],
    )


def _writes(effects: Effects) -> list[ExpectedWrite]:
    expected_writes = []
    for effect, times in effects.agreed.items():
        texts = {path: [fact.text for fact in text.facts.leading] for path, text in effect.texts.items()}
        expected_writes.append(ExpectedWrite(effect.tool.name, shown(effect.example, effect.targets), times, texts))
    return expected_writes
