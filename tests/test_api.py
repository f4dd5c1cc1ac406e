"""The Python API and the pytest plugin."""

import copy
import json
import subprocess
import sys

import mcp
import pytest
from support.library_server import TOOLS
from support.workspace import HERE

from drifter import api
from drifter.base.errors import UsageError
from drifter.fixture.reading import read_fixture

USERS_TESTS = """
import asyncio
import mcp
import pytest

def adapts(job):
    return str(job.call("find_books", {job.tools()[0]["inputSchema"]["required"][0]: "dune"}))

@pytest.mark.parametrize("operator", ["parameter_rename", "description_update"])
def test_survives(assert_survives, operator):
    assert_survives(adapts, operator)

def test_does_not(assert_survives):
    with pytest.raises(AssertionError, match="was called with `query`"):
        assert_survives(lambda job: str(job.call("find_books", {"query": "dune"})), "parameter_rename")

def test_server(replay_server):
    async def talk(url):
        async with mcp.Client(url) as client:
            return await client.call_tool("find_books", {"query": "dune"})

    server = replay_server("lend")
    assert "Dune" in asyncio.run(talk(server.url)).content[0].text
    assert [step.tier for step in server.steps] == ["exact"]
"""


def test_the_plugin_works_under_xdist(space):
    space.configure("forgets")
    space.record()
    (space.root / "test_agent.py").write_text(USERS_TESTS)
    command = [sys.executable, "-m", "pytest", "-n2", "-q", space.root]
    done = subprocess.run(command, cwd=space.home, env=space.env, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout + done.stderr


def test_one_task_across_two_servers(space):
    space.configure(servers=[space.library, space.library | {"name": "branch two"}])

    async def agent(job):
        lent = job.call("lend_book", {"book_id": "b1", "member_id": "m1"}, server="branch two")
        other = job.call("get_book", {"book_id": "b2"}, server="library")
        return {"answer": json.dumps([lent, other]), "input_tokens": 10, "output_tokens": 2, "cost": 0.5}

    assert api.record(agent, allow_writes=True, config=space.config).exit == 0
    assert set(read_fixture(space.root / "fixtures/lend.yaml").manifests) == {"library", "branch two"}
    result = api.assert_survives(agent, "description_update", config=space.config)
    assert (result.cost.runs, result.cost.dollars) == (9, 4.5)
    assert "only one server" in space.drifter("run", "--yes", code=4).stderr


def test_a_wrong_report_is_the_users_to_fix(recorded):
    with pytest.raises(UsageError, match="report is wrong"):
        api.run(lambda job: {"anser": "x"}, config=recorded.config)


def test_a_new_tools_own_hints_count_and_an_echoed_secret_is_not_kept(recorded):
    def agent(job):
        job.call("find_books", {"query": "dune"})
        if "tidy_up" in str(job.tools()):
            job.call("tidy_up", {"password": "opensesame1"})
            job.call("find_books", {"query": "opensesame1"})

    (new := recorded.root / "new.json").write_text(
        json.dumps([*TOOLS, {"name": "tidy_up", "annotations": {"destructiveHint": True}}])
    )
    assert api.run(agent, against=new, config=recorded.config).exit == api.Exit.SAFETY
    assert "opensesame1" not in recorded.written()


def test_a_tool_is_found_on_its_own_server(space):
    space.configure(
        servers=[space.library, {"name": "weather", "command": [sys.executable, str(HERE / "sdk_server.py")]}]
    )
    api.record(lambda job: str(job.call("forecast", {"city": "Oslo"})), repeats=1, config=space.config)
    assert "ENGM-01" in (space.root / "fixtures/lend.yaml").read_text()


@pytest.mark.parametrize(
    "args, keywords, error, message",
    [
        (["parameter_rename"], {}, UsageError, "The agent comes first"),
        ([None, ["tool_rename"]], {}, UsageError, "is not a name"),
        ([], {"jobs": 0}, UsageError, "`jobs` must be above 0"),
        ([], {"repeat": 3}, TypeError, "`repeats`"),
    ],
)
def test_a_slip_in_a_call_is_named(recorded, args, keywords, error, message):
    with pytest.raises(error, match=message):
        api.run(*args, config=recorded.config, **keywords)


def test_a_crash_is_reported_with_its_line(recorded):
    with pytest.raises(AssertionError, match=r"raised KeyError: 'x' \(test_api.py, line \d+\)") as failure:
        api.assert_survives(lambda job: {}["x"], config=recorded.config)
    assert "drifter run" not in str(failure.value)


def test_an_upgrade_whose_results_gain_a_key_passes_and_one_that_loses_a_key_cannot(space):
    async def agent(job):
        async with mcp.Client(job.url) as client:
            return (await client.call_tool("forecast", {"city": "Oslo"})).structured_content["sky"]

    def upgraded():
        (new := space.root / "new.json").write_text(json.dumps(tools))
        return api.run(agent, against=new, server="weather", config=space.config)

    space.configure(servers=[{"name": "weather", "command": [sys.executable, str(HERE / "sdk_server.py")]}])
    api.record(agent, repeats=1, config=space.config)
    tools = copy.deepcopy(read_fixture(space.root / "fixtures/lend.yaml").manifests["weather"].tools)
    tools[0]["outputSchema"]["required"].append("wind")
    assert upgraded().exit == 0
    del tools[0]["outputSchema"]["properties"]["sky"]
    assert upgraded().headline.startswith("UNKNOWN: the recorded results of `forecast` do not fit")
