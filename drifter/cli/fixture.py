"""`fixture`."""

import os
from argparse import Namespace
from pathlib import Path

from drifter.base.errors import Exit, UsageError
from drifter.cli.console import confirm, present, show
from drifter.config.project import Project, load
from drifter.fixture import review, upkeep
from drifter.fixture.reading import read_fixture
from drifter.fixture.store import every_fixture, waiting_room
from drifter.recordings.listing import listing
from drifter.report import fixtures as render
from drifter.report.document import Block, Line, notes


def check(args: Namespace) -> int:
    inspections = review.check(load(args.config, required=False), args.names)
    present(args, {"fixtures": inspections}, render.inspections(inspections))
    return Exit.OK if all(inspection.sound for inspection in inspections) else Exit.USAGE


def approve(args: Namespace) -> int:
    project = load(args.config)
    if args.all and args.name:
        raise UsageError("Give either a task or --all.")
    if not (args.all or args.name):
        tasks = [Path(name).stem for name in every_fixture(project)]
        if len(tasks) > 1:
            raise UsageError(f"Pass --all, or name a task. Choose from: {', '.join(tasks)}.")
    paths = review.unapproved(project) if args.all else [review.fixture_named(project, args.name)]
    inspections = [review.inspect(project, review.to_approve(project, path)) for path in paths]
    for path, inspection in zip(paths, inspections, strict=True):
        if not inspection.sound:
            review.approve(project, path, inspection)  # which refuses, before any other is approved
        show(
            [*render.inspections([inspection]), *render.new_lines(review.what_is_new(project, path), inspection.path)],
            aside=True,
        )
    if inspections:
        confirm(args, "Have you read it, and may everyone who can read the repository see it?")
    blocks: list[Block] = [] if inspections else [Line("Nothing waits for approval.")]
    for path, inspection in zip(paths, inspections, strict=True):
        blocks += [
            *notes(review.approve(project, path, inspection)),
            Line(f"Git can now see {inspection.path}.", "good"),
        ]
    present(args, {"fixtures": inspections} if args.all else inspections[0], blocks)
    return Exit.OK


def list_recordings(args: Namespace) -> int:
    project = load(args.config, required=False)
    rows = [row for path in _named(project, args.names) for row in listing(project, path)]
    present(args, {"recordings": rows}, render.listing(rows))
    return Exit.OK


def show_one(args: Namespace) -> int:
    project = load(args.config)
    path = review.fixture_named(project, args.name)
    fixture = read_fixture(path)
    if args.number:
        recording = upkeep.numbered(fixture, path, args.number)
        present(args, recording, render.recording(recording))
        return Exit.OK
    from drifter.record.expected import expected_of
    from drifter.report.recorded import expected

    found = expected_of(project, project.task(path.stem), fixture)
    present(args, found, [*render.listing(listing(project, path)), *expected(path.stem, found)])
    return Exit.OK


def drop(args: Namespace) -> int:
    project = load(args.config, required=False)
    path = review.fixture_named(project, args.name)
    show(render.recording(upkeep.numbered(read_fixture(path), path, args.number)), aside=True)
    confirm(args, "Drop this recording?")
    kept = upkeep.drop(project, path, args.number)
    present(args, {"kept": str(kept)}, [Line(f"Dropped. The fixture as it was is in {kept}.", "good")])
    return Exit.OK


def redact(args: Namespace) -> int:
    project = load(args.config, required=False)
    paths = [one for path in _named(project, args.names) for one in (path, waiting_room(project.folders, path))]
    confirm(args, "Replace each secret in these fixtures with a mark? No copy is kept.")
    changed = [str(path) for path in paths if path.exists() and upkeep.redact(project, path)]
    lines = [
        Line(f"Redacted {path}. If git has it, the secrets are in its history: revoke them.", "warn")
        for path in changed
    ]
    present(args, {"redacted": changed}, lines or [Line("There was nothing more to redact.", "good")])
    return Exit.OK


def _named(project: Project, names: list[str]) -> list[Path]:
    return [review.fixture_named(project, name) for name in names or map(os.path.relpath, every_fixture(project))]
