"""How `diff` and `trend` word a change, and what a gate makes of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

from framecast.api.gates import Compared
from framecast.models.compare import outcomes
from framecast.models.compare.changes import Change
from framecast.models.compare.figures import STUTTERS, Key
from framecast.models.compare.gate import Comparison
from framecast.models.compare.intervals import CONFIDENCE_PCT
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, SAME, UNDECIDED, UNSETTLED, WORSE
from framecast.models.text import listed
from framecast.reports.formatting import capitalized, label, number, signed
from framecast.reports.report import Case, Headline, Notes, Paragraph, Part, Report, noted

INTERVAL = f"{CONFIDENCE_PCT}% interval"
_SUBJECTS = {
    **dict.fromkeys(("time_ms", "cycles_per_frame"), "GPU time per frame"),
    **{"span_ms": "the span", "kernel_ms": "kernel time"},
    **{"fps_mean": "the mean frame rate", "fps": "the frame rate"},
    **{"hitch_ms_per_s": "stutter", "missed_pct": "the time missed"},
    "stale_pct": "the share of stale frames",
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


def subject(key: Key) -> str:
    return _SUBJECTS.get(key[0], f"the figure for {label(key[0])}")


def title(key: Key) -> str:
    return label(key[0]).replace("/s", " a frame") if key[1].endswith("/frame") else label(key[0])


def is_relative(change: Change) -> bool:
    return change.key[1] not in _ABSOLUTE


def size(change: Change) -> str:
    """A share changes by points, and a count by a number: either may start from zero."""
    if change.is_known and not is_relative(change):
        return f"{change.rise:+z.1f}{_ABSOLUTE[change.key[1]]}"
    return signed(change.change_pct)


def interval(change: Change) -> str | None:
    """None also where its ends would read the same."""
    scale = 1 if is_relative(change) else (change.before or 0) / 100
    low, high = (each * scale for each in change.interval_pct or (0, 0))
    if round(low, 1) == round(high, 1):
        return None
    span = f"from {low:+z.1f}" if high >= _ENDLESS_PCT else f"{low:+z.1f} to {high:+z.1f}"
    return span + "%" * is_relative(change)


def as_row(change: Change) -> dict[str, object]:
    """For a table and its chart. A figure that may start from zero has no percentage to draw."""
    drawn = (change.change_pct, *(change.interval_pct or ())) if is_relative(change) else ()
    said = {"change": size(change), "interval": interval(change)}
    figures = dict(zip_longest(("value", "low", "high"), drawn))
    return {"before": change.before, "after": change.after, **said, **figures}


def _amount(change: Change) -> str:
    if change.log_ratio is None or not is_relative(change):
        return f"{number(change.before)} to {number(change.after)} {change.key[1]}"
    doubt = f" ({INTERVAL} {span})" if (span := interval(change)) else ""
    return size(change) + (doubt if change.error else " (no interval)")


def sentence(group: Comparison, change: Change, where: str = "") -> str:
    name, verdict = capitalized(subject(change.key)), group.verdict(change.key)
    if not change.is_known:
        return f"There is nothing to compare{where}: {change.basis or 'no figure'}."
    if change.error is None and verdict == UNDECIDED:
        return f"{name} changed by {_amount(change)}{where}, which may be chance."
    if verdict == SAME:
        return f"{name} is the same{where}, within {group.tolerance_pct:g}%: {_amount(change)}."
    return f"{name} is {verdict}{where}: {_amount(change)}."


def ranked(groups: Sequence[_Group]) -> list[_Group]:
    """The worst first."""
    by_size = sorted(groups, key=lambda group: -group.changes[group.leading].loss_pct)
    return sorted(by_size, key=lambda group: list(_AS_GATE).index(group.lead_verdict))


def report(
    found: Compared[_Group],
    names: tuple[str, str],
    opening: Callable[[_Group], Iterable[str]],
    body: Sequence[Part],
    notes: list[str],
) -> Report:
    """`names` are the command's and its inputs'. `opening` gives a group's first sentences."""
    groups, has_gate = ranked(found.groups), found.max_regression is not None
    is_stopped = has_gate and any(outcomes.EXIT_CODES[g.gate] for g in groups)
    worst = FAIL if is_stopped else groups[0].lead_verdict
    if groups[1:]:
        many = f"{len(groups)} {'series' if found.newest else 'groups'}"
        counts = _tally(group.lead_verdict for group in groups)
        headline, *more = [f"{capitalized(found.newest or 'the change')} in {many}: {counts}."]
    else:
        headline, *more = dict.fromkeys(opening(groups[0]))
    parts: list[Part] = [Headline(headline, (), worst), *map(Paragraph, more)]
    if has_gate:
        gate = f"The {found.max_regression:g}% gate{found.newest and f' on {found.newest}'}"
        counts = _tally(outcomes.shown(group.gate) for group in groups)
        text = f"{gate}: {counts}." if groups[1:] else f"{gate} {_GATE_SAYS[groups[0].gate]}."
        parts.append(Paragraph(text, strong=True))
    why = [f"{g.name}: {line}." if groups[1:] else f"{line}." for g in groups for line in _why(g)]
    if any(g.lead_verdict == UNDECIDED and g.changes[g.leading].error for g in groups):
        notes = [*notes, "More runs narrow the interval, as does one long, steady window for all."]
    parts += [Notes(why, brief=5), *body, *noted(found.notes, *notes)]
    cases = (Case(g.name, "change", _AS_GATE[g.lead_verdict], " ".join(opening(g))) for g in groups)
    return Report(names[0], parts, names[1], gate_cases(found) if has_gate else cases)


def _tally(verdicts: Iterable[str]) -> str:
    return ", ".join(f"{count} {each}" for each, count in Counter(verdicts).items())


def _why(group: Comparison) -> Iterator[str]:
    """What stops a gate, where no headline says so. With no gate, a part that is surely worse."""
    has_gate = group.max_pct is not None
    for verdict, change in group.findings.values():
        if verdict == FAIL and (change.part or (has_gate and change.key in STUTTERS)):
            yield _clause(verdict, change, group.limit_pct)
    if has_gate and group.gate in (MISSING, UNSETTLED):
        yield _message(group)


def gate_cases(found: Compared[Any]) -> Iterator[Case]:
    """What sets the exit code: each group's gate or, with none, the groups that a side lacks."""
    name = "change" if found.max_regression is None else f"regression <= {found.max_regression:g}%"
    for group in found.groups:
        if found.max_regression is not None or group.lead_verdict == MISSING:
            where = ", ".join(filter(None, (group.name, found.newest))) or "all runs"
            yield Case(group.name, name, group.gate, f"{where}: {_message(group)}")


def _message(group: Comparison) -> str:
    """All that led to the gate's verdict."""
    if group.gate == MISSING:
        return listed(list(dict.fromkeys(group.gaps)), "; ", most=3) or _NOTHING
    gravest = (each for each in group.findings.values() if each[0] == group.gate)
    return "; ".join(dict.fromkeys(_clause(*each, group.limit_pct) for each in gravest))


def _clause(verdict: str, change: Change, limit_pct: float) -> str:
    if not change.is_known:
        return f"the data cannot tell: {change.basis}"
    name, where = subject(change.key), f" in {change.part}" if change.part else ""
    found = f"{where}: {_amount(change)}" + (f", since {change.since}" if change.since else "")
    if change.key in STUTTERS:
        return f"{name} {'rose' if verdict == FAIL else 'did not rise'} clearly{found}"
    worse = f"worse by more than {limit_pct:g}%{found}"
    if verdict in (FAIL, PASS):
        return f"{name} is {worse}" if verdict == FAIL else f"{name} is not {worse}"
    why = f"; {change.basis}" if change.basis and (change.may_be_worse or not change.error) else ""
    how = "" if change.may_be_worse else ". More runs, or a steadier window, would settle it"
    return f"the data cannot tell whether {name} is {worse}{why}{how}"
