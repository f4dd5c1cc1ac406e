"""JSON-RPC messages, and what differs between the two eras of the protocol."""

import json
import re
from typing import Any

from drifter.base.values import Json, part

MODERN = "2026-07-28"
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
VERSION, CAPABILITIES, CLIENT_INFO, SERVER_INFO, SUBSCRIPTION = (
    f"io.modelcontextprotocol/{name}"
    for name in ("protocolVersion", "clientCapabilities", "clientInfo", "serverInfo", "subscriptionId")
)

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
NO_SUCH_RESOURCE, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION = -32002, -32020, -32021, -32022
UNREACHABLE, REFUSED = -31000, -31002  # Drifter's own, outside the reserved range

# Each list method, with the key of its items in the result.
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}

_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def text_of(data: bytes) -> str:
    """JSON text in which bad UTF-8 and half an emoji have become U+FFFD, so that any library can store it."""
    text = data.decode("utf-8", "replace").removeprefix("\ufeff")
    if "\\ud" in text or "\\uD" in text:
        return _ESCAPES.sub(lambda match: match[1] or "\\ufffd", text)
    return text


def parse(data: bytes) -> list[Json]:
    """The messages in a line or body, which may be a batch. Raises ValueError."""
    try:
        found = json.loads(text_of(data))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    messages = found if isinstance(found, list) else [found]
    if not messages or not all(isinstance(message, dict) for message in messages):
        raise ValueError("not a JSON-RPC message")
    return messages


def is_batch(data: bytes) -> bool:
    return data[:100].lstrip().startswith(b"[")


_ENCODER = json.JSONEncoder(separators=(",", ":"))


def encode(message: Json | list[Json]) -> bytes:
    return _ENCODER.encode(message).encode()


def one_line(data: bytes) -> bytes:
    """In JSON a raw line break can only be spacing."""
    return data.strip().replace(b"\r", b" ").replace(b"\n", b" ")


def meta(message: Json) -> Json:
    return part(message, "params", "_meta")


def is_request(message: Json) -> bool:
    return "method" in message and message.get("id") is not None


def is_modern(message: Json) -> bool:
    return VERSION in meta(message) or message.get("method") == "server/discover"


def id_key(value: Any) -> str:
    """An id or token as a dictionary key, under which 1 and "1" differ."""
    return repr(value)


def request(number: int | str | None, method: str, params: Json | None = None) -> Json:
    """A request, or without a number a notification."""
    identity = {} if number is None else {"id": number}
    return {"jsonrpc": "2.0", **identity, "method": method, **({} if params is None else {"params": params})}


def reply(to: Json, result: Json) -> Json:
    return {"jsonrpc": "2.0", "id": to.get("id"), "result": result}


def failure(to: Json, code: int, text: str, data: Any = None) -> Json:
    error = {"code": code, "message": text} | ({} if data is None else {"data": data})
    return {"jsonrpc": "2.0", "id": to.get("id"), "error": error}


def unreadable() -> bytes:
    """The answer to a line that is not JSON-RPC."""
    return encode(failure({}, PARSE_ERROR, "Parse error"))


def without_era(result: Json) -> Json:
    """A result as it is stored: with nothing that belongs to one era or one connection."""
    plain = {key: value for key, value in result.items() if key not in ("resultType", "ttlMs", "cacheScope", "_meta")}
    if plain.get("isError") is False:
        del plain["isError"]
    own = {key: value for key, value in part(result, "_meta").items() if not key.startswith("io.modelcontextprotocol/")}
    return plain | ({"_meta": own} if own else {})


def without_meta(value: Json) -> Json:
    return {key: item for key, item in value.items() if key != "_meta"}


def for_modern(method: str, result: Json, info: Json) -> Json:
    """Nothing may be cached, or a client could keep a manifest that hides a mutation."""
    cacheable = method in LISTS or method in ("server/discover", "resources/read")
    hints = {"ttlMs": 0, "cacheScope": "private"} if cacheable else {}
    return result | hints | {"resultType": "complete", "_meta": part(result, "_meta") | {SERVER_INFO: info}}


def for_legacy(method: str, result: Json, version: str) -> Json:
    """Structured content and its schema must be objects here. Where they are not, the text stays and they go."""
    if method == "tools/list":
        return {"tools": [_legacy_tool(tool) for tool in result["tools"]]}
    if not isinstance(result.get("structuredContent", {}), dict):
        content = result.get("content") or [{"type": "text", "text": json.dumps(result["structuredContent"])}]
        result = {key: value for key, value in result.items() if key != "structuredContent"} | {"content": content}
    if version < "2025-06-18" and isinstance(result.get("content"), list):
        return result | {"content": [_without_link(block) for block in result["content"]]}
    return result


def _legacy_tool(tool: Json) -> Json:
    if "outputSchema" not in tool or part(tool, "outputSchema").get("type") == "object":
        return tool
    return {key: value for key, value in tool.items() if key != "outputSchema"}


def _without_link(block: Any) -> Any:
    is_link = isinstance(block, dict) and block.get("type") == "resource_link"
    return {"type": "text", "text": str(block.get("uri"))} if is_link else block
