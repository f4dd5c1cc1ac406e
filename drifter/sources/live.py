"""Reaching the real servers."""

import contextlib
import subprocess
import threading
from functools import cached_property
from typing import Literal

from drifter.base.process import Tree
from drifter.base.text import say
from drifter.base.values import Json, part
from drifter.config.launch import Launch
from drifter.config.project import Project
from drifter.trace.model import CALL
from drifter.trace.redact import Redactor
from drifter.trace.shape import canonical
from drifter.wire import message as rpc
from drifter.wire.client import Client
from drifter.wire.peer import Child, Connect, Emit


class _Log:
    """Passes on a server's stderr under its name, and without its secrets."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._in_key = launch, False

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor.for_server(self._launch.settings, self._launch.command)

    def __call__(self, data: bytes) -> None:
        line = data.decode(errors="replace").rstrip()
        if not self._in_key:
            say(f"`{self._launch.name}` says: {self._redactor.text(line)}")
        self._in_key = (self._in_key or "PRIVATE KEY-----" in line) and "-----END" not in line


def connector(launch: Launch, stderr: Literal["labelled", "passed on", "dropped"] = "dropped") -> Connect:
    if launch.url:
        from drifter.wire.remote import Remote

        return lambda emit: Remote(launch.url, launch.headers, emit)
    sink = {"labelled": subprocess.PIPE, "passed on": None, "dropped": subprocess.DEVNULL}[stderr]

    def start(emit: Emit) -> Child:
        tree = Tree(launch.command, launch.env, launch.cwd, stderr=sink)
        return Child(tree, emit, _Log(launch))

    return start


class LiveReads(contextlib.ExitStack):
    """Answers missed reads from the real servers. Each is asked once, so both arms see the same, and none is stored."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project, self._lock = project, threading.Lock()
        self._clients: dict[str, Client] = {}
        self._answers: dict[str, Json | None] = {}

    def connect(self, server: str) -> Client:
        if server not in self._clients:
            self._clients[server] = self.enter_context(Client(connector(self._project.launch(server)), server))
        return self._clients[server]

    def __call__(self, server: str, tool: str, arguments: Json) -> Json | None:
        with self._lock:
            if (key := canonical([server, tool, arguments])) not in self._answers:
                reply = self.connect(server).ask(CALL, {"name": tool, "arguments": arguments})
                self._answers[key] = rpc.without_era(result) if "content" in (result := part(reply, "result")) else None
            return self._answers[key]
