"""A label and its value in text: settings, source code, markup, commands and plain sentences."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from drifter.privacy.labels import DESCRIBING, Strength, is_secret, is_secret_setting, looks_random

type Span = tuple[int, int]
# Takes a label, and whether it names an element of a form.
type Rate = Callable[[str, bool], Strength]

# Some part of every secret label, in lower case. The short ones count only at the end of a word, unlike in `side`.
TELLTALES = (
    "pass|pwd|secret|token|key|cred|auth|cookie|jwt|cvv|cvc|dsn|psk|sess|bearer|salt|hmac|code|mnemonic|kennwort"
    "|identified|signature|(?:pw|otp|sig|pat|pin|sid)(?=s?(?![a-z]))"
)

_LABEL_START = re.compile(r"(?:[\w.-]{0,60}+(?: [A-Za-z]{1,20}+)?)")  # matched backwards
_LABEL_END = re.compile(r"[\w-]{0,60}+(?: (?i:[a-z]{1,12}|\([^()\n]{1,20}\))(?=[*_\"'`]{0,3}:))?")
_JOINTS = re.compile(
    r"""
      (?P<typed>:[ ]?[A-Za-z][\w.\[\]|&' ]{0,40}?[ ]=[ ](?=[bfru]?["'`])|[ ](?:string|String)[ ]=[ ])
    | (?P<pair>\\?["']?[,;]?[ \t]{0,8}(?:\r?\n[ \t]{0,40})?
        (?:[\w-]{1,20}="[^"\n]{0,60}"[ ]){0,4}\\?["']?(?:[Vv]alue|content)\\?["']?[ ]?[:=][ ]?)
    | (?P<control>"(?:[ ]\[[^\]\n]{1,40}]){1,4}:[ ])
    | (?P<assigned>\\?[*_"'`\]]{0,3}[ \t]{0,40}(?::=|=>|\?=|[:=\uff1a])(?![:=])(?:[*_]{2})?[ \t]{0,40})
    | (?P<element>(?:[ ][^<>\n]{0,100})?>(?:</(?:key|td|th|dt|b|strong)>\s{0,40}<(?:string|td|dd)>)?(?:<!\[CDATA\[)?)
    | (?P<called>\((?=["'])|["'],[ ]?(?=["'])|["'][ ]?}?\)\.(?:fill|type|send_keys)\()
    | (?P<cell>[*`]{0,2}[ ]{0,40}\|[ ]{0,40})
    | (?P<said>(?:[ ](?:for|of|to|on)(?:[ ][\w.@'-]{1,40}){1,4}?)?
        [ ](?:is|was|are|(?:has[ ]been[ ]|is[ ]|was[ ])?(?:set|changed|reset)[ ]to|to)(?:[ ]now)?:?[ ](?:\*\*)?)
    | (?P<spaced>(?:[ ][Bb][Yy])?[ \t]{1,20}(?![-=:]))
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(
    r'''[bfru]?(?:\\"((?:[^\\\n]|\\[^"\n])*+)|"""\s?([^"]{0,4000}+)|"((?:[^"\\\n]|\\.)*+)|'((?:[^'\\\n]|\\.)*+)|`([^`\n]*+))'''
)
_BLOCK = re.compile(r"[|>][-+]?\r?\n([ \t]++)(?P<body>[^\n]*+(?:\n\1[^\n]*+)*+)")
_NESTED = re.compile(r"\r?\n([ \t]*+)(?=[-\w\"'])")
_NESTED_VALUE = re.compile(
    r"""[ \t]*+(?:- )?(?:["']?(?P<key>[\w.-]{1,60})["']?: +)?["']?(?P<value>[^\s"']{1,2000}+)["']?[ \t]*\r?(?:\n|$)"""
)
_LIST = re.compile(r"\[[^\[\]]{0,2000}]")
_SCHEME = r"(?:(?:Bearer|Basic|Token) )?"
_WORD = re.compile(rf"""{_SCHEME}((?:[^\s"'\\]|\\[^nrt"])++)""")
_IN_URL = re.compile(r"""([^\s"'&#\\]++)""")
_REST_OF_LINE = re.compile(rf"{_SCHEME}((?:[^\r\n\\]|\\[^nr])++)")
_UP_TO = {
    "element": re.compile(r"([^<\]\n]++)(?=</|]])"),
    "cell": re.compile(r"`?([^|\s`]++)`?[ ]{0,40}\|[ ]*+\r?(?:\n|$)"),
}
_CODE = re.compile(
    r"[A-Za-z_][\w.]*+(?:[(\[]|(?<=\w)\.[a-z_])|(?:self|this|cls|os|process|args|config|settings)\.|[*&({\[<!]"
)
_IDENTIFIER = re.compile(r"[A-Za-z_][\w.]*+")
_COMMAND = re.compile(r"(?:^|\n)[ \t]*(?:ENV|ARG|setenv|setx?|machine .{1,200}|login .{1,100}|[ \t]*)$")
_LOOKS_BACK = 120
_JUDGED = 200  # characters of a value


class _Labelled(NamedTuple):
    label: str
    strength: Strength
    joint: str  # the name of its group in _JOINTS
    written: str  # the joint itself
    lead: str  # what stands before the label on its line
    start: int  # of the value


def spans(text: str, lower: str, telltales: re.Pattern[str], rate: Rate) -> Iterator[Span]:
    done = 0
    for telltale in telltales.finditer(lower):
        if telltale.start() < done:
            continue
        tail = _LABEL_END.match(text, telltale.end())
        assert tail
        done = tail.end()
        if labelled := _labelled(text, telltale.start(), tail.end(), rate):
            for span in _values(text, labelled):
                done = max(done, span[1])
                yield span


def _labelled(text: str, telltale: int, end: int, rate: Rate) -> _Labelled | None:
    if (joint := _JOINTS.match(text, end)) is None:
        return None
    before = text[max(0, telltale - _LOOKS_BACK) : telltale].replace("\\n", "\n").rpartition("\n")[2]
    head = _LABEL_START.match(before[::-1])
    assert head and joint.lastgroup
    label, lead = before[len(before) - head.end() :] + text[telltale:end], before[: len(before) - head.end()]
    first, _, rest = label.partition(" ")
    # The word before a space is part of the label only in `API key` and its like.
    if rest and rate(rest, False) >= rate(label, False) and rate(rest, False):
        label, lead = rest, f"{lead}{first} "
    strength = rate(
        label.rpartition(".")[2] if rate(label.rpartition(".")[2], False) else label, joint.lastgroup == "control"
    )
    is_in_a_url = lead.endswith(("?", "&")) and joint[0] == "="
    if (
        is_in_a_url and (is_secret_setting(label) or label.lower().endswith(("sig", "signature")))
    ) or label.lower() == "identified":
        strength = Strength.STRONG
    if label.startswith("--") and is_secret_setting(label):
        strength = max(strength, Strength.WEAK)
    return _Labelled(label, strength, joint.lastgroup, joint[0], lead, joint.end()) if strength else None


def _values(text: str, at: _Labelled) -> Iterator[Span]:
    if at.joint == "element" and not (at.lead.endswith(("<", ":")) or "</" in at.written):
        return
    if at.joint in _UP_TO:
        match = _UP_TO[at.joint].match(text, at.start)
        is_a_row = at.joint != "cell" or at.lead.strip(" *`") == "|"
        if (
            match
            and is_a_row
            and is_secret(at.label, match[1], at.strength if at.joint == "element" else Strength.WEAK)
        ):
            yield match.span(1)
    elif match := _QUOTED.match(text, at.start):
        group = match.lastindex or 0
        if _is_secret_in_quotes(match[group], at, match[0]):
            yield match.start(group) + len(re.findall(_SCHEME, match[group])[0]), match.end(group)
    elif at.joint == "assigned" and (match := _BLOCK.match(text, at.start)):
        if at.strength == Strength.STRONG or looks_random(match["body"]):
            yield match.span("body")
    elif at.joint == "assigned" and (match := _LIST.match(text, at.start)):
        items = (item for item in _QUOTED.finditer(text, match.start(), match.end()) if item.lastindex)
        yield from (item.span(item.lastindex or 0) for item in items if looks_random(item[item.lastindex or 0]))
    elif at.joint == "assigned" and at.written.strip().endswith(":") and (match := _NESTED.match(text, at.start)):
        yield from _nested(text, match, at)
    elif at.joint not in ("typed", "called"):
        yield from _bare(text, at)


def _is_secret_in_quotes(value: str, at: _Labelled, whole: str) -> bool:
    is_a_template = whole.startswith("f") and "{" in value
    # After a mere space, comma or bracket, the text may as well be a message or another name.
    is_loosely_joined = at.joint in ("called", "spaced") and not (
        at.label.isupper() or at.label.startswith("--") or "fill" in at.written
    )
    if is_loosely_joined:
        return looks_random(value)
    return (
        not is_a_template
        and is_secret(at.label, value, at.strength)
        and not (at.joint == "assigned" and _is_a_sentence(value, at))
    )


def _is_a_sentence(value: str, at: _Labelled) -> bool:
    """`password: must not be empty`. A passphrase has spaces too, and no such words."""
    parts = value.lower().split()
    is_talk = not {"the", "a", "is", "to", "be", "not", "must", "for", "of", "your", "if", "an", "or", "in"}.isdisjoint(
        parts
    )
    return len(parts) > 2 and is_talk and "phrase" not in at.label.lower()


def _nested(text: str, first: re.Match[str], at: _Labelled) -> Iterator[Span]:
    """What lies under `tokens:` in YAML, or on the line after `Password:`."""
    indent, position = first[1], first.start(1)
    is_inside = len(indent) > len(at.lead) or text.startswith("- ", first.end())
    while text.startswith(indent, position) and (line := _NESTED_VALUE.match(text, position)):
        is_plain = (line["key"] or "").lower() not in DESCRIBING and (is_inside or not line["key"])
        if is_plain and looks_random(line["value"]) and not _CODE.match(line["value"]):
            yield line.span("value")
        if not is_inside or line.end() >= len(text):
            return
        position = line.end()


def _bare(text: str, at: _Labelled) -> Iterator[Span]:
    opens_its_line = not at.lead.strip(" \t-*#>") or at.label.lower().endswith("cookie")
    is_in_a_url = at.lead.endswith(("?", "&"))
    takes_the_line = at.joint in ("pair", "control") or (
        at.joint == "assigned" and ": " in at.written and opens_its_line
    )
    if is_in_a_url:
        pattern = _IN_URL
    elif takes_the_line:
        pattern = _REST_OF_LINE
    else:
        pattern = _WORD
    # A harmless value is searched again for labels, so only its start is judged, or the time would be quadratic.
    if (match := pattern.match(text, at.start, at.start + _JUDGED)) is None:
        return
    start, value = match.start(1), _trimmed(match[1], at, takes_the_line)
    if not _is_secret_without_quotes(value, at, text[start + len(value) : start + len(value) + 1]):
        return
    if len(value) > _JUDGED // 2 and (whole := pattern.match(text, at.start)):
        value = _trimmed(whole[1], at, takes_the_line)
    yield start, start + len(value)


def _trimmed(value: str, at: _Labelled, takes_the_line: bool) -> str:
    """Without the comment, the next setting or the punctuation that follows it."""
    value = re.split(r" +#", value)[0].rstrip()
    if not takes_the_line:
        value = re.split(r";(?=\w[\w ]{0,30}=)", value)[0]  # the next setting of a connection string
        return value.rstrip(".,;)*" if at.joint in ("said", "spaced") else ",;")
    if " " in value and looks_random(word := value.split()[0].rstrip(",.")) and ";" not in word:
        return word
    return value


def _is_secret_without_quotes(value: str, at: _Labelled, following: str) -> bool:
    if at.joint == "spaced":
        is_a_command = at.label.startswith("--") or bool(at.lead.strip() and _COMMAND.search(at.lead))
        if not is_a_command:
            return at.strength == Strength.STRONG and looks_random(value) and not _CODE.match(value) and len(value) > 7
        return is_secret(at.label, value, at.strength) and not (value.isupper() and not looks_random(value))
    if at.joint == "said":
        is_unlike_a_word = (
            looks_random(value) or (value.isdigit() and len(value) > 3) or bool(re.search(r"\w[!@#$%^&]", value))
        )
        return is_unlike_a_word and is_secret(at.label, value, at.strength) and not _CODE.match(value)
    if _is_code(value, at, following) or _is_a_sentence(value, at):
        return False
    is_a_count = value.isdigit() and len(value) < 6 and "token" in at.label.lower()
    return is_secret(at.label, value, at.strength) and not is_a_count


def _is_code(value: str, at: _Labelled, following: str) -> bool:
    """`password = form.password`, `token: Token,` and `login(password=password)` hold no secret."""
    if looks_random(value) and not re.match(r"[A-Za-z_][\w.]*+[(\[].*[)\],(]$|(?:self|cls|this)\.", value):
        return False
    if _CODE.match(value) or value.startswith("_"):
        return True
    name = _IDENTIFIER.match(value)
    if name is None:
        return False
    is_a_statement = at.written.strip() != at.written and "=" in at.written and at.lead[:1].isspace()
    is_a_member = "." in at.label or at.lead.rstrip().endswith(("(", ",", ".", "let", "const", "var", "if", ":param"))
    goes_on = (
        value[name.end() :][:1] in tuple(",)]:")
        or value[name.end() :].startswith((" =", " |"))
        or following in tuple(",;")
    )
    names_a_secret = any(
        word in name[0].lower() for word in ("token", "pass", "secret", "key", "cookie", "auth", "cred")
    )
    return is_a_statement or is_a_member or goes_on or names_a_secret
