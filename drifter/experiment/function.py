"""An agent that is a Python function."""

import contextlib
import importlib
import inspect
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from drifter.agents.brief import Brief, Ended, reported
from drifter.agents.crashes import Outage, last_lines, outage_in
from drifter.base.errors import UsageError, choose
from drifter.base.halt import Halt
from drifter.base.text import clip
from drifter.base.values import Json, part
from drifter.trace.model import CALL, text_result
from drifter.trace.run import Run
from drifter.wire.client import Client
from drifter.wire.peer import Connect


class Job:
    """What a function is given: the task, and its servers as methods to call or as URLs for an MCP client."""

    def __init__(
        self,
        brief: Brief,
        servers: Mapping[str, Connect],
        listen: Callable[[], dict[str, str]],
        stack: contextlib.ExitStack,
    ) -> None:
        self.id, self.prompt, self.date = brief.task, brief.prompt, brief.date
        self.turns = list(brief.turns)  # what the user says next, after each of the agent's answers
        self._servers, self._listen, self._stack = servers, listen, stack
        self._clients: dict[str, Client] = {}

    @property
    def urls(self) -> dict[str, str]:
        return self._listen()

    @property
    def url(self) -> str:
        return self.urls[choose("server", None, self._servers, "job.urls[name]")]

    def tools(self, server: str | None = None) -> list[Json]:
        return self._client(server).listing("tools/list")

    def call(self, tool: str, arguments: Json | None = None, server: str | None = None) -> Json:
        """The tool's result, with `isError` for a protocol error too. Name the server if several have the tool."""
        if server is None and len(self._servers) > 1:
            owners = [name for name in self._servers if any(one["name"] == tool for one in self.tools(name))]
            server = choose(f"server for `{tool}`", None, owners or list(self._servers)[:1], "server=")
        reply = self._client(server).ask(CALL, {"name": tool, "arguments": arguments or {}})
        return part(reply, "result") or text_result(str(part(reply, "error").get("message")), error=True)

    def _client(self, server: str | None) -> Client:
        name = choose("server", server, self._servers, "server=")
        if name not in self._clients:
            self._clients[name] = self._stack.enter_context(Client(self._servers[name], name))
        return self._clients[name]


type Function = Callable[[Job], Any]


def load_function(name: str, folder: Path, what: str = "agent") -> Callable[[Any], Any]:
    module, _, attribute = name.partition(":")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found: Any = importlib.import_module(module)
        for step in attribute.split("."):
            found = getattr(found, step)
    except Exception as error:
        raise UsageError(
            f"Cannot load the {what} `{name}`: {type(error).__name__}: {error}. "
            "It runs inside Drifter's own Python, so "
            "install Drifter beside the packages that it needs."
        ) from None
    return found  # type: ignore[no-any-return]


def call_function(function: Function, job: Job, timeout: float, halt: Halt) -> Ended:
    """A thread cannot be killed, so one that overruns is left behind, and what it does later is not counted."""
    over, outcome = threading.Event(), dict[str, Any]()

    def work() -> None:
        try:
            value = function(job)
            if inspect.iscoroutine(value):
                import asyncio

                value = asyncio.run(value)
            outcome["value"] = value
        except BaseException as error:
            outcome["error"] = error
        over.set()

    started = time.monotonic()
    threading.Thread(target=work, daemon=True).start()
    with halt.watching(over.set):
        in_time = over.wait(timeout)
    if "value" in outcome:
        run = reported(outcome["value"])
    elif error := outcome.get("error"):
        told = "".join(traceback.format_exception(type(error), error, error.__traceback__.tb_next))
        is_outage = isinstance(error, Outage) or outage_in(told) is not None
        run = Run(ending="outage" if is_outage else "crashed", detail=_crash(error), traceback=last_lines(told))
    else:
        run = Run(ending="cut") if in_time else Run(ending="timeout", detail=f"it did not finish in {timeout:g} s")
    run.seconds = round(time.monotonic() - started, 3)
    return Ended(run)


def _crash(error: BaseException) -> str:
    """With the last line that ran in the agent's own file."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = next((frame.filename for frame in frames if "asyncio" not in Path(frame.filename).parts), None)
    lines = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames if frame.filename == own]
    return clip(f"it raised {type(error).__name__}: {error}", 200) + "".join(lines[-1:])
