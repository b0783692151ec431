"""How `diff` and `trend` word a change, and what a gate makes of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from framecast.api.gates import Compared
from framecast.models.compare import outcomes
from framecast.models.compare.changes import Change
from framecast.models.compare.figures import FILL_RATE, RATES, STUTTERS, TIMES, Key
from framecast.models.compare.gate import Comparison, Finding
from framecast.models.compare.intervals import CONFIDENCE_PCT
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, SAME, UNDECIDED, UNSETTLED, WORSE
from framecast.models.text import listed
from framecast.reports.formatting import label, number, percent
from framecast.reports.report import Case, Notes, Paragraph, Part

INTERVAL = f"{CONFIDENCE_PCT}% interval"
SUBJECTS = {
    **dict(zip(TIMES, [*["GPU time per frame"] * 2, "the span", "kernel time"], strict=True)),
    **dict(zip(RATES, ["the mean frame rate", "the frame rate"], strict=True)),
    **dict(zip(STUTTERS, ["stutter", "the time missed"], strict=True)),
    FILL_RATE: "the fill rate",
}
_ENDLESS_PCT = 1000
_ABSOLUTE = {"%": " pts", "frames": "", "ms/s": " ms/s", "s": " s", "°C": " °C"}
# Worst first, each with what it is in JUnit where there is no gate.
_AS_GATE = {WORSE: FAIL, MISSING: MISSING, UNDECIDED: UNDECIDED, outcomes.BETTER: PASS, SAME: PASS}
_GATE_SAYS = {
    FAIL: "fails",
    PASS: "passes",
    UNDECIDED: "cannot tell, though the estimate passes",
    UNSETTLED: "cannot show a pass",
    MISSING: "lacks data",
}
_NOTHING = "there is no GPU time per frame to judge, nor a frame rate. Log FPS, or give --fps"
_Group = TypeVar("_Group", bound=Comparison)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def title(key: Key) -> str:
    return label(key[0]).replace("/s", " a frame") if key[1].endswith("/frame") else label(key[0])


def is_relative(change: Change) -> bool:
    return change.key[1] not in _ABSOLUTE


def size(change: Change) -> str:
    """A share changes by points, and a count by a number: either may start from zero."""
    if change.is_known and not is_relative(change):
        return f"{change.rise:+z.1f}{_ABSOLUTE[change.key[1]]}"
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


def _amount(change: Change) -> str:
    if change.log_ratio is None or not is_relative(change):
        return f"{number(change.before)} to {number(change.after)} {change.key[1]}"
    if change.error and not change.error.variance:
        return size(change)
    doubt = f"{INTERVAL} {interval(change)}" if change.interval_pct else "no interval"
    return f"{size(change)} ({doubt})"


def sentence(change: Change, verdict: str, tolerance_pct: float, where: str = "") -> str:
    subject = capitalized(SUBJECTS.get(change.key, f"the figure {change.key[0]}"))
    if not change.is_known:
        return f"There is nothing to compare{where}: {change.basis or 'no figure'}."
    if change.error is None and verdict == UNDECIDED:
        return f"{subject} changed by {_amount(change)}{where}, which may be chance."
    if verdict == SAME:
        return f"{subject} is the same{where}, within {tolerance_pct:g}%: {_amount(change)}."
    return f"{subject} is {verdict}{where}: {_amount(change)}."


def ranked(groups: Sequence[_Group]) -> list[_Group]:
    """The worst first."""
    order = list(_AS_GATE)
    return sorted(
        groups, key=lambda g: (order.index(g.lead_verdict), -g.changes[g.leading].loss_pct)
    )


def tally(verdicts: Iterator[str]) -> str:
    return ", ".join(f"{count} {each}" for each, count in Counter(verdicts).items())


def gate_parts(found: Compared[Any], groups: Sequence[Comparison]) -> list[Part]:
    """The gate's verdict, and the reasons for it that no headline gives."""
    parts: list[Part] = []
    if found.max_regression is not None:
        gate = f"The {found.max_regression:g}% gate{found.newest and f' on {found.newest}'}"
        counts = tally(outcomes.shown(group.gate) for group in groups)
        text = f"{gate}: {counts}." if groups[1:] else f"{gate} {_GATE_SAYS[groups[0].gate]}."
        parts.append(Paragraph(text, strong=True))
    lines = [
        f"{group.name}: {reason}." if groups[1:] else f"{reason}."
        for group in groups
        for reason in _hidden(group)
    ]
    return [*parts, Notes(lines, "Why" if parts else "Within the groups", brief=5)]


def _hidden(group: Comparison) -> Iterator[str]:
    has_gate = group.max_pct is not None
    for each in group.findings:
        if each.verdict == FAIL and (each.part or (has_gate and each.change.key in STUTTERS)):
            yield _clause(each, group.limit_pct)
    if has_gate and group.gate in (MISSING, UNSETTLED):
        yield _message(group)


def gate_cases(found: Compared[Any]) -> Iterator[Case]:
    """What the exit code rests on: each group's gate or, with none, the groups that a side lacks."""
    name = "change" if found.max_regression is None else f"regression <= {found.max_regression:g}%"
    for group in found.groups:
        if found.max_regression is not None or group.lead_verdict == MISSING:
            where = ", ".join(filter(None, (group.name, found.newest)))
            yield Case(group.name, name, group.gate, f"{where and f'{where}: '}{_message(group)}")


def cases(found: Compared[_Group], headline: Callable[[_Group], str]) -> Iterator[Case]:
    if found.max_regression is not None:
        return gate_cases(found)
    return (Case(g.name, "change", _AS_GATE[g.lead_verdict], headline(g)) for g in found.groups)


def _message(group: Comparison) -> str:
    """All that led to the gate's verdict."""
    if group.gate == MISSING:
        return listed(list(dict.fromkeys(group.gaps)), "; ", most=3) or _NOTHING
    gravest = (each for each in group.findings if each.verdict == group.gate)
    return "; ".join(_clause(each, group.limit_pct) for each in gravest)


def _clause(finding: Finding, limit_pct: float) -> str:
    verdict, change, part = finding
    subject, where = SUBJECTS[change.key], f" in {part}" if part else ""
    since = f", since {change.since}" if change.since else ""
    if not change.is_known:
        return f"the data cannot tell: {change.basis}"
    if change.key in STUTTERS:
        rose = "rose clearly" if verdict == FAIL else "did not rise clearly"
        return f"{subject} {rose}{where}: {_amount(change)}{since}"
    worse = f"worse by more than {limit_pct:g}%{where}: {_amount(change)}{since}"
    if verdict in (FAIL, PASS):
        return f"{subject} is {worse}" if verdict == FAIL else f"{subject} is not {worse}"
    why = f"; {change.basis}" if change.basis and (change.may_be_worse or not change.error) else ""
    how = "" if change.may_be_worse else ". More runs, or a steadier window, would settle it"
    return f"the data cannot tell whether {subject} is {worse}{why}{how}"
