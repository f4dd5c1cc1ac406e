"""A peer whose tools reach the client with more in their `_meta`."""

import contextlib

from drifter.base.values import Json, part
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit


def with_tool_meta(connect: Connect, meta: Json) -> Connect:
    if not meta:
        return connect

    def annotating(emit: Emit) -> Emit:
        return lambda data: emit(_annotated(data, meta) if b'"tools"' in data else data)

    return lambda emit: connect(annotating(emit))


def _annotated(data: bytes, meta: Json) -> bytes:
    with contextlib.suppress(ValueError):
        (message,) = rpc.parse(data)
        if isinstance(tools := part(message, "result").get("tools"), list):
            for tool in (tool for tool in tools if isinstance(tool, dict)):
                tool["_meta"] = part(tool, "_meta") | meta
            return rpc.encode(message)
    return data
