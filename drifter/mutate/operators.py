"""The table of operators. Others can be added under the `drifter.operators` entry point."""

from collections.abc import Sequence
from random import Random

from drifter.base.errors import UsageError, suggest
from drifter.mutate import parameter_operators as parameter
from drifter.mutate import tool_operators as tool
from drifter.mutate.change import Change
from drifter.mutate.subject import Operator, Subject

BUILT_IN: dict[str, Operator] = {
    operator.__name__: operator
    for operator in (
        tool.description_update,
        parameter.parameter_description_update,
        tool.tool_addition,
        tool.tool_integration,
        tool.tool_rename,
        parameter.parameter_rename,
        tool.tool_merge,
        parameter.parameter_addition,
        parameter.parameter_removal,
        parameter.constraint_change,
        parameter.interface_refactor,
        tool.result_rename,
        tool.tool_fault,
    )
}
DEFAULT = ("description_update", "tool_addition", "parameter_rename")


def _all() -> dict[str, Operator]:
    from importlib.metadata import entry_points

    return {entry.name: entry.load() for entry in entry_points(group="drifter.operators")} | BUILT_IN


def operator_names(asked: Sequence[str]) -> list[str]:
    """Checks the names, and expands `all`."""
    names = [name.strip().lower().replace("-", "_") for given in asked for name in given.split(",")]
    known = BUILT_IN if BUILT_IN.keys() >= set(names) else _all()
    for name in names:
        if name not in known and name != "all":
            raise UsageError(f"There is no operator `{name}`. {suggest(name, [*known, 'all'])}")
    return [*BUILT_IN, *sorted(known.keys() - BUILT_IN)] if "all" in names else list(dict.fromkeys(names))


def mutate(name: str, subject: Subject, seed: int) -> list[Change]:
    return (BUILT_IN.get(name) or _all()[name])(subject, Random(f"{name}/{seed}"))


def one_operator(asked: str) -> str:
    names = operator_names([asked])
    if len(names) > 1:
        raise UsageError(f"Name one operator here. {suggest('', names)}")
    return names[0]
