"""Keyed digests: enough to tell that two values are equal, and nothing from which to learn or guess one."""

import hashlib
import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from drifter.base.files import project_lock, write_atomically

# A token is one of these letters and then the digest.
TEXT, PROSE, TIME, UUID, INTEGER, FRACTION, BOOLEAN, BULK = "swtuifbx"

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


def kind_of(text: str) -> str:
    if len(text) <= 40:
        if TIMESTAMP.fullmatch(text):
            return TIME
        if len(text) == 36 and _UUID.fullmatch(text):
            return UUID
    if not _WORDS.search(sample := text[:2000]) or _CODE.search(sample := _QUOTATION.sub("it", sample)):
        return TEXT
    return PROSE if not _CODE_LIKE.search(sample) or _SENTENCE.search(sample) else TEXT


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
            return BULK + self.digest(json.dumps(value, sort_keys=True))
        return self._scalar_token(value) if isinstance(value, str) and len(value) > 200 else self._scalar(value)

    def _scalar_token(self, value: str | float) -> str:
        if isinstance(value, str):
            return kind_of(value) + self.digest(value)
        if isinstance(value, bool):
            return BOOLEAN + self.digest(f"\0{value}")
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return INTEGER + self.digest(f"\0{int(value)}")
        return FRACTION + self.digest(f"\0{value!r}")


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
