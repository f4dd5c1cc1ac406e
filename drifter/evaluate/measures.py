"""A number's sign, scale and unit: `5000 dollars` is not `-5000 dollars`, `5000 million` or `5000 euros`."""

import re
from typing import NamedTuple

from drifter.evaluate.mentions import Mention, Text

_SCALES = {"k": 3, "thousand": 3, "million": 6, "bn": 9, "billion": 9}
# Each line is one unit. `pounds` is on two, and so agrees with both.
_UNITS = [
    frozenset(line.split())
    for line in (
        "$ usd dollar dollars",
        "€ eur euro euros",
        "£ gbp pound pounds",
        "¥ jpy yen",
        "cent cents",
        "% percent",
        "g gram grams",
        "kg kilogram kilograms",
        "lb lbs pound pounds",
        "km kilometers kilometres",
        "mile miles",
        "ms milliseconds",
        "sec secs seconds",
        "min mins minute minutes",
        "hour hours",
        "day days",
        "week weeks",
        "month months",
        "year years",
        "kb",
        "mb",
        "gb",
    )
]
_BEFORE = re.compile(r"(?P<minus>(?<![^\s(:=])[-\u2212])?(?P<symbol>[$€£¥])?(?P<inner_minus>(?<=[$€£¥])-)?\Z")
_AFTER = re.compile(rf"(?:[ ]?(?P<scale>{'|'.join(_SCALES)})\b)?(?:[ ]?(?P<unit>[%$€£¥]|[a-z]+))?", re.IGNORECASE)


class Measure(NamedTuple):
    text: str  # the number with all that belongs to it
    is_negative: bool
    scale: int  # a power of ten
    unit: str  # empty if it has none that is known
    before: str  # the word

    def contradicts(self, other: "Measure") -> bool:
        """A sign counts only after the same word, since "a change of -5" is "a fall by 5"."""
        has_another_sign = self.is_negative != other.is_negative and self.before == other.before
        is_one_unit = any(self.unit in names and other.unit in names for names in _UNITS)
        has_another_unit = bool(self.unit and other.unit) and not is_one_unit
        return has_another_sign or has_another_unit or self.scale != other.scale


def measures_of(key: str, text: Text) -> list[Measure]:
    """One for each place at which the text has this number."""
    return [_measure(value, text) for value in text.values if (value.kind, value.key) == ("number", key)]


def _measure(number: Mention, text: Text) -> Measure:
    before = _BEFORE.search(text.plain, max(0, number.start - 3), number.start)
    after = _AFTER.match(text.plain, number.end)
    assert before and after  # both match the empty text
    word = (after["unit"] or "").lower()
    is_a_unit = any(word in names for names in _UNITS)
    end = after.end() if is_a_unit else max(number.end, after.end("scale"))
    return Measure(
        text.plain[before.start() : end],
        is_negative=bool(before["minus"] or before["inner_minus"]),
        scale=_SCALES.get((after["scale"] or "").lower(), 0),
        unit=before["symbol"] or (word if is_a_unit else ""),
        before=number.before,
    )
