"""A run as it may be stored and shown."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from drifter.base.values import map_text
from drifter.config.model import Assertions
from drifter.evaluate.constants import LONGEST_TEXT
from drifter.evaluate.faults import AnyFault
from drifter.evaluate.outcome import Judged
from drifter.trace.normalise import Scrubber
from drifter.trace.run import Run, Step

# The fields of faults that may repeat what the agent said or sent.
_CONTENTS = ("arguments", "got", "instead", "item", "amount", "words", "note", "message", "detail")


def redacted(run: Run, scrubber: Scrubber) -> Judged:
    """Its steps were redacted one by one. `scrubber` also knows what the others showed to be secret."""

    def shortened(text: str) -> str:
        return scrubber.redactor.unnamed(text)[:LONGEST_TEXT]

    kept = Judged(**asdict(run))
    kept.detail, kept.traceback = scrubber.scrub(run.detail), scrubber.scrub(run.traceback)
    kept.answer = run.answer and scrubber.scrub(run.answer)[:LONGEST_TEXT]
    kept.steps = [replace(step) for step in run.steps]
    for step in kept.steps:
        step.arguments, step.original, step.note = map_text([step.arguments, step.original, step.note], shortened)
    return kept


def redacted_faults(faults: Iterable[AnyFault], scrubber: Scrubber) -> list[AnyFault]:
    return [replace(fault, message=scrubber.scrub(getattr(fault, "message", ""))) for fault in faults]


def withheld(run: Judged, assertions: Assertions) -> Judged:
    """Under --live-reads anything that the agent said or sent may have come from the live server, so none is kept."""
    wanted_keys = {key for keys in assertions.result_has_keys.values() for key in keys}
    kept = Judged([_without_contents(step, wanted_keys) for step in run.steps], run.ending, withheld=True)
    kept.seconds, kept.usage, kept.metrics = run.seconds, run.usage, run.metrics
    if run.outcome:
        kept.outcome = replace(run.outcome, faults=[_without_values(fault) for fault in run.outcome.faults])
    return kept


def _without_contents(step: Step, wanted_keys: set[str]) -> Step:
    keys = [key for key in step.keys if key in wanted_keys]
    note = "" if step.status == "rejected" else step.note
    return replace(step, arguments={}, original=None, note=note, keys=keys, destroys=step.destroys)


def _without_values(fault: AnyFault) -> AnyFault:
    blanks: dict[str, Any] = {}
    for name, value in msgspec.structs.asdict(fault).items():
        if name in _CONTENTS:
            blanks[name] = tuple((path, "") for path, _ in value) if isinstance(value, tuple) else ""
    return replace(fault, **blanks)
