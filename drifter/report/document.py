"""What every report is made of. Text between backticks is code; nothing else in any text is markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from drifter.base.text import printable

type Tone = Literal["", "good", "bad", "warn", "dim"]


@dataclass
class Line:
    text: str
    tone: Tone = ""
    strong: bool = False


@dataclass
class Heading:
    text: str


@dataclass
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Line]]
    numbers: Sequence[int] = ()  # the columns to align right

    @property
    def cells(self) -> list[list[Line]]:
        return [[cell if isinstance(cell, Line) else Line(cell) for cell in row] for row in self.rows]


@dataclass
class Diff:
    lines: Sequence[str]


@dataclass
class Chart:
    title: str
    labels: Sequence[str]
    series: dict[str, Sequence[float | None]]
    levels: dict[str, float] = field(default_factory=dict)
    shaded: Sequence[int] = ()


@dataclass
class Fold:
    """Detail that a page shows on request, and a terminal not at all."""

    summary: str
    blocks: list["Block"]
    open: bool = False


type Block = Line | Heading | Table | Diff | Chart | Fold


def spans(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a text on one line, and whether each is code."""
    pieces = printable(text).replace("\n", "\\n").replace("\t", " ").split("`")
    if len(pieces) % 2 == 0:
        pieces[-2:] = ["'".join(pieces[-2:])]
    return ((piece, bool(index % 2)) for index, piece in enumerate(pieces) if piece)


def diff_tone(line: str) -> Tone:
    tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "warn"}
    return tones.get(line[:1], "")


def notes(texts: Sequence[str]) -> list[Block]:
    return [Line(text, "warn") for text in dict.fromkeys(texts)]


def sparkline(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None] or [0]
    low, span = min(known), (max(known) - min(known)) or 1
    return "".join(" " if value is None else "▁▂▃▄▅▆▇█"[round(7 * (value - low) / span)] for value in values[-60:])
