"""All the recordings and manifests that a task can draw on, indexed once and shared by every run."""

from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.classify.risk import Class, Classifier
from drifter.corpus.shape import Shaper, declared_names
from drifter.replay.gather import Gathered
from drifter.replay.index import Index
from drifter.replay.indexing import Indexer
from drifter.replay.request import Address, Known, Reader, Request
from drifter.replay.roles import roles_in_evidence
from drifter.replay.standin import StandIns
from drifter.replay.worlds import standing
from drifter.schema.keywords import input_schema
from drifter.schema.validate import Validator
from drifter.trace.model import CALL, Call
from drifter.trace.run import Role

_SAMPLES_WITH_RESULTS = 500


class Overrides(Struct):
    """What the user has said about tools. The mappings go by server, and then by tool."""

    classifier: Classifier = field(default_factory=Classifier)
    ignored: Mapping[str, Mapping[str, Collection[str]]] = {}
    roles: Mapping[str, Mapping[str, Mapping[str, Role]]] = {}


class Library:
    def __init__(self, gathered: Gathered, shaper: Shaper, overrides: Overrides) -> None:
        self._gathered, self._overrides = gathered, overrides
        self.shaper, self.classifier = shaper, overrides.classifier
        self.manifests, self.recordings, self.notes = gathered.manifests, gathered.recordings, gathered.notes
        self.has_shapes = bool(gathered.sessions)
        self.prompts = "\n".join(gathered.prompts)
        self.tools = {server: manifest.by_name() for server, manifest in self.manifests.items()}
        self._readers: dict[Address, Reader] = {}
        self._lax: dict[str, bool] = {}
        self._risks: dict[tuple[str, str], bool] = {}
        runs = [recording for recording in self.recordings if recording.shows_the_job]
        self._varying, self._moments = roles_in_evidence(runs, self._may_write)

    @cached_property
    def index(self) -> Index:
        indexer, gathered = Indexer(self._recorded_request), self._gathered
        recordings = [indexer.index(gathered.authored)] if gathered.authored else []
        for fixture in gathered.fixtures:
            recordings += standing([indexer.index(recording) for recording in fixture])
        return Index(recordings + [indexer.index(session) for session in gathered.sessions])

    @property
    def superseded(self) -> int:
        """How many recordings a newer one contradicts."""
        return len(self.recordings) - len(self.index.recordings)

    @cached_property
    def declared(self) -> dict[str, frozenset[str]]:
        return {server: declared_names(manifest) for server, manifest in self.manifests.items()}

    @cached_property
    def calls(self) -> dict[str, list[Call]]:
        """Every recorded call, by server."""
        found: dict[str, list[Call]] = {server: [] for server in self.manifests}
        for recording in self.recordings:
            for call in recording.calls:
                found.setdefault(call.server, []).append(call)
        return found

    @cached_property
    def methods(self) -> dict[str, set[str]]:
        return {server: {call.method for call in calls} for server, calls in self.calls.items()}

    @cached_property
    def switched_on(self) -> dict[str, frozenset[str]]:
        """For each server, the tools that it lists only after some call."""
        return {server: frozenset(n for call in calls for n in call.enables) for server, calls in self.calls.items()}

    @cached_property
    def has_questions(self) -> bool:
        return any(call.questions for calls in self.calls.values() for call in calls)

    def ignores_its_schemas(self, server: str) -> bool:
        """Whether the server was seen to accept a call that its own schema refuses."""
        if server not in self._lax:
            self._lax[server] = any(self._breaks_its_schema(call) for call in self._with_contents(server))
        return self._lax[server]

    def _with_contents(self, server: str) -> list[Call]:
        calls = (call for recording in self.recordings if recording.store == "fixture" for call in recording.calls)
        return [call for call in calls if call.server == server and call.method == CALL and call.outcome == "ok"]

    def _breaks_its_schema(self, call: Call) -> bool:
        schema = input_schema(self.tools[call.server].get(call.name, {}))
        return any(
            "[REDACTED" not in str(violation.value) for violation in Validator.of(schema).violations(call.arguments)
        )

    def classify(self, server: str, name: str, tool: Json | None = None) -> Class:
        return self.classifier.classify(server, name, tool or self.tools.get(server, {}).get(name))

    def _may_write(self, call: Call) -> bool:
        if (tool := (call.server, call.name)) not in self._risks:
            self._risks[tool] = call.method == CALL and self.classify(*tool).risk != "read"
        return self._risks[tool]

    def reader(self, server: str, method: str, name: str, tool: Json | None = None) -> Reader:
        """`tool` defines one that the recordings do not know."""
        address = Address(server, method, name)
        if address not in self._readers:
            if method == CALL:
                tool = self.tools.get(server, {}).get(name, tool) or {}
                self._readers[address] = Reader(self.shaper, address, tool, self._known(server, name, tool))
            else:
                self._readers[address] = Reader(self.shaper, address, {}, Known(Class("read", "hint")))
        return self._readers[address]

    def _known(self, server: str, name: str, tool: Json) -> Known:
        return Known(
            kind=self.classify(server, name, tool),
            scratch=self.classifier.is_scratch(server, name, tool),
            ignored=self._overrides.ignored.get(server, {}).get(name, ()),
            chosen=self._overrides.roles.get(server, {}).get(name, {}),
            varying=self._varying.get((server, name), {}),
            moments=self._moments.get((server, name), {}),
            reads_statements=not self.has_shapes,
        )

    def request(self, call: Call) -> Request:
        """For a call whose arguments are scrubbed already."""
        return self._recorded_request(call, "fixture")

    def _recorded_request(self, call: Call, store: str) -> Request:
        reader = self.reader(call.server, call.method, call.name)
        if store == "corpus":
            return reader.read(call.arguments, call.paths, None)
        values = self.shaper.scrubber.scrub_request(call.arguments) if store == "authored" else call.arguments
        return reader.read(*self.shaper.arguments(values), values)

    def samples(self, server: str, only: Collection[str] | None = None) -> list[Call]:
        """Recorded calls with readable arguments, for operators to see what the task needs."""
        tools = self.tools[server]
        stand_ins, calls = StandIns(self.shaper.key), list[Call]()
        for recording in self.recordings:
            for call in recording.calls:
                if call.server != server or call.outcome != "ok" or call.name not in tools or call.repeated:
                    continue
                if only is not None and call.name not in only:
                    continue
                if recording.store == "corpus":
                    call = _filled_in(call, tools[call.name], stand_ins, len(calls) < _SAMPLES_WITH_RESULTS)
                calls.append(call)
        return calls


def _filled_in(shape: Call, tool: Json, stand_ins: StandIns, with_result: bool) -> Call:
    arguments = stand_ins.arguments(shape.arguments, input_schema(tool))
    result = stand_ins.result(shape, arguments, part(tool, "outputSchema")) if with_result else None
    return replace(shape, arguments=arguments, result=result)
