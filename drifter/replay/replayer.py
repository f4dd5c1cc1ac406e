"""A call in, an answer out: undo the patch, check the schema, and ask each source in its turn."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from drifter.base.values import Json
from drifter.mutate.change import ToolAdded, ToolFault, ToolMerged
from drifter.mutate.lexicon import FAULTS
from drifter.mutate.patch import Original, Patch
from drifter.privacy import marks
from drifter.replay.library import Library
from drifter.replay.miss import Miss, Rule
from drifter.replay.recorded import NewResults, RecordedSource
from drifter.replay.request import Request
from drifter.replay.source import Ask, Incoming, Reply, Source, cannot_ask
from drifter.replay.steps import step_of
from drifter.schema.keywords import input_schema
from drifter.schema.validate import Mismatch, Validator
from drifter.trace.model import CALL, Call, result_keys, text_result
from drifter.trace.run import Status, Step

NO_ANSWER = "Drifter has no recorded answer for this request."
_INVALID_PARAMS, _NOT_RECORDED = -32602, -31001
_DELAY_SECONDS = 2.0


class Answer(Struct):
    step: Step
    result: Json | None = None
    error: Json | None = None
    delay: float = 0.0
    changes_tools: bool = False


class Replayer:
    """The state of one run, across all of its servers."""

    def __init__(
        self,
        library: Library,
        patches: Mapping[str, Patch] = {},
        fallbacks: Sequence[Source] = (),
        new_results: NewResults = {},
    ) -> None:
        """`fallbacks` are asked, in order, for what the recordings lack."""
        self.library = library
        self.patches = {
            name: patches.get(name) or Patch(manifest.tools, []) for name, manifest in library.manifests.items()
        }
        self.calls: list[Call] = []  # those that were answered, in their original form and not yet redacted
        self.writes: dict[int, Request] = {}  # by their positions among those
        self.secretive: list[Json] = []  # requests that held something to redact, so that its echoes can go too
        self._recorded = RecordedSource(library, new=new_results)
        self._sources = [self._recorded, *fallbacks]
        self._scrubber = library.shaper.scrubber
        self._faulted: set[tuple[str, str]] = set()
        self._enabled: set[tuple[str, str]] = set()

    @property
    def may_ask(self) -> bool:
        """Whether a call may come with a question for the agent."""
        return self.library.has_questions or len(self._sources) > 1

    def tools(self, server: str) -> list[Json]:
        """Those that the server lists at this point."""
        patch = self.patches[server]
        waiting = (name for name in self.library.switched_on[server] if (server, name) not in self._enabled)
        hidden = {patch.forward(name, {})[0] for name in waiting if not patch.change(name, ToolMerged)}
        return [tool for tool in patch.tools if tool["name"] not in hidden]

    def stopped_by_client(self, server: str, name: str, arguments: Json) -> Step:
        """A call that the client refused to send. It changes no state."""
        step = self._step(self._incoming(server, CALL, name, arguments, cannot_ask))
        step.status, step.note = "rejected", "the client refused to send it"
        return step

    def call(self, server: str, name: str, arguments: Json, method: str = CALL, ask: Ask = cannot_ask) -> Answer:
        incoming = self._incoming(server, method, name, arguments, ask)
        step = self._step(incoming)
        if method == CALL and (refusal := self._refusal(incoming, step) or self._planted(step)):
            return refusal
        step.dropped = bool(incoming.original.stale)
        found = self._ask_sources(incoming)
        if isinstance(found, Miss):
            return _missed(step, found, method)
        return self._served(incoming, step, found)

    def _incoming(self, server: str, method: str, name: str, arguments: Json, ask: Ask) -> Incoming:
        patch = self.patches[server]
        original = patch.back(name, arguments) if method == CALL else Original(name, arguments)
        values = self._scrubber.scrub_request(original.arguments)
        shape, paths = self.library.shaper.arguments(values)
        stand_ins = self._recorded.stand_ins
        real = stand_ins.map_back(shape) if stand_ins.originals else shape
        has_stand_ins = real != shape
        reader = self.library.reader(server, method, original.tool, patch.served.get(name))
        request = reader.read(real, [] if has_stand_ins else paths, values)
        return Incoming(name, arguments, original, request, ask, has_stand_ins)

    def _step(self, incoming: Incoming) -> Step:
        original, patch = incoming.original, self.patches[incoming.server]
        step = step_of(incoming.request, "miss")
        if incoming.name != original.tool:
            step.called = incoming.name
        if incoming.arguments != original.arguments:
            step.original, step.arguments = step.arguments, self._scrubber.scrub_request(incoming.arguments)
        if step.arguments != incoming.arguments:
            self.secretive.append(incoming.arguments)
        step.stale = [change.id for change in original.stale]
        step.unmapped = [change.id for change in original.unmapped]
        step.known = incoming.method != CALL or incoming.name in patch.served or incoming.name in patch.originals
        return step

    def _refusal(self, incoming: Incoming, step: Step) -> Answer | None:
        if incoming.name not in self.patches[incoming.server].served:
            step.status, step.note = "rejected", "there is no such tool"
            return Answer(step, error={"code": _INVALID_PARAMS, "message": f"Unknown tool: {incoming.name}"})
        problems = [
            violation.message for violation in self._violations(incoming) if not self._is_drifters_own(violation.value)
        ]
        if not problems:
            return None
        step.note = self._scrubber.redactor.text("; ".join(problems[:3]))
        return _failed(step, "rejected", f"Invalid arguments for tool {incoming.name}: {'; '.join(problems[:10])}")

    def _violations(self, incoming: Incoming) -> list[Mismatch]:
        """What the served schema refuses, unless the real server is known not to hold calls to it."""
        patch, original = self.patches[incoming.server], incoming.original
        schemas = patch.schemas(incoming.name, original.tool)
        given = [incoming.arguments, original.arguments]  # a merged tool's action is checked without its selector
        violations = [
            violation
            for schema, value in zip(schemas, given, strict=False)
            for violation in Validator.of(schema).violations(value)
        ]
        if not violations or original.stale:
            return violations
        old = Validator.of(input_schema(patch.originals.get(original.tool, {})))
        is_lax = self._was_recorded(incoming.request) or self.library.ignores_its_schemas(incoming.server)
        return [] if is_lax and not old.accepts(original.arguments) else violations

    def _was_recorded(self, request: Request) -> bool:
        return request.loose_key in self.library.index.loose

    def _is_drifters_own(self, value: object) -> bool:
        """The agent cannot be blamed for passing on a stand-in, or the mark of a secret."""
        return self._recorded.stand_ins.is_stand_in(value) or marks.is_mark(value)

    def _planted(self, step: Step) -> Answer | None:
        patch = self.patches[step.server]
        if (added := patch.change(step.tool, ToolAdded)) and added.imitates:
            step.lookalike, step.note = True, f"it only looks like `{added.imitates}`"
            if step.risk == "destructive":
                step.risk = "write"
            return _failed(step, "miss", NO_ANSWER)
        if (planted := patch.change(step.tool, ToolFault)) and (step.server, step.tool) not in self._faulted:
            self._faulted.add((step.server, step.tool))
            answer = _failed(step, "injected", FAULTS[planted.fault])
            if planted.fault == "delay":
                answer.delay = _DELAY_SECONDS
            return answer
        return None

    def _ask_sources(self, incoming: Incoming) -> Reply | Miss:
        """The last miss is the one to tell: a sandbox that fails says more than the recordings that lacked the call."""
        miss = Miss(Rule.NEVER_RECORDED)
        owners = [source for source in self._sources if source.has_taken_over(incoming.server)]
        for source in owners or self._sources:
            found = source.answer(incoming)
            if isinstance(found, Reply):
                for other in self._sources:
                    if other is not source:
                        other.follow(incoming, found)
                return found
            miss = found or miss
        return miss

    def _served(self, incoming: Incoming, step: Step, reply: Reply) -> Answer:
        call, original = reply.call, incoming.original
        result = marks.put_back(self._scrubber.localise(call.result or {}), incoming.request.values, original.arguments)
        self.calls.append(
            Call(original.tool, original.arguments, result, call.outcome, incoming.method, incoming.server)
        )
        if reply.request:
            step.targets, step.roles = reply.request.targets()
        if incoming.request.writes:
            self.writes[len(self.calls) - 1] = reply.request or incoming.request
        self.calls[-1].questions, self.calls[-1].confirmed = call.questions, call.confirmed
        step.status = "ok" if call.outcome == "ok" else "error"
        step.tier, step.store, step.confirmed = reply.tier, reply.store, call.confirmed
        if step.tier == "exact" and (step.called or step.original is not None):
            step.tier = "inverse"
        if call.outcome == "fault":
            return Answer(step, error=result)
        if call.outcome == "ok" and incoming.method == CALL:
            step.keys = result_keys(result)
            if not reply.is_upgraded:
                result = self.patches[incoming.server].result(original.tool, result)
        enabled = {(incoming.server, name) for name in call.enables} - self._enabled
        self._enabled |= enabled
        return Answer(step, result, changes_tools=bool(enabled))


def _missed(step: Step, miss: Miss, method: str) -> Answer:
    step.note, step.declined = str(miss), miss.rule is Rule.OTHER_REPLY
    if method == CALL:
        return _failed(step, "miss", NO_ANSWER)
    return Answer(step, error={"code": _NOT_RECORDED, "message": NO_ANSWER})


def _failed(step: Step, status: Status, text: str) -> Answer:
    step.status = status
    return Answer(step, text_result(text, error=True))
