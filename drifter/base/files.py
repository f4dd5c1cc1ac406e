"""Reading with a size limit, and writing that a crash cannot tear."""

import errno
import os
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

from drifter.base.errors import UsageError

MAX_BYTES = 256 << 20
MAX_DEPTH = 100
PROJECT = "${DRIFTER_PROJECT}"  # in a file that is shared, stands for the folder of drifter.yaml


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            megabytes = iter(lambda: file.read(1 << 20), b"")
            data = b"".join(islice(megabytes, (MAX_BYTES >> 20) + 1))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB. Split it, or leave part out.")
    return data


def read_text(path: Path, *, verbatim: bool = False) -> str:
    """Line endings stay as they are. A byte order mark does too, if `verbatim`, for a text that is written back."""
    try:
        return read_bytes(path).decode("utf-8" if verbatim else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def write_atomically(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Replace the file whole or not at all. An existing file keeps its mode, and a link stays a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def private_folder(path: Path) -> Path:
    """Make a folder of Drifter's own, which only its owner can read and which hides itself from git."""
    if not (path / ".gitignore").exists():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path / ".gitignore", "*\n")
    return path


def private_opener(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def lock(path: Path, timeout: float = -1) -> AbstractContextManager[object]:
    """A lock between processes that dies with its holder. Raises TimeoutError if it stays taken."""
    from filelock import FileLock

    return FileLock(path, timeout=timeout, mode=0o600, thread_local=False)


def project_lock(store: Path) -> AbstractContextManager[object]:
    """Held while any of a project's files is read, changed and written back."""
    return lock(private_folder(store) / "lock")


def check_space(folder: Path) -> None:
    import shutil

    if (disk := shutil.disk_usage(folder)).total and disk.free < 1 << 20:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
