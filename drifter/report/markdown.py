"""A document as GitHub Markdown, in which users' and servers' text can form no link, mention or markup."""

import re
from collections.abc import Iterator, Sequence

from drifter.base.text import printable
from drifter.report.document import Block, Chart, Diff, Fold, Heading, Line, Table, spans, sparkline

_ACTIVE = re.compile(r"[\\*\[\]<>|~&!$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]")


def _inline(line: Line, *, in_table: bool = False) -> str:
    pieces = []
    for piece, code in spans(line.text):
        if code:
            pieces.append("`" + (piece.replace("\\|", "\\ |").replace("|", "\\|") if in_table else piece) + "`")
        else:
            # GitHub finds mentions and addresses after it has read escapes, so these two need a joiner instead.
            pieces.append(_ACTIVE.sub(lambda m: m[0] + "&#8288;" if m[0] in "@#" and m.start() else "\\" + m[0], piece))
    text = "".join(pieces).strip().replace("\\@", "@&#8288;")
    return f"**{text}**" if line.strong and text else text


def _row(cells: Sequence[Line]) -> str:
    return "| " + " | ".join(_inline(cell, in_table=True) for cell in cells) + " |"


def _parts(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Line():
                yield _inline(block)
            case Heading():
                yield "### " + _inline(Line(block.text))
            case Table() if block.rows:
                rule = "|" + "|".join("--:" if n in block.numbers else "---" for n in range(len(block.headers))) + "|"
                yield "\n".join([_row([Line(header) for header in block.headers]), rule, *map(_row, block.cells)])
            case Diff() if block.lines:
                body = printable("\n".join(block.lines))
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
                yield f"{fence}diff\n{body}\n{fence}"
            case Chart():
                yield from (_inline(Line(f"`{sparkline(values)}` {name}")) for name, values in block.series.items())
            case Fold() if block.open:
                yield from ("<details><summary>Details</summary>", *_parts(block.blocks), "</details>")


def markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, _parts(blocks))) + "\n"
