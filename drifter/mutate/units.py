"""The unit that a number's name or description gives it. No schema says, and a slip is by a factor of 100 or 1,000."""

import re

from drifter.base.text import words
from drifter.schema.parameters import Parameter

# Each unit, with its other spellings.
_UNITS = {
    "nanoseconds": "nanosecond nanos ns",
    "microseconds": "microsecond micros",
    "milliseconds": "millisecond millis msec ms",
    "seconds": "sec secs",
    "minutes": "mins",
    "hours": "hrs",
    "days": "",
    "weeks": "",
    "months": "",
    "cents": "pence minor",
    "dollars": "usd euros eur gbp major",
    "bytes": "",
    "kilobytes": "kb kib",
    "megabytes": "mb mib",
    "gigabytes": "gb gib",
    "millimetres": "millimeters mm",
    "centimetres": "centimeters cm",
    "metres": "meters",
    "kilometres": "kilometers km",
    "miles": "",
    "feet": "",
    "inches": "",
    "pixels": "px",
    "grams": "",
    "kilograms": "kg",
    "percent": "percentage pct",
    "a fraction": "fraction ratio",
    "basis points": "bps",
    "Celsius": "celsius",
    "Fahrenheit": "fahrenheit",
    "degrees": "",
    "radians": "",
    "characters": "chars",
    "tokens": "",
    "lines": "",
}
_BY_SPELLING = {spelling: unit for unit, others in _UNITS.items() for spelling in (unit, *others.split())}
_STATED = re.compile(r"(?:\bin|\bas|\bnumber of|\()\s*(?:an? |whole |US )?(\w+)", re.IGNORECASE)


def unit_of(parameter: Parameter) -> str | None:
    if not parameter.types & {"integer", "number"}:
        return None
    # `in seconds (30000 ms)` states one unit and mentions another.
    stated = [word.lower() for word in _STATED.findall(parameter.description)]
    candidates = [*words(parameter.name)[-1:], *stated]
    return next((_BY_SPELLING[word] for word in candidates if word in _BY_SPELLING), None)


def names_its_unit(parameter: Parameter) -> bool:
    return any(word in _BY_SPELLING for word in words(parameter.name)[-1:])
