"""Whether old recordings can stand in for a server whose output schema has changed."""

import pytest

from drifter.mutate.diff import diff
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.trace.model import Call
from drifter.upgrade.outputs import fitted

RESULT = {"content": [], "structuredContent": {"customers": [{"id": "cus_7", "plan": "pro"}]}}
ID, PLAN = {"type": "string", "pattern": "^cus"}, {"enum": ["free", "pro"]}


def tools(key="customers", **fields):
    row = {"anyOf": [{"type": "object", "properties": fields, "required": list(fields)}, {"type": "null"}]}
    schema = {"type": "object", "properties": {key: {"type": "array", "description": "The matches.", "items": row}}}
    return [{"name": "search", "outputSchema": schema}]


OLD = tools(id=ID, plan=PLAN)
CASES = {
    "a new key and a new member": (OLD, tools(id=ID, plan={"enum": ["free", "pro", "max"]}, age={}), False),
    "a rename": (OLD, tools("customer_list", id=ID, plan=PLAN), False),
    "a first schema that fits": ([{"name": "search"}], OLD, False),
    "a key is gone": (OLD, tools(id=ID), True),
    "a key is gone under a renamed one": (OLD, tools("customer_list", id=ID), True),
    "the recorded member is gone": (OLD, tools(id=ID, plan={"enum": ["free"]}), True),
    "another pattern": (OLD, tools(id=ID | {"pattern": "^[0-9]+$"}, plan=PLAN), True),
    "a first schema with other keys": ([{"name": "search"}], tools("people", id=ID), True),
}


@pytest.mark.parametrize("case", CASES)
def test_only_a_loss_rules_out_a_pass(case):
    old, new, untestable = CASES[case]
    subject = Subject(old, [Call("search", {}, RESULT)])
    assert bool(fitted(Patch(old, diff(old, new), new), subject, seen=set()).unfit) == untestable
