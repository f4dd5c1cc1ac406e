"""The lines and the files that are missing from every figure."""

from collections.abc import Iterator
from typing import NamedTuple

from drifter.base.text import count
from drifter.history.rows import short
from drifter.history.store import Store
from drifter.history.sync import Synced

_LARGE = 0.1  # of the lines, or of the files


class Unread(NamedTuple):
    text: str
    is_large: bool


def unread(store: Store, synced: Synced) -> Iterator[Unread]:
    ((files, lines, bad),) = store.rows("SELECT count(*), total(lines), total(bad) FROM files")
    if bad:
        text = f"{bad:,.0f} of {lines:,.0f} lines could not be read."
        if worst := store.one("SELECT session FROM files ORDER BY bad DESC, modified DESC LIMIT 1"):
            text += f" To see some: `drifter history peek {short(worst)}`"
        yield Unread(text, bad > _LARGE * lines)
    for paths, problem in (
        (synced.unopened, "could not be opened. Check the permissions of"),
        (synced.unsupported, "could not be read, being compressed or in an older form, such as"),
    ):
        if paths:
            yield Unread(f"{count(len(paths), 'transcript')} {problem} {paths[0]}", len(paths) > _LARGE * files)
