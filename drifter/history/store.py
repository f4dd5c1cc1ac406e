"""The history: rows from every transcript, in a file that outlives the clients' clean-up."""

import os
from pathlib import Path
from typing import NamedTuple

from drifter.base.errors import UsageError
from drifter.history.database import Database
from drifter.history.rows import goes_by

_LOCATED = "id PRIMARY KEY, session, day, time, version, side, script"
_VERSION_1 = (
    f"""CREATE TABLE responses ({_LOCATED}, model, after, cached, project, branch, effort, agent_id, agent, skill,
        plugin, server, miss_reason, stop, input, output, written, written_1h, read, thinking, thinking_guess)""",
    f"CREATE TABLE calls ({_LOCATED}, server, tool, input, target, rewrite, detail, asked_model)",
    "CREATE TABLE outcomes (id PRIMARY KEY, state, agent_id, resolved_model)",
    f"CREATE TABLE events ({_LOCATED}, kind, value, out_of, detail)",
    "CREATE TABLE files (path PRIMARY KEY, stamp, modified, offset, lines, bad, responses, session, is_main, place)",
    "CREATE TABLE notes (name PRIMARY KEY, value)",
)
_WITH_SESSIONS = ("responses", "calls", "events", "files")
_VERSION_2 = (
    *(f"ALTER TABLE {table} ADD COLUMN client DEFAULT 'claude-code'" for table in _WITH_SESSIONS),
    "ALTER TABLE outcomes ADD COLUMN cause",
    "CREATE INDEX prompts ON events (session, time) WHERE kind = 'prompt'",
    "UPDATE files SET stamp = '', offset = 0",  # those that are still there are read again, for the causes
    "DELETE FROM notes WHERE name = 'checked'",
)


class Session(NamedTuple):
    id: str
    paths: list[str]  # the main thread's first


class Store(Database):
    NAME = "history.sqlite"
    STEPS = (_VERSION_1, _VERSION_2)

    def changed(self) -> None:
        """So that a check knows whether it has seen all of this."""
        self.keep("changes", (self.note("changes") or 0) + 1)

    def paths_of(self, session: str) -> list[str]:
        query = "SELECT path FROM files WHERE session = :session ORDER BY is_main DESC, modified"
        return [path for (path,) in self.rows(query, session=session)]

    def newest_session(self) -> str:
        return str(self.one("SELECT session FROM files WHERE is_main ORDER BY modified DESC LIMIT 1"))

    def session(self, given: str) -> Session:
        """By the start of its id. Its transcript must still be there."""
        names = [name for (name,) in self.rows("SELECT DISTINCT session FROM files WHERE is_main")]
        found = [name for name in names if goes_by(name, given)]
        if len(found) != 1:
            problem = f"{len(found)} sessions start with" if found else "No session starts with"
            raise UsageError(f"{problem} `{given}`. See `drifter history sessions`.")
        paths = self.paths_of(found[0])
        if not any(map(os.path.exists, paths)):
            raise UsageError(
                f"{paths[0]} is gone. Clients delete old transcripts: in Claude Code, raise `cleanupPeriodDays`."
            )
        return Session(found[0], paths)

    def forget(self, source: Path) -> int:
        """Removes the sessions that were read from this folder alone, and returns how many they were."""
        folder = os.path.join(source.resolve(), "")
        only_there = "SELECT session FROM files GROUP BY 1 HAVING min(instr(path, :folder) = 1)"
        with self.writing():
            sessions = len(self.rows(only_there, folder=folder))
            calls = f"SELECT id FROM calls WHERE session IN ({only_there})"
            self.rows(f"DELETE FROM outcomes WHERE id IN ({calls})", folder=folder)
            for table in ("responses", "calls", "events"):
                self.rows(f"DELETE FROM {table} WHERE session IN ({only_there})", folder=folder)
            self.rows("DELETE FROM files WHERE instr(path, :folder) = 1", folder=folder)
            self.changed()
        return sessions
