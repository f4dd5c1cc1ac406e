"""`history check`: its speed beside bare json.loads and ccdrift, and what it finds in made-up transcripts.

Usage: history.py [speed [MB ...] | detection]
"""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta

from common import DRIFTER, ROOT, cost, peer, scratch, table

from drifter.history.check import check
from drifter.history.store import Store

sys.path.insert(0, str(ROOT / "tests"))
from support.make_transcripts import CHANGES, generate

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
        theirs = run([peer("ccdrift"), "check", "--source", "claude/projects"], rounds=1)
        return [f"{megabytes:,} MB", run([sys.executable, "-c", BARE])[1], first[1], second[1], theirs[1], first[2]]


def speed(*sizes):
    headers = ["CPU seconds", "json.loads", "first check", "second check", "ccdrift", "peak MB"]
    table(headers, map(timed, [*map(int, sizes)] or (100, 1000)))


def alerts(job):
    change, seed = job
    start = date(2026, 1, 5)
    with scratch() as folder, Store(folder / "data") as store:
        generate(folder / "claude", 38, None, 8, start, seed, change, 30, "/home/dev")
        found = check(store, "2027-01-01", [], store.sync([folder / "claude"])).alerts
    return [(one.kind, (date.fromisoformat(one.since) - start).days - 30) for one in found]


def detection():
    rows = []
    with ProcessPoolExecutor() as pool:
        for change in CHANGES:
            results = list(pool.map(alerts, [(change, seed) for seed in range(100, 140 if change == "none" else 110)]))
            dated = sum(any(kind == change and abs(off) <= 2 for kind, off in found) for found in results)
            others = sum(any(kind != change for kind, _ in found) for found in results)
            rows.append([change, str(len(results)), "" if change == "none" else str(dated), str(others)])
    table(["planted", "corpora", "found, and dated within 2 days", "with another alert"], rows)


if __name__ == "__main__":
    for name in sys.argv[1:2] or ("speed", "detection"):
        {"speed": speed, "detection": detection}[name](*sys.argv[2:])
