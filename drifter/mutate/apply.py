"""What a list of changes does to a manifest."""

from functools import cache
from typing import Any

from drifter.base.values import Json, copied, part
from drifter.mutate.change import Change
from drifter.mutate.editor import Editor
from drifter.trace.schema import input_schema, properties, required

_TOOL_KEYS = {
    "description_changed": "description",
    "annotation_changed": "annotations",
    "output_changed": "outputSchema",
}


def in_order(changes: list[Change]) -> list[Change]:
    """Renames go late and deepest first, so that every old path is still there when it is needed."""
    rank = {"parameter_renamed": 1, "result_renamed": 1, "parameter_moved": 2}
    return sorted(changes, key=lambda change: (rank.get(change.kind, 0), -len(change.at)))


def edited(tool: Json, changes: list[Change]) -> Json:
    """One tool after its own changes, before any merge."""
    if not changes:
        return tool
    tool = dict(copied(tool))
    editor = cache(lambda key: Editor(part(tool, key)))
    for change in in_order(changes):
        if change.kind == "result_renamed":
            editor("outputSchema").rename(change.at, change.to or "")
        elif change.at:
            _edit_parameter(editor("inputSchema"), change)
        elif change.kind == "tool_renamed":
            tool["name"] = change.to
        elif change.kind in _TOOL_KEYS:
            _set(tool, _TOOL_KEYS[change.kind], copied(change.value))
    return tool


def _set(holder: Json, key: str, value: Any) -> None:
    if value is None:
        holder.pop(key, None)
    else:
        holder[key] = value


def _edit_parameter(editor: Editor, change: Change) -> None:
    match change.kind:
        case "parameter_renamed":
            editor.rename(change.at, change.to or "")
        case "parameter_moved":
            editor.move(change.at, tuple(change.value))
        case "parameter_removed":
            editor.remove(change.at)
        case "parameter_added" | "required_added":
            editor.add(change.at, change.value, needed=change.kind == "required_added")
        case "description_changed" | "default_changed":
            for schema in editor.schemas(change.at):
                _set(schema, change.kind.removesuffix("_changed"), change.value)
        case "narrowed":
            for schema in editor.schemas(change.at):
                schema.update(change.value or {})


def merged(name: str, members: list[tuple[Change, Json]]) -> Json:
    """Sibling tools as one, with a parameter that picks between them."""
    (selector,) = members[0][0].value
    schemas = [input_schema(tool) for _, tool in members]
    actions = [change.value[selector] for change, _ in members]
    picker = {"type": "string", "enum": actions, "description": "The operation to carry out."}
    schema = {
        "type": "object",
        "properties": {selector: picker}
        | {key: value for one in schemas[::-1] for key, value in properties(one).items()},
        "required": [selector, *(key for key in required(schemas[0]) if all(key in required(one) for one in schemas))],
    }
    for table in ("$defs", "definitions"):
        _set(schema, table, {key: value for one in schemas for key, value in part(one, table).items()} or None)
    lines = [f"Several operations, picked by `{selector}`."]
    for action, one, (_, tool) in zip(actions, schemas, members, strict=True):
        takes = [key + ("" if key in required(one) else " (optional)") for key in properties(one)]
        lines.append(f"- {action}: {tool.get('description', '')} Parameters: {', '.join(takes) or 'none'}.")
    first = members[0][1]
    shared: Json = {key: first[key] for key in ("annotations", "outputSchema") if key in first}
    shared = {key: value for key, value in shared.items() if all(tool.get(key) == value for _, tool in members)}
    return {"name": name, "description": "\n".join(lines), "inputSchema": schema, **shared}
