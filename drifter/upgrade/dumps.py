"""Manifests as people and tools save them."""

from collections import Counter
from pathlib import Path
from typing import Any

from drifter.base import jsonfile, yamlfile
from drifter.base.errors import UsageError
from drifter.base.values import Json, dig
from drifter.trace.model import Manifest

_SUFFIXES = (".json", ".snap", ".yaml", ".yml")
# What holds the list: a JSON-RPC reply, a `tools/list` result, or a registry's entry for a server.
_WRAPPERS = ("result", "server", "data", "manifest", "tools")
_SPELLINGS = {
    "input_schema": "inputSchema",
    "parameters": "inputSchema",
    "output_schema": "outputSchema",
    "read_only_hint": "readOnlyHint",
    "destructive_hint": "destructiveHint",
    "idempotent_hint": "idempotentHint",
    "open_world_hint": "openWorldHint",
}
_ADVICE = "Save the server's tools/list result as it came, or give its command."


def is_dump(path: Path) -> bool:
    """A YAML file may be a fixture instead."""
    return path.is_file() and not any(
        key in (_load(path) or ()) for key in ("recordings", "responses", "manifests", "server")
    )


def read_dump(path: Path) -> Manifest:
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SUFFIXES]
        if not files:
            raise UsageError(
                f"{path} holds no manifest. Each tool, or list of tools, should be a file ending in .json."
            )
    manifest = Manifest()
    for file in files:
        tools, instructions = _unwrapped(_load(file), file)
        manifest.tools += [_in_mcp_spelling(tool, file) for tool in tools]
        manifest.instructions = instructions or manifest.instructions
    for name, times in Counter(tool["name"] for tool in manifest.tools).items():
        if times > 1:
            raise UsageError(f"{path} has {times} tools named `{name}`. Keep one.")
    return manifest


def _load(path: Path) -> Any:
    if path.suffix.lower() in (".yaml", ".yml"):
        return next(iter(yamlfile.read(path)), None)
    try:
        return jsonfile.read(path)
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}. {_ADVICE}") from None


def _unwrapped(found: Any, path: Path) -> tuple[list[Any], str | None]:
    instructions = None
    for key in _WRAPPERS:
        if not isinstance(found, dict):
            break
        if isinstance(found.get("error"), dict):
            raise UsageError(f"{path} holds an error, and no tools: {found['error'].get('message')}. Mend the server.")
        if found.get("nextCursor"):
            raise UsageError(
                f"{path} is only one page of a list, since it has a `nextCursor`. Give the server's command."
            )
        if isinstance(found.get("instructions"), str):
            instructions = found["instructions"]
        found = found.get(key, found)
    if isinstance(found, dict) and any(key in found for key in ("inputSchema", "input_schema")):
        found = [found]
    if isinstance(found, list):
        found = [dig(tool, "function") or tool for tool in found]
    if not (isinstance(found, list) and all(isinstance(dig(tool, "name"), str) for tool in found)):
        raise UsageError(f'{path} is not a manifest. It should be {{"tools": [{{"name": ...}}, ...]}}.')
    return found, instructions


def _in_mcp_spelling(tool: Json, path: Path) -> Json:
    """An SDK that dumps its objects writes snake case, and a null for all that is absent."""
    spelt = _respelt(tool)
    if isinstance(spelt.get("annotations"), dict):
        spelt["annotations"] = _respelt(spelt["annotations"])
    if isinstance(spelt.get("inputSchema"), list) or ("inputSchema" not in spelt and "arguments" in spelt):
        raise UsageError(f"{path} lists the arguments of `{tool['name']}`, and not their schema. {_ADVICE}")
    return spelt


def _respelt(holder: Json) -> Json:
    return {_SPELLINGS.get(key, key): value for key, value in holder.items() if value is not None}
