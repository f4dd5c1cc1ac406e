"""Sending a task's recorded calls to a server again, and comparing what comes back.

plan.py says which calls are sent. Where a new server's result differs, the old one is asked too, for causes.py.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.values import part
from drifter.config.launch import Launch
from drifter.corpus.shape import canonical
from drifter.evaluate import states
from drifter.evaluate.expectation import Expectation
from drifter.evaluate.facts import Fact
from drifter.evaluate.faults import AnyFault
from drifter.fixture.scrubbing import scrubbed, scrubbed_delta
from drifter.live.session import LiveSession
from drifter.mutate.patch import Patch
from drifter.replay.index import Entry, Indexed
from drifter.replay.library import Library
from drifter.replay.reach import reaches
from drifter.sandbox.database import without_additions
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.trace.model import CALL, Call, Delta, Recording
from drifter.trace.normalise import Scrubber
from drifter.trace.run import Run
from drifter.upgrade import fleeting, results
from drifter.upgrade.causes import Resent, weigh
from drifter.upgrade.needed import needs_of
from drifter.upgrade.plan import Planned, UnderTest, distinct, planned
from drifter.upgrade.results import Difference
from drifter.wire.client import NoReply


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
        needs = needs_of(recording, expected)
        for position, (entry, call) in enumerate(plan):
            if (target := targets.get(entry.call.server)) is None:
                continue
            if isinstance(call, Difference):
                replayed.calls.append(Resent(entry, call))
            elif position not in sent:
                replayed.calls.append(Resent(entry, Difference("not sent")))
            else:
                schema = part(target.patch.served, call.name, "outputSchema") if call.method == CALL else {}
                after_a_write = entry.request.writes or entry.writes_before > 0
                is_fleeting = fleeting.by_its_looks(recording.source.time, after_a_write=after_a_write)
                difference = results.compare(entry.call, sent[position], needs[entry], schema, is_fleeting)
                replayed.calls.append(Resent(entry, difference, sent[position]))
        self._excuse_moved_data(library, targets, replayed, needs)
        if expected.states and end_state is not None and recording.source.end_state is not None:
            run = Run(end_state=without_additions(end_state, expected.states.spots))
            replayed.state_faults = list(states.faults(expected.states, run))
        return replayed

    def _send(
        self, library: Library, recording: Indexed, plan: list[Planned], *, is_new: bool
    ) -> tuple[dict[int, Call], list[Delta] | None]:
        """What came of each call, by its position. Nothing is sent to a sandbox after it has failed to reply."""
        scrubber, sent, is_cut_short = library.shaper.scrubber, {}, False
        with Sandboxes(self._pool, self._launches if is_new else {}) as sandboxes:
            with LiveSession(sandboxes.connect, library.manifests, self._timeout) as session:
                for position, (entry, call) in enumerate(plan):
                    if not isinstance(call, Call):
                        continue
                    arguments, result = scrubber.localise(call.arguments), scrubber.localise(call.result)
                    local = replace(call, arguments=arguments, result=result)
                    if call.server not in self._pool.sandboxed:
                        sent[position] = self._read(library, local, is_new)
                    elif not is_cut_short:
                        sent[position] = _outcome_of(session, local, writes=entry.request.writes)
                        is_cut_short = sent[position].outcome == "unanswered"
            is_whole = not is_cut_short and all(isinstance(call, Call) for entry, call in plan if entry.request.writes)
            deltas = None
            if is_whole and any(call.server in self._pool.folders for call in sent.values()):
                deltas = [scrubbed_delta(delta, scrubber) for delta in sandboxes.end_state()]
        return _scrubbed(sent, plan, scrubber), deltas

    def _read(self, library: Library, call: Call, is_new: bool) -> Call:
        key = is_new, canonical([call.server, call.method, call.name, call.arguments])
        if key in self._answers:
            return self._answers[key]
        if (is_new, call.server) not in self._live:
            sandboxes = self.enter_context(Sandboxes(self._pool, self._launches if is_new else {}))
            session = LiveSession(sandboxes.connect, library.manifests, self._timeout)
            self._live[is_new, call.server] = self.enter_context(session)
        self._answers[key] = _outcome_of(self._live[is_new, call.server], call, writes=False)
        if self._answers[key].outcome == "unanswered":
            self._live.pop((is_new, call.server)).close()
        return self._answers[key]

    def _excuse_moved_data(
        self, library: Library, targets: Mapping[str, UnderTest], replayed: Replayed, needs: dict[Entry, list[Fact]]
    ) -> None:
        differing = [call for call in replayed.calls if call.now and call.now.result != call.entry.call.result]
        for resent in differing:
            if resent.difference.kind in ("fails", "lost") and self._was_overwritten(resent.entry, replayed.recording):
                resent.difference = Difference("moved", [], resent.difference.lines)
        if not self._launches or not differing:
            return
        old_results = self._ask_the_old_server(library, targets, replayed.recording)
        for resent in differing:
            if resent.entry in old_results:
                weigh(resent, old_results[resent.entry], needs[resent.entry])
            elif resent.difference.kind == "moved" and not self._was_overwritten(resent.entry, replayed.recording):
                resent.difference.kind = "changed"  # nothing shows that the upgrade is not its cause
            elif resent.difference.kind == "lost":
                resent.is_mixed = resent.entry.call.server not in self._pool.sandboxed

    def _ask_the_old_server(
        self, library: Library, targets: Mapping[str, UnderTest], recording: Indexed
    ) -> dict[Entry, Call]:
        """There may be none. A server that was changed in place would otherwise excuse whatever it now does."""
        unpatched = {name: UnderTest(Patch(library.manifests[name].tools, [])) for name in targets}
        plan = list(planned(library, unpatched, recording, self._pool.sandboxed))
        try:
            if any(_starts_alike(self._pool.project.launch(name), new) for name, new in self._launches.items()):
                return {}
            answers = self._send(library, recording, plan, is_new=False)[0]
        except UsageError:
            return {}
        return {plan[position].entry: call for position, call in answers.items()}

    def _was_overwritten(self, read: Entry, recording: Indexed) -> bool:
        """Without a sandbox, the recording's own writes are still there."""
        if read.call.server in self._pool.sandboxed:
            return False
        return any(reaches(write.request, read.request) for write in recording.writes)


def _starts_alike(old: Launch, new: Launch) -> bool:
    old_folder, new_folder = (Path(launch.cwd or ".").resolve() for launch in (old, new))
    return (old.command, old.url) == (new.command, new.url) and (bool(new.url) or old_folder == new_folder)


def _outcome_of(session: LiveSession, call: Call, *, writes: bool) -> Call:
    """A server that cannot be started is a mistake in usage. One that dies or hangs on a call has failed that call."""
    session.client(call.server)
    try:
        return session.send_again(call, writes=writes)
    except NoReply as error:
        return replace(call, outcome="unanswered", result={"message": f"the server {error.fate}"})


def _scrubbed(sent: dict[int, Call], plan: list[Planned], scrubber: Scrubber) -> dict[int, Call]:
    """A result that is just as it was recorded has been scrubbed before, and that is the slowest part of `verify`."""
    unchanged = {}
    for position, call in sent.items():
        entry, _ = plan[position]
        if call.result == scrubber.localise(entry.call.result):
            unchanged[position] = entry.call.result
    to_scrub = [replace(call, result=None) if position in unchanged else call for position, call in sent.items()]
    clean = dict(zip(sent, scrubbed(Recording(to_scrub), scrubber).calls, strict=True))
    return clean | {position: replace(clean[position], result=result) for position, result in unchanged.items()}
