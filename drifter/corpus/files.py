"""The corpus: one append-only JSON Lines file per session, holding manifests whole and calls as shapes."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.files import private_folder, private_opener
from drifter.base.text import count, slug
from drifter.trace.model import Call, Manifest

VERSION = 1


class Header(Struct):
    drifter: int
    server: str
    key: str
    started: datetime
    boundary: str


class _Line(Struct):
    call: Call | None = None
    manifest: msgspec.Raw = msgspec.Raw()


_LINE = msgspec.json.Decoder(_Line)


class SessionFile:
    def __init__(self, folder: Path, server: str, key: str, boundary: str) -> None:
        now = datetime.now(UTC)
        if not folder.is_dir():  # one that is there may be the user's own, and must not be hidden
            private_folder(folder)
        self.path = folder / f"{now:%Y%m%dT%H%M%S%f}-{slug(server)}-{os.urandom(3).hex()}.jsonl"
        self._file = open(self.path, "xb", buffering=0, opener=private_opener)  # noqa: SIM115
        self._append(Header(VERSION, server, key, now, boundary))

    def add(self, record: Call | Manifest) -> None:
        self._append({"call" if isinstance(record, Call) else "manifest": record})

    def _append(self, line: object) -> None:
        data = msgspec.json.encode(line) + b"\n"
        while data:
            data = data[self._file.write(data) :]

    def close(self) -> None:
        self._file.close()


class Session(Struct):
    path: str
    header: Header
    calls: list[Call] = []
    # Each manifest, with the number of calls that came before it.
    manifests: list[tuple[int, Manifest]] = []


class Corpus(Struct):
    sessions: list[Session] = []
    problems: list[str] = []

    @property
    def servers(self) -> list[str]:
        return sorted({session.header.server for session in self.sessions})


def _files_in(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist. Give a corpus folder or file, or record with `drifter observe`.")
        if path.is_dir():  # as text, since sorting and hashing a Path costs as much as reading its file
            yield from sorted(os.path.join(path, name) for name in os.listdir(path) if name.endswith(".jsonl"))
        else:
            yield str(path)


def read_corpus(paths: Iterable[Path], server: str | None = None) -> Corpus:
    """The sessions in these files and folders, oldest first. A bad file or line is named and costs nothing else."""
    corpus, manifests = Corpus(), dict[bytes, Manifest]()
    for path in dict.fromkeys(_files_in(paths)):
        try:
            with open(path, "rb") as lines:
                header = _header(lines.readline(4096))
                if server in (None, header.server):
                    corpus.sessions.append(session := Session(path, header))
                    if torn := _read_lines(lines, session, manifests):
                        corpus.problems.append(f"{path}: skipped {count(torn, 'torn line')}.")
        except (OSError, ValueError) as error:
            corpus.problems.append(f"{path}: skipped, {error.strerror if isinstance(error, OSError) else error}.")
    corpus.sessions.sort(key=lambda session: session.header.started.timestamp())
    return corpus


def _header(line: bytes) -> Header:
    try:
        header = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Header)
    except ValueError:
        raise ValueError("it is not a Drifter recording") from None
    if header.drifter > VERSION:
        raise ValueError("a newer Drifter wrote it, so upgrade to read it")
    return header


def _read_lines(lines: Iterable[bytes], session: Session, manifests: dict[bytes, Manifest]) -> int:
    torn = 0
    for text in lines:
        try:
            line = _LINE.decode(text)
            if line.call:
                line.call.server = session.header.server
                session.calls.append(line.call)
            elif raw := bytes(line.manifest):
                if raw not in manifests:
                    manifests[raw] = msgspec.json.decode(raw, type=Manifest)
                session.manifests.append((len(session.calls), manifests[raw]))
        except (ValueError, RecursionError):
            torn += bool(text.strip())
    return torn


def older_than(folder: Path, days: float) -> list[Path]:
    """The recordings that nothing was added to for this long. Other files in the folder are never included."""
    cutoff = (datetime.now(UTC) - timedelta(days=days)).timestamp()
    old = [Path(name) for name in _files_in([folder]) if os.stat(name).st_mtime < cutoff]
    return [Path(session.path) for session in read_corpus(old).sessions]
