"""What a tool call wrote to a file, whichever client or server carried it out. Pure."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from drifter.base.values import Json
from drifter.history.transcripts.builtins import SHELLS
from drifter.history.transcripts.turns import Use

_PATHS = ("file_path", "notebook_path", "path")
_WHOLE_TEXTS = ("content", "new_source", "file_text")
_REPLACEMENTS = (("old_string", "new_string"), ("oldText", "newText"), ("old_str", "new_str"))
_WRITES = re.compile(r"<<|>|\btee\b|\bsed\b.* -i|\bperl\b.* -\w*i|write")
_HERE_DOCUMENT = re.compile(r"<<-?\s*[\"']?(\w+)[^\n]*\n(.*?)(?:^\s*\1$|\Z)", re.DOTALL | re.MULTILINE)
_REDIRECTED = re.compile(r"(?:>|\btee(?: -a)?)\s*[\"']?([\w./~-]+)")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,5}(?=[\"'\s]|$)")
_QUOTED_FILE_NAME = re.compile(r"[\"']([\w./-]{1,200}\.[A-Za-z]\w{0,5})[\"']")
_MOST_FILES = 5  # that one command is taken to have written


class Edit(NamedTuple):
    time: float
    path: str
    old: str | None  # None where it is not known what was there before
    new: str


def edits_in(use: Use) -> Iterator[Edit]:
    given = use.input
    if not use.server and use.tool in SHELLS and not use.declined:  # it may have failed only after it wrote
        command = str(given.get("command"))
        texts = [body for _, body in _HERE_DOCUMENT.findall(command)] or [command.replace("\\n", "\n")]
        yield from (Edit(use.time, path, None, text) for path in _written_by(command) for text in texts)
        return
    path = next((given[name] for name in _PATHS if isinstance(given.get(name), str)), "")
    if path and not use.failed:
        for old, new in _changes(given):
            yield Edit(use.time, path, old, new)


def _changes(given: Json) -> Iterator[tuple[str | None, str]]:
    for name in _WHOLE_TEXTS:
        if isinstance(given.get(name), str):
            yield None, given[name]
    several: Any = given.get("edits")
    edits = several if isinstance(several, list) else [given]
    for edit in edits:
        for old, new in _REPLACEMENTS:
            if isinstance(edit, dict) and isinstance(edit.get(old), str) and isinstance(edit.get(new), str):
                yield edit[old], edit[new]
    if isinstance(given.get("diff"), str):
        for hunk in re.split(r"^@@.*\n", given["diff"], flags=re.MULTILINE)[1:]:
            yield _side(hunk, "-"), _side(hunk, "+")


def _side(hunk: str, sign: str) -> str:
    return "\n".join(line[1:] for line in hunk.split("\n") if line[:1] in (" ", sign))


def _written_by(command: str) -> list[str]:
    """Too many do no harm, since an edit counts only where its words are found in the file."""
    if not _WRITES.search(command):
        return []
    first_line = command.partition("\n")[0]
    redirected = [path for path in _REDIRECTED.findall(first_line) if path != "/dev/null"]
    later = [path for path in _REDIRECTED.findall(command) if _FILE_NAME.fullmatch(path)]
    named = _FILE_NAME.findall(first_line) + _QUOTED_FILE_NAME.findall(command)
    return list(dict.fromkeys(redirected + later + named))[:_MOST_FILES]
