"""Finding what looks like personal data in recorded calls."""

import re

# Each starts with what it must hold, and only then looks back, which is what makes a long text quick to search.
_PATTERNS = {
    "e-mail address": r"@(?<=\w@)(?!example\.)[\w-]{1,63}(?:\.[A-Za-z]{2,20})+",
    "phone number": r"[+(](?<![\w+].)(?:(?<=\+)\d{1,3}(?: \d)?(?:[ .-]?\d{2,4}){3,5}|\d{3}\) ?\d{3}-\d{4})(?!\d)",
    "card number": r"[3-6](?<![\w.-].)(?:\d{3}(?:[ -]?\d{4}){3}|[47]\d{13})(?![\w-])",
    "social security number": r"-(?<=\b\d{3}-)\d\d-\d{4}(?![\w-])",
    "bank account": r"[A-Z](?<!\w.)[A-Z]\d\d(?: ?[A-Z0-9]{4}){3,7}\b",
}
_LABELLED = {
    **dict.fromkeys(("first name", "last name", "full name", "surname", "patient", "customer name"), "name"),
    **dict.fromkeys(("dob", "date of birth", "birthday", "birthdate"), "date of birth"),
    **dict.fromkeys(("address", "street", "postcode"), "address"),
    **dict.fromkeys(("ssn", "passport", "tax id"), "identity number"),
    **dict.fromkeys(("diagnosis", "medication", "allergies"), "medical detail"),
    **dict.fromkeys(("phone", "mobile"), "phone number"),
    "salary": "salary",
}
_LABEL = re.compile(
    rf"""(?<![\w])({"|".join(_LABELLED).replace(" ", "[ _]")})["']?: ?["']?([^"',\n}}]{{2,80}})""", re.IGNORECASE
)
_LEAD = re.compile(r"(?:(?![nt]\\)[\w.+-])*")


def personal_data(text: str) -> set[tuple[str, str]]:
    """Each distinct value, with its kind. It is only a guide to the eye: no pattern knows a name when it sees one."""
    found = {(kind, _whole(match)) for kind, pattern in _PATTERNS.items() for match in re.finditer(pattern, text)}
    return found | {(_LABELLED[label[1].lower().replace("_", " ")], label[2]) for label in _LABEL.finditer(text)}


def _whole(match: re.Match[str]) -> str:
    """With the part before the `@` or the first hyphen, which is read backwards up to an escaped line break."""
    before = match.string[max(0, match.start() - 64) : match.start()] if match[0][0] in "@-" else ""
    lead: str = _LEAD.findall(before[::-1])[0]
    return lead[::-1] + match[0]
