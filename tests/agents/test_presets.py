"""What the presets pass on and read, short of running a client. tests/real/test_clients.py runs them."""

import pytest

from drifter.agents import codex
from drifter.agents.crashes import outage_in
from drifter.agents.output import split_name
from drifter.base.batch import batch_line
from drifter.base.errors import UsageError
from drifter.experiment.harness import past_the_proxy


def test_codex_keeps_the_users_gateway_and_no_secret_is_on_the_command_line():
    provider = {
        "base_url": "https://gate.example/v1",
        "experimental_bearer_token": "zqx1",
        "http_headers": {"A": "zqx2"},
    }
    config = {"openai_base_url": "https://gate.example", "analytics": {"enabled": False}, "notify": ["x"]}
    config |= {"profile": "work", "profiles": {"work": {"model": "m"}}, "model_providers": {"gate": provider}}
    options, env = codex.carried_over(config)
    assert set(options) == {"openai_base_url", "analytics", "model", "model_providers"} and "zqx" not in str(options)
    gate = options["model_providers"]["gate"]
    assert (env[gate["env_key"]], env[gate["env_http_headers"]["A"]]) == ("zqx1", "zqx2")
    with pytest.raises(UsageError, match="secret in its address"):
        codex.carried_over({"model_providers": {"gate": {"query_params": {"api-key": "zqx12345"}}}})


def test_a_server_is_found_in_a_tools_name_however_the_client_spells_it():
    prefixes = {"my": "mcp__my", "my-shop": "mcp__my-shop"}
    assert split_name("mcp__my_shopdelete_all", prefixes) == ("my-shop", "delete_all")


@pytest.mark.parametrize(
    "env, hosts",
    [
        ({}, None),
        ({"HTTP_PROXY": "p", "no_proxy": "a, b"}, "a,b,127.0.0.1"),
        ({"https_proxy": "p", "NO_PROXY": "*"}, None),
    ],
)
def test_loopback_goes_past_a_proxy(env, hosts):
    assert past_the_proxy(env).get("NO_PROXY") == hosts


def test_an_argument_of_a_batch_file_stays_text():
    line = batch_line(["npx.cmd", 'a & "b"', "%PATH%", "c\\"])
    assert line.endswith('''""npx.cmd" "a & ""b""" "%%cd:~,%PATH%%cd:~,%" "c\\\\""''')
    with pytest.raises(UsageError, match="line break"):
        batch_line(["npx.cmd", "a\nb"])


@pytest.mark.parametrize(
    "errors, is_outage",
    [
        ("Traceback\nopenai.RateLimitError: Error code: 429", True),
        ("anthropic.OverloadedError: overloaded", True),
        ("anthropic.AuthenticationError: Error code: 401 - {'type': 'authentication_error'}", True),
        ("ValueError: the shop's API said 401", False),
        ("RateLimitError: retrying\nTraceback\nKeyError: 'id'", False),
        ("ValueError: order 429 is closed", False),
    ],
)
def test_only_the_error_that_ended_an_agent_can_be_an_outage(errors, is_outage):
    assert bool(outage_in(errors)) == is_outage
