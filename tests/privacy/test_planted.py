"""Planted secrets, through the redactor alone and through every command."""

import json
import shlex
from random import Random

import pytest
from support.planting import ENCODINGS, samples
from support.workspace import HERE, PYTHON

from drifter.privacy.redactor import Redactor
from drifter.privacy.rules import Rules

KNOWN = 'k7/Qp+"9z Lm4=Xw'
SERVER = """
import json, os, sys
sys.path.insert(0, sys.argv[1])
from library_server import answer
texts = json.load(open(os.environ["TEXTS"]))
for request in (one for one in map(json.loads, sys.stdin) if "id" in one):
    result = answer(request["method"], request.get("params") or {})
    if request["method"] == "initialize":
        result["instructions"] = texts[0]
        print(texts[1], file=sys.stderr, flush=True)
    if request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": text} for text in texts]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
AGENT = """
import os
def run(job):
    name = job.tools()[0]["inputSchema"]["required"][0]
    blocks = job.call("find_books", {name: job.prompt})["content"]
    if os.environ.get("CRASH"):
        raise ValueError(job.prompt)
    return "\\n\\n".join(block["text"] for block in blocks[::7])
"""


@pytest.mark.parametrize("seed", range(3))
def test_every_syntax_with_every_label(seed):
    assert [text for _, text, secret in samples(Random(seed)) if secret in Redactor().text(text)] == []


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_known_value_in_every_encoding(encoding):
    encoded = ENCODINGS[encoding](KNOWN)
    assert encoded[8:-4] not in Redactor([KNOWN]).text(f"It said {encoded} to me")


@pytest.mark.parametrize(
    "value",
    [
        "postgresql://db.example/logs",
        {"authorization": {"amount": 1250, "currency": "EUR"}},
        "password_min_length: 12\ntoken_url: https://login.example/token",
        "def login(user, password):\n    return check(user, password=password)",
    ],
)
def test_no_more_than_the_secret_goes(value):
    assert Redactor(["postgres"]).value(value) == value


def test_the_users_own_rules():
    redactor = Redactor(rules=Rules(("badge",), (r"EMP-\d+",)))
    assert redactor.value({"badge_no": "b7", "note": "by EMP-41"}) == {
        "badge_no": "[REDACTED]",
        "note": "by [REDACTED]",
    }


def test_no_planted_secret_reaches_any_file_or_output(space):
    planted = Random(1).sample(list(samples(Random(1))), 60)
    secrets = [secret for _, _, secret in planted] + [encode(KNOWN)[8:-4] for encode in ENCODINGS.values()][2:]
    texts = [text for _, text, _ in planted] + [encode(KNOWN) for encode in ENCODINGS.values()]
    (space.home / "texts.json").write_text(json.dumps(texts))
    (space.home / "server.py").write_text(SERVER)
    (space.root / "ours.py").write_text(AGENT)
    space.env |= {"TEXTS": str(space.home / "texts.json"), "SHOP_TOKEN": KNOWN}
    command = [*PYTHON, str(space.home / "server.py"), str(HERE)]
    space.configure(servers=[{"name": "library", "command": command}], agent={"function": "ours:run"}, tasks=[])
    reports = ["--junit", "j.xml", "--markdown", "m.md", "--html", "h.html"]
    upgrade = shlex.join([*command, "--token", secrets[2]])
    done = [
        space.drifter("record", f"Log in. The password is {secrets[3]}", "--yes"),
        space.drifter("fixture", "show"),
        space.drifter("fixture", "approve", "--all", "--yes"),
        space.drifter("test", "--yes", "--json", *reports),
        space.drifter("verify", upgrade, "--yes", "--json"),
        space.drifter("run", "--against", upgrade, "--yes", "--json"),
        space.drifter("watch", "--yes", "--golden", "--repeats", 1),
        *(space.drifter(name) for name in ("doctor", "diff", "stats", "coverage", "names")),
    ]
    space.env["CRASH"] = "1"
    done.append(space.drifter("run", "--yes", *reports, code=1))
    paths = [path for path in space.root.rglob("*") if path.is_file()]
    everything = "".join([*(one.stdout + one.stderr for one in done), *map(str, paths), space.written()])
    assert [secret for secret in secrets if secret in everything + space.config.read_text()] == []
