"""A run as JUnit XML, failing where the command's exit code would."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verify.names import printable
from verify.report.words import asks_one_question, command_line, command_name, headline, is_surprise
from verify.results import Result, Run

UNSETTLED = ("undecided", "skipped")


def _outcome(run: Run, result: Result) -> str | None:
    """The element that marks a test as not passed, if any."""
    command, verdict = run.command[0], result.verdict
    failure = "error" if verdict == "error" else "failure"
    if command == "all":
        return failure if is_surprise(result) else None
    if command in ("audit", "replay"):  # a fault that the baseline knows does not fail
        return failure if "fails" in result.fields else "skipped" if verdict == "skipped" else None
    if verdict == "error":
        return failure
    if not asks_one_question(run):
        return "skipped" if verdict in UNSETTLED else None
    if result is not run[0] or verdict == "proved" or (command, verdict) == ("rank", "supported"):
        return None
    return failure if verdict == "refuted" else "skipped"


def render(run: Run) -> str:
    name = f"verify.{command_name(run)}"
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=name)
    counts = Counter[str | None]()
    for result in run:
        case = SubElement(suite, "testcase", classname=name, name=result.id)
        said = [result.claim and headline(result), result.fields.get("notes"), result.reason]
        account = "\n".join(filter(None, [result.verdict, *said, command_line(run, result)]))
        outcome = _outcome(run, result)
        counts[outcome] += 1
        if outcome is None:
            SubElement(case, "system-out").text = account
        else:
            expected = f", expected {result['expected']}" if "expected" in result.fields else ""
            SubElement(case, outcome, message=result.verdict + expected).text = account
    totals = {"tests": len(run), "failures": counts["failure"], "errors": counts["error"], "skipped": counts["skipped"]}
    suite.attrib.update({key: str(number) for key, number in totals.items()})
    # The schema junit-10.xsd allows no count of skipped tests here.
    root.attrib.update({key: str(number) for key, number in totals.items() if key != "skipped"})
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + printable(tostring(root, encoding="unicode")) + "\n"
