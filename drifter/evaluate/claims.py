"""A yes or a no that is given in other words: "It is not on hold" says what "No, it is not on hold" does."""

import re
from typing import NamedTuple

from drifter.evaluate.facts import sentences
from drifter.evaluate.mentions import ASIDE, Text, content_words

_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b", re.IGNORECASE)
_HEDGE = re.compile(r"\?|\b(?:if|whether|may|might|maybe|perhaps|unclear)\b", re.IGNORECASE)


class Claim(NamedTuple):
    """The sentence that a recorded answer begins with, after its yes or no."""

    verdict: str
    words: frozenset[str]
    negations: int


def claim_of(text: Text) -> Claim | None:
    verdict = _verdict_of(text)
    if not verdict:
        return None
    rest = Text(text.plain.partition(verdict)[2].lstrip(",.:;!\u2013\u2014- \n"))
    claim = _claim(verdict, sentences(rest)[0])
    return claim if claim.words else None


def with_its_verdict(text: Text, claims: tuple[Claim, ...]) -> Text:
    """If it has none, and begins with just what a recorded claim says, it gets that claim's yes or no."""
    first = sentences(text)[0]
    if _verdict_of(text) or _HEDGE.search(first):
        return text
    for recorded in claims:
        if recorded == _claim(recorded.verdict, first):
            return Text(f"{recorded.verdict}, {text.plain}")
    return text


def _verdict_of(text: Text) -> str:
    return next((mention.text for mention in text.values[:1] if mention.kind == "verdict"), "")


def _claim(verdict: str, sentence: str) -> Claim:
    plain, negations = _NEGATION.subn("", ASIDE.sub("", sentence))
    return Claim(verdict, frozenset(content_words([plain])), negations)
