"""`diff`: whether one build runs worse than another, by its captures or its compute traces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from framecast.api import gates
from framecast.api.load import SNAPSHOT_BYTES, Loaded, mixes_snapshots, setting_of, window_of
from framecast.api.options import Capture
from framecast.api.results import public
from framecast.api.timeline import is_timeline, load_trace
from framecast.models.compare.changes import estimate
from framecast.models.compare.diff import OWN_COLUMNS, Group, compare, diff_table, groups_in
from framecast.models.compare.figures import Figure, Key, figures_of
from framecast.models.compare.matching import SCENE
from framecast.models.compute.summary import totals
from framecast.models.errors import InputError
from framecast.models.notes import Note, note, warning, warnings_in
from framecast.models.runs import Conditions
from framecast.models.tables import IS_WHOLE, Tables, concat
from framecast.models.text import as_text
from framecast.parsers.fleet_output import is_fleet_output
from framecast.parsers.io.columns import one_spelling
from framecast.parsers.io.inputs import Input, is_path, name_of
from framecast.parsers.io.source import STDIN

SIDES = ("before", "after")
# `START:END` in seconds, or the two as a pair. Either may be left open.
Window = str | tuple[float | None, float | None]


@dataclass(frozen=True, kw_only=True)
class Diff(gates.Compared[Group]):
    before: str
    after: str
    # What a report calls them.
    names: Sequence[str] = SIDES
    tables: Tables


def run(
    before: Input,
    after: Input,
    *,
    before_window: Window | None = None,
    after_window: Window | None = None,
    names: Sequence[str] | str | None = None,
    paired: bool = False,
    by: Sequence[str] | str | None = None,
    max_regression: float | None = None,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Diff:
    """The change in each quantity per frame, with its 95% interval and a verdict.

    Takes two captures, results files, run sheets, fleet outputs, compute traces or folders of
    repeated traces. With `max_regression`, the column `gate` says pass, fail, undecided or
    missing for each group's GPU time, mean frame rate and stutter.
    """
    conditions, catalogue = setting_of(options, target_fps)
    if name_of(before) == name_of(after) == STDIN:
        raise InputError("standard input can be read only once. Name a file for the other side")
    names = names.split(",") if isinstance(names, str) else names or SIDES
    names = [str(each).strip() for each in names]
    if len(names) != 2 or len(set(names) - {""}) != 2:
        raise InputError(f'--names takes two that differ, as in old,new; got "{",".join(names)}"')
    asked = [_within(conditions, window) for window in (before_window, after_window)]
    notes: list[Note] = []
    if traces_in(before) or traces_in(after):
        if paired or by or asked != [Conditions(encoding=conditions.encoding)] * 2:
            raise InputError("compute traces take no --paired, --by, window or capture option")
        groups = [compare_traces(before, after, max_regression, notes, conditions.encoding)]
        tables = Tables()
    else:
        old = gates.load_for_gate(before, asked[0], catalogue)
        new = gates.load_for_gate(after, asked[1], catalogue)
        was = gates.games(old.tables)
        now = gates.games(new.tables, was.runs["app"].unique())
        old, new = replace(old, tables=was), replace(new, tables=now)
        tables, groups = _groups(old, new, by, max_regression)
        sets = ((a, a + b) for group in groups for a, b in group.kinds.values())
        tables = gates.at_earlier_targets(tables, sets)
        figures = figures_of(tables, counters=True)
        notes += warnings_in([*old.own_notes, *new.own_notes])
        for group in groups:
            named = f"{group.name}: " if groups[1:] else ""
            try:
                compare(group, figures, paired=paired, window=window_of(after_window or ":"))
            except InputError as error:
                raise InputError(f"{named}{error}") from None
            if not group.kinds:
                group.gaps.append(f"no run in {new.name if group.before else old.name}")
            notes += [replace(each, text=named + each.text) for each in warnings_in(group.notes)]
        notes += gates.note_gaps(groups, [*new.unread, *gates.newly_unreached(was.rows, now.rows)])
        if mixes_snapshots(tables.runs.with_columns(workload=pl.lit(""))):
            notes.append(SNAPSHOT_BYTES)
        if not any(group.kinds for group in groups):
            text = "no group is on both sides. --by chooses the columns that must match"
            notes.append(warning("no-common-group", text))
    return Diff(
        table=diff_table(groups),
        notes=notes,
        groups=groups,
        max_regression=max_regression,
        before=name_of(before),
        after=name_of(after),
        names=names,
        tables=tables,
    )


diff = public("diff", run)


def _within(conditions: Conditions, window: Window | None) -> Conditions:
    """A side's own window takes the place of the others."""
    if window is None:
        return conditions
    return replace(conditions, start_s=None, end_s=None, windows=(window_of(window),))


def _groups(
    old: Loaded, new: Loaded, by: Sequence[str] | str | None, max_pct: float | None
) -> tuple[Tables, list[Group]]:
    """The runs of both sides, together and in groups."""
    sides = old.tables, new.tables
    by_scene = all(side.runs["parent"].count() for side in sides)
    before, after = (s.where(~gates.has_scenes(s) if by_scene else IS_WHOLE) for s in sides)
    columns = [SCENE] if before.runs[SCENE].count() and after.runs[SCENE].count() else []
    labels = {}
    if "capture" not in (old.kind, new.kind):
        columns = _columns(by, old, new) if by else ["device", "workload", *columns]
    elif by:
        raise InputError("--by groups fleet outputs, run sheets or results; a capture is one run")
    else:
        for side, runs in ((old, before.runs), (new, after.runs)):
            if runs["capture"].n_unique() > 1:
                raise InputError(
                    f"{side.name} holds {runs.height} runs, and the other side is one capture. "
                    "Give two captures, or two fleet outputs, run sheets or results files"
                )
        first, second = before.rows[0], after.rows[0]
        labels = {"device": first["device"] or second["device"], "workload": first["workload"]}
        # Equally many takes may be of different scenes.
        if {r.get("take") for r in before.rows} == {r.get("take") for r in after.rows} != {None}:
            columns.append("take")
    start = max(before.runs["run"]) + 1
    tables = concat([before, after.renumbered({run: start + run for run in after.runs["run"]})])
    tables = tables.with_columns(one_spelling(tables.runs[SCENE]))
    groups = groups_in(tables.rows, lambda run: run["run"] >= start, columns, max_pct)
    return tables, [replace(group, labels=labels | group.labels) for group in groups]


def _columns(by: Sequence[str] | str, old: Loaded, new: Loaded) -> list[str]:
    shared = sorted({*old.tables.labels} & {*new.tables.labels})
    known = {name.casefold(): name for name in (*OWN_COLUMNS, *shared)}
    asked = [name.strip() for name in (by.split(",") if isinstance(by, str) else by)]
    if unknown := [name for name in asked if name.casefold() not in known]:
        had = ", ".join(known.values())
        raise InputError(f'--by: no column "{unknown[0]}" on both sides. They have {had}')
    return list(dict.fromkeys(known[name.casefold()] for name in asked))


def traces_in(side: Input) -> list[Input]:
    """None where the side is something else. A folder of gem5-gpu's output is one trace."""
    if is_path(side) and is_fleet_output(side):
        return []
    if is_timeline(side):
        return [side]
    return [path for path in _entries(side) if is_timeline(path)]


def compare_traces(
    before: Input, after: Input, max_pct: float | None, notes: list[Note], encoding: str | None
) -> Group:
    """Each total that every trace gives. The scatter between repeats makes the interval."""
    old, new = _repeats(before, notes, encoding), _repeats(after, notes, encoding)
    labels = {"workload": as_text(Path(name_of(before)).name), "device": None}
    group = Group(labels, [{}] * len(old), [{}] * len(new), max_pct)
    for key in (key for key in old[0] if all(key in each for each in (*old, *new))):
        change = estimate(key, [each[key] for each in old], [each[key] for each in new])
        if change.before and change.after == 0:  # a rewrite may leave no copies or no idle time
            change = replace(change, log_ratio=-math.inf, basis="no interval: it fell to zero")
        group.changes[key] = change
    if len(old) == len(new) == 1:
        text = "One trace a side cannot tell a change from noise. Give folders of repeats."
        group.notes.append(note("one-trace", text))
    return group


def _entries(side: Input) -> list[Path]:
    return sorted(Path(side).glob("[!.]*")) if is_path(side) and Path(side).is_dir() else []


def _repeats(side: Input, notes: list[Note], encoding: str | None) -> list[dict[Key, Figure]]:
    traces = traces_in(side)
    if not traces and is_path(side) and (Path(side).is_file() or Path(side).is_dir()):
        raise InputError(f"{side} is no compute trace, and the other side is. Give two of a kind")
    if traces and traces[0] is not side:
        notes += [
            warning("skipped-file", "left out, as it is no compute trace").about(path)
            for path in _entries(side)
            if path not in traces
        ]
    found = []
    for trace in traces or [side]:
        known = [r for r in totals(load_trace(trace, notes, encoding)[0]) if r.value is not None]
        found.append({(r.quantity, r.unit or ""): Figure(r.value or 0.0) for r in known})
    return found
