"""A column of secrets in a table of text: CSV and its relatives, Markdown, aligned output and SQL's INSERT."""

import re
from collections.abc import Iterator

from drifter.privacy.labels import Strength, is_secret
from drifter.privacy.syntax import Rate, Span

_LONGEST_HEADER = 4000
_CELLS = {
    **{mark: re.compile(rf'[ ]*+(?:"((?:[^"]|"")*+)"|([^{mark}\r\n]*+))[ ]*+{mark}?') for mark in (",", ";", "\t")},
    "|": re.compile(r"[ ]*+`?(?:()(?!)|([^|\r\n`]*+))`?[ ]*+\|?"),
    "  ": re.compile(r"[ ]*+(?:()(?!)|((?:[^ \r\n]| (?=[^ \r\n]))*+))[ ]*+"),
}
_NAME = re.compile(r"[*\ufeff]*[\w .#/()-]{0,40}\**")
_RULE = re.compile(r"[-+|=: \r]*+(?:\n|$)")
_INSERT = re.compile(r"\(([\w\s,\"`-]{3,2000})\)\s{0,20}values\s{0,20}(?=\()", re.IGNORECASE)
_LITERAL = re.compile(r"""\s*+(?:'((?:[^']|'')*+)'|"([^"]*+)"|(?:[^,()'"]|\([^()]{0,200}\))*+)\s*+([,)])""")
_NEXT_ROW = re.compile(r"\s*+,\s*+(?=\()")
type Columns = dict[int, tuple[str, Strength]]


def spans(text: str, lower: str, telltales: re.Pattern[str], rate: Rate) -> Iterator[Span]:
    if "values" in lower:
        for insert in _INSERT.finditer(text):
            if columns := secret_columns([name.strip(' \n"`') for name in insert[1].split(",")], rate):
                yield from _inserted(text, insert.end(), columns)
    if "\n" not in text:
        return
    position = 0
    while telltale := telltales.search(lower, position):
        start = text.rfind("\n", max(0, telltale.start() - _LONGEST_HEADER), telltale.start()) + 1
        end = text.find("\n", telltale.end())
        if end < 0:
            return
        position = end + 1
        if end - start <= _LONGEST_HEADER:
            found = list(_under_header(text, start, end, rate))
            position = max([position, *(stop for _, stop in found)])
            yield from found


def secret_columns(names: list[str], rate: Rate) -> Columns:
    return {index: (name, strength) for index, name in enumerate(names) if (strength := rate(name, False))}


def _under_header(text: str, start: int, end: int, rate: Rate) -> Iterator[Span]:
    header = text[start:end].strip()
    mark = next((mark for mark in ("|", "\t", ",", ";", "  ") if mark in header), None)
    if mark is None or (mark in ",;" and header.endswith(mark)):  # a list of arguments in source code
        return
    names = [text[first:last] for first, last in _row(text, start, mark)[0]]
    if not all(_NAME.fullmatch(name) and name.count(" ") < 4 for name in names):
        return
    if not (columns := secret_columns(names, rate)):
        return
    position = end + 1
    while position < len(text):
        if mark in ("|", "  ") and (rule := _RULE.match(text, position)) and rule[0].strip():
            position = rule.end()
            continue
        cells, position = _row(text, position, mark)
        if len(cells) != len(names):
            return
        for index, (name, strength) in columns.items():
            if is_secret(name, text[slice(*cells[index])], strength):
                yield cells[index]


def _row(text: str, position: int, mark: str) -> tuple[list[Span], int]:
    """The cells of the row that starts here, and where the next one does."""
    cells = []
    while True:
        cell = _CELLS[mark].match(text, position)
        assert cell and cell.lastindex
        first = cell.start(cell.lastindex)
        cells.append((first, first + len(cell[cell.lastindex].rstrip())))
        is_last = not cell[0].endswith(mark) or (mark == "  " and text[cell.end() : cell.end() + 1] in "\r\n")
        position = cell.end()
        if is_last:
            return cells, (text.find("\n", position) + 1 or len(text))


def _inserted(text: str, position: int, columns: Columns) -> Iterator[Span]:
    index, position = 0, position + 1
    while literal := _LITERAL.match(text, position):
        group = 1 if literal[1] is not None else 2
        if index in columns and literal[group] and is_secret(columns[index][0], literal[group], columns[index][1]):
            yield literal.span(group)
        index, position = index + 1, literal.end()
        if literal[3] == ")":
            if (following := _NEXT_ROW.match(text, position)) is None:
                return
            index, position = 0, following.end() + 1
