import json
from itertools import permutations

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.library_server import TOOLS

from drifter.base.errors import UsageError
from drifter.base.values import copied, leaves
from drifter.mutate.change import Change, StoredChange
from drifter.mutate.diff import diff
from drifter.mutate.operators import BUILT_IN, mutate
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.schema.references import resolve
from drifter.schema.validate import Validator
from drifter.trace.model import Call, text_result
from drifter.trace.tool import Tool

NAMES = st.sampled_from(
    ["path", "id", "userName", "max_items", "type", "properties", "a.b", "options", "action", "größe"]
)
SCALARS = [
    ({"type": "string", "description": "The text."}, st.text(max_size=3)),
    ({"type": "integer", "default": 3}, st.integers(-5, 500)),
    ({"type": "number"}, st.sampled_from([1, 2.5])),
    ({"type": "boolean"}, st.booleans()),
    ({"type": "string", "enum": ["x", "y", "z"]}, st.sampled_from("xyz")),
]


@st.composite
def schema_and_value(draw, definitions, depth, kinds=("scalar", "object", "array", "union", "new", "shared")):
    kind = draw(st.sampled_from(kinds if depth < 3 else kinds[:1]))
    if kind == "scalar":
        schema, values = draw(st.sampled_from(SCALARS))
        return dict(schema), draw(values)
    if kind == "object":
        members = {
            name: draw(schema_and_value(definitions, depth + 1))
            for name in draw(st.lists(NAMES, max_size=3, unique=True))
        }
        required = [name for name in members if draw(st.booleans())]
        schema = {
            "type": "object",
            "properties": {name: pair[0] for name, pair in members.items()},
            "required": required,
        }
        value = {name: pair[1] for name, pair in members.items() if name in required or draw(st.booleans())}
        return schema | ({"additionalProperties": False} if draw(st.booleans()) else {}), value
    if kind == "shared" and definitions:
        name = draw(st.sampled_from(sorted(definitions)))
        return {"$ref": f"#/$defs/{name}"}, definitions[name][1]
    schema, value = draw(schema_and_value(definitions, depth + 1))
    if kind == "array":
        return {"type": "array", "items": schema}, [value] * draw(st.integers(0, 2))
    if kind == "union":
        return {"anyOf": [schema, {"type": "null"}]}, draw(st.sampled_from([value, None]))
    definitions[name := f"D{len(definitions)}"] = schema, value
    return {"$ref": f"#/$defs/{name}"}, value


@st.composite
def subjects(draw):
    tools, calls = [], []
    for name in ("get_note", "update_note"):
        schema, value = draw(schema_and_value(definitions := {}, 0, ("object",)))
        schema |= {"$defs": {key: pair[0] for key, pair in definitions.items()}}
        tools.append({"name": name, "description": "Get the note.", "inputSchema": schema})
        calls.append(Call(name, value, text_result(json.dumps(value))))
    return Subject(tools, calls)


def without_defaults(value):
    return {path: item for path, item in leaves(value) if item not in (3, {})}


@pytest.mark.parametrize("operator", BUILT_IN)
@settings(max_examples=60)
@given(subjects(), st.integers(0, 9), st.randoms(use_true_random=False))
def test_a_valid_call_maps_forward_to_a_valid_one_and_back_to_itself(operator, subject, seed, rng):
    before = json.dumps(subject.tools)
    changes = mutate(operator, subject, seed)
    for patch in (Patch(subject.tools, changes), Patch(subject.tools, [one for one in changes if rng.random() < 0.5])):
        for tool in patch.tools:
            references = [value for path, value in leaves(tool["inputSchema"]) if path[-1] == "$ref"]
            assert all(resolve(tool["inputSchema"], reference) is not None for reference in references)
        for call in subject.calls:
            name, arguments = patch.forward(call.name, call.arguments)
            assert Validator(patch.served[name]["inputSchema"]).accepts(arguments)
            back = patch.back(name, arguments)
            assert (back.tool, back.stale) == (call.name, [])
            if operator == "parameter_removal":
                assert without_defaults(back.arguments) == without_defaults(call.arguments)
            else:
                assert back.arguments == call.arguments
    assert json.dumps(subject.tools) == before and mutate(operator, subject, seed) == changes


@pytest.mark.parametrize("operator", BUILT_IN)
def test_every_operator_bites(operator):
    subject = Subject(TOOLS, [Call("find_books", {"query": "dune"}, text_result('{"books": []}'))])
    assert any(map(subject.matters, mutate(operator, subject, 0)))


def test_recursive_and_pointer_references_survive_a_rename():
    node = {
        "type": "object",
        "properties": {"label": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#/$defs/n"}}},
    }
    schema = {
        "type": "object",
        "$defs": {"n": node},
        "properties": {"tree": {"$ref": "#/$defs/n"}, "twin": {"$ref": "#/properties/tree"}},
    }
    tools = [{"name": "t", "inputSchema": schema}]
    patch = Patch(tools, mutate("parameter_rename", Subject(tools), 0))
    value = {"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]}
    _, arguments = patch.forward("t", {"tree": value, "twin": value})
    assert patch.back("t", arguments).arguments == {"tree": value, "twin": value}
    assert not Validator(patch.tools[0]["inputSchema"]).accepts(json.loads(json.dumps(arguments).replace('"c"', "3")))
    assert not {"tree", "twin", "label"} & {one.name for one in Tool(patch.tools[0]).parameters() if len(one.path) < 3}


@pytest.mark.parametrize(
    "operator", ["tool_rename", "parameter_rename", "interface_refactor", "parameter_addition", "tool_merge"]
)
def test_diff_infers_a_patch_that_maps_calls_back(operator):
    made = Patch(TOOLS, mutate(operator, Subject(TOOLS), 3))
    inferred = Patch(TOOLS, diff(TOOLS, made.tools), made.tools)
    for tool in TOOLS:
        arguments = dict.fromkeys(tool["inputSchema"]["required"], "x")
        back = inferred.back(*made.forward(tool["name"], arguments))
        assert (back.tool, back.arguments) == (tool["name"], arguments)


def changes_between(old, new, **definitions):
    tools = (
        [{"name": "t", "inputSchema": {"type": "object", "properties": {"p": one}, "$defs": definitions}}]
        for one in (old, new)
    )
    return [(change.kind, change.severity) for change in diff(*tools)]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ({"type": "string", "title": "P"}, {"$ref": "#/$defs/text"}, None),
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, {"type": "string"}]}, None),
        ({"enum": ["a", "b"]}, {"type": "string", "enum": ["b", "a"]}, None),
        ({"type": "integer"}, {"type": "integer", "maximum": 2**53 - 1}, None),
        ({"type": "integer", "exclusiveMinimum": 0}, {"type": "integer", "minimum": 1}, None),
        ({"type": "integer"}, {"type": "number"}, ("widened", "safe")),
        ({"type": "string"}, {"enum": ["a"]}, ("narrowed", "breaking")),
        (
            {"type": "array", "items": {"enum": [1, 2]}},
            {"type": "array", "items": {"enum": [1]}},
            ("narrowed", "breaking"),
        ),
        ({"type": "number", "maximum": 9}, {"type": "number", "maximum": 5}, ("narrowed", "breaking")),
        ({"type": "string"}, False, ("narrowed", "breaking")),
        ({"type": ["string", "null"]}, {"type": "string"}, ("narrowed", "breaking")),
        ({"type": "string", "format": "date"}, {"type": "string", "format": "date-time"}, ("narrowed", "breaking")),
        (
            *({"type": "object", "additionalProperties": {"type": kind}} for kind in ("string", "integer")),
            ("narrowed", "breaking"),
        ),
        (
            *({"type": "array", "prefixItems": [{"type": kind}]} for kind in ("string", "integer")),
            ("narrowed", "breaking"),
        ),
        ({"type": "object"}, {"type": "object", "dependentRequired": {"a": ["b"]}}, ("narrowed", "breaking")),
        (
            {"type": "object"},
            {"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            ("narrowed", "breaking"),
        ),
        ({"default": 1}, {"default": 2}, ("default_changed", "breaking")),
        ({"description": "A path."}, {"description": "A glob."}, ("description_changed", "risky")),
    ],
)
def test_diff_tells_churn_from_change(old, new, expected):
    assert changes_between(old, new, text={"type": "string"}) == ([expected] if expected else [])


def test_an_unrelated_newcomer_is_no_rename():
    newcomer = {"name": "list_members", "description": "List those who hold a card.", "inputSchema": {"type": "object"}}
    assert [change.kind for change in diff(TOOLS, [*TOOLS[:-1], newcomer])] == ["tool_removed", "tool_added"]


@pytest.mark.parametrize("old, new", [("get", "delete"), ("get", "update"), ("enable", "disable")])
def test_a_tool_that_does_something_else_is_no_rename(old, new):
    tools = (
        [TOOLS[1] | {"name": f"{verb}_user", "description": f"{verb} a user by id.", "annotations": {}}]
        for verb in (old, new)
    )
    assert [change.kind for change in diff(*tools)] == ["tool_removed", "tool_added"]


def test_operators_can_be_added_by_entry_point(space):
    info = space.home / "extra-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[drifter.operators]\nshout = extra:shout\n")
    (space.home / "extra.py").write_text(
        "from drifter.mutate.change import Change\n"
        "def shout(subject, rng): return [Change('tool_renamed', t['name'], to=t['name'].upper())"
        " for t in subject.tools]"
    )
    (space.root / "tools.json").write_text(json.dumps({"tools": TOOLS}), encoding="utf-8-sig")
    space.env["PYTHONPATH"] = str(space.home)
    assert space.json("mutate", "tools.json", "--operator", "shout")["tools"][0]["name"] == "FIND_BOOKS"


def test_an_object_is_known_by_its_parameters_under_any_name():
    old, new = (
        [{"name": "scrape", "inputSchema": {"properties": {name: {"type": "object", "properties": {"wait": {}}}}}}]
        for name in ("options", "settings")
    )
    assert [(change.kind, change.to) for change in diff(old, new)] == [("parameter_renamed", "settings")]


def test_renames_are_found_among_hundreds_of_tools():
    words = "order invoice customer ticket note file user team".split()  # noqa: SIM905
    names = ["_".join(parts) for parts in permutations(words, 3)]
    old = [{"name": f"get_{name}", "description": f"Get a {name.replace('_', ' ')}."} for name in names]
    new = [tool | {"name": f"{tool['name']}_v2"} for tool in reversed(old)]
    assert [change.to for change in diff(old, new)] == [f"get_{name}_v2" for name in names]


def test_an_output_of_another_type_is_risky():
    old, new = ([{"name": "t", "outputSchema": {"properties": {"a": {"type": kind}}}}] for kind in ("string", "array"))
    assert [(change.kind, change.severity) for change in diff(old, new)] == [("output_changed", "risky")]


KEYWORDS = "type properties required items enum maximum anyOf $ref $defs prefixItems dependentRequired annotations"
ODD = st.sampled_from([None, True, 1.5, "x", [], {}, [None], [{}], {"a": 1}, {"$ref": "#"}])


def objects_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] * isinstance(value, dict) + [found for item in inner for found in objects_in(item)]


@settings(max_examples=200)
@given(subjects(), st.data())
def test_a_malformed_schema_is_mutated_and_compared_all_the_same(subject, data):
    sound = copied(subject.tools)
    for _ in range(3):
        holder = data.draw(st.sampled_from(objects_in(subject.tools)))
        holder[data.draw(st.sampled_from(KEYWORDS.split()))] = copied(data.draw(ODD))
    assert {change.tool for change in diff(sound, subject.tools)} <= subject.names
    for operator in BUILT_IN:
        assert Patch(subject.tools, mutate(operator, subject, 0)).tools


@pytest.mark.parametrize("operator", BUILT_IN)
def test_each_kind_of_change_reads_back_as_its_own_class(operator):
    changes = mutate(operator, Subject(TOOLS), 0)
    assert msgspec.json.decode(msgspec.json.encode(changes), type=list[StoredChange]) == changes


@pytest.mark.parametrize("kind, hint", [("tool_renamd", "tool_renamed"), ("tool_renamed", "no `to`")])
def test_an_operators_slip_is_named(kind, hint):
    with pytest.raises(UsageError, match=hint):
        Change(kind, "find_books")
