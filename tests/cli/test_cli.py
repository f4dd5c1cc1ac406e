"""Mistakes on the command line, help and completion."""

import re
import subprocess
import sys

import pytest

from drifter.cli.arguments import COMMANDS
from drifter.mutate.operators import BUILT_IN, DEFAULT


@pytest.mark.parametrize(
    "args, hint",
    [
        (["rnu"], "`run`"),
        (["run", "--operater", "x"], "--operator"),
        (["run", "--operator", "tool_renam"], "tool_rename"),
        (["run", "--task-id", "lemd"], "`lend`"),
        (["run", "--jobs", "0"], "above 0"),
        (["run", "--fixture", "nowhere"], "nowhere"),
        (["run", "--config", "nowhere.yaml"], "nowhere.yaml"),
        (["run"], "--yes"),
        (["observe", "--url", "http://[::1"], "https://host"),
        (["prune", "--older-than", "99999999999"], "below"),
        (["run", "--yes", "--against", ""], "is empty"),
        (["run", "--yes", "--html", "fixtures"], "is a folder"),
        (["run", "--yes", "--junit", "drifter.yaml/x.xml"], "cannot be written"),
        (["run", "lend"], "--task-id"),
        (["record", "Lend", "Dune"], "in quotes"),
        (["record", "lend", "--yes"], "--task-id lend"),
        (["init", "--force", "--search-root", "nowhere"], "not a folder"),
        (["report"], "drifter run"),
        (["diff", "drifter.yaml", "x.json"], "drifter.yaml is not a manifest"),
        (["mutate", "x.json", "--operator", "tool_merge"], "x.json"),
        (["observe", "--server", "libary"], "`library`"),
    ],
)
def test_a_mistake_is_exit_4_and_one_message(recorded, args, hint):
    assert hint in recorded.drifter(*args, code=4).stderr.splitlines()[-1]


def test_help_names_every_operator(space):
    text = " ".join(space.drifter("run", "--help").stdout.split())
    assert set(BUILT_IN) == set(re.findall(r"\w+_\w+", text))
    assert "default: {}, {} and {}".format(*DEFAULT) in text


def test_zsh_is_told_every_command(space):
    script = space.drifter("completion", "zsh").stdout
    assert all(name in script for name in COMMANDS)


@pytest.mark.skipif(sys.platform != "linux", reason="bash 4 or later")
@pytest.mark.parametrize(
    "typed, offered",
    [
        ("repo", "report"),
        ("run --operator tool_r", "tool_rename"),
        ("run --task-id ''", "lend"),
        ("fixture approve l", "lend"),
        ("run --config dri", "drifter.yaml"),
    ],
)
def test_bash_completes(space, typed, offered):
    (space.root / "fixtures").mkdir()
    for name in ("lend", "$(touch ran)"):
        (space.root / f"fixtures/{name}.yaml").touch()
    press_tab = f"COMP_WORDS=(drifter {typed}); COMP_CWORD={len(typed.split())}; _shtab_drifter; echo ${{COMPREPLY[@]}}"
    script = space.drifter("completion", "bash").stdout + press_tab
    done = subprocess.run(["bash", "-c", script], cwd=space.root, capture_output=True, text=True)
    assert done.stdout.strip() == offered and not (space.root / "ran").exists()
