"""Which part of the history a command is about."""

from typing import NamedTuple

from drifter.history.days import NEVER

WITHIN = "day >= :since AND day < :until AND :client IN (client, '')"


class Selection(NamedTuple):
    since: str = ""
    until: str = NEVER
    client: str = ""
    project: str = ""  # a part of its path
    session: str = ""  # the start of its id

    @property
    def values(self) -> dict[str, object]:
        return dict(self._asdict())
