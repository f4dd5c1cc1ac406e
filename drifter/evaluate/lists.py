"""Which of a text's mentions are items of one list: in a sentence, under bullets, or down a table."""

import re
from collections.abc import Iterator
from itertools import pairwise

from drifter.evaluate.mentions import ASIDE, Mention, Text

_JOINS_IN_A_LINE = re.compile(r"[ ]*(?:,|,? ?(?:and|&))[ ]+")
_STARTS_THE_NEXT_ITEM = re.compile(r"[^\n]*\n[ ]*(?:(?:[-+•]|\d{1,3}[.)])[ ]+|\|[ ]*)")


def lists_of(mentions: list[Mention], text: Text) -> Iterator[list[Mention]]:
    """`mentions` are in the text's order. One that stands alone is a list of one."""
    items = mentions[:1]
    for earlier, later in pairwise(mentions):
        between = ASIDE.sub("", text.plain[earlier.end : later.start])
        if not (_JOINS_IN_A_LINE.fullmatch(between) or _STARTS_THE_NEXT_ITEM.fullmatch(between)):
            yield items
            items = []
        items.append(later)
    yield items
