"""What a list of changes does to a manifest, as lines for a reader."""

import difflib
from collections.abc import Iterable, Iterator

from drifter.base.values import Json, copied
from drifter.base.yamlfile import dump
from drifter.mutate.change import Change, ToolMerged, ToolRenamed

MOST_LINES = 400  # that a result keeps


def diff_lines(old: Iterable[Json], new: Iterable[Json], changes: list[Change]) -> Iterator[str]:
    """A unified diff, tool by tool, of those that the changes touch."""
    before, after = ({tool["name"]: tool for tool in tools} for tools in (old, new))
    names = {change.tool: change.tool for change in changes}
    names |= {change.tool: change.to for change in changes if isinstance(change, ToolRenamed | ToolMerged)}
    for was, now in names.items():
        hunks = difflib.unified_diff(_lines(before.get(was)), _lines(after.pop(now, None)), n=2, lineterm="")
        if body := list(hunks)[3:]:
            yield f"@@ {was}"
            yield from ("  ..." if line.startswith("@@") else line for line in body)


def _lines(tool: Json | None) -> list[str]:
    return dump(copied(tool)).splitlines() if tool else []
