"""Figures from the history, ready to be shown."""

from typing import Any

from msgspec import Struct

type Cell = str | float | None


class Sheet(Struct):
    title: str
    columns: list[str]
    rows: list[list[Cell]]


class Summary(Struct):
    totals: dict[str, Any]
    sheets: list[Sheet]
    withheld: list[str] = []
    notes: list[str] = []
