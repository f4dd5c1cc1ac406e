"""Which calls may reach a live server."""

import threading
from collections.abc import Callable

from drifter.base.values import Json
from drifter.classify import names
from drifter.config.project import Project
from drifter.record.capture import Tests
from drifter.recordings.opening import classifier_of
from drifter.replay.request import only_selects
from drifter.trace.model import Call


class Consent:
    def __init__(self, project: Project, allow_writes: bool = False, ask: Callable[[Call], bool] | None = None) -> None:
        """`ask` puts a call to the user, whose answer holds for that tool."""
        self._classifier, self._allow_writes, self._ask = classifier_of(project), allow_writes, ask
        self._sandboxed = {server.name for server in project.config.servers if server.sandbox}
        self._answers: dict[tuple[str, str], bool] = {}
        self._lock = threading.Lock()

    @property
    def tests(self) -> Tests:
        return Tests(self.permits, self.writes, self.may_repeat)

    def permits(self, call: Call, tool: Json | None) -> bool:
        if self._allow_writes or call.server in self._sandboxed or self._is_known_read(call, tool):
            return True
        with self._lock:
            if (call.server, call.name) not in self._answers and self._ask and tool:
                self._answers[call.server, call.name] = self._ask(call)
            return self._answers.get((call.server, call.name), False)

    def writes(self, call: Call, tool: Json | None) -> bool:
        return self._classifier.classify(call.server, call.name, tool).risk != "read" and not _selects(call)

    def may_repeat(self, call: Call, tool: Json | None) -> bool:
        """A sandbox answers such a read when it is asked, so there is no need."""
        if call.server in self._sandboxed or self._classifier.is_scratch(call.server, call.name, tool):
            return False
        return self._is_known_read(call, tool) or _selects(call)

    def is_live_write(self, call: Call, tool: Json | None) -> bool:
        return call.outcome != "blocked" and call.server not in self._sandboxed and self.writes(call, tool)

    def _is_known_read(self, call: Call, tool: Json | None) -> bool:
        return self._classifier.classify(call.server, call.name, tool).may_go_live


def _selects(call: Call) -> bool:
    return names.runs_code(call.name) and only_selects(call.arguments)
