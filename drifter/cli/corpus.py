"""`stats` and `prune`."""

from argparse import Namespace

from drifter.base.errors import Exit, choose
from drifter.base.text import count
from drifter.cli.console import confirm, present
from drifter.config.project import load
from drifter.corpus.files import older_than, read_corpus
from drifter.corpus.stats import usage_of
from drifter.report import corpus as render
from drifter.report.document import Line


def stats(args: Namespace) -> int:
    project = load(args.config, required=False, runs=args.runs_dir)
    corpus = read_corpus([project.folders.runs] if args.runs_dir or project.folders.runs.is_dir() else [], args.server)
    if args.server and not corpus.sessions:
        choose("server", args.server, (server.name for server in project.config.servers), "--server")
    corpus_usage = usage_of(corpus)
    present(args, corpus_usage, render.usage(corpus_usage))
    return Exit.OK


def prune(args: Namespace) -> int:
    runs = load(args.config, required=False, runs=args.runs_dir).folders.runs
    old = older_than(runs, args.older_than) if runs.is_dir() else []
    if old:
        confirm(args, f"Delete {count(len(old), 'recording')} from {runs}?")
    for path in old:
        path.unlink()
    done = f"Deleted {count(len(old), 'recording')} older than {args.older_than:g} days."
    present(args, {"deleted": len(old)}, [Line(done)])
    return Exit.OK
