"""Making up a number or a text that obeys a schema. The same token always gives the same ones."""

import contextlib
import math
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from random import Random
from typing import Any

from drifter.base.values import Json
from drifter.corpus.tokens import Kind
from drifter.schema.keywords import number
from drifter.schema.validate import Validator

TYPES = {Kind.INTEGER: ("integer", "number"), Kind.FRACTION: ("number",), Kind.BOOLEAN: ("boolean",)}
# Clients check a result's formats. Each template gets a word, three numbers below 256, and a moment.
_FORMATS = {
    "date-time": "{moment:%Y-%m-%dT%H:%M:%SZ}",
    "date": "{moment:%Y-%m-%d}",
    "time": "{moment:%H:%M:%SZ}",
    "duration": "P{0}DT{1}H{2}M",
    "email": "{word}@example.com",
    "idn-email": "{word}@example.com",
    "hostname": "{word}.example.com",
    "idn-hostname": "{word}.example.com",
    "ipv4": "10.{0}.{1}.{2}",
    "ipv6": "2001:db8::{0:x}:{1:x}:{2:x}",
    "uri": "https://example.com/{word}",
    "url": "https://example.com/{word}",
    "iri": "https://example.com/{word}",
    "json-pointer": "/{word}",
    "relative-json-pointer": "0/{word}",
    "byte": "{word}AAA",
}


def obeys(value: Any, form: Json) -> bool:
    """Its bounds and its pattern, which need no other part of the schema."""
    rules = {key: rule for key, rule in form.items() if key.startswith(("min", "max", "exclusive", "pattern", "mult"))}
    return not rules or Validator.of(rules).accepts(value)


def candidates(token: str, form: Json) -> Iterator[Any]:
    rng = Random(token)
    while True:
        if Kind.of(token) == Kind.BOOLEAN:
            yield False
        elif Kind.of(token) in TYPES:
            yield _number(rng, form, whole=Kind.of(token) == Kind.INTEGER)
        else:
            yield _text(rng, Kind.of(token), form)


def _number(rng: Random, form: Json, *, whole: bool) -> float:
    """Far above everyday numbers where the bounds allow, so that it is not mistaken for one."""
    top = min(number(form, "maximum", math.inf), number(form, "exclusiveMaximum", math.inf))
    bottom = max(number(form, "minimum", -math.inf), number(form, "exclusiveMinimum", -math.inf))
    high = min(top, max(2e9, 2 * bottom))
    low = max(bottom, high / 2 if high > 0 else 2 * high - 1)
    value = low + (high - low) * rng.uniform(0.01, 0.99)
    step = number(form, "multipleOf", 1 if whole else 0)
    return round(value / step) * step if step else round(value, 6)


def _text(rng: Random, kind: Kind, form: Json) -> str:
    format_, mark = form.get("format"), f"x{rng.getrandbits(48):012x}"
    if isinstance(pattern := form.get("pattern"), str):
        from rstr.xeger import Xeger

        # Python lacks some of JavaScript's syntax. A plain word is tried too, and the result is validated in any case.
        made = [mark, "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=12))]
        with contextlib.suppress(re.PatternError, KeyError, ValueError):
            made = [Xeger(rng).xeger(re.sub(r"\(\?<(?=\w)", "(?P<", pattern)) for _ in range(10)] + made
        return next((text for text in made if obeys(text, form)), mark)
    if format_ == "uuid" or (kind == Kind.UUID and not format_):
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    if kind == Kind.TIME and not format_:
        format_ = "date-time"
    moment = datetime.fromtimestamp(rng.randrange(946_684_800, 1_577_836_800), UTC)
    text = _FORMATS.get(str(format_), "{word}").format(*rng.randbytes(3), word=mark, moment=moment)
    least, most = min(number(form, "minLength", 0), 100_000), number(form, "maxLength", 100_000)
    return text.ljust(int(least), "x")[: int(most)]
