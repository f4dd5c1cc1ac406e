"""What the docs show is what the product does."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support.workspace import ROOT

from drifter import api
from drifter.cli.arguments import COMMANDS, parse
from drifter.config.model import Assertions, Policy, Server, Task
from drifter.config.project import load
from drifter.fixture.reading import read_fixture
from drifter.mutate.operators import BUILT_IN

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/git/README.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in "".join(blocks(page, "sh")).replace("&& ", "\n").splitlines():
        if line.startswith("drifter "):
            assert parse(shlex.split(line.partition(" > ")[0], comments=True)[1:]).handler
    for file, _, anchor in (
        link.partition("#") for link in re.findall(r"]\(([^)]+)\)", page.read_text(encoding="utf-8"))
    ):
        assert (target := page.parent / (file or page.name)).exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text(encoding="utf-8").lower()


def test_every_command_and_operator_is_described():
    assert all(f"| `{name}" in (ROOT / "docs/cli.md").read_text(encoding="utf-8") for name in COMMANDS)
    assert all(f"| `{name}`" in (ROOT / "docs/operators.md").read_text(encoding="utf-8") for name in BUILT_IN)


def test_the_readmes_verdict_is_the_demos(space):
    output = space.drifter("demo").stdout
    assert all(line in output for line in blocks("README.md", "text")[0].splitlines())


def test_the_guides_commands_run_in_order(space):
    space.configure("forgets", "forgets", tasks=[])
    for line in (
        "doctor",
        'record "Which invoices are overdue?" -y',
        "test -y",
        "verify -y",
        "run -y",
        "fixture approve -y",
        "coverage --curve",
    ):
        space.drifter(*shlex.split(line))


def test_the_python_examples_run(space):
    (space.root / "test_docs.py").write_text("\n".join(blocks("docs/python.md", "python")))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=space.root, env=space.env, capture_output=True, text=True
    )
    assert "3 passed" in done.stdout, done.stdout


def test_the_file_examples_load(space):
    (space.root / "responses.yaml").write_text(blocks("docs/replay.md", "yaml")[0])
    assert read_fixture(space.root / "responses.yaml").authored
    (space.root / "cycle.jsonl").write_text(blocks("docs/watch.md", "json")[0])
    space.drifter("watch", "import", "cycle.jsonl", "--golden")
    space.config.write_text(blocks("docs/watch.md", "yaml")[0])
    assert load(str(space.root)).config.watch.sizes == {"refusals": 0.05}


@pytest.mark.parametrize("section", [Server, Task, Assertions, Policy])
def test_every_key_of_the_config_is_described(section):
    text = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    assert [key for key in section.__struct_encode_fields__ if f"`{key}`" not in text] == []


def test_every_name_of_the_api_is_described():
    text = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in api.__all__ if not re.search(rf"`{name}[`(]", text)] == []


def test_the_fixture_example_loads(space):
    shutil.copytree(ROOT / "examples/git/fixtures", space.root / "fixtures")
    (path := space.root / "fixtures/shown.yaml").write_text(blocks("docs/fixtures.md", "yaml")[0])
    assert read_fixture(path).recordings[0].answer == "Yes, it is clean."


def test_the_operator_example_gives_what_its_kinds_name_does():
    exec(blocks("docs/operators.md", "python")[0], defined := {})
    assert defined["shout"](api.Subject([{"name": "find"}]), None) == [api.Change("tool_renamed", "find", to="FIND")]
