"""`history check`, and the actions around it."""

import contextlib
import sys
from argparse import Namespace
from datetime import UTC, datetime

from drifter.base.errors import Exit, UsageError
from drifter.cli.console import present, progress
from drifter.cli.history.common import bring_up_to_date, current_store, given_sources, sources
from drifter.history.changes import ledger
from drifter.history.database import data_folder
from drifter.history.days import today
from drifter.history.store import Store
from drifter.report.document import Line
from drifter.report.history import changes as render


def check(args: Namespace) -> int:
    from drifter.history.changes.check import check, traces_of
    from drifter.history.changes.notices import Notices

    with Store(data_folder()) as store, Notices(store, args.notify, args.desktop) as notices:
        synced = bring_up_to_date(store, args)
        checked = check(store, today(), sources(args), synced, record=not args.dry_run)
        if not args.dry_run:
            notices.send(checked, digest=not args.no_digest)
        charted = traces_of(store, today(), checked.alerts + checked.open) if args.html else {}
    if checked.exit or not args.quiet:
        present(args, checked, render.checked(checked, charted), "Drifter history")
    return checked.exit


def status(args: Namespace) -> int:
    if args.short or args.stdin:
        with contextlib.suppress(UsageError, OSError), Store(data_folder()) as store:
            _status_line(store, args)
        return Exit.OK
    with current_store(args) as store:
        last, incidents = store.note("checked at"), ledger.read_incidents(store)
    when = datetime.fromtimestamp(last, UTC).isoformat(timespec="minutes") if last else None
    heading = Line(f"Last check: {when or 'never'}. The history is in {data_folder()}.")
    present(args, {"last_check": when, "incidents": incidents}, [heading, *render.incident_list(incidents)])
    return Exit.OK


def _status_line(store: Store, args: Namespace) -> None:
    if args.stdin:
        from drifter.history.figures.quota import sample

        with contextlib.suppress(ValueError, RecursionError):
            sample(store, sys.stdin.buffer.read())
    if line := ledger.attention(store):
        print(line)


def incident(args: Namespace) -> int:
    from drifter.history.figures.sums import bug_report
    from drifter.report.markdown import markdown

    with current_store(args) as store:
        if args.action == "draft":
            one = ledger.find_incident(ledger.read_incidents(store), args.number)
            print(markdown(render.draft(one, bug_report(store, one))), end="")
            return Exit.OK
        if args.action == "add":
            ledger.add_incident(store, args.kind, args.since, args.until)
        elif args.action == "close":
            ledger.end_incident(store, args.number, "closed")
        elif args.action == "dismiss":
            ledger.end_incident(store, args.number, "dismissed")
        incidents = ledger.read_incidents(store)
    present(args, {"incidents": incidents}, render.incident_list(incidents))
    return Exit.OK


def calibrate(args: Namespace) -> int:
    from drifter.history.changes.calibrate import calibrate

    with current_store(args) as store, progress("planting changes"):
        calibration = calibrate(store, today(), args.seed)
    present(args, calibration, render.calibration(calibration))
    return Exit.OK if calibration.checks else Exit.INCONCLUSIVE


def schedule(args: Namespace) -> int:
    from drifter.history.changes import schedule

    if args.action == "install":
        sources(args)
        options = [word for source in given_sources(args) for word in ("--source", str(source.resolve()))]
        options += ["--exec", args.notify] if args.notify else ["--desktop"]
        if args.no_digest:
            options.append("--no-digest")
        with Store(data_folder()) as store:
            schedule.install(store.folder, options, args.at, args.scheduler)
    elif args.action == "remove":
        schedule.remove(data_folder())
    job = schedule.installed()
    present(args, {"job": job}, [Line(job or "No check is scheduled.")])
    return Exit.OK
