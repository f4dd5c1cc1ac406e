"""What `observe` adds to a stdio connection, beside mcp-rec; and its memory over many calls."""

import time
from statistics import median

import psutil
from common import DRIFTER, Connection, configure, peer, scratch, table

LOADS = ((300, 500), (1_000_000, 5), (16_000_000, 2))


def once(name):
    with scratch() as folder:
        server = configure(folder)
        recorders = {
            "`observe -- COMMAND`": [DRIFTER, "observe", "--", *server],
            "`observe --server`": [DRIFTER, "observe", "--server", "orders"],
            "mcp-rec": [peer("mcp-rec"), "record", "-o", "r.jsonl", "--", *server],
        }
        client = Connection(recorders.get(name, server), folder)
        figures = [client.greeted]
        for size, count in LOADS:
            figures.append(median([(client.orders(page, size), time.sleep(0.002))[0] for page in range(count + 1)][1:]))
        usage = client.close()
    return [1000 * figure for figure in (*figures, usage.ru_utime + usage.ru_stime)]


def main():
    names = ("direct", "mcp-rec", "`observe -- COMMAND`", "`observe --server`")
    rounds = [{name: once(name) for name in names} for _ in range(11)]
    medians = {name: [*map(median, zip(*(figures[name] for figures in rounds), strict=True))] for name in names}
    rows = [[name, *figures] for name, figures in medians.items()]
    for name in names[2:]:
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
