"""Where the project's own text still has a name that an upgrade takes away.

A model adapts to a rename. A prompt, a skill, an allow-list or a hook does not.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from drifter.base.text import words
from drifter.mutate.change import (
    Change,
    ParameterRemoved,
    ParameterRenamed,
    ResultRenamed,
    ToolMerged,
    ToolRemoved,
    ToolRenamed,
)

_SUFFIXES = (".md", ".mdc", ".txt", ".prompt", ".j2", ".jinja", ".json", ".jsonc", ".toml", ".yaml", ".yml", ".sh")
_SOURCES = (".py", ".ts", ".js", ".mjs")
_RULE_FILES = (".cursorrules", ".windsurfrules", ".clinerules")
_CLIENT_FOLDERS = (".claude", ".codex", ".gemini", ".cursor", ".github", ".vscode", ".windsurf", ".agents", ".opencode")
_OTHER_PEOPLES = ("node_modules", "site-packages", "venv", "dist", "build", "__pycache__")
_LARGEST_FILE = 1 << 20
_MOST_FILES = 20_000
_MOST_PLACES = 10  # for one change
_NEARBY = 400  # characters. A parameter's name counts only this near to its tool's


def places_of(changes: list[Change], root: Path, skipped: Collection[Path]) -> dict[str, list[str]]:
    """By the change's id, each place as `file:line`."""
    places: dict[str, list[str]] = {}
    relevant = [change for change in changes if _old_name(change)]
    if not relevant:
        return {}
    for path in _files(root, skipped):
        text = path.read_text(encoding="utf-8", errors="replace")
        if '"inputSchema"' in text or "inputSchema:" in text:  # a saved manifest, or the server itself
            continue
        for change in (change for change in relevant if change.tool in text):
            lines = dict.fromkeys(text.count("\n", 0, start) + 1 for start in _occurrences(change, text))
            places.setdefault(change.id, []).extend(f"{path.relative_to(root).as_posix()}:{line}" for line in lines)
    return {change: found[:_MOST_PLACES] for change, found in places.items()}


def _old_name(change: Change) -> str:
    if isinstance(change, ToolRenamed | ToolMerged | ToolRemoved):
        return change.tool
    return change.at[-1] if isinstance(change, ParameterRenamed | ParameterRemoved | ResultRenamed) else ""


def _occurrences(change: Change, text: str) -> Iterator[int]:
    for number, match in enumerate(_pattern(_old_name(change)).finditer(text)):
        if number > _MOST_PLACES * 10:
            return
        if change.tool in text[max(0, match.start() - _NEARBY) : match.end() + _NEARBY]:
            yield match.start()


def _pattern(name: str) -> re.Pattern[str]:
    """A name that is a plain word, such as `search`, counts only where it is written as a name."""
    escaped = re.escape(name)
    if len(words(name)) > 1:
        return re.compile(rf"(?:(?<![\w-])|(?<=__)){escaped}(?![\w-])")
    return re.compile(rf"""(?<=[`"']){escaped}(?=[`"'])|(?<=\w__){escaped}\b|\b{escaped}(?=[(=]| tool\b)""")


def _files(root: Path, skipped: Collection[Path]) -> Iterator[Path]:
    seen = 0
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if _is_the_projects(name) and Path(folder, name) not in skipped)
        for name in sorted(names):
            path, seen = Path(folder, name), seen + 1
            if seen > _MOST_FILES:
                return
            is_text = name.lower().endswith(_SUFFIXES + _SOURCES) or name in _RULE_FILES
            if is_text and path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= _LARGEST_FILE:
                yield path


def _is_the_projects(folder: str) -> bool:
    return folder in _CLIENT_FOLDERS or not (folder.startswith(".") or folder in _OTHER_PEOPLES)
