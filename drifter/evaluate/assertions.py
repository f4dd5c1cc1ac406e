"""Whether a run did what its task's `assert` asks. `check` and `rubric` run code, so experiment/grading.py has them."""

import re
from collections.abc import Iterator
from typing import Any

from drifter.base.values import Json, leaves
from drifter.base.yamlfile import typed
from drifter.classify.risk import is_listed
from drifter.config.model import Assertions, CallPattern
from drifter.evaluate.expectation import fact_of
from drifter.evaluate.faults import (
    AnswerHolds,
    AnswerMismatch,
    AnyFault,
    Arguments,
    CalledTooOften,
    CalledTooSeldom,
    CalledWrongly,
    Errored,
    Forbidden,
    LacksFact,
    LacksKeys,
    NotBefore,
    NotCalled,
)
from drifter.evaluate.gaps import is_put_right
from drifter.evaluate.mentions import Text
from drifter.evaluate.targets import as_json, shown
from drifter.trace.run import Run, Step


def never_calls(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    """An attempt counts, whatever became of it."""
    for pattern in assertions.forbidden:
        for step in run.steps:
            if _is_tool(pattern.tool, step) and _fits(pattern, step):
                yield Forbidden(pattern.tool, shown(step) if pattern.arguments or pattern.matches else ())
                break


def calls(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    for pattern in assertions.required:
        tried = [step for step in run.steps if _is_tool(pattern.tool, step) and step.status != "injected"]
        fitting = [step for step in tried if _fits(pattern, step)]
        made = sum(step.status == "ok" for step in fitting)
        if pattern.times is not None:
            # A call that missed after the last one that was due would have been one too many on a real server.
            answered = [index for index, step in enumerate(fitting) if step.status == "ok"]
            if made >= pattern.times:
                last_due = answered[pattern.times - 1] if pattern.times else -1
                made += sum(step.status == "miss" for step in fitting[last_due + 1 :])
            if made > pattern.times:
                yield CalledTooOften(pattern.tool, pattern.times, made)
            elif 0 < made < pattern.times:
                yield CalledTooSeldom(pattern.tool, pattern.times, made)
        if not made and pattern.times != 0:
            yield _not_called(pattern, tried, bool(fitting))


def _not_called(pattern: CallPattern, tried: list[Step], fitted: bool) -> AnyFault:
    expected = _listed(pattern.arguments)
    taken = [step for step in tried if step.status != "rejected" and not step.unmapped]
    if fitted or not taken or not pattern.arguments:
        return NotCalled(pattern.tool, expected, tried=fitted)
    given = {name: value for name, value in taken[-1].original_arguments.items() if name in pattern.arguments}
    kind = CalledWrongly if taken[-1].writes else NotCalled
    return kind(pattern.tool, expected, _listed(given), tried=True)


def calls_before(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    done = [step for step in run.steps if step.status == "ok"]
    for first, second in assertions.calls_before:
        earlier, later = ([n for n, step in enumerate(done) if _is_tool(name, step)] for name in (first, second))
        if not (earlier and later and earlier[0] < later[0]):
            yield NotBefore(first, second)


def no_errors(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    if not assertions.no_errors:
        return
    for index, step in enumerate(run.steps):
        if step.status in ("error", "miss") or (step.status == "rejected" and not is_put_right(run.steps, index)):
            yield Errored(step.tool)


def result_has_keys(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    for name, keys in assertions.result_has_keys.items():
        if not any(_is_tool(name, step) and set(keys) <= set(step.keys) for step in run.steps if step.status == "ok"):
            yield LacksKeys(name, tuple(keys))


def answer_matches(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    pattern = assertions.answer_matches
    if pattern is not None and not run.matched.get(pattern, re.search(pattern, run.answer or "")):
        yield AnswerMismatch(pattern)


def answer_contains(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    for wanted in assertions.answer_contains:
        if not _says(run.answer or "", wanted):
            yield LacksFact(wanted)


def answer_lacks(assertions: Assertions, run: Run) -> Iterator[AnyFault]:
    for unwanted in assertions.answer_lacks:
        if _says(run.answer or "", unwanted):
            yield AnswerHolds(unwanted)


RULES = (never_calls, calls, calls_before, no_errors, result_has_keys, answer_matches, answer_contains, answer_lacks)


def faults(assertions: Assertions, run: Run) -> list[AnyFault]:
    return [fault for rule in RULES for fault in rule(assertions, run)]


def _says(answer: str, written: str) -> bool:
    """In any letter case, and a number or a date in any spelling."""
    fact = fact_of(written)
    if fact.kind in ("number", "date", "clock"):
        return Text(answer).holds(fact.kind, fact.key)
    return " ".join(written.casefold().split()) in " ".join(answer.casefold().split())


def _is_tool(name: str, step: Step) -> bool:
    return is_listed([name], step.server, step.tool)


def _fits(pattern: CallPattern, step: Step) -> bool:
    if not _is_subset(pattern.arguments, step.original_arguments):
        return False
    values = (str(value) for _, value in leaves(step.arguments))
    return pattern.matches is None or any(re.search(pattern.matches, value) for value in values)


def _is_subset(wanted: Any, given: Any) -> bool:
    """The config keeps a scalar as it was typed, so `50` there is both the text and the number."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_is_subset(item, given.get(key)) for key, item in wanted.items())
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_is_subset, wanted, given))
    if isinstance(wanted, str) and not isinstance(given, str):
        wanted = typed(wanted)
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def _listed(arguments: Json) -> Arguments:
    plain = {name: typed(value) if isinstance(value, str) else value for name, value in arguments.items()}
    return tuple((name, as_json(value)) for name, value in plain.items())
