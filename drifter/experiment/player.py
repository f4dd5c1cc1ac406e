"""Playing one run of an agent under replay, and judging it while its contents are still at hand."""

import contextlib
import time
from datetime import UTC, datetime

from drifter.agents.brief import Attempt, Brief
from drifter.agents.crashes import is_bad_login, is_refusal
from drifter.base.errors import UsageError
from drifter.base.files import check_space
from drifter.base.halt import Halt
from drifter.config.project import Project
from drifter.evaluate import assertions
from drifter.evaluate.constants import MOST_CALLS
from drifter.evaluate.outcome import Judged, outcome_of
from drifter.experiment import keeping
from drifter.experiment.budget import Budget
from drifter.experiment.fallbacks import Fallbacks
from drifter.experiment.grading import graded
from drifter.experiment.harness import Harness
from drifter.experiment.options import Options
from drifter.experiment.references import trace_sources
from drifter.experiment.setting import Arm, Setting
from drifter.fixture.scrubbing import scrubbed
from drifter.live.connect import connector
from drifter.live.reads import LiveAnswers
from drifter.live.session import LiveSession
from drifter.replay.replayer import Replayer
from drifter.sandbox.pool import Pool
from drifter.serve.server import Stage
from drifter.trace.model import Recording
from drifter.trace.run import Run, Step

OUTAGE_PAUSES = (2, 10)
_LONGEST_FAIR_WAIT = 30  # seconds for a sandbox's turn. Clients give up on a call after a minute


class ProviderDown(UsageError):
    """The client or its provider kept failing."""


class Player(contextlib.ExitStack):
    def __init__(self, project: Project, options: Options) -> None:
        super().__init__()
        self._project, self._timeout = project, options.timeout
        self._pool = self.enter_context(Pool(project))
        self._live = None
        if options.live_reads:
            session = LiveSession(lambda server: connector(project.launch(server)), {}, options.timeout)
            self._live = LiveAnswers(self.enter_context(session))
        self._harness = self.enter_context(Harness(project.folders))
        self.halt = self._harness.halt
        self.budget = self.enter_context(Budget(options.budget, options.max_wall_time, self.halt))
        self.offers: dict[str, list[Recording]] = {}  # by task: what sandboxes answered, in runs that did the job

    def play(self, setting: Setting, arm: Arm) -> Judged:
        pauses = iter(OUTAGE_PAUSES)
        while not self.halt.called:
            run = self._play_fairly(setting, arm)
            if run.ending != "outage":
                return run
            pause = next(pauses, None)
            if pause is None or is_bad_login(run.detail):
                raise ProviderDown(
                    f"The agent's client could not run, which says nothing about the agent: {run.detail.rstrip('.')}. "
                    "Check its login and its provider, then repeat the command to resume."
                )
            time.sleep(pause)
        return Judged(ending="cut")

    def _play_fairly(self, setting: Setting, arm: Arm) -> Judged:
        """A run that was kept waiting for its sandbox is made again, with its turn taken beforehand."""
        with Fallbacks(setting, arm, self._pool, self._live, self._timeout) as fallbacks:
            run = self._play_once(setting, arm, fallbacks)
            waited = fallbacks.sandboxes.waited
        if waited < _LONGEST_FAIR_WAIT and not (waited > 0.1 and run.ending == "timeout"):
            return run
        with Fallbacks(setting, arm, self._pool, self._live, self._timeout) as fallbacks:
            for server in setting.record.sandboxed:
                fallbacks.sandboxes.reset(server)
            return self._play_once(setting, arm, fallbacks)

    def _play_once(self, setting: Setting, arm: Arm, fallbacks: Fallbacks) -> Judged:
        replayer = Replayer(setting.library, arm.patches, fallbacks.sources, arm.new_results)
        run = self._run_agent(setting, arm, replayer)
        if run.is_evidence:
            run.end_state = fallbacks.end_state(list(replayer.writes.values()))
            run.other_data = fallbacks.has_other_data()
        unredacted = [call.result for call in replayer.calls] if fallbacks.was_used or arm.upgraded else []
        thorough = setting.library.shaper.scrubber.having_read(unredacted, replayer.secretive)
        kept = keeping.redacted(run, thorough)
        if not run.is_evidence:
            return keeping.withheld(kept, setting.task.assertions) if self._live else kept
        has_fresh_facts = any(fact.fresh for fact in setting.judge.expected.answers.facts.agreed)
        if has_fresh_facts or any(step.writes for step in kept.steps):
            trace_sources(kept, replayer.calls, replayer.writes, setting.record.prompt)
        # The user's own assertions see the answer as it was given.
        asserted = assertions.faults(setting.record.assertions, run)
        asserted += keeping.redacted_faults(
            graded(self._project, self._harness, setting.task, run, self._timeout), thorough
        )
        kept.outcome = outcome_of(kept, setting.judge.expected, asserted)
        if self._live:
            return keeping.withheld(kept, setting.task.assertions)
        has_new_answers = any(step.store == "sandbox" for step in run.steps)
        if has_new_answers and kept.outcome.state == "done" and not (arm.upgraded or run.other_data):
            self._offer(setting, replayer, run)
        return kept

    def _run_agent(self, setting: Setting, arm: Arm, replayer: Replayer) -> Run:
        steps, failures, looping = list[Step](), list[Exception](), Halt()
        was_refused = False

        def admit() -> bool:
            nonlocal was_refused
            if len(steps) >= MOST_CALLS:
                looping()
                return False
            was_refused = was_refused or not self.budget.spend_a_call()
            return not was_refused

        stage = Stage(replayer, steps.append, failures.append, admit)
        task, root = setting.task, self._project.folders.root
        brief = Brief(
            task.id,
            task.prompt,
            root,
            self._timeout,
            setting.fixture.date if setting.fixture else None,
            turns=task.turns,
        )
        servers = {name: stage.connect(name) for name in setting.library.manifests}
        with self.halt.watching(looping):
            ended = self._harness.play(arm.agent, brief, servers, looping)
        stage.close()
        if failures:
            raise failures[0]
        run = ended.run
        if run.ending == "outage" and arm.patches and is_refusal(run.detail):
            run.ending = "crashed"  # if the baseline is refused too, that ends the command as an outage
        if run.ending != "finished":
            check_space(root)  # a run that a full disk ended says nothing about the agent
        if len(steps) >= MOST_CALLS and looping.called:
            run.ending = "looped"
        elif was_refused:
            run.ending = "cut"
        for attempt in reversed(ended.attempts):
            steps.insert(attempt.position, _attempted(replayer, attempt))
        for step in run.steps:
            step.risk = setting.library.classify(step.server, step.tool).risk
        run.steps = steps + run.steps
        return run

    def _offer(self, setting: Setting, replayer: Replayer, run: Run) -> None:
        if setting.fixture is None or any(step.store in ("authored", "corpus") for step in run.steps):
            return
        recording = Recording(list(replayer.calls), answers_only=True, end_state=run.end_state)
        recording.time = datetime.now(UTC).replace(microsecond=0)
        recording.world = next((one.world for one in reversed(setting.fixture.recordings) if one.shows_the_job), "")
        self.offers.setdefault(setting.task.id, []).append(scrubbed(recording, setting.library.shaper.scrubber))


def _attempted(replayer: Replayer, attempt: Attempt) -> Step:
    owners = (name for name, patch in replayer.patches.items() if attempt.tool in patch.originals)
    if server := attempt.server or next(owners, ""):
        return replayer.stopped_by_client(server, attempt.tool, attempt.arguments)
    risk = replayer.library.classify("", attempt.tool).risk
    return Step("", attempt.tool, "rejected", risk, note="the client has no such tool", known=False)
