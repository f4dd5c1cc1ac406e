"""Values to serve where only a shape was kept. They obey the output schema, and map back when they return."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, repeat
from typing import Any

from drifter.base.values import Json
from drifter.corpus.tokens import Key, Kind
from drifter.replay.invent import TYPES, candidates, obeys
from drifter.schema.keywords import allowed, listed, number, properties, required
from drifter.schema.parameters import MAX_DEPTH
from drifter.schema.references import alternatives
from drifter.schema.validate import Validator
from drifter.trace.model import GET_PROMPT, READ_RESOURCE, Call, text_result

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
        self._forms: dict[tuple[int, int], tuple[list[Json], object]] = {}  # with the schemas, so that their ids last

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

    def result(self, call: Call, arguments: Json, schema: Json) -> Json | None:
        """None if no stand-in would satisfy the schema."""
        if call.outcome == "error":
            return text_result("The tool reported an error. Its text was not recorded.", error=True)
        if call.method == READ_RESOURCE:
            return {"contents": [{"uri": arguments["uri"], "text": _NOT_KEPT}]}
        if call.method == GET_PROMPT:
            return {"messages": [{"role": "user", "content": {"type": "text", "text": _NOT_KEPT}}]}
        shape, result = call.result or {}, dict[str, Any]()
        if "structuredContent" in shape or schema:
            result["structuredContent"] = self._value(shape.get("structuredContent", {}), schema, schema, 0)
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
        """With `fill`, what the schema requires and the shape lacks is made up."""
        if shape is None:
            return None
        form = self._form(shape, schema, root)
        if isinstance(shape, dict):
            return self._object(shape, form, root, depth + 1, fill)
        return self._array(shape, form, root, depth + 1, fill) if isinstance(shape, list) else self._scalar(shape, form)

    def _form(self, shape: Any, schema: Any, root: Json) -> Json:
        """The branch of the schema that suits the shape best."""
        if not schema:
            return {}
        if (address := (id(root), id(schema))) not in self._forms:
            self._forms[address] = alternatives(root, schema) or [{}], (root, schema)
        forms = self._forms[address][0]
        return max(forms, key=lambda form: self._fit(shape, form)) if len(forms) > 1 else forms[0]

    def _object(self, shape: Json, form: Json, root: Json, depth: int, fill: bool) -> Json:
        declared, made = properties(form), {}
        names = {self._key.name(name): name for name in declared}
        for key, item in shape.items():
            name = names.get(key) or (f"key_{key[1:9]}" if key[:1] == "#" else key)
            made[name] = self._value(item, declared.get(name, form.get("additionalProperties")), root, depth, fill=fill)
        missing = [name for name in required(form) if name not in made] if fill else []
        return made | {name: self._invented(declared.get(name), root, depth, name) for name in missing}

    def _array(self, shape: list[Any], form: Json, root: Json, depth: int, fill: bool) -> list[Any]:
        leading = listed(form, "prefixItems") or listed(form, "items")
        schemas = chain(leading, repeat(form.get("items")))
        items = [self._value(item, next(schemas), root, depth, fill=fill) for item in shape]
        wanted = range(len(items), int(min(number(form, "minItems", 0), 10_000)) if fill else 0)
        return items + [self._invented(next(schemas), root, depth, str(n)) for n in wanted]

    def _fit(self, shape: Any, form: Json) -> int:
        """How well a branch of a union suits a shape."""
        if isinstance(shape, dict):
            declared = properties(form)
            tags = [self._fit(shape[name], declared[name]) for name in shape if isinstance(declared.get(name), dict)]
            fits = form.get("type", "object") == "object" and min(tags, default=0) >= 0
            return 1 + sum(tags) - len(set(required(form)) - shape.keys()) if fits else -1000
        if isinstance(shape, list) or shape is None:
            return 0 if form.get("type", "array") == "array" or shape is None else -1
        if choices := allowed(form):
            return 2 if list(self._with_token(choices, shape)) else -1
        kinds = TYPES.get(Kind.of(shape), ("string",))
        return 1 if any(kind in str(form.get("type") or kind) for kind in kinds) else -1

    def _invented(self, schema: Any, root: Json, depth: int, salt: str) -> Any:
        """Something that the schema requires and the shape, being bounded, left out."""
        form = (alternatives(root, schema or {}) or [{}])[0]
        if (kind := form.get("type")) == "null" or depth > 3 * MAX_DEPTH:
            return None
        letter = next((letter for letter, kinds in TYPES.items() if kind == kinds[0]), Kind.TEXT)
        shape: Any = letter + self._key.digest(f"{salt}/{depth}")
        if kind == "object":
            shape = {}
        elif kind == "array":
            shape = []
        return self._value(shape, form, root, depth)

    def _scalar(self, token: str, form: Json) -> Any:
        for table in (self.known, _guessable(self._key)):
            if token in table:
                return table[token]
        if choices := allowed(form):
            return next(self._with_token(choices, token), choices[0])
        if token not in self._made or not obeys(self._made[token], form):
            self._made[token] = self._new(token, form)
        return self._made[token]

    def _with_token(self, values: list[Any], token: str) -> Iterator[Any]:
        return (value for value in values if value is not None and self._key.token(value) == token)

    def _new(self, token: str, form: Json) -> Any:
        """A value that stands for no other, unless the schema leaves too few to choose from."""
        for value in islice(candidates(token, form), 52):
            mine = self._key.token(value)
            if mine not in _guessable(self._key) and self.originals.setdefault(mine, token) == token:
                break
        return value
