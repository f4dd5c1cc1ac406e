"""Operators that change parameters, at any depth."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

from drifter.base.text import words
from drifter.base.values import Json, leaves
from drifter.mutate import lexicon
from drifter.mutate.change import (
    Change,
    DescriptionChanged,
    Narrowed,
    ParameterMoved,
    ParameterRemoved,
    ParameterRenamed,
    RequiredAdded,
)
from drifter.mutate.subject import Subject
from drifter.mutate.wording import first_free, joined, other_names, reworded
from drifter.schema.keywords import BRANCHES, number, properties
from drifter.schema.parameters import Parameter
from drifter.trace.tool import Tool

_LARGEST_REAL = 10**8  # stand-ins for numbers are above this, and say nothing of the real value
_TIES = (
    *BRANCHES,
    "if",
    "not",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "minProperties",
    "maxProperties",
    "propertyNames",
)


def parameter_description_update(subject: Subject, rng: Random) -> list[Change]:
    return [
        DescriptionChanged(tool.name, at=parameter.path, severity="risky", text=reworded(parameter.description, rng))
        for tool in subject.tools
        for parameter in tool.parameters()
        if parameter.description.strip()
    ]


def parameter_rename(subject: Subject, rng: Random) -> list[Change]:
    """A name gets the same new name wherever it occurs, as in a real release."""
    everywhere = [(tool.name, one) for tool in subject.tools for one in tool.parameters()]
    taken = {one.name for _, one in everywhere}
    names: dict[str, str] = {}
    for _, parameter in everywhere:
        if parameter.name not in names:
            suffix = next(
                (word for kind, word in lexicon.PARAMETER_SUFFIXES.items() if kind in parameter.types), "value"
            )
            names[parameter.name] = first_free(
                other_names(parameter.name, rng, lexicon.PARAMETER_PREFIXES, [suffix]), taken
            )
            taken.add(names[parameter.name])
    return [ParameterRenamed(tool, at=one.path, to=names[one.name]) for tool, one in everywhere]


def parameter_addition(subject: Subject, rng: Random) -> list[Change]:
    name, (value, description) = rng.choice(list(lexicon.NEW_PARAMETERS.items()))
    schema = {"type": "string", "enum": [value], "description": description}
    changes: list[Change] = []
    for tool in filter(_is_plain, subject.tools):
        own = properties(tool.input_schema)
        if (new := joined(words(name), next(iter(own), ""))) not in own:
            changes.append(RequiredAdded(tool.name, at=(new,), schema=schema))
    return changes


def parameter_removal(subject: Subject, rng: Random) -> list[Change]:
    changes: list[Change] = []
    for tool in subject.tools:
        needed = _tied_names(tool.input_schema)
        spare = [
            parameter
            for parameter in tool.parameters()
            if parameter.name not in needed and _is_spare(subject, tool.name, parameter)
        ]
        if spare:
            changes.append(ParameterRemoved(tool.name, at=rng.choice(spare).path))
    return changes


def _tied_names(schema: Json) -> set[str]:
    """Those that are required, or that a rule between parameters speaks of."""
    found = set()
    for path, value in leaves(schema):
        if path[-2:-1] == ("required",):
            found.add(str(value))
        if any(str(step).startswith("dependen") for step in path):
            found |= {str(value), *map(str, path)}
    return found


def _is_spare(subject: Subject, tool: str, parameter: Parameter) -> bool:
    return all(
        parameter.has_default and value == parameter.get("default") for value in subject.values(tool, parameter.path)
    )


def constraint_change(subject: Subject, rng: Random) -> list[Change]:
    changes: list[Change] = []
    for tool in subject.tools:
        for parameter in tool.parameters():
            if len(parameter.schemas) != 1:
                continue
            values = [*subject.values(tool.name, parameter.path), parameter.get("default")]
            seen = [value for value in values if value is not None]
            if options := list(_tighter(parameter, seen, rng)):
                keywords = rng.choice(options)
                detail = ", ".join(f"{key}: {value}" for key, value in keywords.items())
                changes.append(Narrowed(tool.name, at=parameter.path, detail=detail, keywords=keywords))
    return changes


def _tighter(parameter: Parameter, seen: list[Any], rng: Random) -> Iterator[Json]:
    """Constraints that everything in `seen` still meets."""
    if isinstance(allowed := parameter.schemas[0].get("enum"), list):
        spare = [value for value in allowed if value not in seen and value is not None]
        if spare and len(allowed) > 1:
            dropped = rng.choice(spare)
            yield {"enum": [value for value in allowed if value != dropped]}
    elif parameter.get("enum") or parameter.get("const") is not None:
        return
    elif parameter.types & {"integer", "number"}:
        yield from _tighter_number(parameter, seen)
    elif "string" in parameter.types and not parameter.get("minLength") and "" not in seen:
        yield {"minLength": 1}
    elif "array" in parameter.types and not parameter.get("minItems") and [] not in seen:
        yield {"minItems": 1}


def _tighter_number(parameter: Parameter, seen: list[Any]) -> Iterator[Json]:
    if not all(type(value) in (int, float) and abs(value) < _LARGEST_REAL for value in seen):
        return
    bounds = [parameter.get(key) for key in ("minimum", "exclusiveMinimum")]
    ceiling = 10 ** math.ceil(math.log10(2 * max([50, *seen, *(b for b in bounds if type(b) in (int, float))])))
    if seen and all(ceiling < number(form, "maximum", math.inf) for form in parameter.forms):
        yield {"maximum": ceiling}
    if seen and bounds == [None, None] and min(seen) >= 0:
        yield {"minimum": 0}
    if seen and parameter.schemas[0].get("type") == "number" and all(value == int(value) for value in seen):
        yield {"type": "integer"}


def interface_refactor(subject: Subject, rng: Random) -> list[Change]:
    changes: list[Change] = []
    for tool in filter(_is_plain, subject.tools):
        top = Parameter.of(tool.input_schema).children
        if group := next((parameter for parameter in top.values() if _can_flatten(parameter, top)), None):
            moves = [(child.path, child.path[1:]) for child in group.children.values()]
        elif name := next((name for name in rng.sample(lexicon.GROUPS, len(lexicon.GROUPS)) if name not in top), None):
            moves = [(parameter.path, (name, *parameter.path)) for parameter in top.values()]
        else:
            continue
        changes += [ParameterMoved(tool.name, at=old, destination=new) for old, new in moves]
    return changes


def _is_plain(tool: Tool) -> bool:
    """Whether the top-level parameters stand by themselves, with no rule that ties one to another."""
    return not any(key in tool.input_schema for key in (*_TIES, "$ref"))


def _can_flatten(group: Parameter, top: dict[str, Parameter]) -> bool:
    """An empty group must not be valid, or nothing would tell it from an absent one once it is flat."""
    closed = not any(form.get("additionalProperties") or set(form) & set(_TIES) for form in group.forms)
    has_core = any(child.required for child in group.children.values())
    return group.types == {"object"} and closed and has_core and not top.keys() & group.children.keys()
