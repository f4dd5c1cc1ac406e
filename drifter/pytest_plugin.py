"""Fixtures for pytest. Drifter itself is imported only by a test that uses one."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from drifter.config.locate import nearest

if TYPE_CHECKING:
    from drifter.api import ReplayServer, Result


@pytest.fixture
def replay_server(request: pytest.FixtureRequest) -> Iterator[Callable[..., "ReplayServer"]]:
    """Starts `drifter.api.replay` for the length of the test, with the drifter.yaml nearest to its file."""
    from drifter.api import replay

    with contextlib.ExitStack() as stack:

        def start(task: str | None = None, **options: Any) -> "ReplayServer":
            options.setdefault("config", nearest(request.path.parent))
            return stack.enter_context(replay(task, **options))

        yield start


@pytest.fixture
def assert_survives(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """`drifter.api.assert_survives`, with the drifter.yaml nearest to the test's file."""
    from drifter import api

    return partial(api.assert_survives, config=nearest(request.path.parent))
