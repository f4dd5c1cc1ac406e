"""Runs an agent once against some servers, over whichever transport it takes."""

import contextlib
import os
import secrets
import threading
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from drifter.agents.brief import Brief, Ended, Places
from drifter.agents.launch import PRESETS, check_program, launch
from drifter.base.errors import UsageError
from drifter.base.files import private_folder
from drifter.base.halt import Halt
from drifter.base.scratch import scratch_folder
from drifter.base.text import quoted
from drifter.config.launch import expand
from drifter.config.locate import Folders
from drifter.config.model import Agent
from drifter.experiment.function import Function, Job, call_function, load_function
from drifter.wire.annotate import with_tool_meta
from drifter.wire.peer import Connect, serve_pipes

if TYPE_CHECKING:
    from drifter.wire.listener import Listener

type AnyAgent = Agent | Function


def uses_pipes(agent: AnyAgent) -> bool:
    return isinstance(agent, Agent) and not (agent.preset or agent.function) and agent.mode == "subprocess"


def check_agent(agent: AnyAgent, folder: Path, servers: list[str]) -> None:
    if not isinstance(agent, Agent):
        if not callable(agent):
            raise UsageError(f"The agent comes first, and {agent!r} is not a function. Pass None for the config's.")
        return
    if agent.function:
        load_function(agent.function, folder)
    else:
        check_program(agent, folder)
    if uses_pipes(agent) and len(servers) > 1:
        raise UsageError(
            f"An agent in subprocess mode can talk to only one server, and there are {quoted(servers)}. "
            "Name one with --server or the task's `servers`, or use `mode: http`."
        )


def past_the_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep a client from sending Drifter's loopback URLs to the user's HTTP proxy."""
    if not any(env.get(name) or env.get(name.upper()) for name in ("http_proxy", "https_proxy", "all_proxy")):
        return {}
    hosts = [host.strip() for name in ("NO_PROXY", "no_proxy") for host in env.get(name, "").split(",")]
    if "*" in hosts:
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(dict.fromkeys(filter(None, [*hosts, "127.0.0.1"]))))


class Harness(contextlib.ExitStack):
    def __init__(self, folders: Folders) -> None:
        super().__init__()
        self.halt = Halt()
        self._folders, self._lock = folders, threading.Lock()
        self._listener: Listener | None = None
        self._scratch: Path | None = None
        self.callback(self.halt)

    def play(self, agent: AnyAgent, brief: Brief, servers: Mapping[str, Connect], halt: Halt | None = None) -> Ended:
        """`halt` ends this run alone."""
        halt = halt or self.halt
        if isinstance(agent, Agent) and agent.preset:
            meta = PRESETS[agent.preset].TOOL_META
            servers = {name: with_tool_meta(connect, meta) for name, connect in servers.items()}
        with contextlib.ExitStack() as stack:
            listen = cache(lambda: stack.enter_context(self.offering(servers)))
            if not isinstance(agent, Agent) or agent.function:
                function = load_function(agent.function, brief.folder) if isinstance(agent, Agent) else agent
                return call_function(function, Job(brief, servers, listen, stack), brief.timeout, halt)
            pipes = partial(serve_pipes, next(iter(servers.values()))) if uses_pipes(agent) and servers else None
            brief.urls = listen() if servers and not pipes else {}
            env = {name: expand(value or "", "The agent") for name, value in agent.env.items()}
            agent = replace(agent, args=[expand(word, "The agent") for word in agent.args])
            return launch(agent, env, brief, pipes, halt, self._places())

    def _places(self) -> Places:
        with self._lock:
            self._scratch = self._scratch or self.enter_context(scratch_folder())
        return Places(self._scratch, private_folder(self._folders.store))

    @contextlib.contextmanager
    def offering(self, servers: Mapping[str, Connect]) -> Iterator[dict[str, str]]:
        """A URL for each server, which nobody can guess and which ends with the run."""
        from drifter.wire.gateway import Gateway
        from drifter.wire.listener import Listener

        with self._lock:
            os.environ.update(past_the_proxy(os.environ))
            listener = self._listener = self._listener or self.enter_context(Listener())
        paths = {name: secrets.token_hex(12) for name in servers}
        gateways = {paths[name]: Gateway(connect) for name, connect in servers.items()}
        listener.routes.update(gateways)
        try:
            yield {name: f"{listener.url}/{path}/mcp" for name, path in paths.items()}
        finally:
            for path, gateway in gateways.items():
                del listener.routes[path]
                gateway.close()
