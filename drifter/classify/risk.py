"""The one classifier of tools: the user's policy, then hints that are written out, then the name."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct

from drifter.base.values import Json, part
from drifter.classify.names import Risk, is_scratch, risk_of


class Class(NamedTuple):
    risk: Risk
    basis: Literal["policy", "hint", "name"]

    @property
    def may_go_live(self) -> bool:
        """A name alone grants nothing."""
        return self.risk == "read" and self.basis != "name"


def is_listed(names: Collection[str], server: str, tool: str) -> bool:
    """Users name a tool by itself, or as `server/tool` where two servers share the name."""
    return tool in names or f"{server}/{tool}" in names


class Classifier(Struct, frozen=True):
    read_only: Collection[str] = ()
    writes: Collection[str] = ()
    destructive: Collection[str] = ()
    confirmation_required: Collection[str] = ()
    scratch: Collection[str] = ()

    def classify(self, server: str, name: str, tool: Json | None) -> Class:
        if is_listed(self.destructive, server, name):
            return Class("destructive", "policy")
        if is_listed(self.writes, server, name):
            return Class("write", "policy")
        if is_listed(self.read_only, server, name) or is_listed(self.scratch, server, name):
            return Class("read", "policy")
        return _by_hints(name, part(tool, "annotations"))

    def is_scratch(self, server: str, name: str, tool: Json | None) -> bool:
        """Whether the tool only takes the agent's notes, so that what it is told changes nothing."""
        if is_listed(self.scratch, server, name):
            return True
        return is_scratch(name) and self.classify(server, name, tool).risk == "read"


def _by_hints(name: str, hints: Json) -> Class:
    read_only, destructive = hints.get("readOnlyHint"), hints.get("destructiveHint")
    if read_only is True:
        return Class("read", "hint")
    if destructive is True:
        return Class("destructive", "hint")
    guess = risk_of(name)
    if guess == "destructive" and destructive is None:
        return Class("destructive", "name")
    if read_only is False or guess == "destructive":
        return Class("write", "hint")
    return Class(guess, "name")
