"""An MCP server whose data is a folder, with a SQLite file in it. Usage: folder_server.py FOLDER LOG"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from library_server import TEXT, WRITES, tool

FOLDER = Path(sys.argv[1]).absolute()
TOOLS = [
    tool("run_sql", "Run a statement.", WRITES, sql=TEXT),
    tool("write_file", "Write.", WRITES, path=TEXT, text=TEXT),
]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}


def call(name, given):
    with open(sys.argv[2], "a") as log:
        print(name, file=log)
    if name == "write_file":
        (FOLDER / given["path"]).write_text(given["text"])
        return f"Wrote {FOLDER / given['path']}"
    with closing(sqlite3.connect(FOLDER / "shop.db")) as db, db:
        return json.dumps(db.execute(given["sql"]).fetchall())


for request in (message for message in map(json.loads, sys.stdin) if "id" in message):
    result = {"initialize": HELLO, "tools/list": {"tools": TOOLS}}.get(request["method"], {})
    if request["method"] == "tools/call":
        result = {
            "content": [{"type": "text", "text": call(request["params"]["name"], request["params"]["arguments"])}]
        }
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
