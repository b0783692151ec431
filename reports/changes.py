"""How `diff` and `trend` word a change, and what a gate makes of it."""

from collections.abc import Iterator, Sequence

from framecast.models.compare.changes import Change
from framecast.models.compare.figures import (
    CYCLES,
    FILL_RATE,
    FPS,
    HITCHES,
    KERNEL_TIME,
    MEAN_FPS,
    MISSED,
    SPAN,
    TIME,
    Key,
)
from framecast.models.compare.gate import RUN_ITSELF, STUTTERS, Finding
from framecast.models.compare.intervals import CONFIDENCE_PCT
from framecast.models.compare.outcomes import (
    BETTER,
    FAIL,
    MISSING,
    PASS,
    SAME,
    UNDECIDED,
    UNSETTLED,
    WORSE,
)
from framecast.models.tables import Row, run_name
from framecast.reports.formatting import label, number, percent
from framecast.reports.report import Case

INTERVAL = f"{CONFIDENCE_PCT}% interval"
SUBJECTS = {
    **dict.fromkeys((TIME, CYCLES), "GPU time per frame"),
    FPS: "the frame rate",
    MEAN_FPS: "the mean frame rate",
    HITCHES: "stutter",
    MISSED: "the time missed",
    FILL_RATE: "the fill rate",
    SPAN: "the span",
    KERNEL_TIME: "kernel time",
}
_ENDLESS_PCT = 1000
_ABSOLUTE = {"%": " pts", "frames": "", "ms/s": " ms/s", "s": " s", "°C": " °C"}
# Worst first, each with what it is in JUnit where there is no gate.
AS_GATE = {WORSE: FAIL, MISSING: MISSING, UNDECIDED: UNDECIDED, BETTER: PASS, SAME: PASS}
GATE_SAYS = {
    FAIL: "fails",
    PASS: "passes",
    UNDECIDED: "cannot tell, though the estimate passes",
    UNSETTLED: "cannot show a pass",
    MISSING: "lacks data",
}


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def title(key: Key) -> str:
    return label(key[0]).replace("/s", " a frame") if key[1].endswith("/frame") else label(key[0])


def is_relative(change: Change) -> bool:
    return change.key[1] not in _ABSOLUTE


def size(change: Change) -> str:
    """A share changes by points, and a count by a number: either may start from zero."""
    if change.key[1] in _ABSOLUTE and change.before is not None and change.after is not None:
        return f"{change.after - change.before:+z.1f}{_ABSOLUTE[change.key[1]]}"
    return percent(change.change_pct, signed=True)


def interval(change: Change) -> str | None:
    if change.interval_pct is None:
        return None
    low, high = change.interval_pct
    if change.before and not is_relative(change):
        return f"{low * change.before / 100:+z.1f} to {high * change.before / 100:+z.1f}"
    if high >= _ENDLESS_PCT:
        return f"from {low:+z.1f}%"
    return f"{low:+z.1f} to {high:+z.1f}%"


def amount(change: Change) -> str:
    if change.log_ratio is None or not (change.error or is_relative(change)):
        return f"{number(change.before)} to {number(change.after)}"
    if change.error and not change.error.variance:
        return size(change)
    doubt = f"{INTERVAL} {interval(change)}" if change.interval_pct else "no interval"
    return f"{size(change)} ({doubt})"


def clause(finding: Finding, limit_pct: float) -> str:
    verdict, change, part = finding
    if change.key == RUN_ITSELF:
        return f"{part or 'the run'} cannot pass: {change.basis}"
    subject, where = SUBJECTS[change.key], f" in {part}" if part else ""
    why = f": {change.basis}" if change.basis else ""
    if verdict == MISSING:
        return f"there is no {subject.removeprefix('the ')} to judge{where}{why}"
    if change.key in STUTTERS:
        rose = "rose clearly" if verdict == FAIL else "did not rise clearly"
        return f"{subject} {rose}{where}: {number(change.before)} to {number(change.after)} {change.key[1]}"
    says = {FAIL: f"{subject} is worse", PASS: f"{subject} is not worse"}.get(
        verdict, f"the data cannot tell whether {subject} is worse"
    )
    doubt = f"; {change.basis}" if change.may_be_worse else ""
    if verdict == UNSETTLED and not doubt:
        doubt = "; repeats, or a longer or steadier window, would settle it"
    return f"{says} by more than {limit_pct:g}%{where}: {amount(change)}{doubt}"


def unread_cases(unread: Sequence[Row], name: str) -> Iterator[Case]:
    return (
        Case(each["file"] or "", name, MISSING, f"{run_name(each)} could not be judged")
        for each in unread
    )


def message(found: Sequence[Finding], limit_pct: float) -> str:
    """All that led to the gate's verdict."""
    return "; ".join(clause(each, limit_pct) for each in found if each.verdict == found[0].verdict)
