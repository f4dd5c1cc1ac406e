"""`history cost`: where the tokens and the dollars went."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from drifter.base.text import quoted
from drifter.history.days import shifted
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.figures.sheet import Cell, Sheet, Summary
from drifter.history.figures.spending import Piece, dollars_in, spending, tokens_in
from drifter.history.figures.sums import START_TOKENS, version_order
from drifter.history.rows import short
from drifter.history.store import Store

VIEWS = ("thread", "agent", "skill", "plugin", "server", "model", "project", "branch", "client", "session", "day")
_PRIVATE_VIEWS = ("session", "project", "branch")
_NONE = "(none)"
_MOST_SESSIONS = 10  # where that view is one among all


def grouped(pieces: Iterable[Piece], view: str) -> dict[str, list[Piece]]:
    found = defaultdict(list)
    for piece in pieces:
        found[getattr(piece, view) or _NONE].append(piece)
    return found


def cost(store: Store, view: str | None, selection: Selection, *, private: bool) -> Summary:
    """Without `private`, the views that name sessions, projects and branches are left out unless one is asked for."""
    pieces = spending(store, selection)
    summary = Summary({"tokens": int(tokens_in(pieces))}, [])
    add_dollars(summary, pieces)
    views = [view] if view else VIEWS
    for name in views:
        if name in _PRIVATE_VIEWS and not (private or view):
            summary.withheld.append(f"the {name} view")
            continue
        groups = grouped(pieces, name)
        says_nothing = list(groups) == [_NONE] or (name == "client" and len(groups) == 1)
        if view or not says_nothing:
            summary.sheets.append(_sheet(name, groups, is_whole=bool(view)))
    return summary


def add_dollars(summary: Summary, pieces: list[Piece]) -> None:
    dollars = dollars_in(pieces)
    summary.totals["dollars"] = None if dollars is None else round(dollars, 6)
    summary.totals["estimated_dollars"] = round(sum(piece.estimated for piece in pieces), 6)
    unpriced = [piece for piece in pieces if not piece.has_price and any(piece.tokens)]
    if unpriced:
        models, share = quoted(sorted({piece.model for piece in unpriced})), tokens_in(unpriced) / tokens_in(pieces)
        summary.withheld.append(f"dollars for {models}, {share:.1%} of the tokens, since no price is known")


def _sheet(view: str, groups: dict[str, list[Piece]], *, is_whole: bool) -> Sheet:
    if view == "day":
        ordered = sorted(groups.items(), key=lambda group: group[0])
    else:
        ordered = sorted(groups.items(), key=lambda group: (-(dollars_in(group[1]) or 0), -tokens_in(group[1])))
    if view == "session":
        ordered = [(short(session), pieces) for session, pieces in ordered]
        if not is_whole and len(ordered) > _MOST_SESSIONS:
            rest = [piece for _, pieces in ordered[_MOST_SESSIONS:] for piece in pieces]
            ordered = [*ordered[:_MOST_SESSIONS], ("(the rest)", rest)]
    total = sum(map(tokens_in, groups.values())) or 1
    rows: list[list[Cell]] = [
        [label, tokens_in(pieces), 100 * tokens_in(pieces) / total, dollars_in(pieces), basis(pieces)]
        for label, pieces in ordered
    ]
    return Sheet(f"By {view}", [view, "tokens", "%", "dollars", "basis"], rows)


def basis(pieces: list[Piece]) -> str:
    is_estimated = any(piece.estimated > 1e-9 for piece in pieces)
    if any(piece.billed for piece in pieces):
        return "part estimate" if is_estimated else "billed"
    return "estimate" if is_estimated else ""


def around(store: Store, day: str, selection: Selection) -> Summary:
    """A week on each side of a date, as the median and range of its days. It gives no verdict."""
    both = selection._replace(since=shifted(day, -7), until=shifted(day, 7))
    pieces, summary = spending(store, both), Summary({}, [])
    add_dollars(summary, pieces)
    summary.totals = {}
    for client, own in grouped(pieces, "client").items():
        before = _week(store, own, both._replace(until=day, client=client))
        after = _week(store, own, both._replace(since=day, client=client))
        rows: list[list[Cell]] = [[name, before[name], after[name]] for name in before]
        summary.sheets.append(Sheet(f"Around {day}", [client, "the week before", "the week from it"], rows))
    if any(piece.estimated for piece in pieces):
        summary.notes.append("Where the client logged no bill, dollars are an estimate.")
    return summary


def _week(store: Store, pieces: list[Piece], week: Selection) -> dict[str, str]:
    days = grouped((piece for piece in pieces if week.since <= piece.day < week.until), "day")
    dollars = {day: dollars_in(own) for day, own in days.items()}
    within = f"{WITHIN} AND session IN (SELECT session FROM responses WHERE instr(project, :project))"
    counts = f"SELECT day, sum(kind = 'prompt'), sum(kind = 'compaction') FROM events WHERE {within} GROUP BY 1"
    events = store.rows(counts, **week.values)
    sizes = (
        f"SELECT avg(input + written + read), {START_TOKENS} FROM responses WHERE {within} AND NOT side GROUP BY day"
    )
    prompts = store.rows(sizes, **week.values)
    versions = [row[0] for row in store.rows(f"SELECT DISTINCT version FROM responses WHERE {within}", **week.values)]
    return {
        "tokens a day": _spread(map(tokens_in, days.values())),
        "dollars a day": _spread(dollars.values()),
        "dollars a prompt": _spread(spent / typed for day, typed, _ in events if typed and (spent := dollars.get(day))),
        "prompt size": _spread(size for size, _ in prompts),
        "session start": _spread(start for _, start in prompts),
        "compactions a day": _spread(compactions for _, _, compactions in events),
        "versions": ", ".join(sorted(versions, key=version_order)),
    }


def _spread(values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return ""
    digits = 0 if max(known) >= 100 else 2
    return f"{median(known):,.{digits}f} ({min(known):,.{digits}f} to {max(known):,.{digits}f})"
