"""Values to serve where only a shape was kept. They obey the output schema, and map back when they return."""

import contextlib
import json
import math
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from random import Random
from typing import Any

from drifter.base.values import Json
from drifter.trace import digest
from drifter.trace.digest import Key
from drifter.trace.model import GET_PROMPT, READ_RESOURCE, Call, text_result
from drifter.trace.schema import MAX_DEPTH, alternatives, properties, required
from drifter.trace.validate import Validator

_TYPES = {digest.INTEGER: ("integer", "number"), digest.FRACTION: ("number",), digest.BOOLEAN: ("boolean",)}
_FORMATS = {"email": "{}@example.com", "uri": "https://example.com/{}", "url": "https://example.com/{}"}
_NOT_KEPT = "(This content was not recorded.)"


@cache
def _guessable(key: Key) -> dict[str, Any]:
    """With the key, the commonest values can be recognised, and are then served as they really were."""
    return {key.token(value): value for value in (True, False, "", *range(-1, 1001))}


class StandIns:
    """One run's stand-ins."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self.known: dict[str, Any] = {}  # real values, which the agent has sent itself
        self.originals: dict[str, str] = {}  # the token of a stand-in, and the token that it stands for
        self._made: dict[str, Any] = {}

    def is_stand_in(self, value: Any) -> bool:
        return (
            bool(self.originals) and isinstance(value, str | int | float) and self._key.token(value) in self.originals
        )

    def map_back(self, shape: Any) -> Any:
        if isinstance(shape, dict):
            return {key: self.map_back(item) for key, item in shape.items()}
        return [self.map_back(item) for item in shape] if isinstance(shape, list) else self.originals.get(shape, shape)

    def arguments(self, shape: Json, schema: Json) -> Json:
        """A request that has this shape, under its real parameter names."""
        found: Json = self._value(shape, schema, schema, 0, fill=False)
        return found

    def result(self, call: Call, arguments: Json, schema: Json | None) -> Json | None:
        """None if no stand-in would satisfy the schema."""
        if call.outcome == "error":
            return text_result("The tool reported an error. Its text was not recorded.", error=True)
        if call.method == READ_RESOURCE:
            return {"contents": [{"uri": arguments["uri"], "text": _NOT_KEPT}]}
        if call.method == GET_PROMPT:
            return {"messages": [{"role": "user", "content": {"type": "text", "text": _NOT_KEPT}}]}
        shape, result = call.result or {}, dict[str, Any]()
        if "structuredContent" in shape or schema:
            root = schema or {}
            result["structuredContent"] = self._value(shape.get("structuredContent", {}), root, root, 0)
            if schema and not Validator.of(schema).accepts(result["structuredContent"]):
                return None
        blocks = [self._block(block, result.get("structuredContent")) for block in shape.get("content", [])]
        return {"content": blocks} | result

    def _block(self, block: Json, structured: Any) -> Json:
        if "uri" in block:
            uri = self._value(block["uri"], {"format": "uri"}, {}, 0)
            return {"type": "resource_link", "uri": str(uri), "name": "resource"}
        if "json" in block or "structured" in block:
            inner = self._value(block["json"], {}, {}, 0) if "json" in block else structured
            return {"type": "text", "text": json.dumps(inner)}
        return {"type": "text", "text": str(self._value(block["text"], {}, {}, 0)) if "text" in block else _NOT_KEPT}

    def _value(self, shape: Any, schema: Any, root: Json, depth: int, *, fill: bool = True) -> Any:
        if shape is None:
            return None
        forms = sorted(alternatives(root, schema) if schema else [{}], key=lambda form: -self._fit(shape, form))
        form = forms[0] if forms else {}
        if isinstance(shape, dict):
            declared = properties(form)
            names = {self._key.name(name): name for name in declared} if any(k[:1] == "#" for k in shape) else {}
            made = {}
            for key, item in shape.items():
                name = names.get(key) or (f"key_{key[1:9]}" if key[:1] == "#" else key)
                inner = declared.get(name, form.get("additionalProperties"))
                made[name] = self._value(item, inner, root, depth + 1, fill=fill)
            missing = [name for name in required(form) if name not in made] if fill else []
            return made | {name: self._invented(declared.get(name), root, depth + 1, name) for name in missing}
        if isinstance(shape, list):
            leading = form.get("prefixItems") or (form["items"] if isinstance(form.get("items"), list) else [])
            schemas = leading + [form.get("items")] * max(len(shape), form.get("minItems", 0))
            items = [
                self._value(item, one, root, depth + 1, fill=fill) for item, one in zip(shape, schemas, strict=False)
            ]
            wanted = range(len(items), min(form.get("minItems", 0), 10_000) if fill else 0)
            return items + [self._invented(schemas[n], root, depth + 1, str(n)) for n in wanted]
        return self._scalar(shape, form)

    def _fit(self, shape: Any, form: Json) -> int:
        """How well a branch of a union suits a shape."""
        if isinstance(shape, dict):
            declared = properties(form)
            tags = [self._fit(shape[name], declared[name]) for name in shape if isinstance(declared.get(name), dict)]
            fits = form.get("type", "object") == "object" and min(tags, default=0) >= 0
            return 1 + sum(tags) - len(set(required(form)) - shape.keys()) if fits else -1000
        if isinstance(shape, list) or shape is None:
            return 0 if form.get("type", "array") == "array" or shape is None else -1
        if allowed := _allowed(form):
            return 2 if any(value is not None and self._key.token(value) == shape for value in allowed) else -1
        kinds = form.get("type") or _TYPES.get(shape[0], ("string",))
        return 1 if any(kind in kinds for kind in _TYPES.get(shape[0], ("string",))) else -1

    def _invented(self, schema: Any, root: Json, depth: int, salt: str) -> Any:
        """Something that the schema requires and the shape, being bounded, left out."""
        form = (alternatives(root, schema or {}) or [{}])[0]
        if (kind := form.get("type")) == "null" or depth > 3 * MAX_DEPTH:
            return None
        letter = next((letter for letter, kinds in _TYPES.items() if kind == kinds[0]), digest.TEXT)
        shape: Any = {} if kind == "object" else [] if kind == "array" else letter + self._key.digest(f"{salt}/{depth}")
        return self._value(shape, form, root, depth)

    def _scalar(self, token: str, form: Json) -> Any:
        for table in (self.known, _guessable(self._key)):
            if token in table:
                return table[token]
        if allowed := _allowed(form):
            return next(
                (value for value in allowed if value is not None and self._key.token(value) == token), allowed[0]
            )
        if token not in self._made or (form and not Validator.of(_own_rules(form)).accepts(self._made[token])):
            for attempt, value in enumerate(_candidates(token, form)):
                mine = self._key.token(value)
                if attempt > 50 or (
                    mine not in _guessable(self._key) and self.originals.setdefault(mine, token) == token
                ):
                    self._made[token] = value
                    break
        return self._made[token]


def _allowed(form: Json) -> list[Any]:
    return [form["const"]] if "const" in form else form.get("enum") or []


def _own_rules(form: Json) -> Json:
    return {key: value for key, value in form.items() if key.startswith(("min", "max", "exclusive", "pattern", "mult"))}


def _candidates(token: str, form: Json) -> Iterator[Any]:
    rng = Random(token)
    while True:
        if token[0] == digest.BOOLEAN:
            yield False
        elif token[0] in _TYPES:
            yield _number(rng, form, whole=token[0] == digest.INTEGER)
        else:
            yield _text(rng, token[0], form)


def _number(rng: Random, form: Json, *, whole: bool) -> float:
    """Far above everyday numbers where the bounds allow, so that it is not mistaken for one."""
    top = min(form.get("maximum", math.inf), form.get("exclusiveMaximum", math.inf))
    bottom = max(form.get("minimum", -math.inf), form.get("exclusiveMinimum", -math.inf))
    high = min(top, max(2e9, 2 * bottom))
    low = max(bottom, high / 2 if high > 0 else 2 * high - 1)
    value = low + (high - low) * rng.uniform(0.01, 0.99)
    step = form.get("multipleOf", 1 if whole else 0)
    return round(value / step) * step if step else round(value, 6)


def _text(rng: Random, kind: str, form: Json) -> str:
    format_, mark = form.get("format"), f"x{rng.getrandbits(48):012x}"
    if isinstance(pattern := form.get("pattern"), str):
        from rstr.xeger import Xeger

        # Python lacks some of JavaScript's syntax. A plain word is tried too, and the result is validated in any case.
        made = [mark, "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=12))]
        with contextlib.suppress(re.error, KeyError, ValueError):
            made = [Xeger(rng).xeger(re.sub(r"\(\?<(?=\w)", "(?P<", pattern)) for _ in range(10)] + made
        return next((text for text in made if Validator.of(_own_rules(form)).accepts(text)), mark)
    if kind == digest.TIME or format_ in ("date-time", "date"):
        moment = datetime.fromtimestamp(rng.randrange(946_684_800, 1_577_836_800), UTC)
        return f"{moment:%Y-%m-%d}" if format_ == "date" else f"{moment:%Y-%m-%dT%H:%M:%SZ}"
    if kind == digest.UUID or format_ == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    text = _FORMATS.get(str(format_), "{}").format(mark)
    return text.ljust(min(form.get("minLength", 0), 100_000), "x")[: form.get("maxLength")]
