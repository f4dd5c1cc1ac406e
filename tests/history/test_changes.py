import itertools
import json
from datetime import timedelta
from random import Random

import pytest
from support.make_transcripts import generate
from support.transcripts import ONSET, START, TODAY, blocks, checked, rewrite, session, transcripts, typed, used
from support.workspace import PYTHON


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
    assert space.json("history", "check")["open"] == []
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
    assert "tool-errors" in [one["kind"] for one in space.json("history", "check", "--dry-run", code=1)["alerts"]]


def test_a_change_of_format_is_said_to_blind_it(space):
    transcripts(space)
    for path in (space.home / "claude").rglob("*.jsonl"):
        if b'"2.1.204"' in (data := path.read_bytes()):
            path.write_bytes(data.replace(b"cache_read_input_tokens", b"cacheRead"))
    assert "no longer logs cache counts" in str(space.json("history", "check", code=1)["alerts"])
    assert "no longer logs cache counts" in str(space.json("history", "check", code=6)["doubts"])


def small_server(when_late):
    """The few calls to Write go to a server instead, and `when_late` changes them and their results."""
    calls = set()

    def edit(line, late):
        for block in blocks(line):
            if block.get("name") == "Write":
                block["name"] = "mcp__jira__search"
                calls.add(block["id"])
            if late and (block.get("id") in calls or block.get("tool_use_id") in calls):
                block |= when_late

    return edit


def one_tool(change):
    calls = set()

    def edit(line, late):
        for block in blocks(line):
            if block.get("name") == "mcp__tracker__get_issue":
                calls.add(block["id"])
            if late and (block.get("id") in calls or block.get("tool_use_id") in calls):
                block |= change

    return edit


def approvals(line, late):
    for block in blocks(line):
        if late and block["type"] == "tool_result" and Random(block["tool_use_id"]).random() < 0.4:
            block |= {"is_error": True, "content": "This command requires approval"}


def output(line, late):
    if late and "usage" in line.get("message", {}):
        line["message"]["usage"]["output_tokens"] *= 3


def cache_fault(line, late):
    usage = line.get("message", {}).get("usage")
    if late and usage and Random(line["message"]["id"]).random() < 0.2:
        usage["cache_creation_input_tokens"] += usage["cache_read_input_tokens"]
        usage["cache_read_input_tokens"] = 0


@pytest.mark.parametrize(
    "edit, wanted",
    [
        (small_server({"is_error": True, "content": "401 Unauthorized"}), {("server-errors", "jira", "")}),
        (small_server({"name": "Write"}), {("server-unused", "jira", "")}),
        (
            one_tool({"is_error": True}),
            {("server-errors", "tracker", "")},
        ),
        (one_tool({"name": "Read"}), {("server-tool-unused", "tracker", "get_issue")}),
        (approvals, {("approvals", "", "")}),
        (output, {("output-change", "claude-opus-4-7", "")}),
        (cache_fault, {("loop-cache-misses", "subagents", ""), ("loop-cache-misses", "the main thread", "")}),
    ],
)
def test_what_is_planted_is_named_and_dated(space, edit, wanted):
    transcripts(space)
    rewrite(space.home / "claude", edit)
    alerts = {(one.kind, one.scope, one.key): one.since for one in checked(space.home).alerts}
    assert wanted <= alerts.keys()
    assert all(str(ONSET - timedelta(2)) <= alerts[one] <= str(ONSET + timedelta(2)) for one in wanted)
    assert {kind for kind, _, _ in alerts.keys() - wanted} <= {"tool-errors", "cache-misses"}


def test_an_alert_on_a_server_leads_to_its_error_and_to_a_task(space):
    transcripts(space)
    rewrite(space.home / "claude", small_server({"is_error": True, "content": "401 Unauthorized"}))
    alerts = space.json("history", "check", "--html", "page.html", code=1)["alerts"]
    (alert,) = (one for one in alerts if one["scope"] == "jira")
    show, task = (text.split("`")[1].split()[1:] for text in alert["details"])
    assert "401 Unauthorized" in space.drifter(*show).stdout
    assert "drifter verify" in space.drifter(*task).stdout
    space.drifter("history", "report", "--html", "report.html")
    for name in ("page.html", "report.html"):
        page = (space.root / name).read_text("utf-8")
        assert (
            page.index("server-errors")
            < page.index("<svg", page.index("server-errors"))
            < (page + "<table").index("<table")
        )
    assert "What the columns mean" in page


def test_a_server_that_never_worked_is_told_of_within_the_day_and_only_once(tmp_path):
    for number in range(3):
        calls = (used(f"{number}-{n}", "mcp__jira__search", {}, "401", failed=True) for n in range(4))
        session(tmp_path / "claude", typed("Go"), *itertools.chain(*calls), name=f"s{number}")
    assert [one.text for one in checked(tmp_path).alerts] == ["the last 12 calls to `jira` all failed, in 3 sessions"]
    assert (checked(tmp_path).alerts, len(checked(tmp_path, TODAY + timedelta(1)).open)) == ([], 1)
    session(tmp_path / "claude", *used("ok", "mcp__jira__search", {}), name="later", day=TODAY + timedelta(1))
    assert checked(tmp_path, TODAY + timedelta(1)).open == []


def test_scripted_sessions_are_followed_apart_from_typed_ones(space):
    def scripted_at_half_the_cache(line, late):
        if late and line.get("sessionId", "")[:1] < "8":
            line["entrypoint"] = "sdk-cli"
            cache_fault(line, late)

    transcripts(space)
    rewrite(space.home / "claude", scripted_at_half_the_cache)
    assert checked(space.home).alerts == []

    generate(space.root / "claude", 26, None, 8, START, 4, "tool-errors", 18, "/home/dev")
    rewrite(space.root / "claude", lambda line, late: line.update(entrypoint="sdk-cli"))
    assert ("tool-errors", True) in [(one.kind, one.script) for one in checked(space.root).alerts]


def test_too_little_is_no_all_clear(space):
    transcripts(space, days=4)
    assert "it takes six" in space.drifter("history", "check", "--quiet", code=6).stdout


def test_a_history_that_is_largely_unreadable_is_no_all_clear(space):
    transcripts(space)
    for path in (space.home / "claude").rglob("*.jsonl"):
        path.write_bytes(
            path.read_bytes().replace(b'"is_error":false', b'"is_error":"no"').replace(b'"text":"the', b'"text":the')
        )
    found = checked(space.home)
    assert "lines could not be read" in str(found.gaps + found.doubts)
    for number in range(40):
        (space.home / f"claude/projects/rollout-{number}.jsonl.zst").touch()
    assert "compressed" in str(space.json("history", "check", code=6)["doubts"])


def test_a_cache_fault_is_warned_of_before_its_first_day_ends(space):
    transcripts(space)
    assert checked(space.home, ONSET).warnings == []
    rewrite(space.home / "claude", cache_fault)
    for path in (space.home / "claude").rglob("*.jsonl"):
        kept = [
            text for text in path.read_text().splitlines() if json.loads(text).get("timestamp", "")[:10] <= str(ONSET)
        ]
        path.write_text("".join(f"{text}\n" for text in kept))
    (space.home / "data/history.sqlite").unlink()
    found = checked(space.home, ONSET)
    assert (found.alerts, found.exit) == ([], 6)
    assert ("loop-cache-misses", str(ONSET)) in [(one.kind, one.since) for one in found.warnings]


def test_an_alert_that_the_command_did_not_take_is_tried_again(space):
    transcripts(space, "hook-failures")
    assert "try 1 notice again" in space.drifter("history", "check", "--no-digest", "--exec", "exit 1", code=1).stderr
    hook = f""""{PYTHON[0]}" -c "import os; open('told', 'a').write(os.environ['DRIFTER_KIND'])\""""
    for _ in range(2):
        space.drifter("history", "check", "--no-digest", "--exec", hook)
    assert (space.root / "told").read_text() == "hook-failures"


def test_calibration_finds_large_changes_sooner_than_small_ones(space):
    transcripts(space)
    found = space.json("history", "calibrate")
    sizes = {one["kind"]: one["smallest"] for one in found["checks"]}
    assert found["alerts"] == 0
    assert 0.05 <= sizes["tool-errors"][1] <= sizes["tool-errors"][0] <= 0.3
    assert sizes["thinking-drop"][1] > sizes["tool-errors"][1]
    assert all(one["median_turns"] < 300 for one in found["warnings"] if one["kind"] == "loop-cache-misses")
