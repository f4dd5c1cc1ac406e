"""A child process and all that it starts, which cannot outlive Drifter however Drifter ends."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from drifter.base.errors import UsageError

type Stream = int | IO[bytes] | None


def inherited_environment() -> dict[str, str]:
    """The environment that Drifter was started with: Python adds LC_CTYPE to its own under the C locale."""
    env = dict(os.environ)
    with contextlib.suppress(OSError):
        if "LC_CTYPE" in env and b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
            del env["LC_CTYPE"]
    return env


def _start(command: Sequence[str], env: Mapping[str, str], cwd: Path | None, **options: Any) -> subprocess.Popen[bytes]:
    whole = inherited_environment() | dict(env)
    try:
        return subprocess.Popen(_command_line(command, whole), env=whole, cwd=cwd, bufsize=0, **options)
    except OSError as error:
        folder = f" in {cwd}" if cwd and not cwd.is_dir() else ""
        raise UsageError(
            f"Cannot start `{command[0]}`{folder}: {error.strerror}. Install it, or give its full path."
        ) from None


def run_to_end(command: Sequence[str], env: Mapping[str, str], cwd: Path | None) -> int:
    """Run a user's hook with its output on stderr. What it leaves running, such as a database, is meant to stay."""
    return _start(command, env, cwd, stdin=subprocess.DEVNULL, stdout=2).wait()


class Tree:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: Path | None,
        *,
        stdin: Stream = subprocess.PIPE,
        stdout: Stream = subprocess.PIPE,
        stderr: Stream = None,
    ) -> None:
        """`env` is added to the inherited environment."""
        group = None if sys.platform == "win32" else 0
        self.process = _start(command, env, cwd, stdin=stdin, stdout=stdout, stderr=stderr, process_group=group)
        self._release: Callable[[], None] | None = _guard(self.process.pid)

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.process.terminate()
            elif self._release:
                os.killpg(self.process.pid, number)

    def stop(self, grace: float) -> None:
        """Give the process this long to leave by itself and as long again after SIGTERM, then end the tree."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.kill()

    def kill(self) -> None:
        if self.process.poll() is None:
            _kill_descendants(self.process.pid)
        release, self._release = self._release, None
        if release:
            release()
        self.process.wait()


def _kill_descendants(pid: int) -> None:
    """Reaches those that left the process group, as the servers that an SDK client starts do."""
    import psutil

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


if sys.platform == "win32":
    import ctypes
    import shutil
    from ctypes import wintypes

    from drifter.base.batch import batch_line, is_batch_file

    def _command_line(command: Sequence[str], env: Mapping[str, str]) -> Sequence[str]:
        """Windows looks only for `.exe` by itself, and `npx` is a `.cmd`."""
        found = [shutil.which(command[0], path=env.get("PATH")) or command[0], *command[1:]]
        return batch_line(found) if is_batch_file(found[0]) else found

    def _guard(pid: int) -> Callable[[], None]:
        """Put the process in a job that Windows ends when its last handle, which is ours, closes."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        extended_limits, kill_on_close, set_quota_and_terminate = 9, 0x2000, 0x0101
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))(0, 0, 0, 0, kill_on_close)
        kernel.SetInformationJobObject(job, extended_limits, limits, ctypes.sizeof(limits))
        process = wintypes.HANDLE(kernel.OpenProcess(set_quota_and_terminate, False, pid))
        kernel.AssignProcessToJobObject(job, process)
        kernel.CloseHandle(process)
        return lambda: kernel.CloseHandle(job)

else:

    def _command_line(command: Sequence[str], env: Mapping[str, str]) -> Sequence[str]:
        return command

    def _guard(pid: int) -> Callable[[], None]:
        """A shell kills the group when its input closes, which happens even if Drifter is killed outright."""
        script = f"read _; kill -s KILL -- -{pid}"
        quiet = subprocess.DEVNULL
        shell = subprocess.Popen(
            ["/bin/sh", "-c", script], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

        def release() -> None:
            shell.communicate()

        return release
