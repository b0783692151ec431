"""`diff`: whether one build runs worse than another."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median_high
from typing import Unpack

import polars as pl

from framecast.api.diff_traces import compare_traces, traces_in
from framecast.api.gates import at_targets, by_scene, games, load_for_gate
from framecast.api.load import SNAPSHOT_BYTES, Loaded, mixes_snapshots, setting_of, window_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.compare.changes import Change
from framecast.models.compare.diff import (
    OWN_COLUMNS,
    SCENE,
    Comparison,
    compare,
    diff_table,
    grouped,
    matched,
)
from framecast.models.compare.figures import Figures, figures_of
from framecast.models.compare.gate import RUN_ITSELF, tolerance_for
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning, warnings_in
from framecast.models.runs import Conditions
from framecast.models.tables import Row, Tables, concat
from framecast.parsers.io.inputs import Input, name_of
from framecast.parsers.io.source import STDIN

DEFAULT_BY = ("device", "workload")
# `START:END` in seconds, or the two as a pair. Either may be left open.
Window = str | tuple[float | None, float | None]


@dataclass(frozen=True, kw_only=True)
class Diff(Result):
    """`groups` hold the runs behind `table`, whose samples are in `tables`."""

    before: str
    after: str
    groups: list[Comparison]
    max_regression: float | None
    tables: Tables = field(default_factory=Tables)
    figures: Figures = field(default_factory=dict)
    # The files after that a fleet could not read.
    unread: Sequence[Row] = ()


def run(
    before: Input,
    after: Input,
    *,
    before_window: Window | None = None,
    after_window: Window | None = None,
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
    first, second = name_of(before), name_of(after)
    tolerance_pct = tolerance_for(max_regression)
    if first == second == STDIN:
        raise InputError("standard input can be read only once. Name a file for the other side")
    asked = [_within(conditions, window) for window in (before_window, after_window)]
    if traces_in(before) or traces_in(after):
        encoding = asked[0].encoding
        if paired or by or asked != [Conditions(encoding=encoding)] * 2:
            raise InputError("compute traces take no --paired, --by, window or capture option")
        notes: list[Note] = []
        group = replace(compare_traces(before, after, notes, encoding), tolerance_pct=tolerance_pct)
        return Diff(
            table=diff_table([group], max_regression),
            notes=notes,
            before=first,
            after=second,
            groups=[group],
            max_regression=max_regression,
        )

    old, new = (
        load_for_gate(p, own, catalogue) for p, own in zip((before, after), asked, strict=True)
    )
    tables, start = _both(old, new)
    # The new runs are judged against the earlier ones' target.
    kinds = (
        sides
        for g in _groups(old, new, tables, start, by)
        for sides in matched(g.before, g.after).values()
    )
    targets = {
        run["run"]: median_high(aims)
        for earlier, later in kinds
        if (aims := [run["target_fps"] for run in earlier if run["target_fps"]])
        for run in later
    }
    tables = at_targets(tables, targets)
    groups, figures = _groups(old, new, tables, start, by), figures_of(tables, counters=True)
    notes = warnings_in([*old.own_notes, *new.own_notes])
    for group in groups:
        group.tolerance_pct, named = tolerance_pct, f"{group.name}: " * (len(groups) > 1)
        try:
            compare(
                group,
                tables,
                figures,
                paired=paired,
                same_length=not (before_window or after_window),
            )
        except InputError as error:
            raise InputError(f"{named}{error}") from None
        apps = [{run["app"] for run in side if run["app"]} for side in (group.before, group.after)]
        if (
            "capture" in (old.kind, new.kind)
            and all(apps)
            and apps[0].isdisjoint(apps[1])
            and not paired
        ):
            why = f"the apps differ, {min(apps[0])} and then {min(apps[1])}. If they are one game, give --paired or a run sheet"
            group.parts.append(("", Change(RUN_ITSELF, None, None, basis=why)))
            group.notes.append(warning("other-app", why))
        notes += [replace(each, text=named + each.text) for each in warnings_in(group.notes)]
    if mixes_snapshots(tables.runs.with_columns(workload=pl.lit(""))):
        notes.append(SNAPSHOT_BYTES)
    if not any(group.before and group.after for group in groups):
        text = "no group is on both sides. --by chooses the columns that must match"
        notes.append(warning("no-common-group", text))
    return Diff(
        table=diff_table(groups, max_regression),
        notes=notes,
        before=old.name,
        after=new.name,
        groups=groups,
        max_regression=max_regression,
        tables=tables,
        figures=figures,
        unread=new.unread,
    )


diff = public("diff", run)


def _within(conditions: Conditions, window: Window | None) -> Conditions:
    """A side's own window takes the place of the others."""
    if window is None:
        return conditions
    return replace(conditions, start_s=None, end_s=None, windows=(window_of(window),))


def _both(old: Loaded, new: Loaded) -> tuple[Tables, int]:
    """The same game's runs on each side, and the number from which they are those after."""
    before = games(old.tables)
    sides = before, games(new.tables, before.runs["app"].unique())
    has_scenes = all(side.runs["parent"].count() for side in sides)
    before, after = (by_scene(side, has_scenes) for side in sides)
    start = max(before.runs["run"]) + 1
    # An app that was followed is the workload still, whichever is the busiest now.
    if new.kind == "capture":
        after = replace(
            after, runs=after.runs.with_columns(workload=pl.coalesce("app", "workload"))
        )
    return concat(
        [before, after.renumbered({run: start + run for run in after.runs["run"]})]
    ), start


def _groups(
    old: Loaded, new: Loaded, tables: Tables, start: int, by: Sequence[str] | str | None
) -> list[Comparison]:
    before, after = (
        [run for run in tables.rows if (run["run"] >= start) == side] for side in (0, 1)
    )
    scenes = [SCENE] * all(any(run[SCENE] for run in side) for side in (before, after))
    if "capture" not in (old.kind, new.kind):
        return grouped(before, after, _columns(by or [*DEFAULT_BY, *scenes], old, new))
    for side, runs in ((old, before), (new, after)):
        if side.kind != "capture" and len({run["capture"] for run in runs}) > 1:
            raise InputError(
                f"{side.name} holds {len(runs)} runs, and the other side is one capture. "
                "Give two captures, or two fleet outputs, run sheets or results files"
            )
    if by:
        raise InputError("--by groups fleet outputs, run sheets or results; a capture is one run")
    labels = {
        "device": before[0]["device"] or after[0]["device"],
        "workload": before[0]["workload"],
    }
    takes = [{run.get("take") for run in side} for side in (before, after)]
    # The takes may be of different scenes.
    groups = grouped(before, after, [*scenes, *["take"] * (takes[0] == takes[1] != {None})])
    return [replace(group, labels=labels | group.labels) for group in groups]


def _columns(by: Sequence[str] | str, old: Loaded, new: Loaded) -> list[str]:
    shared = sorted({*old.tables.labels} & {*new.tables.labels})
    known = {name.casefold(): name for name in (*OWN_COLUMNS, *shared)}
    asked = [name.strip() for name in (by.split(",") if isinstance(by, str) else by)]
    for name in (name for name in asked if name.casefold() not in known):
        raise InputError(
            f'--by: no column "{name}" on both sides. They have {", ".join(known.values())}'
        )
    return list(dict.fromkeys(known[name.casefold()] for name in asked))
