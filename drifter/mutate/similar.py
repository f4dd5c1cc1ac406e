"""Recognising what was renamed: which of the things that went is which of the things that came."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import TypeVar

from drifter.base.text import singular, word_set, words
from drifter.base.values import Json
from drifter.mutate.lexicon import NAME_SYNONYMS
from drifter.trace.risk import Classifier, by_name, subjects
from drifter.trace.schema import Parameter, input_schema

T = TypeVar("T")
_FILLER = word_set("a an the of to for in on and or with from is be by")
_OPPOSITES = [
    set(pair.split("/"))
    for pair in [
        "include/exclude",
        "min/max",
        "start/end",
        "start/stop",
        "enable/disable",
        "allow/ignore",
        "open/close",
        "lock/unlock",
        "subscribe/unsubscribe",
        "import/export",
        "upload/download",
        "approve/reject",
        "forward/back",
        "first/last",
        "push/pull",
    ]
]


def pair_up(
    gone: Sequence[T], new: Sequence[T], score: Callable[[T, T], float], veto: Callable[[T, T], bool] = lambda *_: False
) -> list[tuple[T, T]]:
    """Best matches first, each thing used once. A score under 0.5 is no match."""
    scored = ((-score(old, one), i, j) for i, old in enumerate(gone) for j, one in enumerate(new))
    chosen, taken = dict[int, int](), set[int]()
    for _, i, j in sorted(pair for pair in scored if pair[0] <= -0.5):
        if i not in chosen and j not in taken and not veto(gone[i], new[j]):
            chosen[i] = j
            taken.add(j)
    return [(gone[i], new[j]) for i, j in sorted(chosen.items())]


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
    return max(overlap(before, after), 0.9 * overlap(reworded, after))


def tool_scorer(old: dict[str, Json], new: dict[str, Json]) -> Callable[[str, str], float]:
    tools = [*old.values(), *new.values()]
    in_names = _Overlap(terms(tool["name"]) for tool in tools)
    by_text = _Overlap(terms(tool.get("description")) for tool in tools)

    @cache
    def facts(name: str, is_old: bool) -> tuple[frozenset[str], frozenset[str]]:
        tool = (old if is_old else new)[name]
        return terms(tool.get("description")), frozenset(Parameter.of(input_schema(tool)).children)

    by_inputs = _Overlap(facts(name, side is old)[1] for side in (old, new) for name in side)

    def score(before: str, after: str) -> float:
        (said, takes), (says, now_takes) = facts(before, True), facts(after, False)
        name, text = _names(in_names, before, after), by_text(said, says)
        inputs = by_inputs(takes, now_takes) if takes or now_takes else 0.5
        return 0.45 * name + 0.45 * text + 0.35 * inputs

    return score


def _opposed(old: str, new: str) -> bool:
    differing = terms(old) ^ terms(new)
    return any(pair <= differing for pair in _OPPOSITES)


def does_otherwise(old: Json, new: Json) -> bool:
    """However alike two tools look, reading is not writing, and writing is not destroying."""
    before, after = (Classifier().classify("", tool["name"], tool) for tool in (old, new))
    named = {by_name(tool["name"]) for tool in (old, new)}
    by_hints = before.basis == after.basis == "hint" and (before.risk == "read") != (after.risk == "read")
    by_verb = len(named - {"unknown"}) > 1 and (
        "destructive" in named or subjects(old["name"]) == subjects(new["name"])
    )
    return by_hints or by_verb or _opposed(old["name"], new["name"])


def _form(one: Parameter) -> str:
    """All that a schema says of a parameter itself, but for its prose and its children."""
    skipped = ("description", "title", "properties", "required", "items", "$ref", "anyOf", "oneOf", "allOf")
    return json.dumps([{k: v for k, v in form.items() if k not in skipped} for form in one.forms], sort_keys=True)


def parameter_scorer(old: Parameter, new: Parameter) -> Callable[[Parameter, Parameter], float]:
    overlap, before, after = _Overlap(), list(old.children), list(new.children)
    same_count = len(before) == len(after)

    def score(gone: Parameter, came: Parameter) -> float:
        if gone.types and came.types and not (gone.types | _numbers(gone)) & came.types - {"null"}:
            return 0.0
        if _opposed(gone.name, came.name):
            return 0.0
        name = _names(overlap, gone.name, came.name)
        text = overlap(terms(gone.description), terms(came.description))
        same_place = same_count and before.index(gone.name) == after.index(came.name)
        same_form = _form(gone) == _form(came) and gone.required == came.required
        if not gone.description and not came.description:
            text = 0.5 * (same_form and same_place) + 0.3 * name
        return 0.45 * name + 0.5 * text + 0.12 * same_place + 0.1 * same_form + 0.2 * (gone.required and came.required)

    return score


def _numbers(one: Parameter) -> frozenset[str]:
    return frozenset(("integer", "number")) if one.types & {"integer", "number"} else frozenset()
