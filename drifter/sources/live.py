"""Reaching the real servers."""

import contextlib
import subprocess
import threading

from drifter.base.process import Tree
from drifter.base.values import Json, part
from drifter.config.launch import Launch
from drifter.config.project import Project
from drifter.trace.model import CALL
from drifter.trace.shape import canonical
from drifter.wire import message as rpc
from drifter.wire.client import Client
from drifter.wire.peer import Child, Connect


def connector(launch: Launch, *, quiet: bool = False) -> Connect:
    if launch.url:
        from drifter.wire.remote import Remote

        return lambda emit: Remote(launch.url, launch.headers, emit)
    stderr = subprocess.DEVNULL if quiet else None
    return lambda emit: Child(Tree(launch.command, launch.env, launch.cwd, stderr=stderr), emit)


class LiveReads(contextlib.ExitStack):
    """Answers missed reads from the real servers. Each is asked once, so both arms see the same, and none is stored."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project, self._lock = project, threading.Lock()
        self._clients: dict[str, Client] = {}
        self._answers: dict[str, Json | None] = {}

    def connect(self, server: str) -> Client:
        if server not in self._clients:
            self._clients[server] = self.enter_context(
                Client(connector(self._project.launch(server), quiet=True), server)
            )
        return self._clients[server]

    def __call__(self, server: str, tool: str, arguments: Json) -> Json | None:
        with self._lock:
            if (key := canonical([server, tool, arguments])) not in self._answers:
                reply = self.connect(server).ask(CALL, {"name": tool, "arguments": arguments})
                self._answers[key] = rpc.without_era(result) if "content" in (result := part(reply, "result")) else None
            return self._answers[key]
