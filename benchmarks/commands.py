"""Every other command, on a small project and on one ten times the usual size."""

import json
import shutil

from common import DRIFTER, configure, cost, scratch, table
from replay import record_through

from drifter import api
from drifter.mutate.operators import mutate
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject

AGENT = """
import time
def agent(job, pages=4, size=300):
    names = list(job.tools()[0]["inputSchema"]["properties"])
    return str(len([job.call("get_orders", dict(zip(names, (size, page)))) for page in range(pages)]))
def slow(job):
    time.sleep(0.5)
    return agent(job)
"""
NOUNS = "order invoice customer ticket note file user team project label".split()  # noqa: SIM905
VERBS = "get list create update delete search export archive assign merge".split()  # noqa: SIM905
RUN = "run --yes --operator parameter_rename"


def manifest(size):
    def tool(number):
        verb, noun, area = VERBS[number % 10], NOUNS[number // 10 % 10], NOUNS[number // 100]
        fields = {f"{word}_id": {"type": "string", "description": f"The {word} to {verb}."} for word in NOUNS[:8]}
        description = f"{verb.title()} a {noun} in the {area} area."
        return {
            "name": f"{area}_{verb}_{noun}",
            "description": description,
            "inputSchema": {"type": "object", "properties": fields},
        }

    return [tool(number) for number in range(size)]


def timings(tools, sessions, megabytes):
    with scratch() as folder:
        (folder / "ours.py").write_text(AGENT)
        exec(AGENT, agents := {})
        configure(
            folder, agent={"function": "ours:agent"}, agents={"slow": {"function": "ours:slow"}}, tasks=[{"id": "t"}]
        )
        api.record(agents["agent"], repeats=1, config=folder)
        if megabytes:
            api.record(lambda job: agents["agent"](job, megabytes * 20, 50_000), repeats=1, config=folder)
        for path in folder.glob(".drifter/runs/*.jsonl"):
            path.unlink()
        record_through([DRIFTER, "observe"], folder, 5)
        (one,) = folder.glob(".drifter/runs/*.jsonl")
        for number in range(sessions):
            shutil.copy(one, one.with_name(f"{number}.jsonl"))
        old = manifest(tools)
        (folder / "old.json").write_text(json.dumps(old))
        (folder / "new.json").write_text(json.dumps(Patch(old, mutate("tool_rename", Subject(old), 0)).tools))
        commands = (
            *("--help", "doctor", "stats", "coverage", "tasks mine", "fixture check"),
            *(
                "mutate old.json --operator parameter_rename",
                "diff old.json new.json",
                RUN,
                f"{RUN} --fixture .drifter/runs",
            ),
            *("report --html r.html", "score", "watch --yes --golden", "record --yes --repeats 1"),
            "run --yes --against-agent slow --no-adaptive --repeats 32 --jobs 32",
        )
        return {command: cost([DRIFTER, *command.split()], folder, rounds=1)[0] for command in commands}


def main():
    small, large = timings(20, 20, 0), timings(500, 10_000, 50)
    headers = ["seconds", "20 tools, 20 sessions, 4 calls", "500 tools, 10,000 sessions, 50 MB fixture"]
    table(headers, [[f"`{command}`", small[command], large[command]] for command in small])


if __name__ == "__main__":
    main()
