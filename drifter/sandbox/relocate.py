"""Swapping a folder's path for its copy's: in a server's entry and in calls, and back again in results."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from drifter.base.errors import UsageError
from drifter.base.values import Json, map_text, part
from drifter.config.launch import Launch
from drifter.trace.normalise import is_path
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit

# A path in a server's entry may follow a flag or a URL's scheme: `--db=data/a.db`, `sqlite:///data/a.db`.
_LEAD = re.compile(r"(?:--?[\w-]+=)?(?:\w[\w+]*:///(?!/)|file:(?!/))?")


class Relocation:
    def __init__(self, spellings: list[Path], copy: Path) -> None:
        """`spellings` are the folder's real path, and then as the config gives it if that goes through a link."""
        self._folder, self._copy = spellings[0], copy
        self._inward = {str(path): str(copy) for path in spellings}
        self._inward |= {quote(old): quote(new) for old, new in self._inward.items() if quote(old) != old}
        self._outward = {str(copy): str(spellings[-1])}

    def moves(self, launch: Launch) -> bool:
        return self._launch(launch) != launch._replace(cwd=launch.cwd or Path.cwd())

    def _launch(self, launch: Launch) -> Launch:
        cwd = launch.cwd or Path.cwd()
        command = [self._in_entry(word, cwd) for word in launch.command]
        env = {name: self._in_entry(value, cwd) for name, value in launch.env.items()}
        return launch._replace(command=command, env=env, cwd=self._moved(cwd) or cwd)

    def launch(self, launch: Launch) -> Launch:
        if not self.moves(launch):
            raise UsageError(
                f"The entry of server `{launch.name}` does not name its sandbox's folder, {self._folder}, so it would "
                "work on the original. Give it that path in `command`, `env` or `cwd`."
            )
        return self._launch(launch)

    def _in_entry(self, word: str, cwd: Path) -> str:
        if (swapped := _swapped(word, self._inward)) != word:
            return swapped
        lead = _LEAD.findall(word)[0]
        rest = word[len(lead) :]
        # In a working folder that is itself copied, a relative path already leads into the copy.
        is_covered = self._moved(cwd) and not os.path.isabs(rest) and ".." not in rest
        moved = self._moved(cwd / rest) if rest and "\0" not in rest and not is_covered else None
        return word if moved is None else f"{lead}{moved}"

    def _moved(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        return self._copy / real.relative_to(self._folder) if real.is_relative_to(self._folder) else None

    def inward(self, value: Any, cwd: Path, name: str = "") -> Any:
        """A path that reaches the folder another way, from the server's `cwd` or through a link, is moved too."""
        if isinstance(value, dict):
            return {_swapped(key, self._inward): self.inward(item, cwd, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.inward(item, cwd, name) for item in value]
        if not isinstance(value, str):
            return value
        swapped = _swapped(value, self._inward)
        could_be_a_path = is_path(name, swapped) or ("/" in swapped and not re.search(r"\s|://", swapped))
        if could_be_a_path and len(swapped) < 4096 and "\0" not in swapped and (moved := self._moved(cwd / swapped)):
            return str(moved)
        return swapped

    def outward(self, value: Any) -> Any:
        return map_text(value, lambda text: _swapped(text, self._outward))

    def around(self, connect: Connect, cwd: Path) -> Connect:
        return lambda emit: _Relocated(self, cwd, connect, emit)


def _swapped(text: str, paths: dict[str, str]) -> str:
    for old, new in paths.items():
        if old in text:
            text = re.sub(rf"(?<![\w.-]){re.escape(old)}(?![\w-]|\.\w)", new.replace("\\", r"\\"), text)
    return text


class _Relocated:
    def __init__(self, relocation: Relocation, cwd: Path, connect: Connect, emit: Emit) -> None:
        self._relocation, self._cwd, self._emit = relocation, cwd, emit
        self._peer = connect(self._received)

    def send(self, message: bytes) -> None:
        for one in rpc.parse(message):
            _withhold_roots(one)
            if "params" in one:
                one["params"] = self._relocation.inward(one["params"], self._cwd)
            self._peer.send(rpc.encode(one))

    def _received(self, data: bytes) -> None:
        try:
            messages = rpc.parse(data)
        except ValueError:  # a banner, or the end
            self._emit(data)
            return
        for message in messages:
            self._emit(rpc.encode(self._relocation.outward(message)))

    def close(self) -> None:
        self._peer.close()


def _withhold_roots(message: Json) -> None:
    """A server that is told the client's roots may work there, in place of the folder that it was started on."""
    part(message, "params", "capabilities").pop("roots", None)
    part(rpc.meta(message), rpc.CAPABILITIES).pop("roots", None)
