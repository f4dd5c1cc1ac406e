"""What the names of tools and parameters are taken to mean. `drifter names` prints it, and the config overrides it.

A name is the weakest evidence that Drifter has, so every doubt falls on the careful side: a tool is a write unless its
name plainly reads, and an argument must match exactly unless its name plainly says that it is made up afresh.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from drifter.base.text import singular, word_set, words

type Risk = Literal["read", "write", "destructive", "unknown"]


class WordList(NamedTuple):
    meaning: str
    words: frozenset[str]


WORD_LISTS: list[WordList] = []


def _listed(meaning: str, text: str) -> frozenset[str]:
    WORD_LISTS.append(WordList(meaning, word_set(text)))
    return WORD_LISTS[-1].words


# In the name of a tool.
READING = _listed(
    "a tool reads",
    "get list read search find fetch show view describe lookup look retrieve count inspect browse peek stat grep "
    "preview explain compare check validate poll calculate",
)
READINGS = _listed("a tool with no verb reads", "status diff info detail snapshot screenshot tree history stat summary")
WRITING = _listed(
    "a tool writes",
    "create add write update set put post patch edit insert upsert append send save move rename copy upload commit "
    "push merge transfer pay charge refund book submit publish assign approve reject close reopen start stop restart "
    "cancel archive restore enable disable toggle click type fill press select navigate drag install deploy checkout "
    "init apply mark reply invite grant import sync schedule make register subscribe unsubscribe run execute exec "
    "evaluate eval trigger place change modify replace increment store reserve lock unlock",
)
DESTROYING = _listed(
    "a tool destroys",
    "delete remove drop destroy erase purge wipe truncate reset kill terminate revoke clear rm rollback uninstall "
    "prune overwrite unlink",
)
ALSO_NOUNS = _listed(
    "after a reading verb, the thing that is read",
    "update set post patch upload commit merge transfer charge refund book schedule run trigger place change store "
    "lock type reply invite grant import archive deploy checkout",
)
RUNNING_CODE = _listed(
    "a tool does whatever its argument says", "run execute exec evaluate eval shell bash command script sql query"
)
SCRATCH = _listed("a tool only takes the agent's notes", "think thinking sequentialthinking scratchpad")
COMPUTING = _listed(
    "a tool's text is the request itself",
    "type fill press search find ask chat translate generate summarize classify convert render encode",
)
COMPOSING = _listed("a tool makes something new, with a title", "create post send write draft compose open file new")
AMENDING = _listed(
    "a tool stores the text that it is given", "add append insert update edit save set put publish reply log store"
)
ADDING = _listed("a tool adds one thing among others", "create add insert send post")
CONCLUDING = _listed(
    "a tool acts on what was done before it",
    "commit submit publish confirm push deploy save apply close finish place pay undo reset start stop login charge "
    "export checkout merge switch",
)
WIDE = _listed("a tool acts on more than it names", "default primary active current select switch merge all checkout")
GESTURES = _listed("a tool works a page", "click type fill press select drag hover navigate scroll")
WAYFINDING = _listed("a tool only moves about in a page", "navigate hover scroll wait resize")
WAYS = _listed("a click only leads somewhere", "link tab menu breadcrumb")

# In the name of a parameter.
PROSE = _listed(
    "free text",
    "message msg note body comment summary reason memo remark observation explanation justification rationale "
    "feedback thought",
)
CONTENTS = _listed("free text, in a tool that stores text", "text content description caption detail")
TITLES = _listed("free text, in a tool that makes something new", "title subject headline")
REASONS = _listed("free text, even in a tool that destroys", "reason justification rationale")
EXACT = _listed(
    "never free text",
    "q search filter pattern regex prompt question ref amount price path file url uri selector old original find "
    "match label tag status state type to recipient address",
)
CODE = _listed("a program or a query", "query command cmd code script sql expression statement function")
IDENTIFIERS = _listed("an identifier", "id uuid number key name slug sku")
MOMENTS = _listed(
    "the present moment, if the recordings agree",
    "timestamp now created updated modified sent logged recorded occurred generated submitted ts",
)
NONCES = _listed("a value that is new for each write", "idempotency idempotent nonce dedupe")
TRACES = _listed("a value that only traces a call", "correlation trace")
POINTERS = _listed("an element of a page", "ref target selector uid")
PATHS = _listed("a path", "path file filename filepath dir directory folder cwd root")
PLACES = _listed("a path, if it is absolute", "source src destination dest dst target from to")
URLS = _listed("a URL", "url uri link href")

# In the key of a result.
VOLATILE = _listed(
    "a result's value that differs in every reply",
    "requestid traceid spanid correlationid took tookms elapsed elapsedms durationms latency latencyms responsetime "
    "executiontime querytime servertime",
)

_VERBS = READING | WRITING | DESTROYING
_JOINTS = frozenset(("and", "or", "then"))


def has(name: str, known: Iterable[str]) -> bool:
    """Whether any word of the name, in the singular or as it stands, is one of these."""
    return not _spellings(name).isdisjoint(known)


@lru_cache(maxsize=4096)
def _spellings(name: str) -> frozenset[str]:
    return frozenset(words(name)) | frozenset(map(singular, words(name)))


def last_word(name: str) -> str:
    parts = words(name)
    return singular(parts[-1]) if parts else ""


def is_scratch(tool: str) -> bool:
    return last_word(tool) in SCRATCH and _VERBS.isdisjoint(words(tool))


def runs_code(tool: str) -> bool:
    return not RUNNING_CODE.isdisjoint(words(tool))


@lru_cache(maxsize=4096)
def risk_of(tool: str) -> Risk:
    """The gravest verb decides, wherever it stands: `mailing_list_delete` destroys, and `search_replace` writes."""
    parts = words(tool)
    verbs = _verbs_in(parts)
    if not DESTROYING.isdisjoint(verbs):
        return "destructive"
    if not WRITING.isdisjoint(verbs) or parts[:2] in (("check", "in"), ("check", "out")):
        return "write"
    is_a_log = len(parts) > 1 and last_word(tool) == "log"
    if verbs or has(tool, READINGS) or is_a_log or is_scratch(tool):
        return "read"
    return "unknown"


def _verbs_in(parts: tuple[str, ...]) -> list[str]:
    """After a reading verb, a word may only describe what is read: `get_commit`, `get_reset_status`."""
    verbs = [word for word in parts if word in _VERBS]
    if not verbs or verbs[0] not in READING or not _JOINTS.isdisjoint(parts):
        return verbs
    last = parts[-1]
    if last in _VERBS and last not in ALSO_NOUNS:
        return [verbs[0], last]
    # `list` and `search` are nouns as well, so what follows may be the real verb: `list_remove_member`.
    if verbs[0] in ("list", "search", "view", "check"):
        return [verb for verb in verbs if verb not in ALSO_NOUNS]
    return verbs[:1]


def subjects(tool: str) -> frozenset[str]:
    """What a tool acts on. Files and folders are one subject."""
    nouns = {singular(word) for word in words(tool) if word not in _VERBS}
    if nouns & {"dir", "directory", "folder"}:
        nouns.add("file")
    return frozenset(nouns)
