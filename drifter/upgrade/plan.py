"""Which recorded calls may be sent to a server again, and in what form. Pure.

A call is sent if its server has a sandbox, or if it is known to be read-only both as it was and as it is. One that
could see a write that was not sent is left out too.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from drifter.base.values import leaves
from drifter.config.launch import Launch
from drifter.mutate.patch import Patch
from drifter.privacy import marks
from drifter.replay.index import Entry, Indexed
from drifter.replay.library import Library
from drifter.replay.reach import reaches
from drifter.trace.model import CALL, Call
from drifter.upgrade.results import Difference


class UnderTest(NamedTuple):
    """The server under test."""

    patch: Patch  # from the recorded tools to its own
    launch: Launch | None = None  # None for the config's


def distinct(library: Library) -> list[Indexed]:
    """The newest of those that make the same requests. Shapes cannot be sent."""
    found: dict[tuple[str, ...], Indexed] = {}
    for recording in library.index.recordings:
        if recording.store == "fixture" and not recording.source.blocked:
            found.setdefault(tuple(entry.request.loose_key for entry in recording.entries), recording)
    return list(found.values())


class Planned(NamedTuple):
    entry: Entry
    call: Call | Difference  # what to send, or why nothing is


def planned(
    library: Library, targets: Mapping[str, UnderTest], recording: Indexed, sandboxed: list[str]
) -> Iterator[Planned]:
    """Another server's calls are sent too if they may change a sandbox that the target shares."""
    unsent: list[Entry] = []
    asked: set[tuple[str, int]] = set()
    has_sandbox = any(name in sandboxed for name in targets)
    for entry in recording.entries:
        server, place = entry.call.server, (entry.request.key, entry.writes_before)
        is_repeat = place in asked and server not in sandboxed  # a poll, whose later answers depend on the time
        if entry.call.outcome == "unanswered" or is_repeat:
            continue
        asked.add(place)
        if server in targets:
            call = _to_send(library, targets[server].patch, entry, server in sandboxed)
        else:
            call = entry.call if has_sandbox and server in sandboxed else Difference("not sent")
        if isinstance(call, Call) and any(reaches(write.request, entry.request) for write in unsent):
            call = Difference("not sent")
        if entry.changes_state and not isinstance(call, Call):
            unsent.append(entry)
        yield Planned(entry, call)


def _to_send(library: Library, patch: Patch, entry: Entry, has_sandbox: bool) -> Call | Difference:
    call = entry.call
    if any(marks.is_mark(value) for _, value in leaves(call.arguments)):
        return Difference("not sent")
    if call.method != CALL:
        return call
    if call.outcome == "ok" and (obstacle := patch.obstacle(call.name, call.arguments)):
        return Difference("cannot be made", [str(obstacle)])
    name, arguments = patch.forward(call.name, call.arguments)
    is_read = (
        entry.request.reader.kind.may_go_live
        and library.classify(call.server, call.name, patch.served.get(name)).may_go_live
    )
    return replace(call, name=name, arguments=arguments) if has_sandbox or is_read else Difference("not sent")
