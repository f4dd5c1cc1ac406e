"""Every other command, the Python API and the pytest plugin, on small inputs and on ten times the usual size.

Usage: commands.py [project | clients | history ...]
"""

import json
import shlex
import sys
from datetime import date, timedelta

from common import DRIFTER, ROOT, configure, cost, scratch, table
from replay import fill_corpus

from drifter import api
from drifter.mutate.operators import mutate
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject

sys.path.insert(0, str(ROOT / "tests"))
from support.make_transcripts import generate

AGENT = """
import time
def agent(job, pages=4, size=300):
    names = list(job.tools()[0]["inputSchema"]["properties"])
    return str(len([job.call("get_orders", dict(zip(names, (size, page)))) for page in range(pages)]))
def slow(job):
    time.sleep(0.5)
    return agent(job)
"""
TESTS = """
from ours import agent
def test_nothing(): pass
def test_survives(assert_survives): assert_survives(agent, "parameter_rename")
def test_passes(assert_passes): assert_passes(agent)
def test_server(replay_server): replay_server("t")
"""
NOUNS = "order invoice customer ticket note file user team project label".split()  # noqa: SIM905
VERBS = "get list create update delete search export archive assign merge".split()  # noqa: SIM905
RUN = "run --yes --operator parameter_rename"
PYTEST = [sys.executable, "-m", "pytest", "test_it.py", "-k"]


def drifter(*lines):
    return {f"`{line}`": [DRIFTER, *shlex.split(line)] for line in lines}


def python(code):
    return [sys.executable, "-c", f"from drifter import api\nfrom ours import agent\n{code}"]


def timed(commands, folder, **options):
    return {name: cost(command, folder, **options)[0] for name, command in commands.items()}


def manifest(size):
    def tool(number):
        verb, noun, area = VERBS[number % 10], NOUNS[number // 10 % 10], NOUNS[number // 100]
        fields = {f"{word}_id": {"type": "string", "description": f"The {word} to {verb}."} for word in NOUNS[:8]}
        described = {"name": f"{area}_{verb}_{noun}", "description": f"{verb.title()} a {noun} in the {area} area."}
        return described | {"inputSchema": {"type": "object", "properties": fields}}

    return [tool(number) for number in range(size)]


def build_project(folder, tools, sessions, megabytes):
    (folder / "ours.py").write_text(AGENT)
    (folder / "test_it.py").write_text(TESTS)
    exec(AGENT, agents := {})
    configure(folder, agent={"function": "ours:agent"}, agents={"slow": {"function": "ours:slow"}}, tasks=[{"id": "t"}])
    api.record(agents["agent"], repeats=1, config=folder)
    if megabytes:
        api.record(lambda job: agents["agent"](job, megabytes * 20, 50_000), repeats=1, config=folder)
    fill_corpus(folder, sessions)
    old = manifest(tools)
    (folder / "old.json").write_text(json.dumps(old))
    (folder / "new.json").write_text(json.dumps(Patch(old, mutate("tool_rename", Subject(old), 0)).tools))


def project(tools, sessions, megabytes):
    commands = drifter(
        *("--help", "completion bash", "schema config", "demo", "doctor", "stats", "coverage", "tasks mine", "prune"),
        *("fixture check", "mutate old.json --operator parameter_rename", "diff old.json new.json", "diff"),
        *("test --yes", "verify --yes", "fixture list", "fixture show t", "names"),
        *(RUN, f"{RUN} --fixture .drifter/runs", "run --yes --against-agent slow --no-adaptive --repeats 32 --jobs 32"),
        *("report --html r.html", "score", "watch --yes --golden", "watch report", "record --yes --repeats 1"),
    )
    commands |= {
        "`from drifter import api`": python(""),
        "`api.record`": python("api.record(agent, repeats=1)"),
        "`api.test`": python("api.test(agent)"),
        "`api.verify`": python("api.verify()"),
        "`api.run`": python("api.run(agent, 'parameter_rename')"),
        "`api.replay`": python("with api.replay('t'): pass"),
        "pytest, without the plugin": [*PYTEST, "nothing", "-p", "no:drifter"],
        "pytest, with the plugin unused": [*PYTEST, "nothing"],
        "pytest, `assert_passes`": [*PYTEST, "passes"],
        "pytest, `assert_survives`": [*PYTEST, "survives"],
        "pytest, `replay_server`": [*PYTEST, "server"],
    }
    with scratch() as folder:
        build_project(folder, tools, sessions, megabytes)
        return timed(commands, folder)


def clients(servers, projects):
    """Claude Code keeps some state for each project that it has seen, in the file that also lists its servers."""
    entries = {f"s{n}": {"command": "npx", "args": ["-y", f"server-{n}"], "env": {"A": "b"}} for n in range(servers)}
    state = {f"/home/dev/p{n}": {"history": [{"display": "a prompt " * 10}] * 50} for n in range(projects)}
    text = json.dumps({"projects": state, "mcpServers": entries}, indent=2)
    with scratch() as folder:
        commands = drifter("init --force", "init --force --wire --yes")
        return timed(commands, folder, before=lambda: (folder / ".claude.json").write_text(text))


def history(megabytes):
    with scratch() as folder:
        start = date.today() - timedelta(days=megabytes)  # a day is a little over 1 MB
        generate(folder / ".claude", 0, megabytes, 8, start, 0, "none", 0, str(folder))
        cost([DRIFTER, "history", "check"], folder, rounds=1)
        session = max(folder.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size).stem
        lenses = (f"lens {name} --all" for name in ("friction", "rewrites", "hygiene", "tooling", "timeline"))
        actions = ("status --short", "status", "report", "report --all --html r.html", "cost", "cost --all", "sessions")
        others = ("lens errors --all", "replay", "quota", "estimate", "peek")
        commands = drifter(*(f"history {action}" for action in (*actions, *lenses, *others)))
        commands |= {f"`history {action}`": [DRIFTER, "history", action, session] for action in ("show", "task")}
        return timed(commands, folder)


SIZES = {
    project: {"20 tools, 20 sessions, 4 calls": (20, 20, 0), "500 tools, 10,000 sessions, 50 MB": (500, 10_000, 50)},
    clients: {"3 servers, in 20 KB": (3, 3), "50 servers, in 6 MB": (50, 1000)},
    history: {"10 MB of transcripts": (10,), "1 GB": (1000,)},
}

if __name__ == "__main__":
    for measure, sizes in SIZES.items():
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            small, large = (measure(*size) for size in sizes.values())
            table(["seconds", *sizes], [[name, small[name], large[name]] for name in small])
