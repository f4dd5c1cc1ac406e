"""The one form that values take in recording and in matching: secrets out, the project's folder made portable."""

import posixpath
import re
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal
from urllib.parse import urlsplit, urlunsplit

from drifter.base.files import PROJECT
from drifter.base.text import singular, words
from drifter.base.values import map_text
from drifter.classify import names
from drifter.privacy.redactor import Redactor

_ABSOLUTE = re.compile(rf"/|{re.escape(PROJECT)}|[A-Za-z]:[\\/]")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Scrubber:
    def __init__(self, root: str, redactor: Redactor) -> None:
        self.root, self.redactor = root, redactor
        self._root = re.compile(rf"(?<![\w.-]){re.escape(root)}(?![\w-]|\.\w)") if len(root) > 3 else None

    def scrub(self, value: Any) -> Any:
        return self.redactor.value(map_text(value, self.portable))

    def scrub_request(self, value: Any) -> Any:
        """For what the agent sends or is told."""
        return self.redactor.request(map_text(value, self.portable))

    def having_read(self, results: Any, requests: Any = None) -> "Scrubber":
        return Scrubber(self.root, self.redactor.having_read(results, requests))

    def scrub_manifest(self, value: Any) -> Any:
        return self.redactor.manifest(map_text(value, self.portable))

    def portable(self, text: str) -> str:
        return self._root.sub(PROJECT, text) if self._root and self.root in text else text

    def localise(self, value: Any) -> Any:
        """Undo `portable`, for the folder that the project is in today."""
        return map_text(value, lambda text: text.replace(PROJECT, self.root))


@lru_cache(maxsize=4096)
def _locator(name: str) -> Literal["path", "place", "url"] | None:
    parts = [singular(word) for word in words(name)]
    if not parts or {"json", "x", "key", "field"} & set(parts):
        return None
    if parts[-1] in names.PATHS or parts[-2:] == ["file", "name"]:
        return "path"
    if parts[-1] in names.URLS:
        return "url"
    return "place" if parts[-1] in names.PLACES else None


def is_path(name: str, text: str) -> bool:
    kind = _locator(name)
    if kind not in ("path", "place") or not text or "\n" in text or "://" in text:
        return False
    return kind == "path" or bool(_ABSOLUTE.match(text))


def respell(name: str, text: str) -> str:
    """One spelling for the equivalent forms of a path or URL. Only the parameter's name can say that it is one."""
    if _locator(name) is None:
        return text
    if is_path(name, text):
        return _plain_path(text)
    return _plain_url(text) if text[:8].lower().startswith(("http://", "https://")) else text


def _plain_path(text: str) -> str:
    plain = posixpath.normpath(text)
    if text.startswith(PROJECT) and not plain.startswith(PROJECT):
        return text
    names_a_file = bool(posixpath.splitext(plain)[1])
    return plain + "/" if names_a_file and text.endswith(("/", "/.")) else plain


def _plain_url(text: str) -> str:
    try:
        url = urlsplit(text)
    except ValueError:
        return text
    user, at, host = url.netloc.rpartition("@")
    host = host.lower().removesuffix(_DEFAULT_PORTS[url.scheme])
    query = "&".join(sorted(url.query.split("&"), key=lambda pair: pair.partition("=")[0]))
    return urlunsplit((url.scheme, user + at + host, url.path or "/", query, url.fragment))


def segments(path: str) -> list[str]:
    """The steps of a path, as loosely as any file system tells them apart. The first says what it is relative to."""
    plain = _plain_path(path.replace("\\", "/")).casefold()
    steps = [step for step in plain.split("/") if step not in ("", ".")]
    steps = list(takewhile(lambda step: step not in ("..", "~") and not set("*?[") & set(step), steps))
    if path.startswith(PROJECT):
        return steps
    return ["/" if _ABSOLUTE.match(path) else ".", *steps]
