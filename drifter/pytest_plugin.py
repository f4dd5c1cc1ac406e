"""Fixtures for pytest. Every test session loads this, so Drifter itself is imported only by a test that uses one."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from drifter.api import ReplayServer, Result


@pytest.fixture
def replay_server(request: pytest.FixtureRequest) -> Iterator[Callable[..., "ReplayServer"]]:
    """Starts `drifter.api.replay` for the length of the test, with the drifter.yaml nearest to its file."""
    from drifter.api import replay

    with contextlib.ExitStack() as stack:
        yield _for_test(request, lambda *args, **keywords: stack.enter_context(replay(*args, **keywords)))


@pytest.fixture
def assert_passes(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """`drifter.api.assert_passes`, with the drifter.yaml nearest to the test's file."""
    from drifter import api

    return _for_test(request, api.assert_passes)


@pytest.fixture
def assert_survives(request: pytest.FixtureRequest) -> Callable[..., "Result"]:
    """`drifter.api.assert_survives`, with the drifter.yaml nearest to the test's file."""
    from drifter import api

    return _for_test(request, api.assert_survives)


def _for_test[T](request: pytest.FixtureRequest, function: Callable[..., T]) -> Callable[..., T]:
    """A mistake in usage is shown at the test's own line, without Drifter's frames."""
    from drifter.base.errors import UsageError
    from drifter.config.locate import nearest

    def call(*args: Any, **keywords: Any) -> T:
        __tracebackhide__ = True
        try:
            return function(*args, **{"config": nearest(request.path.parent)} | keywords)
        except UsageError as error:
            raise error.with_traceback(None) from None

    return call
