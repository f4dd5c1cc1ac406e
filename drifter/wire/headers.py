"""The HTTP headers that must mirror a modern request's body."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from drifter.base.values import Json, part
from drifter.wire import message as rpc

SESSION, PROTOCOL = "mcp-session-id", "mcp-protocol-version"
_WRAPPED = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class Mirror:
    """Learns from passing tool lists which arguments travel as headers too."""

    def __init__(self) -> None:
        self._schemas: dict[str, Json] = {}

    def learn(self, reply: Json) -> None:
        tools = part(reply, "result").get("tools")
        if isinstance(tools, list):
            for tool in tools:
                if isinstance(tool, dict):
                    self._schemas[str(tool.get("name"))] = part(tool, "inputSchema")

    def knows(self, message: Json) -> bool:
        return message.get("method") != "tools/call" or str(part(message, "params").get("name")) in self._schemas

    def headers(self, message: Json) -> dict[str, str]:
        return {name: _wrap(value) for name, value in self._values(message).items() if value is not None}

    def mismatch(self, message: Json, headers: Mapping[str, str]) -> str | None:
        """The first header that is missing, or disagrees with the body."""
        wanted = self._values(message)
        return next((name for name, value in wanted.items() if _unwrap(headers.get(name)) != value), None)

    def _values(self, message: Json) -> dict[str, str | None]:
        method, params = str(message.get("method")), part(message, "params")
        values = {PROTOCOL: rpc.meta(message).get(rpc.VERSION, rpc.MODERN), "mcp-method": method}
        if method in _NAMED_BY:
            values["mcp-name"] = params.get(_NAMED_BY[method])
        if method == "tools/call":
            values |= _mirrored(self._schemas.get(str(params.get("name")), {}), part(params, "arguments"))
        return {name: _text(value) for name, value in values.items()}


def _mirrored(schema: Json, arguments: Json) -> Iterator[tuple[str, Any]]:
    for name in (declared := part(schema, "properties")):
        inner = part(declared, name)
        if isinstance(header := inner.get("x-mcp-header"), str):
            yield f"mcp-param-{header.lower()}", arguments.get(name)
        yield from _mirrored(inner, part(arguments, name))


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _wrap(value: str) -> str:
    if value.isascii() and value.isprintable() and value == value.strip() and not _WRAPPED.fullmatch(value):
        return value
    return f"=?base64?{base64.b64encode(value.encode()).decode()}?="


def _unwrap(value: str | None) -> str | None:
    try:
        match = _WRAPPED.fullmatch(value or "")
        return base64.b64decode(match[1], validate=True).decode() if match else value
    except ValueError:
        return "\0"
