"""Replay outside an experiment, where each connection is a run of its own."""

from collections.abc import Callable, Iterable

from drifter.mutate.patch import Patch
from drifter.replay.library import Library
from drifter.replay.replayer import Replayer
from drifter.serve.server import Stage
from drifter.trace.run import Step
from drifter.wire.peer import Connect


def patches_for(library: Library, servers: Iterable[str], operator: str | None, seed: int) -> dict[str, Patch]:
    if operator is None:
        return {}
    from drifter.mutate.operators import mutate, one_operator
    from drifter.mutate.subject import Subject

    subjects = {server: Subject(library.manifests[server].tools, library.samples(server), server) for server in servers}
    return {
        server: Patch(subject.tools, mutate(one_operator(operator), subject, seed))
        for server, subject in subjects.items()
    }


def standalone(library: Library, server: str, operator: str | None, seed: int, tell: Callable[[str], None]) -> Connect:
    """`tell` is given the reason for each call that had no answer."""
    patches = patches_for(library, [server], operator, seed)

    def report(step: Step) -> None:
        if step.status == "miss":
            tell(f"`{step.tool}` had no answer: {step.note}.")

    def complain(error: Exception) -> None:
        tell(f"a call failed through a bug in Drifter: {error!r}")

    return lambda emit: Stage(Replayer(library, patches), report, complain).connect(server)(emit)
