"""A copy of a folder that can be put back as it was, in the time that it takes to look at each file's date."""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from drifter.base.errors import UsageError
from drifter.sandbox import database

MOST_FILES = 1_000_000
_LEFT_OUT = ".drifter"
_BYTES_IN_DIGEST = 32 << 20
_FICLONE = 0x40049409


class Stamp(NamedTuple):
    kind: int
    size: int = 0
    modified: int = 0
    changed: int = 0  # of the inode, which no program can set back


def stamps(root: Path) -> dict[str, Stamp]:
    """Of everything in the folder, by relative path, with each folder before its contents. Links are not followed."""
    found = {}
    for name, entry in _walk(str(root), ""):
        info = entry.stat(follow_symlinks=False)
        kind = stat.S_IFMT(info.st_mode)
        found[name] = (
            Stamp(kind) if kind == stat.S_IFDIR else Stamp(kind, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        )
        if len(found) > MOST_FILES:
            raise UsageError(f"{root} holds more than {MOST_FILES:,} files. Give `sandbox` a smaller folder.")
    return found


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if entry.name != _LEFT_OUT), key=lambda entry: entry.name)
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")


def digest_of(root: Path) -> str:
    """Equal for two checkouts of the same data. In a large folder, most files count only by name and size."""
    digest, budget = hashlib.sha256(), _BYTES_IN_DIGEST
    for name, stamp in stamps(root).items():
        steps = name.split("/")
        # Git rewrites most of its own files without changing what they mean.
        is_bookkeeping = ".git" in steps and "refs" not in steps and steps[-1] != "HEAD"
        if stamp.kind != stat.S_IFREG or is_bookkeeping or "__pycache__" in steps:
            continue
        digest.update(os.fsencode(f"{name}\0{stamp.size}\0"))
        if stamp.size <= budget:
            budget -= stamp.size
            digest.update(database.without_header((root / name).read_bytes()))
    return digest.hexdigest()[:8]


class Copy:
    def __init__(self, original: Path, home: Path) -> None:
        """`home` is an empty folder. What links lead to outside the original is copied into it as well."""
        self.original, self.path = original, home / original.name
        self._outside = home / f"{original.name}.linked"
        self._stamps: dict[str, Stamp] = {}
        self._linked: dict[Path, Path] = {}
        self.path.mkdir(parents=True)
        self._fill(original, self.path)
        self._stamps = stamps(self.path)
        self._outside_stamps = self._stamps_outside()

    def changes(self) -> list[str]:
        """The paths that were added, removed or written since the copy was as the original."""
        now = stamps(self.path) if self.path.is_dir() else {}
        return [name for name in self._stamps | now if self._stamps.get(name) != now.get(name)]

    def restore(self) -> bool:
        """False if it is better to make a new copy."""
        if self._stamps_outside() != self._outside_stamps or not self.path.is_dir() or self.path.is_symlink():
            return False
        changed = sorted(self.changes())
        if not changed:
            return True
        for name in changed:  # a folder comes before its contents, so no path here leads through a link of the run's
            _remove(self.path / name)
            if name in self._stamps:
                self._place(self.original / name, self.path / name)
        self._stamps = stamps(self.path)
        return True

    def _stamps_outside(self) -> dict[str, Stamp]:
        return stamps(self._outside) if self._outside.exists() else {}

    def _fill(self, source: Path, target: Path) -> None:
        for name in stamps(source):
            self._place(source / name, target / name)

    def _place(self, source: Path, target: Path) -> None:
        mode = source.lstat().st_mode
        if stat.S_ISLNK(mode):
            target.symlink_to(self._link_target(source))
        elif stat.S_ISDIR(mode):
            target.mkdir(exist_ok=True)
        elif stat.S_ISREG(mode):
            if source.name == ".git":
                self._check_git_link(source)
            _copy_file(source, target)

    def _link_target(self, link: Path) -> Path:
        """No link in the copy may lead back to the user's files."""
        written, real = Path(os.readlink(link)), Path(os.path.realpath(link))
        if real.is_relative_to(self.original):
            stays_inside = (
                not written.is_absolute() and ".." not in written.parts and link.is_relative_to(self.original)
            )
            return written if stays_inside else self.path / real.relative_to(self.original)
        if self.original.is_relative_to(real):
            raise UsageError(f"{link} leads to {real}, which holds the sandbox's folder. Remove the link.")
        for source, copied in self._linked.items():
            if real.is_relative_to(source):
                return copied / real.relative_to(source)
        target = self._linked[real] = self._outside / str(len(self._linked)) / real.name
        target.parent.mkdir(parents=True)
        if real.is_dir():
            target.mkdir()
            self._fill(real, target)
        elif real.is_file():
            _copy_file(real, target)
        return target

    def _check_git_link(self, file: Path) -> None:
        """A worktree's `.git` is a file that names the real repository, into which a commit would go."""
        named = file.read_text(errors="replace").removeprefix("gitdir:").strip()
        if os.path.isabs(named) or not (file.parent / named).resolve().is_relative_to(self.original):
            raise UsageError(f"{file} leads to a repository outside the sandbox's folder. Use a clone, not a worktree.")


def _copy_file(source: Path, target: Path) -> None:
    """Where the file system can share a file's blocks, as Btrfs and XFS do, a copy costs nothing."""
    if sys.platform == "linux" and source.stat().st_size > 1 << 20:
        import fcntl

        with open(source, "rb") as theirs, open(target, "wb") as ours:
            try:
                fcntl.ioctl(ours, _FICLONE, theirs.fileno())
            except OSError:
                pass
            else:
                shutil.copystat(source, target)
                return
    shutil.copy2(source, target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
