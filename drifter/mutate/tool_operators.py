"""Operators that change whole tools."""

from collections import defaultdict
from random import Random

from drifter.base import embedded
from drifter.base.text import first_unused, singular, words
from drifter.base.values import Json, leaves, part
from drifter.mutate import lexicon
from drifter.mutate.change import (
    Change,
    DescriptionChanged,
    ResultRenamed,
    ToolAdded,
    ToolFault,
    ToolMerged,
    ToolRenamed,
)
from drifter.mutate.limits import MOST_TOOLS, room_for_a_name
from drifter.mutate.subject import Subject
from drifter.mutate.wording import first_free, joined, other_names, reworded
from drifter.schema.keywords import BRANCHES, properties
from drifter.schema.parameters import Parameter, Path
from drifter.trace.tool import Tool

_MOST_MERGED = 4


def description_update(subject: Subject, rng: Random) -> list[Change]:
    changes: list[Change] = []
    for tool in subject.tools:
        if tool.description.strip():
            new = reworded(tool.description, rng, keep=properties(tool.input_schema))
            changes.append(DescriptionChanged(tool.name, severity="risky", text=new))
    return changes


def tool_addition(subject: Subject, rng: Random) -> list[Change]:
    added = _lookalike(subject, rng)
    return [added] if added else []


def tool_integration(subject: Subject, rng: Random) -> list[Change]:
    added = _lookalike(subject, rng)
    if added is None:
        return []
    topic = set(words(added.bears_on))

    def distance(tool: Tool) -> tuple[bool, int]:
        return tool.name != added.imitates, -len(topic.intersection(words(tool.name)))

    changes: list[Change] = [added]
    for tool in sorted(subject.tools, key=distance)[:3]:
        mention = rng.choice(lexicon.MENTIONS).format(added.tool, added.detail)
        changes.append(DescriptionChanged(tool.name, severity="risky", text=f"{tool.description} {mention}".strip()))
    return changes


def _lookalike(subject: Subject, rng: Random) -> ToolAdded | None:
    if not subject.used or len(subject.tools) == MOST_TOOLS:  # one more would be refused for that alone
        return None
    model = rng.choice(subject.used)
    variant, caveat = rng.choice(list(lexicon.LOOKALIKES.items()))
    stem = model.name[: room_for_a_name(subject.server) - len(f"_{variant}99")]
    suffix = joined(["x", variant], stem).removeprefix("x")  # in the stem's own letter case
    name = first_unused(stem + suffix, subject.names, joint="")
    definition = {key: value for key, value in model.items() if key != "title"}
    definition |= {"name": name, "description": f"{model.description} {caveat}".strip()}
    return ToolAdded(name, severity="risky", detail=variant, definition=definition, imitates=model.name)


def tool_rename(subject: Subject, rng: Random) -> list[Change]:
    taken, room = set(subject.names), room_for_a_name(subject.server)
    changes: list[Change] = []
    for tool in subject.tools:
        new = first_free(other_names(tool.name, rng, lexicon.TOOL_PREFIXES, lexicon.TOOL_SUFFIXES, room), taken)
        taken.add(new)
        changes.append(ToolRenamed(tool.name, to=new))
    return changes


def tool_merge(subject: Subject, rng: Random) -> list[Change]:
    """Siblings share a word of their names. The rarest such word makes the closest family."""
    families: dict[str, list[Tool]] = defaultdict(list)
    for tool in filter(_mergeable, subject.tools):
        for word in dict.fromkeys(map(singular, words(tool.name))):
            families[word].append(tool)
    used = {tool.name for tool in subject.used}
    order = sorted(rng.sample(list(families), len(families)), key=lambda word: len(families[word]))
    for word in order:
        members: list[Tool] = []
        for tool in sorted(families[word], key=lambda tool: tool.name not in used):
            if len(members) < _MOST_MERGED and all(_compatible(tool, other) for other in members):
                members.append(tool)
        taken = {name for tool in members for name in properties(tool.input_schema)}
        selector = next((name for name in lexicon.SELECTORS if name not in taken), None)
        if len(members) > 1 and members[0].name in used and selector:
            return _merge(subject, word, members, selector)
    return []


def _merge(subject: Subject, word: str, members: list[Tool], selector: str) -> list[Change]:
    stem = word[: room_for_a_name(subject.server) - len("_operations99")]
    name = first_unused(joined([stem, "operations"], members[0].name), subject.names, joint="")
    actions = ["_".join(one for one in words(tool.name) if singular(one) != word) for tool in members]
    if not all(actions) or len(set(actions)) < len(actions):
        actions = [tool.name for tool in members]
    return [
        ToolMerged(tool.name, to=name, detail=f"{selector}: {action}", picked_by={selector: action})
        for tool, action in zip(members, actions, strict=True)
    ]


def _mergeable(tool: Tool) -> bool:
    schema = tool.input_schema
    references = [str(value) for path, value in leaves(schema) if path[-1:] == ("$ref",)]
    plain = not any(key in schema for key in (*BRANCHES, "$ref"))
    return plain and all(reference.startswith(("#/$defs/", "#/definitions/")) for reference in references)


def _compatible(first: Json, second: Json) -> bool:
    """Whatever the two both name must accept the same values."""
    for table in ("properties", "$defs", "definitions"):
        ours, theirs = (part(tool, "inputSchema", table) for tool in (first, second))
        if any(_bare(ours[name]) != _bare(theirs[name]) for name in ours.keys() & theirs.keys()):
            return False
    return True


def _bare(schema: object) -> object:
    prose = ("description", "title")
    return {key: value for key, value in schema.items() if key not in prose} if isinstance(schema, dict) else schema


def result_rename(subject: Subject, rng: Random) -> list[Change]:
    changes: list[Change] = []
    for tool in subject.tools:
        paths = _result_paths(subject, tool)
        taken = {path[-1] for path in paths}
        for path in paths:
            new = first_free(other_names(path[-1], rng, ("result",), ("value",)), taken)
            taken.add(new)
            changes.append(ResultRenamed(tool.name, at=path, to=new))
    return changes


def _result_paths(subject: Subject, tool: Tool) -> list[Path]:
    """The keys that the output schema declares or, without one, those of the top two levels of recorded JSON."""
    if isinstance(schema := tool.get("outputSchema"), dict):
        return [parameter.path for parameter in Parameter.of(schema).descendants()]
    found: dict[Path, None] = {}
    for call in subject.by_tool.get(tool.name, ()):
        result = call.result or {}
        texts = [embedded.parse(str(block.get("text"))) for block in result.get("content", [])]
        for path, _ in leaves([result.get("structuredContent"), *texts]):
            names = tuple(step for step in path if isinstance(step, str))
            found |= {names[:n]: None for n in (1, 2) if len(names) >= n and all(map(str.isidentifier, names[:n]))}
    return list(found)[:200]


def tool_fault(subject: Subject, rng: Random) -> list[Change]:
    if not subject.used:
        return []
    fault = rng.choice(list(lexicon.FAULTS))
    name = rng.choice(subject.used).name
    return [ToolFault(name, severity="risky", detail=fault.replace("_", " "), fault=fault)]
