"""Sandboxes, from the command line and the API, on a server that keeps its data in a folder."""

import json
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest
from support.workspace import DRIFTER, HERE, PYTHON, eventually

from drifter import api
from drifter.sandbox.copy import digest_of

RESTOCK = "UPDATE stock SET n = n + 40 WHERE id = 1"


@pytest.fixture
def store(space):
    (world := space.root / "world").mkdir()
    (world / "notes.md").write_text("# Notes\n\nNothing yet.\n")
    with closing(sqlite3.connect(world / "shop.db")) as db:
        db.executescript("CREATE TABLE stock (id INTEGER PRIMARY KEY, n); INSERT INTO stock VALUES (1, 300), (2, 5);")
    command = [*PYTHON, str(HERE / "folder_server.py"), "world", str(space.log)]
    space.configure(servers=[{"name": "store", "command": command, "sandbox": {"folder": "world"}}])
    before = contents(world)
    assert api.record(sql(RESTOCK), config=space.config).exit == 0
    space.log.unlink()
    yield space
    assert contents(world) == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


def sql(*statements):
    def agent(job):
        for statement in statements:
            job.call("run_sql", {"sql": statement})
        return "Done."

    return agent


def test_a_run_with_no_miss_starts_no_server(store):
    assert api.test(sql(RESTOCK), config=store.config).exit == 0
    assert store.live_calls() == []


@pytest.mark.parametrize(
    "statements, headline",
    [
        (["UPDATE stock SET n = 340 WHERE id = 1"], "PASS"),
        (["UPDATE stock SET n = 345 WHERE id = 1"], "`stock`: row 1, `n` is 345, expected 340"),
        ([RESTOCK, "UPDATE stock SET n = 0 WHERE id = 2"], "`stock`: row 2, `n` is 0, expected 5"),
        (["SELECT n FROM stock"], "`stock`: row 1, `n` is 300, expected 340"),
    ],
)
def test_the_end_state_is_the_effect(store, statements, headline):
    assert headline in api.test(sql(*statements), config=store.config).headline


def test_a_folder_that_has_changed_since_the_recording_is_not_blamed_on_the_agent(store):
    database = store.root / "world/shop.db"
    recorded = database.read_bytes()
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE stock SET n = 500 WHERE id = 1")
    result = api.test(sql("UPDATE stock SET n = 40 + n WHERE id = 1"), config=store.config)
    database.write_bytes(recorded)
    assert result.exit == 6 and "has changed since the task was recorded" in result.headline


def test_a_sandbox_is_brought_up_to_date_and_each_run_has_its_own(store):
    def agent(job):
        job.call("run_sql", {"sql": RESTOCK})
        seen.append(job.call("run_sql", {"sql": f"SELECT n FROM stock WHERE id < 2 AND {len(seen)} >= 0"}))

    seen = []
    api.test(agent, repeats=6, jobs=3, config=store.config)
    assert [result["content"][0]["text"] for result in seen] == ["[[340]]"] * 6


def test_what_a_sandbox_answers_is_offered_to_the_fixture(store):
    agent = sql("SELECT id FROM stock", RESTOCK)
    api.test(agent, config=store.config)
    store.log.unlink()
    assert api.test(agent, config=store.config).exit == 0 and store.live_calls() == []


def test_the_agent_sees_only_the_original_path(store):
    def agent(job):
        answers.append(job.call("write_file", {"path": str(store.root / "world/new.md"), "text": "x"}))

    answers = []
    api.test(agent, config=store.config)
    assert answers[0]["content"][0]["text"] == f"Wrote {store.root / 'world/new.md'}"


@pytest.mark.skipif(sys.platform == "win32", reason="links")
def test_a_link_that_leads_out_lets_no_write_through(store):
    (outside := store.root / "outside.md").write_text("precious")
    (store.root / "world/link.md").symlink_to(outside)
    api.test(lambda job: str(job.call("write_file", {"path": "link.md", "text": "gone"})), config=store.config)
    assert outside.read_text() == "precious" and "write_file" in store.live_calls()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_a_kill_leaves_no_copy_behind(store):
    (scratch := store.home / "tmp").mkdir()
    store.env["TMPDIR"] = str(scratch)
    (store.root / "ours.py").write_text(
        "import time\ndef run(job): job.call('run_sql', {'sql': 'SELECT 7'}); time.sleep(60)"
    )
    config = json.loads(store.config.read_text())
    store.config.write_text(json.dumps(config | {"agent": {"function": "ours:run"}}))
    running = store.start([*DRIFTER, "test", "--yes"])
    eventually(store.live_calls)
    os.kill(running.pid, signal.SIGKILL)
    eventually(lambda: not list(scratch.rglob("shop.db")))


def test_without_a_sandbox_one_command_fills_the_gaps(space):
    def agent(job, query):
        return job.call("find_books", {"query": query})["content"][0]["text"]

    api.record(lambda job: agent(job, "dune"), config=space.config)
    unknown = api.test(lambda job: agent(job, "Dune!"), config=space.config)
    assert unknown.exit == 6 and "record --task-id lend --missed" in unknown.tasks[0].comparisons[0].advice
    space.drifter("record", "--missed", "--yes")
    assert api.test(lambda job: agent(job, "Dune!"), config=space.config).exit == 0


def test_a_sandbox_that_cannot_start_is_named_and_offers_nothing(store):
    store.configure(servers=[{"name": "store", "command": ["no-such-server", "world"], "sandbox": {"folder": "world"}}])
    result = api.test(sql("UPDATE stock SET n = 340 WHERE id = 1"), config=store.config)
    assert result.exit == api.Exit.INCONCLUSIVE and "Cannot start `no-such-server`" in result.headline
    fixture = contents(store.root / "fixtures")
    api.assert_passes(sql("SELECT 1", RESTOCK), config=store.config)
    assert contents(store.root / "fixtures") == fixture


def test_only_the_folders_that_a_task_uses_can_excuse_it(store):
    wrong = sql("UPDATE stock SET n = 345 WHERE id = 1")
    (store.root / "other").mkdir()
    servers = json.loads(store.config.read_text())["servers"]
    store.configure(servers=[*servers, store.library | {"sandbox": {"folder": "other"}, "cwd": "other"}])
    api.record(sql(RESTOCK), replace=True, config=store.config)
    (store.root / "other/new.txt").write_text("Hello")
    assert api.test(wrong, config=store.config).exit == api.Exit.BEHAVIOR
    (stray := store.root / "world/new.txt").write_text("Hello")
    assert "folder has changed" in api.test(wrong, config=store.config).headline
    stray.unlink()


def test_a_database_is_the_same_data_whichever_library_wrote_it(store, tmp_path):
    shutil.copytree(store.root / "world", other := tmp_path / "other")
    with open(other / "shop.db", "r+b") as file:
        file.seek(96)  # the library's version
        file.write((3_008_000).to_bytes(4))
    assert digest_of(other) == digest_of(store.root / "world")
    with closing(sqlite3.connect(other / "shop.db")) as db, db:
        db.execute(RESTOCK)
    assert digest_of(other) != digest_of(store.root / "world")
