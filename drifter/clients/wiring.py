"""Pointing a client's entry at `drifter observe`, and back.

The entry's own values never leave its file: text is only inserted around them, and `--wired` notes which keys there
were. So undoing it needs no backup, and gives back the same bytes.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from drifter.base.files import read_text
from drifter.base.text import word_set
from drifter.base.values import dig
from drifter.clients.entries import ServerEntry
from drifter.clients.spans import Span, Steps, decode, locate

MARK = "--wired"
_BEARER = "bearer_token_env_var"
_HTTP_ONLY = word_set("oauth auth headersHelper authProviderType targetAudience env args command")
# Codex refuses to start if a command's entry has any other key of a URL's.
_SURVIVE_IN_CODEX = word_set(
    """
    url http_headers bearer_token_env_var enabled required enabled_tools disabled_tools tools omit_tools_from
    startup_timeout_sec startup_timeout_ms tool_timeout_sec default_tools_approval_mode supports_parallel_tool_calls
    """
)
type Edit = tuple[slice, str]


def is_wired(entry: ServerEntry) -> bool:
    return entry.runs_observe and MARK in entry.fields["args"]


def cannot_wire(entry: ServerEntry) -> str | None:
    if entry.obstacle or entry.is_translated:
        return entry.obstacle or "Drifter cannot edit entries of this form; put `drifter observe --` before its command"
    if entry.url_key:
        for key in entry.fields:
            if key in _HTTP_ONLY or (entry.toml and key not in _SURVIVE_IN_CODEX):
                return f"its `{key}` setting would be lost"
    return None


class _Text:
    """A file as seen from one of its entries."""

    def __init__(self, text: str, spans: dict[Steps, Span], entry: ServerEntry) -> None:
        self.text, self.toml, self._spans, self._steps = text, entry.toml, spans, entry.steps

    def __getitem__(self, key: str | tuple[str, int]) -> Span:
        return self._spans[(*self._steps, *((key,) if isinstance(key, str) else key))]

    def literal(self, key: str | tuple[str, int]) -> str:
        return self.text[self[key].value]

    def renamed(self, old: str, new: str) -> list[Edit]:
        return [(key, self.text[key].replace(old, new)) for key in (self[old].key, *self[old].repeats)]

    def member(self, key: str, keys: list[str]) -> slice:
        """The key and its value, with what parts them from the member before, or else from the next one."""
        if index := keys.index(key):
            return slice(self[keys[index - 1]].value.stop, self[key].value.stop)
        return slice(self[key].key.start, self[keys[1]].key.start)

    def args_after(self, key: str) -> str:
        """What starts an `args` member right after this one."""
        if not self.toml:
            return ', "args": '
        lead = self.text[self.text.rfind("\n", 0, self[key].key.start) + 1 : self[key].key.start]
        if "=" in lead:
            return ", args = "
        return ("\r\n" if "\r\n" in self.text else "\n") + lead.removeprefix("\ufeff") + "args = "


def _literals(*values: Any) -> str:
    return ", ".join(json.dumps(value, ensure_ascii=False) for value in values)


def _at(offset: int) -> slice:
    return slice(offset, offset)


def wire(text: str, entries: list[ServerEntry], observe: list[str]) -> str:
    """The entries are all in this text. `observe` is the command line up to a server's name."""
    return _edited(text, entries, lambda file, entry: _wiring(file, entry, [*observe, entry.name]))


def unwire(text: str, entries: list[ServerEntry]) -> str:
    return _edited(text, entries, _unwiring)


def _edited(text: str, entries: list[ServerEntry], edits_for: Callable[[_Text, ServerEntry], list[Edit]]) -> str:
    spans = locate(text, toml=entries[0].toml) if entries else {}
    edits = [edit for entry in entries for edit in edits_for(_Text(text, spans, entry), entry)]
    pieces, done = list[str](), 0
    for place, new in sorted(edits, key=lambda edit: edit[0].start):
        pieces += text[done : place.start], new
        done = place.stop
    return "".join(pieces) + text[done:]


def _wiring(file: _Text, entry: ServerEntry, observe: list[str]) -> list[Edit]:
    fields, (program, *leading) = entry.fields, observe
    key = entry.url_key or "command"
    edits: list[Edit] = []
    if entry.url_key:
        leading += [MARK, f"{key}:{fields['type']}" if "type" in fields else key]
        leading += [word for name in fields.get(entry.headers_key) or () for word in ("--header", name)]
        leading += [*(["--bearer", fields[_BEARER]] if _BEARER in fields else []), "--url"]
        edits += file.renamed(key, "command")
        if "type" in fields:
            edits.append((file["type"].value, '"stdio"'))
        if entry.headers_key in fields:
            edits += file.renamed(entry.headers_key, "env")
        if _BEARER in fields:
            edits += [*file.renamed(_BEARER, "env_vars"), (file[_BEARER].value, f"[{file.literal(_BEARER)}]")]
    else:
        leading += [MARK, "args" if "args" in fields else "command", "--"]
    added = f"{_literals(*leading)}, {file.literal(key)}"
    if "args" in fields:
        edits.append((_at(file["args"].value.start + 1), added + (", " if fields["args"] else "")))
        edits.append((file[key].value, _literals(program)))
    else:
        edits.append((file[key].value, f"{_literals(program)}{file.args_after(key)}[{added}]"))
    return edits


def _unwiring(file: _Text, entry: ServerEntry) -> list[Edit]:
    text, arguments = file.text, entry.fields["args"]
    was, _, kind = arguments[arguments.index(MARK) + 1].partition(":")
    own = arguments.index("--" if was in ("args", "command") else "--url") + 1
    edits: list[Edit] = [(file["command"].value, file.literal(("args", own)))]
    if was == "args" or own + 1 < len(arguments):
        start, end = file["args"].value.start + 1, file["args", own].value.stop
        end += next((len(gap) for gap in (", ", ",") if own + 1 < len(arguments) and text.startswith(gap, end)), 0)
        edits.append((slice(start, end), ""))
    else:
        edits.append((file.member("args", list(entry.fields)), ""))
    if was not in ("args", "command"):
        edits += file.renamed("command", was)
        if kind:
            edits.append((file["type"].value, _literals(kind)))
        if "env" in entry.fields:
            edits += file.renamed("env", entry.headers_key)
        if "--bearer" in arguments:
            edits += [*file.renamed("env_vars", _BEARER), (file["env_vars"].value, file.literal(("env_vars", 0)))]
    return edits


def as_written(text: str, entries: list[ServerEntry]) -> list[ServerEntry]:
    """The entries as they stand in this text. Raises ValueError if it no longer parses."""
    document = decode(text, toml=entries[0].toml) if entries else None
    return [replace(entry, fields=dig(document, *entry.steps)) for entry in entries]


def originals(entries: list[ServerEntry]) -> list[ServerEntry]:
    """Each entry as it was before it was wired."""
    undone: dict[tuple[Path, Steps], ServerEntry] = {}
    for path in {entry.path for entry in entries if is_wired(entry)}:
        wired = [entry for entry in entries if entry.path == path and is_wired(entry)]
        undone |= {(path, entry.steps): entry for entry in as_written(unwire(read_text(path), wired), wired)}
    return [undone.get((entry.path, entry.steps), entry) for entry in entries]
