"""Learning a task's effects: the writes that its recordings make, with the arguments that they share.

    recording 1   pay(to=ada, amount=50, date=01-05, memo="Refund for invoice i1")
    recording 2   pay(to=ada, amount=50, date=01-09, memo="Invoice i1, refunded")

give one effect, `pay(to=ada, amount=50)`, once. Its date is free, and its memo is free text with the fact `i1`.
Recordings may also do the job in different ways, so each one's effects are kept as a *way*, and a run needs one way.
writes.py compares a run with them.
"""

import re
from collections import Counter, defaultdict

from msgspec import Struct

from drifter.corpus.tokens import Kind
from drifter.evaluate import facts
from drifter.evaluate.constants import NEARLY_ALL
from drifter.evaluate.facts import Facts, RecordedText
from drifter.evaluate.mentions import Mention, Text, content_words
from drifter.evaluate.targets import MADE_UP, Target, ToolId, targets_of, tool_of, values_of
from drifter.trace.run import Run, Step

type Signature = tuple[ToolId, frozenset[Target]]
_GREETING = re.compile(r"\s*(?:hi|hello|hey|dear)\b[^\n,!]{0,40}", re.IGNORECASE)


class FreeText(Struct):
    facts: Facts
    words: set[str]
    wordings: set[str]  # the tokens of those that were recorded
    recorded: list[Text]
    prompt: str


class Effect(Struct, eq=False):
    tool: ToolId
    targets: frozenset[Target]  # those that the recordings share
    steps: list[Step]  # every recorded write that is this effect
    recordings: int = 0  # how many make it
    most: int = 0  # the most times that any does
    after: list["Effect"] = []  # those that always came before it
    seen: frozenset[Target] = frozenset()  # every target of any of its steps
    made_up: frozenset[str] = frozenset()  # paths
    invented: frozenset[str] = frozenset()  # paths of dates and the like that neither prompt nor tool supplied
    texts: dict[str, FreeText] = {}

    @property
    def example(self) -> Step:
        return self.steps[0]


type Way = Counter[Effect]


class Effects(Struct):
    effects: list[Effect] = []
    ways: list[Way] = []
    wayfinding: set[Signature] = set()
    refused: set[ToolId] = set()  # tools whose recorded writes failed
    reuses_keys: bool = False

    @property
    def are_needed(self) -> bool:
        return bool(self.ways) and all(self.ways)

    @property
    def agreed(self) -> Way:
        """What every way has."""
        return Counter({effect: times for effect in self.effects if (times := min(way[effect] for way in self.ways))})

    def writes_in(self, run: Run) -> list[Step]:
        """A click with no label only leads somewhere if a recording shows that it does."""
        steps = [step for step in run.steps if step.writes and not step.wayfinding]
        if self.wayfinding:
            return [step for step in steps if (tool_of(step), targets_of(step)) not in self.wayfinding]
        return steps


def learn(runs: list[Run], prompt: str = "", *, all_sound: bool = True) -> Effects:
    """Recordings are all sound. A baseline may hold bad runs, so there the majority decides."""
    found = Effects()
    found.wayfinding = {(tool_of(step), targets_of(step)) for run in runs for step in run.steps if step.wayfinding}
    attempts = [found.writes_in(run) for run in runs]
    found.refused = {tool_of(step) for steps in attempts for step in steps if step.status == "error"}
    writes = [[step for step in steps if step.status == "ok"] for steps in attempts]
    found.reuses_keys = any(reused_key(steps) for steps in writes)
    shared = _shared_targets(writes, 1 if all_sound else NEARLY_ALL)
    effects: dict[Signature, Effect] = {}
    orders = []
    for steps in writes:
        signatures = [(tool_of(step), targets_of(step) & shared[tool_of(step)]) for step in steps]
        orders.append([effects.setdefault(signature, Effect(*signature, [])) for signature in signatures])
        for effect, step in zip(orders[-1], steps, strict=True):
            effect.steps.append(step)
    found.effects, found.ways = list(effects.values()), [Counter(order) for order in orders]
    for effect in found.effects:
        _describe(effect, orders, runs, prompt if all_sound else None)
    if not all_sound and runs:
        found.ways = [+Counter({one: _usual([way[one] for way in found.ways]) for one in found.effects})]
    return found


def _usual(times: list[int]) -> int:
    return sorted(times)[(len(times) - 1) // 2]


def _shared_targets(writes: list[list[Step]], share: float) -> dict[ToolId, frozenset[Target]]:
    """For each tool, the targets that this share of the runs which call it have."""
    callers = Counter(tool for steps in writes for tool in {tool_of(step) for step in steps})
    holders = Counter(
        pair for steps in writes for pair in {(tool_of(step), one) for step in steps for one in targets_of(step)}
    )
    shared = defaultdict(set)
    for (tool, target), runs in holders.items():
        if runs >= share * callers[tool]:
            shared[tool].add(target)
    return {tool: frozenset(shared[tool]) for tool in callers}


def _describe(effect: Effect, orders: list[list[Effect]], runs: list[Run], prompt: str | None) -> None:
    """Without a prompt, the values are stand-ins and say nothing."""
    having = [order for order in orders if effect in order]
    effect.recordings, effect.most = len(having), max(order.count(effect) for order in having)
    earlier = [set(order[: order.index(effect)]) for order in having]
    effect.after = [other for other in dict.fromkeys(having[0]) if all(other in before for before in earlier)]
    effect.seen = frozenset(target for step in effect.steps for target in targets_of(step))
    roles = {path: role for step in effect.steps for path, role in step.roles.items()}
    effect.made_up = frozenset(path for path, role in roles.items() if role in MADE_UP)
    effect.targets = frozenset(target for target in effect.targets if target.path not in effect.made_up)
    if not effect.example.original_arguments or prompt is None:
        return
    own = {id(step) for step in effect.steps}
    by_run = [(run, steps) for run in runs if (steps := [step for step in run.steps if id(step) in own])]
    effect.invented = _invented(effect.example, by_run[0][0])
    for path in (path for path, role in roles.items() if role == "prose"):
        samples = [RecordedText(text_at(steps, path), run.seen) for run, steps in by_run]
        learned = facts.learn(samples, _opening, skip=lambda _: False)
        words = content_words([prompt, *(sample.text.plain for sample in samples)])
        wordings = {step.targets.get(path, "") for step in effect.steps}
        effect.texts[path] = FreeText(learned, words, wordings, [sample.text for sample in samples], prompt)


def _opening(text: Text, mentions: list[Mention]) -> list[Mention]:
    """The name in a greeting is not yet what a message says."""
    greeting = _GREETING.match(text.plain)
    greeted = {mention.key for mention in mentions if greeting and mention.start < greeting.end()}
    return facts.opening(text, mentions, at_least=len(greeted) + 1)


def _invented(step: Step, run: Run) -> frozenset[str]:
    found = set()
    for target, value in values_of(step).items():
        first = next(iter(Text(value).values), None) if isinstance(value, str) else None
        is_a_moment = first is not None and first.start == 0 and first.kind in ("date", "clock")
        if first and (is_a_moment or Kind.of(target.token) == Kind.UUID) and first.key not in run.seen:
            found.add(target.path)
    return frozenset(found)


def text_at(steps: list[Step], path: str) -> Text:
    return Text("\n\n".join(str(step.values().get(path) or "") for step in steps))


def reused_key(writes: list[Step]) -> tuple[Step, str] | None:
    """One idempotency key on two different writes makes a server drop the second. On a retry it is right."""
    first_use: dict[tuple[str, str], Step] = {}
    for step in writes:
        for path in (path for path, role in step.roles.items() if role == "nonce"):
            first = first_use.setdefault((step.server, step.targets[path]), step)
            if (first.tool, targets_of(first)) != (step.tool, targets_of(step)):
                return step, path
    return None
