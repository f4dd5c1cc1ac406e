"""Dollars for each piece of the history.

A client's own bill is the truth where there is one, and it also covers requests that no transcript shows. It is shared
out over the session's responses by what they would cost at list prices. What no bill covers is estimated: at list
prices, or else at what the same model was billed elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from drifter.history.figures.bills import Account, Bill, bills_of
from drifter.history.figures.prices import USUAL_PROPORTIONS, Tokens, list_prices
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.rows import goes_by
from drifter.history.store import Store

_PROMPT = "coalesce(input, 0) + coalesce(written, 0) + coalesce(read, 0)"
_TIER_STEP, _LOWEST_TIER = 8000, 96_000  # prompts are grouped by size no finer than prices are
_SIZE = f"CASE WHEN {_PROMPT} > {_LOWEST_TIER} THEN ({_PROMPT} - 1) / {_TIER_STEP} * {_TIER_STEP} + 1 ELSE 0 END"
_PIECES = f"""
    SELECT session, model, client, day, CASE WHEN side THEN 'subagents' ELSE 'main' END,
        agent, skill, plugin, server, project, branch, {_SIZE},
        total(input), max(0, total(written) - total(written_1h)), total(written_1h), total(read), total(output)
    FROM responses WHERE session IN (SELECT session FROM responses WHERE {WITHIN})
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12"""


class Piece(Struct):
    """Responses that are alike in all that a view can go by."""

    session: str
    model: str
    client: str
    day: str
    thread: str
    agent: str | None
    skill: str | None
    plugin: str | None
    server: str | None
    project: str
    branch: str
    prompt_size: int
    tokens: Tokens
    billed: float = 0
    estimated: float = 0
    has_price: bool = False

    @property
    def dollars(self) -> float:
        return self.billed + self.estimated


def spending(store: Store, selection: Selection) -> list[Piece]:
    return [piece for piece in whole_sessions(store, selection) if _is_selected(piece, selection)]


def whole_sessions(store: Store, selection: Selection) -> list[Piece]:
    """All of each session that has a response in the selection's days."""
    accounts: dict[Account, list[Piece]] = defaultdict(list)
    for row in store.rows(_PIECES, **selection.values):
        fields: list[Any] = [*row[:-5], Tokens(*row[-5:])]
        piece = Piece(*fields)
        accounts[piece.session, piece.model].append(piece)
    logged = store.rows("SELECT session, value, detail FROM events WHERE kind = 'bill'")
    bills = bills_of(logged, {account: tokens_in(pieces) for account, pieces in accounts.items()})
    _add_unseen(accounts, bills)
    for account, pieces in accounts.items():
        _price(pieces, bills.get(account))
    everything = [piece for pieces in accounts.values() for piece in pieces]
    _price_by_other_bills(everything)
    return everything


def tokens_in(pieces: Iterable[Piece]) -> float:
    return sum(sum(piece.tokens) for piece in pieces)


def dollars_in(pieces: Iterable[Piece]) -> float | None:
    """None if no part of them has a price."""
    priced = [piece.dollars for piece in pieces if piece.has_price]
    return sum(priced) if priced else None


def _is_selected(piece: Piece, selection: Selection) -> bool:
    is_in_time = selection.since <= piece.day < selection.until
    return is_in_time and selection.project in piece.project and goes_by(piece.session, selection.session)


def _add_unseen(accounts: dict[Account, list[Piece]], bills: dict[Account, Bill]) -> None:
    """A client also asks a small model for titles and the like, which only the bill shows."""
    some_piece = {session: pieces[0] for (session, _), pieces in accounts.items()}
    for session, model in bills.keys() - accounts.keys():
        if like := some_piece.get(session):
            unseen = replace(like, model=model, thread="main", tokens=Tokens(0, 0, 0, 0, 0))
            accounts[session, model] = [replace(unseen, agent=None, skill=None, plugin=None, server=None)]


def _price(pieces: list[Piece], bill: Bill | None) -> None:
    tokens = tokens_in(pieces)
    if bill and not (tokens and bill.tokens):
        pieces[0].billed, pieces[0].has_price = bill.dollars, True
        if not tokens:
            return
        bill = None
    listed = [list_prices(piece.model, piece.day, piece.prompt_size) for piece in pieces]
    if bill is None:
        for piece, prices in zip(pieces, listed, strict=True):
            if prices:
                piece.estimated, piece.has_price = piece.tokens.priced_at(prices), True
        return
    shares = [piece.tokens.priced_at(prices or USUAL_PROPORTIONS) for piece, prices in zip(pieces, listed, strict=True)]
    whole = sum(shares) or 1
    unbilled = max(0, tokens / bill.tokens - 1)  # the session has gone on since its last bill
    for piece, share in zip(pieces, shares, strict=True):
        piece.billed = bill.dollars * share / whole
        piece.estimated, piece.has_price = piece.billed * unbilled, True
        if unbilled and all(listed):
            piece.estimated = max(0, share - piece.billed)


def _price_by_other_bills(pieces: list[Piece]) -> None:
    for model in {piece.model for piece in pieces if not piece.has_price}:
        own = [piece for piece in pieces if piece.model == model]
        billed = [piece for piece in own if piece.billed]
        if worth := sum(piece.tokens.priced_at(USUAL_PROPORTIONS) for piece in billed):
            rate = sum(piece.dollars for piece in billed) / worth
            for piece in own:
                if not piece.has_price:
                    piece.estimated, piece.has_price = rate * piece.tokens.priced_at(USUAL_PROPORTIONS), True
