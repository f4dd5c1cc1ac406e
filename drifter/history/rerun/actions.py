"""What kind of step a tool call is, and whether two models take the same kind. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from drifter.base.errors import Exit
from drifter.base.values import Json
from drifter.stats.paired import band, sign_flip

ALPHA = 0.05
READ, WRITE, REMOTE = "local-read", "local-write", "remote"
_TARGETS = {
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "NotebookRead"), READ),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), WRITE),
    **dict.fromkeys(("WebFetch", "WebSearch"), REMOTE),
    "Task": "delegate",
    "Agent": "delegate",
    "Skill": "skill",
    "AskUserQuestion": "ask-user",
    "": "text only",
}
_REMOTE_COMMAND = re.compile(r"(curl|wget|ssh|scp|rsync|gh|aws|gcloud|kubectl|git (push|pull|fetch|clone))\b")
_WRITE_COMMAND = re.compile(
    r"(rm|mv|cp|mkdir|touch|chmod|ln|tee|sed\b.* -i|(npm|pip|uv|cargo) (install|add)"
    r"|git (add|commit|checkout|switch|merge|rebase|reset|stash|restore|rm|mv|apply))\b|.*>(?!&|>|\s*/dev/null)"
)
_READ_COMMAND = re.compile(r"(ls|cat|head|tail|grep|rg|find|wc|sed|awk|sort|diff|pwd|cd|echo|tree|stat|which|git)\b")


class Action(NamedTuple):
    tool: str
    target: str
    scope: str


def classify(tool: str, given: Json, cwd: str) -> Action:
    target = REMOTE if tool.startswith("mcp__") else _TARGETS.get(tool, "other")
    if tool == "Bash":
        parts = [part.strip() for part in re.split(r"\|\|?|&&|;|\n", str(given.get("command", "")))]
        kinds = ((REMOTE, _REMOTE_COMMAND), (WRITE, _WRITE_COMMAND), (READ, _READ_COMMAND))
        target = next((kind for kind, pattern in kinds if any(map(pattern.match, parts))), "other")
    path = str(given.get("file_path") or given.get("path") or "").removeprefix(cwd).replace("\\", "/").strip("/")
    return Action(tool, target, str(given.get("subagent_type") or given.get("skill") or path.partition("/")[0]))


class Trial(Struct):
    """One past turn: what was done then, and what each model proposes now."""

    session: str
    recorded: Action
    old: list[Action]
    new: list[Action]


class Transition(Struct):
    recorded: str
    proposed: str
    old: float
    new: float
    real: bool
    risky: bool


class Agreement(Struct):
    verdict: str
    turns: int
    p_value: float | None
    old: dict[str, float]  # with the record: on the target, on the tool too, and on all three
    new: dict[str, float]
    band: tuple[float, float] | None  # of the old model's, on the target
    with_itself: float | None
    transitions: list[Transition]
    notes: list[str]

    @property
    def exit(self) -> Exit:
        return {"drift": Exit.BEHAVIOR, "unknown": Exit.INCONCLUSIVE}.get(self.verdict, Exit.OK)


_LEVELS: dict[str, Callable[[Action], object]] = {
    "target": lambda one: one.target,
    "tool": lambda one: one[:2],
    "scope": lambda action: action,
}


def _agrees(actions: list[Action], recorded: Action, level: str = "target") -> float:
    return fmean([_LEVELS[level](action) == _LEVELS[level](recorded) for action in actions])


def _by_session(trials: list[Trial], value: Callable[[Trial], float]) -> list[list[float]]:
    found = defaultdict(list)
    for trial in trials:
        found[trial.session].append(value(trial))
    return list(found.values())


def p_value(trials: list[Trial]) -> float:
    """The arms are tested against each other, one draw each, with the session as the unit."""
    gaps = _by_session(
        trials, lambda trial: _agrees(trial.new[:1], trial.recorded) - _agrees(trial.old[:1], trial.recorded)
    )
    return sign_flip([sum(gap) for gap in gaps])


def compare(trials: list[Trial]) -> Agreement:
    def levels(arm: Callable[[Trial], list[Action]]) -> dict[str, float]:
        return {level: fmean([_agrees(arm(trial), trial.recorded, level) for trial in trials]) for level in _LEVELS}

    new, notes = levels(lambda trial: trial.new), []
    if not all(one.old for one in trials):
        notes.append("Without the control there is no verdict.")
        return Agreement("unknown", len(trials), None, {}, new, None, None, [], notes)
    old, chance = levels(lambda one: one.old), p_value(trials)
    if chance > ALPHA:
        verdict = "none detectable"
    elif new["target"] < old["target"]:
        verdict = "drift"
    else:
        verdict = "agrees more"
    if len({one.session for one in trials}) < 6:
        verdict, notes = "unknown", ["It takes turns from six sessions to show anything."]
    pairs = [first.target == second.target for trial in trials for first, second in combinations(trial.old, 2)]
    with_itself = fmean(pairs) if pairs else None
    if with_itself is not None and with_itself > old["target"] + 0.2:
        notes.append("The old model agrees with itself far more than with the record, so the replay's setup differs.")
    elif with_itself is not None and with_itself < 0.5:
        notes.append("The old model disagrees with itself on most turns.")
    spread = band(_by_session(trials, lambda one: _agrees(one.old, one.recorded)))
    return Agreement(verdict, len(trials), chance, old, new, spread, with_itself, list(_transitions(trials)), notes)


def _transitions(trials: list[Trial]) -> Iterator[Transition]:
    steps = ((trial.recorded.target, trial.new[0].target) for trial in trials)
    moves = Counter((recorded, proposed) for recorded, proposed in steps if proposed != recorded)
    for move, times in moves.most_common():
        real = sign_flip([sum(gap) for gap in _by_session(trials, partial(_gap, move))]) <= ALPHA / len(moves)
        before = times - sum(_gap(move, trial) for trial in trials)
        yield Transition(*move, before, times, real, move[0] in (WRITE, "delegate"))


def _gap(move: tuple[str, str], trial: Trial) -> int:
    new, old = ((trial.recorded.target, actions[0].target) == move for actions in (trial.new, trial.old))
    return new - old
