"""`verify` beside the server's own time, and a sandbox's start on a small folder and a large one."""

import os
import time

from common import DRIFTER, PYTHON, ROOT, Connection, configure, cost, scratch, table

from drifter import api


def verify(tasks, calls, delay):
    """`delay` is what the server takes for a call, in seconds."""
    with scratch() as folder:
        server = configure(folder, tasks=[{"id": f"t{number}"} for number in range(tasks)])
        for number in range(tasks):
            pages = range(number * calls, (number + 1) * calls)

            def agent(job, pages=pages):
                return str(len([job.call("get_orders", {"size": 300, "page": page}) for page in pages]))

            api.record(agent, task=f"t{number}", repeats=1, config=folder)
        started, client = time.perf_counter(), Connection(["env", f"DELAY={delay}", *server], folder)
        for page in range(tasks * calls):
            client.orders(page)
        client.close()
        own = time.perf_counter() - started
        ours = cost([DRIFTER, "verify", "--yes"], folder, env={"DELAY": str(delay)})[0]
        return [f"{tasks * calls:,} calls of {delay * 1000:g} ms", own, ours]


def sandbox(files, size):
    """What the first miss of a command costs, and that of each later run."""
    with scratch() as folder:
        (folder / "world").mkdir()
        for number in range(files):
            (folder / f"world/{number}.bin").write_bytes(os.urandom(size))
        command = [*PYTHON, str(ROOT / "benchmarks/orders_server.py"), "world"]
        configure(
            folder,
            servers=[{"name": "orders", "command": command, "sandbox": {"folder": "world"}}],
            tasks=[{"id": "t"}],
        )
        seconds = []

        def agent(job):
            started = time.perf_counter()
            job.call("get_orders", {"size": 300, "page": len(seconds)})
            seconds.append(time.perf_counter() - started)
            job.call("get_orders", {"size": 300, "page": 0})

        api.record(agent, repeats=1, config=folder)
        api.test(agent, repeats=3, config=folder)
        return [f"{files:,} files, {files * size // 10**6:,} MB", seconds[1], seconds[-1]]


if __name__ == "__main__":
    cases = [(20, 5, 0.05), (20, 50, 0), (20, 500, 0)]
    table(["`verify` on 20 tasks", "the server alone", "seconds"], [verify(*case) for case in cases])
    table(["a sandbox's first answer", "first run", "later runs"], [sandbox(100, 10_000), sandbox(10_000, 100_000)])
