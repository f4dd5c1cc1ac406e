"""What the client billed each session, for each model. Pure.

Claude Code logs a running total whenever it ends. A resumed session goes on from that total, and so does a fork, under
another session's id. Totals that were counted from one start form a *chain*. A session's own bill is its last in the
chain, less the one that it went on from.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from drifter.base.values import part

_COUNTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
_NO_START = 1  # and below

type Account = tuple[str, str]  # a session and a model


class Bill(NamedTuple):
    tokens: float
    dollars: float


_NOTHING = Bill(0, 0)


def bills_of(logged: Iterable[tuple[str, float, str]], tokens: Mapping[Account, float]) -> dict[Account, Bill]:
    """`logged` gives the session, start and detail of each bill, and `tokens` those that the transcripts show."""
    logged = list(logged)
    with_a_start = {session for session, start, _ in logged if start > _NO_START}
    chains: dict[tuple[object, str], dict[str, list[Bill]]] = defaultdict(lambda: defaultdict(list))
    for session, start, detail in logged:
        model, bill = _read(detail)
        if bill and start > _NO_START:
            chains[start, model][session].append(bill)
        elif bill and session not in with_a_start:  # otherwise it is a copy, which an older store kept
            chains[session, model][session].append(bill)
    found: dict[Account, Bill] = {}
    for (_, model), chain in chains.items():
        for session in chain:
            own, others = _own(chain, session, tokens.get((session, model), 0)), found.get((session, model), _NOTHING)
            found[session, model] = Bill(own.tokens + others.tokens, own.dollars + others.dollars)
    return found


def _read(detail: str) -> tuple[str, Bill | None]:
    model, used = json.loads(detail)
    numbers = {key: value for key, value in part(used).items() if type(value) in (int, float) and 0 <= value < 1e12}
    bill = Bill(sum(numbers.get(key, 0) for key in _COUNTS), numbers.get("costUSD", 0))
    return model.removesuffix("[1m]"), bill if bill.dollars else None


def _own(chain: Mapping[str, list[Bill]], session: str, tokens: float) -> Bill:
    """Nothing says which bill a fork went on from, but only the right one leaves the tokens of its transcript."""
    last = max(chain[session])
    if len(chain) == 1:
        return last
    earlier = [bill for bills in chain.values() for bill in bills if bill <= last]
    start = min([_NOTHING, *earlier], key=lambda bill: abs(last.tokens - bill.tokens - tokens))
    return Bill(last.tokens - start.tokens, last.dollars - start.dollars)
