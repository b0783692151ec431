"""Whether a target holds a frame rate: in its median, in its tail, and where its source missed."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.findings.budget import budget_ms
from framecast.models.measure.frame_rate import GPU_BOUND_SHARE
from framecast.models.measure.pace import MISS
from framecast.models.predict.arrays import Ints, first_known, floats
from framecast.models.predict.fps import ROUNDING, FrameRate
from framecast.models.predict.hardware import CHIP, PHONE
from framecast.models.predict.query import Query, Range
from framecast.models.predict.targets import Targets, Work
from framecast.models.predict.training import TIMED
from framecast.models.runs import Floats, Mask

YES, NO, UNDECIDED = VERDICTS = ("yes", "no", "undecided")
# A run may spend this share of its time, in percent, over its budget or below its target.
TAIL_PCT = round(100 * MISS)
MEDIAN_PCT = 50
# The furthest that a sample is taken to lie from its median, as a factor.
_FURTHEST = 1e6
_DEVICE = ["group", "dev"]


@dataclass(frozen=True)
class Verdicts:
    tail: dict[str, Range]
    # A place in `VERDICTS`; and whether the central prediction holds.
    holds: Floats
    likely: Mask
    # Of the source's runs: whether they missed frames that the GPU does not account for, and the
    # largest share of samples whose GPU time is only a lower bound.
    missed_elsewhere: Mask
    saturated_pct: Floats


def _below_pct(percentiles: pl.Expr, limit: pl.Expr) -> pl.Expr:
    return 100 * (percentiles - limit).list.eval(pl.element() < 0).list.mean()


def missed_pct(goal: pl.Expr) -> pl.Expr:
    """The share of a run's time that it spent below `goal`. Null for a run without samples."""
    own = pl.when(goal == pl.col("target_fps")).then("missed_pct")
    return pl.coalesce(own, _below_pct(pl.col("fps_quantiles"), (1 - MISS) * goal))


def froze() -> pl.Expr:
    """Whether a run showed no frame for a hundredth of its time."""
    return (pl.col("fps_quantiles").list.get(1, null_on_oob=True) == 0).fill_null(False)


def unlogged() -> pl.Expr:
    """Whether a run has time with no frame rate, in which it may have been frozen."""
    return pl.col("unlogged_s").is_not_null()


def _history(q: Query) -> pl.DataFrame:
    """For each workload and device with runs, the worst that they did."""
    runs = q.design.everything
    wanted = first_known(q.targets.target_fps or np.nan, floats(runs, "target_fps"))
    goal = np.fmin(wanted, floats(runs, "fps_cap"))
    budget = budget_ms(goal, floats(runs, "overhead_ms"), floats(runs, "refresh_hz"))
    rates, shape, missed = pl.col("fps_quantiles"), pl.col("shape"), pl.col("missed")
    elsewhere = pl.col("elsewhere")
    # Without a GPU time a run is taken as GPU-bound, so its frame rates give its tail.
    from_rates = pl.when(pl.col("time_ms").is_null(), timing=TIMED).then(
        pl.col("fps") / rates.list.reverse()
    )
    full = 100 - _below_pct(shape, GPU_BOUND_SHARE * pl.col("budget") / pl.col("frame_ms"))
    return (
        runs.with_columns(
            pl.Series("goal", goal, nan_to_null=True),
            pl.Series("budget", budget, nan_to_null=True),
            shape=pl.coalesce("time_ms_quantiles", from_rates),
        )
        .with_columns(
            missed=missed_pct(pl.col("goal")),
            p95=shape.list.get(100 - TAIL_PCT, null_on_oob=True),
        )
        .with_columns(elsewhere=froze() | unlogged() | (missed - full.fill_null(0) >= TAIL_PCT))
        .sort("p95", descending=True, nulls_last=True)
        .group_by(_DEVICE, maintain_order=True)
        .agg(
            pl.col("shape", "p95").first(),
            pl.col("elsewhere", "saturated_pct").max(),
            timed=pl.col("time_ms_quantiles").first().is_not_null(),
            sampled=missed.is_not_null().any(),
            missed_at_ms=pl.col("frame_ms").filter(froze() | (missed >= TAIL_PCT)).min(),
        )
        # A device whose runs have no samples borrows the workload's heaviest tail and its misses.
        .with_columns(
            *(
                pl.when(shape.is_null())
                .then(each.first().over("group"))
                .otherwise(each)
                .name.keep()
                for each in map(pl.col, ("shape", "p95", "timed"))
            ),
            elsewhere=pl.when("sampled").then(elsewhere).otherwise(elsewhere.max().over("group")),
        )
    )


def _places(q: Query, history: pl.DataFrame) -> Ints:
    """Each target's row of `history`: its own device's, even if no source, else its source's."""
    rows = history.select(*_DEVICE, row=pl.row_index().cast(pl.Int64))
    own, source = (
        runs.select(_DEVICE).join(rows, on=_DEVICE, how="left", maintain_order="left")["row"]
        for runs in (q.asked, q.sources)
    )
    return own.fill_null(source.gather(q.source)).to_numpy()


def _over_pct(shapes: pl.Series, place: Ints, room: Floats) -> Floats:
    """The share of each `place`'s percentiles above `room`, by one search through them all."""
    logs = np.log(shapes.explode().cast(pl.Float64).fill_null(1).to_numpy())
    sizes, reach = shapes.list.len().fill_null(1).to_numpy().astype(np.int64), np.log(_FURTHEST)
    stacked = logs.clip(-reach, reach) + 3 * reach * np.repeat(np.arange(len(sizes)), sizes)
    at = np.log(room.clip(1 / _FURTHEST, _FURTHEST / 2)) + 3 * reach * place
    above = sizes.cumsum()[place] - np.searchsorted(stacked, at, side="right")
    return np.where(np.isnan(room), np.nan, 100 * above / sizes[place])


def verdicts(q: Query, time: Range, pace: FrameRate) -> Verdicts:
    history, fps, wanted = _history(q), pace.fps, q.targets.target_fps or np.nan
    place = _places(q, history)
    p95, timed, elsewhere, missed_at_ms, saturated = (
        floats(history, name)[place]
        for name in ("p95", "timed", "elsewhere", "missed_at_ms", "saturated_pct")
    )
    goal = first_known(wanted, q.of_target("fps_cap"))
    budget = budget_ms(goal, pace.overhead_ms, pace.refresh_hz) * (1 + ROUNDING)
    ends, tail = (time.predicted, time.low, time.high), {}
    cut_short = saturated >= TAIL_PCT
    if (given := ~np.isnan(p95)).any():
        middle, low, high = (end * p95 for end in ends)
        tail["time_ms_p95"] = Range(middle, low, np.where(cut_short, np.nan, high), timed > 0)
        middle, low, high = (_over_pct(history["shape"], place, budget / end) for end in ends)
        high = np.maximum(high, first_known(saturated, 0.0))
        tail["over_budget_pct"] = Range(middle, low, high, given & np.isfinite(goal))

    def reaches(fps: Floats, time_ms: Floats) -> Mask:
        return np.asarray((fps >= wanted * (1 - ROUNDING)) & ~(time_ms * p95 > budget))

    # What the source failed to do is not promised of a target that gives its GPU no more room.
    doubted = cut_short | (elsewhere > 0) | (time.predicted > GPU_BOUND_SHARE * missed_at_ms)
    likely = reaches(fps.predicted, time.predicted) & ~doubted
    sure = reaches(fps.low, time.high) & ~doubted & (q.same(CHIP) | ~pace.cpu_limited)
    sure &= ~pace.cpu_fell_short
    as_before = q.same(PHONE) & ~(pace.log_cpu_clock > 0)
    repeats_miss = as_before & (time.predicted >= missed_at_ms * (1 - ROUNDING))
    # The run itself is a measurement, so its own figure decides.
    unchanged = as_before & (q.of_reference("runs") == 1) & (q.targets.work == Work())
    unchanged &= (q.log_clock == 0) & (q.log_bandwidth == 0) & (q.log_pixels == 0)
    best_fps = np.where(unchanged, first_known(fps.predicted, fps.high), fps.high)
    # Dips in a frame rate alone may not be the GPU's, so they cast doubt and prove nothing.
    best_ms = np.where(unchanged, time.predicted, time.low) * (timed > 0)
    fails = np.isfinite(best_fps) & ~reaches(best_fps, best_ms)
    holds = np.select(
        [fails | repeats_miss, sure], [VERDICTS.index(NO), 0], VERDICTS.index(UNDECIDED)
    )
    return Verdicts(tail, holds + 0 * wanted, likely, elsewhere > 0, saturated)


def next_run(targets: Targets) -> pl.Expr:
    """For rows with the columns of `predict`. Only a run on the target itself removes the luck of
    a workload on a device, and its CPU, which are most of any range."""
    if targets.target_fps is None:
        return pl.lit(None, pl.String)

    def whole(name: str) -> pl.Expr:
        return pl.col(name).round().cast(pl.Int64)

    scale, elsewhere = pl.col("pixel_scale"), pl.col("device").ne_missing(pl.col("source_device"))
    size = pl.coalesce(
        pl.format("at {}x{}", whole("width"), whole("height")),
        pl.format("with {} x the pixels", scale.round(2)),
    )
    is_bound = pl.col("limited_by").is_null()
    parts = [
        pl.format("run it on {}", pl.col("device").fill_null("the same device")),
        pl.when(targets.sets_clock).then(pl.format("at {} MHz", whole("gpu_mhz"))),
        pl.when(scale != 1).then(size),
        pl.when(targets.work != Work()).then(pl.lit("with the change made")),
        pl.when(is_bound).then(pl.lit("with its cap lifted or its GPU time captured")),
    ]
    again = pl.when(~elsewhere & (scale == 1) & ~is_bound).then(pl.lit("again"))
    changed = (
        targets.sets_clock or targets.to_cpu_mhz or targets.to_mem_gbs or targets.work != Work()
    )
    if targets.to_cpu_mhz:
        parts.append(pl.lit(f"with the CPU at {targets.to_cpu_mhz:g} MHz"))
    if targets.to_mem_gbs:
        parts.append(pl.lit(f"with memory at {targets.to_mem_gbs:g} GB/s"))
    if targets.to_fps_cap is not None:
        parts.append(
            pl.lit(f"capped at {targets.to_fps_cap:g} FPS" if targets.to_fps_cap else "uncapped")
        )
    elif not changed:
        parts.append(again)
    words = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    return pl.when(pl.col("holds") == UNDECIDED).then(words)
