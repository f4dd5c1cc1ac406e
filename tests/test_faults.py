"""Whatever happens to a command that writes, nothing already stored is lost, and the next command works."""

import sys
import time
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.workspace import DRIFTER, ROOT

from drifter.config.project import load
from drifter.trace.corpus import read_corpus
from drifter.trace.fixture import read_fixture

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


@pytest.mark.skipif(sys.platform == "win32", reason="resource limits")
def test_a_full_disk(recorded):
    import resource

    before = (recorded.root / "fixtures/lend.yaml").read_bytes()
    process = recorded.start(
        [*DRIFTER, *RECORD], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    )
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 4
    assert {path.name for path in (recorded.root / "fixtures").iterdir()} == {"lend.yaml", ".gitignore"}
    assert (recorded.root / "fixtures/lend.yaml").read_bytes() == before
    recorded.log.unlink()


def test_the_same_new_task_recorded_at_once_is_added_once(space):
    running = [space.start([*DRIFTER, *RECORD, "Lend Emma."]) for _ in range(6)]
    assert [process.wait() for process in running] == [0] * 6
    assert [task.id for task in load(str(space.root)).config.tasks] == ["lend", "lend-emma"]


def test_twenty_at_once(space):
    running = [
        space.start([*DRIFTER, *RECORD, *([f"Lend book {n}."] if n % 2 else ["--task-id", "lend"])]) for n in range(20)
    ]
    assert [process.wait() for process in running] == [0] * 20
    assert (recordings(space), len(load(str(space.root)).config.tasks)) == (10, 11)
    assert (space.root / "fixtures/.gitignore").read_text().count(".yaml") == 11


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
