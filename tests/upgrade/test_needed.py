"""What a task needs of a result."""

import pytest
from support.judging import Job
from support.stage import called

from drifter.evaluate.decide import Judge
from drifter.upgrade.needed import needs_of
from drifter.upgrade.results import compare

ACCOUNT = {"owner_id": 7001, "balance": 250, "limit": 900, "on_hold": False, "rows": [{"due": 30}, {"due": 45}], "n": 5}
FIRST = called("get_account", {}, ACCOUNT)
OWNER = called("get_user", {"user_id": 7001, "depth": 5}, "Maya Ortiz")


@pytest.mark.parametrize(
    "answer, change, lost",
    [
        ("It is Maya Ortiz.", {"owner_id": 7002}, ["7001"]),
        ("It is Maya Ortiz.", {"n": 6, "on_hold": True, "rows": []}, []),
        ("The balance is 250.", {"balance": 900, "limit": 250}, ["250"]),
        ("The balance is 250.", {"limit": 250}, []),
        ("The total is 75.", {"rows": [{"due": 3000}, {"due": 4500}]}, ["75"]),
        ("The total is 75.", {"rows": [{"due": 45}, {"due": 30}]}, []),
        ("There are 2 bills.", {"rows": [{"due": 30}]}, ["2"]),
        ("No, it is not on hold.", {"on_hold": True}, ["on_hold: false"]),
    ],
)
def test_what_is_lost(answer, change, lost):
    job = Job("Tell me about the account.", ([FIRST, OWNER], answer))
    (recording,) = job.library.index.recordings
    needed = needs_of(recording, Judge(job.task).expected)[recording.entries[0]]
    difference = compare(FIRST, called("get_account", {}, ACCOUNT | change), needed, {})
    assert (difference.names if difference.breaks else []) == lost
