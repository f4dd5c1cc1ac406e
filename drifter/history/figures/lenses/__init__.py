"""Lenses: findings across past sessions. Each is one SQL query in a file, and a user's own are no different.

A lens reads `calls`, `responses` and `events`, which hold the chosen sessions only, and may not write. Its first line
is a comment that says what it shows. Some names of columns mean more: see `_shown`.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from drifter.base.errors import UsageError, suggest
from drifter.base.files import read_text
from drifter.history.figures.costs import basis, grouped
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.figures.sheet import Cell, Sheet
from drifter.history.figures.spending import dollars_in, whole_sessions
from drifter.history.quotes import Quotes
from drifter.history.rows import goes_by, short
from drifter.history.store import Store
from drifter.history.transcripts import builtins

_ACTS = {"read": builtins.READS, "edit": builtins.EDITS, "write": builtins.WRITES, "shell": builtins.SHELLS}
_ACT = " ".join(f"WHEN server = '' AND tool IN {tools} THEN '{act}'" for act, tools in _ACTS.items())
_CHOSEN = "session IN (SELECT session FROM chosen)"
_VIEWS = {
    "calls": f"""SELECT *, CASE {_ACT} END AS act FROM main.calls LEFT JOIN main.outcomes USING (id) WHERE {_CHOSEN}""",
    "responses": f"SELECT * FROM main.responses WHERE {_CHOSEN}",
    "events": f"SELECT * FROM main.events WHERE {_CHOSEN}",
}
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def lenses(folder: Path) -> dict[str, Path]:
    """Drifter's, and the user's own under the data folder."""
    places = Path(__file__).parent, folder / "lenses"
    return {path.stem: path for place in places for path in sorted(place.glob("*.sql"))}


def catalogue(folder: Path) -> Sheet:
    rows: list[list[Cell]] = [
        [name, read_text(path).partition("\n")[0].removeprefix("--").strip()] for name, path in lenses(folder).items()
    ]
    return Sheet("Lenses", ["lens", "shows"], rows)


def look(store: Store, lens: str, selection: Selection, most: int) -> Sheet:
    """`lens` is a name, or the path of a query."""
    known = lenses(store.folder)
    if lens not in known and not lens.endswith(".sql"):
        raise UsageError(f"There is no lens `{lens}`. {suggest(lens, known)}")
    path = known.get(lens) or Path(lens)
    columns, rows = _query(store, path, selection, most)
    quotes = Quotes(store)
    shown = [dict(_shown(quotes, dict(zip(columns, row, strict=True)))) for row in rows]
    if "session" in columns and "dollars" in columns:  # these are worked out, and not stored
        sessions = grouped(whole_sessions(store, selection), "session")
        for row, cells in zip(rows, shown, strict=True):
            pieces = sessions.get(str(row[columns.index("session")]), [])
            cells |= {"dollars": dollars_in(pieces), "basis": basis(pieces)}
    return Sheet(path.stem.title(), list(shown[0]) if shown else columns, [list(cells.values()) for cells in shown])


def _query(store: Store, path: Path, selection: Selection, most: int) -> tuple[list[str], list[tuple[Cell, ...]]]:
    recent = f"SELECT DISTINCT session FROM responses WHERE {WITHIN} AND instr(project, :project)"
    chosen = [row for row in store.rows(recent, **selection.values) if goes_by(row[0], selection.session)]
    store.rows("CREATE TEMP TABLE chosen (session PRIMARY KEY)")
    store.db.executemany("INSERT INTO chosen VALUES (?)", chosen)
    for name, query in _VIEWS.items():
        store.rows(f"CREATE TEMP VIEW {name} AS {query}")
    store.db.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
    try:
        cursor = store.db.execute(read_text(path), {"most": most})
        rows = cursor.fetchmany(most)
        columns = [column[0] for column in cursor.description or ()]
        cursor.close()
    except sqlite3.Error as error:
        raise UsageError(f"{path}: {error}. A lens is one SELECT over `calls`, `responses` and `events`.") from None
    finally:
        store.db.set_authorizer(None)
        for name in _VIEWS:
            store.rows(f"DROP VIEW temp.{name}")
        store.rows("DROP TABLE temp.chosen")
    return columns, rows


def _shown(quotes: Quotes, row: dict[str, Cell]) -> Iterator[tuple[str, Cell]]:
    """`session` and `time` together become a pointer to a turn. A call's id under `error` or `command` is quoted."""
    for column, value in row.items():
        if column == "session" and value:
            yield column, short(str(value))
        elif column == "time" and "session" in row:
            yield "turn", quotes.turn_at(str(row["session"]), value) if isinstance(value, int | float) else None
        elif column == "error" and value:
            yield column, quotes.error_of(str(value))
        elif column == "command" and value:
            yield column, quotes.command_of(str(value))
        else:
            yield column, value.hex() if isinstance(value, bytes) else value
