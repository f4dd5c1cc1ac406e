import json
from datetime import timedelta

import pytest
from support.transcripts import START, TODAY, replied, session, transcripts, typed, used

from drifter.history.figures import costs
from drifter.history.figures.lenses import lenses
from drifter.history.figures.prices import list_prices
from drifter.history.figures.selection import Selection
from drifter.history.store import Store
from drifter.history.sync import sync


def test_every_view_has_rows_and_findings_point_at_their_turns(space):
    transcripts(space, days=6)
    for lens in lenses(space.home):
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


def bill(dollars, tokens, model="m", start=1000):
    used = {model: {"inputTokens": tokens, "costUSD": dollars}}
    return {"type": "cost-state", "timestamp": None, "startTime": start, "modelUsage": used}


def dollars(folder, view="session"):
    with Store(folder / "data") as store:
        sync(store, [folder])
        found = costs.cost(store, view, Selection(), private=True)
    return {label: (spent and round(spent, 6), basis) for label, _, _, spent, basis in found.sheets[0].rows}, found


def test_a_bill_counts_once_across_a_resume_and_a_fork(tmp_path):
    first, second, third = (replied(name, input_tokens=100) for name in "abc")
    session(tmp_path, first, bill(1, 100), second, bill(3, 200), name="parent")
    session(tmp_path, first, third, bill(8, 200), name="tine")
    assert dollars(tmp_path)[0] == {"parent": (3, "billed"), "tine": (7, "billed")}


def test_what_only_the_bill_shows_is_counted_and_what_came_after_it_is_estimated(tmp_path):
    rows = replied("a", input_tokens=100), bill(1, 100), bill(0.5, 9, "titles"), replied("b", input_tokens=50)
    session(tmp_path, *rows)
    session(tmp_path, replied("c", input_tokens=300), name="unbilled")
    assert dollars(tmp_path, "model")[0] == {"m": (4.5, "part estimate"), "titles": (0.5, "billed")}


def test_a_model_with_no_price_withholds_only_its_own_dollars(tmp_path):
    cached = {"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    session(
        tmp_path, replied("a", model="claude-haiku-4-5", output_tokens=1000, **cached), replied("b", input_tokens=9)
    )
    rows, found = dollars(tmp_path, "model")
    assert rows == {"claude-haiku-4-5": (0.005 + 0.0025 + 0.002, "estimate"), "m": (None, "")}
    assert "`m`" in found.withheld[0]


def test_a_large_prompt_is_priced_in_its_tier():
    small, large = (list_prices("claude-sonnet-4-5", "2026-01-01", size).input for size in (192_001, 200_001))
    assert (small, large) == (3e-6, 6e-6)


def test_errors_are_grouped_by_cause_and_quoted_without_their_secrets(space):
    def failing(name, text):
        return used(name, "Bash", {"command": f"python3 - <<EOF\nprint({name})\nEOF"}, text, failed=True)

    for number in range(3):
        denied = failing(f"{number}1", f"Exit code 1\nError: 403 for /orders/{number}, password=hunter2hunter{number}")
        session(space.home, typed("Go"), *denied, *failing(f"{number}2", "No space left"), name=f"s{number}")
    session(space.home, typed("Go"), *failing("9", "Error: 404 for /orders/9, password=hunter2hunter9"), name="s9")
    errors = space.json("history", "lens", "errors", "--source", space.home)["errors"]
    assert sorted((row["error"][:10], row["times"]) for row in errors) == [
        ("Error: 403", 3),
        ("Error: 404", 1),
        ("No space l", 3),
    ]
    assert "hunter" not in str(errors)
    (row,) = space.json("history", "lens", "rewrites")["rewrites"]
    assert row["command"].startswith("python3 - <<EOF print(") and row["sessions"] == 4


def test_a_lens_of_the_users_own_reads_and_cannot_write(space):
    session(space.home, typed("Go"), *used("t", "Bash", {"command": "make all"}))
    space.env["DRIFTER_DATA_DIR"] = str(space.home / "data")
    (space.home / "data/lenses").mkdir(parents=True)
    query = "\ufeff-- shell commands\r\nSELECT id AS command, session, time FROM calls WHERE act = 'shell';\r\n"
    (space.home / "data/lenses/shell.sql").write_bytes(query.encode())
    assert {"lens": "shell", "shows": "shell commands"} in space.json("history", "lens")["lenses"]
    found = space.json("history", "lens", "shell", "--source", space.home)["shell"]
    assert found == [{"command": "make all", "session": "abc123", "turn": "abc123-u"}]
    for harm in ("DELETE FROM main.calls", "ATTACH 'other.db' AS other", "SELECT nothing"):
        (space.root / "bad.sql").write_text(harm)
        assert "bad.sql" in space.drifter("history", "lens", "bad.sql", code=4).stderr
    assert space.json("history", "lens", "shell")["shell"] == found


def test_quota_sets_dollars_against_points_and_tells_of_use_elsewhere(space):
    space.env["DRIFTER_DATA_DIR"] = str(space.home / "data")
    assert "status --stdin" in space.drifter("history", "quota", "--source", session(space.home), code=6).stdout

    def line(minute, kind, **payload):
        return json.dumps({"timestamp": f"{TODAY}T00:{minute:02}:00Z", "type": kind, "payload": payload}) + "\n"

    def limit(minute, used):
        weekly = {"used_percent": used, "window_minutes": 10_080, "resets_at": 5}
        return line(minute, "event_msg", type="token_count", rate_limits={"secondary": weekly})

    usage = {"input_tokens": 80_000, "output_tokens": 10_000}
    spent = line(2, "token_usage_record", response_id="r", model="gpt-5-codex", usage=usage)
    lines = line(0, "session_meta", id="s"), limit(1, 10), spent, limit(3, 14), limit(30, 21)
    (space.home / "projects/rollout-1.jsonl").write_text("".join(lines))
    (sheet,) = space.json("history", "quota", "--source", space.home)["sheets"]
    assert sheet["rows"][-1] == ["in all", 4, pytest.approx(0.2), pytest.approx(0.05), 7]

    for text in ("not json", *(json.dumps({"rate_limits": {"seven_day": {"used_percentage": n}}}) for n in (1, 1, 3))):
        assert space.drifter("history", "status", "--stdin", stdin=text).stdout == ""
    assert "claude-code: 2 points went" in space.drifter("history", "quota").stdout
