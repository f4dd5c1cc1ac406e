"""A server that answers at once, or after $DELAY seconds, with about as many bytes of JSON text as it is asked for."""

import json
import os
import sys
import time
from functools import cache

DELAY = float(os.environ.get("DELAY", 0))
SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}, "page": {"type": "integer"}}}
TOOL = {
    "name": "get_orders",
    "description": "Get orders.",
    "inputSchema": SCHEMA,
    "annotations": {"readOnlyHint": True},
}
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "orders", "version": "1"},
}


@cache
def result(method, size):
    rows = ",".join(
        f'{{"id": "ord_{n:06}", "status": "shipped", "note": "left at the side door", "total": {n}.5}}'
        for n in range(size // 92)
    )
    fixed = {"initialize": HELLO, "tools/list": {"tools": [TOOL]}}
    return json.dumps(fixed.get(method) or {"content": [{"type": "text", "text": f"[{rows}]"}]}).encode()


for line in sys.stdin.buffer:
    if "id" in (request := json.loads(line)):
        if DELAY and request["method"] == "tools/call":
            time.sleep(DELAY)
        body = result(request["method"], request.get("params", {}).get("arguments", {}).get("size", 0))
        sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%s,"result":%s}\n' % (json.dumps(request["id"]).encode(), body))
        sys.stdout.buffer.flush()
