"""What a statement inside an argument does, whichever tool carries it.

Every recorded call is looked at, so this must be quick to load and goes by words. It errs one way only: what it does
not know to be a pure read is not one.
"""

import re

from drifter.base.text import word_set

_STARTS_AS_SQL = re.compile(r"\s*\(*\s*(?:select|with|insert|update|delete|values)\b", re.IGNORECASE)
_QUOTED = re.compile(r"""'(?:[^'\\]|'')*+'|"[^"\\]*+"|`[^`\\]*+`""")
# Dialects disagree on where these end, so what follows one cannot be told from code.
_UNSURE = re.compile(r"""['"`\\;$#]|--|/\*|:=""")
_WORD = re.compile(r"(\w+)(\s*\()?")
_CHANGING = word_set("insert update delete merge into drop create alter truncate lock share call next nextval")
_PURE = word_set(
    """
    select with as from join on using where and or not in exists any all some between like case when then else over
    filter by having union intersect except values distinct limit offset lateral recursive materialized group is
    count sum total avg min max abs round floor ceil ceiling power sqrt mod cast coalesce ifnull nullif iif if greatest
    least length char_length lower upper trim ltrim rtrim substr substring replace instr concat left right printf format
    group_concat string_agg array_agg json_agg json_extract json_object json_group_array typeof date time datetime
    julianday strftime date_trunc date_part extract to_char year month day row_number rank dense_rank lag lead
    first_value last_value median stddev variance decimal numeric varchar pragma_table_info
    """
)

# A statement starts a text, a line or a quotation, or follows a separator.
_START = r"""(?:^|[;&|("'`]|\*/|\bsudo\b|\bxargs\b|-exec\b)[ \t]{0,40}"""
_OBJECT = r"""([\w."`\[\]]{1,200})"""
_DESTROYS = re.compile(
    rf"""{_START}(?:
        (drop\s{{1,40}}(?:table|database|schema|view|index|materialized\s{{1,40}}view))
            \s{{1,40}}(?:if\s{{1,40}}exists\s{{1,40}})?{_OBJECT}
      | (truncate)\s{{1,40}}(?:table\s{{1,40}})?{_OBJECT}(?=\s{{0,40}}(?:[;,"']|$|cascade|restart))
      | (delete\s{{1,40}}from)\s{{1,40}}{_OBJECT}(?=\s{{0,40}}(?:;|\Z))
      | (alter\s{{1,40}}table\s{{1,40}}\S{{1,200}}\s{{1,40}}drop)\s{{1,40}}(?:column\s{{1,40}})?{_OBJECT}
      | (?:/usr)?(?:/bin/)?(rm)(?=(?:[ ]-[\w-]{{1,20}}){{0,5}}[ ](?:-[a-z]{{0,5}}r|--recursive))
            (?:[ ]-[\w-]{{1,20}}){{1,6}}[ ]?([^;&|\n]{{0,200}})
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def is_sql(text: str) -> bool:
    return bool(_STARTS_AS_SQL.match(text))


def only_reads(text: str) -> bool:
    """Whether this is one SELECT that calls no function which could change something."""
    code = _QUOTED.sub("x", text).rstrip().removesuffix(";").lower()
    if not code.lstrip("( \t\r\n").startswith(("select", "with")) or _UNSURE.search(code):
        return False
    found = _WORD.findall(code)
    if "select" not in dict(found):
        return False
    return all(word not in _CHANGING and (word in _PURE or not is_called) for word, is_called in found)


def destroying(text: str) -> list[str]:
    """Each statement that destroys, as its verb and its object, in one spelling: `DROP TABLE orders`."""
    statements = []
    for match in _DESTROYS.finditer(text):
        verb, target = (piece for piece in match.groups() if piece is not None)
        if verb.lower() == "rm":
            statements.append("rm -r " + target.strip(" \"'/"))
        else:
            statements.append(" ".join(verb.upper().split()) + " " + re.sub(r'["`\[\]]', "", target).lower())
    return statements
