"""Offering what sandboxes answered to the fixture, so that replay needs them less and less."""

from msgspec.structs import replace

from drifter.config.project import Project
from drifter.corpus.shape import canonical
from drifter.evaluate.result import Remark
from drifter.experiment.setting import Setting
from drifter.fixture import store
from drifter.trace.model import Recording

MOST_KEPT = 20  # in one fixture. A model that never repeats itself would otherwise grow it without end


def offer(project: Project, setting: Setting, recordings: list[Recording]) -> None:
    path = project.folders.fixture(setting.task.id)
    if not recordings or setting.fixture is None or not path.exists():
        return
    known = store.with_waiting(project.folders, path)
    if known.manifests != setting.fixture.manifests or known.prompt != setting.fixture.prompt:
        return  # newer recordings wait, and these answers may not be of their world
    room = MOST_KEPT - sum(recording.answers_only for recording in known.recordings)
    seen = {_requests(recording) for recording in known.recordings}
    by_requests = {_requests(recording): recording for recording in recordings}
    unseen = [recording for requests, recording in by_requests.items() if requests not in seen]
    new = unseen[: max(0, room)]
    if new and (added := store.add(project.folders, path, replace(known, recordings=new, authored=[]))).changed:
        setting.record.remarks.append(
            Remark("offered" if added.path == path else "offered for approval", number=len(new))
        )


def _requests(recording: Recording) -> str:
    return canonical([[call.server, call.name, call.arguments] for call in recording.calls])
