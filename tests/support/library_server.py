"""A small stateful MCP server on stdio, with no dependencies: a lending library. Usage: library_server.py [LOG]"""

import json
import os
import sys

READS, WRITES = {"readOnlyHint": True}, {"readOnlyHint": False, "destructiveHint": False}


def tool(name, description, annotations, **properties):
    fields = {key: {"description": f"The {key.replace('_', ' ')}.", **schema} for key, schema in properties.items()}
    required = [key for key, schema in properties.items() if "default" not in schema]
    schema = {"type": "object", "properties": fields, "required": required}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": annotations}


TEXT = {"type": "string"}
TOOLS = [
    tool(
        "find_books", "Find books by a word of the title.", READS, query=TEXT, limit={"type": "integer", "default": 5}
    ),
    tool("get_book", "Get one book. Returns its loans too.", READS, book_id=TEXT),
    tool("lend_book", "Lend a book to a member.", WRITES, book_id=TEXT, member_id=TEXT),
    tool("get_loan", "Get one loan.", READS, loan_id=TEXT),
    tool("write_review", "Write a review to a file.", WRITES, path=TEXT, text=TEXT),
    tool("read_review", "Read a review from a file.", READS, path=TEXT),
    tool("burn_book", "Destroy a book for good.", {"destructiveHint": True}, book_id=TEXT),
]
loans, reviews = {}, {}


def call(name, given):
    if name == "find_books":
        return {"books": [{"id": "bk_41x", "title": "Dune"}, {"id": "bk_77y", "title": "Dune Messiah"}]}
    if name == "get_book":
        return {"id": given["book_id"], "loans": [key for key, book in loans.items() if book == given["book_id"]]}
    if name == "lend_book":
        loans[loan := f"ln_{os.urandom(4).hex()}7"] = given["book_id"]
        return {"loan_id": loan}
    if name == "get_loan":
        return {"id": given["loan_id"], "book": loans.get(given["loan_id"])}
    if name == "write_review":
        reviews[given["path"]] = given["text"]
    return {"text": reviews.get(given["path"], "")} if name == "read_review" else {"done": True}


def answer(method, params):
    if method == "initialize":
        info = {"name": "library", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method != "tools/call":
        return None
    return {"content": [{"type": "text", "text": json.dumps(call(params["name"], params.get("arguments", {})))}]}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            if request["method"] == "tools/call" and len(sys.argv) > 1:
                with open(sys.argv[1], "a") as log:
                    print(request["params"]["name"], file=log)
            result = answer(request["method"], request.get("params") or {})
            body = {"error": {"code": -32601, "message": "Unknown method"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
