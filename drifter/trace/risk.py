"""The one classifier of tools: the user's policy, then hints that are written out, then the name."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct

from drifter.base.text import singular, word_set, words
from drifter.base.values import Json, part

Risk = Literal["read", "write", "destructive", "unknown"]


READ_VERBS = word_set(
    "get list read search find fetch show view describe lookup look retrieve count inspect browse peek stat grep "
    "preview explain compare check validate poll"
)
WRITE_VERBS = word_set(
    "create add write update set put post patch edit insert upsert append send save move rename copy upload commit "
    "push merge transfer pay charge refund book submit publish assign approve reject close reopen start stop restart "
    "cancel archive restore enable disable toggle click type fill press select navigate drag install deploy checkout "
    "init apply mark reply invite grant import sync schedule make register subscribe unsubscribe run execute exec "
    "evaluate eval trigger place change modify replace increment store reserve lock unlock"
)
DESTRUCTIVE_VERBS = word_set(
    "delete remove drop destroy erase purge wipe truncate reset kill terminate revoke clear rm"
)
_READ_NOUNS = word_set("status diff info detail snapshot screenshot tree history stat summary")
_RUNS_CODE = word_set("run execute exec evaluate eval shell bash command script sql query")
_VERBS = READ_VERBS | WRITE_VERBS | DESTRUCTIVE_VERBS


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
    destructive: Collection[str] = ()
    confirmation_required: Collection[str] = ()

    def classify(self, server: str, name: str, tool: Json | None) -> Class:
        if is_listed(self.destructive, server, name):
            return Class("destructive", "policy")
        if is_listed(self.read_only, server, name):
            return Class("read", "policy")
        hints = part(tool, "annotations")
        read_only, destructive = hints.get("readOnlyHint"), hints.get("destructiveHint")
        if read_only is True:
            return Class("read", "hint")
        if destructive is True:
            return Class("destructive", "hint")
        guess = by_name(name)
        if read_only is False:
            return Class("destructive" if guess == "destructive" and destructive is None else "write", "hint")
        if destructive is False and guess == "destructive":
            return Class("write", "hint")
        return Class(guess, "name")


def by_name(name: str) -> Risk:
    """The first verb decides (`get_commit`), unless the name joins several (`get_or_create`)."""
    parts = words(name)
    verbs = [word for word in parts if word in _VERBS]
    if not {"and", "or", "then"} & set(parts):
        verbs = verbs[:1]
    if parts[:2] == ("check", "in") or parts[:2] == ("check", "out"):
        return "write"
    if DESTRUCTIVE_VERBS.intersection(verbs):
        return "destructive"
    if WRITE_VERBS.intersection(verbs):
        return "write"
    if verbs or _READ_NOUNS.intersection(map(singular, parts)) or (len(parts) > 1 and parts[-1] in ("log", "logs")):
        return "read"
    return "unknown"


def runs_code(name: str) -> bool:
    """Whether the tool does whatever its argument says, so that its name and targets put no bound on it."""
    return bool(_RUNS_CODE.intersection(words(name)))


def subjects(name: str) -> frozenset[str]:
    """What a tool acts on, going by its name. Files and folders are one subject."""
    nouns = {singular(word) for word in words(name) if word not in _VERBS}
    return frozenset("file" if noun in ("dir", "directory", "folder") else noun for noun in nouns)
