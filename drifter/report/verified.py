"""What `verify` found, as a document."""

import json
from collections import Counter

from drifter.base.errors import Exit
from drifter.base.text import clip, count, quoted, record_command
from drifter.experiment.verify import CallResult, Intent, Verified
from drifter.report.document import Block, Diff, Heading, Line, notes
from drifter.report.faults import code, described
from drifter.report.verdict import verdict_line
from drifter.upgrade.results import BREAKING

_MOST_SHOWN = 20


def intent(found: Intent) -> list[Block]:
    parts = [f"{count(found.live, 'read')} will reach the live {quoted(found.servers)}"] if found.live else []
    if found.sandboxed:
        parts.append(f"{count(found.sandboxed, 'call')} will go to a sandbox")
    if found.not_sent:
        parts.append(f"{count(found.not_sent, 'call')} cannot be sent")
    return [Line(f"{'; '.join(parts) or 'There is no call to send'}. No agent runs.", strong=True)]


def what_happened(call: CallResult) -> str:
    first, names = "".join(call.names[:1]), quoted(name.replace("`", "'") for name in call.names)
    return {
        "cannot be made": f"can no longer be made: {first}",
        "fails": f"now fails: {code(first)}",
        "breaks its schema": f"breaks its own output schema: {first}",
        "structure": f"no longer returns {names}",
        "lost": f"no longer holds {names}, which the task needs",
        "broken before": f"fails or has lost part of its result on the old server too ({first})",
        "added": f"also returns {names}",
        "changed": "returns other values since the upgrade",
        "moved": "returns other values",
        "not sent": "was not sent, since it may write or depends on a call that does",
        "same": "is unchanged",
    }[call.kind]


def call_name(call: CallResult) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    return code(f"{call.tool}({clip(arguments, 120)})", 240)


def worded(found: Verified) -> Verified:
    kinds = Counter(call.kind for call in found.calls)
    sent = kinds.total() - kinds["not sent"]
    broken = [call for call in found.calls if call.kind in BREAKING]
    if broken:
        more = f", and {count(len(broken) - 1, 'more call')} changed" if len(broken) > 1 else ""
        found.headline = f"CHANGED: `{broken[0].tool}` {what_happened(broken[0])}{more}."
    elif found.states:
        found.headline = f"CHANGED: the same calls now end elsewhere: {described(found.states[0].faults[0])}."
    elif kinds["broken before"]:
        first = found.calls[0]
        found.headline = f"UNKNOWN: `{first.tool}` {what_happened(first)}. Mend the server, or record the task again."
    elif found.exit == Exit.INCONCLUSIVE:
        advice = "Give the server a `sandbox`, or list the tools that only read under `policy.read_only`"
        found.headline = f"UNKNOWN: no call could be sent. {advice if found.tasks else 'Record a task first'}."
    else:
        unsent = f"; {kinds['not sent']} could not be sent" if kinds["not sent"] else ""
        differing = sent - kinds["same"]
        others = f", though {differing} returned other values" if differing else ""
        found.headline = f"PASS: {count(sent, 'call')} still gave what the tasks need{others}{unsent}."
    return found


def verified(found: Verified) -> list[Block]:
    blocks: list[Block] = [verdict_line(found.headline, found.exit)]
    differing = [call for call in found.calls if call.kind not in ("same", "not sent")]
    for call in differing[:_MOST_SHOWN]:
        text = f"{call_name(call)} {what_happened(call)}. Needed by: {', '.join(call.tasks)}."
        blocks += [Line(""), Line(text, "bad" if call.kind in BREAKING else "warn"), Diff(call.lines)]
    if len(differing) > _MOST_SHOWN:
        blocks.append(Line(f"And {len(differing) - _MOST_SHOWN} more, which --json lists.", "dim"))
    for state in found.states:
        blocks += [
            Heading(f"The end state of {state.task}"),
            *(Line(described(fault), "bad") for fault in state.faults[:8]),
        ]
    return [*blocks, *notes(list(_notes(found)))]


def _notes(found: Verified) -> list[str]:
    texts = []
    if unsent := list(dict.fromkeys(call.tool for call in found.calls if call.kind == "not sent")):
        texts.append(
            f"Not sent, since it may write or depends on a call that does: {quoted(unsent)}. "
            "A `sandbox` takes any call."
        )
    if found.states:
        again = record_command(found.states[0].task, "--replace")
        texts.append(f"If the server is meant to store its data differently, record the task again: `{again}`")
    if found.changes:
        texts.append(f"The manifest has {count(len(found.changes), 'change')} too, which `drifter diff` lists.")
    if found.unrecorded:
        texts.append(f"These tasks have no fixture: {', '.join(found.unrecorded)}.")
    if found.stale and not (found.refreshed or found.needs_recording):
        texts.append(f"The fixtures of {', '.join(found.stale)} are stale. To renew them: `drifter verify --refresh`")
    texts += [f"The new results are in {path}. `drifter fixture approve` shows them." for path in found.refreshed]
    return texts + [
        f"Only its agent can renew {task}: `{record_command(task, '--replace')}`" for task in found.needs_recording
    ]
