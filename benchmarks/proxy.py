"""What `observe` adds to a stdio connection, beside mcp-rec; and its memory over many calls."""

import time
from random import Random
from statistics import median

import psutil
from common import DRIFTER, Connection, configure, peer, scratch, table

LOADS = ((300, 300), (1_000_000, 5), (16_000_000, 2))
OURS = ("`observe -- COMMAND`", "`observe --server`")


def once(rng):
    """Milliseconds for each way to the server. Their calls take turns, so that the machine's moods touch all alike."""
    with scratch() as folder:
        server = configure(folder)
        commands = {
            "direct": server,
            "mcp-rec": [peer("mcp-rec"), "record", "-o", "r.jsonl", "--", *server],
            OURS[0]: [DRIFTER, "observe", "--", *server],
            OURS[1]: [DRIFTER, "observe", "--server", "orders"],
        }
        clients = {}
        for name, command in commands.items():
            clients[name] = Connection(command, folder)
            time.sleep(0.3)  # a recorder may go on loading after its first reply
        figures = {name: [client.greeted] for name, client in clients.items()}
        for size, count in LOADS:
            seconds = {name: [] for name in clients}
            for page in range(count + 1):
                for name in rng.sample(list(clients), len(clients)):
                    seconds[name].append(clients[name].orders(page, size))
                    time.sleep(0.002 + size / 5e7)
            for name in clients:
                figures[name].append(median(seconds[name][1:]))
        for name, client in clients.items():
            usage = client.close()
            figures[name].append(usage.ru_utime + usage.ru_stime)
    return {name: [1000 * figure for figure in own] for name, own in figures.items()}


def main():
    rounds = [once(Random(seed)) for seed in range(15)]
    medians = {name: [*map(median, zip(*(figures[name] for figures in rounds), strict=True))] for name in rounds[0]}
    rows = [[name, *figures] for name, figures in medians.items()]
    for name in OURS:
        columns = zip(medians["direct"], medians[name], medians["mcp-rec"], strict=True)
        rows.append([f"{name} adds, of what mcp-rec adds", *((a - base) / (b - base) for base, a, b in columns)])
    table(["ms", "start", "small call", "1 MB", "16 MB", "CPU in all"], rows)
    with scratch() as folder:
        configure(folder)
        client, sizes = Connection([DRIFTER, "observe"], folder), []
        for page in range(1, 100_001):
            client.orders(page)
            if page in (1000, 10_000, 100_000):
                sizes.append(psutil.Process(client.process.pid).memory_info().rss / 1e6)
        client.close()
    table(["after calls", "1,000", "10,000", "100,000"], [["MB in use", *sizes]])


if __name__ == "__main__":
    main()
