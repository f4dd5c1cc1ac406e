"""How a write differs from an effect: not at all, by a value that contradicts it, or in a way that is unclear."""

import re
from typing import NamedTuple

from drifter.corpus.tokens import Kind
from drifter.evaluate.effects import Effect
from drifter.evaluate.mentions import Text, content_words
from drifter.evaluate.targets import Target, path_of, targets_of, values_of
from drifter.evaluate.wording import difference
from drifter.trace.run import Role, Step

_INDEXES = re.compile(r"\.\d+|\[]")


class Likeness(NamedTuple):
    wrong: list[str]  # the paths at which it contradicts the effect
    unclear: list[str]

    @property
    def is_same(self) -> bool:
        return not self.wrong and not self.unclear


def compare(step: Step, effect: Effect) -> Likeness:
    given = {target for target in targets_of(step) if target.path not in effect.made_up}
    lacking, others = effect.targets - given, given - effect.targets
    unseen = others - effect.seen
    if not lacking and not unseen:
        return Likeness([], [])
    paths = sorted({target.path for target in lacking | unseen})
    if lacking and _unordered(lacking) == _unordered(others):  # the same items in another order, which may matter
        return Likeness([], paths)
    likeness = Likeness([], [])
    for path in paths:
        old = [target for target in lacking if target.path == path]
        new = [target for target in others if target.path == path]
        role = _role_at(path, effect.example) or _role_at(path, step)
        if role == "pointer":
            contradicts, is_harmless = False, _points_at_the_same(step, effect)
        elif old:
            contradicts, is_harmless = _replaces(old[0], new, role, step, effect), False
        else:
            contradicts, is_harmless = _lengthens_a_list(path, effect), _is_free(new[0], step, effect)
        if contradicts:
            likeness.wrong.append(path)
        elif not is_harmless:
            likeness.unclear.append(path)
    return likeness


def _unordered(targets: set[Target] | frozenset[Target]) -> list[tuple[str, str]]:
    return sorted((_INDEXES.sub("", path), token) for path, token in targets)


def _role_at(path: str, step: Step) -> Role | None:
    return next((role for own, role in step.roles.items() if path_of(step, own) == path), None)


def _replaces(old: Target, new: list[Target], role: Role | None, step: Step, effect: Effect) -> bool:
    """Whether what the step has in place of an agreed value, if anything, contradicts it."""
    if not new:  # a server fills in its default, which is another amount or choice, but a text may be optional
        return role in ("id", "path") or Kind.of(old.token) in (Kind.INTEGER, Kind.FRACTION, Kind.BOOLEAN)
    if old.path in effect.invented:  # that the recordings made up the same one is chance, or one model's habit
        return False
    recorded, given = values_of(effect.example).get(old), values_of(step).get(new[0])
    if isinstance(recorded, str) and isinstance(given, str):
        if role in ("id", "path"):
            return not _is_another_spelling(recorded, given)
        return difference(recorded, given, is_code=role == "code") == "other value"
    if recorded is not None and given is not None:
        return str(recorded) != str(given)
    return role != "code" and Kind.of(old.token) not in (Kind.PROSE, Kind.TIME, Kind.UUID)


def _is_another_spelling(first: str, second: str) -> bool:
    """Another letter case, or a path from another starting point."""
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return shorter == longer or longer.endswith("/" + shorter.removeprefix("./"))


def _lengthens_a_list(path: str, effect: Effect) -> bool:
    """A further member of a list of files or ids, where every recording has the same ones."""
    agreed = {target for target in effect.targets if target.path == path}
    return bool(agreed) and agreed == {target for target in effect.seen if target.path == path}


def _is_free(new: Target, step: Step, effect: Effect) -> bool:
    """The recordings have different dates or phrases here, so one more is no surprise. Another amount would be."""
    recorded = {target for target in effect.seen - effect.targets if target.path == new.path}
    if len(recorded) < 2 or effect.most > 1 or _role_at(new.path, step) in ("code", "id", "path"):
        return False
    value = values_of(step).get(new)
    is_a_date = isinstance(value, str) and any(
        mention.kind == "date" and not mention.start for mention in Text(value).values
    )
    return is_a_date or Kind.of(new.token) in (Kind.TIME, Kind.UUID)


def _points_at_the_same(step: Step, effect: Effect) -> bool:
    """A page numbers its elements anew when it is reached another way, so the labels and the values have to tell."""
    if step.status != "ok":
        return False
    labels = [content_words(_labels(one)) for one in (step, effect.example)]
    if all(labels):
        return labels[0] <= labels[1] or labels[1] <= labels[0]
    return any(_role_at(target.path, effect.example) != "pointer" for target in effect.targets)


def _labels(step: Step) -> list[str]:
    return [str(value) for path, value in step.values().items() if path not in step.targets]
