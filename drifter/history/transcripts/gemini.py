"""Gemini CLI's transcripts: a line for each message, written again whenever one of its tool calls moves on.

They do not say which version wrote them, or whether a script started the session.
"""

import contextlib
import os
import re
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct

from drifter.base.values import dig
from drifter.history.rows import At, CallOutcome, Event, Response, State
from drifter.history.transcripts.listener import Count, Listener, Reader, decoded, loose, raw, text_in, when

_OF_A_SERVER = re.compile(r"(.+) \((.+) MCP Server\)")
_WRAPPER = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_EXIT_CODE = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)
_STATES: dict[str, State] = {"success": "ok", "error": "error", "cancelled": "declined"}


class _Tokens(Struct, gc=False):
    input: Count = 0  # with those of the cache
    output: Count = 0  # without the thoughts
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class _Call(Struct, rename="camel", gc=False):
    id: str
    name: str
    display_name: str = ""
    args: Raw = Raw(b"{}")
    status: str = ""
    result: Any = None


class _Line(Struct, rename="camel", gc=False):
    """The first line of a file, a message, or a note of a change to either."""

    session_id: str = ""
    kind: str = ""
    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: Raw = Raw()
    model: str = ""
    tokens: _Tokens | None = None
    tool_calls: list[_Call] = []


_LINE = msgspec.json.Decoder(_Line)


class Gemini(Reader, tag=True):
    CLIENT, TITLE, FOLDERS = "gemini", "Gemini CLI", ("tmp/*/chats",)

    project: str = ""
    folder: str = ""  # a subagent's file lies in a folder that is named after its session
    agent_id: str | None = None

    @staticmethod
    def home() -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"

    @classmethod
    def recognising(cls, path: str, first_line: bytes) -> Self | None:
        if b'"projectHash"' not in first_line[:200]:
            return None
        reader = cls(folder=Path(path).parent.name)
        for folder in Path(path).parents[1:3]:
            with contextlib.suppress(OSError):
                reader.project = reader.project or os.fsdecode((folder / ".project_root").read_bytes().strip())
        return reader

    def is_main(self, path: str) -> bool:
        return self.agent_id is None

    def read(self, data: bytes, listener: Listener) -> None:
        line = decoded(_LINE, data)
        if line.kind == "subagent":
            self.session, self.agent_id = self.folder, line.session_id
        elif line.session_id:
            self.session = line.session_id
        if not line.timestamp:
            return
        at = At(self.CLIENT, self.session, *when(line.timestamp), "", self.agent_id is not None, False)
        text = text_in(loose(line.content))
        if line.type == "user" and text and not at.side and not text.startswith("<session_context>"):
            listener.prompt(at, line.id, text, self.project)
        elif line.type == "error":
            listener.event(Event(f"{line.id}/failed request", *at, "failed request"))
        elif line.type == "gemini":
            if line.tokens:
                listener.response(self._response(line, line.tokens, at))
            if text:
                listener.said(at, line.id, text)
            for call in line.tool_calls:
                _tell_of(call, f"{line.id}/{call.id}", at, listener)

    def _response(self, line: _Line, tokens: _Tokens, at: At) -> Response:
        response = Response(line.id, *at, line.model, self.project, "", agent_id=self.agent_id)
        response.input = max(0, tokens.input - tokens.cached) + tokens.tool
        response.read, response.written = tokens.cached, 0
        response.output, response.thinking = tokens.output + tokens.thoughts, tokens.thoughts
        return response


def _tell_of(call: _Call, name: str, at: At, listener: Listener) -> None:
    if of_a_server := _OF_A_SERVER.fullmatch(call.display_name):
        listener.call(at, name, of_a_server[2], of_a_server[1], call.args)
    else:
        listener.call(at, name, "", call.name, call.args)
    if state := _STATES.get(call.status):
        first = call.result[0] if isinstance(call.result, list) and call.result else {}
        response = dig(first, "functionResponse", "response")
        output = _WRAPPER.sub("", str(dig(response, "output") or dig(response, "error") or ""))
        if call.name == "run_shell_command" and _EXIT_CODE.search(output):  # the other clients call this a failure
            state = "error"
        listener.result(CallOutcome(name, state), raw(output))
