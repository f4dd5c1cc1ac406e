"""The listener that turns what a transcript says into rows that hold no text. No I/O."""

import re
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw, Struct

from drifter.history.rows import At, CallOutcome, Event, Response, ToolCall, digest
from drifter.history.transcripts.listener import loose, text_in

# What came before a response, which says whether its cache should have been warm.
START, PROMPT, LOOP, COLD = "start", "prompt", "loop", "cold"
_CACHE_SECONDS, _LONG_CACHE_SECONDS = 300, 3600
RISING = ("input", "output", "written", "written_1h", "read", "thinking", "thinking_guess")
_counts_of = attrgetter(*RISING)

_CHANGE_OF_PLAN = re.compile(
    r"didn.t work|doesn.t work|different approach|another approach|try something else|my mistake"
)
_SCRATCH = re.compile(r"(?:^|[\\/])(?:tmp|temp|scratch\w*)[\\/]", re.IGNORECASE)
_VARYING = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|\d+|\s+")
_LONG_COMMAND = 400
_PARTICULARS = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|`[^`\n]*`|\S*[/\\]\S*|\b(?![45]\d\d\b)[\w-]*\d[\w-]*|\s+")
_EXIT_LINES = re.compile(r"^(?:Exit [Cc]ode:? -?\d+|Process Group PGID.*)$|</?tool_use_error>|^Output:", re.MULTILINE)
_NAMES_A_FAULT = re.compile(r"error|fail|fatal|denied|not found|exception|cannot|no such", re.IGNORECASE)


class Thread(Struct):
    """The main thread and its subagents each have a cache of their own."""

    last_id: str = ""
    last_time: float = 0
    cached: int = 0
    next_is: str = START
    long_lived: bool = False


class Threads(Struct):
    main: Thread = msgspec.field(default_factory=Thread)
    side: Thread = msgspec.field(default_factory=Thread)
    responses: int = 0


class _Arguments(Struct, gc=False):
    file_path: Any = None
    command: Any = None
    content: Any = None
    skill: Any = None
    subagent_type: Any = None
    agent_name: Any = None
    model: Any = None


_ARGUMENTS = msgspec.json.Decoder(_Arguments)


class Tally:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self.responses: dict[str, Response] = {}
        self.calls: list[ToolCall] = []
        self.outcomes: list[CallOutcome] = []
        self.events: list[Event] = []

    def prompt(self, at: At, name: str, text: str, project: str) -> None:
        self.events.append(Event(f"{name}/prompt", *at, "prompt"))
        if self._threads.main.next_is == LOOP:
            self._threads.main.next_is = PROMPT

    def response(self, response: Response) -> None:
        thread = self._threads.side if response.side else self._threads.main
        time = response.time
        if known := self.responses.get(response.id):
            _merge(known, response)
            response = known
        else:
            self._begin(response, thread)
        if response.id == thread.last_id:
            thread.last_time, thread.cached = time, _left_in_the_cache(response)
            if response.written:
                thread.long_lived = bool(response.written_1h)

    def _begin(self, response: Response, thread: Thread) -> None:
        lifetime = _LONG_CACHE_SECONDS if thread.long_lived else _CACHE_SECONDS
        has_expired = thread.next_is != START and response.time - thread.last_time > lifetime
        response.after = COLD if has_expired else thread.next_is
        response.cached = thread.cached
        if response.id != thread.last_id:
            thread.last_id, thread.next_is = response.id, LOOP
            self._threads.responses += 1
        self.responses[response.id] = response

    def said(self, at: At, name: str, text: str) -> None:
        if _CHANGE_OF_PLAN.search(text, 0, 300):
            self.events.append(Event(f"{name}/change of plan", *at, "change of plan"))

    def call(self, at: At, name: str, server: str, tool: str, arguments: Raw) -> None:
        call = ToolCall(name, *at, server, tool, digest(memoryview(arguments)))
        self.calls.append(call)
        if not server:
            _describe(call, arguments)

    def result(self, outcome: CallOutcome, content: Raw) -> None:
        if outcome.state == "error":
            outcome.cause = digest(_PARTICULARS.sub("", error_line(loose(content))))
        self.outcomes.append(outcome)

    def event(self, event: Event) -> None:
        self.events.append(event)
        if event.kind in ("compaction", "fork"):
            thread = self._threads.side if event.side else self._threads.main
            thread.next_is = COLD


def error_line(content: Any) -> str:
    """The line of a failed call's result that says what went wrong. A command says it last, after its other output."""
    text = text_in(content)
    if len(text) > 4000:
        text = f"{text[:1000]}\n{text[-3000:]}"
    lines = [line.strip() for line in _EXIT_LINES.sub("", text).splitlines() if line.strip()]
    faults = [line for line in lines if _NAMES_A_FAULT.search(line)]
    if faults:
        return faults[-1][:300]
    return lines[0][:300] if lines else ""


def _left_in_the_cache(response: Response) -> int:
    """Only Anthropic's models are told what to cache. The others cache the whole prompt unasked."""
    marked = (response.read or 0) + (response.written or 0)
    return marked if response.client == "claude-code" else marked + (response.input or 0)


def _merge(known: Response, again: Response) -> None:
    """A response may be logged several times, and only the last has the final counts."""
    known.stop = again.stop or known.stop
    known.miss_reason = again.miss_reason or known.miss_reason
    if _counts_of(again) == _counts_of(known):
        return
    for name in RISING:
        new = getattr(again, name)
        if new is not None and new >= (getattr(known, name) or 0):
            setattr(known, name, new)


def _describe(call: ToolCall, arguments: Raw) -> None:
    try:
        given = _ARGUMENTS.decode(arguments)
    except ValueError:
        return
    if isinstance(given.file_path, str):
        call.target = digest(given.file_path)
    if isinstance(detail := given.skill or given.subagent_type or given.agent_name, str):
        call.detail = detail
    if isinstance(given.model, str):
        call.asked_model = given.model
    if isinstance(given.command, str) and ("<<" in given.command or len(given.command) > _LONG_COMMAND):
        call.rewrite = digest(_VARYING.sub("", given.command))
    elif isinstance(given.content, str) and _SCRATCH.search(str(given.file_path)):
        call.rewrite = digest(_VARYING.sub("", given.content))
