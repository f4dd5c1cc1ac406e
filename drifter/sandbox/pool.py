"""Handing out sandboxes: one set for each run, made only when a server is first needed."""

import contextlib
import os
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from drifter.base.errors import UsageError
from drifter.base.files import lock, private_folder
from drifter.base.scratch import scratch_folder
from drifter.config.launch import Launch, expand
from drifter.config.model import Sandbox
from drifter.config.project import Project
from drifter.live.connect import Stderr, connector, reset
from drifter.sandbox.copy import Copy, digest_of
from drifter.sandbox.relocate import Relocation
from drifter.trace.model import Delta
from drifter.wire.peer import Connect


def folders_of(project: Project) -> dict[str, Path]:
    """Each server's folder. One that lies in another's is part of that, so that both see one copy."""
    named = {
        server.name: project.folders.root / os.path.expanduser(expand(server.sandbox.folder, f"Server `{server.name}`"))
        for server in project.config.servers
        if isinstance(server.sandbox, Sandbox)
    }
    found = {}
    for name, folder in named.items():
        holders = [other for other in named.values() if folder.resolve().is_relative_to(other.resolve())]
        found[name] = Path(os.path.abspath(min(holders, key=lambda other: len(other.resolve().parts))))
    return found


class Pool(contextlib.ExitStack):
    """One command's copies. A run gives its copy back, and the next gets it with only the changed files replaced."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project, self.folders = project, folders_of(project)
        self.sandboxed = [server.name for server in project.config.servers if server.sandbox]
        self._idle: dict[Path, list[Copy]] = defaultdict(list)
        self._digests: dict[Path, str] = {}
        self._home: Path | None = None
        self._lock = threading.Lock()

    def groups(self, servers: Iterable[str]) -> list[list[str]]:
        """Of these, the ones with a sandbox, by the world that they share."""
        found: dict[Path | str, list[str]] = {}
        for name in servers:
            if name in self.sandboxed:
                found.setdefault(self.folders.get(name, name), []).append(name)
        return list(found.values())

    def digests(self, servers: Iterable[str]) -> list[str]:
        """Of the data that these servers' folders hold."""
        folders = sorted({self.folders[name] for name in servers if name in self.folders})
        with self._lock:
            for folder in folders:
                if folder not in self._digests:
                    self._digests[folder] = digest_of(_checked(folder))
            return [self._digests[folder] for folder in folders]

    def take(self, folder: Path) -> Copy:
        with self._lock:
            home = self._home = self._home or self.enter_context(scratch_folder())
            used = self._idle[folder].pop() if self._idle[folder] else None
        with contextlib.suppress(OSError):
            if used and used.restore():
                return used
        if used:
            shutil.rmtree(used.path.parent, ignore_errors=True)
        return Copy(_checked(folder), home / os.urandom(4).hex())

    def give_back(self, folder: Path, copy: Copy) -> None:
        with self._lock:
            self._idle[folder].append(copy)


def _checked(folder: Path) -> Path:
    if not folder.is_dir():
        raise UsageError(f"The sandbox's folder, {folder}, is not a folder. Make it, or correct `sandbox`.")
    return folder.resolve()


class Sandboxes(contextlib.ExitStack):
    """One run's. It can reach a server that has none as well, which is then the real one."""

    def __init__(self, pool: Pool, launches: Mapping[str, Launch] = {}, stderr: Stderr = "dropped") -> None:
        """`launches` take the place of the config's."""
        super().__init__()
        self._pool, self._launches, self._stderr = pool, launches, stderr
        self._copies: dict[Path, Copy] = {}
        self._is_reset: set[str] = set()
        self.waited = 0.0  # seconds, for its turn

    def connect(self, server: str) -> Connect:
        project = self._pool.project
        launch = self._launches.get(server) or project.launch(server)
        if folder := self._pool.folders.get(server):
            relocation = self._relocation(folder)
            moved = relocation.launch(launch)
            return relocation.around(connector(moved, self._stderr), moved.cwd or folder)
        if server in self._pool.sandboxed:
            self.reset(server)
        return connector(launch, self._stderr)

    def would_copy(self, server: str) -> bool:
        """Whether the server's command names a folder that has a sandbox."""
        folder = self._pool.folders.get(server)
        launch = self._launches.get(server) or self._pool.project.launch(server)
        return folder is not None and Relocation([folder.resolve(), folder], Path(os.devnull)).moves(launch)

    def reset(self, server: str) -> None:
        """Servers that are reset share their data between runs, so those take turns, across processes too."""
        project = self._pool.project
        command = project.server(server).reset
        if not command or server in self._is_reset or server in self._pool.folders:
            return
        if not self._is_reset:
            started = time.monotonic()
            self.enter_context(lock(private_folder(project.folders.store) / "sandbox.lock"))
            self.waited = time.monotonic() - started
        self._is_reset.add(server)
        reset(project.launch(server), command)

    def _relocation(self, folder: Path) -> Relocation:
        if folder not in self._copies:
            self._copies[folder] = self._pool.take(folder)
            self.callback(self._pool.give_back, folder, self._copies[folder])
        return Relocation([folder.resolve(), folder], self._copies[folder].path)

    def end_state(self) -> list[Delta]:
        """To be asked once the servers have stopped, since some write only then."""
        from drifter.sandbox import deltas

        found = []
        for folder, copy in sorted(self._copies.items()):
            relocation = self._relocation(folder)
            for delta in deltas.between(copy.original, copy.path, copy.changes()):
                if len(set(self._pool.folders.values())) > 1:
                    delta.place[0] = f"{folder.name}/{delta.place[0]}"
                delta.place, delta.now = relocation.outward([delta.place, delta.now])
                found.append(delta)
        return found
