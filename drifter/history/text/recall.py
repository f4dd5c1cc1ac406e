"""`history recall`: finding past turns by their words, or by their meaning."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.history.figures.selection import Selection
from drifter.history.rows import short
from drifter.history.text.index import SYNOPSIS, TextIndex
from drifter.stats.embedding import Embedder

MODEL = "Xenova/all-MiniLM-L6-v2"
_DAY = "date(time, 'unixepoch')"
_CHOSEN = f"{_DAY} >= :since AND :client IN (client, '') AND instr(project, :project)"
_WEIGHTS = "3, 2, 1"  # of the prompt, the closing text and the actions
_MOST_WORDS = 32
_TURNS_IN_A_TRANSACTION = 200


class Hit(Struct):
    session: str
    turn: str | None  # None for a session's synopsis
    client: str
    day: str
    project: str
    prompt: str
    match: str


def by_words(index: TextIndex, query: str, selection: Selection, most: int) -> list[Hit]:
    """Turns that have all the words, or else those that have some. What is typed is never query syntax."""
    phrases = [f'"{" ".join(words)}"' for piece in query.split() if (words := re.findall(r"\w+", piece))][:_MOST_WORDS]
    if not phrases:
        raise UsageError("There is no word to look for. Give some, such as: drifter history recall flaky login test")
    search = f"""SELECT number FROM words JOIN turns ON number = words.rowid
        WHERE words MATCH :match AND {_CHOSEN} ORDER BY bm25(words, {_WEIGHTS}), time DESC LIMIT :most"""
    for joint in (" AND ", " OR "):
        match = joint.join(phrases)
        if numbers := index.rows(search, match=match, most=most, **selection.values):
            around = (
                "SELECT snippet(words, -1, '', '', '…', 20) FROM words WHERE words MATCH :match AND rowid = :number"
            )
            return [_hit(index, number, index.one(around, match=match, number=number)) for (number,) in numbers]
    return []


def by_meaning(
    index: TextIndex, query: str, selection: Selection, most: int, model: str, progress: Callable[[str], None]
) -> list[Hit]:
    embedder = Embedder(model, Path(), "--meaning")
    import numpy

    _embed_the_rest(index, embedder, progress)
    rows = index.rows(
        f"SELECT number, vector FROM vectors JOIN turns ON number = turn WHERE {_CHOSEN}", **selection.values
    )
    if not rows:
        return []
    vectors = numpy.frombuffer(b"".join(vector for _, vector in rows), "float32").reshape(len(rows), -1)
    nearest = numpy.argsort(-(vectors @ embedder.vector(query)))[:most]
    closing = "SELECT closing FROM words WHERE rowid = :number"
    return [_hit(index, rows[n][0], index.one(closing, number=rows[n][0])[:200]) for n in nearest]


def _embed_the_rest(index: TextIndex, embedder: Embedder, progress: Callable[[str], None]) -> None:
    if index.note("embedder") != embedder.id:
        with index.writing():
            index.rows("DELETE FROM vectors")
            index.keep("embedder", embedder.id)
    missing = index.rows("SELECT number FROM turns WHERE number NOT IN (SELECT turn FROM vectors)")
    for first in range(0, len(missing), _TURNS_IN_A_TRANSACTION):
        progress(f"embedding turn {first + 1:,} of {len(missing):,}")
        with index.writing():
            for (number,) in missing[first : first + _TURNS_IN_A_TRANSACTION]:
                text = index.one(
                    "SELECT substr(prompt, 1, 600) || ' ' || closing FROM words WHERE rowid = :n", n=number
                )
                index.db.execute("REPLACE INTO vectors VALUES (?, ?)", (number, embedder.vector(text).tobytes()))


def _hit(index: TextIndex, number: int, match: str) -> Hit:
    query = f"""SELECT session, id, client, {_DAY}, project, prompt
        FROM turns JOIN words ON words.rowid = number WHERE number = :n"""
    ((session, name, client, day, project, prompt),) = index.rows(query, n=number)
    turn = None if name.startswith(SYNOPSIS) else short(name)
    return Hit(short(session), turn, client, day, project, prompt[:300], " ".join(match.split()))
