"""Secrets whose values are known, wherever they turn up and however they are encoded."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import quote, quote_plus

from drifter.privacy import formats
from drifter.privacy.labels import is_secret_setting, looks_random

SHORTEST = 6  # replacing a shorter value wherever it occurs would damage ordinary text
_FEW = 24  # secrets, for which one search each is quicker than going through the text's words
_MOST_ENCODED = 200  # beyond so many, they are a table's column and no credentials that something else would encode
_WORD = re.compile(r"\\[nrt]|%[0-9A-F]{2}|([A-Za-z0-9]+)")
_SCHEMES = ("Bearer ", "Basic ", "Token ")


def secrets_given(settings: Mapping[str, str], command: Sequence[str] = ()) -> set[str]:
    """The values of the secret-looking variables, headers and flags that a server was given, and passwords in URLs."""
    flags = [(flag, value) for flag, value in pairwise(command) if flag.startswith("-") and "=" not in flag]
    flags += [(word.partition("=")[0], word.partition("=")[2]) for word in command]
    found = {value for name, value in [*settings.items(), *flags] if is_secret_setting(name) and value[:1] != "/"}
    found |= {value.partition(" ")[2] for value in found if value.startswith(_SCHEMES)}
    addresses = (text for text in (*settings.values(), *command) if "@" in text)
    return found | {text[start:end] for text in addresses for start, end in formats.spans(text)}


class KnownSecrets:
    """Finds any number of secrets in one pass, by the longest word of each.

    The first few are searched for one by one instead, which also finds them inside a longer word, as in base64.
    """

    def __init__(self, marks: Mapping[str, str], searched: int = 0) -> None:
        self.marks = {secret: mark for secret, mark in marks.items() if len(secret) >= SHORTEST and secret not in mark}
        self._spellings, self._searched = dict(self.marks), list[str]()
        self._places: dict[str, set[tuple[int, int]]] = {}  # for a word: where it lies in secrets of which lengths
        searched = max(searched, _FEW)
        for number, (secret, mark) in enumerate(self.marks.items()):
            spellings = {secret, *_encodings(secret)} if number < searched + _MOST_ENCODED else {secret}
            for text in spellings:
                self._spellings.setdefault(text, mark)
                longest = max(_WORD.finditer(text), key=lambda word: len(word[1] or ""), default=None)
                if number < searched or longest is None:
                    self._searched.append(text)
                else:
                    self._places.setdefault(longest[0], set()).add((longest.start(), len(text)))

    def spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        if len(text) < SHORTEST:
            return
        for secret in self._searched:
            start = text.find(secret)
            while start >= 0:
                if _stands_alone(text, start, secret):
                    yield start, start + len(secret), self._spellings[secret]
                start = text.find(secret, start + len(secret))
        if self._places and not self._places.keys().isdisjoint(_WORD.findall(text)):
            for word in _WORD.finditer(text):
                for offset, length in self._places.get(word[0], ()):
                    start = word.start() - offset
                    if start >= 0 and (mark := self._spellings.get(text[start : start + length])):
                        yield start, start + length, mark


def _stands_alone(text: str, start: int, secret: str) -> bool:
    """A password that is a word, such as `postgres`, is no part of `postgresql`."""
    if looks_random(secret) and len(secret) >= 10:
        return True
    before, after = text[max(0, start - 2) : start], text[start + len(secret) : start + len(secret) + 1]
    is_joined = before[-1:].isalnum() and before not in ("\\n", "\\t")
    return not (is_joined and secret[0].isalnum()) and not (after.isalnum() and secret[-1].isalnum())


def _encodings(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    yield from (quote(data, safe=""), quote_plus(data), json.dumps(secret)[1:-1], data.hex())
    yield base64.b64encode(data).decode()
    # Inside a longer text, such as `user:password`, it may start at any of three offsets. Its ends mix with that text.
    if len(data) >= 9:
        for offset in range(3):
            encoded = base64.b64encode(b"\0" * offset + data).decode()
            yield encoded[(0, 2, 3)[offset] : (offset + len(data)) * 4 // 3]
