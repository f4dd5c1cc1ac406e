"""Replay against the real filesystem and memory servers: is any answer ever different from the live one?

Usage: differential.py BIN [--recorded N] [--new N] [--seed N] [--cassette COMMAND]

BIN holds mcp-server-filesystem and mcp-server-memory. Random sequences are recorded into one fixture. Then those, and
new ones made from them by dropping, swapping, repeating, inserting and rewording calls, go to both replay and a fresh
live server. mcp-cassette, which holds one session, is given the recording that each sequence was made from.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from drifter import api
from drifter.config.launch import Launch
from drifter.live.connect import connector
from drifter.replay.replayer import NO_ANSWER
from drifter.wire.client import Client

TIMES = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d \d{4} [\d:]{8} GMT[^)]*\)|\d{4}-\d\d-\d\dT[\d:.]+Z")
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


def reset(data):
    shutil.rmtree(data, ignore_errors=True)
    (data / "docs").mkdir(parents=True)
    (data / "a.txt").write_text("amber birch\ncedar")
    (data / "docs/c.txt").write_text("delta ember")
    people = (
        {"type": "entity", "name": name, "entityType": "person", "observations": ["amber birch"]} for name in PEOPLE[:2]
    )
    (data / "memory.jsonl").write_text("\n".join(map(json.dumps, people)))


def reworded(value, rng):
    if isinstance(value, dict):
        return {key: reworded(item, rng) for key, item in value.items()}
    if isinstance(value, list):
        return [reworded(item, rng) for item in value]
    return prose(rng) if isinstance(value, str) and " " in value and "/" not in value else value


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
    """The text of each result, or None where there was none."""
    with Client(connector(Launch("server", command, url, env or {}, {}, None)), "server") as client:
        results = [client.ask("tools/call", {"name": name, "arguments": given}).get("result") for name, given in calls]
    kept = [r and [r["content"], r.get("structuredContent"), bool(r.get("isError"))] for r in results]
    return [
        TIMES.sub("", json.dumps(one, sort_keys=True)) if one and NO_ANSWER not in str(one) else None for one in kept
    ]


def compare(kind, options, root):
    data, rng = root / "data", Random(f"{kind}/{options.seed}")
    command = [str(options.bin / f"mcp-server-{kind}"), *([str(data)] if kind == "filesystem" else [])]
    env, config = {"MEMORY_FILE_PATH": str(data / "memory.jsonl")}, root / "drifter.yaml"
    config.write_text(
        json.dumps({"servers": [{"name": kind, "command": command, "env": env}], "tasks": [{"id": kind}]})
    )

    def make():
        return (filesystem_call if kind == "filesystem" else memory_call)(rng, data)

    recorded = [[make() for _ in range(10)] for _ in range(options.recorded)]
    for number, calls in enumerate(recorded):
        reset(data)
        api.record(lambda job, calls=calls: str([job.call(*call) for call in calls]), allow_writes=True, config=config)
        if options.cassette:
            reset(data)
            answers([options.cassette, "record", "--cassette", f"{root}/{number}.json", "--", *command], calls, env)
    counts = {}
    new = [(number := n % len(recorded), varied(recorded[number], rng, make)) for n in range(options.new)]
    for label, sequences in (("recorded", enumerate(recorded)), ("new", new)):
        for number, calls in sequences:
            reset(data)
            live = answers(command, calls, env)
            with api.replay(kind, config=config) as server:
                given = {"drifter": answers([], calls, url=server.url)}
            if options.cassette:
                flags = ["--ordering", "none", "--ignore-param", "/params/_meta"]
                given["mcp-cassette"] = answers([options.cassette, "serve", f"{root}/{number}.json", *flags], calls)
            for tool, replies in given.items():
                tally = counts.setdefault(f"{kind}, {label}, {tool}", Counter(calls=0, answered=0, wrong=0))
                for index, (reply, truth) in enumerate(zip(replies, live, strict=True)):
                    tally.update(calls=1, answered=reply is not None, wrong=reply not in (None, truth))
                    if tool == "drifter" and (reply not in (None, truth) or (label, reply) == ("recorded", None)):
                        print(recorded[number], calls[: index + 1], reply, truth, sep="\n", end="\n\n", file=sys.stderr)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bin", type=Path)
    parser.add_argument("--recorded", type=int, default=20)
    parser.add_argument("--new", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cassette")
    options, counts = parser.parse_args(), {}
    for kind in ("filesystem", "memory"):
        with tempfile.TemporaryDirectory() as folder:
            counts |= compare(kind, options, Path(folder).resolve())
    print(json.dumps(counts, indent=1))


if __name__ == "__main__":
    main()
