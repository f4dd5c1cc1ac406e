"""Finding and removing secrets. Every pattern starts at a fixed word and never backtracks, so time is linear."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from drifter.base.text import singular, word_set, words
from drifter.base.values import map_text
from drifter.trace import embedded

REDACTED = "[REDACTED]"
SHORTEST_KNOWN = 6  # replacing a shorter value wherever it occurs would damage ordinary text

_SECRET_WORDS = word_set(
    "password passwd passphrase passcode pwd secret token credential authorization cookie apikey apitoken "
    "accesstoken authtoken privatekey secretkey jwt otp cvv"
)
_SECRET_KEYS = word_set("api access secret private signing encryption auth license master account")
_HARMLESS_TOKENS = word_set("page next continuation pagination cursor sync progress idempotency max")
_CREDENTIAL_TOKENS = word_set(
    "access auth api bearer refresh session id secret oauth csrf jwt personal private bot github gitlab slack npm "
    "security client user admin"
)
_MARK = re.compile(r"\[REDACTED(?:-[0-9a-f]{3})?]")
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
# Some part of each format. Looking for these is many times faster than running the pattern over a long text.
_SIGNS = word_set(
    "-----BEGIN ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ pypi- hf_ ntn_ lin_api_ dop_v1_ shp whsec_ xapp- xox "
    "k_live_ k_test_ sk- AIza GOCSPX- ya29. tvly- sbp_ AKIA ASIA SG. eyJ earer hooks.slack"
)
_URL_CREDENTIALS = re.compile(r"(://[^\s/:@\"']{0,200}+:)(?!\$\{)[^\s/\"']{1,400}(?=@)|(://)[\w-]{20,400}+(?=@)")
_ASSIGNMENT = re.compile(
    r"""
    (?<![\w-])(?P<name>[\w-]{1,64}+)
    (?P<joint>\\?["']?[ \t]{0,8}(?::=?|=>?)(?![:=])[ \t]{0,8}|(?<=(?:word|oken|cret|-key))[ ](?!-))
    """,
    re.VERBOSE | re.ASCII,
)
_QUOTED = re.compile(r"""\\"((?:[^\\\n]|\\[^"\n])*+)|"((?:[^"\\\n]|\\.)*+)|'([^'\n]*+)""")
_BLOCK = re.compile(r"[|>][-+]?\r?\n([ \t]++)(?P<body>[^\n]*+(?:\n\1[^\n]*+)*+)")
_WORD = re.compile(r"""(?:(?:Bearer|Basic|Token) )?([^\s"']++)""")
_IN_URL = re.compile(r"""([^\s"'&#]++)""")
_REST_OF_LINE = re.compile(r"""(?:(?:Bearer|Basic|Token) )?([^\r\n]++)""")
_NO_VALUE = re.compile(r"(?:null|none|true|false|str|string)(?![\w-])|\$\{|[\[{]", re.IGNORECASE)
_ELEMENT = re.compile(r"<([\w:-]{1,64}+)>([^<]++)(?=</)")
_LOGIN_FLAG = re.compile(r"""((?<!\S)(?:-u|--user) ["']?[\w.@-]{1,100}+:)(?![\d$]+\b)[^\s"']++""")
_TELLTALES = word_set("pass pwd secret token key credential authorization cookie jwt otp cvv sig _pat _dsn")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    parts = [word for word in words(name[:200]) if not word.isdigit()]
    if not parts or parts[-1] == "tokens" or name in ("PWD", "OLDPWD"):
        return False
    last, before = singular(parts[-1]), set(parts[:-1])
    if last == "token":
        return not before & _HARMLESS_TOKENS
    if name.isupper() and before and last in ("key", "pass", "pat", "dsn"):
        return True
    if last == "key":
        return bool(before & _SECRET_KEYS)
    if last in ("hash", "value", "base", "string", "binary"):
        return bool(before & {"password", "secret"})
    return last in _SECRET_WORDS or last.endswith(("password", "passwd", "pwd", "secret"))


def is_secret_setting(name: str) -> bool:
    """For variables, headers and flags, where a name such as `STRIPE_KEY` is enough."""
    return (
        is_secret_name(name)
        or name.endswith(("PASS", "TOKEN", "KEY"))
        or bool({"key", "pass", "pat", "auth", "dsn"} & set(words(name)[-1:]))
    )


def secrets_given(settings: Mapping[str, str], command: Sequence[str] = ()) -> set[str]:
    """The values of the secret-looking variables, headers and flags that a server was given."""
    flags = [(flag, value) for flag, value in pairwise(command) if flag.startswith("-") and "=" not in flag]
    flags += [(word.partition("=")[0], word.partition("=")[2]) for word in command]
    found = {value for name, value in [*settings.items(), *flags] if is_secret_setting(name)}
    return found | {value.partition(" ")[2] for value in found if value.startswith(("Bearer ", "Basic ", "Token "))}


def _may_be_an_id(name: str) -> bool:
    """A `token` can as well be a document's id or a currency, unless its name says what it grants."""
    parts = words(name)
    return parts[-1:] == ("token",) and not name.isupper() and not _CREDENTIAL_TOKENS.intersection(parts)


def _mark(name: str, secret: str) -> str:
    """What may be an id keeps twelve bits of a hash: too few to find it by, and enough to tell it from another."""
    if _MARK.fullmatch(secret):
        return secret
    if not _may_be_an_id(name):
        return REDACTED
    if _CURRENCY.fullmatch(secret):
        return secret
    return f"[REDACTED-{hashlib.sha256(secret.encode(errors='replace')).hexdigest()[:3]}]"


class Redactor:
    def __init__(self, known: Iterable[str] = (), marks: Mapping[str, str] = {}) -> None:
        """`marks` are further known values, each with what stands for it."""
        given = dict(marks) | dict.fromkeys(known, REDACTED)
        self._known = {
            value: mark for value, mark in given.items() if len(value) >= SHORTEST_KNOWN and value not in mark
        }
        longest_first = sorted(self._known, key=len, reverse=True)
        self._literals = re.compile("|".join(map(re.escape, longest_first))) if self._known else None
        self._found: dict[str, str] | None = None

    @classmethod
    def for_server(cls, settings: Mapping[str, str], command: Sequence[str]) -> "Redactor":
        """Knows the secrets that a server was given, and those that it inherits."""
        return cls(secrets_given({**os.environ, **settings}, command))

    def having_read(self, value: Any) -> "Redactor":
        """A redactor that also removes this value's named secrets wherever else they turn up, as in an echo."""
        reader = Redactor()
        reader._found = {}
        reader.value(value)
        return Redactor(marks=reader._found | self._known) if reader._found else self

    def value(self, value: Any, under: str = "") -> Any:
        """`under` is the secret's name, if the value lies under one."""
        if isinstance(value, str):
            return self._hide(under, self.unnamed(value)) if under and value else self.text(value)
        if isinstance(value, dict):
            return {
                self.unnamed(key): self.value(item, _secret_name(value, key) or under) for key, item in value.items()
            }
        match value:
            case [str(name), str(secret)] if _names_its_neighbour(name, secret):
                return [name, self.value(secret, name)]
            case list():
                return [self.value(item, under) for item in value]
        return 0 if under and type(value) in (int, float) and not _may_be_an_id(under) else value

    def manifest(self, value: Any) -> Any:
        """In a schema, `password` names a parameter and not a secret."""
        return map_text(value, self.unnamed)

    def text(self, text: str) -> str:
        if not any(map(text.lower().__contains__, _TELLTALES)):
            return self.unnamed(text)
        return embedded.rewrite(text, self.value) or self._assignments(_ELEMENT.sub(self._element, self.unnamed(text)))

    def unnamed(self, text: str) -> str:
        """Remove the secrets that are known by their value alone."""
        if self._literals:
            text = self._literals.sub(lambda found: self._known[found[0]], text)
        if "://" in text:
            text = _URL_CREDENTIALS.sub(lambda found: (found[1] or found[2]) + REDACTED, text)
        if "-u " in text or "--user " in text:
            text = _LOGIN_FLAG.sub(rf"\1{REDACTED}", text)
        suspect = len(text) > 14 and (len(text) < 100 or any(sign in text for sign in _SIGNS))
        return _FORMATS.sub(REDACTED, text) if suspect else text

    def _element(self, found: re.Match[str]) -> str:
        return f"<{found[1]}>{self._hide(found[1], found[2])}" if is_secret_name(found[1]) else found[0]

    def _assignments(self, text: str) -> str:
        pieces, done = list[str](), 0
        for found in _ASSIGNMENT.finditer(text):
            value = _assigned(found) if found.start() >= done and _assigns_secret(found) else None
            if value and (group := value.lastindex) and value[group]:
                pieces += text[done : value.start(group)], self._hide(found["name"], value[group])
                done = value.end(group)
        return "".join(pieces) + text[done:]

    def _hide(self, name: str, secret: str) -> str:
        mark = _mark(name, secret)
        # A bare word after `token:` is as often prose or code, and must not vanish everywhere else.
        if self._found is not None and not re.fullmatch(r"[A-Za-z_.]+[(,;:.].*", secret):
            self._found[secret] = mark
        return mark


def _in_url(found: re.Match[str]) -> bool:
    return found.string[found.start() - 1 : found.start()] in ("?", "&")


def _assigns_secret(found: re.Match[str]) -> bool:
    name = found["name"]
    if found["joint"] == " ":
        return name.startswith("--") and is_secret_name(name)
    if _in_url(found):
        return is_secret_setting(name) or words(name)[-1:] in (("sig",), ("signature",))
    return is_secret_name(name)


def _assigned(found: re.Match[str]) -> re.Match[str] | None:
    """The value after a secret's name. Where the name opens its line, as in YAML or a header, that is all the rest."""
    text, start = found.string, found.end()
    if value := _QUOTED.match(text, start) or _BLOCK.match(text, start):
        return None if value[0][1:].startswith("${") else value
    if _NO_VALUE.match(text, start):
        return None
    lead = text[max(0, found.start() - 40) : found.start()].rpartition("\n")[2]
    whole_line = found["joint"].startswith(": ") and (
        not lead.strip(" \t-") or found["name"].lower().endswith("cookie")
    )
    return (_REST_OF_LINE if whole_line else _IN_URL if _in_url(found) else _WORD).match(text, start)


def _secret_name(record: dict[str, Any], key: str) -> str:
    """The key if it names a secret or, in a pair such as {"name": "API_TOKEN", "value": ...}, the name beside it."""
    if key in ("value", "Value"):
        key = next((label for name in ("name", "Name", "key", "Key") if isinstance(label := record.get(name), str)), "")
    return key if is_secret_name(key) else ""


def _names_its_neighbour(name: str, second: str) -> bool:
    """In ["password", "email"] the second is another name, and not the first one's value."""
    is_field = len(second) <= 12 and second.replace("_", "").isalpha() and second.islower()
    return len(name) < 40 and " " not in name and is_secret_name(name) and not is_field
