"""Secrets that are known by how they are written: issued tokens, private keys, and the passwords in addresses."""

import re
from collections.abc import Iterator

type Span = tuple[int, int]

# What each service starts its tokens with, as its own documentation gives it.
_PREFIXES = """
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- npm_ pypi- hf_ ntn_ secret_ lin_api_ dop_v1_ doo_v1_
    shpat_ shpss_ shpca_ shppa_ whsec_ xapp- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- sk_live_ sk_test_ rk_live_ rk_test_ sk-
    AIza GOCSPX- ya29. tvly- sbp_ sb_secret_ gsk_ xai- pplx- r8_ dckr_pat_ PMAK- ATATT dapi glsa_ glc_ hvs. hvb. pul-
    figd_ sntrys_ sntryu_ sq0atp- sq0csp- nvapi- lsv2_ pcsk_ tskey- pscale_tkn_ pscale_pw_ AGE-SECRET-KEY- dp.pt.
""".split()  # noqa: SIM905
_TOKEN = re.compile(
    rf"""(?:(?<![\w-])|(?<=\\[nt]))(?:
        (?:{"|".join(map(re.escape, _PREFIXES))})
        (?=[\w-]{{0,80}}?(?:\d[A-Za-z]|[a-z][A-Z]|[A-Z]\d|\d{{4}}))[\w-]{{16,}}+
      | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b
      | SG\.[\w-]{{16,}}+\.[\w-]{{16,}}+
      | eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*+
    )""",
    re.VERBOSE | re.ASCII,
)
_STARTS = re.compile("|".join(map(re.escape, [*_PREFIXES, "AKIA", "ASIA", "SG.", "eyJ"])))
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?:[^-]++|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?)"
)
# Each with a text that it must hold, which is far quicker to look for. The secret is the group.
_OTHERS = [
    ("PRIVATE KEY", re.compile(_PRIVATE_KEY)),
    ("earer ", re.compile(r"[Bb]earer (?=[\w.~+/-]{0,80}\d|[A-Za-z]{20})([\w.~+/-]{8,}+=*+)", re.ASCII)),
    ("hooks.slack", re.compile(r"hooks\.slack\.com/services/([\w/]++)")),
    ("/webhooks/", re.compile(r"discord(?:app)?\.com/api/webhooks/\d{1,30}/([\w-]++)")),
    ("://", re.compile(r"""://[^\s/:@"']{0,200}+:(?![$\[{<%]|\d{1,5}[/?#])([^\s"']{1,400})@(?=[\w\[/])""")),
    ("://", re.compile(r"://([\w-]{20,400}+)@")),
    ("@tcp(", re.compile(r"""(?<![\w.-])[\w.-]{1,100}+:(?![$\[])([^\s"']{1,200})@tcp\(""")),
    ("-u ", re.compile(r"""(?<!\S)-u ["']?[\w.@-]{1,100}+:(?![\d$]+\b|[$\[])([^\s"']++)""")),
    ("--user ", re.compile(r"""--user ["']?[\w.@-]{1,100}+:(?![\d$]+\b|[$\[])([^\s"']++)""")),
    ("mysql", re.compile(r"""\bmysql\w{0,6} [^\n]{0,200}?(?<= )-p([^\s"'$\[]{4,}+)""")),
]
_SHORTEST = 12


def spans(text: str) -> Iterator[Span]:
    if len(text) < _SHORTEST:
        return
    for sign, pattern in _OTHERS:
        if sign in text:
            yield from (found.span(1) for found in pattern.finditer(text))
    end = 0
    for start in _STARTS.finditer(text):
        if start.start() >= end and (match := _TOKEN.match(text, start.start())):
            end = match.end()
            yield match.span()
