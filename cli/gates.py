"""How a gate's verdicts become an exit code."""

from collections.abc import Sequence

from msgspec.structs import replace

from framecast.cli import exits
from framecast.models.compare.verdicts import FAIL, MISSING, UNDECIDED
from framecast.reports.report import Case, Report

# More cases than this are only counted.
_MOST_NAMED = 10


def strict(report: Report, fail_on: str | None) -> Report:
    """With the cases that `--fail-on` names as failures, as in the exit code."""
    cases = (replace(c, verdict=FAIL) if c.verdict == fail_on else c for c in report.cases or ())
    return replace(report, cases=cases) if fail_on else report


def conclude(cases: Sequence[Case], fail_on: str | None) -> None:
    """Names each case that did not pass. A failure wins."""
    kinds = {UNDECIDED: "failed" if fail_on else "warning", MISSING: "missing", FAIL: "failed"}
    said = set()
    for verdict, kind in kinds.items():
        messages = list(dict.fromkeys(case.message for case in cases if case.verdict == verdict))
        if len(messages) > _MOST_NAMED:
            messages[_MOST_NAMED:] = [f"and {len(messages) - _MOST_NAMED} more"]
        for message in messages:
            exits.say(kind, message)
            said.add(kind)
    if "failed" in said:
        raise SystemExit(exits.GATE_FAILED)
    if "missing" in said:
        raise SystemExit(exits.PARTLY_FAILED)
