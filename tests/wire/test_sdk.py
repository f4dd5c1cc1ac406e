"""The official SDK's client and server, through the proxy and against replay, in both eras and on both transports."""

import asyncio
import shutil
import sys

import mcp
import pytest
from support.workspace import DRIFTER, HERE, Workspace, eventually

from drifter import api

SERVER = [sys.executable, str(HERE / "sdk_server.py")]
ERAS = ["legacy", "2026-07-28"]


def visit(target, era):
    async def talk():
        progress = []

        async def note(done, *_):
            progress.append(done)

        async with mcp.Client(target, mode=era) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            result = await client.call_tool("forecast", {"city": "Tromsø"}, progress_callback=note)
            resource = (await client.read_resource("weather://stations")).contents[0].text
            prompt = (await client.get_prompt("briefing", {"city": "Oslo"})).messages[0].content.text
            return tools, result.structured_content, resource, prompt, progress

    return asyncio.run(talk())


LIVE = (["forecast"], {"station": "ENGM-01", "sky": "cloudy", "degrees": 6.5}, "ENGM-01", "Brief me on Oslo.", [1])


def reach(space, transport, *args):
    if transport == "http":
        return space.listening(*DRIFTER, *args, "--listen")
    return mcp.StdioServerParameters(command=DRIFTER[0], args=[*DRIFTER[1:], *args], cwd=space.root, env=space.env)


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("client", ["stdio", "http"])
@pytest.mark.parametrize("server", ["stdio", "http"])
def test_through_the_proxy(space, era, client, server):
    entry = {"url": space.listening(*SERVER)} if server == "http" else {"command": SERVER}
    space.configure(servers=[{"name": "weather", **entry}])
    assert visit(reach(space, client, "observe"), era) == LIVE
    eventually(lambda: len(space.calls_in_corpus()) >= 3)  # a listener outlives the visit, and writes in batches
    assert space.calls_in_corpus() == {"forecast": 1, "resources/read": 1, "prompts/get briefing": 1}
    assert not any(value in space.written() for value in ("Troms", "Oslo", "ENGM-01", "weather://"))


@pytest.fixture(scope="module", params=ERAS)
def weather(request, tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("weather")) as space:
        space.configure(servers=[{"name": "weather", "command": SERVER}])
        assert api.record(lambda job: str(visit(job.url, request.param)), repeats=1, config=space.config).exit == 0
        shutil.copytree(space.root / ".drifter/runs", space.root / "shapes")
        yield space


@pytest.mark.parametrize("era", [*ERAS, "auto"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_either_eras_recording_serves_either_eras_client(weather, era, transport):
    assert visit(reach(weather, transport, "replay-serve"), era) == (*LIVE[:4], [])


@pytest.mark.parametrize("era", ERAS)
def test_the_client_accepts_stand_ins(weather, era):
    forecast = visit(reach(weather, "stdio", "replay-serve", "--fixture", "shapes"), era)[1]
    assert forecast["sky"] == "cloudy" and forecast["station"] != "ENGM-01"


def test_the_client_accepts_renamed_results(weather):
    forecast = visit(reach(weather, "stdio", "replay-serve", "--mutate", "result_rename"), "auto")[1]
    assert list(forecast.values()) == list(LIVE[1].values()) and not forecast.keys() & LIVE[1].keys()
