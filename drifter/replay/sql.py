"""SQL without its spelling. The parser takes long to load, so only a statement that has missed gets here.

Spacing, the case of keywords and functions, an optional `AS` and a last semicolon are spelling. The case of a name is
not, since some databases heed it.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from drifter.base.text import word_set

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

_LONGEST = 100_000
# Dialects disagree on escapes, comments and quoted names, so a statement with one of these is left as it is.
_DISPUTED = ("\\", "--", "/*", "#", "$", "`", "[")
# Reserved in every dialect, so that none can be the name of a table.
_KEYWORDS = word_set(
    "SELECT DISTINCT FROM WHERE AND OR NOT IN IS NULL LIKE BETWEEN JOIN LEFT RIGHT INNER OUTER CROSS ON USING GROUP "
    "ORDER BY ASC DESC HAVING LIMIT OFFSET UNION ALL CASE WHEN THEN ELSE END EXISTS WITH AS INSERT INTO VALUES UPDATE "
    "SET DELETE TRUE FALSE COUNT( SUM( AVG( MIN( MAX( COALESCE( ROUND( LOWER( UPPER( LENGTH( ABS( GROUP_CONCAT("
)


class Statement(NamedTuple):
    tokens: list[str]  # equal for two spellings, and empty if it cannot be read
    columns: list[str]  # each thing that it selects, as written


@lru_cache(maxsize=1024)
def scan(text: str) -> Statement:
    from sqlglot import TokenError, tokenize

    if len(text) > _LONGEST or any(sign in text for sign in _DISPUTED):
        return Statement([], [])
    text = text.strip().removesuffix(";")
    try:
        tokens = tokenize(text)
    except TokenError:
        return Statement([], [])
    return Statement(_plain([text[token.start : token.end + 1] for token in tokens]), _columns(text, tokens))


def _plain(written: list[str]) -> list[str]:
    plain = []
    has_cast = "CAST" in map(str.upper, written)
    for word, following in zip(written, [*written[1:], ""], strict=True):
        upper = " ".join(word.upper().split())
        if upper == "AS" and following != "(" and not has_cast:
            continue
        is_keyword = _KEYWORDS.issuperset(upper.split()) or upper + following in _KEYWORDS
        plain.append(upper if is_keyword else word)
    return plain


def _columns(text: str, tokens: list[Token]) -> list[str]:
    columns = []
    starts: list[int | None] = [None]  # for each open bracket, where the column that is being read began
    for token in tokens:
        kind = token.token_type.name
        if starts[-1] is not None and kind in ("COMMA", "FROM", "R_PAREN"):
            columns.append(text[starts[-1] : token.start].strip())
            starts[-1] = token.end + 1 if kind == "COMMA" else None
        if kind == "L_PAREN":
            starts.append(None)
        elif kind == "R_PAREN" and len(starts) > 1:
            starts.pop()
        elif kind in ("SELECT", "RETURNING") or (kind == "DISTINCT" and starts[-1] is not None):
            starts[-1] = token.end + 1
    return columns + [text[start:].strip() for start in starts if start is not None]
