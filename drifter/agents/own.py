"""An agent that is the user's own command."""

import json
from pathlib import Path

from drifter.agents.brief import Brief, Ended, Invocation, Settings, reported
from drifter.agents.output import tail
from drifter.base.errors import UsageError
from drifter.base.text import words


def invocation(settings: Settings, brief: Brief, scratch: Path) -> Invocation:
    first_url = next(iter(brief.urls.values()), "")
    command = list(settings.command)
    for mark, value in {"{task.id}": brief.task, "{url}": first_url, "{task.prompt}": brief.prompt}.items():
        command = [word.replace(mark, value) for word in command]
    env = {
        "DRIFTER_PROMPT": brief.prompt,
        "DRIFTER_TURNS": json.dumps(brief.turns),
        "DRIFTER_ANSWER_FILE": str(scratch / "answer"),
        "DRIFTER_REPORT_FILE": str(scratch / "report"),
    }
    if brief.date:
        env["DRIFTER_DATE"] = brief.date
    if brief.urls:
        env |= {f"{settings.env_var}_{'_'.join(words(name)).upper()}": url for name, url in brief.urls.items()}
        env |= {settings.env_var: first_url, "DRIFTER_SERVERS": json.dumps(brief.urls)}
    return Invocation([*command, *settings.args], env)


def read(scratch: Path, output: str | None) -> Ended:
    """`output` is None where the agent's stdout carried MCP."""
    try:
        run = reported(json.loads(tail(scratch / "report") or "{}"))
    except ValueError:
        raise UsageError("The agent's DRIFTER_REPORT_FILE is not JSON. Write one JSON object to it.") from None
    run.answer = tail(scratch / "answer") or run.answer or output
    return Ended(run)
