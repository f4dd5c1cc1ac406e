"""`drifter fixture list`: each recording, and whether replay still uses it."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct

from drifter.config.project import Project
from drifter.fixture.reading import read_fixture
from drifter.recordings.opening import library_of
from drifter.trace.model import Recording


class Listed(Struct):
    task: str
    number: int  # from 1, oldest first
    time: datetime | None
    calls: int
    state: str
    answer: str | None


def listing(project: Project, path: Path) -> list[Listed]:
    fixture = read_fixture(path)
    standing = {id(one.source.calls) for one in library_of(project, fixture).index.recordings}
    rows = []
    for number, recording in enumerate(fixture.recordings, 1):
        calls = sum(not call.repeated for call in recording.calls)
        state = _state(recording) if id(recording.calls) in standing else "contradicted by a newer one"
        rows.append(Listed(path.stem, number, recording.time, calls, state, recording.answer))
    return rows


def _state(recording: Recording) -> str:
    if recording.blocked:
        return "blocked"
    return "shows the job" if recording.shows_the_job else "only supplies answers"
