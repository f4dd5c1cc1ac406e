"""Finding and removing secrets. Every pattern starts at a fixed word and never backtracks, so time is linear."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from drifter.base.text import singular, words
from drifter.trace import embedded
from drifter.trace.model import map_text

REDACTED = "[REDACTED]"
SHORTEST_KNOWN = 6  # replacing a shorter value wherever it occurs would damage ordinary text

_SECRET_WORDS = {
    *("password", "passwd", "passphrase", "passcode", "pwd", "secret", "token", "credential", "authorization"),
    *("cookie", "apikey", "apitoken", "accesstoken", "authtoken", "privatekey", "secretkey", "jwt", "otp", "cvv"),
}
_SECRET_KEYS = {"api", "access", "secret", "private", "signing", "encryption", "auth", "license", "master", "account"}
_HARMLESS_TOKENS = {"page", "next", "continuation", "pagination", "cursor", "sync", "progress", "idempotency", "max"}
_CURRENCY = re.compile(r"[A-Z]{2,6}|0x[0-9a-fA-F]{40}")

_FORMATS = re.compile(
    r"""
    -----BEGIN\ [A-Z ]{0,20}PRIVATE\ KEY[A-Z ]{0,8}-----(?:[^-]++|-(?!----))*+(?:-----END\ [A-Z ]{0,40}-----)?
    | (?:(?<![\w-])|(?<=\\[nt]))(?:
        (?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|ntn_|lin_api_|dop_v1_|shp(?:at|ss|ca)_|whsec_|xapp-|
           xox[abeprs]-|[sr]k_(?:live|test)_|sk-|AIza|GOCSPX-|ya29\.|tvly-|sbp_)(?=[\w-]{0,80}[\dA-Z])[\w-]{16,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | SG\.[\w-]{16,}+\.[\w-]{16,}+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+
    )
    | (?<=[Bb]earer\ )(?=[\w.~+/-]{0,80}[\d_-]|[A-Za-z]{20})[\w.~+/-]{8,}+=*+
    | (?<=hooks\.slack\.com/services/)[\w/]++
    """,
    re.VERBOSE | re.ASCII,
)
_URL_CREDENTIALS = re.compile(r"(://[^\s/:@\"']{0,200}+:)(?!\$\{)[^\s/\"']{1,400}(?=@)|(://)[\w-]{20,400}+(?=@)")
_ASSIGNMENT = re.compile(
    r"""
    (?<![\w-])(?P<name>[\w-]{1,64}+)
    (?P<joint>\\?["']?[ \t]{0,8}(?::=?|=>?)(?![:=])[ \t]{0,8}|(?<=(?:word|oken|cret|-key))[ ](?!-))
    """,
    re.VERBOSE | re.ASCII,
)
_VALUE = re.compile(
    r"""\\"((?:[^\\\n]|\\[^"\n])*+)|"((?:[^"\\\n]|\\.)*+)|'([^'\n]*+)|(?:(?:Bearer|Basic|Token)\ )?([^\s"'&]++)"""
)
_REST_OF_LINE = re.compile(r"""([^\r\n"']++)""")
_NO_VALUE = re.compile(r"(?:null|none|true|false|str|string)\b|\$\{|[\[{]", re.IGNORECASE)
_TELLTALE = re.compile(r"pass|pwd|secret|token|key|credential|authorization|cookie|jwt|otp|cvv|sig")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    parts = [word for word in words(name[:200]) if not word.isdigit()]
    if not parts or parts[-1] == "tokens" or name == "PWD":
        return False
    last, before = singular(parts[-1]), set(parts[:-1])
    if last == "token":
        return not before & _HARMLESS_TOKENS
    if last == "key":
        return bool(before & _SECRET_KEYS)
    if last in ("hash", "value", "base"):
        return bool(before & {"password", "secret"})
    return last in _SECRET_WORDS or last.endswith(("password", "secret"))


def is_secret_setting(name: str) -> bool:
    """For variables, headers and flags, where a name such as `STRIPE_KEY` is enough."""
    return is_secret_name(name) or bool({"key", "pass", "pat", "auth", "dsn"} & set(words(name)[-1:]))


def secrets_given(settings: Mapping[str, str], command: Sequence[str] = ()) -> set[str]:
    """The values of the secret-looking variables, headers and flags that a server was given."""
    flags = [(flag, value) for flag, value in pairwise(command) if flag.startswith("-") and "=" not in flag]
    flags += [(word.partition("=")[0], word.partition("=")[2]) for word in command]
    found = {value for name, value in [*settings.items(), *flags] if is_secret_setting(name)}
    return found | {value.partition(" ")[2] for value in found if value.startswith(("Bearer ", "Basic ", "Token "))}


class Redactor:
    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = {value for value in known if len(value) >= SHORTEST_KNOWN and value not in REDACTED}
        longest_first = sorted(self._known, key=len, reverse=True)
        self._literals = re.compile("|".join(map(re.escape, longest_first))) if self._known else None
        self._found: set[str] | None = None

    def having_read(self, value: Any) -> "Redactor":
        """A redactor that also removes this value's named secrets wherever else they turn up, as in an echo."""
        reader = Redactor()
        reader._found = set()
        reader.value(value)
        return Redactor(self._known | reader._found)

    def value(self, value: Any, secret: bool = False) -> Any:
        if isinstance(value, str):
            if secret and value and not _CURRENCY.fullmatch(value):
                return self._hide(value)
            return self.text(value)
        if isinstance(value, dict):
            return {
                self.unnamed(key): self.value(item, secret or is_secret_name(key) or _names_secret(value, key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.value(item, secret) for item in value]
        return 0 if secret and type(value) in (int, float) else value

    def manifest(self, value: Any) -> Any:
        """In a schema, `password` names a parameter and not a secret."""
        return map_text(value, self.unnamed)

    def text(self, text: str) -> str:
        if not _TELLTALE.search(text.lower()):
            return self.unnamed(text)
        return embedded.rewrite(text, self.value) or self._assignments(self.unnamed(text))

    def unnamed(self, text: str) -> str:
        """Remove the secrets that are known by their value alone."""
        if self._literals:
            text = self._literals.sub(REDACTED, text)
        if "://" in text:
            text = _URL_CREDENTIALS.sub(lambda found: (found[1] or found[2]) + REDACTED, text)
        return _FORMATS.sub(REDACTED, text) if len(text) > 14 else text

    def _assignments(self, text: str) -> str:
        pieces, done = list[str](), 0
        for found in _ASSIGNMENT.finditer(text):
            if found.start() < done or not _assigns_secret(found):
                continue
            whole_line = found["name"].lower().endswith("cookie") and found["joint"].startswith(":")
            value = (_REST_OF_LINE if whole_line else _VALUE).match(text, found.end())
            if value and (group := value.lastindex) and value[group] and not _NO_VALUE.match(value[group]):
                pieces += text[done : value.start(group)], self._hide(value[group])
                done = value.end(group)
        return "".join(pieces) + text[done:]

    def _hide(self, secret: str) -> str:
        # A bare word after `token:` is as often prose or code, and must not vanish everywhere else.
        if self._found is not None and not re.fullmatch(r"[A-Za-z_.]+[(,;:.].*", secret):
            self._found.add(secret)
        return REDACTED


def _assigns_secret(found: re.Match[str]) -> bool:
    name = found["name"]
    if found["joint"] == " ":
        return name.startswith("--") and is_secret_name(name)
    if found.string[found.start() - 1 : found.start()] in ("?", "&"):
        return is_secret_setting(name) or words(name)[-1:] in (("sig",), ("signature",))
    return is_secret_setting(name) if name.isupper() and "_" in name else is_secret_name(name)


def _names_secret(record: dict[str, Any], key: str) -> bool:
    """Whether this is the value in a pair such as {"name": "API_TOKEN", "value": ...}."""
    label = record.get("name", record.get("key")) if key == "value" else None
    return isinstance(label, str) and is_secret_name(label)
