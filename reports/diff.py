"""The report of `diff`."""

from collections.abc import Iterator

import polars as pl
from msgspec.structs import replace

from framecast.api.diff import SIDES, Diff
from framecast.models.compare import figures
from framecast.models.compare.changes import Change
from framecast.models.compare.diff import Group
from framecast.models.compare.figures import CYCLES, FPS, MEAN_FPS, TIME, WHOLE
from framecast.models.compare.outcomes import SAME, WORSE
from framecast.models.findings.units import UNIT_NAMES
from framecast.models.notes import remarks_in
from framecast.models.tables import Row
from framecast.models.text import counted, listed
from framecast.reports import changes as words
from framecast.reports import run_charts
from framecast.reports.changes import INTERVAL, as_row, title
from framecast.reports.changes import gate_cases as gate_cases
from framecast.reports.charts import Level, Marks, Panel, Plot, thinned
from framecast.reports.columns import Cell, Columns, Table, records
from framecast.reports.formatting import capitalized, label, number, shared
from framecast.reports.report import Details, Paragraph, Part, Report

_SHORT = {CYCLES: ("cycles", "1/frame")}
_MOST_DRAWN, _MOST_NAMED = 3, 5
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
    overlays = Details(_overlays(found, groups))
    body.insert(len(body) if groups[1:] else 0, overlays)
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
    if worse := [label(key[0]) for key in others if group.verdict(key) == WORSE]:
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


def _table(found: Diff, lines: list[Row], named: Columns, of: str) -> Table:
    """Each line is a change's row, with its `name`, its `unit` and any `verdict`."""
    (was, now), rows, heading = found.names, records(lines), f"Change in each {of}"
    columns = {**named, "unit": "unit", f"{was} ": "before", f"{now} ": "after"}
    columns |= {"change": "change", INTERVAL: "interval"}
    if "verdict" not in rows.columns:
        return Table(rows, columns, heading=heading)
    # An interval that says nothing runs off the edge, so that the others stay legible.
    reach = max(100, *(2 * abs(each["value"] or 0) for each in lines))
    ends = (-100, reach) if any((each["high"] or 0) > reach for each in lines) else None
    limit_pct = found.max_regression
    level = Level(0) if limit_pct is None else Level(limit_pct, f"{limit_pct:g}% gate")
    axis, caption = f"{now} against {was}, %", f"A band is the {INTERVAL}."
    chart = Marks(axis, "name", "value", "low", "high", None, "verdict", level, ends, caption)
    return Table(rows, {**columns, "verdict": "verdict"}, "", heading, chart)


def _one_group(found: Diff, group: Group) -> tuple[list[Part], list[str]]:
    tables: dict[str, list[Row]] = {"quantity": [], "counter": []}
    for key, change in group.changes.items():
        id_, unit = _SHORT.get(key, key)
        row = as_row(change) | {"name": title(key), "id": id_, "unit": unit}
        if key[0] not in figures.COUNTERS:
            tables["quantity"].append(row | {"verdict": group.verdict(key)})
        elif key[0] not in _REPEATS:  # more of a counter need not be worse
            tables["counter"].append(row)
    named = lambda name, id_: Cell(name, short=id_), "name", "id"
    every = [_table(found, rows, {of: named}, of) for of, rows in tables.items() if rows]
    # A page has every row. Elsewhere, those that are the same are only named.
    same = [key for key in group.changes if key not in group.gated and group.verdict(key) == SAME]
    ids = [_SHORT.get(key, key)[0] for key in same if key[0] not in _REPEATS]
    brief = [replace(each, rows=each.rows.remove(pl.col("id").is_in(ids))) for each in every]
    rest = [Paragraph(f"The same: {', '.join(ids)}.")] if ids else []
    parts: list[Part] = [Details(every, instead=[*brief, *rest])]
    # A capture with no process name goes by its file's, which the next line gives.
    lines = [] if found.before.endswith(group.name) else [f"Compared: {group.name}."]
    sides = found.before, found.after
    for name, side, runs in zip(found.names, sides, (group.before, group.after), strict=True):
        extent = counted(len(runs), "run")
        if len(runs) == 1 and runs[0].get("timed"):
            extent = f"{runs[0]['start_s']:.0f} to {runs[0]['end_s']:.0f} s"
        lines.append(f"{capitalized(name) if name in SIDES else name}: {side}, {extent}.")
    return parts, [*lines, *_remarks(group)]


def _groups(found: Diff, groups: list[Group]) -> tuple[list[Part], list[str]]:
    rows, said = list[Row](), dict[str, list[str]]()
    for group in groups:
        change, runs = group.changes[group.leading], f"{len(group.before)}/{len(group.after)}"
        unit = "FPS" if change.key in (FPS, MEAN_FPS) else change.key[1]
        facts = {"name": group.name or "-", "runs": runs, "unit": unit}
        rows.append(as_row(change) | facts | {"verdict": group.lead_verdict})
        said[group.name] = [*(_explanation(group) if group.cause else ()), *_remarks(group)]
    # A lost phone's group is named by more columns than the others.
    heading = ", ".join(dict.fromkeys(name for group in found.groups for name in group.labels))
    table = _table(found, rows, {heading: "name", "runs": "runs"}, "group")
    lines = [f"{f'{len(n)} groups' if n[1:] else n[0]}: {' '.join(s)}" for n, s in shared(said)]
    lines.append("--format csv lists every quantity of every group.")
    return [table], lines


def _remarks(group: Group) -> Iterator[str]:
    yield from (each.text for each in remarks_in(group.notes))
    changes = group.changes.items() if group.before and group.after else ()
    bases = {label(key[0]): each.basis.split("; ") for key, each in changes if each.basis}
    for names, said in shared(bases):
        is_all = len(names) == len(group.changes) > 1
        yield f"{'Every quantity' if is_all else listed(names)}: {'; '.join(said)}."


def _overlays(found: Diff, groups: list[Group]) -> Iterator[Plot]:
    """The first run of each side, for the worst groups."""
    for group in [each for each in groups if each.before and each.after][:_MOST_DRAWN]:
        was, now = group.before[0], group.after[0]
        if None in (was.get("start_s"), now.get("start_s")) or was["timed"] != now["timed"]:
            continue
        lag_s = next(iter(group.lags_s), 0.0)
        sides = {
            name: run_charts.series_of(found.tables, run, -run["start_s"] - late_s)
            for name, run, late_s in zip(found.names, (was, now), (0, lag_s), strict=True)
        }
        panels, levels = [], run_charts.levels_of(was)
        ids = (id_ for panel in run_charts.PANELS for id_ in panel if id_ != "jank")
        for id_ in (each for each in ids if all(each in side for side in sides.values())):
            lines = [replace(s[id_], label=f"{s[id_].label}, {n}") for n, s in sides.items()]
            panels.append(Panel("", [*map(thinned, lines)], levels.get(id_)))
        caption = "Each side's first run, from its own start."
        if lag_s:
            caption += f" To line the replays up, {found.names[1]} is moved by {-lag_s:+.1f} s."
        heading = f"Both sides over time: {group.name}" if groups[1:] else "Both sides over time"
        yield Plot(heading, panels, run_charts.axis(was), caption, timed=True)
        yield from run_charts.distribution(sides, was)
