"""Codex's transcripts, which it calls rollouts.

It has written two layouts. The newer has a record of each response's usage, and an `item_completed` for each thing
done. The older has only running totals of usage, which it repeats, and an event of its own for each kind of thing. The
tools that it has built in go by many names, so they are told of as `shell` and `apply_patch`.
"""

import os
import re
import shlex
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct

from drifter.agents import codex
from drifter.base.values import Json, dig, part
from drifter.history.rows import At, CallOutcome, Event, Response, State, digest
from drifter.history.transcripts.listener import Count, Listener, Reader, decoded, loose, raw, text_in, when

_SCRIPTED = ("exec", "mcp")
_SHELLS = ("exec_command", "shell", "shell_command")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d+)')
_STATES: dict[str, State] = {"completed": "ok", "declined": "declined"}
_WINDOWS = {300: "five_hour", 10_080: "seven_day"}  # by their minutes


class _Line(Struct, gc=False):
    timestamp: str
    type: str
    payload: Raw = Raw()


class _Usage(Struct):
    input_tokens: Count  # with those of the cache
    output_tokens: Count
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    reasoning_output_tokens: Count | None = None


_LINE = msgspec.json.Decoder(_Line)
_PAYLOAD = msgspec.json.Decoder(Json)


class Codex(Reader, tag=True):
    CLIENT, TITLE, FOLDERS = "codex", "Codex", ("sessions", "archived_sessions")

    version: str = ""
    project: str = ""
    branch: str = ""
    model: str = ""
    effort: str | None = None
    script: bool = False
    agent_id: str | None = None  # in a subagent's file
    origin: str = ""  # the thread whose running totals these are: in a fork, the one that it copied
    has_items: bool = False
    has_usage_records: bool = False
    running: tuple[str, ...] = ()  # commands of the older layout that await their output

    home = staticmethod(codex.home)

    @classmethod
    def recognising(cls, path: str, first_line: bytes) -> Self | None:
        is_rollout = b'"session_meta"' in first_line[:200] or os.path.basename(path).startswith("rollout-")
        return cls() if is_rollout else None

    def is_main(self, path: str) -> bool:
        return self.agent_id is None

    def read(self, data: bytes, listener: Listener) -> None:
        line = decoded(_LINE, data)
        is_repeated_as_an_item = line.type == "response_item" and self.has_items
        if is_repeated_as_an_item or line.type == "world_state" or not line.payload:
            return
        payload = decoded(_PAYLOAD, line.payload)
        if line.type == "session_meta":
            self._begin(payload)
        day, time = when(line.timestamp)
        at = At(self.CLIENT, self.session, day, time, self.version, self.agent_id is not None, self.script)
        if line.type == "session_meta" and payload.get("forked_from_id"):
            listener.event(Event(f"{self.origin}/fork", *at, "fork"))
        elif line.type == "turn_context":
            self.model, self.project = str(payload.get("model", "")), str(payload.get("cwd", self.project))
            self.effort = payload.get("effort") and str(payload["effort"])
        elif line.type == "token_usage_record":
            self.has_usage_records = True
            self.model = str(payload.get("model") or self.model)
            listener.response(self._response(str(payload.get("response_id") or time), payload.get("usage"), at))
        elif line.type == "compacted":
            listener.event(Event(f"{self.session}/{time}/compaction", *at, "compaction", 0))
        elif line.type == "event_msg":
            self._event(payload, at, listener)
        elif line.type == "response_item":
            self._older_command(payload, at, listener)

    def _begin(self, meta: Json) -> None:
        self.origin = str(meta.get("id", ""))
        if self.session:  # a fork opens with a copy of its parent's lines
            return
        parent = meta.get("parent_thread_id") or dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
        self.session = str(meta.get("session_id") or parent or self.origin)
        self.agent_id = self.origin if dig(meta, "source", "subagent") else None
        self.version, self.project = str(meta.get("cli_version", "")), str(meta.get("cwd", ""))
        self.branch = str(dig(meta, "git", "branch") or "")
        self.script = meta.get("source") in _SCRIPTED or meta.get("originator") == "codex_exec"
        self.has_items = meta.get("history_mode") == "paginated"

    def _response(self, name: str, logged: Any, at: At) -> Response:
        usage = msgspec.convert(logged, _Usage)
        response = Response(name, *at, self.model, self.project, self.branch, self.effort, self.agent_id)
        response.read, response.written = usage.cached_input_tokens, usage.cache_write_input_tokens
        response.input = max(0, usage.input_tokens - response.read - response.written)
        response.output, response.thinking = usage.output_tokens, usage.reasoning_output_tokens
        return response

    def _event(self, payload: Json, at: At, listener: Listener) -> None:
        name = f"{self.session}/{at.time}"
        match payload.get("type"):
            case "token_count":
                self._counted(payload, at, listener)
            case "task_complete" if isinstance(payload.get("duration_ms"), int):
                listener.event(Event(f"{name}/turn", *at, "turn", payload["duration_ms"] / 1000))
            case "error" | "stream_error":
                listener.event(Event(f"{name}/failed request", *at, "failed request"))
            case "item_completed":
                self._item(part(payload, "item"), at, listener)
            case _ if not self.has_items:
                self._item(_as_an_item(payload, digest(name)), at, listener)

    def _counted(self, payload: Json, at: At, listener: Listener) -> None:
        total = dig(payload, "info", "total_token_usage", "total_tokens")
        if total and not self.has_usage_records:
            listener.response(self._response(f"{self.origin}/{total}", dig(payload, "info", "last_token_usage"), at))
        for limit in part(payload, "rate_limits").values():
            match limit:
                case {"window_minutes": int(minutes), "used_percent": int() | float() as used} if minutes in _WINDOWS:
                    listener.event(quota_sample(at, _WINDOWS[minutes], used, limit.get("resets_at")))

    def _item(self, item: Json, at: At, listener: Listener) -> None:
        name, state = str(item.get("id")), _STATES.get(str(item.get("status")), "error")
        match item.get("type"):
            case "UserMessage" if not at.side:
                listener.prompt(at, name, text_in(item.get("content")), self.project)
            case "AgentMessage":
                listener.said(at, name, text_in(item.get("content")))
            case "McpToolCall":
                listener.call(at, name, str(item.get("server")), str(item.get("tool")), raw(part(item, "arguments")))
                state = "error" if dig(item, "result", "isError") else state
                content = dig(item, "result", "content") or dig(item, "error", "message") or ""
                listener.result(CallOutcome(name, state), raw(content))
            case "CommandExecution":
                listener.call(at, name, "", "shell", raw({"command": _command(item.get("command"))}))
                listener.result(CallOutcome(name, state), raw(item.get("aggregated_output") or ""))
            case "FileChange":
                for number, (path, change) in enumerate(part(item, "changes").items()):
                    listener.call(at, f"{name}/{number}", "", "apply_patch", raw(_patch(path, part(change))))
                    listener.result(CallOutcome(f"{name}/{number}", state), raw(item.get("stderr") or ""))

    def _older_command(self, payload: Json, at: At, listener: Listener) -> None:
        name = str(payload.get("call_id"))
        if payload.get("type") == "function_call" and payload.get("name") in _SHELLS:
            given = part(loose(Raw(str(payload.get("arguments")))))
            self.running = (*self.running[-50:], name)
            listener.call(at, name, "", "shell", raw({"command": _command(given.get("cmd") or given.get("command"))}))
        elif payload.get("type") == "function_call_output" and name in self.running:
            output = text_in(payload.get("output"))
            code = _EXIT_CODE.search(output)
            state: State = "error" if code and code[1] != "0" else "ok"
            listener.result(CallOutcome(name, state), raw(output.partition("Output:\n")[2] or output))


def quota_sample(at: At, window: str, used: float, resets_at: object) -> Event:
    """It has one id for as long as the share stays the same, so only its changes are kept."""
    period = f"{window}/{resets_at}"
    return Event(f"{at.client}/{period}/{used}", *at, "quota", used, detail=period)


def _as_an_item(event: Json, name: str) -> Json:
    """An event of the older layout as the newer has it."""
    match event.get("type"):
        case "user_message":
            return {"type": "UserMessage", "id": name, "content": event.get("message")}
        case "agent_message":
            return {"type": "AgentMessage", "id": name, "content": event.get("message")}
        case "mcp_tool_call_end":
            result, error = dig(event, "result", "Ok"), dig(event, "result", "Err")
            ending = {"status": "failed" if error else "completed", "result": result, "error": {"message": error}}
            return part(event, "invocation") | {"type": "McpToolCall", "id": event.get("call_id")} | ending
        case "patch_apply_end":
            status = event.get("status") or ("completed" if event.get("success") else "failed")
            return event | {"type": "FileChange", "id": event.get("call_id"), "status": status}
    return {}


def _command(command: Any) -> str:
    match command:
        case [_, "-lc" | "-c" | "-Command", str(script)]:
            return script
        case list():
            return shlex.join(map(str, command))
    return str(command)


def _patch(path: str, change: Json) -> Json:
    arguments: Json = {"file_path": change.get("move_path") or path}
    if change.get("type") == "add":
        arguments["content"] = change.get("content")
    elif change.get("type") == "update":
        arguments["diff"] = change.get("unified_diff")
    return arguments
