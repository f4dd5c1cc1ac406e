"""Whether one schema accepts every value that another does. An object's properties are compared elsewhere."""

import json
import math
from collections.abc import Iterator
from typing import Any

from drifter.base.values import Json, type_of
from drifter.schema.keywords import listed, required
from drifter.schema.parameters import Parameter
from drifter.schema.references import alternatives

_SAFE_INTEGER = 2**53 - 1  # generators write this out where no bound is meant
_DEEPEST = 4  # arrays and maps within each other
_LOWER = {"minimum": ("integer", "number"), "minLength": ("string",), "minItems": ("array",)}
_UPPER = {"maximum": ("integer", "number"), "maxLength": ("string",), "maxItems": ("array",)}
KEYWORDS = ("type", "enum", "const", "pattern", "multipleOf", "exclusiveMinimum", "exclusiveMaximum", *_LOWER, *_UPPER)


def lost(old: Parameter, new: Parameter) -> str | None:
    """What the old parameter accepted and the new one does not, in a few words."""
    entered = set[str]()  # comparisons that are under way, or that found nothing

    def within(before: Any, after: Any, depth: int) -> str | None:
        if depth > _DEEPEST or (pair := repr((before, after)) if depth else "") in entered:
            return None
        entered.add(pair)
        offers = _plain_forms(new.root, after)
        constants = {repr(offer["const"]) for offer in offers if "const" in offer}
        for wanted in _plain_forms(old.root, before):
            if "const" in wanted and repr(wanted["const"]) in constants:
                continue
            fitting = [offer for offer in offers if _type_fits(wanted, offer)]
            reasons = [_refusal(wanted, offer) for offer in fitting]
            if None not in reasons:
                return reasons[0] if reasons else f"no longer {_kind(wanted) or 'of any type'}"
            for inner in _members(wanted, fitting):
                if reason := within(*inner, depth + 1):
                    return reason
        return None

    return within({"anyOf": old.schemas}, {"anyOf": new.schemas}, 0)


def _members(wanted: Json, offers: list[Json]) -> Iterator[tuple[Any, Any]]:
    """What each side allows in the items of an array, or the values of a map."""
    if _kind(wanted) == "array":
        yield wanted.get("items") or {}, _any_of(offers, "items")
        yield from zip(listed(wanted, "prefixItems"), listed(offers[0], "prefixItems"), strict=False)
    elif _kind(wanted) == "object" and isinstance(values := wanted.get("additionalProperties"), dict):
        yield values, _any_of(offers, "additionalProperties")


def _any_of(offers: list[Json], keyword: str) -> Json:
    distinct = {repr(inner := offer.get(keyword) or {}): inner for offer in offers}
    return {"anyOf": list(distinct.values())}


def new_ties(old: Parameter, new: Parameter) -> str | None:
    """A rule that now ties an object's properties to each other, or requires one that it does not declare."""

    def ties(parameter: Parameter) -> set[str]:
        found = {
            key
            for form in parameter.forms
            for key in ("dependentRequired", "dependentSchemas", "dependencies", "if", "not")
            if key in form
        }
        bare = [name for form in parameter.forms if "properties" not in form for name in required(form)]
        undeclared = [name for form in parameter.forms for name in required(form) if name not in parameter.children]
        return found | {f"a need for `{name}`" for name in (*bare, *undeclared) if name not in still_required}

    still_required = {name for name, child in old.children.items() if child.required}
    return next((f"{tie} is new" for tie in sorted(ties(new) - ties(old))), None)


def _plain_forms(root: Json, schema: Any) -> list[Json]:
    """The schema's alternatives, with one for each member of an enum."""
    found = []
    for form in alternatives(root, schema):
        values = form.get("enum")
        found += [form | {"const": value} for value in values] if isinstance(values, list) else [form]
    return found


def _kind(form: Json) -> str | None:
    if "const" in form:
        return type_of(form["const"])
    if form.get("type"):
        return str(form["type"])
    if "properties" in form:
        return "object"
    return "array" if "items" in form else None


def _type_fits(wanted: Json, offer: Json) -> bool:
    return _kind(offer) in (None, _kind(wanted)) or (_kind(wanted), _kind(offer)) == ("integer", "number")


def _refusal(wanted: Json, offer: Json) -> str | None:
    if "const" in offer:
        if "const" not in wanted:
            return "now one of a fixed set of values"
        return None if wanted["const"] == offer["const"] else f"{json.dumps(wanted['const'])} is no longer allowed"
    for table, sign in ((_LOWER, 1), (_UPPER, -1)):
        for keyword, kinds in table.items():
            if _kind(wanted) in kinds and _bound(offer, keyword, sign) > _bound(wanted, keyword, sign):
                return f"{keyword} is now {sign * _bound(offer, keyword, sign):g}"
    if _kind(wanted) == "string" and "format" in wanted and "format" in offer and wanted["format"] != offer["format"]:
        return f"the format is now {offer['format']}"
    for keyword in ("pattern", "multipleOf", "uniqueItems"):
        if offer.get(keyword) and not wanted.get(keyword) and "const" not in wanted:
            return f"{keyword} is new"
    return None


def _bound(form: Json, keyword: str, sign: int) -> float:
    """The bound times its sign, so that greater is always tighter."""
    if "const" in form:
        value = form["const"]
        return sign * float(len(value) if isinstance(value, str | list) else value)
    step = 1 if form.get("type") == "integer" else 1e-9
    given = [(form.get(keyword), 0.0), (form.get(f"exclusive{keyword.title()}"), step)]
    numbers = [
        (value, extra) for value, extra in given if isinstance(value, int | float) and not isinstance(value, bool)
    ]
    found = [sign * value + extra for value, extra in numbers if abs(value) < _SAFE_INTEGER]
    return max(found, default=0 if keyword in ("minLength", "minItems") else -math.inf)
