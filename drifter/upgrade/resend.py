"""Sending a task's recorded calls to a server again, and comparing what comes back.

A call is sent if its server has a sandbox, or if it is known to be read-only both as it was and as it is. Where a new
server's result differs, the old one is asked too: if that has changed in the same way, the data has merely moved.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.values import leaves, part
from drifter.config.launch import Launch
from drifter.corpus.shape import canonical
from drifter.evaluate import states
from drifter.evaluate.expectation import Expectation, fact_of
from drifter.evaluate.facts import Fact
from drifter.evaluate.faults import AnyFault
from drifter.fixture.scrubbing import scrubbed, scrubbed_delta
from drifter.live.session import LiveSession
from drifter.mutate.patch import Patch
from drifter.privacy import marks
from drifter.replay.index import Entry, Indexed
from drifter.replay.library import Library
from drifter.replay.reach import reaches
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.trace.model import CALL, Call, Delta, Recording, text_of
from drifter.trace.normalise import Scrubber
from drifter.trace.run import Run
from drifter.upgrade import results
from drifter.upgrade.results import Difference

_MOST_LOOKED_BACK = 20  # results, for the one that an argument was taken from


class UnderTest(NamedTuple):
    """The server under test."""

    patch: Patch  # from the recorded tools to its own
    launch: Launch | None = None  # None for the config's


class Resent(Struct):
    entry: Entry
    difference: Difference
    now: Call | None = None  # redacted
    is_mixed: bool = False  # both the server and the data that the task needs have changed


class Replayed(Struct):
    """One recording, sent again."""

    recording: Indexed
    calls: list[Resent]
    end_state: list[Delta] | None = None
    state_faults: list[AnyFault] = []


class Resender(contextlib.ExitStack):
    """Servers without a sandbox are started once, and asked each thing once, however many tasks there are."""

    def __init__(self, pool: Pool, launches: Mapping[str, Launch], timeout: float) -> None:
        super().__init__()
        self._pool, self._launches, self._timeout = pool, launches, timeout
        self._live: dict[tuple[bool, str], LiveSession] = {}
        self._answers: dict[tuple[bool, str], Call] = {}

    def resend(self, library: Library, expected: Expectation, targets: Mapping[str, UnderTest]) -> list[Replayed]:
        return [self._recording(library, expected, targets, recording) for recording in distinct(library)]

    def _recording(
        self, library: Library, expected: Expectation, targets: Mapping[str, UnderTest], recording: Indexed
    ) -> Replayed:
        plan = list(planned(library, targets, recording, self._pool.sandboxed))
        sent, end_state = self._send(library, recording, plan, is_new=True)
        replayed = Replayed(recording, [], end_state)
        needs = _needs(recording, expected)
        for position, (entry, call) in enumerate(plan):
            target = targets.get(entry.call.server)
            if target and isinstance(call, Difference):
                replayed.calls.append(Resent(entry, call))
            elif target and isinstance(call, Call):
                schema = part(target.patch.served, call.name, "outputSchema") if call.method == CALL else {}
                replayed.calls.append(
                    Resent(entry, results.compare(entry.call, sent[position], needs[entry], schema), sent[position])
                )
        self._excuse_moved_data(library, targets, replayed, needs)
        if expected.states and end_state is not None and recording.source.end_state is not None:
            replayed.state_faults = list(states.faults(expected.states, Run(end_state=end_state)))
        return replayed

    def _send(
        self, library: Library, recording: Indexed, plan: list["Planned"], *, is_new: bool
    ) -> tuple[dict[int, Call], list[Delta] | None]:
        scrubber, sent = library.shaper.scrubber, {}
        with Sandboxes(self._pool, self._launches if is_new else {}) as sandboxes:
            with LiveSession(sandboxes.connect, library.manifests, self._timeout) as session:
                for position, (entry, call) in enumerate(plan):
                    if isinstance(call, Call):
                        local = replace(
                            call, arguments=scrubber.localise(call.arguments), result=scrubber.localise(call.result)
                        )
                        if call.server in self._pool.sandboxed:
                            sent[position] = session.send_again(local, writes=entry.request.writes)
                        else:
                            sent[position] = self._read(library, local, is_new)
            is_whole = all(isinstance(call, Call) for entry, call in plan if entry.request.writes)
            has_folder = any(call.server in self._pool.folders for call in sent.values())
            deltas = (
                [scrubbed_delta(delta, scrubber) for delta in sandboxes.end_state()]
                if is_whole and has_folder
                else None
            )
        return _scrubbed(sent, plan, scrubber), deltas

    def _read(self, library: Library, call: Call, is_new: bool) -> Call:
        if (is_new, call.server) not in self._live:
            sandboxes = self.enter_context(Sandboxes(self._pool, self._launches if is_new else {}))
            session = LiveSession(sandboxes.connect, library.manifests, self._timeout)
            self._live[is_new, call.server] = self.enter_context(session)
        key = is_new, canonical([call.server, call.method, call.name, call.arguments])
        if key not in self._answers:
            self._answers[key] = self._live[is_new, call.server].send_again(call, writes=False)
        return self._answers[key]

    def _excuse_moved_data(
        self, library: Library, targets: Mapping[str, UnderTest], replayed: Replayed, needs: dict[Entry, list[Fact]]
    ) -> None:
        differing = [call for call in replayed.calls if call.now and call.difference.kind != "same"]
        for resent in differing:
            if resent.difference.kind in ("fails", "lost") and self._was_overwritten(resent.entry, replayed.recording):
                resent.difference = Difference("moved", [], resent.difference.lines)
        if not self._launches or not differing:
            return
        unpatched = {name: UnderTest(Patch(library.manifests[name].tools, [])) for name in targets}
        plan = list(planned(library, unpatched, replayed.recording, self._pool.sandboxed))
        try:
            answers = self._send(library, replayed.recording, plan, is_new=False)[0]
        except UsageError:  # the old server is gone, so nothing can be excused
            return
        before = {plan[position].entry: call for position, call in answers.items()}
        for resent in (one for one in differing if one.entry in before and one.now):
            _weigh(resent, before[resent.entry], needs[resent.entry])

    def _was_overwritten(self, read: Entry, recording: Indexed) -> bool:
        """Without a sandbox, the recording's own writes are still there."""
        if read.call.server in self._pool.sandboxed:
            return False
        return any(reaches(write.request, read.request) for write in recording.writes)


def _weigh(resent: Resent, old_today: Call, needed: list[Fact]) -> None:
    """By what the old server says today."""
    assert resent.now
    drift = results.compare(resent.entry.call, old_today, needed, {})
    if drift.kind == "same":
        if resent.difference.kind == "moved":
            resent.difference.kind = "changed"
        return
    if resent.difference.kind == "breaks its schema":
        return
    by_upgrade = results.compare(
        old_today, resent.now, [fact for fact in needed if results.holds(old_today.result, fact)], {}
    )
    if by_upgrade.kind in ("same", "moved"):
        resent.difference = Difference("moved", [], resent.difference.lines)
    else:
        resent.difference, resent.is_mixed = by_upgrade, drift.breaks and by_upgrade.kind != "fails"


def distinct(library: Library) -> list[Indexed]:
    """The newest of those that make the same requests. Shapes cannot be sent."""
    found: dict[tuple[str, ...], Indexed] = {}
    for recording in library.index.recordings:
        if recording.store == "fixture" and not recording.source.blocked:
            found.setdefault(tuple(entry.request.loose_key for entry in recording.entries), recording)
    return list(found.values())


class Planned(NamedTuple):
    entry: Entry
    call: Call | Difference  # what to send, or why nothing is


def planned(
    library: Library, targets: Mapping[str, UnderTest], recording: Indexed, sandboxed: list[str]
) -> Iterator[Planned]:
    """Another server's calls are sent too if they may change a sandbox that the target shares."""
    unsent: list[Entry] = []
    asked: set[tuple[str, int]] = set()
    has_sandbox = any(name in sandboxed for name in targets)
    for entry in recording.entries:
        server, place = entry.call.server, (entry.request.key, entry.writes_before)
        is_repeat = place in asked and server not in sandboxed  # a poll, whose later answers depend on the time
        if entry.call.outcome == "unanswered" or is_repeat:
            continue
        asked.add(place)
        if server in targets:
            call = _to_send(library, targets[server].patch, entry, server in sandboxed)
        else:
            call = entry.call if has_sandbox and server in sandboxed else Difference("not sent")
        if isinstance(call, Call) and any(reaches(write.request, entry.request) for write in unsent):
            call = Difference("not sent")
        if entry.changes_state and not isinstance(call, Call):
            unsent.append(entry)
        yield Planned(entry, call)


def _to_send(library: Library, patch: Patch, entry: Entry, has_sandbox: bool) -> Call | Difference:
    call = entry.call
    if any(marks.is_mark(value) for _, value in leaves(call.arguments)):
        return Difference("not sent")
    if call.method != CALL:
        return call
    if call.outcome == "ok" and (obstacle := patch.obstacle(call.name, call.arguments)):
        return Difference("cannot be made", [str(obstacle)])
    name, arguments = patch.forward(call.name, call.arguments)
    is_read = (
        entry.request.reader.kind.may_go_live
        and library.classify(call.server, call.name, patch.served.get(name)).may_go_live
    )
    return replace(call, name=name, arguments=arguments) if has_sandbox or is_read else Difference("not sent")


def _scrubbed(sent: dict[int, Call], plan: list["Planned"], scrubber: Scrubber) -> dict[int, Call]:
    """A result that is just as it was recorded has been scrubbed before, and that is the slowest part of `verify`."""
    unchanged = {}
    for position, call in sent.items():
        entry, _ = plan[position]
        if call.result == scrubber.localise(entry.call.result):
            unchanged[position] = entry.call.result
    to_scrub = [replace(call, result=None) if position in unchanged else call for position, call in sent.items()]
    clean = dict(zip(sent, scrubbed(Recording(to_scrub), scrubber).calls, strict=True))
    return clean | {position: replace(clean[position], result=result) for position, result in unchanged.items()}


def _needs(recording: Indexed, expected: Expectation) -> dict[Entry, list[Fact]]:
    """What the task takes from each result: the facts of its answer, and the values that it passes on later.

    A value counts only for the last result that shows it before it is used.
    """
    needs: dict[Entry, list[Fact]] = {entry: [] for entry in recording.entries}
    own = [entry for entry in recording.entries if not entry.call.repeated]
    if not recording.source.shows_the_job:
        return needs
    texts = [text_of(entry.call.result) for entry in own]
    for fact in (fact for fact in expected.answers.facts.leading if not fact.fresh):
        if source := next((entry for entry in reversed(own) if results.holds(entry.call.result, fact)), None):
            needs[source].append(fact)
    given = set[str]()
    for position, entry in enumerate(own):
        values = {value for _, value in leaves(entry.call.arguments) if isinstance(value, str) and 1 < len(value) < 80}
        for value in sorted(values - given):
            shown = (
                index
                for index in range(position - 1, max(-1, position - _MOST_LOOKED_BACK), -1)
                if value in texts[index]
            )
            index = next(shown, None)
            if index is not None and results.holds(own[index].call.result, fact_of(value)):
                needs[own[index]].append(fact_of(value))
        given |= values
    return needs
