"""Looking after fixtures: listing their recordings, dropping one, and redacting them anew."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.files import project_lock
from drifter.base.text import count
from drifter.config.project import Project
from drifter.fixture.model import Fixture
from drifter.fixture.reading import read_fixture
from drifter.fixture.scrubbing import scrubbed, scrubbed_manifest
from drifter.sources import fixtures
from drifter.sources.recordings import library_of, scrubber_of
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


def numbered(fixture: Fixture, path: Path, number: int) -> Recording:
    if number > len(fixture.recordings):
        raise UsageError(f"{path} has only {count(len(fixture.recordings), 'recording')}. See `drifter fixture list`.")
    return fixture.recordings[number - 1]


def drop(project: Project, path: Path, number: int) -> Path:
    """Returns where the fixture is kept as it was."""
    with project_lock(project.folders.store):
        fixture = read_fixture(path)
        dropped = numbered(fixture, path, number)
        kept = fixtures.set_aside(project.folders, path)
        fixtures.save(path, replace(fixture, recordings=[one for one in fixture.recordings if one is not dropped]))
    return kept


def redact(project: Project, path: Path) -> bool:
    """Applies today's rules. No copy is kept, since it would hold the secrets. Says whether anything changed."""
    scrubber = scrubber_of(project)
    with project_lock(project.folders.store):
        old = read_fixture(path)
        new = replace(old, prompt=scrubber.scrub_request(old.prompt), turns=scrubber.scrub_request(old.turns))
        new.manifests = {server: scrubbed_manifest(manifest, scrubber) for server, manifest in old.manifests.items()}
        new.recordings = [scrubbed(recording, scrubber) for recording in old.recordings]
        new.authored = scrubbed(Recording(old.authored), scrubber).calls
        if new != old:
            fixtures.save(path, new)
    return new != old
