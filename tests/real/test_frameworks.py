"""The recipes in examples/frameworks, with a scripted model on loopback."""

import json
import shutil
import subprocess
import sys

import pytest
from support.workspace import HERE, ROOT, TOOLS

SCRIPT = [{"call": "find_books", "args": {"query": "dune"}}, {"text": "Found: ", "echo": True}]
RECIPES = {
    "openai_agents.py": (TOOLS / "frameworks/bin/python", {"OPENAI_BASE_URL": "${MOCK_URL}/v1"}),
    "pydantic_agent.py": (TOOLS / "frameworks/bin/python", {}),
    "claude_agent.py": (TOOLS / "frameworks/bin/python", {}),
    "langgraph_agent.py": (TOOLS / "langchain/bin/python", {}),
    "agent.mts": (shutil.which("node"), {"ANTHROPIC_BASE_URL": "${MOCK_URL}/v1"}),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_is_recorded_passes_and_fails_when_its_model_goes_wrong(space, tool, offline, recipe):
    program, env = RECIPES[recipe]
    shutil.copy(ROOT / "examples/frameworks" / recipe, space.root)
    (space.root / "node_modules").symlink_to(tool(TOOLS / "typescript/node_modules"))
    (script := space.home / "script.json").write_text(json.dumps(SCRIPT))
    space.wrapper = [*offline, "OPENAI_AGENTS_DISABLE_TRACING=1", sys.executable, HERE / "mock_model.py", script, "--"]
    space.configure(agent={"mode": "http", "command": [str(tool(program)), recipe], "env": env})
    space.drifter("record", "--yes", "--repeats", 1)
    space.log.unlink()
    space.drifter("test", "--yes")
    script.write_text(json.dumps([SCRIPT[0], {"text": "There is none."}]))
    assert "the answer lacks" in space.json("test", "--yes", code=2)["headline"] and space.live_calls() == []


def test_drifter_and_its_plugin_work_beside_version_1_of_the_sdk(recorded, tool):
    python = tool(TOOLS / "langchain/bin/python")
    (recorded.root / "test_it.py").write_text(
        "from importlib.metadata import version\n"
        "def test_it(assert_passes): assert version('mcp').startswith('1.') and assert_passes()"
    )
    for command in (["drifter", "demo"], ["pytest", "test_it.py"]):
        subprocess.run([python, "-m", *command], cwd=recorded.root, env=recorded.env, check=True, capture_output=True)
