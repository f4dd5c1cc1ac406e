"""The history: rows from every transcript, in a SQLite file that outlives the client's clean-up."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple

from drifter.base.errors import UsageError
from drifter.base.files import private_opener
from drifter.history import lines
from drifter.history.facts import Facts, Place
from drifter.history.rows import Event, Outcome, Response, ToolCall

VERSION = 1
_BATCH = 20_000  # lines in one transaction, which bounds both memory and what a kill can undo
_TABLES: dict[str, type[msgspec.Struct]] = {
    "responses": Response,
    "calls": ToolCall,
    "outcomes": Outcome,
    "events": Event,
}
_COUNTS = ("input", "output", "written", "written_1h", "read", "thinking", "thinking_guess")
_SCHEMA = [
    *(f"CREATE TABLE {name} (id PRIMARY KEY, {', '.join(row.__struct_fields__[1:])})" for name, row in _TABLES.items()),
    "CREATE TABLE files (path PRIMARY KEY, stamp, modified, offset, lines, bad, responses, session, is_main, place)",
    "CREATE TABLE notes (name PRIMARY KEY, value)",
]
# A resumed or forked file repeats lines. Whichever file was read first keeps them, and counts only ever rise.
_ON_REPEAT = {
    "responses": "UPDATE SET stop = coalesce(excluded.stop, stop), "
    + ", ".join(f"{name} = coalesce(max({name}, excluded.{name}), {name}, excluded.{name})" for name in _COUNTS)
}


def data_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("DRIFTER_DATA_DIR") or user_data_path("drifter"))


def default_sources() -> list[Path]:
    return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")]


class Store(contextlib.ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self._path = folder, folder / "history.sqlite"
        os.close(private_opener(str(self._path), os.O_CREAT))
        self.db = self.enter_context(contextlib.closing(sqlite3.connect(self._path, timeout=600, isolation_level=None)))
        self.push(self._explain)

    def __enter__(self) -> "Store":
        with contextlib.ExitStack() as guard:
            guard.push(self)
            self.db.execute("PRAGMA cache_size = -32000")
            if self.one("PRAGMA user_version") != VERSION:
                self._create()
            guard.pop_all()
        return self

    def _explain(self, _: object, error: BaseException | None, __: object) -> None:
        if type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError):
            advice = "Free some space" if "full" in str(error) else "Check the disk, or move the file away"
            raise UsageError(f"{self._path} cannot be used: {error}. {advice}.") from None

    def _create(self) -> None:
        with self.writing():
            if (found := self.one("PRAGMA user_version")) > VERSION:
                raise UsageError(f"{self._path} was written by a newer Drifter. Upgrade to read it.")
            for statement in [] if found else [*_SCHEMA, f"PRAGMA user_version = {VERSION}"]:
                self.db.execute(statement)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def rows(self, query: str, **values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()

    def one(self, query: str, **values: object) -> Any:
        return next(iter(self.db.execute(query, values).fetchone() or ()), None)

    def note(self, name: str) -> Any:
        return self.one("SELECT value FROM notes WHERE name = :name", name=name)

    def keep(self, name: str, value: object) -> None:
        self.rows("REPLACE INTO notes VALUES (:name, :value)", name=name, value=value)

    def sync(self, sources: Sequence[Path]) -> list[str]:
        """Reads what is new, oldest file first. Returns the files that could not be read."""
        known = dict(self.rows("SELECT path, stamp FROM files"))
        found = [one for source in sources for one in _transcripts(source)]
        pending = [(modified, path, stamp) for modified, path, stamp in sorted(found) if known.get(path) != stamp]
        if not found and not known:
            raise UsageError(f"There is no transcript under {sources[0]}. Name Claude Code's folder with --source.")
        unreadable: list[str] = []
        batches = (size for modified, path, stamp in pending for size in self._read(path, stamp, modified, unreadable))
        more = bool(pending)
        while more:
            with self.writing():
                total, more = 0, False
                for size in batches:
                    if more := (total := total + size) >= _BATCH:
                        break
                self.keep("changes", (self.note("changes") or 0) + 1)
        return unreadable

    def _read(self, path: str, stamp: str, modified: float, unreadable: list[str]) -> Iterator[int]:
        """Stores a batch at a time, with the place to go on from, and yields the number of lines in each."""
        row = self.rows("SELECT offset, lines, bad, place FROM files WHERE path = :path", path=path)
        try:
            with open(path, "rb", buffering=1 << 20) as file:
                offset, count, bad, state = row[0] if row else (0, 0, 0, b"{}")
                file.seek(max(0, offset - 1))
                if offset and file.read(1) not in (b"\n", b"}"):  # it was rewritten; reading twice does no harm
                    offset, count, bad, state = file.seek(0), 0, 0, b"{}"
                place, done = msgspec.json.decode(state, type=Place), False
                while not done:
                    facts = Facts(place)
                    size, taken, failed = _take(facts, islice(file, _BATCH))
                    offset, count, bad, done = offset + size, count + taken, bad + failed, taken < _BATCH
                    self._insert(facts)
                    is_main = not os.path.basename(path).startswith("agent-")
                    progress = stamp if done else "", modified, offset, count, bad, place.responses
                    values = path, *progress, place.session, is_main, msgspec.json.encode(place)
                    self.db.execute("REPLACE INTO files VALUES (?,?,?,?,?,?,?,?,?,?)", values)
                    yield taken
        except OSError:
            unreadable.append(path)

    def _insert(self, facts: Facts) -> None:
        found: list[Iterable[msgspec.Struct]] = [facts.responses.values(), facts.calls, facts.outcomes, facts.events]
        for table, rows in zip(_TABLES, found, strict=True):
            marks = ",".join("?" * len(_TABLES[table].__struct_fields__))
            statement = f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT DO {_ON_REPEAT.get(table, 'NOTHING')}"
            self.db.executemany(statement, map(astuple, rows))


def _take(facts: Facts, batch: Iterator[bytes]) -> tuple[int, int, int]:
    """The bytes and lines that were used, and how many were unreadable. A torn last line is left for next time."""
    size = taken = failed = 0
    for data in batch:
        line = lines.parse(data)
        if line is None and not data.endswith(b"\n"):
            break
        size, taken = size + len(data), taken + 1
        try:
            if line:
                facts.take(line)
        except ValueError:
            line = None
        failed += line is None and not data.isspace()
    return size, taken, failed


def _transcripts(source: Path) -> Iterator[tuple[float, str, str]]:
    source = source.resolve()
    for folder, _, names in os.walk(source / "projects" if (source / "projects").is_dir() else source):
        for name in names:
            if name.endswith(".jsonl") and name not in ("journal.jsonl", "history.jsonl"):
                with contextlib.suppress(OSError):  # the client cleans up at any time
                    status = os.stat(path := os.path.join(folder, name))
                    yield status.st_mtime, path, f"{status.st_size}/{status.st_mtime_ns}"
