"""`drifter names`: what Drifter takes each recorded tool and argument to be, so that the user can correct it."""

from collections.abc import Iterator

from msgspec import Struct

from drifter.classify import names
from drifter.config.project import Project
from drifter.fixture.store import every_fixture
from drifter.recordings.finding import find_sources
from drifter.recordings.opening import open_library
from drifter.replay.library import Library
from drifter.replay.request import Field
from drifter.trace.model import CALL


class Meaning(Struct):
    server: str
    tool: str
    risk: str
    basis: str
    roles: dict[str, str]  # by dotted path, for the arguments that need not match exactly


class Meanings(Struct):
    tools: list[Meaning] = []
    words: list[tuple[str, list[str]]] = []  # what each list means, and its words


def word_lists() -> Meanings:
    return Meanings(words=[(listed.meaning, sorted(listed.words)) for listed in names.WORD_LISTS])


def recorded_tools(project: Project, server: str | None) -> Meanings:
    library = open_library(project, find_sources(project, every_fixture(project)), [server] if server else [])
    return Meanings([_meaning(library, name, tool) for name, tools in library.tools.items() for tool in tools])


def _meaning(library: Library, server: str, tool: str) -> Meaning:
    reader = library.reader(server, CALL, tool)
    roles = {".".join(field.parameter.path): field.role for field in _fields(reader.root) if field.role != "exact"}
    return Meaning(
        server, tool, "scratch" if reader.known.scratch else reader.kind.risk, reader.kind.basis, dict(roles)
    )


def _fields(holder: Field) -> Iterator[Field]:
    """Three levels deep, since a schema may be recursive."""
    for field in holder.children.values():
        yield field
        if len(field.parameter.path) < 3:
            yield from _fields(field)
