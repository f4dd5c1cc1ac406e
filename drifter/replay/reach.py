"""Which writes can reach a call, that is, change its answer.

Any write is taken to reach any call, unless a rule here shows otherwise. There is no rule about ids: closing one
ticket changes the count of open subtasks in another, and no name shows that.
"""

import re
from bisect import bisect_left

from drifter.base.text import words
from drifter.classify import names
from drifter.corpus.tokens import Kind
from drifter.replay.index import Entry, History
from drifter.replay.miss import Miss, Rule
from drifter.replay.request import Request

MAX_DIVERGENCE = 500  # writes that two histories do not share; beyond this nothing is worked out
_STEP = 8  # characters in the digest of one step of a path
_RUNNING_TOTAL = re.compile(r"count|total|balance|remaining|position|\bnow\b|\d+ [a-z]+s\b", re.IGNORECASE)

type Pairs = list[tuple[Entry, Entry]]  # a recorded write, and its twin in the run


def only_takes_notes(write: Request, other: Request) -> bool:
    return other.reader.known.scratch


def on_other_paths(write: Request, other: Request) -> bool:
    """Both name paths, in tools about the same thing, and neither path holds the other."""
    if not (write.paths and other.paths and write.reader.is_bounded and other.reader.is_bounded):
        return False
    if not write.reader.subjects & other.reader.subjects:
        return False
    return not (_paths_meet(write, other) or _makes_a_parent(write, other) or _makes_a_parent(other, write))


def on_other_servers(write: Request, other: Request) -> bool:
    """Two servers meet only on the file system, or in something that both name."""
    if write.reader.server == other.reader.server:
        return False
    if write.paths and other.paths:
        return not _paths_meet(write, other)
    if (write.reader.runs_code and other.paths) or (other.reader.runs_code and write.paths):
        return False
    return not any(Kind.of(token) in (Kind.TEXT, Kind.UUID) for token in write.id_tokens & other.tokens)


OUT_OF_REACH = (only_takes_notes, on_other_paths, on_other_servers)


def reaches(write: Request, other: Request) -> bool:
    return not any(rule(write, other) for rule in OUT_OF_REACH)


def _paths_meet(first: Request, second: Request) -> bool:
    for ours in first.paths:
        for theirs in second.paths:
            # Paths from different starting points, such as a relative and an absolute one, may well be the same.
            if ours[:_STEP] != theirs[:_STEP] or ours.startswith(theirs) or theirs.startswith(ours):
                return True
    return False


def _makes_a_parent(maker: Request, other: Request) -> bool:
    """Making `a/b/c` also makes `a/b`, without which writing `a/b/file` fails."""
    if not (maker.writes and other.writes and names.has(maker.reader.name, ("dir", "directory", "folder", "mkdir"))):
        return False
    return any(made.startswith(path[:-_STEP]) for made in maker.paths for path in other.paths)


def both_only_add(first: Entry, second: Entry) -> bool:
    """Whether two writes get the same replies in either order, as two messages to two people do.

    A later read may still show which came first, so this frees only the writes from each other.
    """
    request, two = first.request, second.request
    if request.reader is not two.reader or not (request.writes and two.writes and request.reader.is_bounded):
        return False
    verbs = words(request.reader.name)
    if names.ADDING.isdisjoint(verbs) or not names.CONCLUDING.isdisjoint(verbs) or (request.paths and two.paths):
        return False
    if first.call.outcome != "ok" or second.call.outcome != "ok" or request.tokens & two.tokens:
        return False
    return not (_RUNNING_TOTAL.search(first.text + second.text) or _mentions(first, two) or _mentions(second, request))


def _mentions(entry: Entry, request: Request) -> bool:
    """Whether the entry's result holds one of the request's values."""
    tokens = (token for token in request.tokens if Kind.of(token) != Kind.INTEGER)
    if entry.is_shape:
        return any(token in entry.text for token in tokens)
    return any(str(request.value_of.get(token, "")) in entry.text for token in tokens)


def pair_writes(entry: Entry, recorded: History, run: History) -> Pairs | Miss:
    """Each recorded write that reaches the entry, with its twin in the run; or the difference between the two."""
    shorter = min(entry.writes_before, len(run.writes))
    shared = bisect_left(range(shorter + 1), True, key=lambda n: recorded.states[n] != run.states[n]) - 1
    if entry.writes_before + len(run.writes) - 2 * shared > MAX_DIVERGENCE:
        return Miss(Rule.TOO_FAR_APART)
    before, made = recorded.writes[shared : entry.writes_before], run.writes[shared:]
    theirs, ours = _stamped(entry, _without_false_starts(before, entry, made)), _stamped(entry, made)
    if theirs.keys() == ours.keys():
        return [(write, ours[stamp]) for stamp, write in theirs.items()]
    return _difference(list(theirs.values()), list(ours.values()))


def _without_false_starts(recorded: list[Entry], entry: Entry, made: list[Entry]) -> list[Entry]:
    """A write that was accepted after a refused one is accepted without it, so a run need not repeat the mistake.

    That does not hold for a read, which may show the attempt, nor where the attempt may have got part of the way.
    """
    if not entry.request.writes or entry.call.outcome != "ok":
        return recorded
    repeated = {write.request.loose_key for write in made} | {entry.request.loose_key}
    return [write for write in recorded if write.request.loose_key in repeated or not _was_refused(write)]


def _was_refused(write: Entry) -> bool:
    is_batch = any(isinstance(shape, list) and len(shape) > 1 for shape in write.request.plain.values())
    return write.call.outcome == "error" and not write.request.reader.runs_code and not is_batch


def _stamped(entry: Entry, writes: list[Entry]) -> dict[int, Entry]:
    """The writes that reach the entry, directly or through others.

    A write's stamp covers its request and the stamps of the writes that reach it. Two histories therefore have equal
    stamps if they differ only in the order of writes that cannot meet.
    """
    reaching: list[Entry] = []
    for write in reversed(writes):
        if _reaches_directly(write, entry) or any(reaches(write.request, later.request) for later in reaching):
            reaching.append(write)
    stamps: dict[int, Entry] = {}
    for write in reversed(reaching):
        before = frozenset(stamp for stamp, earlier in stamps.items() if reaches(earlier.request, write.request))
        stamps[hash((write.request.loose_key, write.replies, before))] = write
    return stamps


def _reaches_directly(write: Entry, entry: Entry) -> bool:
    # An error often says that something is absent, and any write may have supplied it.
    if entry.call.outcome != "ok" and write.request.reader.server == entry.request.reader.server:
        return True
    return reaches(write.request, entry.request) and not both_only_add(write, entry)


def _difference(recorded: list[Entry], made: list[Entry]) -> Miss:
    unmatched = [write.request.loose_key for write in recorded]
    for write in made:
        if write.request.loose_key not in unmatched:
            return Miss(Rule.WRITE_NOT_RECORDED, write.request.reader.name)
        unmatched.remove(write.request.loose_key)
    for write in recorded:
        if write.request.loose_key in unmatched:
            return Miss(Rule.WRITE_NOT_MADE, write.request.reader.name)
    return Miss(Rule.OTHER_ORDER)
