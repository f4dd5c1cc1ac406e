"""Whether a label says that its value is secret, and whether a value looks the part."""

import re
from enum import IntEnum
from functools import lru_cache

from drifter.base.text import singular, word_set, words


class Strength(IntEnum):
    NONE = 0
    WEAK = 1  # the label has harmless meanings too, so the value must look random
    STRONG = 2


_STRONG = word_set(
    "password passwd passphrase passcode pwd secret credential authorization cookie apikey apitoken accesstoken "
    "authtoken accesskey privatekey secretkey jwt otp totp cvv cvc mnemonic passwort kennwort"
)
_WEAK = word_set("pass pw psk pat auth bearer sid sessionid sessid dsn salt hmac creds")
_KINDS_OF_KEY = word_set(
    "api access secret private signing encryption auth license licence master account client deploy"
)
_KINDS_OF_CODE = word_set("recovery backup verification security access mfa 2fa auth pin")
_HARMLESS_TOKENS = word_set(
    "page next continuation pagination cursor sync progress idempotency max input output prompt completion total "
    "eos bos pad unk sep cls mask special start end stop cancellation last prev previous current"
)
_HARMLESS_KEYS = word_set("public primary foreign sort partition cache idempotency object project issue row unique")
# After a secret's word these say something about it, and are not it: `password_min_length`, `token_url`.
DESCRIBING = word_set(
    """
    name id type kind url uri endpoint path file filename dir directory sock socket length len size count limit usage
    used policy required expire expired expiry expiration at date time ttl lifetime age hint prompt message msg error
    status state enabled disabled reset changed min max prefix format pattern regex label title description help mode
    method algorithm provider manager backend store version scope param parameter arg env var variable option class
    strength rule field input form button link page ref arn owner user username email domain host port source level
    list index position amount currency flow request response handler callback helper budget rate cost jar last4 alias
    """
)
_OF_A_FORM = word_set("field input box textbox textfield")
_SECRET_NUMBERS = word_set("password passcode pin otp totp cvv cvc secret code")
_LOOKS_RANDOM = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])\S{6,}|(?=\S*[a-z][A-Z]\S*[a-z][A-Z])(?=\S*[A-Z]{2})\S{12,}")
_STRUCTURED = re.compile(r"\w+://|[/~.]|\d{4}-\d\d-\d\d|(?:sha|md|utf|aes|base|oauth|[ERH]S|x|v)-?\d+$", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"(?:null|none|nil|true|false|yes|no|on|off|undefined|str|string|text|required|optional|n/a|empty|unset|not set"
    r"|hidden|redacted|include|omit|same-origin|bearer|basic|password|secret|token|\W*|x+|your[\w -]*|<.*>"
    r"|\$\{.*|\$\(.*|\$[A-Z_]+|\{\{.*|\{\w*}|%\(?\w*\)?[sd%]|\[REDACTED.*)",
    re.IGNORECASE,
)
_CURRENCY = re.compile(r"[A-Z]{2,6}|0x[0-9a-fA-F]{40}")


@lru_cache(maxsize=8192)
def strength(label: str, *, of_a_form: bool = False) -> Strength:
    """In any case, number and company: `DB_PASSWORD_STAGING`, `apiKeys`, `Client secret`.

    With `of_a_form` the label names an element of a page, so that `Password field` is one too.
    """
    if label in ("PWD", "OLDPWD"):
        return Strength.NONE
    parts = [singular(word) for word in words(label[-200:]) if not word.isdigit() or word == "4"]
    found = Strength.NONE
    for index in range(len(parts)):
        after = [word for word in parts[index + 1 :] if not (of_a_form and word in _OF_A_FORM)]
        if own := _of_word(parts[index], parts[:index], label):
            if not DESCRIBING.isdisjoint(after) or "4" in after:
                continue
            # A word of unknown meaning after it may be an environment, or may make it another thing altogether.
            is_plain = (
                not after or label.isupper() or set(after) <= {"value", "hash", "string", "key", "plain", "header"}
            )
            found = max(found, own if is_plain else Strength.WEAK)
    return found


def _of_word(word: str, before: list[str], label: str) -> Strength:
    previous = before[-1] if before else ""
    if word in _STRONG or word.endswith(("password", "passwd", "secret", "apikey")):
        return Strength.NONE if previous in ("has", "is", "use", "show", "forgot", "no") else Strength.STRONG
    if word == "token":
        if previous in _HARMLESS_TOKENS:
            return Strength.NONE
        return Strength.WEAK if label.lower().endswith("tokens") else Strength.STRONG
    if word == "key":
        if previous in _KINDS_OF_KEY:
            return Strength.STRONG
        return Strength.WEAK if previous and previous not in _HARMLESS_KEYS and label.isupper() else Strength.NONE
    if word == "pin" or (word == "code" and previous in _KINDS_OF_CODE):
        return Strength.WEAK
    if word in _WEAK or word.endswith(("pwd", "token")):
        is_a_variable = bool(before) and (label.isupper() or previous in ("db", "user", "admin", "root", "smtp"))
        return Strength.STRONG if is_a_variable and word in ("pass", "pw") else Strength.WEAK
    return Strength.NONE


def is_secret(label: str, value: str, found: Strength) -> bool:
    """For a value that stands beside a label of this strength."""
    value = value.strip()
    if not found or len(value) < 3 or _PLACEHOLDER.fullmatch(value):
        return False
    if "token" in label.lower() and _CURRENCY.fullmatch(value):
        return False
    return found == Strength.STRONG or looks_random(value) or (value.isdigit() and holds_secret_numbers(label))


def looks_random(value: str) -> bool:
    return bool(_LOOKS_RANDOM.fullmatch(value[:200].rstrip("="))) and not _STRUCTURED.match(value)


def holds_secret_numbers(label: str) -> bool:
    """A PIN does. A count of cookies, or an amount under `authorization`, does not."""
    parts = words(label)
    return bool(parts) and parts[-1] in _SECRET_NUMBERS and bool(strength(label))


def is_secret_setting(name: str) -> bool:
    """For variables, headers and flags, where a name such as `--key` is enough."""
    return bool(strength(name)) or name.endswith(("PASS", "KEY")) or words(name)[-1:] == ("key",)
