"""The user's own rules for secrets. Light enough for `observe` to load before it forwards."""

from typing import NamedTuple


class Rules(NamedTuple):
    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()


NO_RULES = Rules()
