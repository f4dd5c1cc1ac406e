"""The values that a text mentions, however they are spelt: `$1,284.5` is `1284.50`, `3 Nov 2026` is `2026-11-03`."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from drifter.base.text import word_set
from drifter.evaluate.constants import LONGEST_TEXT, MOST_FACTS

type Kind = Literal["number", "date", "clock", "code", "name", "verdict"]

FILLERS = word_set(
    """
    a about after all also an and any are as at based be been before both but by can certainly could dear did do does
    done each first for from good had has have he hello here hey hi his how however i if in into is it its let me my
    next no not note now of ok okay on once one only or our please she so some still such sure than thank thanks that
    the their then there these they this those to today up was we were what when which while who will with would yes
    you your
    """
)
ASIDE = re.compile(r"\([^()]*\)")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DIGITS = r"\d{1,3}(?:[,.'\u202f\u00a0]\d{3}){1,6}(?:[.,]\d{1,9})?(?!\d)|\d{1,30}(?:[.]\d{1,20}|,\d\d?(?![\d,]))?"
_UNITS = r"st|nd|rd|th|ms|s|m|h|d|x|k|kg|g|km|cm|mm|[KMGT]i?B|px|min"
_START_OF_AN_ID = r"\d{8}-[0-9a-fA-F]{4}-|\d{6,}d\b"  # of a UUID or a hash
_HALF = r"[ ]?(?i:[ap]\.?m\b)"
_UNTIL = rf"[ ]?(?:[-\u2013]|to|until)[ ]?\d\d?(?::\d\d)?{_HALF}"
_END_OF_A_RANGE = re.compile(_UNTIL)
_VALUE = re.compile(
    rf"""
    (?P<marker>^[ \t>#*]{{0,8}}\d{{1,2}}[.)](?=\s))
    | (?<![A-Za-z0-9_])(?:
        (?P<iso>\d{{4}}-\d\d-\d\d)(?!\d)
        | (?P<slashed>\d\d?[/.]\d\d?[/.]\d{{4}})(?!\d)
        | (?P<spelt>(?:{_MONTH}\.?[ ]{_DAY}|{_DAY}[ ](?:of[ ])?{_MONTH})\b(?:,?[ ]\d{{4}})?)
        | (?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?:{_HALF})?|\d\d?(?:{_HALF}|(?={_UNTIL})))(?!\d)
        | (?!{_START_OF_AN_ID})(?P<number>{_DIGITS})(?:{_UNITS})?(?![A-Za-z0-9_@]|[.-][A-Za-z0-9]{{0,40}}\d)
        | (?P<word>[A-Za-z0-9_](?:[A-Za-z0-9_@/-]|[.:+](?=[A-Za-z0-9_/])){{0,200}}+)
    )
    | (?<=\dT)(?P<iso_clock>\d\d:\d\d)(?::\d\d(?:\.\d{{1,9}})?)?(?:Z|[+-]\d\d:?\d\d)?
    """,
    re.VERBOSE | re.MULTILINE,
)
_IS_CODE = re.compile(r"\d|@|_|://|[A-Za-z]{2}\.[A-Za-z]{2}|^[a-f]{7,}$")  # the last is a hash with no digit
_ANY_NUMBER = re.compile(rf"(?<![A-Za-z0-9_.])(?<![A-Za-z0-9]-)(?:{_DIGITS})")
_CAPITALISED = re.compile(r"(?<![\w@/.-])[A-ZÀ-ÞΑ-ΩА-Я][\w'&]*+(?:[ -][A-ZÀ-ÞΑ-ΩА-Я][\w'&]*+){0,5}")
_WORD = re.compile(r"[^\W_]+")
_VERDICT = re.compile(r"\W{0,5}(yes|no)\s?[,.:;!\u2013\u2014-]|\W{0,5}(yes|no)\W*$", re.IGNORECASE)
_MARKUP = str.maketrans({"*": None, "`": None, "\u2019": "'", "\u2011": "-"})
_HASH = re.compile(r"[0-9a-f]{7,64}")


class Mention(NamedTuple):
    kind: Kind
    key: str  # equal for two spellings
    text: str  # as it was written
    start: int = 0
    before: str = ""  # the words on either side, which tell what it is the value of
    after: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def slot(self) -> tuple[str, str]:
        return self.before, self.after


class Text:
    """A text, ready to be asked what it mentions."""

    def __init__(self, text: str) -> None:
        self.plain = text[:LONGEST_TEXT].translate(_MARKUP).replace("\\n", "\n")  # as models may write it
        self._folded = " ".join(self.plain.casefold().split())

    @cached_property
    def values(self) -> list[Mention]:
        """All but names."""
        mentions = list(islice(self._values(), MOST_FACTS))
        if verdict := _VERDICT.match(self.plain):
            word = verdict[1] or verdict[2]
            mentions.insert(0, Mention("verdict", word.lower(), word))
        return mentions

    def _values(self) -> Iterator[Mention]:
        for match in _VALUE.finditer(self.plain):
            group = match.lastgroup or ""
            text = match[group].rstrip("/-")
            if group in ("iso", "slashed", "spelt"):
                yield self._at(match.start(), "date", _date_keys(text)[0], text)
            elif group in ("clock", "iso_clock"):
                until = _END_OF_A_RANGE.match(self.plain, match.end())
                yield self._at(match.start(), "clock", _clock_key(text, until[0] if until else ""), text)
            elif group == "number":
                yield self._at(match.start(), "number", _number_keys(text)[0], text)
            elif group == "word" and _IS_CODE.search(text):
                yield self._at(match.start(), "code", _code_key(text), text)

    @cached_property
    def capitalised(self) -> list[Mention]:
        """Runs of capitalised words, which may be names."""
        mentions = []
        for run in islice(_CAPITALISED.finditer(self.plain), MOST_FACTS):
            name = _without_fillers(run[0].removesuffix("'s"))
            if name and not self.overlaps_a_value(start := run.start() + run[0].find(name), len(name)):
                mentions.append(self._at(start, "name", name.casefold(), name))
        return mentions

    def overlaps_a_value(self, start: int, length: int) -> bool:
        return any(
            mention.start < start + length and start < mention.end
            for mention in self.values
            if mention.kind != "verdict"
        )

    @cached_property
    def _asides(self) -> list[tuple[int, int]]:
        return [match.span() for match in ASIDE.finditer(self.plain)]

    def is_in_brackets(self, mention: Mention) -> bool:
        return any(start < mention.start < end for start, end in self._asides)

    def places_of(self, name: str) -> list[Mention]:
        found = re.finditer(_bounded(re.escape(name)), self.plain, re.IGNORECASE)
        return [self._at(match.start(), "name", name.casefold(), name) for match in islice(found, MOST_FACTS)]

    def starts_of(self, mention: Mention) -> list[int]:
        """Where this text has what another mentions."""
        if mention.kind == "name":
            return [place.start for place in self.places_of(mention.text)]
        return [value.start for value in self.values if value.key == mention.key]

    def _at(self, start: int, kind: Kind, key: str, text: str) -> Mention:
        end = start + len(text)
        before = _WORD.findall(self.plain[max(0, start - 40) : start].rpartition("\n")[2])
        after = _WORD.findall(re.split(r"[.!?]\s|\n", self.plain[end : end + 40])[0])
        return Mention(kind, key, text, start, "".join(before[-1:]).lower(), "".join(after[:1]).lower())

    def holds(self, kind: Kind, key: str) -> bool:
        match kind:
            case "number":
                return self._holds_number(key)
            case "date":
                return any(_same_date(key, other) for other in self._dates)
            case "code":
                return self._holds_code(key)
            case "name":
                return self.holds_words(key)
        return any((mention.kind, mention.key) == (kind, key) for mention in self.values)

    def holds_words(self, words: str) -> bool:
        pattern = re.escape(" ".join(words.translate(_MARKUP).casefold().split()))
        return bool(re.search(_bounded(pattern), self._folded))

    @cached_property
    def _dates(self) -> set[str]:
        return {key for mention in self.values if mention.kind == "date" for key in _date_keys(mention.text)}

    @cached_property
    def _numbers(self) -> set[str]:
        others = [mention for mention in self.values if mention.kind in ("date", "clock")]
        keys = set()
        for match in _ANY_NUMBER.finditer(self.plain):
            is_marker = _VALUE.match(self.plain, match.start())
            if any(mention.start <= match.start() < mention.end for mention in others) or (
                is_marker and is_marker["marker"]
            ):
                continue
            keys.update(_number_keys(match[0]))
            if self.plain[match.end() : match.end() + 2].lstrip().startswith("%"):
                keys.add(_number_key(Decimal(_number_keys(match[0])[0]) / 100))
        words = set(_WORD.findall(self._folded))
        return keys | {str(number) for number, word in enumerate(_NUMBER_WORDS) if word in words}

    def _holds_number(self, key: str) -> bool:
        if key in self._numbers:
            return True
        # What was worked out to many places may be rounded, though not to fewer than three digits.
        exact = Decimal(key)
        if len(key.partition(".")[2]) <= 2 or len(key) > 25:
            return False
        rounded = (_number_key(round(exact, places)) for places in range(len(key.partition(".")[2])))
        return any(one in self._numbers and len(one.replace(".", "").lstrip("0")) >= 3 for one in rounded)

    def _holds_code(self, key: str) -> bool:
        if _HASH.fullmatch(key):
            return any(key.startswith(one) or one.startswith(key) for one in _HASH.findall(self._folded))
        file = key.rpartition("/")[2]
        return self.holds_words(key) or ("." in file.strip(".") and self.holds_words(file))

    def spelt_numbers(self) -> list[Mention]:
        """`one` is left out, since it is mostly a pronoun."""
        found = [(self.places_of(word), number) for number, word in enumerate(_NUMBER_WORDS) if number != 1]
        return [places[0]._replace(kind="number", key=str(number)) for places, number in found if places]


def content_words(texts: Iterable[str]) -> set[str]:
    """The stems of the words that say what a text is about."""
    found = (word for text in texts for word in _WORD.findall(text.lower()))
    return {word[:5] for word in found if word not in FILLERS and len(word) > 1}


def form_of(code: str) -> str:
    """`inv-#` of `inv-1004`."""
    return re.sub(r"\d+", "#", code)


def _bounded(pattern: str) -> str:
    """Only Latin letters make a boundary, since other scripts may have no spaces."""
    return rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _without_fillers(run: str) -> str:
    words = run.split(" ")
    while words and words[0].lower().partition("'")[0] in FILLERS:
        del words[0]
    while words and words[-1].lower().partition("'")[0] == "i":
        del words[-1]
    return " ".join(words)


def _code_key(text: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", text.casefold())


def _number_keys(text: str) -> list[str]:
    """The English reading first, and then the continental one if that differs."""
    text = re.sub("['\u202f\u00a0]", "", text)
    readings = [text.replace(",", ""), text.replace(".", "").replace(",", ".")]
    if re.search(r",\d\d?$|\..*[.,]", text):
        readings = readings[1:]
    elif not re.search(r"[.,]\d{3}$", text):
        readings = readings[:1]
    keys = []
    for reading in readings:
        try:
            keys.append(_number_key(Decimal(reading)))
        except InvalidOperation:
            continue
    return keys or [re.sub(r"\D", "", text)]


def _number_key(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _date_keys(text: str) -> list[str]:
    """As YYYY-MM-DD, or -MM-DD. Day and month in figures may be in either order."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return [text]
    numbers = [int(found) for found in re.findall(r"\d+", text)]
    year = str(numbers.pop()) if numbers[-1] > 31 and len(numbers) > 1 else ""
    if month := re.search(_MONTH, text):
        return [f"{year}-{_MONTHS.index(month[0][:3].lower()) + 1:02}-{numbers[0]:02}"]
    first, second = numbers[:2]
    orders = [(first, second), (second, first)]
    return [f"{year}-{m:02}-{d:02}" for m, d in sorted(orders, key=lambda order: order[0] > 12)]


def _same_date(first: str, second: str) -> bool:
    return first.endswith(second) or second.endswith(first)


def _clock_key(text: str, until: str = "") -> str:
    """In "2:30 to 3 pm" the start takes its half of the day from the end, and in "11 to 1 pm" the other half."""
    hour, minute, *_ = [int(found) for found in re.findall(r"\d+", text)] + [0]
    if half := re.search(r"[ap]", text.lower()):
        hour = hour % 12 + (12 if half[0] == "p" else 0)
    elif until and hour <= 12:
        end = int(_clock_key(until)[:2])
        hour = (end - (end - hour) % 12) % 24
    return f"{hour:02}:{minute:02}"
