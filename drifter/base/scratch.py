"""A private temporary folder that does not outlive Drifter, however Drifter ends."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "drifter-scratch-"
# Its input closes when Drifter dies. The second round is for what a dying child process still wrote.
_GUARD = 'read _; for round in 1 2; do chmod -R u+rwx "$0"; rm -rf "$0"; sleep 1; done'


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-", ignore_cleanup_errors=True) as name:
        if sys.platform == "win32":
            _sweep()
            yield Path(name).resolve()
            return
        quiet = subprocess.DEVNULL
        command = ["/bin/sh", "-c", _GUARD, name]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ) as guard:
            try:
                yield Path(name).resolve()
            finally:
                shutil.rmtree(name, ignore_errors=True)
                guard.kill()


def _sweep() -> None:
    """Windows has no shell to stand guard, so the next command removes what a killed one left."""
    import psutil

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        owner = folder.name.removeprefix(_PREFIX).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
