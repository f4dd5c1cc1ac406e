"""Every version of every stored format opens whole. A sample never changes: a new version gets a new folder."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from support.transcripts import session, typed, used
from support.workspace import ROOT

from drifter.base import yamlfile
from drifter.base.values import leaves
from drifter.corpus.files import read_corpus
from drifter.fixture.reading import read_fixture
from drifter.fixture.store import save
from drifter.trace.model import text_result

SAMPLES = ROOT / "tests/samples/v1"


def test_the_corpus():
    corpus = read_corpus([SAMPLES / "corpus.jsonl"])
    assert [call.name for call in corpus.sessions[0].calls] == ["find_books", "lend_book", "get_loan"]
    assert corpus.problems == []


def test_a_fixture_of_version_1_loses_nothing_when_it_is_saved_anew(tmp_path):
    old = read_fixture(SAMPLES / "fixture.yaml")
    assert [call.name for call in old.recordings[0].calls] == ["find_books", "lend_book", "get_loan"]
    save(tmp_path / "lend.yaml", old)
    assert read_fixture(tmp_path / "lend.yaml") == old


def test_a_result(space):
    stored = dict(leaves(json.loads((SAMPLES / "result.json").read_bytes())))
    assert stored.items() <= dict(leaves(space.json("report", SAMPLES / "result.json", code=1))).items()


def test_an_interrupted_experiment(space):
    shutil.copytree(SAMPLES / "interrupted", space.root / ".drifter/experiments/one")
    assert space.json("report", code=6)["tasks"][0]["comparisons"][0]["behavior"]["baseline"] == {"hits": 3, "runs": 3}


def test_a_golden_cycle(space):
    shutil.copytree(SAMPLES / "watch", space.root / ".drifter/watch")
    (space.root / "fixtures").mkdir()
    shutil.copy(SAMPLES / "fixture.yaml", space.root / "fixtures/lend.yaml")
    space.env["DRIFTER_KEY"] = "sample"
    found = space.json("watch", "--yes", "--repeats", 2)
    assert (found["cycle"], found["golden"]) == (2, [1])
    assert [track["values"] for track in found["tracks"] if track["signal"] == "on course"] == [[1, 1]]


def test_the_history(space):
    space.env["DRIFTER_DATA_DIR"] = str(space.home)
    with contextlib.closing(sqlite3.connect(space.home / "history.sqlite")) as db:
        db.executescript((SAMPLES / "history.sql").read_text(encoding="utf-8"))
    totals = space.json("history", "report", "--all")["totals"]
    assert (totals["responses"], totals["tool_calls"], totals["tokens"]["output"]) == (18, 18, 5192)
    assert [one["kind"] for one in space.json("history", "status")["incidents"]] == ["tool-errors"]


def test_a_wired_client(space):
    shutil.copy(SAMPLES / "wired.json", client := space.root / ".mcp.json")
    space.drifter("init", "--unwire", "--yes")
    assert json.loads(client.read_text())["mcpServers"] == {
        "db": {"command": "db-server", "args": ["--port", "5432"]},
        "web": {"type": "http", "url": "https://mcp.example.com/mcp", "headers": {"X-Team": "a"}},
    }


@pytest.mark.parametrize(
    "sample, place, command",
    [
        ("fixture.yaml", "fixtures/lend.yaml", "run"),
        ("result.json", ".drifter/experiments/one/plan.json", "report"),
        ("watch/cycle-000001.json", ".drifter/watch/cycle-000001.json", "watch report"),
    ],
)
def test_a_newer_format_asks_for_an_upgrade(space, sample, place, command):
    (path := space.root / place).parent.mkdir(parents=True)
    path.write_bytes((SAMPLES / sample).read_bytes().replace(b"1", b"9", 1))
    assert "newer Drifter" in space.drifter(*command.split(), code=4).stderr


def test_a_large_fixture_is_json_and_reads_back_the_same(tmp_path):
    fixture = read_fixture(SAMPLES / "fixture.yaml")
    fixture.recordings[0].calls[0].result = text_result('[{"tool": 1},{"tool": "é\\n"}]' * 50_000)
    save(path := tmp_path / "large.yaml", fixture)
    assert read_fixture(path) == fixture and yamlfile.read(path) == [json.loads(path.read_bytes())]


def test_a_migrated_history_reads_its_transcripts_again_and_counts_nothing_twice(space):
    space.env["DRIFTER_DATA_DIR"] = str(space.home)
    source = session(space.home / "claude", typed("Go"), *used("t", "Bash", {}, "No space left", failed=True))
    path = source / "projects/abc123.jsonl"
    stamp = f"{path.stat().st_size}/{path.stat().st_mtime_ns}"
    with contextlib.closing(sqlite3.connect(space.home / "history.sqlite")) as db, db:
        db.executescript((SAMPLES / "history.sql").read_text(encoding="utf-8"))
        db.execute("INSERT INTO outcomes VALUES ('t', 'error', NULL, NULL)")
        db.execute(
            "INSERT INTO responses (id, session, day, model, project) VALUES ('r-t', 's', '2026-12-01', 'm', '')"
        )
        db.execute("INSERT INTO files VALUES (?, ?, 0, 9, 3, 0, 1, 'abc123', 1, '{}')", (str(path.resolve()), stamp))
    assert space.json("history", "report", "--all", "--source", source)["totals"]["responses"] == 19
    with contextlib.closing(sqlite3.connect(space.home / "history.sqlite")) as db:
        assert db.execute("SELECT DISTINCT client FROM responses").fetchall() == [("claude-code",)]
        assert db.execute("SELECT cause FROM outcomes WHERE id = 't'").fetchone()[0]
