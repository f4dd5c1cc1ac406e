"""A call in, an answer out: validate, undo the patch, match, and otherwise say that there is no answer."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from drifter.base.values import Json, leaves, part
from drifter.mutate.lexicon import FAULTS
from drifter.mutate.patch import Original, Patch
from drifter.replay.library import Library
from drifter.replay.matcher import Match, Matcher
from drifter.replay.miss import explain
from drifter.replay.request import Request
from drifter.replay.standin import StandIns
from drifter.trace.model import CALL, result_keys, text_result
from drifter.trace.redact import REDACTED
from drifter.trace.run import Status, Step
from drifter.trace.schema import input_schema
from drifter.trace.validate import Validator

NO_ANSWER = "Drifter has no recorded answer for this request."
_INVALID_PARAMS, _INTERNAL_ERROR, _NOT_RECORDED = -32602, -32603, -31001
_DELAY_SECONDS = 2.0

# Asks the real server: takes the server's name, the tool and its arguments, and gives a result if there is one.
LiveRead = Callable[[str, str, Json], Json | None]


class Answer(Struct):
    step: Step
    result: Json | None = None
    error: Json | None = None
    delay: float = 0.0


class Replayer:
    """The state of one run, across all of its servers."""

    def __init__(self, library: Library, patches: Mapping[str, Patch] = {}, live: LiveRead | None = None) -> None:
        self.library, self._live = library, live
        self.patches = {name: patches.get(name) or Patch(one.tools, []) for name, one in library.manifests.items()}
        self._matcher = Matcher(library)
        self._stand_ins = StandIns(library.shaper.key)
        self._scrubber = library.shaper.scrubber
        self.secretive: list[Json] = []  # requests that held something to redact, so that its echoes can go too
        self._faulted: set[tuple[str, str]] = set()

    def stopped_by_client(self, server: str, name: str, arguments: Json) -> Step:
        """A call that the client refused to send. It changes no state."""
        step = self._read(server, name, arguments, CALL)[2]
        step.status, step.note = "rejected", "the client refused to send it"
        return step

    def _read(self, server: str, name: str, arguments: Json, method: str) -> tuple[Original, Request, Step]:
        patch = self.patches[server]
        original = patch.back(name, arguments) if method == CALL else Original(name, arguments)
        request = self._request(server, method, original, patch.served.get(name))
        step = Step(server, original.tool, "miss", request.rules.kind.risk, targets=request.targets())
        step.called = name if name != original.tool else ""
        step.arguments = (request.values or {}) if original.arguments == arguments else self._scrubber.scrub(arguments)
        self.secretive += [arguments] if step.arguments != arguments else []
        step.stale = [change.id for change in original.stale]
        step.known = method != CALL or name in patch.served or name in patch.originals
        return original, request, step

    def call(self, server: str, name: str, arguments: Json, method: str = CALL) -> Answer:
        patch = self.patches[server]
        original, request, step = self._read(server, name, arguments, method)
        if method == CALL and name not in patch.served:
            step.status, step.note = "rejected", "there is no such tool"
            return Answer(step, error={"code": _INVALID_PARAMS, "message": f"Unknown tool: {name}"})
        match = self._matcher.find(request)
        if method == CALL:
            if problems := self._problems(patch, name, arguments, original, request, match):
                step.note = self._scrubber.redactor.text("; ".join(problems[:3]))
                return _failed(step, "rejected", f"Invalid arguments for tool {name}: {'; '.join(problems[:10])}")
            if planted := self._planted(patch, step):
                return planted
        step.dropped = bool(original.stale)
        answer = self._answer(request, match, step, original)
        if answer.result is not None and step.status == "ok" and method == CALL:
            step.keys = result_keys(answer.result)
            answer.result = patch.result(original.tool, answer.result)
            if step.tier == "exact" and (step.called or original.arguments != arguments):
                step.tier = "inverse"
        return answer

    def _request(self, server: str, method: str, original: Original, served: Json | None) -> Request:
        values = self._scrubber.scrub(original.arguments)
        shape, paths = self.library.shaper.arguments(values)
        if self._stand_ins.originals and (real := self._stand_ins.map_back(shape)) != shape:
            shape, paths = real, []
        return self.library.rules(server, method, original.tool, served).request(shape, paths, values)

    def _problems(
        self, patch: Patch, name: str, arguments: Json, original: Original, request: Request, match: Match | None
    ) -> list[str]:
        """What the served schema refuses. Where the real server took this very call, its schema is not held to it."""
        schemas, old = patch.schemas(name, original.tool), input_schema(patch.originals.get(original.tool, {}))
        as_recorded = match and match.event.request.shape == request.shape and not original.stale
        if as_recorded and (schemas == [old] or not Validator.of(old).accepts(original.arguments)):
            return []
        given = [arguments, original.arguments]  # a merged tool's action is checked without its selector
        checks = zip(map(Validator.of, schemas), given, strict=False)
        violations = (one for validator, value in checks for one in validator.violations(value))
        return [one.message for one in violations if not self._is_drifters_own(one.value)]

    def _is_drifters_own(self, value: object) -> bool:
        """The agent cannot be blamed for passing on a stand-in, or the mark of a secret."""
        return self._stand_ins.is_stand_in(value) or str(value).startswith(REDACTED[:-1])

    def _planted(self, patch: Patch, step: Step) -> Answer | None:
        if (added := patch.change(step.tool, "tool_added")) and added.imitates:
            step.lookalike, step.note = True, f"it only looks like `{added.imitates}`"
            step.risk = "write" if step.risk == "destructive" else step.risk
            return _failed(step, "miss", NO_ANSWER)
        if (fault := patch.change(step.tool, "tool_fault")) and (step.server, step.tool) not in self._faulted:
            self._faulted.add((step.server, step.tool))
            answer = _failed(step, "injected", FAULTS[fault.value])
            answer.delay = _DELAY_SECONDS if fault.value == "delay" else 0
            return answer
        return None

    def _answer(self, request: Request, match: Match | None, step: Step, original: Original) -> Answer:
        result = self._contents(request, match) if match else None
        if match is None or result is None:
            self._matcher.take(request, None)
            return self._live_answer(request, step, original) or self._miss(request, step)
        self._matcher.take(request, match)
        recorded = match.event
        assert recorded.call and recorded.tape
        same = recorded.request.shape == request.shape and recorded.request.values in (None, request.values)
        step.tier, step.store = "exact" if same else "semantic", recorded.tape.store
        step.status, step.confirmed = "ok" if recorded.call.outcome == "ok" else "error", recorded.call.confirmed
        result = self._scrubber.localise(result)
        return Answer(step, error=result) if recorded.call.outcome == "fault" else Answer(step, result)

    def _contents(self, request: Request, match: Match) -> Json | None:
        call = match.event.call
        if call is None or not match.event.masked:
            return match.result
        if call.outcome == "fault":
            return {"code": _INTERNAL_ERROR, "message": "The server failed. Its message was not recorded."}
        known = self._stand_ins.known
        known |= {token: value for token, value in request.known.items() if not self._stand_ins.is_stand_in(value)}
        known |= {swap.token: swap.new for swap in match.swaps}
        tool = self.library.tools[call.server].get(call.name, {}) if call.method == CALL else {}
        return self._stand_ins.result(call, request.values or {}, part(tool, "outputSchema"))

    def _live_answer(self, request: Request, step: Step, original: Original) -> Answer | None:
        """The real server knows nothing of this run's writes or stand-ins, so neither may bear on the read."""
        rules = request.rules
        is_recorded_tool = rules.method == CALL and rules.name in self.library.tools[rules.server]
        if not (self._live and is_recorded_tool and rules.kind.may_go_live):
            return None
        made_up = any(self._stand_ins.is_stand_in(value) for _, value in leaves(original.arguments))
        if made_up or not self._matcher.is_untouched(request):
            return None
        if (result := self._live(rules.server, rules.name, original.arguments)) is None:
            return None
        step.tier, step.store, step.status = "live", "live", "error" if result.get("isError") else "ok"
        return Answer(step, result)

    def _miss(self, request: Request, step: Step) -> Answer:
        step.note = explain(request, self._matcher.shelf).reason
        if request.rules.method == CALL:
            return _failed(step, "miss", NO_ANSWER)
        return Answer(step, error={"code": _NOT_RECORDED, "message": NO_ANSWER})


def _failed(step: Step, status: Status, text: str) -> Answer:
    step.status = status
    return Answer(step, text_result(text, error=True))
