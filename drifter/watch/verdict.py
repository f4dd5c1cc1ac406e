"""The verdict on a project's stored cycles."""

from drifter.config.project import Project
from drifter.watch.compare import Watched, compare
from drifter.watch.cycle import Cycles


def verdict(project: Project, unjudged: int = 1) -> Watched:
    """On the latest cycle. Where more are `unjudged`, trouble in the last ten of them is noted too."""
    store, floor = Cycles(project.folders), project.calibration()[0].fidelity_floor
    cycles, golden = store.read(), store.golden()
    result = compare(cycles, golden, floor, project.config.watch.sizes)
    for end in range(len(cycles) - min(unjudged, 10) + 1, len(cycles)):
        if cycles[end - 1].number not in golden and golden:
            earlier = compare(cycles[:end], golden, floor, project.config.watch.sizes)
            result.notes += [f"At cycle {earlier.cycle}: {earlier.headline}"] if earlier.exit else []
    return result
