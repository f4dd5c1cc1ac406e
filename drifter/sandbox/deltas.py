"""What a run changed in a folder, as its user would see it: rows, cells, commits, keys and passages, and not bytes."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from drifter.sandbox import database, documents, repository, workbook
from drifter.trace.model import Delta

MOST_IN_A_FILE = 2000  # beyond this, the changes to a file are kept as one digest
_LARGEST_READ = 16 << 20
_SIDE_FILE = re.compile(r"(?:-wal|-shm|-journal)$")
_BYPRODUCT = re.compile(r"(?:^|/)(?:__pycache__|\.DS_Store|\.cache|\.pytest_cache)(?:/|$)|\.(?:log|pid|pyc)$")
_IN_A_REPOSITORY = re.compile(r"(|.*?/)\.git(?:/|$)")


def between(original: Path, copy: Path, changed: list[str]) -> list[Delta]:
    deltas: list[Delta] = []
    names = dict.fromkeys(_SIDE_FILE.sub("", name) for name in changed if not _BYPRODUCT.search(name))
    repositories = {inside[1] for name in names if (inside := _IN_A_REPOSITORY.match(name))}
    for name in sorted(name for name in names if not _IN_A_REPOSITORY.match(name)):
        deltas += _bounded(name, _of_path(name, original / name, copy / name))
    for folder in sorted(repositories):
        deltas += _bounded(f"{folder}.git", repository.deltas(folder, original / folder, copy / folder))
    return deltas


def _bounded(name: str, deltas: Iterator[Delta]) -> list[Delta]:
    first = list(islice(deltas, MOST_IN_A_FILE + 1))
    if len(first) <= MOST_IN_A_FILE:
        return first
    digest = hashlib.sha256(repr(first).encode(errors="replace"))
    for delta in deltas:
        digest.update(repr(delta).encode(errors="replace"))
    return [Delta([name], now=digest.hexdigest()[:12], opaque=True)]


def _of_path(name: str, before: Path, after: Path) -> Iterator[Delta]:
    if before.is_symlink() or after.is_symlink() or before.is_dir() or after.is_dir():
        if (was := _kind(before)) != (now := _kind(after)) and not (was is None and now == "a folder with contents"):
            yield Delta([name], was, now)
    elif not after.is_file():
        if before.is_file():
            yield Delta([name], was="a file")
    else:
        yield from _of_file(name, before if before.is_file() else None, after)


def _kind(path: Path) -> str | None:
    if path.is_symlink():
        return f"a link to {Path(os.readlink(path)).name}"
    if path.is_dir():
        return "a folder with contents" if any(path.iterdir()) else "an empty folder"
    return "a file" if path.exists() else None


def _of_file(name: str, before: Path | None, after: Path) -> Iterator[Delta]:
    try:
        if database.is_one(after):
            yield from database.deltas(name, before, after)
            return
        if workbook.is_one(after):
            yield from workbook.deltas(name, before, after)
            return
    except ValueError:  # it is damaged or encrypted
        pass
    if max(path.stat().st_size for path in (before, after) if path) <= _LARGEST_READ:
        yield from documents.deltas([name], before.read_bytes() if before else None, after.read_bytes())
    elif before is None or _digest(before) != _digest(after):
        yield Delta([name], now=_digest(after), opaque=True)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
