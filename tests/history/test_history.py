"""`history`, on made-up transcripts."""

import json
import shutil
import sqlite3
import sys
from datetime import date, timedelta
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.make_transcripts import generate
from support.workspace import DRIFTER, PYTHON, eventually

from drifter.history import costs, lines
from drifter.history.actions import Action, Trial, classify, compare, p_value
from drifter.history.facts import Facts, Place
from drifter.history.lenses import LENSES
from drifter.history.store import Store

START = date.today() - timedelta(days=26)


def transcripts(space, change="none", days=26):
    space.env |= {"CLAUDE_CONFIG_DIR": str(space.home / "claude"), "DRIFTER_DATA_DIR": str(space.home / "data")}
    return generate(space.home / "claude", days, None, 8, START, 4, change, 18, "/home/dev")["totals"]


def totals(space):
    found = space.json("history", "report", "--all")["totals"]
    return found["responses"], found["tool_calls"], found["tokens"]["output"]


def expected(truth):
    return truth["responses"], sum(n for key, n in truth.items() if key.startswith("tool:")), truth["output_tokens"]


def test_totals_are_exact_across_appends_a_kill_and_the_clients_clean_up(space):
    truth = transcripts(space)
    wholes = {path: path.read_bytes() for path in (space.home / "claude").rglob("*.jsonl")}
    for path, data in wholes.items():
        path.write_bytes(data[: len(data) // 2])
    assert totals(space) < expected(truth)
    for path, data in wholes.items():
        path.write_bytes(data)
    reading = space.start([*DRIFTER, "history", "report"])
    eventually(lambda: list(space.home.glob("data/*-journal")) or reading.poll() is not None)
    reading.kill()
    assert totals(space) == expected(truth)
    assert all(path.read_bytes() == data for path, data in wholes.items())
    shutil.rmtree(space.home / "claude/projects")
    assert totals(space) == expected(truth)
    store = space.home / "data/history.sqlite"
    assert "café".encode() not in store.read_bytes() and (sys.platform == "win32" or not store.stat().st_mode & 0o077)


def test_an_alert_is_told_once_with_no_private_name_and_can_be_dismissed(space):
    transcripts(space, "tool-swap")
    hook = f""""{PYTHON[0]}" -c "import os; open('told', 'a').write(str(dict(os.environ)))\""""
    (alert,) = space.json("history", "check", "--exec", hook, code=1)["alerts"]
    assert (alert["kind"], alert["since"], alert["version"]) == ("tool-swap", str(START + timedelta(18)), "2.1.203")
    assert "delete_issue" in alert["text"] and "more calls" in alert["cost"]
    public = (space.root / "told").read_text() + space.drifter("history", "incident", "draft", 1).stdout
    assert "2 during" in public and "tracker" not in public and "/home/dev" not in public
    assert (
        space.json("history", "check")["alerts"] == []
        and "tool-swap" in space.drifter("history", "status", "--short").stdout
    )
    space.drifter("history", "incident", "dismiss", 1)
    (space.home / "claude/projects/new.jsonl").write_text("{}\n")
    assert space.json("history", "check") | {"days": 0} == {"alerts": [], "open": [], "days": 0}
    assert space.drifter("history", "status", "--short").stdout == ""


def test_an_incident_ends_when_the_days_are_normal_again(space):
    transcripts(space, "hook-failures", days=21)
    generate(space.home / "later", 8, None, 8, START + timedelta(21), 5, "none", 0, "/home/dev")
    (alert,) = space.json(
        "history", "--source", space.home / "claude", "check", "--source", space.home / "later", code=1
    )["alerts"]
    assert (alert["state"], alert["until"]) == ("closed", str(START + timedelta(21)))


def test_days_added_by_hand_stay_out(space):
    transcripts(space, "tool-errors")
    space.drifter("history", "incident", "add", START + timedelta(18))
    assert space.json("history", "check")["alerts"] == []
    assert [one["kind"] for one in space.json("history", "check", "--dry-run", code=1)["alerts"]] == ["tool-errors"]


def test_a_change_of_format_is_said_to_blind_it(space):
    transcripts(space)
    for path in (space.home / "claude").rglob("*.jsonl"):
        if b'"2.1.204"' in (data := path.read_bytes()):
            path.write_bytes(data.replace(b"cache_read_input_tokens", b"cacheRead"))
    assert "no longer logs cache counts" in str(space.json("history", "check", code=1)["alerts"])


def test_every_view_has_rows_and_findings_point_at_their_turns(space):
    transcripts(space, days=6)
    for lens in LENSES.keys() - {"sessions"}:
        assert space.json("history", "lens", lens)[lens]
    finding = next(
        row for row in space.json("history", "lens", "friction")["friction"] if row["finding"] == "compaction"
    )
    (turn,) = space.json("history", "show", finding["session"], "--turn", finding["turn"])["turns"]
    assert turn["prompt"] and len(space.json("history", "sessions", "--top", 3)["sessions"]) == 3
    for view in ("day", "version", "server"):
        space.drifter("history", "report", "--all", "--by", view, "--html", f"{view}.html")
    assert (space.root / "day.html").read_text("utf-8").count("<svg") > 5
    cost = space.json("history", "cost")
    assert "/home/dev" not in str(cost) and all(
        sum(row[2] for row in one["rows"]) == pytest.approx(100) for one in cost["sheets"]
    )
    assert "session start" in space.drifter("history", "cost", "--at", START + timedelta(3)).stdout


def session(folder, *rows):
    envelope = {"sessionId": "abc123", "timestamp": f"{date.today()}T00:00:01Z", "cwd": "/then", "version": "2.1.0"}
    (folder / "projects").mkdir(parents=True, exist_ok=True)
    (folder / "projects/abc123.jsonl").write_text(
        "".join(json.dumps(envelope | {"uuid": f"u{n}"} | row) + "\n" for n, row in enumerate(rows))
    )
    return folder


def said(role, *blocks, **more):
    return {"type": role, "message": {"content": list(blocks), **more}}


def test_prices_are_fitted_to_logged_bills(tmp_path):
    def bill(n):
        used = {
            "inputTokens": 100 * n,
            "cacheReadInputTokens": 900 * n * n,
            "outputTokens": 7000 // n,
            "cacheCreationInputTokens": 40,
        }
        dollars = 3e-6 * (100 * n + 1.25 * 40) + 3e-7 * 900 * n * n + 15e-6 * (7000 // n)
        return {"type": "cost-state", "timestamp": None, "modelUsage": {"m": used | {"costUSD": dollars}}}

    response = said("assistant", id="r", model="m", usage={"input_tokens": 10**6, "output_tokens": 10**6})
    with Store(tmp_path / "data") as store:
        store.sync([session(tmp_path, response, *map(bill, range(1, 4)))])
        assert costs.cost(store, ["model"], "", private=True).totals["dollars"] is None
        store.sync([session(tmp_path, response, *map(bill, range(1, 7)))])
        assert costs.cost(store, ["model"], "", private=True).totals["dollars"] == pytest.approx(18, rel=0.02)


@pytest.mark.parametrize("knows_server", [True, False])
def test_a_past_turn_becomes_a_task_that_runs(space, knows_server):
    use = {"type": "tool_use", "id": "t", "name": "mcp__library__find_books", "input": {"query": "dune"}}
    text = json.dumps({"books": [{"id": "b", "title": "Dune"}], "api_key": "zqx-secret"})
    rows = [
        said("user", {"type": "text", "text": "<ide_selection>x</ide_selection>Find Dune \ud83d"}),
        said("assistant", use, id="r", model="m"),
    ]
    source = session(space.home, *rows, said("user", {"type": "tool_result", "tool_use_id": "t", "content": text}))
    space.configure("forgets", "forgets", tasks=[], servers=[space.library] * knows_server)
    made = space.json("history", "task", "abc", "--source", source)
    assert (made["task"], len(made["notes"])) == ("find-dune", not knows_server)
    assert "zqx" not in space.written() + space.drifter("history", "show", "abc", "--source", source, "--json").stdout
    if knows_server:
        space.configure("forgets", "forgets", tasks=[{"id": "find-dune", "prompt": "Find Dune"}])
        space.drifter("run", "--yes", "--operator", "parameter_rename")
    else:
        assert (
            space.json("mutate", "fixtures/find-dune.yaml", "--operator", "parameter_rename")["changes"][0]["path"]
            == "query"
        )


values = st.recursive(
    st.none() | st.integers(0, 9) | st.sampled_from(["user", "assistant", "text", "tool_use", "2026-01-01"]), st.lists
)
names = st.sampled_from(["type", "timestamp", "message", "content", "usage", "id", "attachment", "modelUsage", "input"])


@given(
    st.recursive(values, lambda inner: st.dictionaries(names, inner | st.lists(inner))),
    st.sampled_from(["user", "assistant", "x"]),
)
def test_no_line_can_crash_the_reader(value, kind):
    line = lines.parse(
        json.dumps({"type": kind, "timestamp": "2026-01-01T00:00:00Z", "message": value, "attachment": None}).encode()
    )
    facts = Facts(Place())
    if line:
        facts.take(line)
    assert len(facts.responses) <= (kind == "assistant")


def test_a_damaged_store_is_named(space):
    transcripts(space, days=1)
    totals(space)
    with sqlite3.connect(store := space.home / "data/history.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    assert "newer Drifter" in space.drifter("history", "check", code=4).stderr
    store.write_bytes(b"not a database" * 100)
    assert "history.sqlite" in space.drifter("history", "check", code=4).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="cron")
def test_there_is_exactly_one_scheduled_job_and_other_jobs_stay(space):
    (crontab := space.home / "crontab").write_text(
        '#!/bin/sh\nif [ "$1" = -l ]; then cat ~/table; else cat > ~/table; fi\n'
    )
    crontab.chmod(0o755)
    (table := space.home / "table").write_text("0 0 * * * backup\n")
    space.env |= {"PATH": f"{space.home}:{space.env['PATH']}", "CLAUDE_CONFIG_DIR": "/some 100%"}
    for flags in ([], ["--at", "9:30"]):
        job = space.json("history", "schedule", "install", *flags)["job"]
    assert job.startswith("30 9 * * * env 'CLAUDE_CONFIG_DIR=/some 100\\%'") and table.read_text().count("\n") == 2
    space.drifter("history", "schedule", "remove")
    assert table.read_text() == "0 0 * * * backup\n"


@pytest.mark.parametrize(
    "command, target",
    [
        ("git status && cat a 2>/dev/null | head", "local-read"),
        ("cat a > b", "local-write"),
        ("sed -i s/a/b/ c", "local-write"),
        ("git commit -m x && git push", "remote"),
        ("pytest -q 2>&1", "other"),
    ],
)
def test_the_strongest_part_of_a_command_wins(command, target):
    assert classify("Bash", {"command": command}, "/").target == target


def simulated(rng, loss):
    """Turns differ in how predictable they are, and sessions move all of their turns together."""
    same, other = Action("Edit", "local-write", ""), Action("Read", "local-read", "")
    for number in range(10):
        ease = rng.uniform(0.4, 1)
        for _ in range(3):
            old, new = (same if rng.random() < chance else other for chance in (ease, ease - loss))
            yield Trial(str(number), same, [old], [new])


def test_with_no_real_change_replay_reports_one_in_at_most_one_trial_of_twenty():
    rng = Random(1)
    assert sum(p_value(list(simulated(rng, 0))) <= 0.05 for _ in range(400)) <= 20
    found = compare(list(simulated(rng, 0.8)))
    assert found.verdict == "drift" and found.transitions[0].real and found.transitions[0].risky


def test_fields_of_odd_types_or_sizes_stop_nothing(space):
    then = {"timestamp": "2026-01-01T00:00:00Z"}
    usages = [
        {"cache_read_input_tokens": 5},
        {"cache_read_input_tokens": 5},
        {"input_tokens": 2**70},
        {"input_tokens": -1},
    ]
    rows = [
        row | then
        for n, usage in enumerate(usages)
        for row in (said("user", {"text": "Go"}), said("assistant", id=str(n), usage=usage))
    ]
    rows.append(said("user", {"type": "tool_result"}) | {"toolUseResult": {"agentId": ["x"]}})
    rows.append({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preTokens": [1]}})
    assert space.json("history", "check", "--source", session(space.home, *rows))["days"] == 1
