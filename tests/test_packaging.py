"""What users install, and the GitHub Action's own script."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.workspace import ROOT

from drifter.base import yamlfile

ARGS = '--task-id lend --prompt "Lend $(two) books"'


def test_the_demo_runs_from_the_wheel_outside_the_checkout(space):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", space.home], cwd=ROOT, check=True)
    zipfile.ZipFile(next(space.home.glob("*.whl"))).extractall(site := space.home / "site")
    space.config.unlink()
    space.env["PYTHONPATH"] = str(site)
    results = space.json("demo")
    assert [result["exit"] for result in results.values()] == [0, 2, 0, 2]
    assert "`overdue_invoices` was called with `customer_id`" in results["hard_coded"]["headline"]
    assert (site / "drifter/report/page.html").exists() and not list(space.root.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="runners' bash")
@pytest.mark.parametrize("command", ["test", "run"])
def test_the_action_publishes_its_reports_and_keeps_the_exit_code(recorded, command):
    recorded.configure("forgets", "forgets")
    script = yamlfile.read(ROOT / "action.yml")[0]["runs"]["steps"][-1]["run"]
    files = {name: str(recorded.home / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
    env = recorded.env | files | {"PATH": path, "RUNNER_TEMP": str(recorded.home), "ARGS": ARGS, "COMMAND": command}
    assert (
        subprocess.run([shutil.which("bash"), "-eo", "pipefail", "-c", script], cwd=recorded.root, env=env).returncode
        == 1
    )
    summary = (recorded.home / "GITHUB_STEP_SUMMARY").read_text(encoding="utf-8")
    assert "REGRESSION" in summary and "Lend $(two) books" in summary
    assert len(list(recorded.home.glob("drifter.*/*"))) == 4
