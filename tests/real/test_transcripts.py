"""`history` on transcripts that the real clients wrote, held to what they themselves report."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.sessions import BIN, Clients

import drifter

FIND = {"call": "find_books", "args": {"query": "dune"}}
SOURCE = Path(drifter.__file__).parent
SYNOPSIS = {
    "goal": "Locate a novel",
    "outcome": "done",
    "findings": [{"kind": "decision", "text": "Use the catalogue"}],
}


@pytest.fixture
def clients(space, tool, offline):
    tool(BIN)
    return Clients(space.home, space.root)


def cached(five_minutes, one_hour):
    tiers = {"ephemeral_5m_input_tokens": five_minutes, "ephemeral_1h_input_tokens": one_hour}
    return {"usage": {"cache_creation_input_tokens": five_minutes + one_hour, "cache_creation": tiers}}


def totals(space, client):
    found = space.json("history", "report", "--client", client)["totals"]
    tokens = found["tokens"]
    prompts = tokens["input"] + tokens["cache_read"] + tokens["cache_creation"]
    return (prompts, tokens["cache_read"], tokens["output"]), found


@pytest.mark.parametrize("tiers", [(20_000, 0), (0, 20_000), (7000, 13_000)])
def test_claude_codes_tokens_and_dollars_with_its_bills_and_without(space, clients, tiers):
    helper = {"description": "d", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": False}
    script = [FIND | cached(*tiers), {"call": "Agent", "args": helper | {"model": "haiku"}}, {"text": "Found."}]
    script += [
        {"text": "More."} | cached(*tiers),
        {"text": "Forked."} | cached(*tiers),
        {"when": "SUBTASK", "text": "Ok"},
    ]
    first = clients.claude("Find Dune", script)
    clients.claude("More", script, "--resume", first["session_id"])
    bill = clients.claude("Fork", script, "--resume", first["session_id"], "--fork-session")

    def billed(*kinds):
        return sum(used[f"{kind}Tokens"] for used in bill["modelUsage"].values() for kind in kinds)

    tokens, found = totals(space, "claude-code")
    assert tokens == (
        billed("input", "cacheReadInput", "cacheCreationInput"),
        billed("cacheReadInput"),
        billed("output"),
    )
    assert (found["dollars"], found["estimated_dollars"]) == (pytest.approx(bill["total_cost_usd"], rel=1e-4), 0)

    for path in space.home.glob(".claude/projects/*/*.jsonl"):
        path.write_text("".join(line for line in path.read_text().splitlines(True) if '"cost-state"' not in line))
    space.env["DRIFTER_DATA_DIR"] = str(space.home / "another")
    assert totals(space, "claude-code")[1]["estimated_dollars"] == pytest.approx(bill["total_cost_usd"], rel=0.01)


def test_codexs_tokens_and_calls(space, clients):
    script = [FIND, {"call": "exec_command", "args": {"cmd": "echo No such thing; false"}}, *[{"text": "Found."}] * 3]
    thread = clients.codex("Find Dune", script)[0]["thread_id"]
    clients.codex("More", script, "resume", thread)
    usage = clients.codex("Fork", script, "fork", thread)[-1]["usage"]
    assert totals(space, "codex")[0] == (usage["input_tokens"], usage["cached_input_tokens"], usage["output_tokens"])
    assert_the_calls_are_read(space, "codex")


def test_geminis_tokens_and_calls(space, clients):
    failing = {"call": "run_shell_command", "args": {"command": "echo No such thing; false"}}
    helper = {"call": "invoke_agent", "args": {"agent_name": "generalist", "prompt": "SUBTASK"}}
    script = [FIND, failing, helper, {"text": "Found."}, {"text": "More."}, {"when": "SUBTASK", "text": "Ok"}]
    first = clients.gemini("Find Dune", script)
    second = clients.gemini("More", script, "--resume", first["session_id"])
    used = [model["tokens"] for run in (first, second) for model in run["stats"]["models"].values()]
    assert totals(space, "gemini")[0] == tuple(
        sum(one[kind] for one in used) for kind in ("prompt", "cached", "candidates")
    )
    assert_the_calls_are_read(space, "gemini")


def assert_the_calls_are_read(space, client):
    (error,) = space.json("history", "lens", "errors")["errors"]
    assert error["error"] == "No such thing"
    space.config.unlink()
    made = space.json("history", "task", error["session"])
    assert f"preset: {client}" in space.config.read_text()
    assert all(text in (space.root / made["fixture"]).read_text() for text in ("my-lib", "Dune Messiah", "Found."))


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_a_session_is_judged_by_its_own_client_once_and_again_only_when_that_failed(space, clients, client):
    getattr(clients, client)("Find Dune, with password=zqx81-plover", [FIND, {"text": "Found."}])
    log = space.home / "model.log"
    log.unlink()
    flags = ["--yes", *["--model", "gemini-3.8-flash"] * (client == "gemini")]
    space.wrapper = clients.wrapper([{"text": "I would rather not."}])
    assert "no synopsis" in space.json("history", "judge", *flags, code=6)["failed"][0]["problem"]
    space.wrapper = clients.wrapper([{"text": f"```json\n{json.dumps(SYNOPSIS)}\n```"}])
    for _ in range(2):
        assert "Use the catalogue" in space.drifter("history", "judge", *flags).stdout
    requests = [json.loads(line) for line in log.read_text().splitlines()]
    assert len(requests) == 2 and "Find Dune" in str(requests) and "plover" not in str(requests)
    assert not any("find_books" in str(request["tools"]) for request in requests)
    assert space.json("history", "recall", "novel")["hits"][0]["turn"] is None
    assert "Spent on judging" in space.drifter("history", "estimate").stdout


def patch(*lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return {"call": "exec", "args": {"code": f"text(await tools.apply_patch({json.dumps(text)}))"}}


def writing(client, path, text):
    if client == "codex":
        return [patch(f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines()))]
    return [
        {"call": "Write" if client == "claude" else "write_file", "args": {"file_path": str(path), "content": text}}
    ]


def inserting(client, path, anchor, text):
    """Before the line `anchor`."""
    if client == "codex":
        return [patch(f"*** Update File: {path}", "@@", *(f"+{line}" for line in text.splitlines()), f" {anchor}")]
    change = {"file_path": str(path), "old_string": anchor, "new_string": text + anchor}
    if client == "gemini":
        return [{"call": "replace", "args": change | {"instruction": "Add it"}}]
    return [{"call": "Read", "args": {"file_path": str(path)}}, {"call": "Edit", "args": change}]


def appending(client, path, text):
    command = f"cat >> {path.name} <<'EOF'\n{text}EOF"
    tool, name = {
        "claude": ("Bash", "command"),
        "codex": ("exec_command", "cmd"),
        "gemini": ("run_shell_command", "command"),
    }[client]
    return [{"call": tool, "args": {name: command}}]


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_why_finds_the_turn_that_wrote_each_line_also_after_reformatting(space, clients, client):
    """The code is some of Drifter's own. Each part opens with a comment that names its author."""
    names = ("base/errors.py", "stats/points.py", "wire/framing.py")
    first, second, third = (f"# by turn {n}\n{(SOURCE / name).read_text()}" for n, name in enumerate(names))
    path, anchor = space.root / "module.py", "# by turn 0"
    scripts = writing(client, path, first), inserting(client, path, anchor, second), appending(client, path, third)
    for number, script in enumerate(scripts):
        getattr(clients, client)(f"turn {number}", [*script, {"text": "Done."}])
    assert path.read_text() == second + first + third

    for style in ([], ["--line-length", "50", "--config", "format.quote-style = 'single'"]):
        if style:
            subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", *style, path], check=True)
        origins = space.json("history", "why", "module.py")["origins"]
        found = {line: origin["prompt"] for origin in origins for line in origin["lines"]}
        right = []
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if line.startswith("# by turn"):
                author = line.removeprefix("# by ")
            if line.strip():
                right.append(found.get(number) == author)
        assert sum(right) >= 0.95 * len(right)
