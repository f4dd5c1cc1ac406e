"""What a list of changes does to a manifest, as lines for a reader."""

import difflib

from drifter.base.values import Json, copied
from drifter.base.yamlfile import dump
from drifter.mutate.change import Change


def diff_lines(old: list[Json], new: list[Json], changes: list[Change]) -> list[str]:
    """A unified diff, tool by tool, of those that the changes touch."""
    before, after = ({tool["name"]: tool for tool in tools} for tools in (old, new))
    names = {change.tool: change.tool for change in changes}
    names |= {change.tool: change.to or "" for change in changes if change.kind in ("tool_renamed", "tool_merged")}
    lines = []
    for was, now in names.items():
        first, second = [
            dump(copied(tool)).splitlines() if tool else [] for tool in (before.get(was), after.pop(now, None))
        ]
        body = list(difflib.unified_diff(first, second, n=2, lineterm=""))[3:]
        lines += [f"@@ {was}", *("  ..." if line.startswith("@@") else line for line in body)] if body else []
    return lines
