"""A document on a terminal."""

from collections.abc import Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from drifter.base.text import printable
from drifter.report.document import Block, Chart, Diff, Heading, Line, Table, diff_tone, spans, sparkline

_STYLES = {"": "", "good": "green", "bad": "red", "warn": "yellow", "dim": "dim"}


def _text(line: Line) -> Text:
    pieces = (f"`{piece}`" if code else piece for piece, code in spans(line.text))
    return Text("".join(pieces), style=f"{_STYLES[line.tone]} {'bold' if line.strong else ''}".strip())


def show(blocks: Sequence[Block], file: TextIO) -> None:
    console = Console(file=file, highlight=False, width=None if file.isatty() else 200)
    with console.capture() as captured:
        for block in blocks:
            _print(console, block)
    file.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))
    file.flush()


def _print(console: Console, block: Block) -> None:
    match block:
        case Line():
            # A command is left whole, so that it can be copied.
            console.print(_text(block), soft_wrap=not console.is_terminal or "`drifter " in block.text)
        case Heading():
            console.print(Text("\n") + _text(Line(block.text, strong=True)), soft_wrap=True)
        case Table() if block.rows and _narrowest(block) > console.width:
            for row in block.cells:
                cells = zip(block.headers, row, strict=True)
                console.print(
                    Text(", ").join(
                        Text.assemble((f"{name} " if name else "", "dim"), _text(cell)) for name, cell in cells
                    )
                )
        case Table() if block.rows:
            grid = Grid(box=None, show_header=any(block.headers), header_style="dim", padding=(0, 0, 0, 2))
            for index, header in enumerate(block.headers):
                grid.add_column(
                    _text(Line(header)), justify="right" if index in block.numbers else "left", overflow="fold"
                )
            for row in block.cells:
                grid.add_row(*map(_text, row))
            console.print(grid)
        case Diff():
            for line in block.lines:
                console.print(Text(printable(line), style=_STYLES[diff_tone(line)]), soft_wrap=True)
        case Chart():
            for name, values in block.series.items():
                console.print(_text(Line(f"  {sparkline(values)}  {name}")), soft_wrap=True)


def _narrowest(table: Table) -> int:
    """The width below which a table would have to break its words."""
    columns = zip(table.headers, *([cell.text for cell in row] for row in table.cells), strict=True)
    return sum(2 + max(map(len, " ".join(column).split()), default=0) for column in columns)
