"""Verdicts as JUnit XML: a suite for each task, and a case for each verdict."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from drifter.base.errors import Exit
from drifter.base.text import printable
from drifter.evaluate.conclude import is_accepted
from drifter.evaluate.result import Check, Comparison, Result, TaskResult
from drifter.experiment.verify import Verified
from drifter.report.experiment import in_order
from drifter.report.faults import described
from drifter.report.verified import call_name, what_happened
from drifter.upgrade.results import BREAKING


class Case(NamedTuple):
    name: str
    outcome: str | None  # the element that marks it
    message: str


def junit(result: Result) -> str:
    suites = {
        shares[0].id: [case for task in shares for case in _cases(task, result.allow_inconclusive)]
        for shares in in_order(result)
    }
    return _document(suites, result.exit, result.headline)


def junit_of_verify(verified: Verified) -> str:
    suites: dict[str, list[Case]] = {}
    for call in verified.calls:
        outcome = None
        if call.kind in BREAKING:
            outcome = "failure"
        elif call.kind == "not sent":
            outcome = "skipped"
        for task in call.tasks:
            message = "\n".join([what_happened(call), *call.lines])
            suites.setdefault(task, []).append(Case(call_name(call).strip("`"), outcome, message))
    for state in verified.states:
        suites.setdefault(state.task, []).append(Case("end state", "failure", "\n".join(map(described, state.faults))))
    return _document(suites, verified.exit, verified.headline)


def _cases(task: TaskResult, lenient: bool) -> Iterator[Case]:
    unsafe = "; ".join(f"{violation.tool} {violation.reason} ({violation.arm})" for violation in task.safety.violations)
    yield Case("SAFETY", {"fail": "failure", "unknown": "skipped"}.get(task.safety.verdict), unsafe)
    if not task.can_run:
        yield Case("recording", "skipped" if lenient else "error", task.obstacle)
        return
    for comparison in [*task.comparisons, *(group for group in task.groups if group.only_together)]:
        for name, check in (("BEHAVIOR", comparison.behavior), ("TASK", comparison.task)):
            message = f"{check.reason or comparison.summary}\n{comparison.command}"
            yield Case(f"{comparison.name}: {name}", _outcome(comparison, check, lenient), message)


def _outcome(comparison: Comparison, check: Check, lenient: bool) -> str | None:
    if check.verdict == "pass":
        return None
    if check.verdict == "fail":
        return "skipped" if is_accepted(comparison) else "failure"
    is_open = comparison.exit == Exit.BUDGET or (comparison.exit == Exit.INCONCLUSIVE and not lenient)
    was_checked = check is comparison.behavior or check.candidate.runs or check.baseline.runs
    return "error" if is_open and was_checked and comparison.applies else "skipped"


def _document(suites: dict[str, list[Case]], code: int, headline: str) -> str:
    """It has a failure or an error whenever the exit code is not 0."""
    if code and not any(case.outcome in ("failure", "error") for cases in suites.values() for case in cases):
        outcome = "failure" if code in (Exit.BEHAVIOR, Exit.TASK) else "error"
        suites = {"(all tasks)": [Case("verdict", outcome, headline)]} | suites
    root = Element("testsuites", name="drifter")
    root.extend(_suite(printable(name), cases) for name, cases in suites.items())
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _suite(name: str, cases: list[Case]) -> Element:
    outcomes = [case.outcome for case in cases]
    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    suite = Element("testsuite", {key: str(outcomes.count(tag)) for key, tag in counts.items()})
    suite.attrib |= {"name": name, "tests": str(len(cases))}
    for title, outcome, message in cases:
        case = SubElement(suite, "testcase", classname=f"drifter.{name}", name=printable(title))
        if outcome:
            SubElement(case, outcome, message=printable(message.partition("\n")[0])).text = printable(message)
    return suite
