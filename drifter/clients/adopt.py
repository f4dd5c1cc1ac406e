"""A client's entry as a server of drifter.yaml, with each secret left behind and named by a variable instead."""

import re
from pathlib import Path
from typing import Any

from drifter.base.files import PROJECT
from drifter.base.text import words
from drifter.base.values import Json
from drifter.clients.entries import ServerEntry
from drifter.privacy.labels import is_secret_setting
from drifter.privacy.redactor import Redactor

_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
_RANDOM = re.compile(r"(?=[A-Za-z0-9+=]*\d)(?=[0-9+=]*[A-Za-z])[A-Za-z0-9+=]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-")
_VARIABLE = re.compile(r"\$\{\w+(?::-)?}")


class Adoption:
    def __init__(self, entry: ServerEntry, root: Path | None = None, *, as_written: bool = False) -> None:
        """Paths under `root` become relative, so that the config holds in another checkout."""
        self._entry, self._root = entry, None if entry.fields.get("cwd") else root
        self.variables: list[str] = []  # those that the user now has to set
        fields = entry.fields
        self.server: Json = {"name": entry.name}
        if entry.url_key:
            self.server["url"] = self._safe(fields[entry.url_key], self._named("url"))
            headers = {name: self._header(name, value) for name, value in (fields.get(entry.headers_key) or {}).items()}
            headers |= {name: f"${{{variable}}}" for name, variable in (fields.get("env_http_headers") or {}).items()}
            if bearer := fields.get("bearer_token_env_var"):
                headers["Authorization"] = f"Bearer ${{{bearer}}}"
            if headers:
                self.server["headers"] = headers
            return
        line = [fields["command"], *fields.get("args", [])]
        if entry.runs_observe and "--" in line and not as_written:  # wired by hand
            line = line[line.index("--") + 1 :]
        self.server["command"] = [self._word(str(line[n - 1]) if n else "", word, n) for n, word in enumerate(line)]
        given = fields.get("env") or {}
        env = {name: self._setting(name, value) for name, value in given.items() if value is not None}
        if env:
            self.server["env"] = env
        if fields.get("cwd"):
            self.server["cwd"] = _relative(self._portable(str(fields["cwd"])), root)

    def _setting(self, name: str, value: Any) -> str:
        """A path that was absolute stays so, since a server may take a relative one from its own folder."""
        text = self._safe(value, name, is_secret_setting(name))
        if text != value and (text == "." or text.startswith("./")):
            return PROJECT + text.removeprefix(".")
        return text

    def _named(self, what: str) -> str:
        return "_".join(word for word in words(f"{self._entry.name} {what}") if word.isascii()).upper()

    def _header(self, name: str, value: Any) -> str:
        scheme = re.match(r"(?:Bearer|Basic|Token) |", text := str(value))
        prefix = scheme[0] if scheme else ""
        return prefix + self._safe(text.removeprefix(prefix), self._named(name), name.lower() not in _PLAIN_HEADERS)

    def _word(self, before: str, word: Any, position: int) -> str:
        if attached := re.fullmatch(r"-p(?!\d+$)([^\s/=-]\S{4,})", str(word)):  # as database clients take a password
            return "-p" + self._safe(attached[1], self._named("password"), secret=True)
        name, equals, value = str(word).partition("=")
        if equals and re.fullmatch(r"[\w-]+", name):
            return f"{name}={self._safe(value, self._named(name), is_secret_setting(name))}"
        is_flag_value = before.startswith("-") and "=" not in before and not str(word).startswith("-")
        secret = is_flag_value and (is_secret_setting(before) or (before in ("--header", "-H") and ":" in str(word)))
        return self._safe(word, self._named(before if is_flag_value else f"arg {position}"), secret)

    def _safe(self, value: Any, variable: str, secret: bool = False) -> str:
        text = self._portable(str(value).lower() if isinstance(value, bool) else str(value))
        text = _relative(text, self._root)
        literal = _VARIABLE.sub("", text)
        only_variables = not literal or (literal != text and len(literal) < 30 and literal.endswith((" ", ":")))
        is_path = text.startswith(("/", "./", "~", "${")) or text[1:3] == ":\\"
        if only_variables or not (secret or Redactor().text(text) != text or (_RANDOM.search(literal) and not is_path)):
            return text
        self.variables.append(variable)
        return f"${{{variable}}}"

    def _portable(self, text: str) -> str:
        """Each client spells variables its own way."""
        if self._entry.client == "Gemini":
            text = re.sub(r"\$(\w+)", r"${\1}", text)
        text = text.replace("${workspaceFolder}", ".").replace("${userHome}", "${HOME}")
        text = re.sub(r"\$\{env:(\w+)}", r"${\1}", text)
        return re.sub(r"\$\{(?:input|file):([^}]*)}", self._asked_for, text)

    def _asked_for(self, match: re.Match[str]) -> str:
        self.variables.append(variable := "_".join(words(match[1].rpartition("/")[2])).upper())
        return f"${{{variable}}}"


def _relative(text: str, root: Path | None) -> str:
    if root is None or not Path(text).is_relative_to(root):
        return text
    inside = Path(text).relative_to(root).as_posix()
    return inside if inside == "." else f"./{inside}"  # a bare name would be looked for on PATH


def shown(entry: ServerEntry) -> str:
    """The entry on one line, with each secret as a variable."""
    server = Adoption(entry, as_written=True).server
    tables = [f"({key}: {', '.join(server[key])})" for key in ("env", "headers") if key in server]
    return " ".join([*(server.get("command") or [server["url"]]), *tables])


def first_of_each_name(entries: list[ServerEntry]) -> dict[str, ServerEntry]:
    return {entry.name: entry for entry in reversed(entries) if not entry.obstacle}


def clash(entry: ServerEntry, namesakes: dict[str, ServerEntry]) -> str | None:
    return None if shown(entry) == shown(namesakes[entry.name]) else "another server has that name"
