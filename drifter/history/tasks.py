"""A past turn as a task and a fixture, so that an experiment needs no recording run."""

import json
from datetime import datetime
from typing import Any

from msgspec import Struct

from drifter.agents.output import client_name
from drifter.base import embedded
from drifter.base.errors import UsageError
from drifter.base.files import write_atomically
from drifter.base.values import Json, type_of
from drifter.config import locate
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.fixture import store
from drifter.fixture.model import Fixture
from drifter.fixture.scrubbing import scrubbed_by, scrubbed_manifest, thorough_for
from drifter.history.transcripts.turns import Turn, Use
from drifter.live.connect import connector
from drifter.live.manifest import fetch_manifest
from drifter.schema.validate import Validator
from drifter.tasks.keep import keep_task, task_for
from drifter.trace.model import Call, Manifest, Recording
from drifter.trace.normalise import Scrubber


class Made(Struct):
    task: str
    fixture: str
    calls: int
    notes: list[str]


def make_task(project: Project, turns: list[Turn], name: str | None) -> Made:
    """From the first of these turns that called an MCP tool."""
    turn = next((turn for turn in turns if any(map(_reached_a_server, turn.uses))), None)
    if turn is None:
        raise UsageError(
            "No MCP tool was called there. `drifter history sessions` shows which sessions have MCP calls."
        )
    configured = {client_name(server.name): server.name for server in project.config.servers}
    calls = [_call(use, configured) for use in turn.uses if _reached_a_server(use)]
    notes, manifests = list[str](), dict[str, Manifest]()
    for server in dict.fromkeys(call.server for call in calls):
        manifests[server] = _manifest(project, server, [call for call in calls if call.server == server], notes)
    usual, recording = (
        scrubber_of(project),
        Recording(calls, answer=turn.closing or None, time=datetime.fromisoformat(turn.time)),
    )
    scrubber = thorough_for(recording, Scrubber(turn.cwd or usual.root, usual.redactor))
    recording = scrubbed_by(recording, scrubber)
    manifests = {server: scrubbed_manifest(manifest, scrubber) for server, manifest in manifests.items()}
    prompt = scrubber.scrub_request(turn.prompt)
    task = task_for(project, usual.localise(prompt), name)
    path = project.folders.fixture(task.id)
    added = store.add(project.folders, path, Fixture(prompt, turn.time[:10], manifests, [recording]))
    notes += added.notes
    if added.path != path:
        notes.append(f"Git can see the fixture, so this waits for: drifter fixture approve {task.id}")
    if project.path is None:
        project.path = project.folders.root / locate.NAME
        write_atomically(project.path, _config_for(turn), mode=0o644)
    elif turn.model and (project.config.agent is None or project.config.agent.model != turn.model):
        notes.append(f"The turn was answered by `{turn.model}`. To test that model, set `agent.model` to it.")
    keep_task(project, task)
    if len(calls) < len(turn.uses):
        notes.append("The turn also used built-in tools, which the agent will not have under replay.")
    return Made(task.id, str(added.path.relative_to(project.folders.root)), len(calls), notes)


def _config_for(turn: Turn) -> str:
    model = f"  model: {json.dumps(turn.model)}\n" if turn.model else ""
    return f"version: 1\n\nagent:\n  preset: {turn.client}\n{model}"


def _reached_a_server(use: Use) -> bool:
    stopped = use.declined or (use.failed and "<tool_use_error>" in str(use.content))
    return bool(use.server) and not use.side and use.content is not None and not stopped


def _call(use: Use, configured: dict[str, str]) -> Call:
    blocks = use.content if isinstance(use.content, list) else [{"type": "text", "text": str(use.content)}]
    result = {"content": [_block(block) for block in blocks]} | ({"isError": True} if use.failed else {})
    server = configured.get(client_name(use.server), use.server)
    return Call(use.tool, use.input, result, "error" if use.failed else "ok", server=server)


def _block(block: Any) -> Json:
    """A transcript holds the model API's blocks, which spell an image differently."""
    match block:
        case {"type": "image", "data": _, "mimeType": _}:
            return dict(block)
        case {"type": "image", "source": {"data": data, "media_type": kind}}:
            return {"type": "image", "data": data, "mimeType": kind}
    return {"type": "text", "text": str(block.get("text", "") if isinstance(block, dict) else block)}


def _manifest(project: Project, server: str, calls: list[Call], notes: list[str]) -> Manifest:
    """A transcript holds no schemas. The live server's are used if the config has it, and its tools are only listed."""
    manifest = Manifest()
    try:
        manifest = fetch_manifest(connector(project.launch(server)), server)
    except UsageError:
        notes.append(
            f"The tools of `{server}` were inferred from the calls. Add it to drifter.yaml to get the real ones."
        )
    real = {client_name(name): name for name in manifest.by_name()}
    for call in calls:
        call.name = real.get(call.name, call.name)
    for name in dict.fromkeys(call.name for call in calls):
        own = [call for call in calls if call.name == name]
        if tool := manifest.by_name().get(name):
            _restore_structure(tool, [call.result for call in own if call.result and call.outcome == "ok"])
        else:
            manifest.tools.append(_inferred(name, [call.arguments for call in own]))
    return manifest


def _restore_structure(tool: Json, results: list[Json]) -> None:
    """A client insists on structured content where there is an output schema, and a transcript has only the text."""
    if schema := tool.get("outputSchema"):
        found = [embedded.parse("".join(block.get("text", "") for block in result["content"])) for result in results]
        if all(value is not None and Validator.of(schema).accepts(value) for value in found):
            for result, value in zip(results, found, strict=True):
                result["structuredContent"] = value
        else:
            del tool["outputSchema"]


def _inferred(name: str, requests: list[Json]) -> Json:
    kinds = {
        key: type_of(value).replace("integer", "number") for arguments in requests for key, value in arguments.items()
    }
    properties = {key: {} if kind == "null" else {"type": kind} for key, kind in kinds.items()}
    required = [key for key in properties if all(key in arguments for arguments in requests)]
    return {"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}}
