"""`record`, `fixture` and `doctor`, from the command line."""

import os
import shutil
import sys

import pytest
from support.workspace import DRIFTER, HERE, PYTHON

from drifter import api
from drifter.config.project import load
from drifter.fixture.reading import read_fixture
from drifter.privacy.personal import personal_data

RENAME = ("run", "--yes", "--operator", "parameter_rename")
FAILING = """
import json, os, sys
sys.path.insert(0, sys.argv[1])
from library_server import answer
print("\\x1b[2Jstarting", os.environ["API_TOKEN"], file=sys.stderr, flush=True)
for request in (one for one in map(json.loads, sys.stdin) if "id" in one):
    refusal = {"content": [{"type": "text", "text": "no access"}], "isError": True}
    result = refusal if request["method"] == "tools/call" else answer(request["method"], request.get("params"))
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_a_write_needs_consent_and_a_name_grants_nothing(space):
    assert "--allow-writes" in space.drifter("record", "--yes", code=6).stdout
    assert "lend_book" not in space.live_calls()
    assert space.json(*RENAME, code=6)["cost"]["runs"] == 0
    space.record()
    assert "blocked" not in (space.root / "fixtures/lend.yaml").read_text()


def test_repeats_leave_a_fixture_as_it_is(space):
    space.configure("forgets")
    assert "Recording 2: 1 call, 0 new" in space.drifter("record", "--yes").stdout
    before = (space.root / "fixtures/lend.yaml").read_bytes()
    space.drifter("record", "--yes", "--repeats", 2)
    assert (space.root / "fixtures/lend.yaml").read_bytes() == before


def test_a_changed_prompt_is_pointed_out_and_the_old_fixture_kept(recorded):
    recorded.configure(tasks=[{"id": "lend", "prompt": "Lend Emma."}])
    assert "prompt has changed" in recorded.drifter("run", "--dry-run").stdout
    recorded.record()
    (replaced,) = recorded.root.glob(".drifter/replaced/*.yaml")
    assert read_fixture(replaced).prompt == "Lend Dune."


def test_one_recording_can_be_shown_and_dropped(space):
    for query in ("dune", "emma"):
        api.record(lambda job, query=query: job.call("find_books", {"query": query}) and "Dune", config=space.root)
    assert len(space.json("fixture", "list")["recordings"]) == 2
    assert "emma" in space.drifter("fixture", "show", "lend", 2).stdout
    assert "has only 2 recordings" in space.drifter("fixture", "drop", "lend", 3, "--yes", code=4).stderr
    kept = space.json("fixture", "drop", "lend", 1, "--yes")["kept"]
    (left,) = read_fixture(space.root / "fixtures/lend.yaml").recordings
    assert left.calls[0].arguments == {"query": "emma"} and len(read_fixture(space.root / kept).recordings) == 2


def test_an_old_fixture_is_redacted_in_place(recorded):
    fixture = recorded.root / "fixtures/lend.yaml"
    fixture.write_text(fixture.read_text().replace("Dune Messiah", "password=wombat-4471"))
    assert len(recorded.json("fixture", "redact", "--yes")["redacted"]) == 1
    assert "wombat" not in recorded.written() and recorded.json("fixture", "redact", "--yes") == {"redacted": []}


def test_a_fixture_with_a_secret_is_not_approved(recorded):
    fixture = recorded.root / "fixtures/lend.yaml"
    clean = fixture.read_text()
    fixture.write_text(clean.replace("query: dune", "query: ada@books.org password=opensesame"))
    (found,) = recorded.json("fixture", "check", code=4)["fixtures"]
    assert found["secrets"] and found["personal"] == {"e-mail address": 1} and "opensesame" not in str(found)
    recorded.drifter("fixture", "approve", "--yes", code=4)
    fixture.write_text(clean)
    assert recorded.json("fixture", "approve", "lend", "--yes")["approved"]


@pytest.mark.skipif(sys.platform == "win32", reason="pseudo-terminals")
@pytest.mark.parametrize("answer, code", [("y", 0), ("n", 6)])
def test_at_a_terminal_each_tool_that_may_write_is_asked_about(space, answer, code):
    keyboard, terminal = os.openpty()
    space.callback(os.close, keyboard)
    space.callback(os.close, terminal)
    os.write(keyboard, f"y\n{answer}\n".encode())
    process = space.start([*DRIFTER, "record"], stdin=terminal)
    assert process.communicate()[1].count(b"`lend_book` may write") == 1
    assert (process.returncode, "lend_book" in space.live_calls()) == (code, answer == "y")


def test_doctor_gives_a_fix_for_each_problem(recorded):
    assert {check["state"] for check in recorded.json("doctor")["checks"]} == {"ok"}
    recorded.configure(
        servers=[{"name": "library", "command": ["no-such-server"]}], agent={"command": ["no-such-agent"]}
    )
    problems = [check["text"] for check in recorded.json("doctor", code=4)["checks"] if check["state"] == "problem"]
    assert len(problems) == 3 and all("Install it" in text for text in problems)


def test_new_content_stays_out_of_an_approved_fixture_until_it_is_approved_too(space):
    def record(query):
        return api.record(lambda job: str(job.call("find_books", {"query": query})), repeats=1, config=space.config)

    fixture = space.root / "fixtures/lend.yaml"
    record("ada@books.org")
    space.drifter("fixture", "approve", "--yes")
    assert record("Ada Quill").waiting and "Quill" not in fixture.read_text()
    assert record("bo@books.org").waiting and "bo@" not in fixture.read_text()
    assert [one["approved"] for one in space.json("fixture", "check")["fixtures"]] == [True, False]
    assert "fixture approve lend" in space.drifter("doctor").stdout
    space.drifter("fixture", "approve", ".drifter/pending/lend.yaml", "--yes")
    assert [(one["approved"], one["recordings"]) for one in space.json("fixture", "check")["fixtures"]] == [(True, 3)]
    assert record("cy@books.org").waiting
    space.configure(tasks=[{"id": "lend", "prompt": "Lend Emma."}])
    assert "starts anew" in " ".join(record("emma").notes)
    space.drifter("fixture", "approve", "--yes")
    assert "Lend Emma." in fixture.read_text() and "cy@" not in fixture.read_text()


def test_personal_data_is_counted_once_for_each_value():
    text = r'ada@books.org {"to": "x\nada@books.org"} bo@books.org +33 6 12 34 56 78'
    assert [value for _, value in sorted(personal_data(text))] == [
        "ada@books.org",
        "bo@books.org",
        "+33 6 12 34 56 78",
    ]


def test_a_recording_that_comes_to_nothing_leaves_no_task(space):
    space.configure("crashes", tasks=[])
    space.drifter("record", "Lend Emma.", "--yes", code=6)
    assert load(str(space.root)).config.tasks == []


def test_a_recording_in_which_every_call_failed_says_so(space):
    space.library["command"] = [*PYTHON, "-c", FAILING, str(HERE)]
    space.library["env"] = {"API_TOKEN": "opensesame"}
    space.configure("forgets")
    done = space.drifter("record", "--yes", code=6)
    assert not (space.root / "fixtures/lend.yaml").exists()
    assert "`find_books` said: no access" in done.stdout
    assert "drifter: `library` says: \\x1b[2Jstarting [REDACTED]" in done.stderr


def test_a_tool_that_gave_only_errors_is_pointed_out(space):
    one_fails = FAILING.replace('request["method"] == "tools/call"', '"get_book" in str(request)')
    space.library |= {"command": [*PYTHON, "-c", one_fails, str(HERE)], "env": {"API_TOKEN": "opensesame"}}
    (space.root / "ours.py").write_text(
        "def look(job): job.call('find_books', {'query': 'dune'}); job.call('get_book', {'book_id': 'b'}); return 'Hm.'"
    )
    space.configure(agent={"function": "ours:look"})
    told = space.drifter("record", "--yes").stdout
    assert "`get_book` gave only errors" in told and "no access" in told and "`find_books` gave" not in told


def test_an_answer_that_only_asks_is_pointed_out(space):
    (space.root / "ours.py").write_text("def ask(job): job.call('find_books', {'query': 'dune'}); return 'Which one?'")
    space.configure(agent={"function": "ours:ask"})
    assert "only asks the user a question" in space.drifter("record", "--yes").stdout


def test_a_path_in_the_prompt_holds_in_another_checkout(space):
    space.configure("forgets", tasks=[])
    space.drifter("record", f"Review {space.root / 'dune.md'}", "--task-id", "review", "--yes")
    space.root = space.root.rename(space.root.with_name("moved"))
    assert load(str(space.root)).config.tasks[0].prompt == f"Review {space.root / 'dune.md'}"
    assert space.json("run", "--dry-run")["tasks"][0]["notes"] == []


def test_a_checkout_that_lacks_a_fixture_says_why(recorded):
    (recorded.root / "fixtures/lend.yaml").unlink()
    assert "It has no fixture" in recorded.json("run", "--dry-run")["tasks"][0]["notes"][0]
    shutil.rmtree(recorded.root / ".drifter")
    assert "`lend` was never approved" in recorded.drifter(*RENAME, code=4).stderr


@pytest.mark.parametrize(
    "arguments, result, message",
    [
        ("{book_id: 42}", "{content: []}", "`book_id` is text. Put 42 in quotes"),
        ("{book_id: b}", "{content: [{type: text, text: 42}]}", "by-hand.yaml:5: the `text` of a block must be text"),
        ("{book_id: b}", "{content: [Dune]}", "by-hand.yaml:5: a result needs `content`"),
        ("{book_id: b}", "{content: [], isError: no}", "by-hand.yaml:5: `isError` must be true or false"),
    ],
)
def test_a_slip_in_a_hand_written_answer_is_named(recorded, arguments, result, message):
    response = f"- {{tool_name: get_book, arguments: {arguments},\n   result: {result}}}"
    (recorded.root / "by-hand.yaml").write_text(f"version: 1\nserver: library\nresponses:\n{response}")
    assert message in recorded.drifter(*RENAME, "--response-fixture", "by-hand.yaml", code=4).stderr
