"""The changes to an Excel workbook, by sheet and cell."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from drifter.trace.model import Delta

type Sheets = dict[str, dict[str, Any]]


def is_one(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def deltas(name: str, before: Path | None, after: Path) -> Iterator[Delta]:
    """Raises ValueError if it cannot be read."""
    old, new = _sheets(before) if before else {}, _sheets(after)
    for sheet in old | new:
        if sheet not in new:
            yield Delta([name, sheet], was="a sheet")
            continue
        if sheet not in old:
            yield Delta([name, sheet], now="a sheet")
        was, now = old.get(sheet, {}), new[sheet]
        for cell in was | now:
            if was.get(cell) != now.get(cell):
                yield Delta([name, sheet, f"cell {cell}"], was.get(cell), now.get(cell))


def _sheets(path: Path) -> Sheets:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return {sheet.title: _cells(sheet) for sheet in load_workbook(file, read_only=True).worksheets}
    except Exception as error:  # a damaged file can raise nearly anything in its reader
        raise ValueError(error) from None


def _cells(sheet: Any) -> dict[str, Any]:
    sheet.reset_dimensions()
    cells = (cell for row in sheet.iter_rows() for cell in row if cell.value not in (None, ""))
    return {cell.coordinate: _plain(cell.value) for cell in cells}


def _plain(value: Any) -> Any:
    """A date is the same whether it was written as one or as text."""
    return value if isinstance(value, str | int | float) else str(value).removesuffix(" 00:00:00")
