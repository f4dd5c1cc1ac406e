"""Replay's start-up and time per call beside mcp-cassette's, and how `coverage --curve` scales."""

import shutil
import sys
import time
from random import Random
from statistics import median

from common import DRIFTER, Connection, configure, cost, peer, scratch, table

from drifter import api
from drifter.corpus.files import SessionFile, read_corpus


def record_through(command, folder, calls):
    client = Connection(command, folder)
    for page in range(calls):
        client.orders(page)
    client.close()


def serve(command, folder, calls):
    """Milliseconds to the first answered call, and for each one after it."""
    client = Connection(command, folder)
    client.orders(0)
    ready = time.perf_counter() - client.started
    each = median(client.orders(page) for page in Random(0).sample(range(calls), 100))
    client.close()
    return ready * 1000, each * 1000


def serving(calls):
    with scratch() as folder:
        server = configure(folder, tasks=[{"id": "orders"}])
        api.record(
            lambda job: str(len([job.call("get_orders", {"size": 300, "page": n}) for n in range(calls)])),
            repeats=1,
            config=folder,
        )
        record_through([peer("mcp-cassette"), "record", "--cassette", "c.json", "--", *server], folder, calls)
        commands = (
            [DRIFTER, "replay-serve"],
            [DRIFTER, "replay-serve", "--fixture", ".drifter/runs"],
            [peer("mcp-cassette"), "serve", "c.json", "--ordering", "none", "--ignore-param", "/params/_meta"],
        )
        # They take turns, so that the machine's moods touch all alike.
        figures = [[] for _ in commands]
        for _ in range(9):
            for own, command in zip(figures, commands, strict=True):
                own.append(serve(command, folder, calls))
        starts = [median(start for start, _ in own) for own in figures]
        times = [median(each for _, each in own) for own in figures]
        return [f"{calls:,}", *starts, *times]


def fill_corpus(folder, sessions):
    """Each session has two of ten common calls, and three of 2,000 rare ones."""
    record_through([DRIFTER, "observe"], folder, 2000)
    runs, rng = folder / ".drifter/runs", Random(0)
    whole = read_corpus([runs]).sessions[-1]
    shutil.rmtree(runs)
    for _ in range(sessions):
        file = SessionFile(runs, "orders", whole.header.key, "process")
        for record in [whole.manifests[0][1], *rng.sample(whole.calls[:10], 2), *rng.sample(whole.calls, 3)]:
            file.add(record)
        file.close()


def curve(sessions):
    with scratch() as folder:
        configure(folder)
        fill_corpus(folder, sessions)
        return cost([DRIFTER, "coverage", "--curve"], folder, rounds=1)[0]


def main(*sizes):
    stores = ("fixture", "corpus", "mcp-cassette")
    headers = [
        "recorded calls",
        *(f"start: {name}" for name in stores),
        *(f"call: {name}" for name in stores),
    ]
    table(headers, map(serving, sizes or (100, 10_000, 100_000)))
    table(["sessions", "1,000", "10,000"], [["`coverage --curve`, seconds", curve(1000), curve(10_000)]])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
