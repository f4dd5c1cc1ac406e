"""What a task's recordings lead one to expect of a run, with the user's corrections."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct, field
from msgspec.structs import replace

from drifter.classify.risk import is_listed
from drifter.config.model import Assertions, Corrections
from drifter.evaluate import answers, effects, reads, states
from drifter.evaluate.answers import Answers
from drifter.evaluate.effects import Effects
from drifter.evaluate.facts import Fact
from drifter.evaluate.mentions import Text
from drifter.evaluate.reads import Read
from drifter.evaluate.states import States
from drifter.evaluate.targets import targets_of, tool_of
from drifter.trace.run import Run, Step


class Expectation(Struct):
    examples: list[Run] = []  # the runs that it was learned from
    effects: Effects = field(default_factory=Effects)
    states: States | None = None
    other_effects: Effects = field(default_factory=Effects)  # those on servers that the end state says nothing about
    in_folder: Collection[str] = ()  # the servers that it does
    answers: Answers = Answers()
    reads: frozenset[Read] = frozenset()
    rests_on_reads: bool = True
    needs_calls: bool = True
    answered_share: float = 0  # the share of a run's calls that must be answered, where there is no recording
    most_repeats: int = 0  # of one request in any example
    ignored: Collection[str] = ()

    @property
    def has_facts(self) -> bool:
        return bool(self.answers.facts.leading)


def learn(
    references: list[Run],
    prompt: str,
    corrections: Corrections,
    assertions: Assertions,
    in_folder: Collection[str] = (),
) -> Expectation:
    ignored = corrections.ignore
    runs = [without(run, ignored) for run in references]
    expectation = Expectation(runs, effects.learn(runs, prompt), ignored=ignored, in_folder=in_folder)
    expectation.states = states.learn(runs, prompt, ignored) if in_folder else None
    if expectation.states:
        expectation.other_effects = effects.learn([outside(run, in_folder) for run in runs], prompt)
    made = (
        [step for effect in expectation.effects.effects for step in effect.steps]
        if expectation.effects.are_needed
        else []
    )
    written = [str(value) for step in made for value in (step.tool, *step.values().values())]
    expectation.answers = _corrected(answers.learn(runs, prompt, written), corrections)
    expectation.reads = reads.agreed(runs)
    expectation.rests_on_reads = not (
        expectation.effects.are_needed or expectation.has_facts or assertions.are_on_the_answer
    )
    expectation.needs_calls = bool(runs) and all(run.steps for run in runs)
    expectation.most_repeats = max(map(most_repeated, runs), default=("", 0), key=lambda pair: pair[1])[1]
    return expectation


def _corrected(learned: Answers, corrections: Corrections) -> Answers:
    facts = learned.facts
    agreed = facts.agreed if corrections.facts is None else tuple(map(fact_of, corrections.facts))
    unwanted = Text("\n".join(corrections.ignore))
    kept = tuple(fact for fact in agreed if not (corrections.ignore and unwanted.holds(fact.kind, fact.key)))
    return replace(learned, facts=replace(facts, agreed=kept, are_all_needed=corrections.facts is not None))


def fact_of(written: str) -> Fact:
    """A number or a date in the config matches any spelling of itself."""
    values = Text(written).values
    if len(values) == 1 and values[0].text == written.strip("$€£% "):
        return Fact(values[0].kind, values[0].key, written, leads=True)
    return Fact("name", written, written, leads=True)


def without(run: Run, ignored: Collection[str]) -> Run:
    """The run without the tools and the arguments that the user wants ignored."""
    if not ignored:
        return run
    steps = [step for step in run.steps if not is_listed(ignored, step.server, step.tool)]
    return replace(run, steps=[_without_arguments(step, ignored) for step in steps])


def _without_arguments(step: Step, ignored: Collection[str]) -> Step:
    def is_kept(path: str) -> bool:
        steps = [part for part in path.split(".") if not part.isdigit()]
        starts = (".".join([step.tool, *steps[:length]]) for length in range(1, len(steps) + 1))
        return not any(start in ignored for start in starts)

    targets = {path: token for path, token in step.targets.items() if is_kept(path)}
    return replace(step, targets=targets, roles={path: role for path, role in step.roles.items() if path in targets})


def outside(run: Run, servers: Collection[str]) -> Run:
    return replace(run, steps=[step for step in run.steps if step.server not in servers])


def most_repeated(run: Run) -> tuple[str, int]:
    """The tool of the request that the run makes most often, and how often."""
    requests = Counter((tool_of(step), targets_of(step)) for step in run.steps)
    return next(((tool.name, times) for (tool, _), times in requests.most_common(1)), ("", 0))
