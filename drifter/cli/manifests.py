"""`diff` and `mutate`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.base.text import count
from drifter.cli.console import present
from drifter.config.project import load
from drifter.mutate import operators
from drifter.mutate.listing import diff_lines
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.report import upgrade as render
from drifter.report.document import Diff, Line
from drifter.upgrade.diff import ListedChange, compare
from drifter.upgrade.manifests import manifest_from


def diff(args: Namespace) -> int:
    old, new = (args.old, args.new) if args.new else (None, args.old)
    manifest_diff = compare(load(args.config, required=False), old, new, args.server)
    present(args, manifest_diff, render.manifest_diff(manifest_diff))
    return Exit.BEHAVIOR if manifest_diff.breaks else Exit.OK


def mutate(args: Namespace) -> int:
    operator = operators.one_operator(args.operator)
    tools = manifest_from(args.manifest, load(args.config, required=False), args.server).tools
    patch = Patch(tools, operators.mutate(operator, Subject(tools), args.seed))
    lines = [] if args.json else [*diff_lines(tools, patch.tools, patch.changes)] or [*map(str, patch.changes)]
    summary = f"{count(len(patch.changes), 'change')} with seed {args.seed}" if patch.changes else "not applicable"
    result = {"tools": patch.tools, "changes": [ListedChange.of(change) for change in patch.changes]}
    present(args, result, [Diff(lines), Line(f"{operator}: {summary}.", strong=True)])
    return Exit.OK
