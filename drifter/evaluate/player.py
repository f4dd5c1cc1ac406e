"""Playing runs under replay, within a budget."""

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from drifter.agents.brief import Attempt, Brief
from drifter.base.errors import UsageError
from drifter.base.files import check_space
from drifter.base.values import map_text
from drifter.config.project import Project
from drifter.evaluate.assertions import answer_matches
from drifter.evaluate.harness import Harness
from drifter.evaluate.setting import Arm, Options, Setting
from drifter.replay.replayer import Replayer
from drifter.serve.server import Stage
from drifter.sources.live import LiveReads
from drifter.trace.redact import Redactor
from drifter.trace.run import Run, Step

OUTAGE_PAUSES = (2, 10)
MAX_CALLS = 10_000  # in one run; an agent that makes more is looping
_KEPT_TEXT = 20_000


class Outage(UsageError):
    """The client or its provider kept failing."""


class Player(contextlib.ExitStack):
    def __init__(self, project: Project, options: Options) -> None:
        super().__init__()
        self.stopped = ""
        self._project, self._options = project, options
        self._calls, self._lock = 0, threading.Lock()
        self._pool = ThreadPoolExecutor(options.jobs)
        self.callback(self._pool.shutdown, cancel_futures=True)
        self._live = self.enter_context(LiveReads(project)) if options.live_reads else None
        self._harness = self.enter_context(Harness(project.folders))
        if options.max_wall_time:
            timer = threading.Timer(options.max_wall_time, self._stop, ["--max-wall-time"])
            timer.start()
            self.callback(timer.cancel)

    def _stop(self, budget: str) -> None:
        self.stopped = self.stopped or budget
        self._harness.halt()

    def can_go_on(self) -> bool:
        if self._options.budget is not None and self._calls >= self._options.budget:
            self.stopped = self.stopped or "--budget"
        return not self.stopped

    def _admit(self) -> bool:
        with self._lock:
            if not self.can_go_on():
                self._stop(self.stopped)
                return False
            self._calls += 1
            return True

    def play_all(self, batch: list[tuple[Setting, Arm]], keep: Callable[[int, Run], None]) -> None:
        """Runs are kept in the order in which they started, since failures tend to end first."""
        futures = [self._pool.submit(self.play, setting, arm) for setting, arm in batch]
        for index, future in enumerate(futures):
            keep(index, future.result())

    def play(self, setting: Setting, arm: Arm) -> Run:
        if self._harness.halt.called:
            return Run(ending="cut")
        for pause in (*OUTAGE_PAUSES, None):
            if (run := self._play_once(setting, arm)).ending != "outage":
                return run
            if pause is None or self._harness.halt.called:
                break
            time.sleep(pause)
        raise Outage(
            f"The agent's client could not run, which says nothing about the agent: {run.detail.rstrip('.')}. "
            "Check its login and its provider, then repeat the command to resume."
        )

    def _play_once(self, setting: Setting, arm: Arm) -> Run:
        replayer, steps, refused = Replayer(setting.library, arm.patches, self._live), list[Step](), list[bool]()

        def admit() -> bool:
            if len(steps) >= MAX_CALLS:
                return False
            refused.extend([] if self._admit() else [True])
            return not refused

        failures: list[Exception] = []
        stage = Stage(replayer, steps.append, failures.append, admit)
        task, folders = setting.task, self._project.folders
        brief = Brief(task.id, task.prompt, folders.root, self._options.timeout, setting.date)
        ended = self._harness.play(arm.agent, brief, {name: stage.connect(name) for name in setting.library.manifests})
        if failures:
            raise failures[0]
        run, steps = ended.run, list(steps)
        if run.ending != "finished":
            check_space(folders.root)  # a run that a full disk ended says nothing about the agent
        for attempt in reversed(ended.attempts):
            steps.insert(attempt.position, _attempted(replayer, attempt))
        for step in run.steps:
            step.risk = setting.library.classify(step.server, step.tool).risk
        run.steps, run.ending = steps + run.steps, "cut" if refused else run.ending
        return self._fit_to_keep(run, setting, setting.library.shaper.scrubber.redactor.having_read(replayer.secretive))

    def _fit_to_keep(self, run: Run, setting: Setting, redactor: Redactor) -> Run:
        if (pattern := setting.task.assertions.answer_matches) is not None and run.answer is not None:
            run.matched = {pattern: answer_matches(pattern, run)}
        run.detail = redactor.text(run.detail)
        run.answer = run.answer and redactor.text(run.answer)[:_KEPT_TEXT]
        for step in run.steps:
            step.arguments = map_text(step.arguments, lambda text: redactor.unnamed(text)[:_KEPT_TEXT])
            step.note = redactor.unnamed(step.note)
        if self._live:  # anything that the agent said or sent may have come from the live server
            run.answer, run.detail = None, run.detail.partition(" (")[0].partition(":")[0]
            for step in run.steps:
                step.arguments = {}
                step.note = "its details are not kept under --live-reads" if step.status == "rejected" else step.note
                wanted = {key for keys in setting.task.assertions.result_has_keys.values() for key in keys}
                step.keys = [key for key in step.keys if key in wanted]
        return run


def _attempted(replayer: Replayer, attempt: Attempt) -> Step:
    servers = list(replayer.patches)
    server = attempt.server or next((name for name in servers if attempt.tool in replayer.patches[name].originals), "")
    if server:
        return replayer.stopped_by_client(server, attempt.tool, attempt.arguments)
    risk = replayer.library.classify("", attempt.tool).risk
    return Step("", attempt.tool, "rejected", risk, note="the client has no such tool", known=False)
