"""Alerts that the user has seen and accepts. One comes back if its signal moves half as far again."""

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.files import project_lock, read_bytes, write_atomically
from drifter.config.locate import Folders
from drifter.watch.result import Alert


class Acknowledged(Struct):
    group: str
    signal: str
    before: float
    after: float
    golden: list[int]  # another baseline starts afresh

    def covers(self, alert: Alert, golden: list[int]) -> bool:
        if (self.group, self.signal, self.golden) != (alert.group, alert.signal, golden):
            return False
        return 0 < (alert.after - self.before) / (self.after - self.before) < 1.5


def read(folders: Folders) -> list[Acknowledged]:
    path = folders.store / "watch/acknowledged.json"
    try:
        return msgspec.json.decode(read_bytes(path), type=list[Acknowledged]) if path.exists() else []
    except ValueError as error:
        raise UsageError(f"{path} cannot be read ({error}). Delete it, and acknowledge the alerts again.") from None


def add(folders: Folders, alerts: list[Alert], golden: list[int]) -> None:
    new = [Acknowledged(alert.group, alert.signal, alert.before, alert.after, golden) for alert in alerts]
    with project_lock(folders.store):
        write_atomically(folders.store / "watch/acknowledged.json", msgspec.json.encode([*read(folders), *new]))
