"""Where each key and value stands in a JSON (with comments) or TOML file, so that an edit can leave the rest alone.

The standard library parses the file first, so this only has to find places in a valid text. The libraries that edit
TOML give no places, and cannot rename a key where it stands, which `--unwire` needs to give back the same bytes.
"""

import json
import re
import tomllib
from typing import Any

from msgspec import Struct

from drifter.base import jsonfile

type Steps = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_JSON_TOKEN = re.compile(rf"({_STRING}|[{{}}\[\],:]|[\w.+-]+)")  # in a text whose comments are blanked
_TOML_TOKEN = re.compile(
    rf"""\#[^\n]*|("{{3}}(?:\\.|.)*?"{{3,5}}|'{{3}}.*?'{{3,5}}|{_STRING}|'[^'\n]*'|[{{}}\[\],=.]"""
    r"""|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+|[+-]?\d[\w+-]*\.\d[\w+-]*|[\w:+-]+)""",
    re.DOTALL,
)


def decode(text: str, *, toml: bool) -> Any:
    """Raises ValueError."""
    return tomllib.loads(text.removeprefix("\ufeff")) if toml else jsonfile.as_clients_read(text)


class Span(Struct):
    key: slice
    value: slice
    repeats: list[slice] = []  # of a TOML key that several dotted keys or headers begin with


def locate(text: str, *, toml: bool) -> dict[Steps, Span]:
    """For a text that `decode` accepts."""
    return _Scanner(text, toml).spans


class _Scanner:
    def __init__(self, text: str, toml: bool) -> None:
        self.toml = toml
        matches = _TOML_TOKEN.finditer(text) if toml else _JSON_TOKEN.finditer(jsonfile.strict(text))
        self.tokens = [match for match in matches if match[1]]
        self.tokens.reverse()  # the next one is taken from the end
        self.spans: dict[Steps, Span] = {}
        table: Steps = ()
        while self.tokens:
            if not toml:
                self.value((), slice(0, 0))
            elif self.skip("["):
                self.skip("[")
                table, key = self.key(())
                self.mention(table, key)
                self.skip("]")
                self.skip("]")
            else:
                self.member(table)

    def skip(self, mark: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1][1] == mark
        if found:
            self.tokens.pop()
        return found

    def mention(self, steps: Steps, key: slice) -> None:
        if steps in self.spans:
            self.spans[steps].repeats.append(key)
        else:
            self.spans[steps] = Span(key, slice(key.stop, key.stop))

    def key(self, holder: Steps) -> tuple[Steps, slice]:
        names = [self.tokens.pop()]
        while self.toml and self.skip("."):
            names.append(self.tokens.pop())
        steps = tuple(self.name(token[1]) for token in names)
        for depth, token in enumerate(names[:-1], 1):
            self.mention((*holder, *steps[:depth]), slice(*token.span()))
        return steps, slice(*names[-1].span())

    def name(self, token: str) -> str:
        return str(next(iter(tomllib.loads(f"{token} = 0"))) if self.toml else json.loads(token))

    def member(self, holder: Steps) -> None:
        steps, key = self.key(holder)
        self.tokens.pop()
        self.value((*holder, *steps), key)

    def value(self, steps: Steps, key: slice) -> None:
        first = end = self.tokens.pop()
        if first[1] in ("{", "["):
            index = 0
            while self.tokens[-1][1] not in ("}", "]"):
                if first[1] == "{":
                    self.member(steps)
                else:
                    self.value((*steps, index), key)
                self.skip(",")
                index += 1
            end = self.tokens.pop()
        self.spans[steps] = Span(key, slice(first.start(), end.end()))
