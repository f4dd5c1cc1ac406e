"""Taking the secrets out of a JSON value or a text."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from drifter.base import embedded
from drifter.base.text import singular, word_set, words
from drifter.base.values import Json, items_of
from drifter.privacy import formats, labels, marks, syntax, tables
from drifter.privacy.known import KnownSecrets, secrets_given
from drifter.privacy.labels import Strength
from drifter.privacy.marks import REDACTED
from drifter.privacy.rules import NO_RULES, Rules

# In {"name": "API_TOKEN", "value": …}, or a call that types `text` into an `element`.
_NAMING = word_set("name key label element field selector placeholder header variable parameterkey setting")
_HOLDING = word_set("value text val parametervalue secretstring")
_COLUMNS = word_set("columns cols headers header fields column_names columnnames")
_PLURALS = word_set("secret password credential token")  # under these, even a plain value is one
_OF_A_SCHEMA = ("default", "const", "example", "examples")
_MOST_REMEMBERED = 10_000


class _Label(NamedTuple):
    text: str = ""
    strength: Strength = Strength.NONE
    is_the_users: bool = False  # then all that lies under it goes


_NO_LABEL = _Label()


class Redactor:
    def __init__(self, known: Iterable[str] = (), rules: Rules = NO_RULES, found: Mapping[str, str] = {}) -> None:
        """`found` are further known values, each with its mark."""
        self._rules, self._given = rules, dict.fromkeys(known, REDACTED)
        self._known = KnownSecrets(self._given | dict(found) | self._given, searched=len(self._given))
        self._patterns = [re.compile(pattern) for pattern in rules.patterns]
        self._own_names = [f" {' '.join(map(singular, words(name)))} " for name in rules.names]
        self._label = lru_cache(maxsize=4096)(self._label_of)
        # The rows of a result repeat their keys and many of their values.
        self._clean_key = lru_cache(maxsize=4096)(self.unnamed)
        self._harmless: set[str] = set()

    @classmethod
    def for_server(cls, settings: Mapping[str, str], command: Sequence[str], rules: Rules = NO_RULES) -> "Redactor":
        """Knows the secrets that a server was given, and those that it inherits."""
        return cls(secrets_given({**os.environ, **settings}, command), rules)

    def having_read(self, results: Any, requests: Any = None) -> "Redactor":
        """One that also removes the labelled secrets of these values wherever else they turn up, as in an echo."""
        in_results, in_requests = _Pass(self, tells_apart=False), _Pass(self, tells_apart=True)
        in_results.value(results)
        in_requests.value(requests)
        if not (in_results.found or in_requests.found):
            return self
        found = self._known.marks | in_results.found
        if in_results.found and requests:  # what the agent passed on must match itself, under whatever name
            passed_on = KnownSecrets(in_results.found)
            texts = _texts(requests)
            found |= {text[a:b]: marks.mark_of(text[a:b]) for text in texts for a, b, _ in passed_on.spans(text)}
        return Redactor(self._given, self._rules, found | in_requests.found)

    def value(self, value: Any) -> Any:
        return _Pass(self, tells_apart=False).value(value)

    def request(self, value: Any) -> Any:
        """For what the agent sends or is told, in which one secret must be told from another."""
        return _Pass(self, tells_apart=True).value(value)

    def text(self, text: str) -> str:
        return _Pass(self, tells_apart=False).text(text)

    def unnamed(self, text: str) -> str:
        """Remove the secrets that are known by their value or their format alone."""
        return _replaced(text, self._unnamed_spans(text))

    def command_line(self, line: str) -> str:
        try:
            given = secrets_given({}, shlex.split(line))
        except ValueError:
            given = set()
        return Redactor([*self._given, *given], self._rules).text(line)

    def manifest(self, value: Any, name: str = "") -> Any:
        """In a schema, `password` names a parameter and not a secret, and a description may give an example."""
        if isinstance(value, list):
            return [self.manifest(item, name) for item in value]
        if isinstance(value, str):
            return _Pass(self, tells_apart=False, must_look_random=True).text(value)
        if not isinstance(value, dict):
            return value
        made = {}
        for key, item in value.items():
            if key in ("instructions", "resources", "info") and not name:
                made[key] = self.value(item)
            elif key in _OF_A_SCHEMA and isinstance(item, str) and labels.strength(name) and labels.looks_random(item):
                made[key] = REDACTED
            else:
                made[self.unnamed(key)] = self.manifest(item, key)
        return made

    def _unnamed_spans(self, text: str) -> list[tuple[int, int, str]]:
        found = [(start, end, REDACTED) for start, end in formats.spans(text)]
        if self._known.marks:
            found += self._known.spans(text)
        return found

    def _label_of(self, text: str, of_a_form: bool = False) -> _Label:
        if self._own_names:
            spaced = f" {' '.join(map(singular, words(text[-200:])))} "
            if any(name in spaced for name in self._own_names):
                return _Label(text, Strength.STRONG, is_the_users=True)
        strength = labels.strength(text, of_a_form=of_a_form)
        return _Label(text, strength) if strength else _NO_LABEL

    @cached_property
    def _telltales(self) -> re.Pattern[str]:
        own = [words(name)[-1] for name in self._rules.names if words(name)]
        return re.compile("|".join([*map(re.escape, own), syntax.TELLTALES]))


class _Pass:
    """One walk over a value. It notes the labelled secrets that it finds."""

    def __init__(self, redactor: Redactor, *, tells_apart: bool, must_look_random: bool = False) -> None:
        self._redactor, self._tells_apart, self._must_look_random = redactor, tells_apart, must_look_random
        self.found: dict[str, str] = {}

    def value(self, value: Any, label: _Label = _NO_LABEL) -> Any:
        if isinstance(value, str):
            return self._labelled(value, label) if label.strength else self.text(value)
        if isinstance(value, dict):
            return self._object(value, label)
        if isinstance(value, list):
            return self._list(value, label)
        is_a_labelled_number = type(value) in (int, float) and label.strength and not marks.is_mark(value)
        if is_a_labelled_number and (
            label.is_the_users or (abs(value) >= 100 and labels.holds_secret_numbers(label.text))
        ):
            self.found[str(value)] = self._mark(str(value))
            return marks.number_for(value) if self._tells_apart else marks.HIDDEN_NUMBER
        return value

    def _labelled(self, value: str, label: _Label) -> str:
        plain = self._redactor.unnamed(value)
        if marks.MARK.fullmatch(plain.rpartition(" ")[2]):
            return plain
        is_a_document = embedded.parse(value) is not None and not label.is_the_users
        if is_a_document or not ((label.is_the_users and value) or labels.is_secret(label.text, value, label.strength)):
            return self.text(value)
        scheme, _, rest = value.partition(" ")
        if scheme in ("Bearer", "Basic", "Token") and rest:
            self._mark(rest)
        return self._mark(value)

    def _object(self, value: Json, outer: _Label) -> Json:
        label_of, neighbour, columns = self._redactor._label, self._named_beside(value), self._columns_beside(value)
        made = {}
        for key, item in value.items():
            label = label_of(key)
            if neighbour.strength and key.lower() in _HOLDING:
                label = neighbour
            elif outer.strength and not label.strength:
                label = _inherited(outer, key)
            clean_key = self._redactor._clean_key(key)
            made[clean_key] = self._rows(item, columns) if columns and _are_rows(item) else self.value(item, label)
        return made

    def _named_beside(self, value: Json) -> _Label:
        if not _HOLDING.isdisjoint(map(str.lower, value)):
            for key, item in value.items():
                is_a_name = isinstance(item, str) and len(item) < 100 and key.lower() in _NAMING
                if is_a_name and (label := self._redactor._label(item, True)).strength:
                    return label
        return _NO_LABEL

    def _columns_beside(self, value: Json) -> dict[int, _Label]:
        for key, item in value.items():
            if isinstance(item, list) and key.lower() in _COLUMNS:
                return self._columns([one.get("name") if isinstance(one, dict) else one for one in item])
        return {}

    def _columns(self, names: list[Any]) -> dict[int, _Label]:
        if not all(isinstance(name, str) and len(name) < 60 for name in names):
            return {}
        return {index: label for index, name in enumerate(names) if (label := self._redactor._label(name)).strength}

    def _rows(self, rows: list[list[Any]], columns: dict[int, _Label]) -> list[list[Any]]:
        return [[self.value(cell, columns.get(index, _NO_LABEL)) for index, cell in enumerate(row)] for row in rows]

    def _list(self, items: list[Any], label: _Label) -> list[Any]:
        if len(items) > 1 and _are_rows(items) and (columns := self._columns(items[0])):
            is_a_pair = len(items[0]) == 2 and 0 in columns and not _is_a_name(items[0][1])
            if not is_a_pair:
                return [self.value(items[0]), *self._rows(items[1:], columns)]
        made, previous = [], None
        for item in items:
            own = label
            # In ["--token", "x"] and ["password", "x"] one names the next. In ["password", "email"] both are names.
            if isinstance(previous, str) and isinstance(item, str) and len(previous) < 40 and " " not in previous:
                is_a_flag = previous.startswith("--") and "=" not in previous and not item.startswith("-")
                if is_a_flag or (len(items) == 2 and not _is_a_name(item)):
                    own = max(label, self._redactor._label(previous), key=lambda one: one.strength)
            made.append(self.value(item, own))
            previous = item
        return made

    def text(self, text: str) -> str:
        harmless = self._redactor._harmless
        if text in harmless:
            return text
        clean = self._searched(text)
        if clean is text and len(text) < 100 and len(harmless) < _MOST_REMEMBERED and not self._must_look_random:
            harmless.add(text)
        return clean

    def _searched(self, text: str) -> str:
        redactor = self._redactor
        if len(text) > 4 and text.lstrip()[:1] in ("{", "[") and (rewritten := embedded.rewrite(text, self.value)):
            return rewritten
        spans = redactor._unnamed_spans(text)
        found = [match.span() for pattern in redactor._patterns for match in pattern.finditer(text) if match[0]]
        # Lower case can have another length, which would put the spans out.
        lower = (
            text.lower() if text.isascii() else "".join(one if len(one.lower()) > 1 else one.lower() for one in text)
        )
        if len(text) > 5 and redactor._telltales.search(lower):
            for finder in (syntax.spans, tables.spans):
                found += finder(text, lower, redactor._telltales, self._strength)
        for start, end in found:
            secret = text[start:end]
            is_due = not self._must_look_random or labels.looks_random(secret)
            if is_due and not marks.MARK.search(secret) and redactor.unnamed(secret) == secret:
                spans.append((start, end, self._mark(secret)))
            elif is_due and not marks.MARK.fullmatch(secret):
                spans.append((start, end, self._known_mark(secret)))
        return _replaced(text, spans)

    def _known_mark(self, secret: str) -> str:
        """A labelled value that is known, or holds something that is, keeps the mark that it has everywhere else."""
        plain = self._redactor.unnamed(secret)
        return plain if marks.MARK.fullmatch(plain) else REDACTED

    def _strength(self, label: str, of_a_form: bool) -> Strength:
        return self._redactor._label(label, of_a_form).strength

    def _mark(self, secret: str) -> str:
        self.found[secret] = marks.mark_of(secret) if self._tells_apart else REDACTED
        return self.found[secret]


def _inherited(outer: _Label, key: str) -> _Label:
    """What lies inside `tokens` or `authorization` is secret unless its own key says what else it is."""
    if outer.is_the_users:
        return outer
    parts = words(key)
    if parts and singular(parts[-1]) in labels.DESCRIBING:
        return _NO_LABEL
    holds_only_secrets = not _PLURALS.isdisjoint(map(singular, words(outer.text)[-1:])) or key.lower() in _HOLDING
    return _Label(outer.text, outer.strength if holds_only_secrets else Strength.WEAK)


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, list) for row in value)


def _is_a_name(value: Any) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= 20
        and value.replace("_", "").isalpha()
        and not labels.looks_random(value)
    )


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for _, item in items_of(value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _replaced(text: str, spans: list[tuple[int, int, str]]) -> str:
    """Of two spans that overlap, the earlier or longer one gives the mark, and both go."""
    if not spans:
        return text
    pieces, done = [], 0
    for start, end, mark in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return "".join(pieces) + text[done:]
