"""Tokens: enough to tell that two values are equal, and nothing from which to learn or guess one.

A token is a letter for the value's kind and then its keyed digest: `50` may become `i3f9c01d27a6be845`. Tokens are
stored and compared by the million, so they are plain texts.
"""

import hashlib
import json
import os
import re
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

from drifter.base.files import project_lock, write_atomically


class Kind(StrEnum):
    """What sort of value a token stands for."""

    TEXT = "s"
    PROSE = "w"
    TIME = "t"
    UUID = "u"
    INTEGER = "i"
    FRACTION = "f"
    BOOLEAN = "b"
    BULK = "x"  # a whole object or array, too large to keep the structure of

    @staticmethod
    def of(token: str) -> "Kind":
        return _BY_LETTER[token[0]]


_BY_LETTER = {kind.value: kind for kind in Kind}

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_WORDS = re.compile(r"[^\W\d_][,.:;!?]?\s+[^\W\d_]|[\u0e00-\u0e7f\u3040-\u9fff]{4}")
_QUOTATION = re.compile(r"```.*?```|`[^`\n]*`|https?://\S+", re.DOTALL)
_CODE = re.compile(
    r"[{}]|\w\([\"']|^(?:#!|\$ |(?:def|class|import|sudo|rm|git|cd|npm|pip|curl|echo|FROM|RUN) )|^\S+,\S+$"
    r"|^(?i:select\b.{0,200}\bfrom|insert into|delete from|update \S+ set|(?:drop|create|alter) table)\b",
    re.MULTILINE,
)
_CODE_LIKE = re.compile(r"\\|[\w)\]\"'] ?(?:==?|\+=|=>|&&|\|\|?) ?[\w(\[\"'-]|\w\([^\s)]*\)|</?\w+>|(?:^|\s)--?[a-z]")
_SENTENCE = re.compile(r"(?:(?<!\S)[\w$][\w,.;:'%]{0,30} ){4}\w")


def kind_of(text: str) -> Kind:
    if len(text) <= 40:
        if TIMESTAMP.fullmatch(text):
            return Kind.TIME
        if len(text) == 36 and _UUID.fullmatch(text):
            return Kind.UUID
    if not _WORDS.search(sample := text[:2000]) or _CODE.search(sample := _QUOTATION.sub("it", sample)):
        return Kind.TEXT
    return Kind.PROSE if not _CODE_LIKE.search(sample) or _SENTENCE.search(sample) else Kind.TEXT


class Key:
    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(key=hashlib.sha256(secret).digest(), digest_size=8)
        self._scalar = lru_cache(maxsize=4096, typed=True)(self._scalar_token)
        self.name = lru_cache(maxsize=4096)(self._name)
        self.id = self.digest("key id")

    def digest(self, text: str) -> str:
        state = self._keyed.copy()
        state.update(text.encode(errors="replace"))
        return state.hexdigest()

    def _name(self, key: str) -> str:
        return "#" + self.digest(key)

    def token(self, value: Any) -> str:
        """The token of a JSON value other than null. 1 and 1.0 have the same one."""
        if isinstance(value, dict | list):
            return Kind.BULK + self.digest(json.dumps(value, sort_keys=True))
        return self._scalar_token(value) if isinstance(value, str) and len(value) > 200 else self._scalar(value)

    def _scalar_token(self, value: str | float) -> str:
        if isinstance(value, str):
            return kind_of(value) + self.digest(value)
        if isinstance(value, bool):
            return Kind.BOOLEAN + self.digest(f"\0{value}")
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return Kind.INTEGER + self.digest(f"\0{int(value)}")
        return Kind.FRACTION + self.digest(f"\0{value!r}")


def load_key(store: Path, *, create: bool) -> Key:
    """The project's key. Where there is none and none is to be made, one that lasts as long as the process."""
    if secret := os.environ.get("DRIFTER_KEY", "").strip():
        return Key(secret.encode())
    path = store / "key"
    if not path.is_file():
        if not create:
            return Key(os.urandom(32))
        with project_lock(store):
            if not path.exists():
                write_atomically(path, os.urandom(32).hex() + "\n")
    return Key(path.read_bytes().strip())
