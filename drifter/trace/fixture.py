"""Fixtures: real contents with secrets redacted, one YAML document per server, readable in a pull request."""

import contextlib
import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from drifter.base import yamlfile
from drifter.base.convert import convert
from drifter.base.errors import UsageError
from drifter.base.files import private_folder, read_bytes, write_atomically
from drifter.base.values import Json, dig
from drifter.trace.ids import timeless
from drifter.trace.model import CALL, GET_PROMPT, READ_RESOURCE, Call, Manifest, Outcome, Recording, text_result

VERSION = 1
_WORTH_CACHING = 256 << 10


class _Entry(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    step: int | None = None
    tool: str | None = None
    prompt: str | None = None
    resource: str | None = None
    arguments: Json = {}
    outcome: Outcome = "ok"
    confirmed: bool = False
    overlap: int = 0
    text: str | None = None
    result: Json | None = None


class _Take(Struct, forbid_unknown_fields=True, omit_defaults=True):
    calls: list[_Entry]
    complete: bool = True


class _Response(Struct, forbid_unknown_fields=True):
    tool_name: str
    result: Json
    arguments: Json = {}


class _Document(Struct, forbid_unknown_fields=True, omit_defaults=True):
    version: int
    server: str
    prompt: str | None = None
    date: str | None = None
    responses: list[_Response] = []
    recordings: list[_Take] = []
    manifest: Manifest | None = None


class Fixture(Struct):
    prompt: str | None = None
    date: str | None = None
    manifests: dict[str, Manifest] = {}
    recordings: list[Recording] = []
    authored: list[Call] = []

    @property
    def servers(self) -> list[str]:
        return list(dict.fromkeys([*self.manifests, *(call.server for call in self.authored)]))

    @property
    def calls(self) -> list[Call]:
        return self.authored + [call for recording in self.recordings for call in recording.calls]

    def add(self, recording: Recording) -> bool:
        """Keep the recording unless it is here already. One that ran to its end supersedes blocked ones."""
        as_long = (kept for kept in self.recordings if len(kept.calls) == len(recording.calls))
        if _identity(recording) in map(_identity, as_long):
            return False
        self.recordings.append(recording)
        if any(kept.complete and not kept.blocked for kept in self.recordings):
            self.recordings = [kept for kept in self.recordings if not kept.blocked]
        return recording in self.recordings


def _identity(recording: Recording) -> str:
    calls = [[call.server, call.name, call.arguments, call.outcome, call.result] for call in recording.calls]
    return timeless({"calls": calls, "complete": recording.complete})


def read_fixture(path: Path, cache: Path | None = None) -> Fixture:
    """`cache` is a private folder in which a large fixture may be kept as JSON, which loads ten times faster."""
    fixture, takes = Fixture(), dict[int, tuple[list[tuple[int, Call]], bool]]()
    for number, raw in enumerate(_documents(path, cache)):
        if raw is None:
            continue
        place = partial(yamlfile.place, path, document=number)
        if isinstance(raw, dict) and isinstance(raw.get("version"), int) and raw["version"] > VERSION:
            raise UsageError(f"{path} was written by a newer Drifter. Upgrade to read it.")
        document = convert(raw, _Document, place)
        fixture.prompt, fixture.date = document.prompt or fixture.prompt, document.date or fixture.date
        if document.manifest:
            fixture.manifests[document.server] = document.manifest
        for index, response in enumerate(document.responses):
            if problem := _unservable(response.result):
                raise UsageError(f"{place(['responses', index, 'result'])}: {problem}")
            outcome: Outcome = "error" if response.result.get("isError") else "ok"
            call = Call(response.tool_name, response.arguments, response.result, outcome, server=document.server)
            fixture.authored.append(call)
        for index, take in enumerate(document.recordings):
            steps = takes.setdefault(index, ([], take.complete))[0]
            for position, entry in enumerate(take.calls):
                if not (entry.tool or entry.prompt or entry.resource):
                    where = place(["recordings", index, "calls", position])
                    raise UsageError(f"{where}: a call needs a `tool`, a `prompt` or a `resource`.")
                steps.append((entry.step or 0, _call(entry, document.server)))
    if not fixture.servers:
        raise UsageError(f"{path} holds no manifest and no responses. Make one with `drifter record`.")
    for steps, complete in takes.values():
        calls = [call for _, call in sorted(steps, key=lambda step: step[0])]
        fixture.recordings.append(Recording(calls, complete=complete))
    return fixture


def _unservable(result: Json) -> str | None:
    """What a client would refuse in a result that was written by hand."""
    blocks = result.get("content")
    if not (isinstance(blocks, list) and all(isinstance(dig(block, "type"), str) for block in blocks)):
        return "a result needs `content`, a list of blocks such as {type: text, text: ...}."
    if any(block["type"] == "text" and not isinstance(block.get("text"), str) for block in blocks):
        return "the `text` of a block must be text. Put a number, JSON or the like in quotes."
    if not isinstance(result.get("isError", False), bool):
        return "`isError` must be true or false."
    return None


def _documents(path: Path, cache: Path | None) -> list[Any]:
    data = read_bytes(path)
    if cache is None or len(data) < _WORTH_CACHING:
        return yamlfile.parse(data, path)
    kept, stamp = cache / f"{path.name}.jsonl", f'"{hashlib.sha256(data).hexdigest()}"\n'.encode()
    with contextlib.suppress(OSError, ValueError), kept.open("rb") as file:
        if file.read(len(stamp)) == stamp:
            return msgspec.json.decode(file.read(), type=list)
    documents = yamlfile.parse(data, path)
    with contextlib.suppress(OSError):
        private_folder(cache.parent)
        write_atomically(kept, stamp + msgspec.json.encode(documents))
    return documents


def _call(entry: _Entry, server: str) -> Call:
    result = entry.result if entry.text is None else text_result(entry.text, error=entry.outcome == "error")
    if entry.resource:
        name, method, arguments = READ_RESOURCE, READ_RESOURCE, {"uri": entry.resource}
    else:
        name, method, arguments = entry.tool or entry.prompt or "", CALL if entry.tool else GET_PROMPT, entry.arguments
    return Call(
        name, arguments, result, entry.outcome, method, server, confirmed=entry.confirmed, overlap=entry.overlap
    )


def _entry(call: Call, step: int | None) -> _Entry:
    entry = _Entry(step, outcome=call.outcome, confirmed=call.confirmed, overlap=call.overlap, result=call.result)
    if call.method == READ_RESOURCE:
        entry.resource = call.arguments["uri"]
    else:
        entry.arguments = call.arguments
        setattr(entry, "tool" if call.method == CALL else "prompt", call.name)
    match call.result:
        case {"content": [{"text": str(text)}]} if call.result == text_result(text, error=call.outcome == "error"):
            entry.text, entry.result = text, None
    return entry


def render_fixture(fixture: Fixture) -> str:
    documents = []
    for server in fixture.servers:
        authored = [call for call in fixture.authored if call.server == server]
        responses = [_Response(call.name, call.result or {}, call.arguments) for call in authored]
        takes = [_take(recording, server) for recording in fixture.recordings]
        document = _Document(VERSION, server, fixture.prompt, fixture.date, responses, takes)
        document.manifest = fixture.manifests.get(server)
        documents.append(_sharing_repeats(msgspec.to_builtins(document)))
    return yamlfile.dump(*documents)


def _take(recording: Recording, server: str) -> _Take:
    """One server's part of a recording. Steps keep the order across servers."""
    several = len({call.server for call in recording.calls}) > 1
    numbered = enumerate(recording.calls, 1)
    entries = [_entry(call, step if several else None) for step, call in numbered if call.server == server]
    return _Take(entries, recording.complete)


def _sharing_repeats(document: Json) -> Json:
    """Make equal calls one object, so that YAML writes the contents once."""
    seen: dict[bytes, Any] = {}
    for take in document.get("recordings", []):
        take["calls"] = [seen.setdefault(msgspec.json.encode(entry), entry) for entry in take["calls"]]
    return document
