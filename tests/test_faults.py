"""Whatever happens to a command that writes, nothing already stored is lost, and the next command works."""

import itertools
import shutil
import sys
import time
from datetime import date
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.make_transcripts import generate
from support.workspace import DRIFTER, ROOT

from drifter import api
from drifter.config.project import load
from drifter.corpus.files import read_corpus
from drifter.fixture.reading import read_fixture

RECORD = ["record", "--allow-writes", "--yes"]


def recordings(space):
    return len(read_fixture(space.root / "fixtures/lend.yaml").recordings)


@pytest.mark.parametrize(
    "command", [RECORD, ["run", "--yes"], ["watch", "--yes", "--golden", "--repeats", 2]], ids=lambda c: c[0]
)
def test_a_kill_at_any_moment(space, command):
    space.record()
    rng, kept = Random(0), 1
    for _ in range(8):
        process = space.start([*DRIFTER, *command])
        time.sleep(rng.uniform(0.15, 0.7))
        process.kill()
        process.wait()
        assert kept <= (kept := recordings(space))
    space.drifter(*command)


DIES_AT = """
import os, sys
from drifter.cli.main import main
left = int(sys.argv[1])
def die(event, arguments):
    global left
    if event in ("os.rename", "os.mkdir", "os.remove", "os.chmod") and (left := left - 1) < 0:
        os._exit(137)
sys.addaudithook(die)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    "command",
    ["init --force --wire --yes", "fixture approve --yes", "watch import log.jsonl --golden", "record Borrow. -y"],
)
def test_a_kill_before_each_change_to_a_file(space, command):
    space.configure("forgets")
    space.record()
    (space.root / ".mcp.json").write_text(client := '{"mcpServers": {"library": {"command": "serve"}}}')
    (space.root / "log.jsonl").write_text("".join(f'{{"cycle": "c{n}", "task": "t"}}\n' for n in range(2)))
    config, pristine = space.config.read_text(), shutil.copytree(space.root, space.home / "pristine")
    for step in itertools.count():
        shutil.rmtree(space.root)
        shutil.copytree(pristine, space.root)
        if space.start([sys.executable, "-B", "-c", DIES_AT, step, *command.split()]).wait() != 137:
            break
        kept = [path.read_text() for path in (space.config, *space.root.glob(".drifter/replaced/*.yaml"))]
        assert recordings(space) == 1 and (config in kept or load(str(space.root)).config.tasks[0].id == "lend")
        space.drifter(*command.split())
        space.drifter("init", "--unwire", "--yes")
        assert (space.root / ".mcp.json").read_text() == client
    assert step > 1


@pytest.mark.skipif(sys.platform == "win32", reason="resource limits")
def test_a_full_disk(recorded):
    import resource

    before = (recorded.root / "fixtures/lend.yaml").read_bytes()
    process = recorded.start(
        [*DRIFTER, *RECORD], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    )
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 4
    assert {path.name for path in (recorded.root / "fixtures").iterdir()} == {"lend.yaml", ".gitignore", "manifests"}
    assert (recorded.root / "fixtures/lend.yaml").read_bytes() == before
    recorded.log.unlink()


def test_a_crash_on_a_full_disk_is_not_held_against_the_agent(recorded, monkeypatch):
    recorded.configure("steady", "crashes")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1 << 30, free=0))
    with pytest.raises(OSError, match="space"):
        api.run(None, "tool_addition", config=recorded.config)
    assert recorded.json("report", code=6)["tasks"][0]["comparisons"][0]["runs"] == []


def test_the_same_new_task_recorded_at_once_is_added_once(space):
    running = [space.start([*DRIFTER, *RECORD, "Lend Emma."]) for _ in range(6)]
    assert [process.wait() for process in running] == [0] * 6
    assert [task.id for task in load(str(space.root)).config.tasks] == ["lend", "lend-emma"]


def test_twenty_experiments_and_cycles_at_once(recorded):
    commands = (["run", "--yes", "--operator", "tool_addition"], ["watch", "--yes", "--golden", "--repeats", 2]) * 10
    assert [process.wait() for process in [recorded.start([*DRIFTER, *one]) for one in commands]] == [0] * 20
    assert len(list(recorded.root.glob(".drifter/experiments/*/result.json"))) == 10
    assert recorded.json("watch", "report")["golden"] == list(range(1, 11))


def test_twenty_history_checks_at_once_count_each_response_once(space):
    truth = generate(space.home / ".claude", 5, None, 4, date(2026, 1, 5), 0, "none", 0, "/home/dev")["totals"]
    space.env["DRIFTER_DATA_DIR"] = str(space.home / "data")
    assert [process.wait() for process in [space.start([*DRIFTER, "history", "check"]) for _ in range(20)]] == [6] * 20
    assert space.json("history", "report", "--all")["totals"]["responses"] == truth["responses"]


def test_twenty_recordings_at_once(space):
    running = [
        space.start([*DRIFTER, *RECORD, *([f"Lend book {n}."] if n % 2 else ["--task-id", "lend"])]) for n in range(20)
    ]
    assert [process.wait() for process in running] == [0] * 20
    assert (recordings(space), len(load(str(space.root)).config.tasks)) == (10, 11)
    assert (space.root / "fixtures/.gitignore").read_text().count("\n/lend") == 11


@given(st.data())
def test_damage_to_a_corpus_file_costs_only_the_lines_it_touches(tmp_path_factory, data):
    whole = (ROOT / "tests/samples/v1/corpus.jsonl").read_bytes()
    at = data.draw(st.integers(whole.index(b"\n") + 1, len(whole)))
    (file := tmp_path_factory.mktemp("runs") / "a.jsonl").write_bytes(
        whole[:at] + data.draw(st.binary(max_size=9)) + whole[at + 1 :]
    )
    assert len(read_corpus([file]).sessions[0].calls) >= 1


def test_a_manifest_with_a_nameless_tool_is_a_torn_line(tmp_path):
    whole = (ROOT / "tests/samples/v1/corpus.jsonl").read_bytes()
    (tmp_path / "a.jsonl").write_bytes(whole.replace(b'"name":"burn_book"', b'"name":[]'))
    assert "1 torn line" in read_corpus([tmp_path]).problems[0]
