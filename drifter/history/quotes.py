"""From a row of the store, which holds no text, back to its turn and to its words in the transcript."""

import os
from functools import cache

from drifter.base.text import clip
from drifter.history.rows import short
from drifter.history.store import Store
from drifter.history.tally import error_line
from drifter.history.transcripts.turns import Use, knowing, read_turns
from drifter.privacy.known import secrets_given
from drifter.privacy.redactor import Redactor

_GONE = "(the transcript is gone)"


def own_redactor() -> Redactor:
    return Redactor(secrets_given(os.environ))


class Quotes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read = cache(self._uses_in)
        self._prompts = cache(self._prompts_in)

    def turn_at(self, session: str, time: float) -> str | None:
        """As `--turn` takes it."""
        begun = [name for start, name in self._prompts(session) if start <= time]
        return short(begun[-1].removesuffix("/prompt")) if begun else None

    def error_of(self, call: str) -> str:
        use, redactor = self._use(call)
        return clip(error_line(redactor.value(use.content)), 120) if use else _GONE

    def command_of(self, call: str) -> str:
        """Or else the script that it wrote, or its arguments."""
        use, redactor = self._use(call)
        if not use:
            return _GONE
        given = redactor.value(use.input)
        return clip(" ".join(str(given.get("command") or given.get("content") or given).split()), 120)

    def _use(self, call: str) -> tuple[Use | None, Redactor]:
        uses, redactor = self._read(self._store.one("SELECT session FROM calls WHERE id = :id", id=call))
        return uses.get(call), redactor

    def _uses_in(self, session: str) -> tuple[dict[str, Use], Redactor]:
        turns = read_turns(self._store.paths_of(session))
        return {use.id: use for turn in turns for use in turn.uses}, knowing(turns, own_redactor())

    def _prompts_in(self, session: str) -> list[tuple[float, str]]:
        query = "SELECT time, id FROM events WHERE session = :session AND kind = 'prompt' ORDER BY time"
        return self._store.rows(query, session=session)
