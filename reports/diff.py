"""The report of `diff`."""

from collections import Counter
from collections.abc import Iterator

from framecast.api.diff import Diff
from framecast.models.compare.changes import Change
from framecast.models.compare.diff import Comparison
from framecast.models.compare.figures import BUSY, CYCLES, FPS, MEAN_FPS, TIME, WHOLE
from framecast.models.compare.outcomes import (
    EXIT_CODES,
    FAIL,
    MISSING,
    SAME,
    UNDECIDED,
    WORSE,
    shown,
)
from framecast.models.notes import remarks_in, warnings_in
from framecast.reports.changes import (
    AS_GATE,
    GATE_SAYS,
    INTERVAL,
    SUBJECTS,
    amount,
    capitalized,
    clause,
    interval,
    is_relative,
    message,
    size,
    title,
    unread_cases,
)
from framecast.reports.charts import (
    SPIKES,
    Level,
    Mark,
    Panel,
    Ranges,
    Series,
    TimeChart,
    colour_of,
)
from framecast.reports.report import (
    Case,
    Chart,
    Details,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Table,
    Verdict,
    Warnings,
)

_SHORT = {CYCLES: ("cycles", "1/frame")}
_MOST_DRAWN = 3
_FIGURES = ("before", "after", "change", INTERVAL, "verdict")


def build(found: Diff) -> Report:
    groups = sorted(found.groups, key=_worst_first)
    parts, lines = _groups(found, groups) if groups[1:] else _one_group(found, groups[0])
    parts += [
        Details(lambda: _over_time(found, groups)),
        Warnings([each.text for each in warnings_in(found.notes)]),
        Notes([*lines, *_advice(found)]),
    ]
    cases = gate_cases(found) if found.max_regression is not None else map(_case, groups)
    return Report("diff", parts, f"{found.before} against {found.after}", cases)


def gate_cases(found: Diff) -> Iterator[Case]:
    """What the exit code rests on: the gate of each group, and the groups that a side lacks."""
    limit_pct = found.max_regression
    name = "change" if limit_pct is None else f"regression <= {limit_pct:g}%"
    yield from unread_cases(found.unread if limit_pct is not None else (), name)
    for group in found.groups:
        where = f"{group.name}: " if group.name else ""
        if not (group.before and group.after):
            lacking = found.after if group.before else found.before
            yield Case(group.name, name, MISSING, f"{where}no run in {lacking}")
        elif limit_pct is not None:
            gated = group.findings(limit_pct)
            yield Case(group.name, name, gated[0].verdict, where + message(gated, limit_pct))


def _case(group: Comparison) -> Case:
    return Case(group.name, "change", AS_GATE[_verdict(group)], headline(group))


def headline(group: Comparison, change: Change | None = None) -> str:
    change = change or _leading(group)
    otherwise = f"With no GPU time per frame to compare, {change.key[0]}"
    subject = capitalized(SUBJECTS.get(change.key, otherwise))
    verdict = change.verdict(group.tolerance_pct)
    if verdict == MISSING:
        return f"There is nothing to compare: {change.basis}."
    if change.error is None and verdict == UNDECIDED:
        return f"{subject} changed by {amount(change)}, which may be chance."
    if verdict == UNDECIDED:
        return f"{subject} is undecided: {amount(change)}."
    if verdict == SAME:
        return f"{subject} is the same, within {group.tolerance_pct:g}%: {amount(change)}."
    return f"{subject} is {verdict}: {amount(change)}."


def _leading(group: Comparison) -> Change:
    """GPU time, unless only the frame rate is worse."""
    work = next((each for each in group.changes if each.key not in (FPS, *WHOLE)), None)
    rate = group.rate if group.rate and group.rate.verdict() != MISSING else None
    choices = [each for each in (group.time or work, rate) if each] or group.changes
    return next((c for c in choices if c.verdict(group.tolerance_pct) == WORSE), choices[0])


def _also(group: Comparison) -> Iterator[str]:
    """What the headline would hide: the other of time and frame rate, and what else is worse."""
    lead, tolerance_pct = _leading(group), group.tolerance_pct
    for change in (group.time, group.rate):
        if change and change is not lead and (change is group.time or change.key == MEAN_FPS):
            yield from [headline(group, change)] * (change.verdict() != MISSING)
    worse = [c for c in group.changes if c.key in WHOLE and c.verdict(tolerance_pct) == WORSE]
    if names := ", ".join(each.key[0] for each in worse if each.key != MEAN_FPS):
        yield f"Worse over the whole run: {names}."


def _hidden(group: Comparison, limit_pct: float | None) -> list[str]:
    """The phone, size or run that fails where the group as a whole does not."""
    limit_pct = group.tolerance_pct if limit_pct is None else limit_pct
    found = [each for each in group.findings(limit_pct) if each.part and each.verdict == FAIL]
    return [f"{capitalized(clause(each, limit_pct))}." for each in found]


def _verdict(group: Comparison) -> str:
    return _leading(group).verdict(group.tolerance_pct)


def _worst_first(group: Comparison) -> tuple[int, float]:
    return list(AS_GATE).index(_verdict(group)), -_leading(group).loss_pct


def _unit(change: Change) -> str:
    return "FPS" if change.key in (FPS, MEAN_FPS) else change.key[1]


def _figures(change: Change, group: Comparison) -> list[object]:
    verdict = Verdict(change.verdict(group.tolerance_pct))
    return [change.before, change.after, size(change), interval(change), verdict]


def _mark(name: str, change: Change, group: Comparison) -> Mark:
    low, high = change.interval_pct or (None, None)
    return Mark(name, change.change_pct, low, high, colour_of(change.verdict(group.tolerance_pct)))


def _chart(of: str, marks: list[Mark], table: Table, limit_pct: float | None) -> Chart:
    caption = "Red is worse, green better, blue the same and grey undecided."
    if any(mark.low is not None for mark in marks):
        caption = f"A band is the {INTERVAL}. {caption}"
    level = None if limit_pct is None else Level(limit_pct, f"{limit_pct:g}% gate")
    plot = Ranges(marks, "after against before", level, changes=True)
    return Chart(f"Change in each {of}", plot, table, caption)


def _one_group(found: Diff, group: Comparison) -> tuple[list[Part], list[str]]:
    parts: list[Part] = [Headline(headline(group))]
    said = [*([group.cause.sentence] if group.cause else []), *_also(group)]
    if group.cause and _leading(group) is not group.time:
        said.insert(1, said.pop(0))  # the cause follows the sentence on GPU time
    parts += map(Paragraph, [*said, *_hidden(group, None) * (found.max_regression is None)])
    if (limit_pct := found.max_regression) is not None:
        gated = group.findings(limit_pct)
        why = f": {message(gated, limit_pct)}" * bool(EXIT_CODES[gated[0].verdict])
        parts.append(
            Paragraph(f"The {limit_pct:g}% gate {GATE_SAYS[gated[0].verdict]}{why}.", strong=True)
        )
    rows = [[*_SHORT.get(each.key, each.key), *_figures(each, group)] for each in group.changes]
    # A figure that may start from zero has no percentage to draw.
    marks = [_mark(each.key[0], each, group) for each in group.changes if is_relative(each)]
    table = Table(["quantity", "unit", *_FIGURES], rows, left=2)
    # A capture with no process name goes by its file's, which the next line gives.
    sides = [] if found.before.endswith(group.name) else [f"Compared: {group.name}."]
    for side, name, runs in (
        ("Before", found.before, group.before),
        ("After", found.after, group.after),
    ):
        extent = f"{len(runs)} run{'s' * (len(runs) != 1)}"
        if len(runs) == 1 and runs[0].get("timed"):
            extent = f"{runs[0]['start_s']:.0f} to {runs[0]['end_s']:.0f} s"
        sides.append(f"{side}: {name}, {extent}.")
    return [*parts, _chart("quantity", marks, table, limit_pct)], [*sides, *_remarks(group)]


def _groups(found: Diff, groups: list[Comparison]) -> tuple[list[Part], list[str]]:
    counts = ", ".join(f"{count} {each}" for each, count in Counter(map(_verdict, groups)).items())
    kinds = {_leading(group).key for group in groups}
    subject = "GPU time per frame" if kinds <= {TIME, CYCLES} else "The change"
    parts: list[Part] = [Headline(f"{subject} in {len(groups)} groups: {counts}.")]
    if (limit_pct := found.max_regression) is not None:
        gates = Counter(shown(group.findings(limit_pct)[0].verdict) for group in groups)
        listed = ", ".join(f"{count} {each}" for each, count in gates.items())
        parts.append(Paragraph(f"The {limit_pct:g}% gate: {listed}.", strong=True))
    hidden = [f"{group.name}: {line}" for group in groups for line in _hidden(group, limit_pct)]
    parts.append(Notes(hidden, "Within the groups", brief=5))
    rows = [
        [
            group.name or None,
            f"{len(group.before)}/{len(group.after)}",
            _unit(_leading(group)),
            *_figures(_leading(group), group),
        ]
        for group in groups
    ]
    marks = [_mark(group.name or "-", _leading(group), group) for group in groups]
    # A lost phone's group is named by more columns than the others.
    heading = ", ".join(dict.fromkeys(name for group in found.groups for name in group.labels))
    table = Table([heading, "runs", "unit", *_FIGURES], rows, left=3)
    owners: dict[str, list[str]] = {}
    for group in groups:
        for line in (*([group.cause.sentence] if group.cause else []), *_remarks(group)):
            owners.setdefault(line, []).append(group.name)
    lines = [
        f"{names[0] if len(names) == 1 else f'{len(names)} groups'}: {line}"
        for line, names in owners.items()
    ]
    lines.append("--format csv lists every quantity of every group.")
    return [*parts, _chart("group", marks, table, limit_pct)], lines


def _remarks(group: Comparison) -> list[str]:
    named: dict[str, list[str]] = {}
    for change in group.changes if group.before and group.after else ():
        for basis in change.basis.split("; ") if change.basis else ():
            named.setdefault(basis, []).append(change.key[0])
    every = len(group.changes)
    bases = [
        f"{'Every quantity' if len(names) == every > 1 else ', '.join(names)}: {basis}."
        for basis, names in named.items()
    ]
    return list(dict.fromkeys([*(each.text for each in remarks_in(group.notes)), *bases]))


def _advice(found: Diff) -> list[str]:
    doubted = [
        group for group in found.groups if _leading(group).error and _verdict(group) == UNDECIDED
    ]
    if not doubted:
        return []
    if not any(run.get("samples") for group in doubted for run in (*group.before, *group.after)):
        return ["More runs on each side narrow the interval."]
    replays = "" if any(group.pairings for group in doubted) else ", as does --paired on replays"
    return [f"A longer or steadier window narrows the interval{replays}."]


def _over_time(found: Diff, groups: list[Comparison]) -> Iterator[Chart]:
    """The first run of each side, for the worst groups."""
    for group in [each for each in groups if each.before and each.after and found.figures][
        :_MOST_DRAWN
    ]:
        runs = group.before[0], group.after[0]
        sampled = [
            {k: f.samples for k, f in found.figures[run["run"]].items() if f.samples is not None}
            for run in runs
        ]
        shared = [each.key for each in group.changes if all(each.key in side for side in sampled)]
        keys = [key for key in (CYCLES, TIME, BUSY) if key in shared][:1]
        keys += [key for key in shared if key == FPS or key[0] in ("memory_read", "memory_write")]
        if not keys or (timed := runs[0]["timed"]) != runs[1]["timed"]:
            continue
        lag_s = group.pairings[0].lag_s if group.pairings else 0.0
        times_s = [found.tables.of("samples", run)["time_s"].to_numpy() for run in runs]
        times_s = [
            each - each[0] - late_s + (not timed)
            for each, late_s in zip(times_s, (0, lag_s), strict=True)
        ]
        panels = [
            Panel(
                title(key),
                [
                    Series(side, times_s[at], sampled[at][key])
                    for at, side in enumerate(("before", "after"))
                ],
            )
            for key in keys
        ]
        rows = [
            [panel.title, line.label, *line.extremes(timed)]
            for panel in panels
            for line in panel.series
        ]
        caption = f"Each side's first run, from its own first sample. {SPIKES}"
        caption += f" After is moved by {-lag_s:+.1f} s, to line the replays up." * bool(lag_s)
        at = "at s" if timed else "sample"
        yield Chart(
            "Both sides over time" + f": {group.name}" * bool(groups[1:]),
            TimeChart(panels, "seconds" if timed else "sample"),
            Table(["", "side", "lowest", at, "highest", at], rows, left=2),
            caption,
        )
