"""`history judge`: a synopsis of each session, written by a model.

A session goes only to the client that it came from, on the user's own login, redacted, and with no tools. The ledger
has every request with its usage. A session is judged again only when it has grown, and then only its new turns.
"""

import time
from collections.abc import Iterator
from statistics import StatisticsError, fmean, linear_regression
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drifter.agents.brief import Brief, Places
from drifter.agents.launch import check_program, launch
from drifter.base.halt import Halt
from drifter.base.scratch import scratch_folder
from drifter.base.text import clip
from drifter.config.model import Agent
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.figures.sheet import Sheet
from drifter.history.quotes import own_redactor
from drifter.history.rows import goes_by, short
from drifter.history.store import Store
from drifter.history.text.index import SYNOPSIS, TextIndex, stamps
from drifter.history.text.synopsis import Synopsis, request, synopsis_in
from drifter.history.transcripts.turns import Turn, knowing, read_turns

_SMALL_MODELS = {"claude-code": "haiku"}
_TIMEOUT = 300
_LEAST_REQUESTS = 3  # in the ledger, for an estimate to go by them
# Until then: a client's own instructions, tokens for each character, and a usual reply.
_FIXED_INPUT, _INPUT_A_CHARACTER, _OUTPUT = 5000, 0.27, 900


class Pending(NamedTuple):
    session: str
    stamp: str
    turns: int
    first: Turn
    request: str


class Estimate(Struct):
    sessions: int
    characters: int
    input_tokens: int
    output_tokens: int
    clients: list[str]
    past_requests: int  # that it goes by


class Summarised(Struct):
    session: str
    synopsis: Synopsis | None
    problem: str = ""


def pending(index: TextIndex, store: Store, selection: Selection, most: int) -> list[Pending]:
    """The newest sessions that have turns which no synopsis covers."""
    query = f"SELECT session FROM responses WHERE {WITHIN} AND instr(project, :project) AND instr(project, :own) != 1"
    sessions = store.rows(f"{query} GROUP BY 1 ORDER BY max(time) DESC", own=str(store.folder), **selection.values)
    known = {row[0]: row[1:] for row in index.rows("SELECT session, turns, stamp, synopsis FROM synopses")}
    current, waiting = stamps(store), list[Pending]()
    for (session,) in sessions:
        covered, stamp, earlier = known.get(session, (0, "", None))
        if len(waiting) == most:
            break
        if not goes_by(session, selection.session) or stamp == current.get(session):
            continue
        if turns := read_turns(store.paths_of(session)):
            since = max(0, covered - 1)  # the last that it covers may have gone on
            before = msgspec.json.decode(earlier, type=Synopsis) if earlier else None
            asked = request(turns[since:], before, knowing(turns, own_redactor()))
            waiting.append(Pending(session, current[session], len(turns), turns[0], asked))
    return waiting


def estimate(index: TextIndex, jobs: list[Pending]) -> Estimate:
    clients = sorted({job.first.client for job in jobs})
    found = Estimate(len(jobs), sum(len(job.request) for job in jobs), 0, 0, clients, 0)
    for client in clients:
        query = "SELECT characters, input, output FROM ledger WHERE client = :client AND input > 0"
        past = index.rows(query, client=client)
        fixed, a_character, output = _rates(past)
        found.past_requests += len(past) if len(past) >= _LEAST_REQUESTS else 0
        for job in jobs:
            if job.first.client == client:
                found.input_tokens += round(max(0, fixed + a_character * len(job.request)))
                found.output_tokens += round(output)
    return found


def _rates(past: list[tuple[int, int, int]]) -> tuple[float, float, float]:
    if len(past) < _LEAST_REQUESTS:
        return _FIXED_INPUT, _INPUT_A_CHARACTER, _OUTPUT
    characters, inputs, outputs = zip(*past, strict=True)
    try:
        slope, fixed = linear_regression(characters, inputs)
    except StatisticsError:  # they were all of one size
        slope, fixed = _INPUT_A_CHARACTER, fmean(inputs) - _INPUT_A_CHARACTER * characters[0]
    return fixed, slope, fmean(outputs)


def judge(index: TextIndex, jobs: list[Pending], model: str | None) -> Iterator[Summarised]:
    """It stops at a client that cannot be reached, since the rest would fail alike."""
    halt = Halt()
    with scratch_folder() as scratch:
        (nowhere := scratch / "empty").mkdir()  # so that no project's instructions are loaded
        for job in jobs:
            client = job.first.client
            agent = msgspec.convert({"preset": client, "model": model or _SMALL_MODELS.get(client, "")}, Agent)
            check_program(agent, nowhere)
            brief = Brief("judge", job.request, nowhere, _TIMEOUT)
            run = launch(agent, {}, brief, None, halt, Places(scratch, index.folder)).run
            judged = (
                _read(job, run.answer or "")
                if run.ending == "finished"
                else Summarised(short(job.session), None, run.detail)
            )
            usage = run.usage.model, len(job.request), run.usage.input_tokens, run.usage.output_tokens, run.usage.cost
            with index.writing():
                entry = time.time(), job.session, client, *usage, judged.problem
                index.db.execute("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", entry)
                if judged.synopsis:
                    _keep(index, job, judged.synopsis)
            yield judged
            if run.ending == "outage":
                return


def _read(job: Pending, reply: str) -> Summarised:
    reply = own_redactor().text(reply)
    try:
        return Summarised(short(job.session), synopsis_in(reply))
    except ValueError:
        return Summarised(short(job.session), None, f"the reply is no synopsis: {clip(reply)}")


def _keep(index: TextIndex, job: Pending, synopsis: Synopsis) -> None:
    row = job.session, job.turns, job.stamp, msgspec.json.encode(synopsis).decode()
    index.db.execute("REPLACE INTO synopses VALUES (?, ?, ?, ?)", row)
    name, findings = SYNOPSIS + job.session, "\n".join(finding.text for finding in synopsis.findings)
    index.drop("id = :name", name=name)
    index.add(replace(job.first, id=name, prompt=synopsis.goal, closing=findings), job.session, "")


def findings(index: TextIndex, selection: Selection, most: int) -> list[Sheet]:
    """What the synopses say, across sessions, newest first."""
    query = f"""SELECT session, date(time, 'unixepoch') AS day, synopsis FROM synopses JOIN turns USING (session)
        WHERE id = '{SYNOPSIS}' || session AND {WITHIN} AND instr(project, :project) ORDER BY time DESC"""
    goals, kinds = Sheet("Sessions", ["session", "day", "outcome", "goal"], []), dict[str, Sheet]()
    for session, day, text in index.rows(query, **selection.values):
        if goes_by(session, selection.session):
            synopsis = msgspec.json.decode(text, type=Synopsis)
            goals.rows.append([short(session), day, synopsis.outcome, synopsis.goal])
            for finding in synopsis.findings:
                sheet = kinds.setdefault(finding.kind, Sheet(finding.kind.title(), ["session", "turn", "finding"], []))
                sheet.rows.append([short(session), finding.turn, finding.text])
    return [replace(sheet, rows=sheet.rows[:most]) for sheet in (goals, *kinds.values())]


def ledger(index: TextIndex) -> Sheet:
    query = """SELECT date(time, 'unixepoch'), client, model, count(*), sum(problem != ''), sum(input), sum(output),
        sum(dollars) FROM ledger GROUP BY 1, 2, 3"""
    columns = ["day", "client", "model", "requests", "failed", "input tokens", "output tokens", "dollars"]
    return Sheet("Spent on judging", columns, [list(row) for row in index.rows(query)])
