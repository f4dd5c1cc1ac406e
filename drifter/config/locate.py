"""Finding drifter.yaml and the folders beside it. Light enough for `observe` to load before it forwards."""

from pathlib import Path
from typing import Any, NamedTuple

from drifter.base.errors import UsageError

NAME = "drifter.yaml"
DEFAULT_RUNS = ".drifter/runs"


class Folders(NamedTuple):
    root: Path
    runs: Path

    @classmethod
    def at(cls, root: Path, runs: str | None = None) -> "Folders":
        return cls(root, root / (runs or DEFAULT_RUNS))

    @classmethod
    def of(cls, path: Path, raw: Any) -> "Folders":
        """From a config that has not been checked."""
        match raw:
            case {"record": {"dir": str(runs)}}:
                return cls.at(path.parent, runs)
        return cls.at(path.parent)

    @property
    def store(self) -> Path:
        return self.root / ".drifter"

    @property
    def fixtures(self) -> Path:
        return self.root / "fixtures"

    def fixture(self, task: str) -> Path:
        return self.fixtures / f"{task}.yaml"


def find(explicit: str | None) -> Path | None:
    """The given file, or the nearest drifter.yaml at or above the working directory."""
    if explicit:
        path = Path(explicit).resolve()
        return path / NAME if path.is_dir() else path
    return nearest(Path.cwd())


def nearest(here: Path) -> Path | None:
    candidates = (folder / name for folder in (here, *here.parents) for name in (NAME, "drifter.yml"))
    return next((path for path in candidates if path.is_file()), None)


def missing() -> UsageError:
    return UsageError(f"There is no {NAME} in this folder or above it. Run `drifter init`, or pass --config.")


def read_raw(path: Path) -> Any:
    """Scalars stay as they were typed, so that `1.10` in a command is not turned into `1.1`."""
    from drifter.base import yamlfile

    documents = [document for document in yamlfile.read(path, yamlfile.textual) if document is not None]
    if len(documents) > 1:
        raise UsageError(f"{path} holds {len(documents)} YAML documents. Remove the `---` between them.")
    return documents[0] if documents else {}
