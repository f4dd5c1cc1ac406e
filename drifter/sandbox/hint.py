"""Pointing out a server that could have a sandbox. Only the user turns one on, since it is consent to any call."""

import os
from itertools import pairwise
from pathlib import Path

from drifter.base.files import PROJECT
from drifter.base.values import Json

_PROGRAMS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".jar", ".exe", ".env", ".toml", ".pem")
_NAMES_A_PROGRAM = ("--directory", "--project", "--from", "--prefix", "--executable-path", "--config")


def sandbox_hint(server: Json, root: Path) -> str:
    """`server` is its entry in the config."""
    command = server.get("command") or []
    words = [word for flag, word in pairwise(command) if flag not in _NAMES_A_PROGRAM]
    if server.get("sandbox") or not command:
        return ""
    for word in [*words, *(server.get("env") or {}).values()]:
        text = os.path.expanduser(str(word or "").rpartition("=")[2]).replace(PROJECT, str(root))
        path = root / (server.get("cwd") or "") / text
        if text and os.path.exists(path) and not text.lower().endswith(_PROGRAMS) and not _is_a_program(path):
            folder = os.path.normpath(path if path.is_dir() else path.parent)
            if Path(folder) in (root, *root.parents, Path.home()):  # far more than a server's data
                continue
            shown = os.path.relpath(folder, root) if Path(folder).is_relative_to(root) else folder
            setting = f"`sandbox: {{folder: {shown}}}`"
            return f"If all of `{server['name']}`'s data is in {shown}, {setting} gives each run a copy."
    return ""


def _is_a_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
