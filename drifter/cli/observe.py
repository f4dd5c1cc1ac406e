"""`observe`. Nothing that is slow to import may be imported at the top of this module."""

import contextlib
from argparse import Namespace
from functools import partial
from pathlib import Path

from drifter.base.errors import UsageError
from drifter.base.process import Tree
from drifter.config import locate
from drifter.config.launch import Launch, given_launch, launch_of, plain_entry, plain_rules
from drifter.config.locate import Folders
from drifter.observe.observer import Observer
from drifter.wire.relay import exit_as, relay


def observe(args: Namespace) -> int:
    launch, folders = _target(args)
    if launch.url or args.listen:
        with contextlib.closing(Observer(launch, folders)) as recorder, contextlib.suppress(KeyboardInterrupt):
            _over_http(launch, args.listen, recorder)
        return 0
    server = Tree(launch.command, launch.env, launch.cwd)
    with contextlib.closing(Observer(launch, folders)) as recorder:
        status = relay(server, recorder.tap)
    return exit_as(status)


def _target(args: Namespace) -> tuple[Launch, Folders]:
    path = locate.find(args.config)
    if args.command or args.url:
        launch = given_launch(args.server, args.command, args.url, args.header, args.bearer)
        with contextlib.suppress(UsageError):  # the server is known, so no mistake in the config may stop it
            if path:
                raw = locate.read_raw(path)
                return launch._replace(rules=plain_rules(raw)), Folders.of(path, raw)
        return launch, Folders.at(path.parent if path else Path.cwd())
    if path is None:
        raise locate.missing()
    raw = locate.read_raw(path)
    if entry := plain_entry(raw, args.server):
        return launch_of(entry, path.parent)._replace(rules=plain_rules(raw)), Folders.of(path, raw)
    from drifter.config.project import load

    project = load(args.config)
    return project.launch(args.server), project.folders


def _over_http(launch: Launch, address: tuple[str, int] | None, recorder: Observer) -> None:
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
