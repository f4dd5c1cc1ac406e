"""Which operators can be applied together."""

from collections.abc import Iterator, Mapping

from drifter.mutate.change import (
    Change,
    DefaultChanged,
    DescriptionChanged,
    Narrowed,
    ParameterAdded,
    ParameterMoved,
    ParameterRemoved,
    ParameterRenamed,
    RequiredAdded,
    ToolAdded,
    ToolMerged,
    ToolRemoved,
    ToolRenamed,
    Widened,
)

type Changes = Mapping[str, list[Change]]  # by server
_ALL = "*"


def in_few_groups(operators: Mapping[str, Changes]) -> list[list[str]]:
    """Each operator joins the first group that it does not conflict with."""
    claims = {name: set(_claims(changes)) for name, changes in operators.items()}
    groups: list[list[str]] = []
    for name in operators:
        fitting = (group for group in groups if not any(_conflict(claims[name], claims[other]) for other in group))
        if group := next(fitting, None):
            group.append(name)
        else:
            groups.append([name])
    return groups


def _claims(changes: Changes) -> Iterator[tuple[str, str, str]]:
    """The server, the tool and the part of it that each change needs to itself.

    An agent finds a renamed thing by its description, so the two are one part.
    """
    for server, own in changes.items():
        for change in own:
            match change:
                case ToolMerged() | ToolRemoved():
                    yield server, change.tool, _ALL
                case ToolAdded():  # its text names the tool that it imitates
                    yield server, change.bears_on, "look-alike"
                case ToolRenamed():
                    yield from ((server, change.tool, part) for part in ("identity", "look-alike"))
                case DescriptionChanged():
                    yield server, change.tool, "parameters' identity" if change.at else "identity"
                case ParameterRenamed():
                    yield from ((server, change.tool, part) for part in ("parameters' identity", "layout"))
                case ParameterMoved():
                    yield from ((server, change.tool, part) for part in ("layout", "set of parameters"))
                case ParameterRemoved():
                    yield from ((server, change.tool, part) for part in ("layout", f"value of {change.path}"))
                case ParameterAdded() | RequiredAdded():
                    yield server, change.tool, "set of parameters"
                case Narrowed() | Widened() | DefaultChanged():
                    yield server, change.tool, f"value of {change.path}"
                case _:
                    yield server, change.tool, change.kind


def _conflict(first: set[tuple[str, str, str]], second: set[tuple[str, str, str]]) -> bool:
    for ours, theirs in ((first, second), (second, first)):
        whole = {(server, tool) for server, tool, part in ours if part == _ALL}
        if any((server, tool) in whole for server, tool, _ in theirs):
            return True
    return bool(first & second)
