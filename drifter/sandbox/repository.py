"""The changes to a git repository: its branches, their trees and what is staged. Messages and hashes are left out."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from drifter.sandbox import documents
from drifter.trace.model import Delta

_NOTHING = "0" * 40


def deltas(folder: str, before: Path, after: Path) -> Iterator[Delta]:
    """`folder` is the repository's place in the sandbox, with a closing slash unless it is the top."""
    place = f"{folder}.git"
    if not shutil.which("git"):
        yield Delta([place], now=os.urandom(6).hex(), opaque=True)
        return
    if (was := _branch(before)) != (now := _branch(after)):
        yield Delta([place, "current branch"], was, now)
    old, new = _references(before), _references(after)
    start = _git(before, "rev-parse", "--verify", "--quiet", "HEAD").decode().strip()
    for name in old | new:
        if (name in old) != (name in new):
            yield Delta([place, name], "there" if name in old else None, "there" if name in new else None)
        if name in new and old.get(name) != new[name]:
            yield from _of_trees([place, name], after, _tree(after, old.get(name, start)), _tree(after, new[name]))
    was_staged, now_staged = _staged(before), _staged(after)
    for path in was_staged ^ now_staged:
        yield Delta(
            [place, "staged", path], "there" if path in was_staged else None, "there" if path in now_staged else None
        )


def _of_trees(place: list[str], repository: Path, old: dict[str, str], new: dict[str, str]) -> Iterator[Delta]:
    for path in old | new:
        if path not in new:
            yield Delta([*place, path], was="a file")
        elif old.get(path) != new[path]:
            before = _git(repository, "cat-file", "blob", old[path]) if path in old else None
            yield from documents.deltas([*place, path], before, _git(repository, "cat-file", "blob", new[path]))


def _branch(repository: Path) -> str | None:
    return _git(repository, "symbolic-ref", "--quiet", "--short", "HEAD").decode(errors="replace").strip() or None


def _references(repository: Path) -> dict[str, str]:
    lines = _git(repository, "for-each-ref", "--format=%(refname) %(objectname)").decode(errors="replace").splitlines()
    pairs = (line.split(" ") for line in lines)
    return {name.replace("refs/heads/", "branch ").replace("refs/tags/", "tag "): commit for name, commit in pairs}


def _tree(repository: Path, commit: str) -> dict[str, str]:
    return _files(_git(repository, "ls-tree", "-rz", commit or _NOTHING), blob_at=2)


def _staged(repository: Path) -> set[str]:
    index, head = _files(_git(repository, "ls-files", "-sz"), blob_at=1), _tree(repository, "HEAD")
    return {path for path in index | head if index.get(path) != head.get(path)}


def _files(listing: bytes, blob_at: int) -> dict[str, str]:
    entries = (entry.split("\t", 1) for entry in listing.decode(errors="replace").split("\0") if entry)
    return {path: details.split()[blob_at] for details, path in entries}


def _git(repository: Path, *words: str) -> bytes:
    """Only commands that read, and with nothing of the repository's own config that could run a program."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = [
        "git",
        "--git-dir",
        str(repository / ".git"),
        "-c",
        "core.fsmonitor=false",
        "--no-optional-locks",
        *words,
    ]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True).stdout
