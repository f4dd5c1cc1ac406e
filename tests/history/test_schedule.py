"""Stand-ins take the place of the schedulers, so that no test touches this machine's own."""

import plistlib
import shutil
import subprocess
import sys

import pytest
from support.transcripts import transcripts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these schedulers are not on Windows")
CRONTAB = 'if [ "$1" = -l ]; then cat ~/table; else cat > ~/table; fi'
LOGGING = 'echo "$*" >> ~/told; case "$*" in *restart*|bootstrap*) test ! -e ~/refuse;; esac'


@pytest.fixture
def machine(space):
    for name, body in {"crontab": CRONTAB, "systemctl": LOGGING, "launchctl": LOGGING}.items():
        (space.home / name).write_text(f"#!/bin/sh\n{body}\n")
        (space.home / name).chmod(0o755)
    (space.home / "table").write_text("0 0 * * * backup\n")
    space.env.pop("XDG_CONFIG_HOME", None)
    transcripts(space, days=2)
    long_path = f"{space.home}:{space.env['PATH']}:{'/nowhere' * 200}"
    space.env |= {"PATH": long_path, "DRIFTER_DATA_DIR": str(space.home / "100% $of 'it'")}
    return space


def install(space, scheduler, *flags, code=0):
    return space.drifter("history", "schedule", "install", "--scheduler", scheduler, *flags, code=code)


def test_cron_gets_one_short_line_that_runs_a_check_and_other_jobs_stay(machine):
    install(machine, "cron")
    install(machine, "cron", "--at", "9:30", "--exec", "true")
    other, job = (machine.home / "table").read_text().splitlines()
    assert other == "0 0 * * * backup" and job.startswith("30 9 * * * ") and len(job) < 400
    subprocess.run(job.split(maxsplit=5)[5].replace("\\%", "%"), shell=True, env={"HOME": str(machine.home)})
    assert "it takes six" in (machine.home / "100% $of 'it'/check.log").read_text()
    machine.drifter("history", "schedule", "remove")
    assert (machine.home / "table").read_text() == "0 0 * * * backup\n"


def test_there_is_one_job_across_the_schedulers(machine):
    install(machine, "cron")
    install(machine, "launchd", "--at", "9:30")
    agent = machine.home / "Library/LaunchAgents/drifter.history.plist"
    assert plistlib.loads(agent.read_bytes())["StartCalendarInterval"] == {"Hour": 9, "Minute": 30}
    install(machine, "systemd")
    assert not agent.exists() and "drifter" not in (machine.home / "table").read_text()
    assert machine.json("history", "schedule", "status")["job"].endswith("drifter-history.timer")


@pytest.mark.parametrize("scheduler", ["systemd", "launchd"])
def test_an_install_that_fails_keeps_the_old_job(machine, scheduler):
    install(machine, scheduler, "--at", "9:30")
    before = {path: path.read_bytes() for path in machine.home.rglob("*drifter?history.*")}
    (machine.home / "refuse").touch()
    assert "as it was" in install(machine, scheduler, code=4).stderr
    assert before and {path: path.read_bytes() for path in machine.home.rglob("*drifter?history.*")} == before


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_units(machine):
    install(machine, "systemd", "--at", "9:30")
    units = sorted((machine.home / ".config/systemd/user").iterdir())
    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert verified.returncode == 0 and "drifter-history" not in verified.stderr
