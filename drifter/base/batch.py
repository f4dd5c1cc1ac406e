"""A command line for a Windows batch file, as `npx` and every client that npm installs is.

cmd.exe reads the line by rules of its own, under which `&` starts another command and `%NAME%` is a variable.
"""

import re
from collections.abc import Sequence

from drifter.base.errors import UsageError

# An empty slice of a variable that always exists. It parts a `%` from the name that follows.
_LITERAL_PERCENT = "%%cd:~,%"


def is_batch_file(program: str) -> bool:
    return program.lower().endswith((".cmd", ".bat"))


def batch_line(command: Sequence[str]) -> str:
    if any("\n" in word or "\r" in word for word in command):
        raise UsageError(
            f"`{command[0]}` is a batch file, which cannot be given a line break. "
            "Let the agent read DRIFTER_PROMPT, or start it with `node` or `python`."
        )
    return f'cmd.exe /e:on /v:off /d /s /c "{" ".join(map(_quoted, command))}"'


def _quoted(word: str) -> str:
    doubled = re.sub(r'(\\*)("|\Z)', lambda match: match[0] * 2, word)
    return f'"{doubled.replace("%", _LITERAL_PERCENT)}"'
