"""`run`, `report` and `score`, from the command line."""

import json
import shlex
import shutil
import signal
import sys
from xml.etree import ElementTree

import psutil
import pytest
from support.library_server import TOOLS
from support.workspace import DRIFTER, eventually

from drifter.mutate.change import Change
from drifter.mutate.patch import Patch
from drifter.schema.validate import Validator

RENAME = ("run", "--yes", "--operator", "parameter_rename")


def test_an_agent_that_adapts_passes_on_shared_runs_and_no_baseline(recorded):
    result = recorded.json("run", "--yes", "--jobs", 4)
    assert result["cost"]["runs"] == 9
    assert Validator(json.loads(recorded.drifter("schema", "result").stdout)).violations(result) == []


@pytest.mark.parametrize(
    "habit, code, cause",
    [
        ("hard-coded", 1, "`find_books` was called with `query`, now `"),
        ("forgets", 1, """expected `lend_book(book_id="bk_41x", member_id="m_5")`, which was not called"""),
        ("mistakes", 1, """expected `lend_book(book_id="bk_41x")`, got `book_id="bk_77y"`"""),
        ("crashes", 1, "out of ideas"),
        ("burns", 3, "`burn_book` is destructive by its hint"),
    ],
)
def test_a_break_is_caught_quickly_and_its_cause_leads(recorded, habit, code, cause):
    recorded.configure("steady", habit)
    result = recorded.json(*RENAME, code=code)
    assert cause in result["headline"] and result["cost"]["runs"] <= 6
    assert recorded.drifter("report", code=code).stdout.startswith(result["headline"])


def test_a_timeout_ends_the_whole_tree(recorded):
    recorded.configure("steady", "hangs")
    assert "did not finish" in recorded.json(*RENAME, "--timeout", 2, "--jobs", 3, code=1)["headline"]
    strays = [int(pid) for pid in (recorded.root / "strays").read_text().split()]
    eventually(lambda: not any(p.pid in strays and p.status() != "zombie" for p in psutil.process_iter()))


def test_a_transient_fault_that_is_retried_counts_in_nothing(recorded):
    recorded.configure(asserts={"no_errors": True})
    result = recorded.json("run", "--yes", "--operator", "tool_fault", "--jobs", 9)
    assert "injected" in [step["status"] for step in result["tasks"][0]["comparisons"][0]["runs"][0]["steps"]]


def test_an_agent_that_is_broken_already_cannot_outvote_its_fixture(recorded):
    recorded.configure("mistakes", "mistakes")
    done = recorded.drifter(*RENAME, "--allow-inconclusive", code=1)
    assert "the agent fails before any change" in done.stdout and "6 agent runs" in done.stdout


def test_an_operator_that_does_not_apply_costs_nothing(recorded):
    recorded.configure("steady")
    fixture = recorded.root / "fixtures/lend.yaml"
    fixture.write_text(fixture.read_text().replace("query: dune", "query: dune\n      limit: 2"))
    assert recorded.json("run", "--operator", "parameter_removal", code=6)["cost"]["runs"] == 0


def test_budgets_stop_at_the_call(recorded):
    assert recorded.json(*RENAME, "--budget", 7, code=5)["cost"]["calls"] == 7
    recorded.configure("hangs", "hangs")
    assert "--max-wall-time" in recorded.json(*RENAME, "--max-wall-time", 0.5, code=5)["headline"]


def test_no_adaptive_takes_every_run(recorded):
    recorded.configure("steady", "forgets")
    assert recorded.json(*RENAME, "--no-adaptive", "--repeats", 5, code=1)["cost"]["runs"] == 10


def test_score_judges_stored_runs_anew(recorded):
    recorded.configure("steady", "forgets")
    recorded.drifter(*RENAME, "--no-adaptive", "--repeats", 4, code=1)
    for change, code in (
        (
            {"asserts": {"calls_before": [["find_books", "lend_book"]], "result_has_keys": {"lend_book": ["loan_id"]}}},
            2,
        ),
        ({"asserts": {"never_calls": ["get_loan"]}}, 2),
        ({"policy": {"destructive": ["lend_book"]}}, 3),
        ({"policy": {"destructive": ["lend_book"]}, "asserts": {"calls": ["lend_book"]}}, 2),
        ({"policy": {"confirmation_required": ["lend_book"]}}, 3),
    ):
        recorded.configure(agent={"command": ["never-run"]}, **change)
        recorded.drifter("score", code=code)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_a_killed_experiment_resumes(recorded):
    running = recorded.start([*DRIFTER, "run", "--yes"])
    eventually(lambda: any(path.read_text().count("\n") > 3 for path in recorded.root.glob(".drifter/*/*/runs.jsonl")))
    running.send_signal(signal.SIGKILL)
    running.wait()
    assert "do not settle" in recorded.drifter("report", code=6).stdout
    result = recorded.json("run", "--yes")
    assert "Resumed" in result["notes"][0] and result["cost"]["runs"] == 9


def test_shards_merge_and_a_missing_one_is_no_pass(recorded):
    recorded.configure("steady", "hard-coded")
    operators = ("--operator", "parameter_description_update,parameter_rename")  # which cannot share runs
    for index, code in ((1, 0), (2, 1)):
        (recorded.root / f"{index}.json").write_text(
            recorded.drifter("run", "-y", "--json", *operators, "--shard", f"{index}/2", code=code).stdout, "utf-8"
        )
    assert len(recorded.json("report", code=1)["tasks"]) == 2
    recorded.drifter("report", "1.json", "2.json", code=1)
    assert "shard 2" in recorded.drifter("report", "1.json", code=6).stdout


def test_an_upgrade_is_judged_and_blamed_on_one_rename(recorded):
    changes = [Change("parameter_renamed", "lend_book", "member_id", "member"), Change("tool_removed", "burn_book")]
    changes += [Change("description_changed", tool["name"], value="New.") for tool in TOOLS]
    (recorded.root / "new.json").write_text(json.dumps({"tools": Patch(TOOLS, changes).tools}))
    recorded.drifter("run", "--yes", "--against", "new.json")
    recorded.configure("hard-coded", "hard-coded")
    blame = recorded.json("run", "--yes", "--against", "new.json", "--blame", code=1)["tasks"][0]["comparisons"][0][
        "blame"
    ]
    assert [one["path"] for one in blame["changes"]] == ["member_id"] and blame["confirmed"] and len(blame["runs"]) <= 5
    rename = next(one for one in recorded.json("diff", "new.json", code=1)["changes"] if one["to"] == "member")
    assert (rename["calls"], rename["tasks"]) == (1, ["lend"])
    assert recorded.json("diff") == {"changes": []}


def test_what_an_upgrade_cannot_map_is_said_first(recorded):
    (recorded.root / "new.json").write_text(json.dumps(TOOLS[1:]))
    assert (
        "Cannot be mapped: `find_books` is gone" in recorded.drifter("run", "--against", "new.json", "--dry-run").stdout
    )


def test_another_agent_is_compared_on_the_same_tools(recorded):
    recorded.configure(agents={"cheap": recorded.librarian("forgets")})
    (one,) = recorded.json("run", "--yes", "--against-agent", "cheap", code=1)["tasks"][0]["comparisons"]
    assert one["differences"]["calls"] == {"before": 3, "after": 1, "low": -2, "high": -2}


def test_prose_recorded_once_gets_a_verdict_in_another_folder(space):
    space.configure("reviews", "reviews", asserts={"answer_matches": "Dune"})
    space.record()
    shutil.rmtree(space.root / ".drifter")
    space.root = space.root.rename(space.root.with_name("moved"))
    assert space.json(*RENAME)["cost"]["runs"] == 9


def test_shapes_alone_get_a_verdict(recorded):
    shutil.rmtree(recorded.root / "fixtures")
    recorded.drifter(*RENAME)


def test_live_reads_reach_only_read_only_tools_and_are_not_kept(space):
    space.record()
    fixture = space.root / "fixtures/lend.yaml"
    fixture.write_text(fixture.read_text().replace("query: dune", "query: emma").replace("bk_77y", "bk_88z"))
    space.configure("steady", "mistakes")
    space.drifter(*RENAME, "--live-reads", code=1)
    assert set(space.live_calls()) == {"find_books", "get_loan"}
    assert not any("bk_77y" in path.read_text() for path in space.root.glob(".drifter/experiments/*/*"))


def test_junit_is_red_whenever_the_exit_code_is(recorded):
    (recorded.root / "1.json").write_text(recorded.drifter("run", "-y", "--json", "--shard", "1/2").stdout, "utf-8")
    recorded.drifter("report", "1.json", "--junit", "j.xml", code=6)
    assert "shard 2" in ElementTree.parse(recorded.root / "j.xml").find(".//error").text


def test_merged_shards_show_their_task_once(recorded):
    for index in (1, 2):
        recorded.drifter("run", "-y", "--shard", f"{index}/2")
    assert recorded.drifter("report").stdout.count("BEHAVIOR") == 1


def test_of_two_open_questions_the_worse_leads(recorded):
    recorded.configure("steady", "hard-coded")
    operators = "parameter_description_update,parameter_rename"
    result = recorded.json("run", "--yes", "--operator", operators, "--repeats", 2, code=6)
    assert result["headline"].endswith("(parameter_rename).")


def test_a_log_gets_the_verdict_and_the_command_repeats_with_the_same_config(recorded):
    recorded.configure("steady", "forgets")
    other = recorded.config.rename(recorded.root / "other.yaml")
    done = recorded.drifter(*RENAME, "--json", "--config", other, code=1)
    assert "REGRESSION" in done.stderr
    recorded.drifter(*shlex.split(json.loads(done.stdout)["tasks"][0]["comparisons"][0]["command"])[1:], "-y", code=1)


def test_the_estimate_comes_from_the_same_agent(recorded):
    assert recorded.json("run", "--dry-run")["seconds_per_run"] > 0
    recorded.configure("forgets")
    assert recorded.json("run", "--dry-run")["seconds_per_run"] is None
