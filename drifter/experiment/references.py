"""A task's recordings as runs, from which its expectation is learned."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator

from drifter.base.values import leaves, map_text
from drifter.evaluate.constants import LONGEST_TEXT
from drifter.evaluate.grounding import Exchange, made_in, seen_in
from drifter.replay.index import Indexed
from drifter.replay.library import Library
from drifter.replay.steps import step_of
from drifter.trace.model import Call, text_of
from drifter.trace.run import Run

_MOST_PHRASES = 20  # the latest ones, which keeps the time linear


def recorded_runs(library: Library) -> list[Indexed]:
    return [recording for recording in library.index.recordings if recording.source.shows_the_job]


def references_of(library: Library, prompt: str) -> list[Run]:
    return [_as_run(recording, library, prompt) for recording in recorded_runs(library)]


def _as_run(recording: Indexed, library: Library, prompt: str) -> Run:
    entries = [entry for entry in recording.entries if not entry.call.repeated and entry.call.server in library.tools]
    run = Run(answer=recording.answer and recording.answer[:LONGEST_TEXT], end_state=recording.source.end_state)
    for entry in entries:
        step = step_of(entry.request, "ok" if entry.call.outcome == "ok" else "error")
        step.arguments = map_text(step.arguments, lambda text: text[:LONGEST_TEXT])
        step.confirmed = entry.call.confirmed
        run.steps.append(step)
    writes = {position for position, entry in enumerate(entries) if entry.request.writes}
    trace_sources(run, [entry.call for entry in entries], writes, prompt)
    return run


def trace_sources(run: Run, calls: list[Call], writes: Collection[int], prompt: str) -> None:
    """Notes which of the run's values came from its tools. `writes` are positions among the calls."""
    written = [value for step in run.steps if step.writes for _, value in leaves(step.original_arguments)]
    texts = [run.answer or "", *(value for value in written if isinstance(value, str))]
    if not any(texts):
        return
    results = list(_without_echoes(calls))
    run.seen = seen_in(dict.fromkeys(texts), results, prompt)
    exchanges = (
        Exchange(str(call.arguments), result, position in writes)
        for position, (call, result) in enumerate(zip(calls, results, strict=True))
    )
    run.made = made_in(run.answer or "", exchanges, prompt) if writes else []


def _without_echoes(calls: Iterable[Call]) -> Iterator[str]:
    """Each result, less the phrases that the agent had sent by then. Those are its own, and not the tool's."""
    sent = deque[str](maxlen=_MOST_PHRASES)
    for call in calls:
        sent.extend(value for _, value in leaves(call.arguments) if isinstance(value, str) and " " in value)
        text = text_of(call.result)
        for phrase in sent:
            text = text.replace(phrase, "")
        yield text
