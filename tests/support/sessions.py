"""Sessions of the real clients with the scripted model, as a user would have them, for their transcripts."""

import json
import os
import subprocess
import sys

from support.workspace import HERE, TOOLS

BIN = TOOLS / "npm/node_modules/.bin"
LIBRARY = {"command": sys.executable, "args": [str(HERE / "library_server.py")]}
CODEX_CONFIG = f"""\
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:8971/v1"
env_key = "OPENAI_API_KEY"
[mcp_servers.my-lib]
command = {json.dumps(LIBRARY["command"])}
args = {json.dumps(LIBRARY["args"])}
"""
GEMINI_SETTINGS = {
    "mcpServers": {"my-lib": LIBRARY | {"trust": True}},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


class Clients:
    """All that they run has loopback only, and `home` as its HOME."""

    def __init__(self, home, project):
        self.home, self.project = home, project
        for name, text in {
            ".codex/config.toml": CODEX_CONFIG,
            ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
            "mcp.json": json.dumps({"mcpServers": {"my-lib": LIBRARY}}),
        }.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)

    def wrapper(self, script):
        """The start of a command line under which a client finds the scripted model."""
        (self.home / "script.json").write_text(json.dumps(script))
        path = os.pathsep.join([str(BIN), os.environ["PATH"]])
        offline = [str(HERE / "offline"), f"HOME={self.home}", f"PATH={path}", "GEMINI_CLI_TRUST_WORKSPACE=true"]
        offline.append("ENABLE_TOOL_SEARCH=false")
        mock = [
            sys.executable,
            str(HERE / "mock_model.py"),
            str(self.home / "script.json"),
            "--port",
            "8971",
        ]  # in a network of its own
        return [*offline, *mock, "--log", str(self.home / "model.log"), "--"]

    def _run(self, script, *command):
        done = subprocess.run(
            [*self.wrapper(script), *map(str, command)],
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def claude(self, prompt, script, *flags, model="sonnet"):
        """Returns its own account of the session, with the bill."""
        allowed = "mcp__my-lib,Bash,Read,Write,Edit,Agent"
        command = ["claude", "-p", "--model", model, "--mcp-config", self.home / "mcp.json", "--allowedTools", allowed]
        return json.loads(self._run(script, *command, "--output-format", "json", *flags, "--", prompt))

    def codex(self, prompt, script, *words):
        """Returns the events that it printed."""
        command = ["codex", "exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        return [json.loads(line) for line in self._run(script, *command, *words, prompt).splitlines()]

    def gemini(self, prompt, script, *flags):
        """Returns its own account of the session."""
        command = ["gemini", "--yolo", "-m", "gemini-3.8-flash", "-o", "json", *flags, "-p", prompt]
        return json.loads(self._run(script, *command))
