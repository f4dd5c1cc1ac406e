"""`observe`. The client is waiting, so the server is started first, and all else loads while it does."""

import contextlib
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from drifter.base.errors import UsageError
from drifter.base.process import Tree
from drifter.config import locate
from drifter.config.launch import Launch, given_launch, launch_of, plain_entry, plain_rules
from drifter.config.locate import Folders

if TYPE_CHECKING:
    from drifter.observe.observer import Observer


def observe(args: Namespace) -> int:
    path = locate.find(args.config)
    if args.command or args.url:
        launch = given_launch(args.server, args.command, args.url, args.header, args.bearer)
        server = _started(launch, args)
        launch, folders = _with_the_configs_settings(path, launch)
    else:
        launch, folders = _from_the_config(path, args.server)
        server = _started(launch, args)

    from drifter.observe.observer import Observer
    from drifter.wire.relay import exit_as, relay

    with contextlib.closing(Observer(launch, folders)) as recorder:
        if server is None:
            with contextlib.suppress(KeyboardInterrupt):
                _over_http(launch, args.listen, recorder)
            return 0
        status = relay(server, recorder.tap)
    return exit_as(status)


def _started(launch: Launch, args: Namespace) -> Tree | None:
    """None if either side speaks HTTP, where the server is reached when a client connects."""
    if launch.url or args.listen:
        return None
    return Tree(launch.command, launch.env, launch.cwd)


def _from_the_config(path: Path | None, server: str | None) -> tuple[Launch, Folders]:
    if path is None:
        raise locate.missing()
    raw = locate.read_raw(path)
    if entry := plain_entry(raw, server):
        return launch_of(entry, path.parent)._replace(rules=plain_rules(raw)), Folders.of(path, raw)
    from drifter.config.project import load

    project = load(str(path))
    return project.launch(server), project.folders


def _with_the_configs_settings(path: Path | None, launch: Launch) -> tuple[Launch, Folders]:
    """The server is known, so no mistake in the config may stop it."""
    if path is None:
        return launch, Folders.at(Path.cwd())
    try:
        raw = locate.read_raw(path)
        return launch._replace(rules=plain_rules(raw)), Folders.of(path, raw)
    except UsageError:
        return launch, Folders.at(path.parent)


def _over_http(launch: Launch, address: tuple[str, int] | None, recorder: "Observer") -> None:
    from drifter.live.connect import connector
    from drifter.wire.listener import listen
    from drifter.wire.peer import Tapped, serve_pipes

    connect = partial(Tapped, connector(launch, "passed on"), recorder.tap, "session" if address else "process")
    if address is None:
        serve_pipes(connect, 0, 1)
    elif launch.url:
        from drifter.wire.reverse import ReverseProxy

        listen(address, ReverseProxy(launch.url, launch.headers, recorder.tap))
    else:
        from drifter.wire.gateway import Gateway

        with contextlib.closing(Gateway(connect)) as gateway:
            listen(address, gateway)
