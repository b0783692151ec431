"""What `diff`, `check` and `trend` share: how verdicts become an exit code."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framecast.cli import exits, options

if TYPE_CHECKING:
    from framecast.reports.report import Case, Report

# More cases than this are only counted.
_MOST_NAMED = 10


class Doubt(StrEnum):
    UNDECIDED = "undecided"


FailOn = Annotated[
    Doubt | None,
    typer.Option(
        case_sensitive=False, metavar="undecided", help="Also fail where the data cannot tell."
    ),
]


MaxRegression = Annotated[
    float | None,
    typer.Option(
        metavar="PCT",
        callback=options.not_negative,
        help="Exit 1 if GPU time per frame or mean FPS is surely worse by more than this.",
    ),
]
TargetFps = Annotated[
    float | None,
    typer.Option(metavar="N", help="The frame rate that missed_pct is against. Default: the cap."),
]


def need_gate(fail_on: Doubt | None, max_regression: float | None) -> None:
    if fail_on and max_regression is None:
        exits.fail(exits.BAD_INPUT, "--fail-on needs a gate. Give --max-regression PCT")


def strict(build: Callable[[Any], "Report"], fail_on: Doubt | None) -> Callable[[Any], "Report"]:
    """`build`, with the cases that `--fail-on` names as failures, as in the exit code."""
    from msgspec.structs import replace

    from framecast.models.compare.outcomes import FAIL

    def built(result: Any) -> "Report":
        report = build(result)
        cases = (
            replace(c, verdict=FAIL) if c.verdict == fail_on else c for c in report.cases or ()
        )
        return replace(report, cases=cases)

    return built if fail_on else build


def conclude(cases: Sequence["Case"], fail_on: Doubt | None) -> None:
    """Names each case that did not pass. A failure wins."""
    from framecast.models.compare.outcomes import FAIL, MISSING, UNDECIDED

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
        raise typer.Exit(exits.GATE_FAILED)
    if "missing" in said:
        raise typer.Exit(exits.PARTLY_FAILED)
