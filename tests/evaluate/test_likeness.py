"""A write that differs from the recorded ones: by a contradiction, harmlessly, or in a way that is unclear."""

import pytest
from support.judging import Job
from support.stage import called


@pytest.mark.parametrize(
    "recorded, given, state",
    [
        ([{"path": "docs/a.md"}], {"path": "docs/b.md"}, "failed"),
        ([{"path": "docs/a.md"}], {"path": "site/docs/a.md"}, "undecided"),
        ([{"order_id": "o1", "count": 2}], {"order_id": "o1"}, "failed"),
        ([{"order_id": "o1"}], {"order_id": "o1", "mode": "fast"}, "undecided"),
        ([{"ids": ["o1", "o2"]}], {"ids": ["o1", "o2", "o3"]}, "failed"),
        ([{"stops": ["Oslo", "Rome"]}], {"stops": ["Rome", "Oslo"]}, "undecided"),
        ([{"due": "2026-01-05"}, {"due": "2026-01-09"}], {"due": "2026-01-12"}, "done"),
        ([{"amount": 50}, {"amount": 60}], {"amount": 70}, "undecided"),
    ],
)
def test_how_an_argument_differs(recorded, given, state):
    job = Job("Send it.", *(([called("send_parcel", arguments, "sent")], "Done.") for arguments in recorded))
    assert job.outcome([called("send_parcel", given)], "Done.").state == state
