"""`drifter init --wire` and `--unwire`: which entries of the clients' configs change, and to what."""

import sys
import sysconfig
from pathlib import Path
from shutil import which

from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.files import read_text, write_atomically
from drifter.clients import wiring
from drifter.clients.adopt import clash, first_of_each_name, shown
from drifter.clients.entries import Discovery, ServerEntry


class FileEdit(Struct):
    path: Path
    before: str
    after: str
    summary: list[str]  # as a diff, without secrets

    def apply(self) -> None:
        if read_text(self.path, verbatim=True) != self.before:
            raise UsageError(f"{self.path} has changed in the meantime, and was left alone. Repeat the command.")
        write_atomically(self.path, self.after)


def plan_edits(found: Discovery, config: Path, servers: list[str] | None, notes: list[str]) -> list[FileEdit]:
    """Wires the entries for these servers or, given None, unwires this project's."""
    originals = wiring.originals(found.entries)
    namesakes, chosen = first_of_each_name(originals), dict[Path, list[ServerEntry]]()
    for entry, original in zip(found.entries, originals, strict=True):
        owner = _wired_to(entry)
        abandoned = owner is not None and not owner.exists()  # anyone's to undo or take over
        if servers is None:
            wanted = abandoned or owner == config
        else:
            wanted = entry.name in servers and (abandoned or not entry.runs_observe)
            if wanted and (reason := wiring.cannot_wire(original) or clash(original, namesakes)):
                notes.append(f"`{entry.name}` in {entry.path} was not wired: {reason}.")
                continue
        if wanted:
            chosen.setdefault(entry.path, []).append(entry)
    observe = None if servers is None else [*_drifter(), "observe", "--config", str(config), "--server"]
    return [_edit(path, entries, observe) for path, entries in chosen.items()]


def _edit(path: Path, entries: list[ServerEntry], observe: list[str] | None) -> FileEdit:
    before = read_text(path, verbatim=True)
    after = wiring.unwire(before, list(filter(wiring.is_wired, entries)))
    if observe:
        after = wiring.wire(after, wiring.as_written(after, entries), observe)
    summary = []
    for old, new in zip(entries, wiring.as_written(after, entries), strict=True):
        summary += [f"@@ {old.name}", f"-{shown(old)}", f"+{shown(new)}"]
    return FileEdit(path, before, after, summary)


def _wired_to(entry: ServerEntry) -> Path | None:
    arguments = entry.fields["args"] if wiring.is_wired(entry) else []
    return Path(arguments[arguments.index("--config") + 1]) if "--config" in arguments else None


def _drifter() -> list[str]:
    """By its full path, since a client may start servers with a bare PATH."""
    script = which("drifter", path=sysconfig.get_path("scripts"))
    # Under a path with a space, the script starts through /bin/sh, which drops variables such as `X-Api-Key`.
    if script and not Path(script).read_bytes().startswith(b"#!/bin/sh"):
        return [script]
    return [sys.executable, "-P", "-m", "drifter"]
