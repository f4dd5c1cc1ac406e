"""New spellings for names and descriptions, drawn from the lexicon."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from random import Random

from drifter.base.text import words
from drifter.mutate import lexicon
from drifter.mutate.limits import LONGEST_NAME

_LITERAL = re.compile(r"(```.*?```|`[^`\n]*`|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'|\S+[/_=]\S+)", re.DOTALL)
_OPENING_VERB = re.compile(rf"(?:^|(?<=[.!] ))({'|'.join(map(str.title, lexicon.VERBS))})(e?s)?(?= (?!of\b))")
_PHRASE = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, lexicon.PHRASES))})(?![\w-])")
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}\.) (?=[A-Z])")


def reworded(text: str, rng: Random, keep: Collection[str] = ()) -> str:
    """Other words, then another order or fewer words. Quoted text, and the names in `keep`, stay as they are."""
    pieces = _LITERAL.split(text)
    pieces[::2] = [_PHRASE.sub(lambda m: m[0] if m[0] in keep else lexicon.PHRASES[m[0]], part) for part in pieces[::2]]
    pieces[0] = _OPENING_VERB.sub(_other_verb, pieces[0])
    changed = rng.choice((_reordered, _shortened))("".join(pieces))
    return changed if changed != text else rng.choice(lexicon.FRAMES).format(text)


def _other_verb(match: re.Match[str]) -> str:
    verb, _, rest = lexicon.VERBS[match[1].lower()].partition(" ")
    if match[1] == "Search" and not match.string.startswith(" for", match.end()):
        rest = "through"
    if match[2]:
        verb = re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if verb.endswith(("ch", "o")) else "s")
    return f"{verb.title()} {rest}".rstrip()


def _reordered(text: str) -> str:
    *rest, last = _SENTENCE_END.split(text)
    if not rest or "\n" in text or not last.endswith(".") or words(last)[0] in lexicon.DEPENDENT:
        return _shortened(text)
    return " ".join([last, *rest])


def _shortened(text: str) -> str:
    for filler in lexicon.FILLER:
        text = re.sub(rf"{filler}(\w)", lambda match: match[1].upper(), text)
    pieces = _LITERAL.split(text)
    pieces[::2] = [re.sub(r"(?<= )the (?=\w)", "", part) for part in pieces[::2]]
    return "".join(pieces)


def joined(parts: Sequence[str], like: str) -> str:
    """Words as a name in the same case as another."""
    if "-" in like:
        return "-".join(parts)
    if "_" not in like and like != like.lower():
        return parts[0] + "".join(map(str.title, parts[1:]))
    return "_".join(parts)


def other_names(
    name: str, rng: Random, prefixes: Sequence[str], suffixes: Sequence[str], longest: int = LONGEST_NAME
) -> Iterator[str]:
    """Ways that a release might rename it, best first, without end. Half of the time a synonym leads."""
    parts = words(name) or ("value",)
    synonyms = [
        joined([*parts[:n], lexicon.NAME_SYNONYMS[word], *parts[n + 1 :]], name)
        for n, word in enumerate(parts)
        if word in lexicon.NAME_SYNONYMS
    ]
    others = [joined([rng.choice(prefixes), *parts], name), joined([*parts, rng.choice(suffixes)], name)]
    others.append(joined(parts, "aB" if "_" in name or "-" in name else "a_b"))
    rng.shuffle(synonyms)
    rng.shuffle(others)
    candidates = synonyms + others if rng.random() < 0.5 else others + synonyms
    yield from (candidate for candidate in candidates if len(candidate) <= longest)
    for number in count(2):
        yield f"{joined(parts, name)[: longest - 8]}_v{number}"


def first_free(names: Iterator[str], taken: Collection[str]) -> str:
    return next(name for name in names if name not in taken)
