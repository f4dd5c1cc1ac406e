"""Which earlier writes a call's answer can depend on. Whatever is not plainly out of reach counts."""

import re
from bisect import bisect_left

from drifter.base.text import word_set, words
from drifter.replay.request import Request
from drifter.replay.tape import Event, Timeline
from drifter.trace.digest import INTEGER

MAX_DIVERGENCE = 500  # writes that two histories do not share; beyond this nothing is worked out
_ADDING = word_set("create add insert send post")
# These act on whatever was done before them, and not only on their arguments.
_CONCLUDING = word_set(
    "commit submit publish confirm push deploy save apply close finish place pay click press type fill navigate "
    "undo reset start stop login charge export"
)
_RUNNING_TOTAL = re.compile(r"count|total|balance|remaining|\bnow\b|\d+ [a-z]+s\b", re.IGNORECASE)


def touches(write: Event, other: Event) -> bool:
    first, second = write.request, other.request
    if first.rules.server != second.rules.server:
        return _across_servers(first, second)
    if not (first.rules.bounded and second.rules.bounded):
        return True
    same_subject = bool(first.rules.subjects & second.rules.subjects)
    if first.paths and second.paths and same_subject:
        return _paths_meet(first, second) or _makes_a_parent(first, second) or _makes_a_parent(second, first)
    shared = [name for name in first.ids if name in second.ids and (len(name) > 1 or same_subject)]
    if shared:
        # They are about two different things of one kind, unless one of them also brings up the other's.
        apart = [name for name in shared if not first.ids[name] & second.ids[name]]
        own = [name for name in shared if name not in apart and (len(name) == 1 or name[0] in first.rules.subjects)]
        if own or (len(apart) < len(shared) and (not same_subject or first.rules.name == second.rules.name)):
            return True
        return not apart or any(_names(write, other, name) or _names(other, write, name) for name in apart)
    if any(_names(one, two, name) for one, two in ((write, other), (other, write)) for name in one.request.ids):
        return True
    return not (second.rules.writes and _unrelated(first, second))


def _across_servers(first: Request, second: Request) -> bool:
    """Two servers meet only on the file system, or in something that both name."""
    if first.paths and second.paths:
        return _paths_meet(first, second)
    if (first.rules.runs_code and second.paths) or (second.rules.runs_code and first.paths):
        return True
    return any(token[:1] in ("s", "u") and token in second.tokens for ids in first.ids.values() for token in ids)


def _paths_meet(first: Request, second: Request) -> bool:
    """Paths from different starting points, such as a relative and an absolute one, may well be the same."""
    pairs = ((ours, theirs) for ours in first.paths for theirs in second.paths)
    return any(ours[:8] != theirs[:8] or ours.startswith(theirs) or theirs.startswith(ours) for ours, theirs in pairs)


def _makes_a_parent(maker: Request, other: Request) -> bool:
    """Making `a/b/c` also makes `a/b`, without which writing `a/b/file` fails."""
    if not (other.rules.writes and {"dir", "directory", "folder", "mkdir"} & set(words(maker.rules.name))):
        return False
    return maker.rules.writes and any(made.startswith(path[:-8]) for made in maker.paths for path in other.paths)


def _names(source: Event, other: Event, name: tuple[str, ...]) -> bool:
    """Whether the other call's arguments or result hold one of the source's identifiers."""
    return _mentions(other, source.request, source.request.ids[name])


def _mentions(other: Event, source: Request, tokens: frozenset[str]) -> bool:
    if tokens & other.request.tokens:
        return True
    if other.masked:
        return any(token in other.text for token in tokens)
    return other.call is not None and any(str(source.known.get(token, "")) in other.text for token in tokens)


def _about(request: Request) -> frozenset[str]:
    return request.rules.subjects.union(*(name[:-1] for name in request.ids))


def _unrelated(first: Request, second: Request) -> bool:
    """Two writes, each with a target of its own, that are about different things altogether."""
    aimed = all(one.paths or one.ids for one in (first, second)) and not (first.paths and second.paths)
    return aimed and not _about(first) & _about(second) and not first.tokens & second.tokens


def _may_change_places(first: Event, second: Event) -> bool:
    """Whether two writes get the same replies in either order. A later read may still show which came first."""
    one, two = first.request, second.request
    if one.rules.server != two.rules.server or (one.paths and two.paths) or one.tokens & two.tokens:
        return False
    for event, other in ((first, second), (second, first)):
        request, named = event.request, set(words(event.request.rules.name))
        if not (request.rules.writes and request.rules.bounded and (request.tokens or request.made_up)):
            return False
        texts = frozenset(token for token in request.tokens if token[:1] != INTEGER)
        if named & _CONCLUDING or _RUNNING_TOTAL.search(event.text) or _mentions(other, request, texts):
            return False
    if one.rules is two.rules:
        return bool(_ADDING.intersection(words(one.rules.name)))
    return not _about(one) & _about(two)


def pair_writes(call: Event, recorded: Timeline, epoch: int, run: Timeline) -> list[tuple[Event, Event]] | None:
    """Pairs each recorded write that bears on the call with its twin in the run, or gives None if they differ."""
    shorter = min(epoch, len(run.writes))
    shared = bisect_left(range(shorter + 1), True, key=lambda n: recorded.states[n] != run.states[n]) - 1
    if epoch + len(run.writes) - 2 * shared > MAX_DIVERGENCE:
        return None
    theirs, ours = _stamped(call, recorded.writes[shared:epoch]), _stamped(call, run.writes[shared:])
    return [(write, ours[stamp]) for stamp, write in theirs.items()] if theirs.keys() == ours.keys() else None


def _stamped(call: Event, writes: list[Event]) -> dict[int, Event]:
    """The writes that reach the call, directly or through others. Those that cannot meet may come in any order."""
    # An error often says that something is absent, and any write may have supplied it.
    everything = call.call is not None and call.call.outcome != "ok"
    reaching = [call]
    for write in reversed(writes):
        if (everything and write.request.rules.server == call.request.rules.server) or any(
            touches(write, later) and not (later is call and _may_change_places(write, call)) for later in reaching
        ):
            reaching.append(write)
    stamps: dict[int, Event] = {}
    for write in reversed(reaching[1:]):
        before = frozenset(stamp for stamp, earlier in stamps.items() if touches(earlier, write))
        stamps[hash((write.request.loose_key, before))] = write
    return stamps
