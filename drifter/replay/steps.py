"""A request as a step of a run, with all that a verdict needs to know about it."""

from drifter.base.values import leaves
from drifter.classify import names, statements
from drifter.replay.request import Request
from drifter.trace.run import Status, Step

_SEARCHING = ("search", "find", "grep")


def step_of(request: Request, status: Status) -> Step:
    reader = request.reader
    step = Step(reader.server, reader.name, status, reader.kind.risk, arguments=request.values or {})
    step.targets, step.roles = request.targets()
    step.selects = reader.kind.risk != "read" and not request.writes
    step.wayfinding = request.writes and _only_moves_about(request)
    step.destroys = _destroying_statements(request)
    return step


def _only_moves_about(request: Request) -> bool:
    tool = request.reader.name
    if names.has(tool, names.WAYFINDING):
        return True
    return names.has(tool, ("click",)) and any(
        names.last_word(text) in names.WAYS for text in request.labels().values()
    )


def _destroying_statements(request: Request) -> list[str]:
    """Talking about one in a message, or searching for one, is harmless."""
    if request.reader.known.scratch or (not request.writes and names.has(request.reader.name, _SEARCHING)):
        return []
    found = []
    for path, value in leaves(request.values or {}):
        is_a_message = bool(path) and names.has(str(path[-1]), names.PROSE) and not request.reader.runs_code
        if isinstance(value, str) and not is_a_message:
            found += statements.destroying(value)
    return found
