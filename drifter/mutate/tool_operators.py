"""Operators that change whole tools."""

from collections import defaultdict
from random import Random

from drifter.base import embedded
from drifter.base.text import first_unused, singular, words
from drifter.base.values import Json, leaves, part
from drifter.mutate import lexicon
from drifter.mutate.change import Change
from drifter.mutate.limits import MOST_TOOLS, room_for_a_name
from drifter.mutate.subject import Subject
from drifter.mutate.wording import first_free, joined, other_names, reworded
from drifter.trace.schema import BRANCHES, Parameter, Path, input_schema, properties

_MOST_MERGED = 4


def description_update(subject: Subject, rng: Random) -> list[Change]:
    changes = []
    for tool in subject.tools:
        if isinstance(text := tool.get("description"), str) and text.strip():
            new = reworded(text, rng, keep=properties(input_schema(tool)))
            changes.append(Change("description_changed", tool["name"], severity="risky", value=new))
    return changes


def tool_addition(subject: Subject, rng: Random) -> list[Change]:
    if not subject.used or len(subject.tools) == MOST_TOOLS:  # one more would be refused for that alone
        return []
    model, (variant, caveat) = rng.choice(subject.used), rng.choice(list(lexicon.LOOKALIKES.items()))
    stem = model["name"][: room_for_a_name(subject.server) - len(f"_{variant}99")]
    name = first_unused(stem + joined(["x", variant], stem)[1:], subject.names, joint="")
    tool = {key: value for key, value in model.items() if key != "title"}
    tool |= {"name": name, "description": f"{model.get('description') or ''} {caveat}".strip()}
    return [Change("tool_added", name, severity="risky", detail=variant, value=tool, imitates=model["name"])]


def tool_integration(subject: Subject, rng: Random) -> list[Change]:
    changes = tool_addition(subject, rng)
    for added in changes[:1]:
        topic = set(words(added.imitates or ""))
        nearest = sorted(
            subject.tools, key=lambda t: (t["name"] != added.imitates, -len(topic & set(words(t["name"]))))
        )
        for tool in nearest[:3]:
            text = f"{tool.get('description') or ''} {rng.choice(lexicon.MENTIONS).format(added.tool, added.detail)}"
            changes.append(Change("description_changed", tool["name"], severity="risky", value=text.strip()))
    return changes


def tool_rename(subject: Subject, rng: Random) -> list[Change]:
    taken, changes, room = set(subject.names), [], room_for_a_name(subject.server)
    for tool in subject.tools:
        new = first_free(other_names(tool["name"], rng, lexicon.TOOL_PREFIXES, lexicon.TOOL_SUFFIXES, room), taken)
        taken.add(new)
        changes.append(Change("tool_renamed", tool["name"], to=new))
    return changes


def tool_merge(subject: Subject, rng: Random) -> list[Change]:
    """Siblings share a word of their names. The rarest such word makes the closest family."""
    families: dict[str, list[Json]] = defaultdict(list)
    for tool in filter(_mergeable, subject.tools):
        for word in dict.fromkeys(map(singular, words(tool["name"]))):
            families[word].append(tool)
    used = {tool["name"] for tool in subject.used}
    order = sorted(rng.sample(list(families), len(families)), key=lambda word: len(families[word]))
    for word in order:
        members: list[Json] = []
        for tool in sorted(families[word], key=lambda tool: tool["name"] not in used):
            if len(members) < _MOST_MERGED and all(_compatible(tool, other) for other in members):
                members.append(tool)
        taken = {name for tool in members for name in properties(input_schema(tool))}
        selector = next((name for name in lexicon.SELECTORS if name not in taken), None)
        if len(members) > 1 and members[0]["name"] in used and selector:
            return _merge(subject, word, members, selector)
    return []


def _merge(subject: Subject, word: str, members: list[Json], selector: str) -> list[Change]:
    stem = word[: room_for_a_name(subject.server) - len("_operations99")]
    name = first_unused(joined([stem, "operations"], members[0]["name"]), subject.names, joint="")
    actions = ["_".join(one for one in words(tool["name"]) if singular(one) != word) for tool in members]
    if not all(actions) or len(set(actions)) < len(actions):
        actions = [tool["name"] for tool in members]
    return [
        Change("tool_merged", tool["name"], to=name, detail=f"{selector}: {action}", value={selector: action})
        for tool, action in zip(members, actions, strict=True)
    ]


def _mergeable(tool: Json) -> bool:
    schema = input_schema(tool)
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
    changes = []
    for tool in subject.tools:
        paths = _result_paths(subject, tool)
        taken = {path[-1] for path in paths}
        for path in paths:
            new = first_free(other_names(path[-1], rng, ("result",), ("value",)), taken)
            taken.add(new)
            changes.append(Change("result_renamed", tool["name"], at=path, to=new))
    return changes


def _result_paths(subject: Subject, tool: Json) -> list[Path]:
    """The keys that the output schema declares or, without one, those of the top two levels of recorded JSON."""
    if isinstance(schema := tool.get("outputSchema"), dict):
        return [parameter.path for parameter in Parameter.of(schema).descendants()]
    found: dict[Path, None] = {}
    for call in subject.by_tool.get(tool["name"], ()):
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
    name = rng.choice(subject.used)["name"]
    return [Change("tool_fault", name, severity="risky", detail=fault.replace("_", " "), value=fault)]
