"""What a list of changes does to a manifest."""

from functools import cache
from typing import Any

from drifter.base.values import Json, copied, part
from drifter.mutate.change import (
    AnnotationChanged,
    Change,
    DefaultChanged,
    DescriptionChanged,
    Narrowed,
    OutputChanged,
    ParameterAdded,
    ParameterMoved,
    ParameterRemoved,
    ParameterRenamed,
    RequiredAdded,
    ResultRenamed,
    ToolMerged,
    ToolRenamed,
)
from drifter.mutate.editor import Editor
from drifter.schema.keywords import input_schema, properties, required


def in_order(changes: list[Change]) -> list[Change]:
    """Renames go late and deepest first, so that every old path is still there when it is needed."""
    rank: dict[type[Change], int] = {ParameterRenamed: 1, ResultRenamed: 1, ParameterMoved: 2}
    return sorted(changes, key=lambda change: (rank.get(type(change), 0), -len(change.at)))


def edited(tool: Json, changes: list[Change]) -> Json:
    """One tool after its own changes, before any merge."""
    if not changes:
        return tool
    tool = dict(copied(tool))
    editor = cache(lambda key: Editor(part(tool, key)))
    for change in in_order(changes):
        match change:
            case ResultRenamed():
                editor("outputSchema").rename(change.at, change.to)
            case _ if change.at:
                _edit_parameter(editor("inputSchema"), change)
            case ToolRenamed():
                tool["name"] = change.to
            case DescriptionChanged():
                _set(tool, "description", change.text)
            case AnnotationChanged():
                _set(tool, "annotations", copied(change.annotations))
            case OutputChanged():
                _set(tool, "outputSchema", copied(change.schema))
    return tool


def _set(holder: Json, key: str, value: Any) -> None:
    if value is None:
        holder.pop(key, None)
    else:
        holder[key] = value


def _edit_parameter(editor: Editor, change: Change) -> None:
    match change:
        case ParameterRenamed():
            editor.rename(change.at, change.to)
        case ParameterMoved():
            editor.move(change.at, change.destination)
        case ParameterRemoved():
            editor.remove(change.at)
        case ParameterAdded() | RequiredAdded():
            editor.add(change.at, change.schema, needed=isinstance(change, RequiredAdded))
        case DescriptionChanged():
            for schema in editor.schemas(change.at):
                _set(schema, "description", change.text)
        case DefaultChanged():
            for schema in editor.schemas(change.at):
                _set(schema, "default", change.default)
        case Narrowed():
            for schema in editor.schemas(change.at):
                schema.update(change.keywords or {})


def merged(name: str, members: list[tuple[ToolMerged, Json]]) -> Json:
    """Sibling tools as one, with a parameter that picks between them."""
    (selector,) = members[0][0].picked_by
    schemas = [input_schema(tool) for _, tool in members]
    actions = [change.picked_by[selector] for change, _ in members]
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
