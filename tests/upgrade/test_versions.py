"""`verify` and `run --against` beside an old server that is sound, broken, or not there at all."""

import json
import shlex

import pytest
from support.workspace import PYTHON

from drifter import api

SERVER = """
import datetime, json, pathlib, sys, uuid
tools = [{"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}} for name in "ab"]
for request in (one for one in map(json.loads, sys.stdin) if "id" in one):
    result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "tools": tools}
    if request["method"] == "tools/call":
        data = json.loads(pathlib.Path(sys.argv[1]).read_text())
        if data.pop("kills", None) == request["params"]["name"]:
            sys.exit(1)
        data |= {"ticket": str(uuid.uuid4()), "at": datetime.datetime.now(datetime.UTC).isoformat()}
        result = {"content": [{"type": "text", "text": json.dumps(data)}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
DATA = {"owner": "Ada", "expires": "2031-01-10T00:00:00Z", "group": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}
OLD, NEW = ([*PYTHON, "server.py", name] for name in ("old.json", "new.json"))


def agent(job):
    job.call("a")
    return f"It is {json.loads(job.call('b')['content'][0]['text']).get('owner')}."


@pytest.fixture
def serve(space, monkeypatch):
    def change(old, new):
        for name, more in (("old.json", old), ("new.json", new)):
            (space.root / name).write_text(json.dumps(DATA | more))

    change({}, {})
    monkeypatch.chdir(space.root)
    (space.root / "server.py").write_text(SERVER)
    space.configure(servers=[{"name": "certs", "command": OLD}])
    api.record(agent, repeats=1, config=space.root)
    return change


@pytest.mark.parametrize(
    "old, new, kinds, code",
    [
        ({}, {}, ["same", "same"], 0),
        ({}, {"expires": "1970-01-01T00:00:00Z"}, ["changed", "changed"], 0),
        ({}, {"group": "16fd2706-8baf-433b-82eb-8c7fada847da"}, ["changed", "changed"], 0),
        ({"owner": "Bo"}, {"owner": "Bo"}, ["moved", "moved"], 0),
        ({}, {"kills": "a"}, ["fails", "same"], 1),
        ({"error": "no login"}, {"error": "no login"}, ["broken before", "broken before"], 6),
        ({"error": "no login"}, {"owner": "Bo"}, ["lost", "moved"], 1),
    ],
)
def test_the_old_server_shows_what_is_the_upgrades_doing(space, serve, old, new, kinds, code):
    serve(old, new)
    assert [call["kind"] for call in space.json("verify", shlex.join(NEW), "--yes", code=code)["calls"]] == kinds


@pytest.mark.parametrize(
    "change, verified, headline",
    [
        ({}, 0, "PASS: the upgrade differs in nothing"),
        ({"expires": "1970-01-01T00:00:00Z"}, 0, "PASS: the agent did the job in 9 of 9 runs"),
        ({"owner": "Bo"}, 1, "UNKNOWN"),
    ],
)
def test_a_server_that_was_changed_in_place_excuses_nothing(space, serve, change, verified, headline):
    serve(change, {})
    space.drifter("verify", shlex.join(OLD), "--yes", code=verified)
    assert api.run(agent, against=shlex.join(OLD), config=space.root).headline.startswith(headline)
