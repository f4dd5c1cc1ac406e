"""`history`: its speed beside bare json.loads and ccdrift, and what `check` finds in made-up transcripts.

Usage: history.py [speed [MB ...] | actions [MB ...] | detection]
"""

import itertools
import os
import shutil
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta

from common import DRIFTER, ROOT, cost, peer, scratch, table

from drifter.history.changes.check import check
from drifter.history.store import Store
from drifter.history.sync import sync
from drifter.history.text.edits import edits_in
from drifter.history.transcripts.turns import read_turns

sys.path.insert(0, str(ROOT / "tests"))
from support.make_transcripts import CHANGES, generate

ALSO_TRUE = {
    "tool-errors": ("server-errors", "server-tool-errors"),
    "thinking-drop": ("output-change",),
}
BARE = """
import json, pathlib
for path in pathlib.Path("claude").rglob("*.jsonl"):
    for line in path.open("rb"):
        try: json.loads(line)
        except ValueError: pass
"""


def timed(megabytes):
    with scratch() as folder:
        start = date.today() - timedelta(days=megabytes)  # a day is a little over 1 MB
        generate(folder / "claude", 0, megabytes, 8, start, 0, "none", 0, "/home/dev")
        ours, home = [DRIFTER, "history", "check", "--source", "claude"], folder / "home"

        def run(command, *, fresh=True, rounds=3):
            def before():
                shutil.rmtree(home, ignore_errors=True) if fresh else None

            return cost(command, folder, rounds, before, {"HOME": str(home)})

        first, second = run(ours), run(ours, fresh=False)
        theirs = run([peer("ccdrift"), "check", "--source", "claude/projects"])
        return [f"{megabytes:,} MB", run([sys.executable, "-c", BARE])[1], first[1], second[1], theirs[1], first[2]]


def speed(*sizes):
    headers = ["CPU seconds", "json.loads", "first check", "second check", "ccdrift", "peak MB"]
    table(headers, map(timed, [*map(int, sizes)] or (100, 1000)))


def timed_actions(megabytes):
    with scratch() as folder:
        generate(
            folder / "claude", 0, megabytes, 8, date.today() - timedelta(days=megabytes), 0, "none", 0, "/home/dev"
        )
        path, text = most_edited(folder / "claude")
        (folder / path).write_text(text)

        def seconds(*words, rounds=3):
            command = [DRIFTER, "history", *words, "--source", "claude"]
            return cost(command, folder, rounds, lambda: None, {"HOME": str(folder / "home")})[0]

        seconds("check", rounds=1)
        indexing = seconds("recall", "cache", rounds=1)
        asked = ["recall", "cache", "error"], ["why", f"{path}:1"], ["cost"], ["sessions"], ["lens", "friction"]
        return [f"{megabytes:,} MB", indexing, *(seconds(*words) for words in asked), seconds("calibrate", rounds=1)]


def most_edited(source):
    """The name of the file that has the most edits, and a text that the last of them wrote."""
    texts = defaultdict(list)
    for path in sorted(source.rglob("*.jsonl"))[:300]:
        for edit in (edit for turn in read_turns([str(path)]) for use in turn.uses for edit in edits_in(use)):
            texts[os.path.basename(edit.path)].append(edit.new)
    name = max(texts, key=lambda name: len(texts[name]))
    return name, "\n".join(texts[name][-20:])


def actions(*sizes):
    headers = ["seconds", "indexing, once", "recall", "why", "cost", "sessions", "lens friction", "calibrate"]
    table(headers, map(timed_actions, [*map(int, sizes)] or (100, 1000)))


def alerts(job):
    change, sessions, seed = job
    start = date(2026, 1, 5)
    with scratch() as folder, Store(folder / "data") as store:
        generate(folder / "claude", 38, None, sessions, start, seed, change, 30, "/home/dev")
        found = check(store, str(start + timedelta(38)), [], sync(store, [folder / "claude"]))
    return [(one.kind, (date.fromisoformat(one.since) - start).days - 30) for one in found.alerts + found.warnings]


def detection():
    rows = []
    with ProcessPoolExecutor() as pool:
        for change, sessions in itertools.product(CHANGES, (8, 4)):
            seeds = range(100, 160 if change == "none" else 120)
            results = list(pool.map(alerts, [(change, sessions, seed) for seed in seeds]))
            found = sum(any(kind == change for kind, _ in one) for one in results)
            dated = sum(any(kind == change and abs(off) <= 2 for kind, off in one) for one in results)
            others = sum(any(kind not in (change, *ALSO_TRUE.get(change, ())) for kind, _ in one) for one in results)
            rows.append([change, *map(str, (sessions, len(results), found, dated, others))])
    table(
        ["planted", "sessions a day", "corpora", "found", "dated within 2 days", "with a false alert or warning"], rows
    )


if __name__ == "__main__":
    for name in sys.argv[1:2] or ("speed", "actions", "detection"):
        {"speed": speed, "actions": actions, "detection": detection}[name](*sys.argv[2:])
