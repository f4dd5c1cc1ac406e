import importlib.util
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.transcripts import TODAY, replied, session, typed, used

from drifter.history.text.authors import Replacement, authors
from drifter.history.text.synopsis import LONGEST_VIEW, request
from drifter.history.transcripts.turns import Turn
from drifter.privacy.redactor import Redactor

FIRST = "def total(items):\n    prices = [item['price'] for item in items]\n    return sum(prices)\n"


@pytest.fixture
def past(space):
    space.env |= {"CLAUDE_CONFIG_DIR": str(space.home), "DRIFTER_DATA_DIR": str(space.home / "data")}
    read = used("a", "Read", {"file_path": ".env"}, "DB_PASSWORD=zqx81-plover-44")
    tests = used("b", "Bash", {"command": "pytest -k login"}, "TimeoutError: the socket closed", failed=True)
    session(space.home, typed("The login test is flaky"), *read, *tests, replied("c", "I used zqx81-plover-44."))
    session(space.home, typed("Bake a chocolate cake"), replied("d"), name="older", day=TODAY - timedelta(9))
    return space


def found(space, *words):
    return [hit["session"] for hit in space.json("history", "recall", *words)["hits"]]


def test_recall_finds_prompts_commands_and_errors_within_its_filters(past):
    assert found(past, "flaky", "tests") == found(past, "socket closed") == found(past, "pytest -k") == ["abc123"]
    assert found(past, "cake") == ["older"]
    assert found(past, "cake", "--days", 3) == found(past, "cake", "--project", "elsewhere") == []
    assert found(past, 'cake" OR NEAR(* -') == ["older"]


def test_recall_by_meaning_finds_a_turn_that_shares_no_word(past, tool):
    tool(getattr(importlib.util.find_spec("onnxruntime"), "origin", None))
    hub = {name: value for name, value in os.environ.items() if name.upper().startswith(("HF_", "SSL_", "HTTPS_"))}
    past.env |= {"HF_HOME": os.path.expanduser("~/.cache/huggingface")} | hub
    assert found(past, "dessert", "recipe") == []
    assert found(past, "dessert", "recipe", "--meaning") == ["older", "abc123"]
    assert found(past, "unreliable sign-in", "--meaning") == ["abc123", "older"]


def test_the_index_is_made_only_on_demand_redacted_private_and_removable(past):
    index = past.home / "data/text.sqlite"
    past.drifter("history", "lens", "errors")
    assert not index.exists()
    assert found(past, "plover") == []
    assert b"flaky" in index.read_bytes() and b"plover" not in index.read_bytes()
    assert sys.platform == "win32" or not index.stat().st_mode & 0o077
    past.drifter("history", "forget")
    assert not any(b"flaky" in path.read_bytes() for path in index.parent.iterdir())


def test_the_index_follows_a_session_that_grows_and_outlives_its_file(past):
    assert found(past, "icing") == []
    session(past.home, typed("Bake a chocolate cake"), replied("d"), typed("Add icing"), replied("e"), name="older")
    assert found(past, "icing") == found(past, "cake") == ["older"]
    (past.home / "projects/older.jsonl").unlink()
    assert found(past, "icing") == ["older"]


def test_an_edit_does_not_claim_the_lines_that_it_repeats():
    second = Replacement("    prices = [item['price'] for item in items]\n    return sum(prices)", "")
    second = second._replace(new=second.old.replace("sum(prices)", "round(sum(prices), 2)"))
    text = FIRST.replace(*second) + "print('written by a person, later on')"
    assert authors(text.split("\n"), [Replacement(None, FIRST), second]) == [0, 0, 1, None]


def test_a_file_that_is_written_again_keeps_its_older_lines():
    again = FIRST + "def count(items):\n    return len(items)"
    assert authors(again.split("\n"), [Replacement(None, FIRST), Replacement(None, again)]) == [0, 0, 0, 1, 1]


def test_a_change_of_one_operator_is_seen():
    old, new = "if size < limit and ready:", "if size <= limit and ready:"
    assert authors([new], [Replacement(None, old), Replacement("size < limit", "size <= limit")]) == [1]


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans()), max_size=12), st.booleans())
def test_every_line_is_traced_through_any_edits_and_a_reformatting(edits, wrapped):
    lines = [(f"value_{n} = call('start', {n})", 0) for n in range(4)]
    changes = [Replacement(None, "\n".join(text for text, _ in lines))]
    for number, (place, replaces) in enumerate(edits, 1):
        at, new = place % len(lines), (f"other_{number} = call('edit', {number})", number)
        anchor = lines[at]
        lines[at : at + 1] = [new] if replaces else [anchor, new]
        changes.append(Replacement(anchor[0], new[0] if replaces else f"{anchor[0]}\n{new[0]}"))
    if wrapped:
        lines = [(piece, by) for text, by in lines for piece in text.replace("'", '"').replace("(", "(\n").split("\n")]
    assert authors([text for text, _ in lines], changes) == [by for _, by in lines]


def test_why_follows_a_rename_and_explains_a_commit(space):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=space.root, check=True
        )

    refused = used("b", "Edit", {"file_path": "/then/a.py", "old_string": "x", "new_string": FIRST}, failed=True)
    written = used("a", "Bash", {"command": f"cat > a.py <<'EOF'\n{FIRST}EOF"})
    session(space.home, typed("Add a total"), *written, typed("Again"), *refused, day=TODAY - timedelta(1))
    (space.root / "a.py").write_text(FIRST)
    for words in (
        ["init", "-q"],
        ["add", "a.py"],
        ["commit", "-qm", "one"],
        ["mv", "a.py", "b.py"],
        ["commit", "-qm", "two"],
    ):
        git(*words)
    for target, lines in (("b.py:2", [2]), ("HEAD~", [1, 2, 3])):
        (origin,) = space.json("history", "why", target, "--source", space.home)["origins"]
        assert (origin["prompt"], origin["lines"]) == ("Add a total", lines)
    (space.root / "own.py").write_text("print('mine')\n")
    assert space.json("history", "why", "own.py", code=6)["unexplained"] == {"own.py": [1]}
    assert "lines 1 to 3" in space.drifter("history", "why", "b.py:9", code=4).stderr
    assert "no commit" in space.drifter("history", "why", "nothing", code=4).stderr


def test_a_long_session_loses_its_middle_and_says_so():
    turns = [Turn(f"t{n}", "codex", "", "", f"prompt {n} " + "word " * 400) for n in range(100)]
    asked = request(turns, None, Redactor())
    shown = json.loads(asked.split("\n\n")[1])["turns"]
    assert len(asked) < LONGEST_VIEW + 2000
    assert (shown[0]["id"], shown[-1]["id"]) == ("t0", "t99")
    assert f"{101 - len(shown)} turns are left out here" in shown


def test_nothing_is_judged_without_consent(past):
    assert past.json("history", "estimate")["sessions"] == 2
    assert "2 sessions to judge" in past.drifter("history", "judge", code=4).stderr
