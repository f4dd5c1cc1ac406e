"""The bridge and the listener, against servers that misbehave in set ways."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from support.library_server import answer
from support.workspace import DRIFTER, PYTHON, eventually

from drifter.config.locate import Folders
from drifter.experiment.harness import Harness
from drifter.wire import gateway
from drifter.wire import message as rpc
from drifter.wire.client import Client
from drifter.wire.remote import Remote

GET_BOOK = {"name": "get_book", "arguments": {"book_id": "b"}}


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.message = json.loads(body) if body[:1] == b"{" else {}
        self.server.behave(self)

    do_GET = do_POST = do_DELETE = handle_any

    def send(self, status, body="", **headers):
        self.send_response(status)
        for name, value in ({"content_type": "application/json"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def serve(self, **headers):
        if "id" not in self.message:
            return self.send(202 if self.message else 405)
        return self.send(
            200, rpc.reply(self.message, answer(self.message["method"], self.message["params"])), **headers
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.origin, server.behave = f"http://127.0.0.1:{server.server_port}", Handler.serve
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def bridge(upstream, **headers):
    return Client(lambda emit: Remote(f"{upstream.origin}/mcp", headers, emit), "upstream", timeout=20)


def test_an_expired_session_is_renewed_unseen(upstream):
    sessions = []

    def behave(request):
        if request.message.get("method") == "initialize":
            sessions.append(f"s{len(sessions)}")
        elif request.message.get("method") == "tools/call" and request.headers["mcp-session-id"] == "s0":
            return request.send(404)
        return request.serve(mcp_session_id=sessions[-1])

    upstream.behave = behave
    with bridge(upstream) as client:
        assert "result" in client.ask("tools/call", GET_BOOK)
    assert sessions == ["s0", "s1"]


def test_a_broken_stream_is_resumed(upstream):
    def behave(request):
        if request.message.get("method") == "tools/call":
            return request.send(200, "id: 7\nretry: 1\ndata:\n\n", content_type="text/event-stream")
        if (last := int(request.headers["last-event-id"] or 0)) == 12:
            events = 'data: {"id": 99, "result": {}}\n\ndata: {"id": 2,\ndata: "result": {"late": 1}}\n\n'
            return request.send(200, events, content_type="Text/Event-Stream")
        if last:
            return request.send(200, f"id: {last + 1}\ndata:\n\n", content_type="text/event-stream")
        return request.serve()

    upstream.behave = behave
    with bridge(upstream) as client:
        assert client.ask("tools/call", GET_BOOK)["result"] == {"late": 1}


def test_configured_headers_follow_no_redirect_to_another_origin(upstream):
    paths = []
    with bridge(upstream, x_key="k") as client:
        elsewhere = f"http://localhost:{upstream.server_port}/elsewhere"
        upstream.behave = lambda request: (paths.append(request.path), request.send(307, location=elsewhere))
        assert "307" in client.ask("tools/call", GET_BOOK)["error"]["message"]
    assert set(paths) == {"/mcp"}


@pytest.mark.parametrize("client_id", ["registered-now", "registered-before"])
def test_oauth_logs_in_once_and_keeps_the_token_out_of_the_project(space, upstream, client_id):
    origin, logins = upstream.origin, []
    endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in ("authorization", "token", "registration")}
    server = {"name": "library", "url": f"{origin}/mcp"}
    if client_id == "registered-before":
        del endpoints["registration_endpoint"]
        server["oauth"] = {"issuer": origin, "client_id": client_id}

    def behave(request):
        url = urlsplit(request.path)
        if "oauth-protected-resource" in url.path:
            return request.send(200, {"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        if "oauth-authorization-server" in url.path:
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return request.send(200, {"issuer": origin} | endpoints | supported)
        if url.path == "/registration":
            return request.send(201, request.message | {"client_id": "registered-now"})
        if url.path == "/authorization":
            logins.append(query := parse_qs(url.query))
            return request.send(302, location=f"{query['redirect_uri'][0]}?code=c&state={query['state'][0]}")
        if url.path == "/token":
            return request.send(200, {"access_token": "granted-wombat", "token_type": "Bearer", "expires_in": 3600})
        if request.headers["authorization"] != "Bearer granted-wombat":
            return request.send(
                401, www_authenticate=f'Bearer resource_metadata="{origin}/.well-known/oauth-protected-resource"'
            )
        return request.serve()

    upstream.behave = behave
    (browser := space.home / "browser.py").write_text("import sys, urllib.request; urllib.request.urlopen(sys.argv[1])")
    space.env["BROWSER"] = f"{PYTHON[0]} {browser.as_posix()} %s &"
    space.configure(servers=[server])
    for _ in range(2):
        output = space.start([*DRIFTER, "observe"]).communicate(rpc.encode(rpc.request(1, "tools/call", GET_BOOK)), 60)
        assert "result" in json.loads(output[0]), output
    assert [login["client_id"] for login in logins] == [[client_id]]
    assert "wombat" not in space.written()


@pytest.mark.parametrize(
    "headers, status",
    [({"Origin": "https://page.example"}, 403), ({"Origin": "null"}, 403), ({"Host": "page.example"}, 421)],
)
def test_the_listener_is_closed_to_web_pages(space, headers, status):
    url = space.listening(*DRIFTER, "observe", "--listen")
    assert httpx2.post(url, json=rpc.request(1, "tools/call", GET_BOOK), headers=headers).status_code == status
    assert space.live_calls() == []


def test_clients_that_share_a_server_and_an_id_each_get_their_own_reply(space):
    url = space.listening(*DRIFTER, "observe", "--listen")

    def ask(name):
        reply = httpx2.post(
            url, json=rpc.request(1, "tools/call", {"name": "get_book", "arguments": {"book_id": name}})
        ).json()
        return reply["id"], json.loads(reply["result"]["content"][0]["text"])["id"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, "abcdefghijklmnop")) == [(1, name) for name in "abcdefghijklmnop"]


def test_a_redirect_leads_back_through_the_proxy(space, upstream):
    upstream.behave = lambda r: r.send(307, location=f"{upstream.origin}/mcp") if r.path == "/mcp/" else r.serve()
    space.configure(servers=[{"name": "library", "url": f"{upstream.origin}/mcp/"}])
    url = space.listening(*DRIFTER, "observe", "--listen")
    response = httpx2.post(url, json=rpc.request(1, "tools/call", GET_BOOK), follow_redirects=True)
    assert (response.status_code, str(response.url)) == (200, url)


def test_a_call_that_http_refuses_is_a_fault(space, upstream):
    upstream.behave = lambda request: request.send(403, {"error": "insufficient_scope"})
    space.configure(servers=[{"name": "library", "url": f"{upstream.origin}/mcp"}])
    url = space.listening(*DRIFTER, "observe", "--listen")
    httpx2.post(url, json=rpc.request(1, "tools/call", GET_BOOK), headers={"Mcp-Session-Id": "s"})
    assert eventually(lambda: space.json("stats")["tools"])[0]["faults"] == 1


ASKS_FOR_ROOTS = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["method"] == "notifications/initialized":
        print(json.dumps({"jsonrpc": "2.0", "id": "r", "method": "roots/list"}), flush=True)
        open("asked", "w").close()
    else:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {}}), flush=True)
"""


def test_a_servers_request_waits_until_the_client_can_hear_it(space):
    space.configure(servers=[{"name": "files", "command": [*PYTHON, "-c", ASKS_FOR_ROOTS]}])
    url = space.listening(*DRIFTER, "observe", "--listen")
    session = {"mcp-session-id": httpx2.post(url, json=rpc.request(1, "initialize")).headers["mcp-session-id"]}
    httpx2.post(url, json=rpc.request(None, "notifications/initialized"), headers=session)
    eventually((space.root / "asked").exists)
    assert "roots/list" in httpx2.post(url, json=rpc.request(2, "tools/list"), headers=session).text


def test_a_slow_reply_is_kept_alive(upstream, monkeypatch):
    def behave(request):
        if request.message.get("method") == "initialize":
            heard.wait(20)
        request.serve()

    monkeypatch.setattr(gateway, "HEARTBEAT_SECONDS", 0.01)
    upstream.behave, heard = behave, threading.Event()
    with Harness(Folders.at(Path())) as harness:
        offered = harness.offering({"slow": lambda emit: Remote(f"{upstream.origin}/mcp", {}, emit)})
        url = harness.enter_context(offered)["slow"]
        with httpx2.stream("POST", url, json=rpc.request(1, "initialize", {}), trust_env=False) as response:
            lines = response.iter_lines()
            assert next(lines).startswith(":")
            heard.set()
            assert any("serverInfo" in line for line in lines)
