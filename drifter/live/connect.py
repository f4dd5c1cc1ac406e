"""Starting a real server, or connecting to it."""

import subprocess
from collections import deque
from functools import cached_property
from typing import Literal

from drifter.base.errors import UsageError
from drifter.base.process import Tree, run_to_end
from drifter.base.text import say
from drifter.config.launch import Launch, expand
from drifter.privacy.redactor import Redactor
from drifter.wire.peer import Child, Connect, Emit

type Stderr = Literal["labelled", "passed on", "dropped"]
_LINES_OF_CONTEXT = 10  # a label may stand on an earlier line than its value


class _Log:
    """Passes on a server's stderr under its name, and without its secrets."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._in_key = launch, False
        self._recent = deque[str](maxlen=_LINES_OF_CONTEXT)

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor.for_server(self._launch.settings, self._launch.command, self._launch.rules)

    def __call__(self, data: bytes) -> None:
        line = data.decode(errors="replace").rstrip()
        if not self._in_key:
            self._recent.append(self._redactor.text(line))
            in_context = self._redactor.text("\n".join(self._recent)).rpartition("\n")[2]
            say(f"`{self._launch.name}` says: {in_context}")
        self._in_key = (self._in_key or "PRIVATE KEY-----" in line) and "-----END" not in line


def connector(launch: Launch, stderr: Stderr = "dropped") -> Connect:
    if launch.url:
        from drifter.wire.remote import Remote

        return lambda emit: Remote(launch.url, launch.headers, emit, launch.oauth)
    sink = {"labelled": subprocess.PIPE, "passed on": None, "dropped": subprocess.DEVNULL}[stderr]

    def start(emit: Emit) -> Child:
        tree = Tree(launch.command, launch.env, launch.cwd, stderr=sink)
        return Child(tree, emit, _Log(launch))

    return start


def reset(launch: Launch, command: list[str]) -> None:
    owner = f"The reset command of `{launch.name}`"
    if status := run_to_end([expand(word, owner) for word in command], launch.env, launch.cwd):
        raise UsageError(f"{owner} exited with status {status}. Run it by hand to see why.")
