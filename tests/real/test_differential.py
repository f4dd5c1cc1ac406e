"""Replay beside the real filesystem and memory servers."""

import json
import subprocess
import sys

from support.workspace import ROOT, TOOLS


def test_recorded_sequences_are_answered_and_no_answer_is_wrong(tool, offline):
    command = [
        sys.executable,
        ROOT / "benchmarks/differential.py",
        tool(TOOLS / "npm/node_modules/.bin"),
        "--recorded=6",
        "--new=30",
    ]
    done = subprocess.run([*offline, *command], capture_output=True, text=True, check=True)
    counts = json.loads(done.stdout)
    assert [row["wrong"] for row in counts.values()] == [0] * 4, done.stderr
    assert all(row["answered"] >= row["calls"] * (1 if "recorded" in name else 0.4) for name, row in counts.items())
