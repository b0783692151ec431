"""Any number of selections to their tables: align, derive, aggregate. `judge` comes next."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from framecast.models.measure import aggregate, heat
from framecast.models.measure.align import align, stack
from framecast.models.measure.derive import WAYS, Kind, derive, given_for, kind_of
from framecast.models.measure.doubts import doubts
from framecast.models.measure.selection import LEADING, Cut, Selection, cut, mean_over_time
from framecast.models.measure.streams import BLOCKS, valid, where
from framecast.models.metrics import metrics
from framecast.models.notes import Note, basis
from framecast.models.runs import Stream, median
from framecast.models.schemas import COUNTERS, FRAMES, MEASURED, UNIT_RATES, conform
from framecast.models.tables import Tables, concat, rows_of, stacked
from framecast.models.verdict import GIVEN, LOGGED

# Counted on their own times, or only marks.
_NOT_ALIGNED = (
    *("frame_ms", "jank", "big_jank", "battery_pct", "scene", "recorded_s", "ended_early"),
    *("restart", *BLOCKS, "swap_ms", "cpu_utilization", "memory_hz"),
)
_OF_SAMPLES = ("run", "time_s", "fps", "gpu_mhz", *aggregate.RATES, *aggregate.STATES)
_GIVES_QUANTITY = ("fps", "time_ms", "busy", *UNIT_RATES)


def measure(selections: Mapping[int, Selection]) -> tuple[Tables, dict[int, str]]:
    """The runs, by the selections' numbers, and why each of the others has no samples."""
    kinds: dict[Kind, dict[int, Cut]] = {}
    given, empty, plain = {}, {}, []
    with np.errstate(all="ignore"):
        for run, selection in selections.items():
            if not selection.streams:  # a Snapshot's figures are all in its facts
                plain.append({"run": run, **selection.facts})
            elif why := _why_empty(selection, own := cut(selection)):
                empty[run] = why
            else:
                given[run] = given_for(selection)
                kinds.setdefault(kind_of(selection, own, given[run]), {})[run] = own
        parts = [_of_kind(kind, cuts, selections, given, empty) for kind, cuts in kinds.items()]
    tables = concat([*parts, Tables(conform(_frame(plain), MEASURED))] if plain else parts)
    slices = [
        each.slices.with_columns(run=pl.lit(run, pl.Int64))
        for run, each in selections.items()
        if each.slices is not None and run not in empty
    ]
    tables = replace(tables, slices=stacked([tables.slices, *slices]))
    first = Tables().noting(
        (r, n) for r, s in selections.items() if r not in empty for n in s.notes
    )
    return replace(tables, notes=stacked([first.notes, tables.notes])), empty


def _why_empty(selection: Selection, own: Cut) -> str | None:
    leading = [name for name in LEADING if name in selection.streams and name not in own.zero]
    if any(name in own.streams for name in leading) or (own.streams and not leading):
        return None
    if own.seconds:  # the window lies within one long frame
        own.streams["fps"] = Stream(own.seconds.time_s, own.seconds.fps)
        return None
    time_s = selection.streams[(leading or list(selection.streams))[0]].time_s
    return f"no samples in the chosen time. Its own run from {time_s[0]:.1f} to {time_s[-1]:.1f} s"


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame(
        pl.Series(
            name, [row.get(name) for row in rows], MEASURED.get(name, pl.String), strict=False
        )
        for name in names
    )


def _of_kind(
    kind: Kind,
    cuts: dict[int, Cut],
    selections: Mapping[int, Selection],
    given: Mapping[int, Mapping[str, float]],
    empty: dict[int, str],
) -> Tables:
    known = metrics()
    names = [n for n in sorted(kind.metrics) if n in known or n == "system_utilization"]
    names = [name for name in names if name not in _NOT_ALIGNED] or sorted(kind.metrics)[:1]
    counters = [name for name in names if name in known and known[name].is_counter]
    conditions = pl.DataFrame([{"run": run, **given[run]} for run in cuts])
    samples = align({run: {name: own.streams[name] for name in names} for run, own in cuts.items()})
    samples, bases = derive(samples, kind, conditions)
    kept = aggregate.working(samples, counters, "fps" in kind.given)
    found = aggregate.medians(samples, kept, counters, kind.has_frames)
    for run in cuts.keys() - set(found["run"]):
        empty[run] = "no samples are left: all are idle or junk. --idle-pct 0 keeps idle ones"
    cuts = {run: own for run, own in cuts.items() if run not in empty}

    is_headset = "gpu_time_ms" in kind.metrics and not kind.has_frames
    is_hot = np.zeros(samples.height, np.bool_)
    rows, notes, counted = [], list[tuple[int, Note]](), []
    for row in found.drop("time_ms_quantiles", strict=False).iter_rows(named=True):
        run = row["run"]
        selection, own = selections[run], cuts[run]
        facts = {"run": run} | own.facts | selection.facts | _conditions(kind, row, given[run])
        said = [*own.notes, *bases, *([] if row.get("way") is None else [WAYS[row["way"]]])]
        if row.get("throttle_level") or (row.get("clock_changes") and not is_headset):
            its = rows_of(samples, run)
            more, is_hot[its], of_heat = heat.throttling(samples[its], is_headset, facts["timed"])
            facts, said = facts | more, said + of_heat
        values = {name: row[name] for name in counters if row[name] is not None}
        if all(row.get(name) is None for name in _GIVES_QUANTITY):
            values = dict(_as_exported(own, facts, said))
        counted += [(run, name, value) for name, value in values.items()]
        notes += [(run, each) for each in (*said, *doubts(row | facts, selection, own))]
        rows.append(facts)
    if not rows:
        return Tables()

    seconds = aggregate.seconds_of(cuts, samples.with_columns(hot=is_hot))
    found = found.with_columns(pl.when(pl.Series([row["timed"] for row in rows])).then("gaps"))
    runs = _frame(rows).with_columns(metrics=sorted(kind.metrics))
    runs = runs.with_columns(
        runs[each.name].fill_null(each) if each.name in runs.columns else each
        for each in found
        if each.name in MEASURED
    )
    if seconds.height:
        runs = runs.join(aggregate.fps_quantiles(seconds), "run", "left", maintain_order="left")
    shown = {run: own.frames for run, own in cuts.items() if own.frames}
    columns = dict(zip(("time_s", "frame_ms"), zip(*shown.values(), strict=True), strict=False))
    return Tables(
        runs=conform(runs, MEASURED),
        samples=kept[[name for name in kept.columns if name in (*_OF_SAMPLES, *counters)]],
        seconds=seconds,
        frames=stack(list(shown), columns) if shown else pl.DataFrame(schema=FRAMES),
        counters=pl.DataFrame(counted, COUNTERS, orient="row"),
    ).noting(notes)


def _conditions(kind: Kind, row: Mapping[str, Any], given: Mapping[str, float]) -> dict[str, Any]:
    """What is known of a run's cap, clock and heat before its samples are looked into."""
    is_told = (
        row.get("throttle_level") == 0 and "gpu_time_ms" in kind.metrics and not kind.has_frames
    )
    source = GIVEN if "fps_cap" in given else LOGGED if row.get("fps_cap") else None
    return {
        "cap_source": source if given.get("fps_cap") != 0 else None,
        "assumed_mhz": None if row.get("gpu_mhz") else given.get("device_max_mhz"),
        "throttling": "no" if is_told or row.get("logged_mhz") else "unknown",
    }


def _as_exported(
    own: Cut, facts: Mapping[str, Any], said: list[Note]
) -> Iterator[tuple[str, float]]:
    """A run with no quantity has only its counters to show, known to the catalogue or not."""
    yield from ((name, 0.0) for name in sorted(own.zero - own.streams.keys()))
    for name, stream in own.streams.items():
        known = where(stream, valid(stream.value) >= 0)
        if known.value.size and name not in facts:
            is_in_bursts = not median(known.value)
            yield name, mean_over_time(known) if is_in_bursts else median(known.value)
            said.append(basis(name, "the mean over time" if is_in_bursts else "the median"))
