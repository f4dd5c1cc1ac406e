"""`verify`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import confirm, present, progress, save, show
from drifter.config.project import load
from drifter.experiment.options import Options
from drifter.experiment.verify import Verifier
from drifter.report import verified as render


def verify(args: Namespace) -> int:
    verifier = Verifier(load(args.config), args.new, Options(args.task_id, server=args.server, timeout=args.timeout))
    intent = verifier.intent()
    if args.dry_run:
        present(args, intent, render.intent(intent))
        return Exit.OK
    if intent.live or intent.sandboxed:
        show(render.intent(intent), aside=True)
        confirm(args, "Send them?")
    with progress("sending the recorded calls"):
        verified = render.worded(verifier.verify(refresh=args.refresh))
    present(args, verified, render.verified(verified), "Drifter verify")
    if args.junit:
        from drifter.report.junit import junit_of_verify

        save(args.junit, junit_of_verify(verified))
    return verified.exit
