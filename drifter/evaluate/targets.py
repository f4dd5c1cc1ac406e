"""A step as the rules compare it: its tool, and a token for each value that says what it acts on."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from drifter.base.text import clip
from drifter.evaluate.faults import Arguments
from drifter.trace.run import Step

MADE_UP = ("prose", "time", "nonce", "trace")
_LAST_INDEX = re.compile(r"\.\d+$")
_MOST_SHOWN = 8


class ToolId(NamedTuple):
    server: str
    name: str


class Target(NamedTuple):
    path: str
    token: str


def tool_of(step: Step) -> ToolId:
    return ToolId(step.server, step.tool)


def path_of(step: Step, path: str) -> str:
    """In a list of files or ids the order means nothing."""
    return _LAST_INDEX.sub("[]", path) if step.roles.get(path) in ("path", "id") else path


def targets_of(step: Step) -> frozenset[Target]:
    """What is made up afresh is no target, and nor is a null."""
    if not step.roles:
        return frozenset(Target(path, token) for path, token in step.targets.items() if token != "None")
    given = ((path, token) for path, token in step.targets.items() if token != "None")
    return frozenset(Target(path_of(step, path), token) for path, token in given if step.roles.get(path) not in MADE_UP)


def values_of(step: Step) -> dict[Target, Any]:
    """Empty where the contents are not known."""
    values = step.values()
    return {Target(path_of(step, path), token): values[path] for path, token in step.targets.items() if path in values}


def shown(step: Step, targets: Iterable[Target] | None = None) -> Arguments:
    """These targets, or all, in the order of the call."""
    values, wanted = values_of(step), set(targets_of(step) if targets is None else targets)
    in_order = (Target(path_of(step, path), token) for path, token in step.targets.items())
    pairs = [
        (target.path, as_json(values[target]) if target in values else "") for target in in_order if target in wanted
    ]
    return tuple(pairs[:_MOST_SHOWN])


def as_json(value: Any) -> str:
    return clip(json.dumps(value, ensure_ascii=False), 200)
