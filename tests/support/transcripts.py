"""Made-up transcripts of Claude Code: a few lines of one session, or weeks of use with something planted in them."""

import json
from datetime import UTC, datetime, timedelta

from drifter.history.changes.check import check
from drifter.history.store import Store
from drifter.history.sync import sync
from support.make_transcripts import generate

TODAY = datetime.now(UTC).date()
START = TODAY - timedelta(days=26)
ONSET = START + timedelta(days=18)


def transcripts(space, change="none", days=26):
    space.env |= {"CLAUDE_CONFIG_DIR": str(space.home / "claude"), "DRIFTER_DATA_DIR": str(space.home / "data")}
    return generate(space.home / "claude", days, None, 8, START, 4, change, 18, "/home/dev")["totals"]


def rewrite(folder, edit, onset=ONSET):
    """`edit` changes each line in place, and is told whether it is from the onset or later."""
    for path in sorted(folder.rglob("*.jsonl")):
        lines = [json.loads(text) for text in path.read_text("utf-8").split("\n") if text.endswith("}")]
        for line in lines:
            edit(line, line.get("timestamp", "") >= str(onset))
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def blocks(line):
    content = line.get("message", {}).get("content")
    return content if isinstance(content, list) else []


def checked(folder, today=TODAY):
    with Store(folder / "data") as store:
        return check(store, str(today), [], sync(store, [folder / "claude"]))


def session(folder, *rows, name="abc123", day=TODAY):
    envelope = {"sessionId": name, "cwd": "/then", "version": "2.1.0"}
    lines = [
        envelope | {"uuid": f"{name}-u{n}", "timestamp": f"{day}T00:{n // 60:02}:{n % 60:02}Z"} | row
        for n, row in enumerate(rows)
    ]
    (folder / "projects").mkdir(parents=True, exist_ok=True)
    (folder / f"projects/{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def said(role, *blocks, **more):
    return {"type": role, "message": {"content": list(blocks), **more}}


def typed(text):
    return said("user", {"type": "text", "text": text})


def replied(name, text="Done.", model="m", **usage):
    return said("assistant", {"type": "text", "text": text}, id=name, model=model, usage=usage)


def used(name, tool, arguments, result="ok", failed=False):
    """A call and its result."""
    call = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": name, "content": result, "is_error": failed}
    return [said("assistant", call, id=f"r-{name}", model="m", usage={"output_tokens": 1}), said("user", answer)]
