"""What `diff` must never call safe."""

import json

import pytest

from drifter.mutate.diff import diff, diff_manifests
from drifter.mutate.limits import refusals, room_for_a_name
from drifter.mutate.operators import BUILT_IN, mutate
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.trace.model import Manifest

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def tool(name="get_item", more=None, **fields):
    return {"name": name, "inputSchema": {"type": "object", "properties": fields, **(more or {})}}


def found(old, new):
    return [f"{change.severity} {change.kind}" for change in diff_manifests(Manifest(tools=old), Manifest(tools=new))]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        (TEXT, TEXT | {"default": "a"}, ["risky default_changed"]),
        (TEXT | {"default": "a"}, TEXT | {"default": None}, ["risky default_changed"]),
        (TEXT, TEXT | {"default": None}, []),
        (TEXT | {"minLength": 1}, TEXT | {"format": "uuid"}, ["risky narrowed"]),
        (TEXT | {"pattern": "^a"}, TEXT | {"pattern": "^b"}, ["risky schema_changed"]),
        (TEXT, TEXT | {"contentEncoding": "base64"}, ["risky schema_changed"]),
        (TEXT, TEXT | {"title": "Id"}, []),
        ({"type": "object"}, {"type": "object", "propertyNames": TEXT}, []),
        (
            NUMBER | {"description": "In seconds."},
            NUMBER | {"description": "In milliseconds."},
            ["breaking unit_changed", "risky description_changed"],
        ),
    ],
)
def test_a_parameter(old, new, expected):
    assert found([tool(value=old)], [tool(value=new)]) == expected


def test_a_unit_in_a_name():
    old, new = (
        [tool(**{name: NUMBER | {"description": "Time to wait, in ms."}})] for name in ("timeout", "timeout_ms")
    )
    assert found(old, new) == ["breaking parameter_renamed"]
    assert "risky unit_changed" in found([tool(amount=NUMBER)], [tool(amount_cents=NUMBER)])


def test_the_rest_of_a_tool_and_of_a_server():
    assert found([tool()], [tool(more={"additionalProperties": False})]) == ["risky narrowed"]
    assert found([tool()], [tool() | {"execution": {"taskSupport": "required"}}]) == ["risky schema_changed"]
    (change,) = diff_manifests(Manifest(instructions="Refund."), Manifest(instructions="Never refund."))
    assert change.kind == "instructions_changed"


@pytest.mark.parametrize(
    "tools, words",
    [
        ([tool("a" * 60)], "with a client's prefix"),
        ([tool("get.item")], "more than letters"),
        ([tool(**{"a b": TEXT})], "`a b`"),
        ([tool(more={"anyOf": [{}]})], "`anyOf` at the top"),
        ([{"name": "a", "inputSchema": {}}], "type: object"),
        ([tool(tags={"type": "array"})], "no `items`"),
        ([tool(a={"$ref": "#/$defs/gone"})], "leads nowhere"),
        ([tool(), tool()], "two tools"),
        ([tool(f"t{number}") for number in range(129)], "over 128"),
    ],
)
def test_what_clients_refuse(tools, words):
    (refusal,) = refusals(tools, "shop")
    assert words in refusal.detail


def test_a_refusal_that_was_there_before_is_no_change():
    tools = [tool(tags={"type": "array"})]
    assert found(tools, tools) == []


@pytest.mark.parametrize("operator", BUILT_IN)
def test_no_operator_makes_what_clients_refuse(operator):
    rule = {"dependentSchemas": {"a": {"required": ["b"]}}}
    tools = [tool(f"{verb}_".ljust(room_for_a_name("shop"), "x"), rule, a=TEXT, b=TEXT) for verb in ("get", "set")]
    for seed in range(5):
        served = Patch(tools, mutate(operator, Subject(tools, server="shop"), seed)).tools
        assert refusals(served, "shop") == []
        for schema in (one["inputSchema"] for one in served if "dependentSchemas" in one["inputSchema"]):
            ((name, needs),) = schema["dependentSchemas"].items()
            assert {name, *needs["required"]} <= set(schema["properties"])


def test_a_tool_in_all_new_words_is_known_by_its_parameters():
    old = tool("lookup_party", party_ref=TEXT, region=TEXT) | {"description": "Look up a party."}
    new = tool("fetch_account", party_ref=TEXT, region=TEXT) | {"description": "Retrieve account details."}
    (change,) = (one for one in diff([old], [new]) if one.kind != "tool_added")
    assert str(change) == "`lookup_party` is gone (perhaps renamed to `fetch_account`)"


def test_a_long_name_that_is_cut_short():
    (change,) = diff([tool(maximum_number_of_results=NUMBER)], [tool(max=NUMBER)])
    assert (change.kind, change.to) == ("parameter_renamed", "max")


def test_old_names_are_found_in_the_projects_own_text(space):
    manifests = {"old": [tool("search", q=TEXT, page_size=NUMBER)], "new": [tool("search_v2", q=TEXT, size=NUMBER)]}
    for name, tools in manifests.items():
        (space.root / f"{name}.json").write_text(json.dumps([tools[0] | {"description": "Search the shop."}]))
    (space.root / "AGENTS.md").write_text("Never search in vain.\n\nCall `search` with page_size.\n")
    (space.root / ".claude").mkdir()
    (space.root / ".claude/settings.json").write_text('{"allow": ["mcp__shop__search"]}')
    changes = space.json("diff", "old.json", "new.json", code=1)["changes"]
    assert [one["places"] for one in changes] == [["AGENTS.md:3", ".claude/settings.json:1"], ["AGENTS.md:3"]]


def described(name, description, *parameters):
    return tool(name, **dict.fromkeys(parameters, TEXT)) | {"description": description}


@pytest.mark.parametrize(
    "old, new, expected",
    [
        (
            described("find_files", "Search a folder for files.", "path", "pattern"),
            described("start_scan", "Begin a search that streams what it meets.", "path", "pattern", "depth", "case"),
            "is now `start_scan`",
        ),
        (
            described("list_refunds", "List the refunds of a shop.", "shop", "status", "since"),
            described("list_order_refunds", "List the refunds for one order.", "shop", "order_id"),
            "is gone (perhaps renamed to `list_order_refunds`)",
        ),
        (
            described("delete_milestone", "Delete a milestone from a project.", "project", "milestone_id"),
            described("delete_branch", "Delete a branch, with its history.", "project", "branch_name"),
            "is gone",
        ),
        (
            described("create_thread_note", "Add a note to a thread of a review.", "review", "thread", "body"),
            described("get_thread", "Get a thread of a review, with each note.", "review", "thread"),
            "is gone",
        ),
    ],
)
def test_a_successor_does_the_same_to_the_same_thing(old, new, expected):
    assert str(diff([old], [new])[0]) == f"`{old['name']}` {expected}"


def test_a_parameter_of_another_type_is_only_perhaps_the_same():
    change = diff([tool(file_path=TEXT)], [tool(file_paths={"type": "array", "items": TEXT})])[0]
    assert (change.kind, change.detail) == ("parameter_removed", "perhaps renamed to `file_paths`")


def test_one_of_several_equal_successors_is_only_perhaps_it():
    old = described("get_forum_mods", "Get who moderates a forum.", "forum")
    new = [described(f"get_forum_{age}_posts", f"Get {age} posts of a forum.", "forum") for age in ("new", "old")]
    kept = described("get_forum_rules", "Get what a forum allows.", "forum")
    assert diff([old, kept], [*new, kept])[0].detail == "perhaps renamed to `get_forum_new_posts`"
