"""The sequential rule: given the runs so far, a verdict or the arm to run next. Pure."""

import math
from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct

from drifter.config.model import Assertions
from drifter.evaluate import course
from drifter.evaluate.assertions import first_failure, forbidden_call
from drifter.evaluate.course import Profile, Read
from drifter.evaluate.result import Check, Rule
from drifter.stats.sequential import Tally, evidence_of_drop, evidence_of_holding, tally
from drifter.trace.run import Run

REGRESSION, PASS = 4.1, 3.2
VARIED_BASELINE = 8  # runs to take before judging, if the first ones differ
EXPLORING = 1.0  # added for a baseline whose reads vary, since its course is the luckiest of many
READ_PASS, READ_PASS_IF_LEVEL, READ_SUSPECT = 4.5, 2.3, 2.5


class Trial(NamedTuple):
    profile: Profile
    failure: str | None  # of an assertion
    forbidden: str | None


def trial_of(run: Run, assertions: Assertions, rule: Rule) -> Trial:
    return Trial(course.profile_of(run, rule.floor), first_failure(assertions, run), forbidden_call(assertions, run))


class Judgement(Struct):
    behavior: Check
    task: Check
    departures: tuple[list[str | None], list[str | None]]  # for each run of the baseline, and of the candidate
    failures: tuple[list[str | None], list[str | None]]
    threshold: float
    wants: Literal["baseline", "candidate"] | None = None
    at_least: int = 1  # runs of that arm that are needed whatever they show
    unsound: bool = False


def regression_threshold(rule: Rule, asserts: bool) -> float:
    """False alarms are shared out over the comparisons of a run, and between BEHAVIOR and TASK."""
    return REGRESSION + math.log(rule.comparisons * (1.6 if asserts else 1))


def runs_to_pass(rule: Rule) -> int:
    return max(rule.least, math.ceil(PASS / -math.log(1 - rule.margin)))


def judge(
    references: list[Profile], baseline: list[Trial], candidate: list[Trial], rule: Rule, asserts: bool
) -> Judgement:
    profiles = [trial.profile for trial in baseline]
    learned = course.learn([*references, *profiles])
    departures = course.held_out(references, profiles), [learned.departure(trial.profile) for trial in candidate]
    failures = [trial.failure for trial in baseline], [trial.failure for trial in candidate]
    threshold = regression_threshold(rule, asserts) + EXPLORING * (len({one.reads for one in profiles}) > 2)
    varied = len({(one.reads, *fate) for one, *fate in zip(profiles, departures[0], failures[0], strict=True)}) > 1
    opening = min(max(rule.least, VARIED_BASELINE if varied else 0), rule.most) if rule.adaptive else rule.most
    ready = len(baseline) >= opening and len(candidate) >= (rule.least if rule.adaptive else rule.most) >= rule.least
    behavior = _check(*departures, rule, threshold, ready)
    task = _check(*failures, rule, threshold, ready) if asserts else Check("unknown", "the task has no assertions")
    result = Judgement(behavior, task, departures, failures, threshold)
    sound = behavior.baseline.rate > 0.5
    undecided = ready and sound and behavior.verdict != "fail"
    doubts = _test_reads(result, learned, baseline, candidate, rule) if undecided else []
    if forbidden := next((trial.forbidden for trial in (*baseline, *candidate) if trial.forbidden), None):
        task.verdict, task.reason = "fail", f"{forbidden}, which `never_calls` forbids"
    checks = [(behavior, departures[0]), *([(task, failures[0])] if asserts else [])]
    if any(check.verdict == "fail" for check, _ in checks) or all(check.verdict == "pass" for check, _ in checks):
        return result
    for check, reasons in checks:
        if _is_unsound(check.baseline, rule):
            check.verdict, check.reason = "unknown", f"the baseline itself fails: {commonest(reasons)}"
            result.unsound = True
    if result.unsound:
        return result
    if len(baseline) < rule.most and any(check.baseline.rate <= 0.5 for check, _ in checks):
        result.wants, result.at_least = "baseline", max(1, opening - len(baseline))
    elif doubts and max(doubts) < 0.85 and len(baseline) < min(rule.most, 2 * len(candidate)):
        result.wants = "baseline"  # the quickest way to clear a read is to find that it is a mere detour
    else:
        stumbled = bool(doubts) or any(departures[1]) or any(failures[1])
        _choose_arm(result, len(baseline), len(candidate), opening, rule, stumbled=stumbled)
    return result


def _choose_arm(result: Judgement, baseline: int, candidate: int, opening: int, rule: Rule, *, stumbled: bool) -> None:
    if baseline < opening:
        result.wants, result.at_least = "baseline", opening - baseline
    elif stumbled and baseline < candidate and rule.adaptive:
        result.wants = "baseline"
    elif candidate < rule.most:
        goal = rule.least if candidate < rule.least or stumbled else runs_to_pass(rule)
        goal = goal if rule.adaptive else rule.most
        result.wants, result.at_least = "candidate", max(1, min(goal, rule.most) - candidate)


def commonest(reasons: list[str | None]) -> str:
    reason, times = Counter(filter(None, reasons)).most_common(1)[0]
    return f"{reason}, in {times} of {len(reasons)} runs"


def _check(baseline: list[str | None], candidate: list[str | None], rule: Rule, threshold: float, ready: bool) -> Check:
    before, after = (tally([reason is None for reason in arm]) for arm in (baseline, candidate))
    if ready and evidence_of_drop(before, after) >= threshold:
        return Check("fail", commonest(candidate), before, after)
    if ready and before.rate > 0.5 and evidence_of_holding(before, after, rule.margin) >= PASS:
        return Check("pass", "", before, after)
    return Check("unknown", "", before, after)


def _is_unsound(baseline: Tally, rule: Rule) -> bool:
    """Half or fewer allows no pass. Early on it takes a worse showing, so that bad luck does not end a sound test."""
    if baseline.runs >= min(16, rule.most):
        return baseline.rate <= 0.5
    return baseline.runs >= max(4, rule.least) and baseline.hits <= (baseline.runs - 4) // 2


def _test_reads(
    result: Judgement, learned: course.Course, baseline: list[Trial], candidate: list[Trial], rule: Rule
) -> list[float]:
    """A read that most baseline runs make, but too few for the course, may be a key one: it gets a test of its own.

    Returns the baseline's share of each read that is still in doubt.
    """
    made = Counter(read for trial in baseline for read in trial.profile.reads - learned.reads)
    for read in _unions_of_detours(baseline, made):
        del made[read]
    tests: dict[tuple[bool, ...], Read] = {}
    for read in sorted((read for read, times in made.items() if 2 * times >= len(baseline)), key=_tools_first):
        tests.setdefault(tuple(read in trial.profile.reads for trial in (*baseline, *candidate)), read)
    doubts, only_reads = [], not any(least for least, _ in learned.times.values())
    for pattern, read in tests.items():
        before, after = tally(list(pattern[: len(baseline)])), tally(list(pattern[len(baseline) :]))
        drop = evidence_of_drop(before, after)
        story = f"{course.missing_read(read)}, in {after.runs - after.hits} of {after.runs} runs"
        story += f" (against {before.runs - before.hits} of {before.runs} in the baseline)"
        if drop >= regression_threshold(rule, asserts=False) + math.log(3 * len(tests)):
            result.behavior.verdict, result.behavior.reason = "fail", story
            return []
        if drop >= READ_SUSPECT or (only_reads and _may_have_fallen(before, after, rule.margin)):
            result.behavior.verdict, result.behavior.reason = "unknown", story
            doubts.append(before.rate)
    return doubts


def _may_have_fallen(before: Tally, after: Tally, margin: float) -> bool:
    """Where reads are all that a task does, each must be shown to hold, or to be a mere detour."""
    is_level = after.rate > max(0.5, before.rate - margin / 3)
    needed = PASS if before.rate > 0.85 else READ_PASS_IF_LEVEL if is_level else READ_PASS
    return before.rate - after.rate >= margin or evidence_of_holding(before, after, margin, course.NEARLY_ALL) < needed


def _unions_of_detours(baseline: list[Trial], made: Counter[Read]) -> set[Read]:
    """Tools that are common only because several recurring detours use them. Those have their own tests."""
    found = set[Read]()
    for trial in baseline:
        recurring = Counter((tool, one[0]) for tool, one in trial.profile.reads if one and made[tool, one] > 1)
        found |= {(tool, None) for (tool, _), values in recurring.items() if values > 1}
    return found


def _tools_first(read: Read) -> tuple[object, ...]:
    return read[1] is not None, read[0], read[1] or ()
