"""The clients whose transcripts can be read, and where their files are."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from drifter.history.transcripts.claude import ClaudeCode
from drifter.history.transcripts.codex import Codex
from drifter.history.transcripts.gemini import Gemini

type AnyReader = Codex | Gemini | ClaudeCode
READERS: tuple[type[AnyReader], ...] = (Codex, Gemini, ClaudeCode)  # in the order in which they are offered a file
TITLES = {reader.CLIENT: reader.TITLE for reader in READERS}
_NO_TRANSCRIPTS = ("journal.jsonl", "history.jsonl", "session_index.jsonl")


class Transcript(NamedTuple):
    modified: float
    path: str
    stamp: str  # changes whenever the file does

    @property
    def is_readable(self) -> bool:
        return self.path.endswith(".jsonl")


def homes() -> list[Path]:
    return [reader.home() for reader in reversed(READERS)]


def reader_for(path: str, first_line: bytes) -> AnyReader:
    return next(filter(None, (reader.recognising(path, first_line) for reader in READERS)))


def transcripts_under(source: Path) -> Iterator[Transcript]:
    """`source` is a client's home, or any folder that holds transcripts."""
    source = source.resolve()
    known = [folder for reader in READERS for pattern in reader.FOLDERS for folder in source.glob(pattern)]
    for root in known or [source]:
        for folder, _, names in os.walk(root):
            for name in filter(_is_a_transcript, names):
                path = os.path.join(folder, name)
                with contextlib.suppress(OSError):  # the client cleans up at any time
                    status = os.stat(path)
                    yield Transcript(status.st_mtime, path, f"{status.st_size}/{status.st_mtime_ns}")


def _is_a_transcript(name: str) -> bool:
    """Codex's compressed files and Gemini's older ones are listed too, so that the user hears of them."""
    is_geminis_older = name.startswith("session-") and name.endswith(".json")
    return is_geminis_older or (name.endswith((".jsonl", ".jsonl.zst")) and name not in _NO_TRANSCRIPTS)
