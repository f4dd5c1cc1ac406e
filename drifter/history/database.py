"""A private SQLite file with a version, as both the store and the index are."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from drifter.base.errors import UsageError
from drifter.base.files import private_opener

# With no adapter, sqlite3 searches each of these values for one, which takes a tenth of a first check.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), dict[None, None]().get)  # gives None, with no call of a Python function


def data_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("DRIFTER_DATA_DIR") or user_data_path("drifter"))


class Database(contextlib.ExitStack):
    NAME: ClassVar[str]
    STEPS: ClassVar[Sequence[Sequence[str]]]  # the statements that lead to version 1, from there to 2, and so on

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self._path = folder, folder / self.NAME
        os.close(private_opener(str(self._path), os.O_CREAT))
        self.db = sqlite3.connect(self._path, timeout=600, isolation_level=None)
        self.callback(self.db.close)
        self.push(self._explain)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as guard:
            guard.push(self)
            self.db.execute("PRAGMA page_size = 16384")  # for a new file. It saves a sixth of the time to insert
            self.db.execute("PRAGMA cache_size = -32000")
            if self.one("PRAGMA user_version") != len(self.STEPS):
                self._bring_up_to_date()
            guard.pop_all()
        return self

    def _explain(self, _: object, error: BaseException | None, __: object) -> None:
        if type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError):
            advice = "Free some space" if "full" in str(error) else "Check the disk, or move the file away"
            raise UsageError(f"{self._path} cannot be used: {error}. {advice}.") from None

    def _bring_up_to_date(self) -> None:
        with self.writing():
            version = self.one("PRAGMA user_version")  # another process may have got here first
            if version > len(self.STEPS):
                raise UsageError(f"{self._path} was written by a newer Drifter. Upgrade to read it.")
            for step in self.STEPS[version:]:
                for statement in step:
                    self.db.execute(statement)
            self.db.execute(f"PRAGMA user_version = {len(self.STEPS)}")

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def rows(self, query: str, **values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()

    def one(self, query: str, **values: object) -> Any:
        """The first column of the first row, if there is one."""
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None

    def note(self, name: str) -> Any:
        return self.one("SELECT value FROM notes WHERE name = :name", name=name)

    def keep(self, name: str, value: object) -> None:
        self.rows("REPLACE INTO notes VALUES (:name, :value)", name=name, value=value)
