"""A small billing server on stdio. It needs no SDK, so that it runs beside any version of one."""

import json
import sys
from typing import Any


def _tool(name: str, description: str, parameter: str, about: str) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {parameter: {"type": "string", "description": about}},
        "required": [parameter],
    }
    return {"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


TOOLS = [
    _tool("find_customer", "Find a customer by name. Returns their id.", "name", "The customer's name."),
    _tool(
        "overdue_invoices",
        "List the invoices that a customer has not paid in time.",
        "customer_id",
        "The customer's id.",
    ),
]


def _call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if name == "find_customer":
        return {"id": "cus_2041", "name": arguments.get("name")}
    return {"invoices": ["INV-107", "INV-112"] if arguments.get("customer_id") == "cus_2041" else []}


def _reply(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        info = {"name": "billing", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        found = _call(params["name"], params.get("arguments", {}))
        return {"result": {"content": [{"type": "text", "text": json.dumps(found)}], "structuredContent": found}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = _reply(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
