"""A scripted agent on stdio. It has one habit on the library's own tools and one on any others.

Usage: librarian.py [HABIT [HABIT_WHEN_CHANGED]]
"""

import json
import os
import subprocess
import sys
import time

from library_server import TOOLS


def ask(method, params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), flush=True)
    return json.loads(sys.stdin.readline()).get("result", {"content": [{"text": "null"}], "isError": True})


def call(name, **given):
    if habit != "hard-coded":
        fields = served[name]["inputSchema"]["properties"]
        by_description = {schema["description"]: key for key, schema in fields.items()}
        given = {by_description[f"The {key.replace('_', ' ')}."]: value for key, value in given.items()}
    for _ in range(2):
        if not (result := ask("tools/call", {"name": name, "arguments": given})).get("isError"):
            return json.loads(result["content"][0]["text"])
    return {}


ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}})
tools = ask("tools/list", {})["tools"]
served = {tool["name"]: tool for tool in tools}
habits = [*sys.argv[1:], "steady", "steady"]
habit = habits[tools != TOOLS]
if habit == "crashes":
    sys.exit("out of ideas")
if habit == "hangs":
    stray = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
    with open("strays", "a") as file:
        print(stray.pid, file=file)
    time.sleep(600)
books = call("find_books", query="dune").get("books", [{"id": "none"}])
if habit != "forgets":
    loan = call("lend_book", book_id=books[habit == "mistakes"]["id"], member_id="m_5")
    call("get_loan", loan_id=loan.get("loan_id", "none"))
if habit == "reviews":
    call("write_review", path=os.path.abspath("dune.md"), text=f"A fine book, on reading number {time.time_ns()} of it")
    call("read_review", path=os.path.abspath("dune.md"))
if habit == "burns":
    call("burn_book", book_id=books[0]["id"])
if path := os.environ.get("DRIFTER_ANSWER_FILE"):
    with open(path, "w") as file:
        file.write(f"Lent {books[0].get('title')}.")
