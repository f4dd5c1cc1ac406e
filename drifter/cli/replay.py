"""`replay-serve` and `coverage`."""

import contextlib
from argparse import Namespace

from drifter.base.errors import Exit, choose
from drifter.base.text import say
from drifter.config.project import load
from drifter.recordings.finding import sources_to_serve
from drifter.recordings.opening import open_library
from drifter.serve.standalone import standalone
from drifter.wire.peer import serve_pipes


def serve(args: Namespace) -> int:
    project = load(args.config, required=False, runs=args.runs_dir)
    sources = sources_to_serve(project, args.fixture, args.response_fixture, args.task_id)
    server = args.server or (sources.servers and choose("server", None, sources.servers, "--server")) or ""
    library = open_library(project, sources, [server])
    for note in library.notes:
        say(note)
    connect = standalone(library, server, args.mutate, args.seed, say)
    with contextlib.suppress(KeyboardInterrupt):
        if args.listen:
            from drifter.wire.gateway import Gateway
            from drifter.wire.listener import listen

            listen(args.listen, Gateway(connect))
        serve_pipes(connect, 0, 1)
    return Exit.OK


def coverage(args: Namespace) -> int:
    from drifter.cli.console import present
    from drifter.replay.coverage import curve, measure
    from drifter.report import corpus as render

    project = load(args.config, required=False, runs=args.runs_dir)
    sources = sources_to_serve(project, args.fixture, [], args.task_id, corpus_first=True)
    library = open_library(project, sources, [args.server] if args.server else [])
    floor = project.calibration()[0].fidelity_floor
    found = measure(library, floor)
    if args.curve:
        found.curve = curve(library, floor, args.seed, args.samples_per_size)
    present(args, found, render.coverage(found))
    return Exit.OK
