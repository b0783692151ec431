"""What the files of one recording tell each other."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from framecast.models.errors import InputError
from framecast.models.measure.streams import OF_DEVICE, is_timed, where
from framecast.models.measure.windows import Spans
from framecast.models.notes import Note, assumption, note, warning, warnings_in
from framecast.models.quantities import WHOLE_RUN
from framecast.models.runs import Conditions, Stream
from framecast.models.schemas import DRAWS
from framecast.models.tables import RUN, Row, Tables, stacked
from framecast.models.verdict import MISS, WORST_FIRST, judge
from framecast.parsers.io.source import Parsed

# The profilers' clocks differ, so medians pass, not samples.
_SHARED = ("fps", "fps_cap", "width", "height", "gpu_mhz")
# True of the run, whichever file saw it.
_OF_THE_RUN = (
    *(name for name in WHOLE_RUN if name != "time_ms_p95"),
    *("overhead_ms", "refresh_hz", "cpu_mhz", "cpu_tail", "fps_quantiles", "ended_early"),
)
# Two replays of one frame agree on a counter's sum to within this.
_REPLAY_TOLERANCE = 0.1


def with_snapshot_whole(files: dict[str, Parsed]) -> dict[str, Parsed]:
    """The parts of one Snapshot as one file, under the name of the part that has Clocks."""
    parts = [name for name, parsed in files.items() if parsed.kind == "draws"]
    # Passes are found from the markers' totals, so that part's are the surest.
    parts.sort(key=lambda name: "clocks" not in files[name].table.columns)
    joined = {name: parsed for name, parsed in files.items() if name not in parts[1:]}
    for name in parts[1:]:
        joined[parts[0]] = _with_part(joined[parts[0]], parts[0], files[name], name)
    return joined


def _with_part(whole: Parsed, whole_name: str, part: Parsed, name: str) -> Parsed:
    """A part holds more counters of the same draws, or the same counters of more draws."""
    ours, theirs = whole.table, part.table
    notes = [*whole.notes, *(each.about(Path(name).name) for each in warnings_in(part.notes))]
    counters = [column for column in theirs.columns if column not in DRAWS]
    if set(ours.columns) == set(theirs.columns) and set(ours["draw"]).isdisjoint(theirs["draw"]):
        return replace(whole, table=pl.concat([ours, theirs], how="diagonal"), notes=tuple(notes))
    # Each context may number its draws afresh, and a spreadsheet may have sorted either part.
    keys = [pl.col("draw", "name"), pl.col("draw").cum_count().over("draw").alias("repeat")]
    places = [{key: n for n, key in enumerate(t.select(keys).iter_rows())} for t in (ours, theirs)]
    for lacking, has, other in ((name, *places), (whole_name, *reversed(places))):
        if lone := next((key for key in has if key not in other), None):
            raise InputError(
                f"{whole_name} and {name} are not parts of one Snapshot: {lacking} has no draw "
                f"{lone[0]} ({lone[1]}). Export each part from the same frame, with all its rows"
            )
    theirs = theirs[[places[1][key] for key in places[0]]]
    added = [theirs[c] for c in counters if c not in ours.columns or not (ours[c] > 0).any()]
    for shared in {"clocks"}.intersection(ours.columns, counters) - {each.name for each in added}:
        kept, left = float(ours[shared].sum()), float(theirs[shared].sum())
        if left and abs(left / kept - 1) > _REPLAY_TOLERANCE:
            text = f"its Clocks sum to {kept:,.0f}, and those of {Path(name).name} to {left:,.0f}"
            notes.append(warning("parts-differ", f"{text}. Only the first are used"))
    return replace(whole, table=ours.with_columns(added), notes=tuple(notes))


def with_device_logs(files: dict[str, Parsed]) -> dict[str, Parsed]:
    """A battery log is no run. Its streams join those of each capture that has a time axis."""
    timed = {name: p.streams for name, p in files.items() if p.streams and is_timed(p.streams)}
    logs = [name for name, streams in timed.items() if all(key[3] in OF_DEVICE for key in streams)]
    if len(logs) == len(timed):
        return files
    joined = {name: parsed for name, parsed in files.items() if name not in logs}
    for name in timed.keys() - logs:
        for log in logs:
            joined[name] = _merged(joined[name], files[log], log)
    return joined


def _merged(capture: Parsed, log: Parsed, log_name: str) -> Parsed:
    shift_s, notes = 0.0, [*capture.notes, *log.notes]
    if capture.started_s is None or log.started_s is None:
        text = f"With no clock in common, {Path(log_name).name} is taken to start with the capture."
        notes.append(assumption("started-together", text))
    else:
        shift_s = log.started_s - capture.started_s
    own = capture.streams or {}
    end_s, added = max(each.time_s.max() for each in own.values()), {}
    for key, (time_s, value) in (log.streams or {}).items():
        if (is_during := (time_s + shift_s >= 0) & (time_s + shift_s <= end_s)).any():
            added[key] = where(Stream(time_s + shift_s, value), is_during)
    if not added:
        raise InputError(
            f"{log_name}: it starts {abs(shift_s):,.0f} s {'after' if shift_s > 0 else 'before'} "
            "the capture and does not overlap it. Join the logs of one run"
        )
    return replace(capture, streams={**own, **added}, notes=tuple(notes))


def in_time_of(
    own: Parsed, asked: Conditions, other: Parsed, kept: Spans | None
) -> tuple[Parsed, Conditions]:
    """A file that names no scenes is read for the time that was `kept` of one that does."""
    shift_s = 0.0
    if own.started_s is None or other.started_s is None:
        text = "With no clock in common, it is taken to start with the file that names the scenes."
        own = replace(own, notes=(*own.notes, assumption("started-together", text)))
    else:
        shift_s = other.started_s - own.started_s
    windows = tuple(
        (start + shift_s, end + shift_s) for start, end in zip(*kept or (), strict=True)
    )
    return own, replace(asked, windows=windows, start_s=None, end_s=None, scenes=(), skips=())


def lent_conditions(number: int, mains: Sequence[Row]) -> tuple[dict[str, Any], list[Note]]:
    """The conditions that one of `mains` lacks, from the first that has each."""
    lent, notes = {}, []
    lacking = [n for run in mains if run["run"] == number for n in _SHARED if run[n] is None]
    for name in lacking:
        if other := next((other for other in mains if other[name]), None):
            lent[name] = (other["working_fps"] if name == "fps" else None) or other[name]
            text = f"{name} {lent[name]:.4g} is the median in {Path(other['file']).name}."
            notes.append(note("joined", text))
    return lent, notes


def with_verdicts_shared(tables: Tables) -> Tables:
    """A recording went as badly as the worst of its files shows.

    A file of counters takes that file's frames, and so does a main run whose own look better.
    """
    runs, rate = tables.runs, pl.col("fps_quantiles")
    if runs.n_unique(["capture", "file"]) == runs["capture"].n_unique():
        return tables
    take = pl.col("take") if "take" in runs.columns else pl.lit(None, pl.String)
    judged = judge(tables).runs
    own = runs.with_columns(take=take, rank=judged.select(WORST_FIRST[0]).to_series())
    lenders = own.filter(rate.is_not_null()).unique(["capture", "file", "take"], keep="first")
    pairs = own.join(lenders, "capture", suffix=" lent").sort("run", "rank lent", "run lent")
    pairs = pairs.remove(file=pl.col("file lent")).remove(pl.col("take") != pl.col("take lent"))
    notes = []
    for pair in pairs.filter(rate.is_not_null(), pl.col("run lent") < RUN).iter_rows(named=True):
        mean, first = (sum(pair[name]) / 101 for name in ("fps_quantiles", "fps_quantiles lent"))
        if abs(mean - first) > MISS * first:
            text = f"it averages {first:.0f} FPS, but {Path(pair['file']).name} {mean:.0f}"
            notes.append((pair["run lent"], warning("not-one-run", f"{text}. Join only one run's")))
    looks_better = pl.col("main") & (pl.col("rank") > pl.col("rank lent"))
    pairs = pairs.filter(RUN.is_first_distinct(), rate.is_null() | looks_better)
    shared = pairs.select(
        "run",
        *(pl.coalesce(pl.when(rate.is_null()).then(n), f"{n} lent", n) for n in _OF_THE_RUN),
        cap_source=pl.when(rate.is_null()).then("cap_source lent"),
    )

    def with_lent(rows: pl.DataFrame) -> pl.DataFrame:
        theirs = rows.rename({"run": "run lent"})
        lent = pairs["run", "run lent"].join(theirs, "run lent", maintain_order="left_right")
        return stacked([rows.remove(RUN.is_in(pairs["run"].implode())), lent.drop("run lent")])

    runs = runs.update(shared, "run", maintain_order="left")
    seconds, frames = with_lent(tables.seconds), with_lent(tables.frames)
    return replace(tables, runs=runs, seconds=seconds, frames=frames).noting(notes)
