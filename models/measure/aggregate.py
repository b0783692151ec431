"""From derived samples to the tables: each run's medians and tails, and its seconds."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from framecast.models.measure.align import on_axes, stack
from framecast.models.measure.derive import IDLE, JUNK, OK, SATURATED, STALLED
from framecast.models.measure.heat import CLOCK_STEP
from framecast.models.measure.selection import Cut
from framecast.models.measure.streams import period_of
from framecast.models.runs import Floats, Stream
from framecast.models.schemas import CONDITIONS, LOADS, SECONDS, UNIT_RATES, conform
from framecast.models.tables import RUN

# These say nothing of the frames while the app is frozen or stalled.
RATES = (
    *("time_ms", "cycles_per_frame", "busy", "gpu_share", "system_share", *UNIT_RATES, "alu_full"),
    *(*LOADS, "overhead_ms", "compositor_ms", "working_fps"),
)
# These go on, and are taken over the idle samples too.
STATES = (
    *("gpu_load", "cpu_load", "cpu_ms", "cpu_mhz", "render_scale", "foveation", "logged_mhz"),
    *("temperature_c", "power_w"),
)
# What the checks of the device's name go by.
WITNESSES = ("lane_cycles", "implied_lanes", "shown_fps")
# A pause of this many sample periods is a gap.
_GAP_PERIODS = 4
_PERCENTILES = np.linspace(0, 1, 101)
_STATE = pl.col("state")


def working(samples: pl.DataFrame, counters: list[str], is_fps_typed: bool) -> pl.DataFrame:
    """The samples that the medians are of: without idle ones and junk, or a stall's rates."""
    if samples["state"].max() == OK:
        return samples
    is_ok, lost = _STATE == OK, [*RATES, *counters, *WITNESSES[:2]]
    if "shown_fps" in samples.columns and not is_fps_typed:
        fps = pl.when(is_ok).then("fps").otherwise("shown_fps")
        has_stall = (_STATE == STALLED).any().over("run")
        samples = samples.with_columns(fps=fps, working_fps=pl.when(has_stall).then("fps"))
    rates = pl.col(name for name in samples.columns if name in lost)
    return samples.filter(_STATE < IDLE).with_columns(pl.when(is_ok).then(rates))


def medians(
    samples: pl.DataFrame, kept: pl.DataFrame, counters: list[str], has_frames: bool
) -> pl.DataFrame:
    """A row for each run with samples left in `kept`. GPU time is at the median clock.

    Single frames count by the second, or the many frames of a good minute would outvote a bad one.
    """
    had, time_s = samples.columns, pl.col("time_s")
    typical = {*RATES, *CONDITIONS, "fps", *WITNESSES, *counters} - {*STATES, "fps_cap"}

    def median(name: str) -> pl.Expr:
        of_all, is_first = pl.col(name).median(), pl.col("second").is_first_distinct()
        return of_all.over("second").filter(is_first).median() if has_frames else of_all

    if has_frames:
        samples, kept = (each.with_columns(second=time_s.ceil()) for each in (samples, kept))
    of_kept = [median(name) for name in kept.columns if name in typical]
    of_kept += [
        time_s.first().alias("start_s"),
        time_s.last().alias("end_s"),
        pl.len().alias("samples"),
    ]
    # A cap that it really had. A phone's screen bounds the target by its highest rate.
    share = 0.5 if "fps_cap" in had else 1
    of_kept += [pl.col(n).quantile(share, "higher") for n in ("fps_cap", "refresh_hz") if n in had]
    of_all = {name: median(name) for name in STATES[:-2] if name in had}
    of_all |= {
        name: pl.col(name).max()
        for name in ("temperature_c", "throttle_level", "way")
        if name in had
    }
    if of_cpu := [name for name in ("cpu_ms", "cpu_load") if name in had]:
        tails = (pl.col(name).quantile(0.95) / of_all[name].replace(0, None) for name in of_cpu)
        of_all["cpu_tail"] = pl.coalesce(tails)
    of_all |= {"dropped": (_STATE >= IDLE).sum(), "junk": (_STATE == JUNK).sum()}
    step_s = pl.col("step_s")
    steps: dict[str, pl.Expr] = {"step_s": pl.when(RUN.diff() == 0).then(time_s.diff())}
    of_all["gaps"] = (step_s > _GAP_PERIODS * step_s.filter(step_s > 0).median()).sum()
    if "logged_mhz" in had:
        mhz = pl.col("logged_mhz").forward_fill()
        steps["is_step"] = (mhz.diff().abs() > mhz.shift() * CLOCK_STEP) & (RUN.diff() == 0)
        of_all["clock_changes"] = pl.col("is_step").sum()
    if "time_ms" in had:
        steps["is_saturated"] = SATURATED
        of_all["saturated_pct"] = (100 * pl.col("is_saturated").mean()).replace(0, None)
        of_all["times_ms"] = pl.col("time_ms").drop_nulls().sort()
    whole = samples.lazy().with_columns(**steps).group_by("run").agg(**of_all)
    runs = (
        kept.lazy()
        .group_by("run")
        .agg(of_kept)
        .join(whole, "run")
        .sort("run")
        .collect(engine="in-memory")
    )

    found = {}
    if {"gpu_mhz", "cycles_per_frame"} <= {*had}:
        cycles_per_ms = pl.col("gpu_mhz") * 1e3
        found["time_ms"] = pl.coalesce(pl.col("cycles_per_frame") / cycles_per_ms, "time_ms")
    if "working_fps" in runs.columns:  # idle samples at a higher rate do not raise it
        found["fps"] = pl.min_horizontal("fps", "working_fps")
    runs = runs.with_columns(**found)
    if "time_ms" in had:
        ranked_ms, time_ms = _percentiles(runs["times_ms"]), runs["time_ms"].to_numpy()
        runs = runs.drop("times_ms").with_columns(
            pl.Series("time_ms_p95", ranked_ms[:, 95] + 0 * time_ms, nan_to_null=True),
            time_ms_quantiles=_lists(ranked_ms / time_ms[:, None]),
        )
    return runs


def _percentiles(ranked: pl.Series) -> Floats:
    """Of each sorted list, as NumPy interpolates them."""
    sizes = ranked.list.len().to_numpy().astype(np.int64)[:, None]
    values = np.append(ranked.explode().drop_nulls().to_numpy(), np.nan)
    rank, first = _PERCENTILES * np.maximum(sizes - 1, 0), sizes.cumsum()[:, None] - sizes
    low, high = (
        values[np.where(sizes, first + way(rank).astype(int), -1)] for way in (np.floor, np.ceil)
    )
    found: Floats = low + (high - low) * (rank % 1)
    return found


def _lists(rows: Floats) -> pl.Expr:
    is_known = pl.Series(np.isfinite(rows.sum(axis=1)))
    return pl.when(is_known).then(pl.Series(rows.round(5)).arr.to_list())


def seconds_of(cuts: Mapping[int, Cut], samples: pl.DataFrame) -> pl.DataFrame:
    """SECONDS: each rate with the readings of its time."""
    rates = {run: cut.seconds for run, cut in cuts.items() if cut.seconds}
    if not rates:
        return pl.DataFrame(schema=SECONDS)
    columns = dict(zip(("time_s", "span_s", "fps"), zip(*rates.values(), strict=True), strict=True))
    seconds = stack(list(rates), columns)
    names = [name for name in SECONDS if name in samples.columns and name not in seconds.columns]
    if not names:
        return conform(seconds, SECONDS)
    if samples.height == seconds.height and samples["time_s"].equals(seconds["time_s"]):
        seconds = seconds.hstack(samples[names])
    elif next(iter(cuts.values())).frames:
        seconds = _within_each(seconds, samples[["run", "time_s", *names]])
    else:
        edges = (
            samples["run"]
            .search_sorted(pl.Series([at for run in rates for at in (run, run + 1)]))
            .to_list()
        )
        time_s, rows = samples["time_s"].to_numpy(), np.arange(samples.height, dtype=np.float64)
        own = [Stream(time_s[a:b], rows[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)]
        places = on_axes(own, columns["time_s"], list(map(period_of, columns["time_s"])), False)
        nearest = pl.Series(places, nan_to_null=True).cast(pl.UInt32)
        seconds = seconds.hstack(samples.select(pl.col(names).gather(nearest)))
    # A setting holds where a sample lacks it.
    for name in ("fps_cap", "refresh_hz"):
        if name in names and seconds[name].has_nulls():
            seconds = seconds.with_columns(pl.col(name).forward_fill().backward_fill().over("run"))
    return conform(seconds, SECONDS)


def _within_each(seconds: pl.DataFrame, samples: pl.DataFrame) -> pl.DataFrame:
    """A frame's time counts by its size, so that one long frame is not lost among its second's."""

    def mean(name: str) -> pl.Expr:
        value = pl.col(name)
        if name.endswith("_ms"):
            return ((value**2).sum() / value.sum()).fill_nan(None)
        return value.mean() if name.endswith("_load") else value.max()

    how = {"on": "time_s", "by": "run", "strategy": "forward", "check_sortedness": False}
    ends = seconds.select("run", pl.col("time_s") + 1e-6, row=pl.row_index())
    inside = samples.join_asof(ends, **how).group_by("row").agg(map(mean, samples.columns[2:]))  # type: ignore[arg-type]
    # A frame that is longer than a second stands for each of its seconds.
    later = ends.with_columns(pl.col("time_s") - 2e-6).join_asof(samples, **how)  # type: ignore[arg-type]
    return seconds.hstack(
        later.update(inside, on="row", maintain_order="left")[samples.columns[2:]]
    )


def fps_quantiles(seconds: pl.DataFrame) -> pl.DataFrame:
    """The rate that each run was at or below for each hundredth of its time."""
    ids = seconds["run"].unique(maintain_order=True)
    edges = [*seconds["run"].search_sorted(ids).to_list(), seconds.height]
    fps, span_s = seconds["fps"].to_numpy(), seconds["span_s"].to_numpy()
    found = np.empty((len(ids), _PERCENTILES.size))
    for row, first, end in zip(found, edges, edges[1:], strict=False):
        order = first + fps[first:end].argsort()
        elapsed_s = span_s[order].cumsum()
        row[:] = fps[order[elapsed_s.searchsorted(_PERCENTILES * elapsed_s[-1] * (1 - 1e-9))]]
    return ids.to_frame().with_columns(fps_quantiles=_lists(found))
