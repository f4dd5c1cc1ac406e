"""The actions of `history` that keep text, and the one that removes it."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator

from drifter.base.errors import Exit
from drifter.base.text import count, say
from drifter.cli.console import confirm, present, progress, show
from drifter.cli.history.common import current_store, given_sources, selection
from drifter.history.database import data_folder
from drifter.history.store import Store
from drifter.history.text.index import TextIndex, erase, update
from drifter.report.document import Line
from drifter.report.history import text as render


@contextlib.contextmanager
def _current_index(args: Namespace) -> Iterator[TextIndex]:
    is_new = not (data_folder() / TextIndex.NAME).exists()
    with current_store(args) as store, TextIndex(store.folder) as index:
        if is_new:
            say(f"making a redacted index of your sessions in {store.folder}. `drifter history forget` removes it.")
        with progress("indexing") as tell:
            update(index, store, tell)
        yield index


def recall(args: Namespace) -> int:
    from drifter.history.text import recall

    query = " ".join(args.words)
    with _current_index(args) as index, progress("searching") as tell:
        if args.meaning:
            hits = recall.by_meaning(index, query, selection(args), args.top, args.model or recall.MODEL, tell)
        else:
            hits = recall.by_words(index, query, selection(args), args.top)
    present(args, {"hits": hits}, render.hits(hits))
    return Exit.OK


def why(args: Namespace) -> int:
    from drifter.history.text.why import question, why

    asked = question(args.target)
    with _current_index(args) as index:
        found = why(index, asked)
    present(args, found, render.origins(found))
    return Exit.OK if found.origins else Exit.INCONCLUSIVE


def judge(args: Namespace) -> int:
    from drifter.history.text import judge

    with current_store(args) as store, TextIndex(store.folder) as index:
        with progress("reading sessions"):
            jobs = judge.pending(index, store, selection(args), args.top)
        estimate = judge.estimate(index, jobs)
        if args.dry_run:
            present(args, estimate, render.estimate(estimate, judge.ledger(index)))
            return Exit.OK
        if jobs:
            show(render.estimate(estimate, None), aside=True)
            confirm(args, "Send them?")
        failed = []
        with progress() as tell:
            for number, judged in enumerate(judge.judge(index, jobs, args.model), 1):
                tell(f"judged {number} of {len(jobs)}")
                if judged.problem:
                    failed.append(judged)
        sheets = judge.findings(index, selection(args), args.top)
    present(args, {"sheets": sheets, "failed": failed}, render.judged(sheets, failed))
    return Exit.INCONCLUSIVE if failed else Exit.OK


def forget(args: Namespace) -> int:
    had_index, sessions = erase(data_folder()), 0
    with Store(data_folder()) as store:
        for source in given_sources(args):
            sessions += store.forget(source)
    lines = [Line("The index and the synopses are deleted." if had_index else "There was no index.")]
    if given_sources(args):
        lines.append(Line(f"{count(sessions, 'session')} taken out of the history."))
    present(args, {"index": had_index, "sessions": sessions}, lines)
    return Exit.OK
