"""`analyze --follow`: the rows of each sample of a live stream, as it arrives."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.errors import InputError, log
from framecast.models.findings.table import analysis_table
from framecast.models.measure.aggregate import fps_quantiles
from framecast.models.measure.doubts import DOUBTFUL_OPTION
from framecast.models.measure.pipeline import measure
from framecast.models.measure.selection import Selection, select
from framecast.models.measure.streams import Keyed, streams_in
from framecast.models.measure.windows import chosen_time
from framecast.models.notes import basis, log_warnings
from framecast.models.runs import Conditions
from framecast.models.schemas import APP, MEASURED, SECONDS, conform
from framecast.models.tables import RUN, Tables, concat
from framecast.models.text import as_text, counted
from framecast.models.verdict import GIVEN, TOTALS, concluded, judge
from framecast.parsers.io.source import STDIN, STDIN_NAME
from framecast.parsers.live import follow

# A start-up sample can read anything, so a doubt must hold for this many samples on end.
_DOUBTED_SAMPLES = 3
# These say nothing of one sample, so they are over all so far.
_RUNNING = ("fps_mean", "missed_pct", "stale_pct", "duration_s", "unobserved_s")
_OF_A_CAPTURE = ("time_ms_p95", "throttling", "throttle_start_s", "clock_changes", "gaps")
_AIMS = ("fps_cap", "cap_source", "target_fps", "target_source", "refresh_hz")
# Lines come once a second, so a longer pause than this was not observed.
_GAP_S = 2.5
_FPS, _TIME = pl.col("fps"), pl.col("captured_s").fill_nan(None)


def follow_analysis(
    path: Path | str, conditions: Conditions, catalogue: Catalogue
) -> Iterator[pl.DataFrame]:
    """A table for the usable samples that have come, each numbered in `sample`.

    Of the earlier ones only a row a second is kept, for the verdict so far.
    """
    name = STDIN_NAME if str(path) == STDIN else str(path)
    device = catalogue.resolve(conditions.device) if conditions.device else None
    kept, target = chosen_time(conditions, {}), conditions.target_fps
    whole = replace(conditions, start_s=None, end_s=None, windows=(), skips=())
    facts = {"file": as_text(str(path)), "device": conditions.device, "target_fps": target}
    facts["target_source"] = GIVEN if target else None
    number = wanted = shown = doubted = 0
    problem, time_s = "no samples" if kept is None else "no samples in the window", -np.inf
    past: dict[str | None, pl.DataFrame] = {}
    for arrived in follow(path, encoding=conditions.encoding):
        chosen: list[Selection] = []
        log_warnings(each.about(name) for parsed in arrived for each in parsed.notes)
        for streams in filter(None, (each.streams or streams_in(each.table) for each in arrived)):
            time_s = float(next(iter(streams.values())).time_s[0])
            time_s = number * (conditions.period_s or np.nan) if np.isnan(time_s) else time_s
            if np.isnan(time_s) and kept is not None:
                raise InputError(f"{name}: it has no time axis for a window. Give --period")
            is_wanted = kept is None or bool(kept.contain(np.array([time_s]))[0])
            number, wanted = number + 1, wanted + is_wanted
            own = facts | {"capture": number, "captured_s": time_s, "main": is_wanted}
            try:
                found = _selections(streams, whole, device, has_begun=bool(past or chosen))
                chosen += [replace(each, facts=each.facts | own) for each in found]
            except InputError as error:
                problem = str(error)
        tables, empty = measure(dict(enumerate(chosen)))
        problem = next(iter(empty.values()), problem)
        doubts = dict(tables.notes.filter(code=DOUBTFUL_OPTION)["run", "text"].iter_rows())
        for run in tables.runs["run"]:
            doubted = doubted + 1 if run in doubts or doubted >= _DOUBTED_SAMPLES else 0
            if doubted == _DOUBTED_SAMPLES:
                log.warning("%s: %s", name, doubts[run])
        tables = _so_far(tables, past)
        shown += tables.runs["capture"].n_unique()
        if tables.runs.height:
            yield analysis_table(tables, catalogue, "capture").rename({"capture": "sample"})
        if kept is not None and time_s > kept.ends.max(initial=-1):
            break
    if not shown:
        raise InputError(f"{name}: {problem}")
    if dropped := wanted - shown:
        log.warning("%s: left out %s (the last: %s)", name, counted(dropped, "sample"), problem)


def _selections(
    streams: Keyed, conditions: Conditions, device: Device | None, has_begun: bool
) -> list[Selection]:
    """In a lone sample, `select` would take a zero for a counter that was not ticked."""
    value = {metric: each.value[0] for (*_, metric), each in streams.items()}
    if value.get("fps") == 0 and has_begun:
        process = next(process for process, *_, metric in streams if metric == "fps")
        return [Selection({}, conditions, device, {"process": process, "scope": APP, "fps": 0.0})]
    if value.get("read_bytes") == 0 and value.get("texture_read_bytes", 0) > 0:
        raise InputError("junk readings, as at start-up")
    return select(streams, conditions, device)


def _so_far(tables: Tables, past: dict[str | None, pl.DataFrame]) -> Tables:
    """Each sample of the chosen time, with the verdict on its process until then."""
    unknown = (pl.lit(None, MEASURED[name]).alias(name) for name in _OF_A_CAPTURE)
    runs = tables.runs.with_columns(*unknown, start_s=_TIME, end_s=_TIME, timed=_TIME.is_not_null())
    logged = tables.seconds.select("run", "stale_frames", logged="fps")
    parts = []
    for (process, _), own in runs.group_by("process", "scope", maintain_order=True):
        new = own.join(logged, "run", "left", maintain_order="left").select(
            *("run", "main", *_AIMS, "stale_frames"),
            fps=pl.coalesce("logged", pl.when(fps=0).then(0.0)),
            time_s=_TIME.fill_null(pl.col("capture")),
        )
        earlier = past.get(process, new.clear()).with_columns(run=pl.lit(None, pl.Int64))
        # Zeros before the first frame are start-up.
        seconds = pl.concat([earlier, new.drop_nulls("fps")]).filter((_FPS > 0).cum_max())
        if seconds.height:
            past[process] = seconds = seconds.with_columns(pl.col(_AIMS).forward_fill())
        own = own.filter("main", RUN.is_in(seconds["run"].implode()) | _FPS.ne_missing(0))
        if (seconds := seconds.filter("main")).height:
            own = own.drop(*_AIMS, *_RUNNING, "dip_s", "halved_s")
            own = own.join(_running(seconds), "run", "left", maintain_order="left")
        parts.append(Tables(concluded(own)[list(MEASURED)]))
    judged = replace(concat(parts), counters=tables.counters, notes=tables.notes)
    said = [basis(name, "all samples so far") for name in _RUNNING]
    return judged.noting((run, each) for run in judged.runs["run"] for each in said)


def _running(rows: pl.DataFrame) -> pl.DataFrame:
    """For each of one process's seconds, the TOTALS up to it."""
    step_s = pl.col("time_s").diff()
    usual_s = step_s.median().fill_null(1)
    is_gap = step_s > _GAP_S * usual_s.clip(1)
    seconds = rows.with_columns(
        run=pl.lit(0),
        span_s=pl.when(~is_gap).then(step_s).otherwise(usual_s).clip(1e-3),
        stale_frames=pl.when(fps=0).then("refresh_hz").otherwise("stale_frames"),
    )
    lost_s = seconds.select(((step_s - usual_s) * is_gap).fill_null(0).cum_sum()).to_series()
    seconds = conform(seconds, SECONDS)[list(SECONDS)]
    whole = conform(rows.tail(1).select(_AIMS).hstack(fps_quantiles(seconds)), MEASURED)
    judged = judge(Tables(whole, seconds=seconds))
    aims = judged.runs.row(0, named=True)
    return judged.seconds.select(
        rows["run"],
        "target_fps",
        "refresh_hz",
        pl.col("dip_s").cum_max(),
        *(pl.lit(aims[name], pl.String).alias(name) for name in ("cap_source", "target_source")),
        *(each.cum_sum().forward_fill().alias(name) for name, each in TOTALS.items()),
        *(pl.lit(None, pl.Float64).alias(name) for name in _RUNNING[:3]),
        fps_cap="cap",
        unobserved_s=lost_s,
        duration_s=pl.col("span_s").cum_sum() + lost_s,
    ).drop_nulls("run")
