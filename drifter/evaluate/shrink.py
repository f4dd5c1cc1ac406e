"""Delta debugging: from a set that fails to a subset from which no one item can be taken away."""

import math
from collections.abc import Callable


def shrink[T](items: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    parts = 2
    while len(items) > 1:
        size = math.ceil(len(items) / parts)
        starts = range(0, len(items), size)
        pieces = [items[start : start + size] for start in starts]
        # Of two pieces, each is the other's rest.
        rests = [items[:start] + items[start + size :] for start in starts if len(pieces) > 2]
        if piece := next(filter(fails, pieces), None):
            items, parts = piece, 2
        elif rest := next(filter(fails, rests), None):
            items, parts = rest, max(parts - 1, 2)
        elif size == 1:
            break
        else:
            parts *= 2
    return items
