"""The index: the redacted words of each turn, the edits that it made, and the synopses that `judge` wrote.

Unlike the store it holds text. So it is a file of its own, which only the commands that need it make, and which
`history forget` deletes.
"""

import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from drifter.base.text import clip
from drifter.history.database import Database
from drifter.history.quotes import own_redactor
from drifter.history.store import Store
from drifter.history.tally import error_line
from drifter.history.text.edits import edits_in
from drifter.history.transcripts.turns import Turn, Use, knowing, read_turns
from drifter.privacy.redactor import Redactor

SYNOPSIS = "synopsis/"  # before a session's id, as the id of a turn
_LONGEST_TEXT = 20_000
_TELLING_ARGUMENTS = ("command", "file_path", "path", "pattern", "query", "url", "description", "prompt", "skill")
_SESSIONS_IN_A_TRANSACTION = 50

_VERSION_1 = (
    "CREATE TABLE sessions (id PRIMARY KEY, stamp)",
    "CREATE TABLE turns (number INTEGER PRIMARY KEY AUTOINCREMENT, id UNIQUE, session, client, time, project)",
    "CREATE INDEX turns_by_session ON turns (session)",
    "CREATE VIRTUAL TABLE words USING fts5(prompt, closing, actions, tokenize = 'porter unicode61')",
    "CREATE TABLE edits (turn, time, name, path, old, new)",
    "CREATE INDEX edits_by_name ON edits (name)",
    "CREATE INDEX edits_by_turn ON edits (turn)",
    "CREATE TABLE vectors (turn INTEGER PRIMARY KEY, vector)",
    "CREATE TABLE synopses (session PRIMARY KEY, turns, stamp, synopsis)",
    "CREATE TABLE ledger (time, session, client, model, characters, input, output, dollars, problem)",
    "CREATE TABLE notes (name PRIMARY KEY, value)",
)


class TextIndex(Database):
    NAME = "text.sqlite"
    STEPS = (_VERSION_1,)

    def add(self, turn: Turn, session: str, actions: str) -> int | None:
        """Returns its number, or None if a session that it was copied from has it."""
        about = turn.id, session, turn.client, datetime.fromisoformat(turn.time).timestamp(), turn.cwd
        added = self.db.execute("INSERT OR IGNORE INTO turns VALUES (NULL, ?, ?, ?, ?, ?)", about)
        if not added.rowcount:
            return None
        words = added.lastrowid, turn.prompt, turn.closing, actions
        self.db.execute("INSERT INTO words (rowid, prompt, closing, actions) VALUES (?, ?, ?, ?)", words)
        return added.lastrowid

    def drop(self, condition: str, **values: object) -> None:
        numbers = self.rows(f"SELECT number FROM turns WHERE {condition}", **values)
        for table, column in (("words", "rowid"), ("edits", "turn"), ("vectors", "turn"), ("turns", "number")):
            self.db.executemany(f"DELETE FROM {table} WHERE {column} = ?", numbers)


def erase(folder: Path) -> bool:
    """Returns whether there was an index."""
    files = list(folder.glob(f"{TextIndex.NAME}*"))
    for path in files:
        path.unlink()
    return bool(files)


def stamps(store: Store) -> dict[str, str]:
    """For each session, oldest first, a text that changes whenever one of its files does."""
    query = "SELECT session, count(*) || '/' || sum(offset) FROM files WHERE session != ''"
    return dict(store.rows(f"{query} GROUP BY 1 ORDER BY min(modified)"))


def update(index: TextIndex, store: Store, progress: Callable[[str], None]) -> None:
    indexed = dict(index.rows("SELECT id, stamp FROM sessions"))
    pending = [(session, stamp) for session, stamp in stamps(store).items() if indexed.get(session) != stamp]
    redactor = own_redactor()
    for first in range(0, len(pending), _SESSIONS_IN_A_TRANSACTION):
        progress(f"indexing session {first + 1:,} of {len(pending):,}")
        with index.writing():
            for session, stamp in pending[first : first + _SESSIONS_IN_A_TRANSACTION]:
                if turns := read_turns(store.paths_of(session)):  # what was kept of one that is gone stays
                    _replace(index, session, turns, knowing(turns, redactor))
                index.rows("REPLACE INTO sessions VALUES (:session, :stamp)", session=session, stamp=stamp)


def _replace(index: TextIndex, session: str, turns: list[Turn], redactor: Redactor) -> None:
    index.drop("session = :session AND id != :synopsis", session=session, synopsis=SYNOPSIS + session)
    for turn in turns:
        turn.prompt = clip(redactor.text(turn.prompt), _LONGEST_TEXT)
        turn.closing = clip(redactor.text(turn.closing), _LONGEST_TEXT)
        number = index.add(turn, session, "\n".join(action(use, redactor) for use in turn.uses))
        if number is None:
            continue
        for edit in (edit for use in turn.uses for edit in edits_in(use)):
            path = os.path.normpath(os.path.join(turn.cwd, edit.path))
            old = None if edit.old is None else redactor.text(edit.old)
            row = number, edit.time, os.path.basename(path), path, old, redactor.text(edit.new)
            index.db.execute("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", row)


def action(use: Use, redactor: Redactor) -> str:
    """A call in one line. Texts are cut only after redaction, since half of a secret is not recognised."""
    telling = {name: use.input[name] for name in _TELLING_ARGUMENTS if name in use.input}
    values = redactor.value(use.input if use.server else telling).values()
    line = " ".join([use.server, use.tool, *(clip(str(value), 200) for value in values)])
    if use.declined:
        line += " (declined)"
    elif use.failed:
        line += f" (failed: {error_line(redactor.value(use.content))})"
    return " ".join(line.split())
