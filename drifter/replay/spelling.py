"""Other spellings of a request that has missed, which a server provably treats alike."""

from collections.abc import Iterator
from typing import Any

from drifter.base.values import leaves
from drifter.classify import statements
from drifter.privacy import marks
from drifter.replay import sql
from drifter.replay.index import MAX_COMPARED, Entry
from drifter.replay.library import Library
from drifter.replay.miss import Miss, Rule
from drifter.replay.request import Request


def others(request: Request, library: Library) -> Iterator[Request]:
    """The recorded requests that differ from this one only in how a statement or a secret is written."""
    if not request.values:
        return
    if (plain := marks.without_hashes(request.values)) != request.values and library.has_shapes:
        yield request.reader.read(*library.shaper.arguments(plain), plain)
    ours = dict(leaves(request.values))
    for recorded in library.index.by_tool.get(request.reader.prefix, [])[:MAX_COMPARED]:
        if recorded.values and recorded.key != request.key:
            theirs = dict(leaves(recorded.values))
            if theirs.keys() == ours.keys() and all(_is_same(theirs[path], ours[path]) for path in ours):
                yield recorded


def shown_in(entry: Entry, request: Request) -> Miss | None:
    """A database names a column as the query spelt it, and quotes the query in an error."""
    ours = dict(leaves(request.values))
    for path, recorded in leaves(entry.request.values):
        given = ours.get(path)
        if recorded == given or not (isinstance(recorded, str) and isinstance(given, str)):
            continue
        if not statements.is_sql(recorded):
            continue
        respelt = set(sql.scan(recorded).columns) - set(sql.scan(given).columns)
        if entry.call.outcome != "ok" or any(_holds(entry, text) for text in (recorded, *respelt)):
            return Miss(Rule.DEPENDS_ON_WORDING, str(path[-1]))
    return None


def _holds(entry: Entry, text: str) -> bool:
    """Whatever quotes the result escapes."""
    plain = str.maketrans("", "", "\\'\"")
    return text.translate(plain) in entry.text.translate(plain)


def _is_same(recorded: Any, given: Any) -> bool:
    if (type(recorded) is type(given) and recorded == given) or marks.stands_for(recorded, given):
        return True
    if not all(isinstance(text, str) and statements.is_sql(text) for text in (recorded, given)):
        return False
    tokens = sql.scan(recorded).tokens
    return bool(tokens) and tokens == sql.scan(given).tokens
