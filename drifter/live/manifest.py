"""Asking a live server what it offers."""

from drifter.base.values import Json
from drifter.observe.transcriber import introduced, listed
from drifter.trace.model import Manifest
from drifter.wire import message as rpc
from drifter.wire.client import Client
from drifter.wire.peer import Connect


def fetch_manifest(connect: Connect, name: str, timeout: float = 60, capabilities: Json = {}) -> Manifest:
    """A server may offer more tools to a client that has more `capabilities`."""
    with Client(connect, name, timeout, capabilities) as client:
        manifest = introduced(Manifest(capabilities=capabilities), client.hello)
        for method in rpc.LISTS:
            manifest = listed(manifest, method, client.listing(method))
        return manifest
