"""Recognising what was renamed: which of the things that went is which of the things that came."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from drifter.base.text import singular, word_set, words
from drifter.classify.names import risk_of, subjects
from drifter.classify.risk import Classifier
from drifter.mutate.lexicon import NAME_SYNONYMS
from drifter.schema.keywords import properties
from drifter.schema.parameters import Parameter
from drifter.trace.tool import Tool

type Clues = frozenset[str]
_FILLER = word_set("a an the of to for in on and or with from is be by")
_OPPOSITES = [
    set(pair.split("/"))
    for pair in word_set(
        "include/exclude min/max start/end start/stop enable/disable allow/ignore open/close lock/unlock push/pull "
        "subscribe/unsubscribe import/export upload/download approve/reject forward/back first/last"
    )
]
_SHORTLIST, _CLUES, _MOST_HOLDERS = 30, 16, 500
_SURE, _PERHAPS = 0.5, 0.3  # the scores from which a pair is a rename, and is worth a mention
_PLAIN = 0.7  # and from which it is one even if its subject has another name, or it has a rival
_CLEAR_LEAD = 0.05


class Pairs(NamedTuple):
    """From old names to new ones."""

    sure: dict[str, str]
    perhaps: dict[str, str]


def pair_up(
    gone: Mapping[str, Clues],
    came: Mapping[str, Clues],
    score: Callable[[str, str], float],
    veto: Callable[[str, str], bool] = lambda *_: False,
) -> Pairs:
    """Best matches go first, and each name is used once."""
    scored = [(score(old, new), old, new) for old, shortlist in _shortlists(gone, came).items() for new in shortlist]
    chosen, taken = dict[str, tuple[str, float]](), set[str]()
    for likeness, old, new in sorted(scored, key=lambda one: -one[0]):
        if likeness >= _PERHAPS and old not in chosen and new not in taken and not veto(old, new):
            chosen[old] = new, likeness
            taken.add(new)
    # For each name, the likeness of its best rival: one on the other side that is left without a match.
    old_rivals, new_rivals = defaultdict[str, float](float), defaultdict[str, float](float)
    for likeness, old, new in scored:
        if likeness >= _SURE - _CLEAR_LEAD and (old in chosen) != (new in taken) and not veto(old, new):
            rivals, name = (old_rivals, old) if old in chosen else (new_rivals, new)
            rivals[name] = max(rivals[name], likeness)
    pairs = Pairs({}, {})
    for old in (old for old in gone if old in chosen):
        new, likeness = chosen[old]
        stands_out = likeness >= _PLAIN or likeness - max(old_rivals[old], new_rivals[new]) >= _CLEAR_LEAD
        (pairs.sure if likeness >= _SURE and stands_out else pairs.perhaps)[old] = new
    return pairs


def _shortlists(gone: Mapping[str, Clues], came: Mapping[str, Clues]) -> dict[str, list[str]]:
    """Among many newcomers, only those that share the most of a thing's rarest clues are worth scoring."""
    if len(came) <= _SHORTLIST:
        return {old: list(came) for old in gone}
    holders, found = defaultdict(list), {}
    for name, clues in came.items():
        for clue in clues:
            holders[clue].append(name)
    for old, clues in gone.items():
        rarest = sorted(sorted(clues & holders.keys()), key=lambda clue: len(holders[clue]))[:_CLUES]
        votes = Counter(chain.from_iterable(holders[clue][:_MOST_HOLDERS] for clue in rarest))
        found[old] = [name for name, _ in votes.most_common(_SHORTLIST)]
    return found


def renamed_tools(old: dict[str, Tool], new: dict[str, Tool], gone: list[str], came: list[str]) -> Pairs:
    def clues(tool: Tool) -> Clues:
        return _clues(tool.name, tool.get("description"), *properties(tool.input_schema))

    return pair_up(
        {name: clues(old[name]) for name in gone},
        {name: clues(new[name]) for name in came},
        _tool_scorer(old, new),
        lambda was, now: _does_otherwise(old[was], new[now]),
    )


def renamed_parameters(old: Parameter, new: Parameter, gone: list[str], came: list[str]) -> Pairs:
    def clues(holder: Parameter, names: list[str]) -> dict[str, Clues]:
        places = {name: f"place {n}" for n, name in enumerate(holder.children)}
        return {name: _clues(name, holder.children[name].description, places[name]) for name in names}

    return pair_up(clues(old, gone), clues(new, came), _parameter_scorer(old, new))


def _clues(name: str, description: object, *more: str) -> Clues:
    """The name's words count apart from the description's, and so does its order of them."""
    named = [f"name {word}" for word in terms(name)] + [" ".join(pair) for pair in pairwise(words(name))]
    return terms(description).union(named, (f"has {clue}" for clue in more))


def terms(text: object) -> frozenset[str]:
    return _terms(str(text or "")[:2000])


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in words(text) if word not in _FILLER)


class _Overlap:
    """Cosine similarity in which a word that most tools use counts for little."""

    def __init__(self, texts: Iterable[frozenset[str]] = ()) -> None:
        documents = list(texts)
        counts = Counter(term for document in documents for term in document)
        self._weights = {term: math.log(1 + len(documents) / count) for term, count in counts.items()}
        self._weight = cache(lambda found: sum([self._weights.get(term, 1) for term in found]))

    def __call__(self, first: frozenset[str], second: frozenset[str]) -> float:
        shared = self._weight(first & second)
        return float(shared / math.sqrt(self._weight(first) * self._weight(second))) if shared else 0.0


def _names(overlap: _Overlap, old: str, new: str) -> float:
    before, after = terms(old), terms(new)
    reworded = frozenset(NAME_SYNONYMS[word] if NAME_SYNONYMS.get(word) in after else word for word in before)
    respelt = frozenset(next((other for other in sorted(after) if _is_short_for(word, other)), word) for word in before)
    # `max_number_of_results` is cut to `max`: all of the shorter name is in the longer one.
    is_contained = bool(respelt and after) and (respelt <= after or after <= respelt)
    return max(
        overlap(before, after), 0.9 * overlap(reworded, after), 0.9 * overlap(respelt, after), 0.7 * is_contained
    )


def _is_short_for(first: str, second: str) -> bool:
    """Either way round: `desc` and `description`."""
    shorter, longer = sorted((first, second), key=len)
    return len(shorter) >= 3 and longer.startswith(shorter)


class _Release:
    """What its tools are recognised by, apart from their names."""

    def __init__(self, tools: dict[str, Tool]) -> None:
        self.texts = {name: terms(tool.get("description")) for name, tool in tools.items()}
        self.inputs = {name: Parameter.of(tool.input_schema) for name, tool in tools.items()}
        self.takes = {name: frozenset(inputs.children) for name, inputs in self.inputs.items()}
        self._signatures = Counter(self.takes.values())
        self._takers = defaultdict[str, set[str]](set)
        for name, parameters in self.takes.items():
            for parameter in parameters:
                self._takers[parameter].add(name)

    def topics(self, tool: str) -> Clues:
        """What both its name and its parameters speak of."""
        return subjects(tool) & terms(" ".join(self.takes[tool]))

    def words(self, tool: str) -> Clues:
        return self.texts[tool] | terms(" ".join([tool, *self.takes[tool]]))

    def has_one_that_takes(self, parameters: Clues, *, exactly: bool) -> bool:
        if exactly:
            return self._signatures[parameters] == 1
        return len(set.intersection(*sorted((self._takers[name] for name in parameters), key=len))) == 1


def _tool_scorer(old_tools: dict[str, Tool], new_tools: dict[str, Tool]) -> Callable[[str, str], float]:
    old, new = _Release(old_tools), _Release(new_tools)
    in_names = _Overlap(map(terms, [*old_tools, *new_tools]))
    by_text = _Overlap([*old.texts.values(), *new.texts.values()])
    by_inputs = _Overlap([*old.takes.values(), *new.takes.values()])

    def keeps_its_parameters(before: str, after: str) -> bool:
        """A release may change every word of a tool's name and description. It seldom rewrites its parameters too."""
        takes, now_takes = old.takes[before], new.takes[after]
        if not takes or not takes <= now_takes:
            return False
        if len(takes) == 1 and _contents(old.inputs[before]) != _contents(new.inputs[after]):
            return False
        return all(release.has_one_that_takes(takes, exactly=takes == now_takes) for release in (old, new))

    def score(before: str, after: str) -> float:
        takes, now_takes = old.takes[before], new.takes[after]
        name, text = _names(in_names, before, after), by_text(old.texts[before], new.texts[after])
        inputs = by_inputs(takes, now_takes) if takes or now_takes else 0.5
        if keeps_its_parameters(before, after):
            inputs = 1.35
        likeness = 0.45 * name + 0.45 * text + 0.35 * inputs
        if not _PERHAPS <= likeness < _PLAIN:
            return likeness
        # `list_order_refunds(order_id)` is about something of which `list_refunds` says nothing.
        strangers = old.topics(before) - new.words(after), new.topics(after) - old.words(before)
        if all(strangers):  # such as `delete_milestone` and `delete_branch`
            return _doubted(likeness)
        return _PERHAPS if any(strangers) else likeness

    return score


def _doubted(likeness: float) -> float:
    """What would be a rename is only worth a mention, and what would be a mention is not."""
    return _PERHAPS if likeness >= _SURE else 0.0


def _opposed(old: str, new: str) -> bool:
    differing = terms(old) ^ terms(new)
    return any(pair <= differing for pair in _OPPOSITES)


def _does_otherwise(old: Tool, new: Tool) -> bool:
    """However alike two tools look, reading is not writing, and writing is not destroying."""
    before, after = (Classifier().classify("", tool.name, tool) for tool in (old, new))
    named = {risk_of(tool.name) for tool in (old, new)}
    by_hints = before.basis == after.basis == "hint" and (before.risk == "read") != (after.risk == "read")
    fewer, more = sorted((subjects(old.name), subjects(new.name)), key=len)
    same_subject = fewer == more or (bool(fewer) and fewer < more and before.risk != after.risk)
    by_verb = len(named - {"unknown"}) > 1 and ("destructive" in named or same_subject)
    return by_hints or by_verb or _opposed(old.name, new.name)


def _form(parameter: Parameter) -> str:
    """All that a schema says of a parameter itself, but for its prose and its children."""
    skipped = ("description", "title", "properties", "required", "items", "$ref", "anyOf", "oneOf", "allOf")
    return json.dumps([{k: v for k, v in form.items() if k not in skipped} for form in parameter.forms], sort_keys=True)


def _contents(parameter: Parameter) -> frozenset[str]:
    """An object's own parameters describe it as well as any prose."""
    return terms(" ".join(f"{name} {child.description}" for name, child in parameter.children.items()))


def _parameter_scorer(old: Parameter, new: Parameter) -> Callable[[str, str], float]:
    overlap, form, contents = _Overlap(), cache(_form), cache(_contents)
    # Only where none was added or removed does a parameter's place say anything.
    successors = dict(zip(old.children, new.children, strict=True)) if len(old.children) == len(new.children) else {}

    def score(before: str, after: str) -> float:
        gone, came = old.children[before], new.children[after]
        if _opposed(before, after):
            return 0.0
        name = _names(overlap, before, after)
        text = overlap(terms(gone.description), terms(came.description))
        same_place = successors.get(before) == after
        same_form = form(gone) == form(came) and gone.required == came.required
        if not gone.description and not came.description:
            text = 0.5 * (same_form and same_place) + 0.3 * name
        text = max(text, overlap(contents(gone), contents(came)))
        are_required = gone.required and came.required
        likeness = 0.45 * name + 0.5 * text + 0.12 * same_place + 0.1 * same_form + 0.2 * are_required
        return _doubted(likeness) if _has_another_type(gone, came) else likeness

    return score


def _has_another_type(old: Parameter, new: Parameter) -> bool:
    numbers = frozenset(("integer", "number"))
    alike = old.types | numbers if old.types & numbers else old.types
    return bool(old.types and new.types) and alike.isdisjoint(new.types - {"null"})
