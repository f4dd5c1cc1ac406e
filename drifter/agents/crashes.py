"""Telling an agent's crash from its provider's outage, and saying what happened."""

import re

from drifter.base.text import clip, words
from drifter.trace.run import Run

TEMPORARY_FAILURE = 75  # the exit status with which an agent says so itself; EX_TEMPFAIL in sysexits.h
_LINES_KEPT, _LONGEST_LINE = 30, 300
_LAST_WORDS = 2000  # characters. An error further up was one that the agent got past
# How the SDKs of the usual providers and frameworks name a rate limit, an overload or a lost connection.
_OUTAGE = re.compile(
    r"""\b(?:RateLimitError|APIConnectionError|APITimeoutError|InternalServerError|OverloadedError
        |ServiceUnavailableError|ThrottlingException|ModelThrottledException|ResourceExhausted|RESOURCE_EXHAUSTED
        |rate_limit_error|rate_limit_exceeded|overloaded_error|insufficient_quota|AI_RetryError)\b
    | \b(?:Error\ code|status_code|API\ Error|HTTP\ Error|ServerError):?[ =](?:429|50[0234]|529)\b
    | \b429\ Too\ Many\ Requests\b""",
    re.VERBOSE,
)
# How they, and the clients, name a key or a login that the provider does not accept.
_BAD_LOGIN = re.compile(
    r"""\b(?:authentication_error|invalid_api_key|API_KEY_INVALID|UNAUTHENTICATED|Invalid\ API\ key)\b
    | \b(?:Error\ code|status_code|API\ Error|unexpected\ status):?[ =]401\b | \(HTTP\ 401\)""",
    re.VERBOSE,
)
_NAMES_AN_ERROR = re.compile(r"\s*[\w.]*(?:Error|Exception)\b")


class Outage(Exception):
    """Raise this in an agent when its model cannot be reached. The run is tried again, and never counts against it."""


def outage_in(errors: str) -> str | None:
    """The line that shows one, if it is part of the error that ended the agent."""
    lines = errors[-_LAST_WORDS:].splitlines()
    last_error = max((index for index, line in enumerate(lines) if _NAMES_AN_ERROR.match(line)), default=len(lines) - 3)
    signs = (line for line in lines[max(0, last_error) :] if _OUTAGE.search(line) or is_bad_login(line))
    return next(map(str.strip, signs), None)


def is_bad_login(detail: str) -> bool:
    """It says no more about the agent than an outage does, but waiting will not mend it."""
    return bool(_BAD_LOGIN.search(detail))


def is_refusal(detail: str) -> bool:
    """Whether a provider turned the request down for what it held, which trying again will not change."""
    return bool(
        re.search(r"\b(?:400|422)\b|invalid_request_error|INVALID_ARGUMENT|invalid_function_parameters", detail)
    )


def last_lines(errors: str) -> str:
    return "\n".join(clip(line, _LONGEST_LINE) for line in errors.rstrip().splitlines()[-_LINES_KEPT:])


def describe_crash(run: Run, status: int, errors: str) -> None:
    run.traceback = last_lines(errors)
    lines = [line.strip(" |") for line in reversed(run.traceback.splitlines()) if words(line)]
    outage = outage_in(errors)
    cause = outage or next(filter(_NAMES_AN_ERROR.match, lines), next(iter(lines), ""))
    run.ending = "outage" if outage or status == TEMPORARY_FAILURE else "crashed"
    run.detail = f"it exited with status {status}" + (f" ({clip(cause, 200)})" if cause else "")
