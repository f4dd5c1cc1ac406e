"""Judging a run in memory, from recordings and a run that are written out as lists."""

import msgspec

from drifter.config.model import Assertions, Corrections
from drifter.evaluate.decide import Judge
from drifter.evaluate.result import TaskResult
from drifter.experiment.references import references_of, trace_sources
from drifter.replay.replayer import Replayer
from drifter.trace.run import Run
from support.stage import library


class Job:
    """Each recording is its calls and its answer."""

    def __init__(self, prompt, *recordings, asserts=None, expect=None, **options):
        calls, answers = zip(*recordings, strict=True)
        self.library = library(*calls, answers=answers, prompt=prompt, **options)
        self.task = TaskResult("job", prompt, msgspec.convert(asserts or {}, Assertions), {"s": {}})
        self.task.references = references_of(self.library, prompt)
        self.task.corrections = msgspec.convert(expect or {}, Corrections)

    def run(self, calls, answer=None, **more):
        """Only the tools and the arguments of the calls count."""
        replayer = Replayer(self.library)
        run = Run([replayer.call("s", call.name, call.arguments).step for call in calls], answer=answer, **more)
        trace_sources(run, replayer.calls, replayer.writes, self.task.prompt)
        return run

    def outcome(self, calls, answer=None, **more):
        return self.judged(self.run(calls, answer, **more))

    def judged(self, run):
        return Judge(self.task).outcome(run)

    def verdict(self, calls, answer=None, **more):
        """The state, and the kind of the fault that leads."""
        outcome = self.outcome(calls, answer, **more)
        return " ".join([outcome.state, *(type(fault).__name__ for fault in outcome.faults[:1])])
