"""An experiment as JUnit XML: a suite for each task, and a case for each verdict."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from drifter.base.errors import Exit
from drifter.base.text import printable
from drifter.evaluate.result import Result, TaskResult

Case = tuple[str, str | None, str]  # its name, the element that marks its outcome, and the message


def _cases(task: TaskResult, lenient: bool) -> list[Case]:
    unsafe = "; ".join(f"{one.tool} {one.reason} ({one.arm})" for one in task.safety.violations)
    cases: list[Case] = [("SAFETY", {"fail": "failure", "unknown": "skipped"}.get(task.safety.verdict), unsafe)]
    if task.obstacle:
        return [*cases, ("recording", "skipped" if lenient else "error", task.obstacle)]
    for one in task.comparisons:
        open_question = one.exit == Exit.BUDGET or (one.exit == Exit.INCONCLUSIVE and not lenient)
        for name, check in (("BEHAVIOR", one.behavior), ("TASK", one.task)):
            unsettled = "error" if open_question and (name == "BEHAVIOR" or check.baseline.runs) else "skipped"
            outcome = {"pass": None, "fail": "failure"}.get(check.verdict, unsettled)
            cases.append((f"{one.name}: {name}", outcome, f"{check.reason or one.summary}\n{one.command}"))
    return cases


def junit(result: Result) -> str:
    suites = {
        name: [case for share in shares for case in _cases(share, result.allow_inconclusive)]
        for name, shares in result.by_task().items()
    }
    if result.exit and not any(outcome in ("failure", "error") for cases in suites.values() for _, outcome, _ in cases):
        suites["(all tasks)"] = [("verdict", "error", result.headline)]
    root = Element("testsuites", name="drifter")
    root.extend(_suite(printable(name), cases) for name, cases in suites.items())
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _suite(name: str, cases: list[Case]) -> Element:
    outcomes = [outcome for _, outcome, _ in cases]
    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    suite = Element("testsuite", {key: str(outcomes.count(tag)) for key, tag in counts.items()})
    suite.attrib |= {"name": name, "tests": str(len(cases))}
    for title, outcome, message in cases:
        case = SubElement(suite, "testcase", classname=f"drifter.{name}", name=printable(title))
        if outcome:
            SubElement(case, outcome, message=printable(message.partition("\n")[0])).text = printable(message)
    return suite
