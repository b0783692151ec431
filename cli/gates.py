"""How a gate's verdicts become an exit code."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from framecast.cli import exits
from framecast.models.compare.outcomes import EXIT_CODES, FAIL, MISSING, UNDECIDED, UNSETTLED, shown
from framecast.reports.report import Case

# More cases than this are only counted.
_MOST_NAMED = 10


def strict(cases: Iterable[Case], fail_on: str | None) -> Iterator[Case]:
    """With those that `--fail-on` names as failures."""
    return (replace(c, verdict=FAIL) if shown(c.verdict) == fail_on else c for c in cases)


def conclude(cases: Sequence[Case]) -> None:
    """Names each case that did not pass. A failure wins."""
    kinds = {UNDECIDED: "warning", UNSETTLED: "undecided", MISSING: "missing", FAIL: "failed"}
    code = 0
    for verdict, kind in kinds.items():
        messages = list(dict.fromkeys(case.message for case in cases if case.verdict == verdict))
        if len(messages) > _MOST_NAMED:
            messages[_MOST_NAMED:] = [f"and {len(messages) - _MOST_NAMED} more"]
        for message in messages:
            exits.say(kind, message)
            code = EXIT_CODES[verdict]
    if code:
        raise SystemExit(code)
