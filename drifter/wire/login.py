"""OAuth for a server that answers 401, by the official SDK."""

from collections.abc import Mapping

import httpx2
from platformdirs import user_data_path

from drifter.base.errors import UsageError


def browser_login(url: str, client: Mapping[str, str]) -> httpx2.Auth:
    """`client` is the server's `oauth` entry. Tokens are kept with the user's own data, and never in the project."""
    try:
        from mcp.client.oauth import BrowserAuth, FileOAuthStore, RegisteredClient, ServerSettings
    except ImportError:
        raise UsageError(
            "The server wants a login, which needs mcp 2.4 or later. Give it an `Authorization` header, "
            "or install Drifter in an environment of its own."
        ) from None
    settings = ServerSettings()
    if "client_id" in client:
        secret = client.get("client_secret")
        registered = RegisteredClient(issuer=client["issuer"], client_id=client["client_id"], client_secret=secret)
        settings = ServerSettings(client=registered)
    return BrowserAuth(
        "Drifter",
        store=FileOAuthStore(user_data_path("drifter") / "oauth", encryption_key=None),
        redirect_uri=client.get("redirect_uri"),
        client_metadata_url=client.get("metadata_url"),
        server_settings={url: settings},
    ).for_server(url)
