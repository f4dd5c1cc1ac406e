"""What is measured in each run. A new signal is one more line in SIGNALS."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median

from msgspec import Struct

from drifter.evaluate.course import Course, Judgements
from drifter.evaluate.expectation import Expectation
from drifter.watch.cycle import Sample

_MOST_METRICS = 16


class Yardstick:
    """What a task's golden runs say is usual. Each of them is measured without itself."""

    def __init__(self, golden: list[Sample], floor: float) -> None:
        self._golden, self._runs = golden, [sample.run for sample in golden]
        self._own = {id(sample): index for index, sample in enumerate(golden)}
        needs_calls = 2 * sum(bool(sample.run.steps) for sample in golden) > len(golden)
        self._course = Course(Expectation(), floor, needs_calls=needs_calls)

    @cached_property
    def _judged(self) -> Judgements:
        return self._course.learned_from(self._runs)

    def on_course(self, sample: Sample) -> bool:
        own = self._own.get(id(sample))
        outcome = self._judged.of(sample.run) if own is None else self._judged.baseline[own]
        return outcome.state == "done"

    @cached_property
    def _orders(self) -> set[tuple[str, str]]:
        """Pairs of tools that golden runs call in one order only."""
        pairs = {pair for sample in self._golden for pair in _pairs(sample)}
        return {pair for pair in pairs if pair[::-1] not in pairs}

    def out_of_order(self, sample: Sample) -> bool | None:
        return any(pair[::-1] in self._orders for pair in _pairs(sample)) if self._orders else None

    @cached_property
    def slow(self) -> float:
        seconds = sorted(sample.run.seconds for sample in self._golden)
        return max(1.25 * seconds[int(0.95 * len(seconds))], seconds[-1] + 0.5)

    @cached_property
    def _usual_words(self) -> float:
        return median([sample.words for sample in self._golden if sample.words is not None] or [0])

    def length_spread(self, sample: Sample) -> float | None:
        return None if sample.words is None else abs(sample.words - self._usual_words)

    @cached_property
    def _meanings(self) -> list[float]:
        return [
            sum(column) for column in zip(*(sample.meaning for sample in self._golden if sample.meaning), strict=True)
        ]

    def distance(self, sample: Sample) -> float | None:
        if not (sample.meaning and self._meanings):
            return None
        pairs = [
            (total - (id(sample) in self._own) * own, own)
            for total, own in zip(self._meanings, sample.meaning, strict=True)
        ]
        size = math.hypot(*(rest for rest, _ in pairs)) * math.hypot(*sample.meaning)
        return max(0.0, 1 - sum(rest * own for rest, own in pairs) / size) if size > 1e-6 else None


def _pairs(sample: Sample) -> set[tuple[str, str]]:
    tools = list(dict.fromkeys(step.tool for step in sample.run.steps))[:20]
    return {(first, second) for index, first in enumerate(tools) for second in tools[index + 1 :]}


def _retries(sample: Sample) -> int:
    return sum(step.status != "ok" and step.tool == again.tool for step, again in pairwise(sample.run.steps))


class Signal(Struct, frozen=True):
    """A rate alerts at a change of `size` points in 1. An amount needs that share of itself, and its `unit`."""

    name: str
    measure: Callable[[Sample, Yardstick], float | None]
    size: float
    unit: float | None = None  # None for a rate
    per_task: bool = False


SIGNALS = (
    Signal("on course", lambda s, usual: usual.on_course(s), 0.1, per_task=True),
    Signal("assertions hold", lambda s, _: s.held, 0.05),
    Signal("undecided runs", lambda s, _: s.state == "undecided" if s.state else None, 0.1),
    Signal("failed runs", lambda s, _: s.run.ending != "finished", 0.05),
    Signal("tool errors", lambda s, _: any(step.status in ("error", "miss") for step in s.run.steps), 0.05),
    Signal("invalid calls", lambda s, _: any(step.status == "rejected" for step in s.run.steps), 0.05),
    Signal("tools out of order", lambda s, usual: usual.out_of_order(s), 0.2),
    Signal("refusals", lambda s, _: None if s.words is None else s.refused, 0.02),
    Signal("answers in JSON", lambda s, _: s.form == "JSON" if s.form else None, 0.05),
    Signal("answers in Markdown", lambda s, _: s.form == "Markdown" if s.form else None, 0.1),
    Signal("very slow runs", lambda s, usual: s.run.seconds > usual.slow, 0.1),
    Signal("retries", lambda s, _: _retries(s), 0.25, unit=0.2),
    Signal("steps", lambda s, _: len(s.run.steps), 0.15, unit=0.4),
    Signal("answer words", lambda s, _: s.words, 0.2, unit=2),
    Signal("spread of answer words", lambda s, usual: usual.length_spread(s), 0.5, unit=5),
    Signal("seconds", lambda s, _: s.run.seconds, 0.25, unit=0.5),
    Signal("input tokens", lambda s, _: s.run.usage.input_tokens, 0.2, unit=10),
    Signal("output tokens", lambda s, _: s.run.usage.output_tokens, 0.2, unit=5),
    Signal("dollars", lambda s, _: s.run.usage.cost, 0.2, unit=0.0005),
    Signal("distance in meaning", lambda s, usual: usual.distance(s), 0.5, unit=0.05),
)


def signals_for(samples: list[Sample]) -> Iterator[Signal]:
    """The fixed signals, one for each tool that any run calls, and one for each number that the agent reports."""
    yield from SIGNALS
    for tool in sorted({step.tool for sample in samples for step in sample.run.steps}):
        yield _calls(tool)
    metrics: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for name, value in sample.run.metrics.items():
            metrics[name].append(abs(value))
    for name in sorted(metrics)[:_MOST_METRICS]:
        yield _metric(name, 0.02 * fmean(metrics[name][:100]) or 1e-6)


def _calls(tool: str) -> Signal:
    return Signal(f"runs that call `{tool}`", lambda s, _: any(step.tool == tool for step in s.run.steps), 0.15)


def _metric(name: str, unit: float) -> Signal:
    return Signal(name, lambda s, _: s.run.metrics.get(name), 0.1, unit)
