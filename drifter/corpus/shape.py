"""Shapes: a call with its structure kept, and each value in it replaced by a token."""

from collections import Counter
from typing import Any

import jiter
import msgspec
from msgspec.structs import replace

from drifter.base import embedded
from drifter.base.text import singular, words
from drifter.base.values import Json, leaves
from drifter.corpus.tokens import Key
from drifter.corpus.vocabulary import FIELD_WORDS
from drifter.privacy.labels import strength
from drifter.trace.model import Call, Manifest
from drifter.trace.normalise import Scrubber, is_path, respell, segments

MAX_VALUES = 1000
MAX_DEPTH = 20
MAX_TEXT = 1 << 16
_SORTED = msgspec.json.Encoder(order="sorted")
_BLOCK_TYPES = ("text", "image", "audio", "resource", "resource_link")


class Shaper:
    def __init__(self, key: Key, scrubber: Scrubber) -> None:
        self.key, self.scrubber = key, scrubber

    def call(self, call: Call, declared: frozenset[str] = frozenset()) -> Call:
        """The call as the corpus keeps it."""
        arguments, paths = self.arguments(self.scrubber.scrub_request(call.arguments))
        result = self.result(call.result, declared) if call.result and call.outcome == "ok" else None
        return replace(call, arguments=arguments, paths=paths, result=result, questions=[])

    def arguments(self, scrubbed: Json) -> tuple[Json, list[str]]:
        """The shape of a request and the paths that it names. Every value counts, and every key is digested."""
        paths: list[str] = []
        budget = 0

        def walk(value: Any, name: str, depth: int) -> Any:
            nonlocal budget
            budget -= 1
            if isinstance(value, str):
                if is_path(name, value):
                    paths.append("/".join(self.key.name(step)[1:9] for step in segments(value)[:MAX_DEPTH]))
                return self.key.token(respell(name, value))
            if isinstance(value, dict | list) and (len(value) > budget or depth > MAX_DEPTH):
                budget = -MAX_VALUES
            elif isinstance(value, dict):
                return {self.key.name(key): walk(item, key, depth + 1) for key, item in value.items()}
            elif isinstance(value, list):
                return [walk(item, name, depth + 1) for item in value]
            return None if value is None else self.key.token(value)

        if len(scrubbed) > MAX_VALUES:
            return {"#": self.key.token(scrubbed)}, []
        shape, whole = {}, True
        for name, value in scrubbed.items():
            budget = MAX_VALUES
            made = walk(value, name, 0)
            whole &= budget >= 0
            shape[self.key.name(name)] = made if budget >= 0 else self.key.token(value)
        return shape, paths if whole else []

    def result(self, result: Json, declared: frozenset[str]) -> Json:
        """The shape of a tool's result, up to MAX_VALUES values of its content and as many of its structured form."""
        shape: Json = {}
        structured = result.get("structuredContent")
        if structured is not None:
            shape["structuredContent"] = _Cutter(self, declared).shape(structured)
        if isinstance(content := result.get("content"), list):
            cutter = _Cutter(self, declared)
            shape["content"] = [cutter.block(block, structured) for block in content[:100] if isinstance(block, dict)]
        return shape


class _Cutter:
    def __init__(self, shaper: Shaper, declared: frozenset[str]) -> None:
        self.key, self.portable, self.declared = shaper.key, shaper.scrubber.portable, declared
        self.redactor, self.budget = shaper.scrubber.redactor, MAX_VALUES

    def block(self, block: Json, structured: Any) -> Json:
        kind, text = block.get("type"), block.get("text")
        if kind == "resource_link":
            return {"type": kind, "uri": self.shape(block.get("uri"), "uri")}
        if kind != "text" or not isinstance(text, str):
            return {"type": kind if kind in _BLOCK_TYPES else "resource"}
        inner = embedded.parse(text) if len(text) <= MAX_TEXT else _json_prefix(text)
        if inner is None:
            return {"type": "text", "text": self.shape(text)}
        return {"type": "text"} | ({"structured": True} if inner == structured else {"json": self.shape(inner)})

    def shape(self, value: Any, name: str = "", depth: int = 0, columns: frozenset[str] = frozenset()) -> Any:
        self.budget -= 1
        if isinstance(value, dict):
            made = {}
            for key, item in value.items():
                if self.budget <= 0 or depth >= MAX_DEPTH:
                    break
                plain = key in self.declared or key in columns or _names_a_field(key)
                made[key if plain and key[:1] != "#" else self.key.name(key)] = self.shape(item, key, depth + 1)
            return made
        if isinstance(value, list):
            items = value[:MAX_VALUES] if depth < MAX_DEPTH else []
            columns = _columns(items)
            return [self.shape(item, name, depth + 1, columns) for item in items if self.budget > 0]
        if isinstance(value, str):
            value = self.portable(value[:MAX_TEXT])
            # A secret gets the mark that it has in a request, so that it can flow into one.
            value = (
                next(iter(self.redactor.request({name: value}).values())) if strength(name) else respell(name, value)
            )
        return None if value is None else self.key.token(value)


def _json_prefix(text: str) -> Any:
    if not text[:40].lstrip().startswith(("{", "[")):
        return None
    try:
        return jiter.from_json(text[:MAX_TEXT].encode(), partial_mode=True)
    except ValueError:
        return None


def _names_a_field(key: str) -> bool:
    if not (key.isascii() and len(key) <= 40 and key.lstrip("$@").replace("-", "_").isidentifier()):
        return False
    return all(word in FIELD_WORDS or singular(word) in FIELD_WORDS for word in words(key))


def _columns(rows: list[Any]) -> frozenset[str]:
    """Lower-case keys that several rows share with a known field: columns, whatever words they use."""
    seen = Counter(key for row in rows[:3] if isinstance(row, dict) and len(row) <= 200 for key in row)
    shared = [key for key, times in seen.items() if times > 1]
    if not any(map(_names_a_field, shared)):
        return frozenset()
    return frozenset(key for key in shared if len(key) <= 30 and key[:1].islower() and key.replace("_", "").isalpha())


def declared_names(manifest: Manifest) -> frozenset[str]:
    """The property names in a manifest's schemas. The corpus holds the manifest, so these reveal nothing more."""
    paths = (path for path, _ in leaves(manifest.tools))
    return frozenset(str(path[n + 1]) for path in paths for n in range(len(path) - 1) if path[n] == "properties")


def canonical(value: Any) -> str:
    return _SORTED.encode(value).decode()
