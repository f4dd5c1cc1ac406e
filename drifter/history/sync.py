"""Bringing the store up to date with the transcripts, reading only what is new."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from drifter.base.errors import UsageError
from drifter.history.rows import CallOutcome, Event, Response, ToolCall
from drifter.history.store import Store
from drifter.history.tally import RISING, Tally, Threads
from drifter.history.transcripts.clients import AnyReader, Transcript, reader_for, transcripts_under

_BATCH = 20_000  # lines whose rows are in memory at once
# Lines, and so what a kill can undo. Ids are random, so even a small transaction rewrites most pages of their index.
_TRANSACTION = 200_000
_HIGHER = ", ".join(f"{name} = coalesce(max({name}, excluded.{name}), {name}, excluded.{name})" for name in RISING)


def _insert(table: str, row: type[Struct], on_repeat: str = "NOTHING") -> str:
    columns, marks = ", ".join(row.__struct_fields__), ", ".join("?" * len(row.__struct_fields__))
    return f"INSERT INTO {table} ({columns}) VALUES ({marks}) ON CONFLICT DO {on_repeat}"


# A resumed or forked file repeats lines. Whichever file was read first keeps them, and counts only ever rise.
_RESPONSES = _insert("responses", Response, f"UPDATE SET stop = coalesce(excluded.stop, stop), {_HIGHER}")
_CALLS = _insert("calls", ToolCall)
_OUTCOMES = _insert("outcomes", CallOutcome, "UPDATE SET cause = excluded.cause")
EVENTS = _insert("events", Event)


class Synced(Struct):
    unopened: list[str] = []
    unsupported: list[str] = []  # in a form that no reader knows
    merged: list[Path] = []  # sources that have joined a history that held others


class _Place(Struct):
    """Where the reading of a file stands, which is all that is needed to go on from there."""

    reader: AnyReader
    threads: Threads = msgspec.field(default_factory=Threads)
    offset: int = 0
    lines: int = 0
    bad: int = 0


def sync(store: Store, sources: Sequence[Path]) -> Synced:
    known = dict(store.rows("SELECT path, stamp FROM files"))
    found = {source: list(transcripts_under(source)) for source in sources}
    everything = sorted({transcript for transcripts in found.values() for transcript in transcripts})
    if not everything and not known:
        places = " or ".join(map(str, sources))
        raise UsageError(f"There is no transcript under {places}. Name a client's folder with --source.")
    synced = Synced(
        unsupported=[
            transcript.path for transcript in everything if not transcript.is_readable and transcript.path not in known
        ]
    )
    for source, transcripts in found.items():
        if known and transcripts and not any(transcript.path in known for transcript in transcripts):
            synced.merged.append(source)
    pending = [
        transcript
        for transcript in everything
        if transcript.is_readable and known.get(transcript.path) != transcript.stamp
    ]
    batches = (lines for transcript in pending for lines in _read(store, transcript, synced))
    has_more = bool(pending)
    while has_more:
        with store.writing():
            has_more = _fills_a_transaction(batches)
            store.changed()
    return synced


def _fills_a_transaction(batches: Iterator[int]) -> bool:
    total = 0
    for lines in batches:
        total += lines
        if total >= _TRANSACTION:
            return True
    return False


def _read(store: Store, transcript: Transcript, synced: Synced) -> Iterator[int]:
    """Stores a batch at a time, with the place to go on from, and yields the number of lines in each."""
    try:
        with open(transcript.path, "rb", buffering=1 << 20) as file:
            place = _resume(store, transcript.path, file)
            taken = _BATCH
            while taken == _BATCH:
                tally = Tally(place.threads)
                taken = _take(islice(file, _BATCH), place, tally)
                _save(store, tally, transcript, place, is_whole=taken < _BATCH)
                yield taken
    except OSError:
        synced.unopened.append(transcript.path)


def _resume(store: Store, path: str, file: BinaryIO) -> _Place:
    if state := store.one("SELECT place FROM files WHERE path = :path AND offset > 0", path=path):
        place = msgspec.json.decode(state, type=_Place)
        file.seek(place.offset - 1)
        if file.read(1) in (b"\n", b"}"):  # otherwise it was rewritten, and reading it twice does no harm
            return place
    file.seek(0)
    reader = reader_for(path, file.readline())
    file.seek(0)
    return _Place(reader)


def _take(batch: Iterable[bytes], place: _Place, tally: Tally) -> int:
    before, read = place.lines, place.reader.read
    for line in batch:
        try:
            read(line, tally)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):  # the client is still writing it
                break
            place.bad += not line.isspace()
        place.offset += len(line)
        place.lines += 1
    return place.lines - before


def _save(store: Store, tally: Tally, transcript: Transcript, place: _Place, *, is_whole: bool) -> None:
    store.db.executemany(_RESPONSES, map(astuple, tally.responses.values()))
    store.db.executemany(_CALLS, map(astuple, tally.calls))
    store.db.executemany(_OUTCOMES, map(astuple, tally.outcomes))
    store.db.executemany(EVENTS, map(astuple, tally.events))
    reader, path = place.reader, transcript.path
    stamp = transcript.stamp if is_whole else ""
    progress = stamp, transcript.modified, place.offset, place.lines, place.bad, place.threads.responses
    about = reader.session, reader.is_main(path), msgspec.json.encode(place), reader.CLIENT
    store.db.execute("REPLACE INTO files VALUES (?,?,?,?,?,?,?,?,?,?,?)", (path, *progress, *about))
