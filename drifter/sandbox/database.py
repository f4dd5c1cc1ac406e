"""The changes to a SQLite file, by table, row and column."""

import contextlib
import hashlib
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from drifter.trace.model import Delta

type Row = dict[str, Any]
_SIGNATURE = b"SQLite format 3\0"
_HEADER_BYTES = 100
_DEFINITION = re.compile(r"(?:(?:virtual )?table|index|view|trigger) \((.*)\)")


def is_one(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def without_header(data: bytes) -> bytes:
    """A database's header has the version of the library that wrote it. Any other file stays whole."""
    return data[_HEADER_BYTES:] if data.startswith(_SIGNATURE) else data


def deltas(name: str, before: Path | None, after: Path) -> Iterator[Delta]:
    """Raises ValueError if it cannot be read."""
    try:
        with (
            _untouched(before, after.parent) as old,
            contextlib.closing(sqlite3.connect(after.as_uri(), uri=True)) as db,
        ):
            db.text_factory = lambda data: data.decode(errors="replace")
            db.execute("ATTACH ? AS old", [old])
            yield from _of_database(db, name)
    except sqlite3.Error as error:
        raise ValueError(error) from None


def without_additions(deltas: list[Delta], expected: Collection[tuple[str, ...]]) -> list[Delta]:
    """Less the tables, columns and indexes that a new server's migration adds. `expected` are the job's own places."""
    whole, columns = set(), set()
    for delta in deltas:
        place, now = tuple(delta.place), _DEFINITION.fullmatch(str(delta.now))
        if len(place) != 2 or not now or place in expected:
            continue
        was = _DEFINITION.fullmatch(str(delta.was))
        if not was:
            whole.add(place)
        elif now[1].startswith(f"{was[1]}, "):
            added = now[1].removeprefix(f"{was[1]}, ").split(", ")
            columns |= {place, *((*place, column) for column in added)}

    def is_an_addition(place: list[str]) -> bool:
        table, column = tuple(place[:2]), (*place[:2], *place[3:])
        is_a_lost_row = len(place) == 3
        return table in whole or (column in columns and not is_a_lost_row)

    return [delta for delta in deltas if not is_an_addition(delta.place)]


@contextlib.contextmanager
def _untouched(original: Path | None, spare: Path) -> Iterator[str]:
    """Opening a database can write beside it, and the original must never be written."""
    if original is None or not original.stat().st_size:
        yield ":memory:"
        return
    log = original.with_name(original.name + "-wal")
    if not log.exists():
        yield original.as_uri() + "?immutable=1"
        return
    with tempfile.TemporaryDirectory(dir=spare) as folder:
        for file in (original, log):
            shutil.copy(file, folder)
        yield Path(folder, original.name).as_uri()


def _of_database(db: sqlite3.Connection, name: str) -> Iterator[Delta]:
    old, new = _objects(db, "old"), _objects(db, "main")
    for item in old | new:
        was, now = _definition(db, "old", item, old.get(item)), _definition(db, "main", item, new.get(item))
        if was != now:
            yield Delta([name, item], was, now)
        if new.get(item) == "table":
            yield from _of_table(db, [name, item], exists=old.get(item) == "table")


def _objects(db: sqlite3.Connection, schema: str) -> dict[str, str]:
    found = db.execute(f"SELECT name, type, sql FROM {schema}.sqlite_master WHERE name NOT LIKE 'sqlite!_%' ESCAPE '!'")
    return {name: "virtual table" if " VIRTUAL " in str(sql).upper() else kind for name, kind, sql in found}


def _definition(db: sqlite3.Connection, schema: str, name: str, kind: str | None) -> str | None:
    if kind is None:
        return None
    pragma = "index_info" if kind == "index" else "table_info"
    columns = [row[0] for row in db.execute(f"SELECT name FROM pragma_{pragma}(?, ?)", [name, schema])]
    return f"{kind} ({', '.join(map(str, columns))})"


def _of_table(db: sqlite3.Connection, place: list[str], *, exists: bool) -> Iterator[Delta]:
    table = place[-1]
    info = db.execute("SELECT name, pk FROM pragma_table_info(?, 'main') ORDER BY cid", [table]).fetchall()
    columns = [name for name, _ in info]
    keys = [name for name, position in sorted(info, key=lambda column: column[1]) if position]
    old_columns = {row[0] for row in db.execute("SELECT name FROM pragma_table_info(?, 'old')", [table])}
    key = " || ', ' || ".join(map(_quoted, keys)) if keys and old_columns.issuperset(keys) else "rowid"
    if not exists and keys:
        key = " || ', ' || ".join(map(_quoted, keys))
    new = f"SELECT {key}, {', '.join(map(_quoted, columns))} FROM main.{_quoted(table)}"
    kept = ", ".join(_quoted(name) if name in old_columns else "NULL" for name in columns)
    old = f"SELECT {key}, {kept} FROM old.{_quoted(table)}" if exists else f"{new} WHERE 0"
    before, after = (_rows(db, f"{first} EXCEPT {second}", columns) for first, second in ((old, new), (new, old)))
    for name, row in before.items():
        if name not in after:
            yield Delta([*place, f"row {name}"], was="there")
            continue
        for column in columns:
            if row[column] != after[name][column]:
                yield Delta([*place, f"row {name}", column], row[column], after[name][column])
    yield from _of_new_rows(place, [row for name, row in after.items() if name not in before], keys)


def _of_new_rows(place: list[str], rows: list[Row], keys: list[str]) -> Iterator[Delta]:
    """The number that each of several new rows gets depends on their order, which is no part of the job."""
    if len(rows) > 1 and len(keys) == 1 and all(isinstance(row[keys[0]], int) for row in rows):
        rows = [{column: value for column, value in row.items() if column != keys[0]} for row in rows]
    for number, row in enumerate(sorted(rows, key=repr), 1):
        for column, value in row.items():
            if value is not None:
                yield Delta([*place, f"new row {number}", column], now=value)


def _rows(db: sqlite3.Connection, query: str, columns: list[str]) -> dict[str, Row]:
    return {str(key): dict(zip(columns, map(_plain, values), strict=True)) for key, *values in db.execute(query)}


def _plain(value: Any) -> Any:
    return f"{len(value)} bytes, {hashlib.sha256(value).hexdigest()[:8]}" if isinstance(value, bytes) else value


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
