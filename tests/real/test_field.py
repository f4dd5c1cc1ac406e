"""A real model's trials of ten tasks: no broken agent passes, and no sound one fails."""

import re
import subprocess
import sys

import pytest
from support.workspace import ROOT, TOOLS

SCORE = [sys.executable, "-B", ROOT / "benchmarks/field/score.py"]


def verdicts(*command):
    """Passes, unknowns and failures: of the sound agents, and then of the broken ones."""
    row = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [[int(number) for number in cell] for cell in re.findall(r"(\d+) / (\d+) / (\d+)", row)]


def test_from_the_fixtures_alone():
    sound, broken = verdicts(*SCORE)
    assert sound[0] >= 0.8 * sum(sound) and sound[2] == broken[0] == 0


@pytest.mark.parametrize("task", ["fix-and-commit", "sql-update"])
def test_with_sandboxes_nothing_is_left_unknown(tool, offline, task):
    tool(TOOLS / "sqlite"), tool(TOOLS / "npm")
    sound, broken = verdicts(*offline, *SCORE, "--sandbox", task)
    assert sound[0] == sum(sound) > 0 and broken == [0, 0, 3]
