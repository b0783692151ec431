"""The report of `diff`."""

from collections.abc import Iterator

from framecast.api.diff import Diff
from framecast.models.compare import figures
from framecast.models.compare.changes import Change
from framecast.models.compare.diff import Group
from framecast.models.compare.figures import BUSY, CYCLES, FPS, MEAN_FPS, TIME, WHOLE
from framecast.models.compare.outcomes import WORSE
from framecast.models.findings.units import UNIT_NAMES
from framecast.models.notes import remarks_in
from framecast.models.text import counted, listed
from framecast.reports import changes as words
from framecast.reports.changes import INTERVAL, interval, is_relative, size, title
from framecast.reports.changes import gate_cases as gate_cases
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
from framecast.reports.formatting import number
from framecast.reports.report import MOST_ROWS, Chart, Details, Part, Report, Table, Verdict

_SHORT = {CYCLES: ("cycles", "1/frame")}
_MOST_DRAWN, _MOST_NAMED = 3, 5
_FIGURES = ("before", "after", "change", INTERVAL, "verdict")
# The kinds of work that a headline may name, each with the unit that does it.
_WORK = {
    "fragment": ("fragments", None),
    "vertex": ("vertices", "geometry"),
    "primitive": ("polygons", "geometry"),
    "texture": ("texels", "texture"),
    "alu": ("ALU work", "alu"),
    "fragment_alu_full": ("full-precision instructions", "alu"),
    "fragment_alu_half": ("half-precision instructions", "alu"),
    "efu": ("special functions", "efu"),
    "memory_read": ("reads", "memory"),
    "texture_read_bytes": ("texture reads", "memory"),
    "vertex_read_bytes": ("vertex reads", "memory"),
    "memory_write": ("writes", "memory"),
}
# Counters that only repeat a quantity.
_REPEATS = ("clocks", "read_bytes", "write_bytes", "vertices", "fragments", "polygons")


def build(found: Diff) -> Report:
    groups = words.ranked(found.groups)
    body, notes = _groups(found, groups) if groups[1:] else _one_group(found, groups[0])
    body.append(Details(lambda: _over_time(found, groups)))
    names = "diff", f"{found.before} against {found.after}"
    return words.report(found, names, _opening, body, notes)


def _opening(group: Group) -> Iterator[str]:
    """The headline, then what it would hide: the rest of what is gated, and what else is worse."""
    for key in dict.fromkeys([group.leading, *group.gated]):
        if key in (group.leading, TIME, CYCLES, MEAN_FPS):
            yield words.sentence(group, group.changes[key])
        if key == next(iter(group.gated), group.leading):
            yield from _explanation(group)
    others = (key for key in WHOLE if key in group.changes and key not in (MEAN_FPS, group.leading))
    if worse := [key[0] for key in others if group.verdict(key) == WORSE]:
        yield f"Worse over the whole run: {', '.join(worse)}."


def _explanation(group: Group) -> Iterator[str]:
    """The cause and its work, and apart from that, the work that merely changed with it."""
    work = [group.changes[key] for key in map(figures.per_frame, _WORK) if key in group.changes]
    moved = [each for each in work if each.has_moved(group.tolerance_pct)]
    moved.sort(key=lambda each: -abs(each.log_ratio or 0))
    unit, share = group.cause or (None, None)
    own = [each for each in moved if unit and _WORK[each.key[0]][1] == unit]
    if unit and share:
        why = f"its own time per frame moved by {share:.0%} of the change"
        yield f"The {UNIT_NAMES[unit]} unit explains it: {why}."
    elif unit:
        why = "its work kept pace with the time, though its load was not measured"
        yield f"The {UNIT_NAMES[unit]} unit is the likely cause: {why}."
    if own:
        yield f"Its work per frame: {_named(own)}."
    if others := [each for each in moved if each not in own]:
        unproven = ", though none is shown to be the cause" if group.cause else ""
        lead = "Other changes" if own else "The largest changes"
        yield f"{lead} in work per frame{unproven}: {_named(others)}."
    elif group.cause and not unit:
        why = "no counted work changed" if work else "no unit's work was counted on both sides"
        yield f"The cause is unknown: {why}."


def _named(changes: list[Change]) -> str:
    """Traffic has its size too, since a small stream can double and cost nothing."""
    named = []
    for each in changes[:_MOST_NAMED]:
        traffic = f" ({number(abs(each.rise))}B)" if each.key[1].startswith("bytes") else ""
        named.append(f"{_WORK[each.key[0]][0]} {each.change_pct:+.0f}%{traffic}")
    return ", ".join(named)


def _figures(change: Change, group: Group) -> list[object]:
    verdict = Verdict(group.verdict(change.key))
    return [change.before, change.after, size(change), interval(change), verdict]


def _mark(name: str, change: Change, group: Group) -> Mark:
    low, high = change.interval_pct or (None, None)
    return Mark(name, change.change_pct, low, high, colour_of(change.verdict(group.tolerance_pct)))


def _chart(of: str, marks: list[Mark], table: Table, limit_pct: float | None) -> Chart:
    caption = "Red is worse, green better, blue the same and grey undecided."
    if any(mark.low is not None for mark in marks):
        caption = f"A band is the {INTERVAL}. {caption}"
    level = None if limit_pct is None else Level(limit_pct, f"{limit_pct:g}% gate")
    plot = Ranges(marks, "after against before", level, changes=True)
    return Chart(f"Change in each {of}", plot, table, caption)


def _one_group(found: Diff, group: Group) -> tuple[list[Part], list[str]]:
    changes = [each for key, each in group.changes.items() if key[0] not in figures.COUNTERS]
    rows = [[*_SHORT.get(each.key, each.key), *_figures(each, group)] for each in changes]
    # A figure that may start from zero has no percentage to draw.
    marks = [_mark(each.key[0], each, group) for each in changes if is_relative(each)]
    table = Table(["quantity", "unit", *_FIGURES], rows, left=2)
    parts: list[Part] = [_chart("quantity", marks, table, found.max_regression)]
    counters = [c for c in group.changes.values() if c not in changes and c.key[0] not in _REPEATS]
    # More of a counter need not be worse, so these have no verdict.
    if rows := [[*each.key, *_figures(each, group)[:-1]] for each in counters]:
        parts.append(Table(["counter", "unit", *_FIGURES[:-1]], rows, left=2))
    # A capture with no process name goes by its file's, which the next line gives.
    lines = [] if found.before.endswith(group.name) else [f"Compared: {group.name}."]
    sides = {f"Before: {found.before}": group.before, f"After: {found.after}": group.after}
    for side, runs in sides.items():
        extent = counted(len(runs), "run")
        if len(runs) == 1 and runs[0].get("timed"):
            extent = f"{runs[0]['start_s']:.0f} to {runs[0]['end_s']:.0f} s"
        lines.append(f"{side}, {extent}.")
    return parts, [*lines, *_remarks(group)]


def _groups(found: Diff, groups: list[Group]) -> tuple[list[Part], list[str]]:
    rows, marks, owners = [], [], dict[str, list[str]]()
    for group in groups:
        change, runs = group.changes[group.leading], f"{len(group.before)}/{len(group.after)}"
        unit = "FPS" if change.key in (FPS, MEAN_FPS) else change.key[1]
        rows.append([group.name or None, runs, unit, *_figures(change, group)])
        marks.append(_mark(group.name or "-", change, group))
        for line in (*(_explanation(group) if group.cause else ()), *_remarks(group)):
            owners.setdefault(line, []).append(group.name)
    # A lost phone's group is named by more columns than the others.
    heading = ", ".join(dict.fromkeys(name for group in found.groups for name in group.labels))
    table = Table([heading, "runs", "unit", *_FIGURES], rows, left=3, brief=MOST_ROWS)
    lines = [f"{f'{len(n)} groups' if n[1:] else n[0]}: {line}" for line, n in owners.items()]
    lines.append("--format csv lists every quantity of every group.")
    return [_chart("group", marks, table, found.max_regression)], lines


def _remarks(group: Group) -> Iterator[str]:
    yield from (each.text for each in remarks_in(group.notes))
    named: dict[str, list[str]] = {}
    for (name, _), change in group.changes.items() if group.before and group.after else ():
        for basis in change.basis.split("; ") if change.basis else ():
            named.setdefault(basis, []).append(name)
    for basis, names in named.items():
        is_all = len(names) == len(group.changes) > 1
        yield f"{'Every quantity' if is_all else listed(names)}: {basis}."


def _over_time(found: Diff, groups: list[Group]) -> Iterator[Chart]:
    """The first run of each side, for the worst groups."""
    for group in [each for each in groups if each.before and each.after and found.figures][
        :_MOST_DRAWN
    ]:
        runs = group.before[0], group.after[0]
        sampled = [
            {k: f.samples for k, f in found.figures[run["run"]].items() if f.samples.size}
            for run in runs
        ]
        shared = [key for key in group.changes if all(key in side for side in sampled)]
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
