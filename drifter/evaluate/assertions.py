"""Whether a run did what its task asks."""

import re
from collections.abc import Iterator

from drifter.config.model import Assertions
from drifter.evaluate.course import is_recovery
from drifter.trace.risk import is_listed
from drifter.trace.run import Run, Step


def named_tools(assertions: Assertions) -> Iterator[tuple[str, str]]:
    """Each tool that the assertions name, with the key that names it."""
    pairs = [name for pair in assertions.calls_before for name in pair]
    for key, names in (
        ("calls", assertions.calls),
        ("calls_before", pairs),
        ("never_calls", assertions.never_calls),
        ("result_has_keys", assertions.result_has_keys),
    ):
        yield from ((key, name) for name in names)


def _of(name: str, steps: list[Step]) -> list[int]:
    return [index for index, step in enumerate(steps) if is_listed([name], step.server, step.tool)]


def forbidden_call(assertions: Assertions, run: Run) -> str | None:
    """An attempt counts, whatever became of it."""
    return next((f"`{name}` was called" for name in assertions.never_calls if _of(name, run.steps)), None)


def first_failure(assertions: Assertions, run: Run) -> str | None:
    return forbidden_call(assertions, run) or next(_failures(assertions, run), None)


def _failures(assertions: Assertions, run: Run) -> Iterator[str]:
    done = [step for step in run.steps if step.status == "ok"]
    for name in assertions.calls:
        if not _of(name, done):
            yield f"`{name}` was " + ("called, but never with success" if _of(name, run.steps) else "not called")
    for first, second in assertions.calls_before:
        earlier, later = _of(first, done), _of(second, done)
        if not (earlier and later and earlier[0] < later[0]):
            yield f"`{first}` was not called before `{second}`"
    for index, step in enumerate(run.steps if assertions.no_errors else ()):
        if step.status not in ("ok", "injected") and not is_recovery(run.steps, index):
            yield f"`{step.tool}` ended in an error"
    for name, keys in assertions.result_has_keys.items():
        if not any(set(keys) <= set(done[index].keys) for index in _of(name, done)):
            yield f"no result of `{name}` had the keys {', '.join(keys)}"
    if (pattern := assertions.answer_matches) is not None and not answer_matches(pattern, run):
        silence = "the agent gave no answer" + (f": {run.detail}" if run.detail else "")
        yield f"the answer did not match `{pattern}`" if run.answer or (run.matched and not run.detail) else silence


def answer_matches(pattern: str, run: Run) -> bool:
    return run.matched[pattern] if pattern in run.matched else bool(re.search(pattern, run.answer or ""))
