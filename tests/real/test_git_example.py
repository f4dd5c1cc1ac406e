"""The guide, step by step: examples/git, against mcp-server-git and the SDK's client."""

import os
import re
import shlex
import shutil
import sys

import yaml
from support.workspace import ROOT, TOOLS

EXAMPLE = ROOT / "examples/git"
GUIDE = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
WITHOUT_SERVER = os.pathsep.join([os.path.dirname(sys.executable), os.defpath])


def test_each_command_of_the_guide_prints_what_it_shows(space, tool, offline):
    shutil.copytree(EXAMPLE, space.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("repo", "fixtures"))
    assert yaml.safe_load(re.search("```yaml(.*?)```", GUIDE, re.DOTALL)[1]) == yaml.safe_load(space.config.read_text())
    space.wrapper = [*offline, f"PATH={WITHOUT_SERVER}{os.pathsep}{tool(TOOLS / 'git/bin')}"]
    steps = re.findall(r"```sh\ndrifter ([^\n]*)\n```\n\n```text\n(.*?)```", GUIDE, re.DOTALL)
    assert len(steps) == 5
    for command, shown in steps:
        printed = space.drifter(*shlex.split(command), "--yes", code=2 if "FAILED" in shown else 0).stdout
        assert [line for line in shown.splitlines() if line not in printed] == []


def test_the_committed_fixture_needs_no_server(space, offline):
    shutil.copytree(EXAMPLE, space.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("repo"))
    space.wrapper = [*offline, f"PATH={WITHOUT_SERVER}"]
    assert space.json("test", "--yes")["headline"].startswith("PASS")
