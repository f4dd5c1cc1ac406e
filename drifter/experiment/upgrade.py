"""`run --against`: a real upgrade as a candidate arm, with its manifest, its instructions and its results."""

import hashlib
from itertools import islice

import msgspec

from drifter.base.errors import choose
from drifter.base.values import part
from drifter.config.project import Project
from drifter.evaluate.result import Comparison
from drifter.experiment.options import Options, chosen_tasks
from drifter.experiment.setting import Arm, Setting
from drifter.mutate.change import AnnotationChanged, Change, ResultChanged, ToolAdded
from drifter.mutate.diff import diff_manifests
from drifter.mutate.listing import MOST_LINES, diff_lines
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.recordings.finding import find_sources, recorded_capabilities
from drifter.replay.recorded import call_key
from drifter.sandbox.pool import Pool
from drifter.trace.model import Call
from drifter.upgrade.manifests import launch_from, manifest_from
from drifter.upgrade.outputs import fitted
from drifter.upgrade.plan import UnderTest, distinct, planned
from drifter.upgrade.resend import Replayed, Resender

NAME = "upgrade"


class Upgrade:
    def __init__(self, project: Project, options: Options) -> None:
        self._project, self._options = project, options
        source, first = options.against or "", chosen_tasks(project, options)[0]
        capabilities = recorded_capabilities(find_sources(project, options.fixtures, [], first.id), options.server)
        self._manifest = manifest_from(source, project, options.server, capabilities)
        self._launch = None if options.interface_only else launch_from(source, project, options.server)
        self.names = frozenset(self._manifest.by_name())
        self._server = ""

    def add_arms(self, settings: list[Setting]) -> None:
        servers = dict.fromkeys(name for setting in settings for name in setting.library.manifests)
        self._server = choose("server", self._options.server, servers, "--server")
        for setting in self._affected(settings):
            self._add_arm(setting)

    def _affected(self, settings: list[Setting]) -> list[Setting]:
        return [setting for setting in settings if self._server in setting.library.manifests]

    def _add_arm(self, setting: Setting) -> None:
        library, server = setting.library, self._server
        old, subject = library.manifests[server], self._subject(setting)
        changes = diff_manifests(
            old, self._manifest, library.switched_on[server], server, says_instructions=self._has_server
        )
        waiting = [tool for tool in old.tools if tool["name"] in library.switched_on[server] - self.names]
        patch = Patch(old.tools, changes, self._manifest.tools + waiting)
        comparison = Comparison(NAME, {server: changes}, kind="upgrade", interface_only=self._launch is None)
        felt = [change for change in changes if subject.matters(change)]
        comparison.manifest_diff = list(islice(diff_lines(old.tools, patch.tools, felt), MOST_LINES))
        comparison.hardened = [name for name in subject.by_tool if self._turns_worse(setting, patch, name)]
        for change in changes:
            if isinstance(change, ToolAdded):
                setting.record.hints[server][change.tool] = part(change.definition, "annotations")
        setting.record.comparisons.append(comparison)
        setting.candidates[NAME] = Arm(setting.baseline.agent, {server: patch}, upgraded={server: self._launch})
        if self._launch is None:
            self._finish(setting, seen=set())

    @property
    def _has_server(self) -> bool:
        """A file that says nothing of instructions does not say that they are gone."""
        return self._manifest.instructions is not None or bool(self._manifest.info)

    def _subject(self, setting: Setting) -> Subject:
        return Subject(setting.library.manifests[self._server].tools, setting.library.samples(self._server))

    def _turns_worse(self, setting: Setting, patch: Patch, name: str) -> bool:
        if not patch.change(name, AnnotationChanged):
            return False
        before = setting.library.classify(self._server, name)
        after = setting.library.classify(self._server, name, patch.served.get(patch.forward(name, {})[0]))
        is_known_now = before.basis != "hint" and before.risk != "read"  # a hint that only writes out what it was
        return after.risk != before.risk and (after.risk == "destructive" or before.may_go_live) and not is_known_now

    def _targets(self, setting: Setting) -> dict[str, UnderTest]:
        return {self._server: UnderTest(setting.candidates[NAME].patches[self._server], self._launch)}

    def calls_to_send(self, settings: list[Setting]) -> int:
        if self._launch is None:
            return 0
        return sum(
            isinstance(one.call, Call)
            for setting in self._affected(settings)
            for recording in distinct(setting.library)
            for one in planned(setting.library, self._targets(setting), recording, setting.record.sandboxed)
        )

    def see_results(self, settings: list[Setting], fingerprint: str) -> str:
        """Sends the recorded calls to the new server. Returns a fingerprint that covers what came back."""
        if self._launch is None:
            return fingerprint
        digest = hashlib.sha256(fingerprint.encode())
        with (
            Pool(self._project) as pool,
            Resender(pool, {self._server: self._launch}, self._options.timeout) as resender,
        ):
            for setting in self._affected(settings):
                if any(comparison.name == NAME for comparison in setting.record.comparisons):
                    self._take_in(
                        setting, resender.resend(setting.library, setting.judge.expected, self._targets(setting))
                    )
                    digest.update(msgspec.json.encode(setting.record.named(NAME).changes))
        # Each shard sees only its own tasks' results, and all must keep one fingerprint.
        return fingerprint if self._options.shard else digest.hexdigest()[:16]

    def _take_in(self, setting: Setting, replayed: list[Replayed]) -> None:
        arm, comparison = setting.candidates[NAME], setting.record.named(NAME)
        new_results, changes, unseen = dict[str, Call](), dict[str, Change](), dict[str, None]()
        calls = [call for recording in replayed for call in recording.calls]
        for resent in calls:
            tool, kind = resent.entry.call.name, resent.difference.kind
            if resent.now is None or resent.is_mixed:
                if (
                    resent.entry.recording
                    and resent.entry.recording.source.shows_the_job
                    and not resent.entry.call.repeated
                ):
                    unseen[tool] = None
            elif kind not in ("same", "moved"):
                new_results[call_key(resent.entry.call)] = resent.now
                detail = ": ".join(filter(None, [kind, ", ".join(resent.difference.names)]))
                changes.setdefault(tool, ResultChanged(tool, severity="risky", detail=detail))
                if tool not in unseen:
                    comparison.manifest_diff += [f"@@ the result of {tool}", *resent.difference.lines]
        if not calls:
            unseen = dict.fromkeys(self._subject(setting).by_tool)
        arm.new_results = new_results | self._for_twins(setting, replayed, new_results)
        comparison.changes[self._server] += changes.values()
        comparison.manifest_diff = comparison.manifest_diff[:MOST_LINES]
        has_sandbox = self._server in setting.record.sandboxed
        comparison.unseen = [] if has_sandbox else list(unseen)
        self._finish(
            setting, seen=set(self.names | setting.library.tools[self._server].keys()) - set(comparison.unseen)
        )
        if any(recording.state_faults for recording in replayed) or (has_sandbox and unseen):
            comparison.unchanged = False

    def _for_twins(self, setting: Setting, replayed: list[Replayed], new_results: dict[str, Call]) -> dict[str, Call]:
        """Recordings that make the same requests were not all sent, and a run may be answered from any of them."""
        sent = (resent.entry for recording in replayed for resent in recording.calls)
        by_place = {
            (entry.request.loose_key, entry.writes_before): new_results.get(call_key(entry.call)) for entry in sent
        }
        entries = (entry for recording in setting.library.index.recordings for entry in recording.entries)
        twins = ((entry, by_place.get((entry.request.loose_key, entry.writes_before))) for entry in entries)
        return {call_key(entry.call): new for entry, new in twins if new and not entry.is_shape}

    def _finish(self, setting: Setting, seen: set[str]) -> None:
        arm, comparison = setting.candidates[NAME], setting.record.named(NAME)
        patch = arm.patches[self._server]
        tools, comparison.unfit = fitted(patch, self._subject(setting), seen)
        arm.patches[self._server] = Patch(list(patch.originals.values()), patch.changes, tools)
        comparison.unchanged = not comparison.changes[self._server]
