import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from support.workspace import HERE, Workspace

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def space(tmp_path):
    with Workspace(tmp_path) as workspace:
        yield workspace


@pytest.fixture
def recorded(space):
    """A project with a fixture, which must not reach the live server again."""
    space.record()
    yield space
    assert space.live_calls() == []


@pytest.fixture
def tool():
    """Takes the path of a program that `make tools` installs. Without it a test is skipped, but in CI it fails."""

    def require(path):
        if not (path and os.path.exists(path)):
            (pytest.fail if os.environ.get("DRIFTER_ALL_TESTS") else pytest.skip)(
                f"{path} is missing: run `make tools`"
            )
        return path

    return require


@pytest.fixture
def offline(tool):
    """The start of a command line that runs the rest with loopback only, a scratch HOME and a clean environment."""
    script = HERE / "offline"
    works = sys.platform == "linux" and subprocess.run([script, "true"], capture_output=True).returncode == 0
    return [str(tool(script if works else "a network namespace"))]
