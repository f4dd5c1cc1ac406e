"""Telling the user's own command about an alert."""

import contextlib
import os
import subprocess

from drifter.base.text import printable, say

SECONDS = 30


def notify(command: str, kind: str, title: str, message: str) -> bool:
    """Returns whether the command succeeded. The alert travels in variables, never in the command line."""
    alert = {"DRIFTER_KIND": kind, "DRIFTER_TITLE": printable(title), "DRIFTER_MESSAGE": printable(message)}
    status = None
    with contextlib.suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command, shell=True, env=os.environ | alert, stdin=subprocess.DEVNULL, stdout=2, timeout=SECONDS
        )
        status = done.returncode
    if status != 0:
        say(f"the --exec command {f'exited with status {status}' if status else f'took over {SECONDS} s'}.")
    return status == 0
