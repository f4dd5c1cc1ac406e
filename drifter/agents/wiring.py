"""Pointing a client's entry at `drifter observe`, and back.

The entry's own values never leave its file: text is only inserted around them, and `--wired` notes which keys there
were. So undoing it needs no backup, and gives back the same bytes.
"""

import json
from typing import Any

from drifter.agents.clients import Entry
from drifter.agents.spans import Span, decode, locate
from drifter.base.values import dig

MARK = "--wired"
_BEARER = "bearer_token_env_var"
_HTTP_ONLY = ("oauth", "env_http_headers", "headersHelper", "authProviderType", "env", "env_vars", "args", "command")
Edit = tuple[slice, str]


def is_wired(entry: Entry) -> bool:
    return isinstance(arguments := entry.fields.get("args"), list) and MARK in arguments and "observe" in arguments


def cannot_wire(entry: Entry) -> str | None:
    extra = [key for key in _HTTP_ONLY if key in entry.fields] if entry.url_key else []
    return entry.obstacle or (f"its `{extra[0]}` setting would be lost" if extra else None)


class _Text:
    def __init__(self, text: str, entry: Entry) -> None:
        self.text, self.toml, self._steps = text, entry.toml, entry.steps
        self._spans = locate(text, toml=entry.toml)

    def __getitem__(self, key: str | tuple[str, int]) -> Span:
        return self._spans[(*self._steps, *((key,) if isinstance(key, str) else key))]

    def literal(self, key: str | tuple[str, int]) -> str:
        return self.text[self[key].value]

    def renamed(self, old: str, new: str) -> list[Edit]:
        return [(key, self.text[key].replace(old, new)) for key in (self[old].key, *self[old].repeats)]

    def args_after(self, key: str) -> str:
        """What starts an `args` member right after this one."""
        if not self.toml:
            return ', "args": '
        lead = self.text[self.text.rfind("\n", 0, self[key].key.start) + 1 : self[key].key.start]
        if "=" in lead:
            return ", args = "
        return ("\r\n" if "\r\n" in self.text else "\n") + lead.removeprefix("\ufeff") + "args = "

    def edited(self, edits: list[Edit]) -> str:
        text = self.text
        for place, new in sorted(edits, key=lambda edit: -edit[0].start):
            text = text[: place.start] + new + text[place.stop :]
        return text


def _literals(*values: Any) -> str:
    return ", ".join(json.dumps(value, ensure_ascii=False) for value in values)


def _at(offset: int) -> slice:
    return slice(offset, offset)


def wire(text: str, entry: Entry, observe: list[str]) -> str:
    """`observe` is the command line up to the server's own part."""
    file, fields, (program, *leading) = _Text(text, entry), entry.fields, observe
    key = entry.url_key or "command"
    edits: list[Edit] = []
    if entry.url_key:
        leading += [MARK, f"{key}:{fields['type']}" if "type" in fields else key]
        leading += [word for name in fields.get(entry.headers_key) or () for word in ("--header", name)]
        leading += [*(["--bearer", fields[_BEARER]] if _BEARER in fields else []), "--url"]
        edits += file.renamed(key, "command")
        edits += [(file["type"].value, '"stdio"')] if "type" in fields else []
        edits += file.renamed(entry.headers_key, "env") if entry.headers_key in fields else []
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
    return file.edited(edits)


def unwire(text: str, entry: Entry) -> str:
    file, arguments = _Text(text, entry), entry.fields["args"]
    was, _, kind = arguments[arguments.index(MARK) + 1].partition(":")
    own = arguments.index("--" if was in ("args", "command") else "--url") + 1
    edits: list[Edit] = [(file["command"].value, file.literal(("args", own)))]
    if was == "args" or own + 1 < len(arguments):
        start, end = file["args"].value.start + 1, file["args", own].value.stop
        end += next((len(gap) for gap in (", ", ",") if own + 1 < len(arguments) and text.startswith(gap, end)), 0)
        edits.append((slice(start, end), ""))
    else:
        keys = list(entry.fields)
        before = file[keys[keys.index("args") - 1]].value.stop if keys.index("args") else None
        gap = (
            slice(before, file["args"].value.stop) if before else slice(file["args"].key.start, file[keys[1]].key.start)
        )
        edits.append((gap, ""))
    if was not in ("args", "command"):
        edits += file.renamed("command", was)
        edits += [(file["type"].value, _literals(kind))] if kind else []
        edits += file.renamed("env", entry.headers_key) if "env" in entry.fields else []
        if "--bearer" in arguments:
            edits += [*file.renamed("env_vars", _BEARER), (file["env_vars"].value, file.literal(("env_vars", 0)))]
    return file.edited(edits)


def as_written(text: str, entry: Entry) -> Entry:
    """The entry as it stands in this text. Raises ValueError if the text no longer parses."""
    return Entry(entry.client, entry.path, entry.steps, dig(decode(text, toml=entry.toml), *entry.steps))
