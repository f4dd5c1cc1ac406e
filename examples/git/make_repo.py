"""Makes the scratch repository that the example is recorded on, the same every time."""

import os
import subprocess
from pathlib import Path

WHO = {"NAME": "Example", "EMAIL": "example@example.com", "DATE": "2026-01-05T09:00:00Z"}
ENV = os.environ | {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in WHO.items()}

if not Path("repo/.git").exists():
    Path("repo").mkdir(exist_ok=True)
    Path("repo/notes.txt").write_text("Water the ferns.\n")
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Add the watering notes"]):
        subprocess.run(["git", "-C", "repo", *command], env=ENV, check=True)
