"""The actions of `history` that show tables."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import present
from drifter.cli.history.common import current_store, selection
from drifter.history.database import data_folder
from drifter.history.days import today
from drifter.report.document import Line
from drifter.report.history import figures as render


def report(args: Namespace) -> int:
    from drifter.history.changes.check import traces_of
    from drifter.history.changes.ledger import read_incidents
    from drifter.history.figures.overview import overview
    from drifter.report.history.changes import what_changed

    with current_store(args) as store:
        chosen = selection(args)
        summary = overview(store, args.by, chosen)
        incidents = [incident for incident in read_incidents(store) if incident.falls_after(chosen.since)]
        charted = traces_of(store, today(), incidents) if args.html else {}
    present(args, summary, [*what_changed(incidents, charted), *render.summary(summary, incidents)], "Drifter history")
    return Exit.OK


def cost(args: Namespace) -> int:
    from drifter.history.figures import costs

    with current_store(args) as store:
        if args.at:
            summary = costs.around(store, args.at, selection(args))
        else:
            summary = costs.cost(store, args.by, selection(args), private=not args.json)
    present(args, summary, render.summary(summary, []))
    return Exit.OK


def quota(args: Namespace) -> int:
    from drifter.history.figures.quota import quota

    with current_store(args) as store:
        summary = quota(store)
    present(args, summary, render.quota(summary))
    return Exit.OK if summary.sheets else Exit.INCONCLUSIVE


def lens(args: Namespace) -> int:
    from drifter.history.figures.lenses import catalogue, look

    if args.lens:
        with current_store(args) as store:
            sheet = look(store, args.lens, selection(args), args.top)
        hint = "To read one: `drifter history show SESSION [--turn TURN]`"
    else:
        sheet = catalogue(data_folder())
        hint = f"One of your own is an SQL query in a file: name it, or keep it in {data_folder() / 'lenses'}."
    rows = [dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows]
    present(args, {args.lens or "lenses": rows}, [*render.sheet(sheet), Line(hint, "dim")])
    return Exit.OK
