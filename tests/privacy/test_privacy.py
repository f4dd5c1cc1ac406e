import json
import string

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.stage import SHAPER

from drifter.base.values import leaves
from drifter.observe.sessions import Sessions
from drifter.privacy.known import secrets_given
from drifter.privacy.marks import REDACTED
from drifter.privacy.redactor import Redactor
from drifter.trace.model import Call
from drifter.wire import message as rpc
from drifter.wire.tap import Exchange

planted = st.text(string.ascii_letters + string.digits + "@./ _-", max_size=8).map(lambda text: f"zqx{text}")
keys = planted | st.sampled_from(["id", "name", "rows", "path", "text"])
numbers = st.integers(7_770_000_000, 7_770_999_999)
values = st.recursive(
    planted | numbers,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=15,
)


@given(values, values, planted)
def test_no_planted_value_reaches_the_corpus(tmp_path_factory, argument, result, text):
    blocks = [
        {"type": "text", "text": json.dumps(result)},
        {"type": "text", "text": text},
        {"type": text, "data": text},
    ]
    blocks += [{"type": "resource_link", "uri": text, "name": text}, {"type": "resource", "resource": {"text": text}}]
    exchanges = [
        ("resources/list", {}, {"result": {"resources": [{"name": text, "uri": text}]}}),
        ("tools/list", {}, {"result": {"tools": [{"name": "t"}]}}),
        (
            "tools/call",
            {"name": "t", "arguments": {"a": argument, text: 1}, "_meta": {text: text}},
            {"result": {"content": blocks, "structuredContent": result, text: text}},
        ),
        ("tools/call", {"name": "t", "arguments": text}, {"error": {"code": 1, "message": text, "data": result}}),
        ("resources/read", {"uri": text}, {"result": {"contents": [{"uri": text, "text": text}]}}),
        ("prompts/get", {"name": "p", "arguments": {"a": text}}, {"result": {"messages": [{"content": blocks[1]}]}}),
    ]
    folder, said, line = tmp_path_factory.mktemp("runs"), [], Exchange("stdio", "process", last=True)
    sessions = Sessions(folder, "s", lambda: SHAPER, said.append)
    for method, params, reply in exchanges:
        sessions.take(line, True, rpc.encode(rpc.request(1, method, params)), 0)
        sessions.take(line, False, rpc.encode({"id": 1, **reply}), 0)
    sessions.close(0)
    (written,) = [path.read_text() for path in folder.glob("*.jsonl")]
    assert written.count('"call"') == 4 and "zqx" not in written
    assert not any(str(value) in written for _, value in leaves([argument, result]) if isinstance(value, int))


def test_a_shape_is_bounded():
    wide = {"rows": [[list(range(50))] * 50] * 50}
    shape = SHAPER.call(Call("t", wide, {"structuredContent": wide, "content": [{"type": "text", "text": "x"}] * 9000}))
    assert len(msgspec.json.encode(shape)) < 30_000


SECRET = "hunter2hunter2"


@pytest.mark.parametrize(
    "text",
    [
        f"DB_PASSWORD={SECRET}",
        f"export STRIPE_KEY='{SECRET}'",
        f'log: {{"apiKey": "{SECRET}", "n": 1}}',
        json.dumps({"body": json.dumps({"client_secret": SECRET})}),
        json.dumps({"credentials": {"inner": [SECRET]}}),
        json.dumps([{"name": "API_TOKEN", "value": SECRET}]),
        f"password: {SECRET}\nuser: ada",
        f"Authorization: Basic {SECRET}",
        f"curl -H 'x: Bearer {SECRET}'",
        f"Set-Cookie: a=1; session={SECRET}",
        json.dumps({"DB_PASS": SECRET, "rows": [{"Name": "DB_PASSWORD", "Value": SECRET}], "SecretString": SECRET}),
        json.dumps([["Authorization", f"Basic {SECRET}"]]),
        f"<password>{SECRET}</password>",
        f"curl -u bob:{SECRET} https://x.example",
        f"api_key: |\n  first\n  {SECRET}\nother: 1",
        f"password=true-{SECRET}",
        f"{{'password': '[{SECRET}]'}}",
        f"password: correct horse {SECRET}",
        f"DB_PASSWORD=a&{SECRET}",
        f"token={SECRET}",
        f"mysql --password {SECRET}",
        f"postgres://app:{SECRET}@db.example/x",
        f"redis://:p@{SECRET}@db.example",
        f"https://api.example/x?page=2&key={SECRET}",
        f"see ghp_{SECRET}0123456789",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_go_and_redacting_again_changes_nothing(text):
    once = Redactor().text(text)
    assert SECRET not in once and "[REDACTED" in once
    assert Redactor().text(once) == once


@pytest.mark.parametrize(
    "value",
    [
        {"nextPageToken": "abc123def", "max_tokens": 50, "key": "PROJ-1", "token": "ETH", "has_password": False},
        "The secret of a good password is its length.",
        "task-management-for-small-teams and sk-learn",
        'url = "https://example.com:8080/a@b"\ntoken: ${TOKEN}',
    ],
)
def test_ordinary_contents_stay(value):
    assert Redactor().value(value) == value


@given(
    st.lists(
        st.sampled_from(["token", "=", ":", " ", '"', "\\", "'", "\n", "://", "@", "a1", "{", "}", "Bearer ", "--"])
    ).map("".join)
)
def test_any_text_can_be_redacted_and_json_stays_json(text):
    assert json.loads(Redactor().text(json.dumps({"note": text, "password": f"a1{text}b"})))["password"] == REDACTED


@pytest.mark.parametrize(
    "unit", ["a", "token", "token=", "://a", "://a:", "eyJaaaaaaaa", "sk-", 'secret:"\\', "-----BEGIN PRIVATE KEY-----"]
)
def test_hostile_text_cannot_stall_redaction(unit):
    assert Redactor().text(unit * 100_000 + f" DB_PASSWORD={SECRET}").count(SECRET) == 0


def test_what_a_server_was_given_is_known_wherever_it_turns_up():
    given = secrets_given(
        {"ACME_KEY": "plum-1234", "Authorization": "Bearer pear-5678", "REGION": "europe"}, ["x", "--token", "fig-9012"]
    )
    assert Redactor(given).text("plum-1234 pear-5678 fig-9012 europe") == f"{REDACTED} {REDACTED} {REDACTED} europe"


def test_a_named_secret_is_removed_from_its_echo():
    redactor = Redactor().having_read({"password": SECRET})
    assert redactor.text(f"It is now {SECRET}.") == f"It is now {REDACTED}."


@pytest.mark.parametrize(
    "start", ["ghs_", "github_pat_", "glpat-", "xoxb-", "sk-", "rk_live_", "AIza", "shpat_", "hf_", "Bearer "]
)
def test_a_known_format_is_found_in_a_long_text_too(start):
    assert SECRET not in Redactor().text("word " * 100 + start + SECRET * 2)


def test_the_store_hides_itself_from_git_even_if_something_else_made_it(recorded):
    (recorded.root / ".drifter/.gitignore").unlink()
    recorded.drifter("run", "--yes", "--operator", "tool_addition")
    assert (recorded.root / ".drifter/.gitignore").read_text() == "*\n"
