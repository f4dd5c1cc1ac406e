"""Why a request had no answer. This is for the user: an agent that heard it would copy the hint."""

from enum import Enum
from typing import NamedTuple


class Rule(Enum):
    """What stopped a match, with the sentence that says so."""

    NEVER_RECORDED = "no call to it was recorded"
    OTHER_ARGUMENTS = "the nearest recorded call{}"
    WRITE_NOT_MADE = "it was recorded only after a call to `{}` that this run has not made"
    WRITE_NOT_RECORDED = "it was not recorded after this run's call to `{}`"
    OTHER_ORDER = "it was recorded after the same writes in another order"
    TOO_FAR_APART = "this run's writes are too far from those of any recording"
    AMBIGUOUS = "it was recorded with several answers, and nothing says which holds here"
    OTHER_WORLD = "it was recorded only with other data than this run has been shown"
    NOT_MADE_UP = "the text that differs is taken from somewhere, so other words are another request"
    NOT_THE_PRESENT = "the time that differs is not the present, so it was chosen"
    DEPENDS_ON_WORDING = "the recorded answer depends on the wording of `{}`, which differs"
    OTHER_REPLY = "the server's question was not answered as in any recording"
    NO_STAND_IN = "no stand-in satisfies its output schema"
    UNMAPPED = "the change to {} cannot be mapped onto the recordings"
    SERVER_FAILED = "it was not recorded, and the server could not answer it: {}"


class Miss(NamedTuple):
    rule: Rule
    subject: str = ""
    arguments: tuple[str, ...] = ()  # those that differ from the nearest recorded call

    def __str__(self) -> str:
        return self.rule.value.format(self.subject)
