"""How a result differs from the recorded one, and what `verify` and `run --against` make of it."""

import json
import shlex
from xml.etree import ElementTree

import pytest
from support.stage import called
from support.workspace import HERE, PYTHON

from drifter.evaluate.expectation import fact_of
from drifter.upgrade.results import compare

RECORDED = {"total": 12.5, "rows": [{"id": "a", "note": "x"}, {"id": "b"}], "at": "2026-01-01T10:00:00Z"}
UPGRADE = """
import json, sys
sys.path.insert(0, sys.argv[-1])
import library_server
for request in (one for one in map(json.loads, sys.stdin) if "id" in one):
    result = library_server.answer(request["method"], request.get("params") or {})
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).replace("title", "label"), flush=True)
"""


@pytest.mark.parametrize(
    "now, kind",
    [
        (RECORDED | {"at": "2027-02-02T11:00:00Z"}, "same"),
        (RECORDED | {"rows": [{"id": "c"}]}, "moved"),
        (RECORDED | {"currency": "EUR"}, "added"),
        (RECORDED | {"total": 13}, "lost"),
        (RECORDED | {"total": "12.5"}, "structure"),
        (RECORDED | {"rows": [{"key": "a"}]}, "structure"),
    ],
)
def test_kinds_of_difference(now, kind):
    assert compare(called("get", {}, RECORDED), called("get", {}, now), [fact_of("12.5")], {}).kind == kind


@pytest.mark.parametrize(
    "before, now, kind",
    [
        ("Close once confirmed.", "Error: 403 Forbidden", "fails"),
        ("Close once confirmed.", "Error rates fell.", "moved"),
        ("Error: the log's first line", "Error: the log's new first line", "moved"),
        ({"ok": True, "error": None}, {"ok": False, "error": None}, "fails"),
        ("Close once confirmed.", "", "structure"),
        ([{"sum": 1}, {"sum": 2}], [{"sum": None}, {"sum": None}], "structure"),
        ({"owner": "Ada"}, {"owner": None}, "moved"),
    ],
)
def test_an_ordinary_result_that_is_no_answer(before, now, kind):
    assert compare(called("get", {}, before), called("get", {}, now), [], {}).kind == kind


def test_a_change_at_the_end_of_a_long_line_is_shown():
    before, now = (called("get", {}, [{"n": "x" * 50}] * 9 + [{"last": last}]) for last in ("a", "b"))
    assert compare(before, now, [], {}).lines == ['- {"last": "a"}]', '+ {"last": "b"}]']


def test_a_call_that_now_fails_or_breaks_its_own_schema():
    recorded = called("get", {}, RECORDED)
    assert compare(recorded, called("get", {}, "no", outcome="error"), [], {}).kind == "fails"
    assert compare(recorded, recorded, [], {"type": "object"}).kind == "breaks its schema"


@pytest.fixture
def upgrade(space):
    space.configure("forgets", "forgets", asserts={"answer_contains": ["Dune"]})
    space.record()
    (script := space.home / "upgrade.py").write_text(UPGRADE)
    return shlex.join([*PYTHON, str(script), str(HERE)])


def test_verify_needs_no_agent_and_names_what_is_gone(space, upgrade):
    space.configure(agent={"command": ["never-run"]})
    assert space.json("verify", "--yes")["headline"].startswith("PASS")
    found = space.json("verify", upgrade, "--yes", "--junit", "j.xml", "--markdown", "v.md", code=1)
    assert found["headline"] == "CHANGED: `find_books` no longer returns `books.title`."
    assert found["calls"][0]["tasks"] == ["lend"] and "books.title" in (space.root / "v.md").read_text()
    assert ElementTree.parse(space.root / "j.xml").find(".//failure") is not None


def test_the_agent_meets_the_new_results_and_blame_finds_them(space, upgrade):
    (arm,) = space.json("run", "--against", upgrade, "--blame", "--yes", code=2)["tasks"][0]["comparisons"]
    assert [change["kind"] for change in arm["blame"]["changes"]] == ["result_changed"]
    assert "were not seen" in space.json("run", "--against", upgrade, "--interface-only", "--yes")["headline"]


def test_an_upgrade_that_differs_in_nothing_takes_no_run(space, upgrade):
    assert space.json("run", "--against", shlex.join(space.library["command"]), "--yes")["cost"]["runs"] == 0


def test_no_write_is_sent_and_so_the_upgrade_cannot_pass(space):
    space.record()
    same = shlex.join(space.library["command"])
    assert "could not be sent" in space.json("verify", "--yes")["headline"]
    assert "`lend_book`" in space.json("run", "--against", same, "--yes", code=6)["headline"]
    assert "lend_book" not in space.live_calls()


def test_a_stale_fixture_is_said_and_can_be_renewed(space):
    space.configure("forgets")
    space.record()
    fixture = space.root / "fixtures/lend.yaml"
    fixture.write_text(fixture.read_text().replace("Dune Messiah", "Emma"))
    assert space.json("verify", "--yes")["stale"] == ["lend"]
    space.drifter("verify", "--yes", "--refresh")
    assert (
        "Emma" not in fixture.read_text() and json.loads(space.drifter("verify", "-y", "--json").stdout)["stale"] == []
    )
