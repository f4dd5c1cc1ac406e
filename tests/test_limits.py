"""Input past a limit is refused at once, and input that only looks endless takes little time and memory."""

import json
import re
import subprocess
import sys

import pytest
from support.workspace import DRIFTER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="resource limits")

RESPONSE = "version: 1\nserver: s\nresponses:\n- tool_name: t\n  result: {content: []}\n  arguments:\n    a0: &a0 [x]\n"


def capped(space, *args, given=""):
    """With 1 GB and 20 seconds of CPU, beyond which the command dies."""
    command = ["sh", "-c", 'ulimit -v 1000000; ulimit -t 20; exec "$@"', "sh", *DRIFTER, *args]
    return subprocess.run(command, cwd=space.root, env=space.env, input=given, capture_output=True, text=True)


def chained(template, times):
    return "".join(f"    a{n + 1}: &a{n + 1} {template.replace('*', f'*a{n}')}\n" for n in range(times))


FIXTURES = {
    "aliases expand to more than [0-9,]+ values": chained("[*, *]", 40),
    "aliases expand to more than 256 MB": f"    b: &b {'x' * 100_000}\n    c: [{'*b, ' * 3000}]\n",
    ":9: values nest deeper": chained("[" * 90 + "*" + "]" * 90, 14),
    ":8: values nest deeper": "    b: " + "[" * 1_000_000,
}


@pytest.mark.parametrize("message", FIXTURES)
def test_a_fixture_past_a_limit(space, message):
    (space.root / "f.yaml").write_text(RESPONSE + FIXTURES[message])
    done = capped(space, "replay-serve", "--response-fixture", "f.yaml")
    assert done.returncode == 4 and re.search(message, done.stderr)


@pytest.mark.parametrize("command", ["diff {0} {0}", "report {0}", "watch import {0}", "run --config {0}"])
def test_a_file_without_end_or_bottom(space, command):
    (space.root / "deep.json").write_text('{"version": 1, "x": ' + "[" * 1_000_000)
    assert "limit of 256 MB" in capped(space, *command.format("/dev/zero").split()).stderr
    assert capped(space, *command.format("deep.json").split()).returncode == 4


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def fan(target):
    return {"type": "object", "properties": {f"p{n}": ref(target(n)) for n in range(10)}}


DEFINITIONS = {
    "a circle": {"0": ref(1), "1": ref(0)},
    "a wide circle": {"0": {"allOf": [ref(0)] * 30}},
    "branches that double": {str(n): {"allOf": [ref(n + 1)] * 2} for n in range(40)},
    "properties that multiply": {str(n): fan(lambda _, n=n: n + 1) for n in range(30)},
    "all refer to all": {str(n): fan(int) for n in range(10)},
    "a union of arrays": {"0": {"anyOf": [{"type": "array", "maxItems": n, "items": ref(0)} for n in range(20)]}},
    "a long enum": {"0": {"enum": list(range(20_000))}},
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_an_intricate_schema(space, name):
    for kind in ("string", "integer"):
        schema = {"type": "object", "properties": {"a": ref(0), "z": {"type": kind}}, "$defs": DEFINITIONS[name]}
        tools = [{"name": "get_it", "inputSchema": schema}]
        (space.root / f"{kind}.json").write_text(json.dumps(tools))
    changes = json.loads(capped(space, "diff", "string.json", "integer.json", "--json").stdout)["changes"]
    assert [(one["kind"], one["path"]) for one in changes] == [("narrowed", "z")]
    assert capped(space, "mutate", "string.json", "--operator", "parameter_rename", "--json").returncode == 0
    (space.root / "f.yaml").write_text(json.dumps({"version": 1, "server": "s", "manifest": {"tools": tools}}))
    call = {"id": 1, "method": "tools/call", "params": {"name": "get_it", "arguments": {"a": [[1]], "z": "x"}}}
    reply = capped(space, "replay-serve", "--fixture", "f.yaml", given=json.dumps(call)).stdout
    assert json.loads(reply)["result"]["isError"]
