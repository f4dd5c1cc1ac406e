"""The verdict on a project's stored cycles."""

from msgspec.structs import replace

from drifter.config.project import Project
from drifter.watch import acknowledged
from drifter.watch.compare import Settings, compare
from drifter.watch.cycle import Cycles
from drifter.watch.result import Watched

_LOOKED_BACK = 10


def verdict(project: Project, unjudged: int = 1) -> Watched:
    """On the latest cycle. Where more are `unjudged`, trouble in the last few of them is noted too."""
    store, floor = Cycles(project.folders), project.calibration()[0].fidelity_floor
    cycles = store.read()
    settings = Settings(store.golden(), floor, project.config.watch.sizes, acknowledged.read(project.folders))
    result = compare(cycles, settings)
    for end in range(len(cycles) - min(unjudged, _LOOKED_BACK) + 1, len(cycles)):
        if settings.golden and cycles[end - 1].number not in settings.golden:
            earlier = compare(cycles[:end], settings)
            if earlier.exit:
                result.earlier.append(replace(earlier, tracks=[], events=[]))
    return result
