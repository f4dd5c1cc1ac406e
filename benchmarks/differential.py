"""Replay against real servers: is any answer ever different from the live one?

Usage: differential.py [SERVER ...] [--recorded N] [--new N] [--seed N] [--cassette COMMAND]

Random sequences are recorded into one fixture. Then those, and new ones made from them by dropping, swapping,
repeating, inserting and rewording calls, go to replay, and to replay with a sandbox behind it. A fresh live server is
sent the calls that were answered, since one that missed was not made. mcp-cassette, which holds one session, is given
the recording that each sequence was made from.
"""

import argparse
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from common import ROOT

from drifter import api
from drifter.config.launch import Launch
from drifter.live.connect import connector
from drifter.replay.replayer import NO_ANSWER
from drifter.wire.client import Client

TIMES = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d \d{4} [\d:]{8} GMT[^)]*\)|\d{4}-\d\d-\d\d[T ][\d:.+]+Z?")
HASHES = re.compile(r"\b[0-9a-f]{40}\b")
TOOLS = ROOT / ".tools"
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "jade"]
PEOPLE = ["Ada", "Bo", "Cy", "Di"]


def prose(rng):
    return rng.choice([" ", " ", " ", " and\n"]).join(rng.sample(WORDS, rng.randint(2, 4)))


def filesystem_call(rng, data):
    folder = str(data / rng.choice(["", "docs", "docs/old", "new", "new/deep"]))
    file, other = (str(data / rng.choice(["a.txt", "b.txt", "docs/c.txt", "docs/d.md", "new/e.txt"])) for _ in range(2))
    return rng.choice(
        [
            *[("read_text_file", {"path": file})] * 3,
            ("read_text_file", {"path": file, "head": 1}),
            ("read_multiple_files", {"paths": [file, other]}),
            ("list_directory", {"path": folder}),
            ("list_directory_with_sizes", {"path": folder}),
            ("directory_tree", {"path": str(data)}),
            ("search_files", {"path": str(data), "pattern": "**/*.txt"}),
            ("get_file_info", {"path": file}),
            *[("write_file", {"path": file, "content": prose(rng)})] * 2,
            ("edit_file", {"path": file, "edits": [{"oldText": rng.choice(WORDS[:4]), "newText": "moss"}]}),
            ("create_directory", {"path": folder}),
            ("move_file", {"source": file, "destination": other}),
        ]
    )


def memory_call(rng, _):
    name, other = rng.sample(PEOPLE, 2)
    relations = {"relations": [{"from": name, "to": other, "relationType": "knows"}]}
    return rng.choice(
        [
            *[("read_graph", {})] * 2,
            *[("search_nodes", {"query": rng.choice(WORDS[:3] + PEOPLE)})] * 2,
            *[("open_nodes", {"names": [name]})] * 2,
            ("create_entities", {"entities": [{"name": name, "entityType": "person", "observations": [prose(rng)]}]}),
            ("add_observations", {"observations": [{"entityName": name, "contents": [prose(rng)]}]}),
            ("delete_observations", {"deletions": [{"entityName": name, "observations": ["amber birch"]}]}),
            ("create_relations", relations),
            ("delete_relations", relations),
            ("delete_entities", {"entityNames": [name]}),
        ]
    )


def git_call(rng, data):
    file, branch = rng.choice(["a.txt", "docs/c.txt", "memory.jsonl"]), rng.choice(["main", "topic"])
    name, arguments = rng.choice(
        [
            *[("git_status", {})] * 2,
            ("git_diff_unstaged", {}),
            ("git_diff_staged", {}),
            ("git_log", {"max_count": rng.randint(1, 2)}),
            ("git_branch", {"branch_type": "local"}),
            *[("git_add", {"files": [file]})] * 2,
            ("git_reset", {}),
            ("git_commit", {"message": prose(rng)}),
            ("git_create_branch", {"branch_name": "topic"}),
            ("git_checkout", {"branch_name": branch}),
        ]
    )
    return name, {"repo_path": str(data), **arguments}


def sqlite_call(rng, _):
    number, spell = rng.randint(1, 3), rng.choice([str, str.lower, lambda text: text.replace(" = ", "=") + ";"])
    name, query = rng.choice(
        [
            *[("read_query", "SELECT * FROM stock")] * 2,
            ("read_query", f"SELECT n FROM stock WHERE id = {number}"),
            ("read_query", "SELECT COUNT(*), SUM(n) FROM stock"),
            ("write_query", f"UPDATE stock SET n = n + 1 WHERE id = {number}"),
            ("write_query", f"INSERT INTO stock (n) VALUES ({number})"),
            ("write_query", f"DELETE FROM stock WHERE id = {number}"),
        ]
    )
    return name, {"query": spell(query)}


# For each server: what makes a random call, and its command, in which DATA is the folder.
SERVERS = {
    "filesystem": (filesystem_call, ["npm/node_modules/.bin/mcp-server-filesystem", "DATA"]),
    "memory": (memory_call, ["npm/node_modules/.bin/mcp-server-memory"]),
    "git": (git_call, ["git/bin/mcp-server-git", "--repository", "DATA"]),
    "sqlite": (sqlite_call, ["sqlite/bin/mcp-server-sqlite", "--db-path", "DATA/shop.db"]),
}


def build(data):
    (data / "docs").mkdir(parents=True)
    (data / "a.txt").write_text("amber birch\ncedar")
    (data / "docs/c.txt").write_text("delta ember")
    people = (
        {"type": "entity", "name": name, "entityType": "person", "observations": ["amber birch"]} for name in PEOPLE[:2]
    )
    (data / "memory.jsonl").write_text("\n".join(map(json.dumps, people)))


def add_what_it_needs(kind, data):
    if kind == "sqlite":
        with closing(sqlite3.connect(data / "shop.db")) as db:
            db.executescript("CREATE TABLE stock (id INTEGER PRIMARY KEY, n); INSERT INTO stock VALUES (1, 5), (2, 7);")
    if kind == "git":
        steps = "init -b main", "config user.name Dev", "config user.email dev@example.com", "add .", "commit -m Start"
        for step in steps:
            subprocess.run(["git", "-C", data, *step.split()], check=True, capture_output=True)
        for name in ("a.txt", "docs/c.txt"):
            (data / name).write_text("grove heron")


def reset(data):
    shutil.rmtree(data, ignore_errors=True)
    shutil.copytree(data.with_name("pristine"), data)


def reworded(value, rng):
    if isinstance(value, dict):
        return {key: reworded(item, rng) for key, item in value.items()}
    if isinstance(value, list):
        return [reworded(item, rng) for item in value]
    is_prose = isinstance(value, str) and " " in value and value.split()[0] in WORDS
    return prose(rng) if is_prose else value


def varied(calls, rng, make):
    calls = list(calls)
    for _ in range(rng.randint(1, 2)):
        here, there = rng.sample(range(len(calls)), 2)
        match rng.choice(["drop", "swap", "repeat", "insert", "reword"]):
            case "drop":
                del calls[here]
            case "swap":
                calls[here], calls[there] = calls[there], calls[here]
            case "repeat":
                calls.insert(there, calls[here])
            case "insert":
                calls.insert(here, make())
            case "reword":
                calls = [(name, reworded(arguments, rng)) for name, arguments in calls]
    return calls


def answers(command, calls, env=None, url=""):
    """The text of each result, or None where there was none. Hashes are numbered, so that a mix-up still shows."""
    with Client(connector(Launch("server", command, url, env or {}, {}, None)), "server") as client:
        results = [client.ask("tools/call", {"name": name, "arguments": given}).get("result") for name, given in calls]
    numbers, texts = {}, []
    for result in results:
        if result is None or NO_ANSWER in str(result):
            texts.append(None)
            continue
        text = json.dumps(
            [result["content"], result.get("structuredContent"), bool(result.get("isError"))], sort_keys=True
        )
        texts.append(HASHES.sub(lambda found: f"#{numbers.setdefault(found[0], len(numbers))}", TIMES.sub("", text)))
    return texts


class Bench:
    def __init__(self, kind, root):
        self.kind, self.root, self.data = kind, root, root / "data"
        program, *arguments = SERVERS[kind][1]
        self.command = [str(TOOLS / program), *(word.replace("DATA", str(self.data)) for word in arguments)]
        self.env = {"MEMORY_FILE_PATH": str(self.data / "memory.jsonl")}
        build(root / "pristine")
        add_what_it_needs(kind, root / "pristine")
        reset(self.data)
        for name, more in (("plain", {}), ("sandboxed", {"sandbox": {"folder": "data"}})):
            server = {"name": kind, "command": self.command, "env": self.env} | more
            (root / f"{name}.yaml").write_text(json.dumps({"servers": [server], "tasks": [{"id": kind}]}))

    def record(self, calls):
        api.record(
            lambda job: str(len([job.call(*call) for call in calls])), repeats=1, config=self.root / "sandboxed.yaml"
        )

    def live(self, calls, through=()):
        try:
            return answers([*through, *self.command], calls, self.env)
        finally:
            reset(self.data)

    def replayed(self, calls, config):
        with api.replay(self.kind, config=self.root / f"{config}.yaml") as server:
            return answers([], calls, url=server.url)

    def tally(self, calls, replies, *, is_ours):
        made = [call for call, reply in zip(calls, replies, strict=True) if reply is not None]
        pairs = list(zip(filter(None, replies), self.live(made), strict=True))
        wrong = [(reply, truth) for reply, truth in pairs if reply != truth]
        if wrong and is_ours:
            print(made, *wrong[0], sep="\n", end="\n\n", file=sys.stderr)
        return Counter(calls=len(calls), answered=len(made), wrong=len(wrong))


def compare(kind, options, root):
    bench, rng = Bench(kind, root), Random(f"{kind}/{options.seed}")

    def make():
        return SERVERS[kind][0](rng, bench.data)

    recorded = [[make() for _ in range(10)] for _ in range(options.recorded)]
    for number, calls in enumerate(recorded):
        bench.record(calls)
        if options.cassette:
            bench.live(calls, [options.cassette, "record", "--cassette", f"{root}/{number}.json", "--"])
    counts = {}
    new = [(number := n % len(recorded), varied(recorded[number], rng, make)) for n in range(options.new)]
    for label, sequences in (("recorded", enumerate(recorded)), ("new", new)):
        for number, calls in sequences:
            given = {"replay": bench.replayed(calls, "plain")}
            if None in given["replay"]:
                given["with a sandbox"] = bench.replayed(calls, "sandboxed")
            if options.cassette:
                flags = ["--ordering", "none", "--ignore-param", "/params/_meta"]
                given["mcp-cassette"] = answers([options.cassette, "serve", f"{root}/{number}.json", *flags], calls)
            for tool, replies in given.items():
                tally = bench.tally(calls, replies, is_ours=tool != "mcp-cassette")
                counts.setdefault(f"{kind}, {label}, {tool}", Counter()).update(tally)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("servers", nargs="*", default=list(SERVERS))
    parser.add_argument("--recorded", type=int, default=20)
    parser.add_argument("--new", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cassette")
    options, counts = parser.parse_args(), {}
    for kind in options.servers:
        with tempfile.TemporaryDirectory() as folder:
            counts |= compare(kind, options, Path(folder).resolve())
    print(json.dumps(counts, indent=1))


if __name__ == "__main__":
    main()
