"""What the recordings' answers lead one to expect of a run's."""

import re
from collections.abc import Collection, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from drifter.evaluate import additions, facts
from drifter.evaluate.claims import Claim, claim_of, with_its_verdict
from drifter.evaluate.constants import FACTS_OF_A_LONG_ANSWER, WORDS_OF_A_REPORT
from drifter.evaluate.facts import Fact, Facts, RecordedText
from drifter.evaluate.faults import AnyFault, GaveUp, LacksFact, ListsMore, MayListMore, NoAnswer, ThinAnswer
from drifter.evaluate.lacks import Lack, gravest, lacking
from drifter.evaluate.mentions import Mention, Text, content_words
from drifter.trace.run import Run

_QUESTION = re.compile(r"\b(?:who|what|which|when|where|why|how)\b|\b(?:tell|give|show) me\b", re.IGNORECASE)
_ASKS_WHEN = re.compile(
    r"\b(?:when|dates?|days?|due|deadline|expir\w+|(?:what|which) (?:year|month|time))\b", re.IGNORECASE
)
_ASKS_HOW_MUCH = re.compile(r"\bhow (?:much|many)\b", re.IGNORECASE)
_ASKS_FOR_AN_ORDER = re.compile(
    r"\b(?:in (?:\w+ )?order|order(?:ed)? (?:them |it )?by|rank\w*|sort\w*|(?:as|de)scending|chronolog\w+|alphabet\w+"
    r"|(?:\w+est|most \w+) (?:first|to)|top \w+|first)\b",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(
    r"\b(?:I|we)(?: a[mr]e?|'m| was| were| have| had)?(?: been)? (?:(?:could|can) ?not|couldn't|can't|unable|not able"
    r"|wasn't able|weren't able|failed to|give up|gave up)\b|^\W*(?:unable to|could not|couldn't|cannot|failed to)\b",
    re.IGNORECASE,
)
_TROUBLE = re.compile(rf"{_GIVES_UP.pattern}|\b(?:an error|failed|did not go through)\b", re.IGNORECASE)
_FIRST_SENTENCE = re.compile(r"\s*.{0,300}?(?:[.!?](?=\s|$)|$)", re.DOTALL)
_SERIAL = re.compile(r"(\D*)(\d{1,12})")


class Answers(Struct, frozen=True):
    facts: Facts = Facts()
    is_given: bool = False  # whether every recording has one
    may_give_up: bool = True  # whether any says that it could not do the job
    recordings: int = 0
    job: Text | None = None  # the prompt and the writes, where the answer is a report that nobody asked for
    claims: tuple[Claim, ...] = ()


def learn(references: list[Run], prompt: str, written: Collection[str]) -> Answers:
    """`written` are the values of the effects, which the effects themselves vouch for."""
    answered = [run for run in references if run.answer is not None]
    if not answered:
        return Answers()
    samples = [RecordedText(Text(run.answer or ""), run.seen) for run in answered]
    given, done = Text(prompt), Text("\n".join(written))
    questions = len(_QUESTION.findall(prompt))
    # Where the job is to do something, the answer is a report, and need not state anything in particular.
    at_least = questions if written else max(1, questions)
    bracketed = {value.key for text, _ in samples for value in text.values if text.is_in_brackets(value)}

    def lead(text: Text, mentions: list[Mention]) -> list[Mention]:
        news = [mention for mention in mentions if not done.holds(mention.kind, mention.key)]
        if not _ASKS_WHEN.search(prompt):  # a date then only says when the thing asked about happened
            news = [mention for mention in news if not _is_a_date(mention)] or ([] if written else news)
        if _ASKS_HOW_MUCH.search(prompt):
            news = _without_the_working(news, text, questions, bracketed)
        return facts.opening(text, news, at_least)

    found = facts.learn(
        samples, lead, skip=lambda mention: mention.kind != "verdict" and given.holds(mention.kind, mention.key)
    )
    if questions:
        found = _with_conclusion(found, samples, prompt)
    if not found.leading and not written:
        found = _last_resort(found, samples)
    if written:  # a server numbers what it makes in the order of the writes, so ids may rightly change places
        found = replace(found, ties=(), agreed=tuple(_in_any_place(fact, found) for fact in found.agreed))
    made = {text for run in answered for text in run.made}
    agreed = tuple(replace(fact, fresh="made") if fact.text in made else fact for fact in found.agreed)
    texts = [sample.text.plain for sample in samples]
    is_given, may_give_up = all(text.strip() for text in texts), any(map(_GIVES_UP.search, texts))
    job = Text("\n".join([prompt, *written])) if written and not questions else None
    found = replace(found, agreed=agreed, are_in_order=bool(_ASKS_FOR_AN_ORDER.search(prompt)))
    claims = tuple(filter(None, (claim_of(sample.text) for sample in samples)))
    return Answers(found, is_given, may_give_up, len(samples), job, claims)


def _in_any_place(fact: Fact, found: Facts) -> Fact:
    """Frees it from the words around it if it is one of a series, such as 105 and 106."""
    if not (serial := _SERIAL.fullmatch(fact.key)):
        return fact
    neighbours = {f"{serial[1]}{int(serial[2]) + step:0{len(serial[2])}}" for step in (-1, 1)}
    is_in_a_series = any(other.key in neighbours for other in found.agreed)
    return replace(fact, slots=frozenset()) if is_in_a_series else fact


def _without_the_working(news: list[Mention], text: Text, questions: int, bracketed: set[str]) -> list[Mention]:
    """Beside an amount, ids say what it is made of, and need not be repeated."""
    if not questions:
        return news
    ids = [mention for mention in news if _is_an_id(mention, text)]
    if questions > 1:
        # Another question may ask for them. It does if they come first, and does not if a recording brackets them.
        if any(mention in ids for mention in news[:questions]):
            return news
        ids = [mention for mention in ids if mention.key in bracketed]
    return [mention for mention in news if mention not in ids] or news


def _is_an_id(mention: Mention, text: Text) -> bool:
    return mention.kind == "code" or text.plain.endswith("#", 0, mention.start)


def _is_a_date(mention: Mention) -> bool:
    return mention.kind == "date" or bool(mention.kind == "number" and facts.YEAR.fullmatch(mention.text))


def _with_conclusion(found: Facts, samples: list[RecordedText], prompt: str) -> Facts:
    """An answer may show its working first. Its point is the sum in the sentence that takes up the question's words."""
    sums = [
        fact
        for fact in found.agreed
        if fact.kind == "number" and not any(fact.key in sample.seen for sample in samples)
    ]
    if any(fact.leads for fact in sums):
        return found
    asked = content_words([prompt])
    for sentence in reversed(facts.sentences(samples[0].text)):
        if 2 * len(asked & content_words([sentence])) < len(asked):
            continue
        if point := next((fact for fact in sums if Text(sentence).holds(fact.kind, fact.key)), None):
            others = (fact for fact in found.agreed if fact is not point)
            return replace(found, agreed=(replace(point, leads=True), *others))
    return found


def _last_resort(found: Facts, samples: list[RecordedText]) -> Facts:
    """The answer may be a value that changes between recordings, or one of the choices that the prompt offers."""
    firsts = [next(iter(facts.facts_in(sample)), None) for sample in samples]
    mentions = [
        mention for mention, sample in zip(firsts, samples, strict=True) if mention and mention.key in sample.seen
    ]
    if len(mentions) < len(samples) or len({one.kind for one in mentions}) > 1:
        return found
    first, slots = mentions[0], frozenset(mention.slot for mention in mentions)
    if len({mention.key for mention in mentions}) > 1:
        if first.kind == "name" or len(slots) > 1:
            return found
        reading = Fact(first.kind, first.key, first.text, leads=True, slots=slots, fresh="read")
        return replace(found, agreed=(reading, *found.agreed))
    chosen = facts.learn(samples, partial(facts.opening, at_least=0), skip=lambda mention: mention.key != first.key)
    return replace(found, agreed=chosen.agreed + tuple(fact for fact in found.agreed if fact.key != first.key))


def faults(expected: Answers, run: Run) -> Iterator[AnyFault]:
    text = with_its_verdict(Text(run.answer or ""), expected.claims)
    lacks = lacking(expected.facts, text, run.seen, run.made)
    if not text.plain.strip() and (expected.is_given or expected.facts.leading):
        yield NoAnswer()
    elif (lack := gravest(expected.facts, lacks)) and (lack.instead or not _is_a_terse_report(expected, text)):
        yield _fault_of(expected, lack, lacks)
    elif not expected.may_give_up and (first := _FIRST_SENTENCE.match(text.plain)) and _GIVES_UP.search(first[0]):
        yield GaveUp(first[0].strip())
    elif not expected.may_give_up and _has_a_write_that_missed(run) and (words := _TROUBLE.search(text.plain)):
        yield GaveUp(words[0])  # the write counts as made, but the user was told otherwise
    elif extra := additions.listed_too(expected.facts, text):
        yield ListsMore(extra.text) if extra.is_plain else MayListMore(extra.text)


def _has_a_write_that_missed(run: Run) -> bool:
    made = [(step.tool, step.targets) for step in run.steps if step.writes and step.status == "ok"]
    return any(step.writes and step.status == "miss" and (step.tool, step.targets) not in made for step in run.steps)


def _fault_of(expected: Answers, worst: Lack, lacks: list[Lack]) -> AnyFault:
    if worst.instead:
        return LacksFact(worst.fact.text, worst.instead)
    agreed = len(expected.facts.agreed)
    if expected.recordings == 1 and agreed >= FACTS_OF_A_LONG_ANSWER and 2 * len(lacks) <= agreed:
        return ThinAnswer(worst.fact.text)
    others = tuple(lack.fact.text for lack in lacks if lack.fact.leads and lack is not worst)
    return LacksFact(worst.fact.text, others=others)


def _is_a_terse_report(expected: Answers, text: Text) -> bool:
    """It says what was done, and so may leave out the details that the recordings added."""
    if expected.job is None or expected.facts.are_all_needed:
        return False
    return len(content_words([text.plain]) & content_words([expected.job.plain])) >= WORDS_OF_A_REPORT


def left_out(expected: Answers, run: Run) -> list[str]:
    """The agreed facts that the answer does without."""
    text = with_its_verdict(Text(run.answer or ""), expected.claims)
    return [lack.fact.text for lack in lacking(expected.facts, text, run.seen, run.made)]
