"""Adding a task to drifter.yaml while every other byte, comments included, stays as it is."""

import json
import textwrap
from pathlib import Path
from typing import Any

import msgspec
import yaml

from drifter.base import yamlfile
from drifter.base.errors import UsageError
from drifter.base.files import project_lock, read_text, write_atomically
from drifter.base.text import slug
from drifter.base.values import dig
from drifter.config.locate import Folders, read_raw
from drifter.config.model import Task
from drifter.privacy.labels import looks_random
from drifter.privacy.marks import MARK


def add_task(path: Path, task: Task) -> None:
    with project_lock(Folders.at(path.parent).store):
        before = read_text(path, verbatim=True)
        entry = {key: value for key, value in json.loads(msgspec.json.encode(task)).items() if value}
        text = before.removeprefix("\ufeff")
        if any(dig(known, "id") == task.id for known in dig(read_raw(path), "tasks") or ()):
            return  # another command has just added it
        after = _with_task(text.replace("\r\n", "\n"), entry)
        if not _adds_only(text, after, task.id):
            raise UsageError(f"Cannot add a task to {path} safely. Add this under `tasks:`\n{yamlfile.dump([entry])}")
        after = after.replace("\n", "\r\n") if "\r\n" in before else after
        write_atomically(path, before[: len(before) - len(text)] + after)


def _adds_only(before: str, after: str, name: str) -> bool:
    try:
        old, new = (next(iter(yamlfile.parse(text.encode(), "")), None) or {} for text in (before, after))
    except UsageError:
        return False
    *kept, added = new.get("tasks") or [{}]
    return added.get("id") == name and new | {"tasks": kept} == old | {"tasks": old.get("tasks") or []}


def _with_task(text: str, entry: dict[str, Any]) -> str:
    top: Any = yaml.compose(text, yaml.SafeLoader)
    pairs = top.value if top else ()
    key, tasks = next((pair for pair in pairs if pair[0].value == "tasks"), (None, None))
    block, flow = yamlfile.dump([entry]), json.dumps(entry, ensure_ascii=False)
    if key is None and top and top.flow_style:
        return _insert_flow(text, top, f'"tasks": [{flow}]')
    if key is None or tasks is None:
        return text + ("" if text.endswith("\n") or not text else "\n") + "tasks:\n" + textwrap.indent(block, "  ")
    if isinstance(tasks, yaml.SequenceNode) and tasks.flow_style and (tasks.value or top.flow_style):
        return _insert_flow(text, tasks, flow)
    if isinstance(tasks, yaml.SequenceNode) and tasks.value:
        end, indent = _end_of(tasks) - 1, " " * tasks.start_mark.column
    else:
        text = text[: key.end_mark.index + 1] + text[tasks.end_mark.index :]
        end, indent = key.end_mark.index, "  "
    if "\n" not in text[end:]:
        text += "\n"
    cut = text.index("\n", end) + 1
    return text[:cut] + textwrap.indent(block, indent) + text[cut:]


def _end_of(node: Any) -> int:
    """Where the node's last value ends. Its own end mark lies beyond the comments that follow it."""
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _insert_flow(text: str, holder: Any, addition: str) -> str:
    if not holder.value:
        return text[: holder.start_mark.index + 1] + addition + text[holder.start_mark.index + 1 :]
    last = holder.value[-1]
    end = (last[1] if isinstance(last, tuple) else last).end_mark.index
    return f"{text[:end]}, {addition}{text[end:]}"


def id_for(prompt: str) -> str:
    """From a redacted prompt. It becomes a file's name, so a word that might yet be a secret is left out too."""
    plain = (word for word in MARK.sub("", prompt).split() if not (len(word) >= 8 and looks_random(word.strip(".,"))))
    return slug(" ".join(plain)) or "task"
