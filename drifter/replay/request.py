"""A request in the form that matching uses, whether it was recorded with contents, as a shape, or has just come in."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from drifter.base.text import singular, word_set, words
from drifter.base.values import Json, leaves
from drifter.replay import fresh
from drifter.trace.digest import BOOLEAN, INTEGER, PROSE, TIME
from drifter.trace.model import CALL
from drifter.trace.risk import Class, runs_code, subjects
from drifter.trace.schema import Parameter, Path, input_schema
from drifter.trace.shape import Shaper, canonical

_ID_WORDS = word_set("id uuid number key name slug sku")
_SIDE_EFFECTS = word_set("default primary active current select switch merge all checkout")


class _Node:
    """A parameter as shapes know it: children by digested name, and its default as a shape."""

    def __init__(self, rules: "Rules", parameter: Parameter) -> None:
        self.rules, self.parameter = rules, parameter
        self.default: object = self
        self.role = None
        if parameter.path:
            if parameter.has_default:
                (self.default,) = rules.shaper.arguments({parameter.name: parameter.get("default")})[0].values()
            if rules.may_vary:
                self.role = rules.learned.get(parameter.path) or fresh.role_of(parameter, rules.name)

    @cached_property
    def children(self) -> dict[str, "_Node"]:
        name = self.rules.shaper.key.name
        return {name(key): _Node(self.rules, child) for key, child in self.parameter.children.items()}


class Rules:
    """How one tool's requests are read."""

    def __init__(
        self,
        shaper: Shaper,
        address: tuple[str, str, str],
        tool: Json,
        kind: Class,
        ignored: Collection[str],
        learned: Mapping[Path, str],
    ) -> None:
        self.shaper, self.learned, self.kind = shaper, learned, kind
        self.server, self.method, self.name = address
        self.prefix = canonical(address)
        self.writes = kind.risk != "read"
        self.may_vary = kind.risk in ("write", "destructive") and fresh.tool_may_vary(self.name)
        self.runs_code = self.method == CALL and runs_code(self.name)
        # Whether the tool can be trusted to act on nothing but what its arguments name.
        self.bounded = kind.risk != "unknown" and not self.runs_code and not _SIDE_EFFECTS & set(words(self.name))
        self.root = _Node(self, Parameter.of(input_schema(tool)))
        self._has_defaults = '"default":' in canonical(input_schema(tool))
        self.ignored = [[shaper.key.name(step) for step in path.split(".")] for path in ignored]
        self.id_names = {
            digest: parts
            for digest, node in self.root.children.items()
            if (parts := tuple(map(singular, words(node.parameter.name)))) and parts[-1] in _ID_WORDS
            if node.role != fresh.NONCE and [digest] not in self.ignored
        }
        self.subjects = subjects(self.name) if self.method == CALL else frozenset()

    def request(self, shape: Json, paths: list[str], values: Json | None) -> "Request":
        plain = _without_defaults(shape, self.root) if self._has_defaults else shape
        for path in self.ignored:
            plain = _without(plain, path)
        made_up: list[tuple[str, str]] = []
        key = loose_key = self.prefix + canonical(plain)
        if self.may_vary:
            prose = values is None or not fresh.writes_data(values)
            loose = _blanked(plain, self.root, made_up, prose)
            loose_key = self.prefix + canonical(loose) if made_up else key
        return Request(self, shape, plain, key, loose_key, made_up, paths, values)


def _without_defaults(shape: Any, node: _Node) -> Any:
    if isinstance(shape, list):
        return [_without_defaults(item, node) for item in shape]
    if not isinstance(shape, dict):
        return shape
    known = node.children
    return {
        key: _without_defaults(item, known[key]) if key in known else item
        for key, item in shape.items()
        if key not in known or item != known[key].default
    }


def _without(shape: Any, path: list[str]) -> Any:
    if isinstance(shape, list):
        return [_without(item, path) for item in shape]
    if not isinstance(shape, dict) or path[0] not in shape:
        return shape
    rest = {key: item for key, item in shape.items() if key != path[0]}
    return rest | {path[0]: _without(shape[path[0]], path[1:])} if path[1:] else rest


def _blanked(shape: Any, node: _Node, made_up: list[tuple[str, str]], prose: bool) -> Any:
    if isinstance(shape, list):
        return [_blanked(item, node, made_up, prose) for item in shape]
    if isinstance(shape, dict):
        known = node.children
        return {
            key: _blanked(shape[key], known[key], made_up, prose) if key in known else shape[key]
            for key in sorted(shape)
        }
    role = node.role if prose or node.role != PROSE else None
    if role and shape and (role in (fresh.NONCE, shape[0]) or (role, shape[0]) == (TIME, INTEGER)):
        made_up.append((role, shape))
        return "*"
    return shape


class Request(Struct, dict=True):
    rules: Rules
    shape: Json
    plain: Json  # the shape without defaults and ignored arguments
    key: str  # equal for two spellings of one request
    loose_key: str  # equal also when what is made up afresh differs
    made_up: list[tuple[str, str]]  # the role and token of each such value
    paths: list[str]
    values: Json | None  # scrubbed, where the contents are known

    @cached_property
    def tokens(self) -> frozenset[str]:
        found = {token for _, token in leaves(self.plain) if isinstance(token, str) and token[:1] != BOOLEAN}
        return frozenset(found - {token for _, token in self.made_up})

    @cached_property
    def ids(self) -> dict[tuple[str, ...], frozenset[str]]:
        """The tokens of each top-level identifier, by the words of its name."""
        given = {parts: self.plain[digest] for digest, parts in self.rules.id_names.items() if self.plain.get(digest)}
        return {parts: frozenset(str(token) for _, token in leaves(shape)) for parts, shape in given.items()}

    @cached_property
    def known(self) -> dict[str, Any]:
        """The value behind each token, where the contents are known."""
        token = self.rules.shaper.key.token
        return {token(value): value for _, value in leaves(self.values or None) if isinstance(value, str | int | float)}

    def targets(self) -> dict[str, str]:
        found = {}
        for path, token in leaves(self.plain or None):
            node, names = self.rules.root, []
            for step in path:
                child = node.children.get(step) if isinstance(step, str) else None
                node = child or node
                names.append(child.parameter.name if child else str(step))
            found[".".join(names)] = str(token)
        return found if self.plain else {}
