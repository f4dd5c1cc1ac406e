"""A document on a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text

from drifter.base.text import printable
from drifter.report.document import Block, Chart, Diff, Heading, Line, Table, diff_tone, spans, sparkline

_STYLES = {"": "", "good": "green", "bad": "red", "warn": "yellow", "dim": "dim"}
_GAP = 2


def show(blocks: Sequence[Block], file: TextIO) -> None:
    console = Console(file=file, highlight=False, width=None if file.isatty() else 200)
    with console.capture() as captured:
        for block in blocks:
            _print(console, block)
    file.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))
    file.flush()


def _text(line: Line) -> Text:
    pieces = (f"`{piece}`" if code else piece for piece, code in spans(line.text))
    return Text("".join(pieces), style=f"{_STYLES[line.tone]} {'bold' if line.strong else ''}".strip())


def _print(console: Console, block: Block) -> None:
    match block:
        case Line():
            # A command is left whole, so that it can be copied.
            console.print(_text(block), soft_wrap=not console.is_terminal or "`drifter " in block.text)
        case Heading():
            _print_whole(console, [Text(), _text(Line(block.text, strong=True))])
        case Table() if block.rows:
            _print_whole(console, _table(console, block))
        case Diff():
            _print_whole(console, (Text(printable(line), _STYLES[diff_tone(line)]) for line in block.lines))
        case Chart():
            _print_whole(console, (_text(Line(f"  {sparkline(row)}  {name}")) for name, row in block.series.items()))


def _print_whole(console: Console, lines: Iterable[Text]) -> None:
    """Lines that are laid out already. Measuring them again, as `print` would, takes many times as long."""
    segments: list[Segment] = []
    for line in lines:
        segments += *Segment.apply_style(line.render(console), console.get_style(line.style)), Segment.line()
    console.print(Segments(segments), crop=False)


def _table(console: Console, table: Table) -> list[Text]:
    headers = [_text(Line(header, "dim")) for header in table.headers]
    body = [[_text(cell) for cell in row] for row in table.cells]
    rows = [headers, *body] if any(table.headers) else body
    if (widths := _widths([[cell.plain for cell in row] for row in rows], console.width)) is None:
        return [line for row in body for line in _stacked(console, headers, row)]
    return [line for row in rows for line in _side_by_side(console, row, widths, table.numbers)]


def _widths(rows: list[list[str]], room: int) -> list[int] | None:
    """The widest columns give way first. None if one would have to break a word."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    least = [max(map(cell_len, " ".join(column).split()), default=0) for column in columns]
    room -= _GAP * len(columns)
    for cap in range(min(max(widths), room), 0, -1):
        if sum(capped := [max(low, min(width, cap)) for low, width in zip(least, widths, strict=True)]) <= room:
            return capped
    return None


def _side_by_side(console: Console, row: list[Text], widths: list[int], numbers: Sequence[int]) -> Iterator[Text]:
    fitted = zip(row, widths, strict=True)
    wrapped = [[cell] if cell.cell_len <= width else cell.wrap(console, width) for cell, width in fitted]
    for cells in zip_longest(*wrapped, fillvalue=Text()):
        line = Text()
        for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            spare = " " * (width - cell.cell_len)
            before, after = (spare, "") if index in numbers else ("", spare)
            line.append(" " * _GAP + before).append_text(cell).append(after)
        yield line


def _stacked(console: Console, headers: list[Text], row: list[Text]) -> Iterator[Text]:
    """A row that is too wide for columns: each cell after its header, and as many on a line as fit."""
    room, lines = console.width - 2 * _GAP, list[Text]()
    for cell in (Text(" ").join(filter(None, pair)) for pair in zip(headers, row, strict=True) if pair[1]):
        if lines and lines[-1].cell_len + _GAP + cell.cell_len <= room:
            lines[-1].append(" " * _GAP).append_text(cell)
        else:
            lines += cell.wrap(console, room)
    return (Text(" " * _GAP * (2 if index else 1)) + line for index, line in enumerate(lines))
