"""Whether one schema accepts every value that another does. An object's properties are compared elsewhere."""

import json
import math
from collections.abc import Iterator
from typing import Any

from drifter.base.values import Json, type_of
from drifter.trace.schema import Parameter, alternatives, required

_SAFE_INTEGER = 2**53 - 1  # generators write this out where no bound is meant
_LOWER = {"minimum": ("integer", "number"), "minLength": ("string",), "minItems": ("array",)}
_UPPER = {"maximum": ("integer", "number"), "maxLength": ("string",), "maxItems": ("array",)}
KEYWORDS = ("type", "enum", "const", "pattern", "multipleOf", "exclusiveMinimum", "exclusiveMaximum", *_LOWER, *_UPPER)


def lost(old: Parameter, new: Parameter) -> str | None:
    """What the old parameter accepted and the new one does not, in a few words."""
    return _lost(old.root, {"anyOf": old.schemas}, new.root, {"anyOf": new.schemas}, 0)


def _lost(old_root: Json, old: Any, new_root: Json, new: Any, depth: int) -> str | None:
    offers = [one for form in alternatives(new_root, new) for one in _split(form)]
    for wanted in (one for form in alternatives(old_root, old) for one in _split(form)):
        fitting = [offer for offer in offers if _type_fits(wanted, offer)]
        reasons = [_refusal(wanted, offer) for offer in fitting]
        if depth < 4 and None in reasons and _kind(wanted) in ("array", "object"):
            inner = (_lost(old_root, part, new_root, offered, depth + 1) for part, offered in _members(wanted, fitting))
            reasons = [next(filter(None, inner), None)]
        if None not in reasons:
            return reasons[0] if reasons else f"no longer {_kind(wanted) or 'of any type'}"
    return None


def _members(wanted: Json, offers: list[Json]) -> Iterator[tuple[Any, Any]]:
    """What each side allows in the items of an array, or the values of a map."""
    if _kind(wanted) == "object":
        if isinstance(values := wanted.get("additionalProperties"), dict):
            yield values, {"anyOf": [offer.get("additionalProperties") or {} for offer in offers]}
        return
    yield wanted.get("items") or {}, {"anyOf": [offer.get("items") or {} for offer in offers]}
    yield from zip(wanted.get("prefixItems") or (), offers[0].get("prefixItems") or (), strict=False)


def new_ties(old: Parameter, new: Parameter) -> str | None:
    """A rule that now ties an object's properties to each other, or requires one that it does not declare."""

    def ties(one: Parameter) -> set[str]:
        found = {key for form in one.forms for key in ("dependentRequired", "dependencies", "if", "not") if key in form}
        bare = [name for form in one.forms if "properties" not in form for name in required(form)]
        undeclared = [name for form in one.forms for name in required(form) if name not in one.children]
        return found | {f"a need for `{name}`" for name in (*bare, *undeclared) if name not in still_required}

    still_required = {name for name, child in old.children.items() if child.required}
    return next((f"{tie} is new" for tie in sorted(ties(new) - ties(old))), None)


def _split(form: Json) -> list[Json]:
    values = form.get("enum")
    return [form | {"const": value} for value in values] if isinstance(values, list) else [form]


def _kind(form: Json) -> str | None:
    if "const" in form:
        return type_of(form["const"])
    return form.get("type") or ("object" if "properties" in form else "array" if "items" in form else None)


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
    if (
        wanted.get("format", offer.get("format")) != offer.get("format", wanted.get("format"))
        and _kind(wanted) == "string"
    ):
        return f"the format is now {offer['format']}"
    for keyword in ("pattern", "multipleOf", "uniqueItems"):
        if offer.get(keyword) and not wanted.get(keyword) and "const" not in wanted:
            return f"{keyword} is new"
    return None


def _bound(form: Json, keyword: str, sign: int) -> float:
    """The bound times its sign, so that greater is always tighter."""
    if "const" in form:
        return sign * float(len(value) if isinstance(value := form["const"], str | list) else value)
    step = 1 if form.get("type") == "integer" else 1e-9
    given = [(form.get(keyword), 0.0), (form.get(f"exclusive{keyword.title()}"), step)]
    numbers = [
        (value, extra) for value, extra in given if isinstance(value, int | float) and not isinstance(value, bool)
    ]
    found = [sign * value + extra for value, extra in numbers if abs(value) < _SAFE_INTEGER]
    return max(found, default=0 if keyword in ("minLength", "minItems") else -math.inf)
