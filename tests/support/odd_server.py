"""A server with one large result. Usage: odd_server.py [modern], to speak only the newer protocol."""

import json
import sys

MODERN = "modern" in sys.argv
INFO = {"name": "odd", "version": "1"}
REPORT = "".join(f"row {number} of the report\n" for number in range(7000))
RESULTS = {
    "tools/list": {
        "tools": [{"name": "get_report", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}]
    },
    "tools/call": {"content": [{"type": "text", "text": REPORT}]},
}
if MODERN:
    RESULTS["server/discover"] = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    EXTRA = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    EXTRA["_meta"] = {"io.modelcontextprotocol/serverInfo": INFO}
else:
    RESULTS["initialize"] = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO}
    EXTRA = {}

for request in (message for message in map(json.loads, sys.stdin) if "id" in message):
    body = {"error": {"code": -32601, "message": "Unknown method"}}
    if request["method"] in RESULTS:
        body = {"result": RESULTS[request["method"]] | EXTRA}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
