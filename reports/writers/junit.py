"""A report's verdicts as JUnit XML, in pure ASCII."""

from collections import Counter
from typing import IO
from xml.etree import ElementTree

from framecast.models.compare.outcomes import FAIL, MISSING, UNDECIDED, UNSETTLED
from framecast.models.errors import InputError
from framecast.models.text import printable
from framecast.reports.report import Report

_TAGS = {FAIL: "failure", MISSING: "error", UNSETTLED: "error", UNDECIDED: "skipped"}
_COUNTS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
# The characters that XML forbids and `printable` leaves. A file's name may hold a surrogate.
_NOT_XML = {code: f"\\u{code:04x}" for code in (*range(0xD800, 0xE000), 0xFFFE, 0xFFFF)}


def write(report: Report, stream: IO[str]) -> None:
    if report.cases is None:
        raise InputError(
            f"JUnit lists verdicts, and this {report.command} has none. They come from check, "
            "diff, --target-fps and --max-error. Try --format markdown"
        )
    cases = list(report.cases)
    found = Counter(_TAGS.get(case.verdict) for case in cases)
    counts = {"name": f"framecast {report.command}", "tests": str(len(cases))}
    counts |= {name: str(found[tag]) for tag, name in _COUNTS.items()}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    seen: Counter[tuple[str, str]] = Counter()
    for case in cases:
        group, name = _xml(case.group), _xml(case.name)
        # CI servers merge test cases of one name, and a passing run could hide a failing one.
        seen[group, name] += 1
        name += f" (run {seen[group, name]})" if seen[group, name] > 1 else ""
        element = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        said = "\n".join(map(_xml, filter(None, (case.message, *case.details))))
        if tag := _TAGS.get(case.verdict):
            ElementTree.SubElement(element, tag, message=_xml(case.message)).text = said
        ElementTree.SubElement(element, "system-out").text = said
    ElementTree.indent(root)
    stream.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root).decode()}\n')


def _xml(text: str) -> str:
    return printable(text).translate(_NOT_XML)
