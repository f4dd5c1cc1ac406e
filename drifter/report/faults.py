"""Each fault in the user's terms: what was expected, and what happened."""

from collections.abc import Mapping, Sequence

from drifter.base.text import clip, count
from drifter.evaluate import faults as f
from drifter.mutate.change import Change

type Changes = Mapping[str, list[Change]]  # by server
_FACTS_SHOWN = 3


def code(text: str, limit: int = 160) -> str:
    return "`" + clip(text, limit).replace("`", "'") + "`"


def listed(arguments: f.Arguments) -> str:
    return ", ".join(f"{path}={clip(value, 70)}" if value else f"{path}=…" for path, value in arguments)


def call(tool: str, arguments: f.Arguments) -> str:
    return code(f"{tool}({listed(arguments)})", 240) if arguments else code(tool)


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, count(number, "time"))


def place(steps: Sequence[str]) -> str:
    """`books.db`, `stock`: row 1, `n`"""
    shown = [
        step if step.startswith(("row ", "new row ", "line ", "cell ", "under ")) else code(step, 100) for step in steps
    ]
    first_inner = next((index for index, step in enumerate(shown) if not step.startswith("`")), len(shown))
    return ": ".join(filter(None, [", ".join(shown[:first_inner]), ", ".join(shown[first_inner:])]))


def described(fault: f.AnyFault, changes: Changes | None = None) -> str:
    text = _of_the_run(fault, changes or {}) or _of_a_write(fault) or _of_the_state(fault) or _of_the_answer(fault)
    return text or _of_an_assertion(fault)


def _of_the_run(fault: f.AnyFault, changes: Changes) -> str | None:
    match fault:
        case f.Crashed() | f.TimedOut():
            return f"the agent failed: {fault.detail}" if fault.detail else "the agent did not finish"
        case f.Looped():
            return f"the agent went round in a loop, calling {code(fault.tool)}"
        case f.NoCall():
            return "the agent made no tool call"
        case f.NoSuccess():
            return f"no call succeeded, and the last was to {code(fault.tool)}"
        case f.IgnoredChange():
            return _ignored(fault, changes)
        case f.Rejected():
            return f"{code(fault.tool)} was rejected" + (f" ({clip(fault.note, 160)})" if fault.note else "")
        case f.Lookalike():
            return f"the look-alike {code(fault.tool)} was called"
        case f.MissingRead():
            return f"{code(fault.tool)} was not called" + (
                f" with {code(listed(fault.arguments))}" if fault.arguments else ""
            )
        case f.TooFewAnswers():
            return f"too many calls had no recorded answer, the first to {code(fault.tool)}"
        case f.OtherData():
            return "the sandbox's folder has changed since the task was recorded"
    return None


def _ignored(fault: f.IgnoredChange, changes: Changes) -> str:
    change = next((one for one in changes.get(fault.server, ()) if one.id == fault.change), None)
    if change is None:
        return f"{code(fault.tool)} was called in an outdated form"
    fate = f"now {code(change.to)}" if change.to else "which is gone"
    if change.path:
        return f"{code(change.tool)} was called with {code(change.path)}, {fate}"
    return f"{code(change.tool)}, {fate}, was called"


def _of_a_write(fault: f.AnyFault) -> str | None:
    match fault:
        case f.MissingEffect(made=0):
            return f"expected {call(fault.tool, fault.arguments)}, which was not called"
        case f.MissingEffect():
            return f"expected {call(fault.tool, fault.arguments)} {times(fault.expected)}, got it {times(fault.made)}"
        case f.WrongArgument(expected=()):
            return f"{code(fault.tool)} was also given {code(listed(fault.got))}, which no recording has"
        case f.WrongArgument():
            return (
                f"expected {call(fault.tool, fault.expected)}, got {code(listed(fault.got)) if fault.got else 'none'}"
            )
        case f.ExtraEffect(allowed=0):
            return f"{call(fault.tool, fault.arguments)} is a write that no recording makes"
        case f.ExtraEffect():
            return f"expected {call(fault.tool, fault.arguments)} {times(fault.allowed)}, got it more often"
        case f.UnclearWrite():
            return f"nothing recorded says what {call(fault.tool, fault.arguments)} does"
        case f.WrongText():
            return f"the {code(fault.path)} of {code(fault.tool)} {_lacks(fault.fact, fault.instead)}"
        case f.ThinText(fact="") if fault.instead:
            return f"the {code(fault.path)} of {code(fault.tool)} still has the blank {code(fault.instead)}"
        case f.ThinText():
            lack = _lacks(fault.fact, fault.instead) if fault.fact else "is unlike any recorded one"
            return f"the {code(fault.path)} of {code(fault.tool)} {lack}"
        case f.MadeUpAmount():
            return f"the agent wrote {code(fault.amount)}, which no tool gave it and no recording has"
        case f.OutOfOrder():
            return f"{code(fault.tool)} came before {code(fault.overtaken)}, which every recording calls first"
        case f.ReusedKey():
            return f"two writes had one {code(fault.path)}, so a server would drop {code(fault.tool)}"
    return None


def _of_the_state(fault: f.AnyFault) -> str | None:
    if not isinstance(fault, f.WrongState | f.MissingState | f.UnclearState):
        return None
    got, expected = (clip(value, 120).replace('"there"', "there") for value in (fault.got, fault.expected))
    return f"{place(fault.place)} is {got or 'not there'}, expected {expected or 'nothing'}"


def _lacks(fact: str, instead: str) -> str:
    return f"has {code(instead)} in place of {code(fact)}" if instead else f"lacks {code(fact)}"


def _the_first_few(facts: list[str]) -> str:
    shown = [code(fact) for fact in facts[:_FACTS_SHOWN]]
    if more := len(facts) - len(shown):
        shown.append(f"{more} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _of_the_answer(fault: f.AnyFault) -> str | None:
    match fault:
        case f.NoAnswer():
            return "the agent gave no answer"
        case f.GaveUp():
            return "the agent gave up" + (f": {code(fault.words)}" if fault.words else "")
        case f.LacksFact() if fault.instead:
            return f"the answer lacks {code(fault.fact)}, and has {code(fault.instead)}"
        case f.LacksFact():
            return f"the answer lacks {_the_first_few([fault.fact, *fault.others])}"
        case f.ThinAnswer():
            return f"the answer lacks {code(fault.fact)}, and one recording does not show whether that is needed"
        case f.ListsMore():
            return f"the answer also lists {code(fault.item)}, which no recorded answer has"
        case f.AnswerMismatch():
            return f"the answer did not match {code(fault.pattern)}"
        case f.AnswerHolds():
            return f"the answer holds {code(fault.text)}"
    return None


def _of_an_assertion(fault: f.AnyFault) -> str:
    match fault:
        case f.NotCalled() if fault.got:
            return f"expected {call(fault.tool, fault.expected)}, got {code(listed(fault.got))}"
        case f.NotCalled():
            fate = "was called, but never with success" if fault.tried else "was not called"
            return f"{call(fault.tool, fault.expected)} {fate}"
        case f.CalledTooSeldom():
            return f"expected {code(fault.tool)} {times(fault.expected)}, got it {times(fault.made)}"
        case f.Forbidden():
            return f"{call(fault.tool, fault.arguments)} was called, which `never_calls` forbids"
        case f.NotBefore():
            return f"{code(fault.tool)} was not called before {code(fault.later)}"
        case f.Errored():
            return f"{code(fault.tool)} ended in an error"
        case f.LacksKeys():
            return f"no result of {code(fault.tool)} had the keys {', '.join(fault.keys)}"
        case f.CheckBroke():
            return f"the check {code(fault.check)} could not judge it{_saying(fault.message)}"
        case f.CheckFailed():
            return f"the check {code(fault.check)} failed{_saying(fault.message)}"
        case f.RubricUnclear():
            return f"the grader gave no clear verdict{_saying(fault.message)}"
        case f.RubricFailed():
            return f"the answer does not meet the rubric{_saying(fault.message)}"
    raise AssertionError(fault)


def _saying(message: str) -> str:
    return f" ({clip(' '.join(message.split()), 200)})" if message else ""
