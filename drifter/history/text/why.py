"""`history why`: from a line of code, or a commit, to the turn that wrote it."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.files import read_text
from drifter.history.rows import short
from drifter.history.text.authors import Replacement, authors
from drifter.history.text.index import TextIndex

_PLACE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
_HUNK = re.compile(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Origin(Struct):
    file: str
    lines: list[int]
    session: str
    turn: str
    client: str
    time: str
    prompt: str
    closing: str


class Why(Struct):
    origins: list[Origin]
    unexplained: dict[str, list[int]]  # by file


class _Asked(Struct):
    path: Path
    text: str
    numbers: Iterable[int]
    before: float = float("inf")


def question(target: str) -> list[_Asked]:
    """FILE, FILE:LINE, FILE:FIRST-LAST or a commit."""
    if os.path.isfile(target):
        text = read_text(Path(target))
        return [_Asked(Path(target), text, range(1, len(_lines(text)) + 1))]
    if (place := _PLACE.fullmatch(target)) and os.path.isfile(place[1]):
        text, first, last = read_text(Path(place[1])), int(place[2]), int(place[3] or place[2])
        if not 1 <= first <= last <= len(_lines(text)):
            raise UsageError(f"{place[1]} has lines 1 to {len(_lines(text))}. Give one of them, or FIRST-LAST.")
        return [_Asked(Path(place[1]), text, range(first, last + 1))]
    commit = _git(Path(), "rev-parse", "--verify", "--quiet", "--end-of-options", f"{target}^{{commit}}").strip()
    if not commit:
        raise UsageError(f"`{target}` is no file, and no commit here. Give FILE:LINE, FILE or a commit.")
    return list(_added_by(commit))


def why(index: TextIndex, asked: list[_Asked]) -> Why:
    found = Why([], {})
    for one in asked:
        edits = _edits_of(index, one)
        lines = _lines(one.text)
        written_by = authors(lines, [Replacement(old, new) for _, old, new in edits])
        by_turn: dict[int | None, list[int]] = defaultdict(list)
        for number in one.numbers:
            author = written_by[number - 1]
            by_turn[None if author is None else edits[author][0]].append(number)
        if unexplained := by_turn.pop(None, None):
            found.unexplained[str(one.path)] = unexplained
        found.origins += (_origin(index, str(one.path), numbers, turn) for turn, numbers in by_turn.items())
    return found


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _git(folder: Path, *words: str) -> str:
    """Empty outside a repository, or without git."""
    try:
        command = ["git", "--literal-pathspecs", "-C", str(folder), *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace").stdout
    except FileNotFoundError:
        return ""


def _added_by(commit: str) -> Iterator[_Asked]:
    root = Path(os.path.relpath(_git(Path(), "rev-parse", "--show-toplevel").strip()))
    show = "show", "--first-parent", "--no-ext-diff", "--no-textconv", "--no-color", commit
    made = float(_git(root, *show, "--no-patch", "--format=%ct")) + 1  # git drops the part of a second
    for name in filter(None, _git(root, *show, "--format=", "--name-only", "--diff-filter=d", "-z").split("\0")):
        hunks = _HUNK.findall(_git(root, *show, "--format=", "--unified=0", "--", name))
        numbers = [int(first) + offset for first, size in hunks for offset in range(int(size or 1))]
        if numbers and (text := _git(root, "cat-file", "blob", f"{commit}:{name}")):
            yield _Asked(root / name, text, numbers, made)


def _edits_of(index: TextIndex, asked: _Asked) -> list[tuple[int, str | None, str]]:
    """Under any name that it has had, and in any checkout. A command's path is loose, as it may follow a `cd`."""
    path = asked.path.absolute()
    names = _git(path.parent, "log", "--follow", "--name-only", "--format=", "-z", "--", path.name).split("\0")
    in_the_repository = _git(path.parent, "rev-parse", "--show-prefix").strip() + path.name
    tails = {os.sep + os.path.normpath(name.strip("\n")) for name in (*names, in_the_repository) if name.strip()}
    query = "SELECT time, rowid, path, turn, old, new FROM edits WHERE name = :name AND time <= :before"
    rows = [
        row
        for name in {os.path.basename(tail) for tail in tails}
        for row in index.rows(query, name=name, before=asked.before)
    ]
    own = [row for row in rows if row[2].endswith(tuple(tails))]
    return [row[3:] for row in sorted(own or rows)]


def _origin(index: TextIndex, file: str, lines: list[int], turn: int | None) -> Origin:
    query = """SELECT session, id, client, strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch'), prompt, closing
        FROM turns JOIN words ON words.rowid = number WHERE number = :turn"""
    ((session, name, *rest),) = index.rows(query, turn=turn)
    return Origin(file, lines, short(session), short(name), *rest)
