"""examples/git, against mcp-server-git and the SDK's client."""

import os
import shutil
import sys

from support.workspace import ROOT, TOOLS


def test_record_remove_the_server_and_run(space, tool, offline):
    servers = tool(TOOLS / "git/bin")
    shutil.copytree(
        ROOT / "examples/git", space.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("repo", "fixtures")
    )
    without_server = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])
    space.wrapper = [*offline, f"PATH={without_server}{os.pathsep}{servers}"]
    space.drifter("record", "--yes", "--repeats", 1)
    shutil.rmtree(space.root / "repo")
    space.wrapper = [*offline, f"PATH={without_server}"]
    space.drifter("run", "--yes", "--operator", "parameter_rename", "--jobs", 2)
    shutil.copy(ROOT / "examples/git/fixtures/last-commit.yaml", space.root / "fixtures")
    done = space.drifter(
        "run", "--yes", "--operator", "parameter_rename", "--config", "hard-coded.yaml", "--jobs", 2, code=1
    )
    assert "`git_status` was called with `repo_path`" in done.stdout
