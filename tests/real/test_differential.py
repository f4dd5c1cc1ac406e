"""Replay beside real servers, alone and with a sandbox that takes over in mid-run."""

import json
import subprocess
import sys

import pytest
from support.workspace import ROOT, TOOLS


@pytest.mark.parametrize("server", ["filesystem", "memory", "git", "sqlite"])
def test_recorded_sequences_are_answered_and_no_answer_is_wrong(tool, offline, server):
    tool(TOOLS / "npm"), tool(TOOLS / "sqlite")
    command = [sys.executable, "-B", ROOT / "benchmarks/differential.py", server, "--recorded=3", "--new=6"]
    done = subprocess.run([*offline, *command], capture_output=True, text=True, check=True)
    counts = json.loads(done.stdout)
    assert [row["wrong"] for row in counts.values()] == [0] * 3, done.stderr
    assert all(row["answered"] >= row["calls"] * (0.3 if "new, replay" in name else 1) for name, row in counts.items())
