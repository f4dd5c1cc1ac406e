"""The sources that one run has besides the recordings, and the end state that it leaves."""

import contextlib

from drifter.experiment.references import recorded_runs
from drifter.experiment.setting import Arm, Setting
from drifter.fixture.scrubbing import scrubbed_delta
from drifter.live.reads import LiveAnswers, LiveReads
from drifter.live.session import LiveSession
from drifter.live.takeover import Remit, Takeover
from drifter.replay.request import Request
from drifter.replay.source import Source
from drifter.sandbox.database import without_additions
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.trace import world
from drifter.trace.model import Delta


class Fallbacks(contextlib.ExitStack):
    def __init__(self, setting: Setting, arm: Arm, pool: Pool, live: LiveAnswers | None, timeout: float) -> None:
        super().__init__()
        self._setting, self._pool = setting, pool
        library = setting.library
        upgraded = {name: launch for name, launch in arm.upgraded.items() if launch}
        self._is_upgraded = bool(upgraded)
        self.sandboxes = self.enter_context(Sandboxes(pool, upgraded))
        self._session = self.enter_context(LiveSession(self.sandboxes.connect, library.manifests, timeout))
        self._takeovers = []
        # A server's old version must not stand in for a new one that cannot be started.
        usable = (name for name in library.manifests if name in upgraded or name not in arm.upgraded)
        for servers in pool.groups(usable):
            # Stand-ins are of no real world, and an old server's results are not what a new one gives.
            from_the_start = not setting.record.references or not upgraded.keys().isdisjoint(servers)
            terms = Remit(servers, from_the_start=from_the_start, upgraded=upgraded)
            self._takeovers.append(Takeover(self._session, terms))
        self.sources: list[Source] = [*self._takeovers]
        if live:
            self.sources.append(LiveReads(live, library))

    @property
    def was_used(self) -> bool:
        return any(takeover.has_started for takeover in self._takeovers)

    def has_other_data(self) -> bool:
        """Whether the folders that the task uses no longer hold what they held when it was recorded."""
        worlds = {recording.source.world for recording in recorded_runs(self._setting.library)} - {""}
        if not (self.was_used and worlds and self._setting.judge.expected.states):
            return False
        task = self._setting.record
        used = {step.server for run in task.references for step in run.steps}.intersection(task.in_folder)
        digests = self._pool.digests(used)
        return not any(world.has_folders(recorded, digests) for recorded in worlds)

    def end_state(self, writes: list[Request]) -> list[Delta] | None:
        """None where it is not wanted, or cannot be had. The servers are stopped first."""
        in_folder, library = self._setting.record.in_folder, self._setting.library
        if not (states := self._setting.judge.expected.states):
            return None
        made = [write.key for write in writes if write.reader.server in in_folder]
        if not made and not self.was_used:
            return []
        if not self.was_used:
            for recording in library.index.recordings:
                recorded = [entry.request.key for entry in recording.writes if entry.request.reader.server in in_folder]
                if made == recorded and recording.source.end_state is not None:
                    return recording.source.end_state
        due = [
            takeover
            for takeover in self._takeovers
            if set(takeover.servers) <= set(in_folder) and (takeover.has_written or takeover.has_started)
        ]
        if not due or any(takeover.catch_up() for takeover in due):
            return None
        self._session.close()
        deltas = [scrubbed_delta(delta, library.shaper.scrubber) for delta in self.sandboxes.end_state()]
        return without_additions(deltas, states.spots) if self._is_upgraded else deltas
