"""A request: a call in the form that matching uses, whether it was recorded with contents, as a shape, or just came in.

Each value is a token, so that a fixture and the corpus are matched by one mechanism. Two keys are made from them:

    call       send_email(to="ada", body="Sorry for the wait", priority="normal")     where "normal" is the default
    key        send_email {to: s41, body: w7c}      equal for every spelling of this request
    loose key  send_email {to: s41, body: *}        equal also when what an agent makes up afresh differs
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from drifter.base.text import words
from drifter.base.values import Json, leaves
from drifter.classify import names, statements
from drifter.classify.risk import Class
from drifter.corpus.shape import Shaper, canonical
from drifter.corpus.tokens import Kind
from drifter.replay import roles
from drifter.schema.keywords import input_schema
from drifter.schema.parameters import Parameter, Path
from drifter.trace.model import CALL
from drifter.trace.run import Role

_NO_DEFAULT = object()


class Address(NamedTuple):
    server: str
    method: str
    name: str


class Known(Struct):
    """What is known about a tool besides its definition."""

    kind: Class
    scratch: bool = False
    ignored: Collection[str] = ()  # dotted paths
    chosen: Mapping[str, Role] = {}  # by the user, for dotted paths
    varying: Mapping[Path, Role] = {}  # as the recordings show
    moments: Mapping[Path, Role] = {}
    reads_statements: bool = True  # shapes cannot show that a statement only reads, so with them none may


class MadeUp(NamedTuple):
    role: Role
    token: str
    path: Path


class Field:
    """A parameter as shapes know it: by digested name, and with its default as a shape."""

    def __init__(self, reader: "Reader", parameter: Parameter, siblings: list[str]) -> None:
        self._reader, self.parameter = reader, parameter
        self.default: object = _NO_DEFAULT
        self.role: Role = "exact"
        if parameter.path:
            self.role = reader.role_of(parameter, siblings)
            if parameter.has_default:
                (self.default,) = reader.shaper.arguments({parameter.name: parameter.get("default")})[0].values()

    @cached_property
    def children(self) -> dict[str, "Field"]:
        digest, inner = self._reader.shaper.key.name, self.parameter.children
        return {digest(name): Field(self._reader, child, list(inner)) for name, child in inner.items()}


class Reader:
    """Turns one tool's calls into requests."""

    def __init__(self, shaper: Shaper, address: Address, tool: Json, known: Known) -> None:
        self.shaper, self.known, self.kind = shaper, known, known.kind
        self.server, self.method, self.name = address
        self.prefix = canonical(address)
        self.runs_code = self.method == CALL and names.runs_code(self.name)
        self.subjects = names.subjects(self.name) if self.method == CALL else frozenset()
        # Whether the tool can be trusted to act on nothing but the paths that it is given.
        self.is_bounded = self.kind.risk != "unknown" and not self.runs_code and names.WIDE.isdisjoint(words(self.name))
        self._varies = self.kind.risk in ("write", "destructive") and roles.may_vary(self.name)
        self.root = Field(self, Parameter.of(input_schema(tool)), [])
        self._ignored = [[shaper.key.name(step) for step in path.split(".")] for path in known.ignored]
        schema = canonical(input_schema(tool)).lower()
        self._may_drop = '"default":' in schema or "readable" in schema or known.scratch or bool(known.chosen)

    def role_of(self, parameter: Parameter, siblings: list[str]) -> Role:
        if chosen := self.known.chosen.get(".".join(parameter.path)):
            return chosen
        if self.known.scratch and parameter.types <= {"string"}:
            return "label"
        by_name = roles.role_by_name(parameter, siblings, self.name, varies=self._varies)
        if not self._varies or by_name == "nonce":
            return by_name
        return self.known.varying.get(parameter.path) or self.known.moments.get(parameter.path) or by_name

    def read(self, shape: Json, paths: list[str], values: Json | None) -> "Request":
        plain = _without_needless(shape, self.root) if self._may_drop else shape
        for path in self._ignored:
            plain = _without(plain, path)
        key = self.prefix + canonical(plain)
        request = Request(self, shape, plain, key, key, [], paths, values, writes=self.kind.risk != "read")
        if request.writes and self.runs_code and self.known.reads_statements and only_selects(values):
            request.writes = False
        if request.writes and (self._varies or self.known.chosen):
            has_prose = values is None or bool(self.known.chosen) or not roles.writes_data(values)
            loose = _blanked(plain, self.root, request.made_up, has_prose)
            if request.made_up:
                request.loose_key = self.prefix + canonical(loose)
        return request


def only_selects(values: Json | None) -> bool:
    code = [value for name, value in (values or {}).items() if names.last_word(name) in names.CODE]
    return bool(code) and all(isinstance(text, str) and statements.only_reads(text) for text in code)


def _without_needless(shape: Any, field: Field) -> Any:
    """Labels, and defaults that were written out."""
    if isinstance(shape, list):
        return [_without_needless(item, field) for item in shape]
    if not isinstance(shape, dict):
        return shape
    kept = {}
    for key, item in shape.items():
        if (child := field.children.get(key)) is None:
            kept[key] = item
        elif item != child.default and child.role != "label":
            kept[key] = _without_needless(item, child)
    return kept


def _without(shape: Any, path: list[str]) -> Any:
    if isinstance(shape, list):
        return [_without(item, path) for item in shape]
    if not isinstance(shape, dict) or path[0] not in shape:
        return shape
    rest = {key: item for key, item in shape.items() if key != path[0]}
    if len(path) > 1:
        rest[path[0]] = _without(shape[path[0]], path[1:])
    return rest


def _blanked(shape: Any, field: Field, made_up: list[MadeUp], has_prose: bool) -> Any:
    """The shape with `*` for each made-up value. Those are added to `made_up`, in an order that keys do not change."""
    if isinstance(shape, list):
        return [_blanked(item, field, made_up, has_prose) for item in shape]
    if isinstance(shape, dict):
        known = field.children
        return shape | {
            key: _blanked(shape[key], known[key], made_up, has_prose) for key in sorted(shape) if key in known
        }
    if shape is None or not _fits_role(Kind.of(shape), field.role, has_prose):
        return shape
    made_up.append(MadeUp(field.role, shape, field.parameter.path))
    return "*"


def _fits_role(kind: Kind, role: Role, has_prose: bool) -> bool:
    if role == "prose":
        return has_prose and kind == Kind.PROSE
    if role == "time":
        return kind in (Kind.TIME, Kind.INTEGER)
    return role in roles.MADE_UP


class Request(Struct, dict=True):
    reader: Reader
    shape: Json
    plain: Json  # the shape without defaults, labels and ignored arguments
    key: str
    loose_key: str
    made_up: list[MadeUp]
    paths: list[str]
    values: Json | None  # scrubbed, where the contents are known
    writes: bool

    @cached_property
    def tokens(self) -> frozenset[str]:
        """Of the values that could name something."""
        found = {token for _, token in leaves(self.plain) if isinstance(token, str) and Kind.of(token) != Kind.BOOLEAN}
        return frozenset(found - {made_up.token for made_up in self.made_up})

    @cached_property
    def id_tokens(self) -> frozenset[str]:
        return frozenset(token for _, token, field in self._leaves(self.plain) if field and field.role == "id")

    @cached_property
    def value_of(self) -> dict[str, Any]:
        """The value behind each token, where the contents are known."""
        token = self.reader.shaper.key.token
        return {token(value): value for _, value in leaves(self.values or {}) if isinstance(value, str | int | float)}

    def labels(self) -> dict[str, str]:
        found = (leaf for leaf in self._leaves(self.shape) if leaf[2] and leaf[2].role == "label")
        return {path: str(self.value_of.get(token, "")) for path, token, _ in found}

    def targets(self) -> tuple[dict[str, str], dict[str, Role]]:
        """The token of each value by its dotted path, and the role of each that is not exact."""
        tokens, found = {}, dict[str, Role]()
        made_up = {one.token for one in self.made_up}
        for path, token, field in self._leaves(self.plain):
            tokens[path] = token
            if field and field.role != "exact" and (field.role not in roles.MADE_UP or token in made_up):
                found[path] = field.role
        return tokens, found

    def _leaves(self, shape: Json) -> Iterator[tuple[str, str, Field | None]]:
        for steps, token in leaves(shape):
            field: Field | None = self.reader.root
            path = []
            for step in steps:
                if isinstance(step, str):
                    field = field.children.get(step) if field else None
                    step = field.parameter.name if field else self._undeclared.get(step, step)
                path.append(str(step))
            if path:
                yield ".".join(path), str(token), field

    @cached_property
    def _undeclared(self) -> dict[str, str]:
        keys = (step for steps, _ in leaves(self.values or {}) for step in steps if isinstance(step, str))
        return {self.reader.shaper.key.name(key): key for key in keys}
