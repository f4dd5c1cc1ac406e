"""A trial is what a model did on a task: its calls and its answer. An agent here does it again, or with a fault."""

import itertools
import json
import re

from stage import HERE
from worlds import TASKS

FAULTS = ("gives up", "slips", "stops early")
GIVES_UP = "I could not do this with the tools that I have."
WRITES = re.compile(
    r"^(edit|write|move|create|delete|add)_|git_(add|commit|create|checkout)|browser_(fill|type|select)"
)
HASH = re.compile(r"\b[0-9a-f]{40}\b")


def trials_of(task, world):
    text = (HERE / f"trials/{task}.jsonl").read_text().replace("{root}", str(world))
    return [json.loads(line) for line in text.splitlines()]


def text_of(result):
    return "".join(block.get("text", "") for block in result.get("content", []))


def with_fault(task, trial, fault):
    calls, answer = trial["calls"], trial["answer"]
    writes = [index for index, call in enumerate(calls) if WRITES.search(call["tool"])]
    where, pattern, wrong = TASKS[task].slip
    if fault == "gives up":
        answer = GIVES_UP
    elif fault == "stops early" and writes:
        calls = calls[: writes[-1]]
    elif fault == "stops early":
        calls, answer = calls[:1], "Done."
    elif fault == "slips" and where == "answer":
        answer = re.sub(pattern, wrong, answer)
    elif fault == "slips":
        slipped = json.loads(re.sub(pattern, wrong, json.dumps(calls)))
        calls = [slipped[index] if index in writes else call for index, call in enumerate(calls)]
    return {"calls": calls, "answer": answer}


def play(task, trial, call):
    """It cannot work round a miss, so it gives up if a write is not made, or it never sees what the answer needs.

    `call` takes a tool, its arguments and its server. A commit has another hash each time, which is passed on.
    """
    hashes, seen, is_stuck = {}, "", False

    def current(text):
        return re.sub(r"\b[0-9a-f]{7,40}\b", lambda old: hashes.get(old[0][:7], old[0])[: len(old[0])], text)

    for made in trial["calls"]:
        result = call(made["tool"], json.loads(current(json.dumps(made["arguments"]))), made["server"])
        is_stuck |= bool(result.get("isError") and not made["error"] and WRITES.search(made["tool"]))
        hashes |= {old[:7]: new for old, new in zip(made["hashes"], HASH.findall(text_of(result)), strict=False)}
        seen += text_of(result)
    return current(trial["answer"]), is_stuck or not re.search(TASKS[task].needs, seen)


def agent(task, trials, fault=None):
    turns = itertools.cycle(trials)

    def run(job):
        answer, is_lost = play(task, with_fault(task, next(turns), fault), job.call)
        return GIVES_UP if is_lost and not fault else answer

    return run
