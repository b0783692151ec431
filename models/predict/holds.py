"""Whether a target holds a frame rate: by its own runs' verdicts, else by the prediction."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.predict.arrays import Ints, first_known, floats
from framecast.models.predict.fps import ROUNDING, FrameRate
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import AT_CAP, MISSES, TAIL_PCT, TARGET, TIMED
from framecast.models.runs import Floats, Mask
from framecast.models.verdict import BOUND_SHARE, CPU, MISS, budget_ms

YES, NO, UNDECIDED = HOLDS = ("yes", "no", "undecided")
# The furthest that a sample is taken to lie from its median, as a factor.
_FURTHEST = 1e6
# Conditions this close, in logs, are those of the run.
_SAME = 0.005
_DEVICE = ("group", "dev")


@dataclass(frozen=True)
class Holds:
    tail: dict[str, Range]
    # A place in `HOLDS`; and whether the central prediction holds.
    holds: Floats
    likely: Mask
    # The mean and the extremes of the FPS, where the target was run just so.
    measured: Range
    # Of the source's runs: whether they missed frames that neither processor accounts for, and the
    # largest share of samples whose GPU time is only a lower bound.
    unexplained: Mask
    saturated_pct: Floats
    # The CPU's rate in its slowest twentieth, over its median rate.
    cpu_dip: Floats


def _below_pct(percentiles: pl.Expr, limit: pl.Expr) -> pl.Expr:
    return 100 * (percentiles - limit).list.eval(pl.element() < 0).list.mean()


def _tails(runs: pl.DataFrame) -> pl.DataFrame:
    """For each workload and device with runs: the heaviest tail, and how far it explains misses."""
    goal = pl.min_horizontal("target_fps", "fps_cap")
    each = runs.select(goal, "overhead_ms", "refresh_hz").to_numpy().T
    rates, shape, unexplained = pl.col("fps_quantiles"), pl.col("shape"), pl.col("unexplained")
    # Without a GPU time, a run's frame rates give its tail.
    only_fps = pl.when(pl.col("time_ms").is_null(), timing=TIMED)
    from_rates = only_fps.then(pl.col("fps") / rates.list.reverse())
    missed_pct = pl.col("below_pct")
    full_pct = 100 - _below_pct(shape, BOUND_SHARE * pl.col("budget") / pl.col("frame_ms"))
    # A run may miss a target above its cap, and yet keep to that cap.
    missed = MISSES & ((goal == pl.col("target_fps")) | (missed_pct >= TAIL_PCT))
    # The dips of a run that the CPU limited are the CPU's.
    by_cpu = pl.col("limited_by").eq_missing(CPU)
    missed &= ~by_cpu
    shown_dip = pl.when(by_cpu).then(rates.list.get(TAIL_PCT) / pl.col("fps"))
    dip = pl.min_horizontal(shown_dip, 1 / pl.col("cpu_tail")) / (1 - MISS)
    gap = missed_pct - full_pct.fill_null(0) >= (missed_pct / 2).clip(None, TAIL_PCT)
    return (
        runs.with_columns(
            budget=pl.Series(budget_ms(*each), nan_to_null=True),
            below_pct=_below_pct(rates, (1 - MISS) * goal),
            shape=pl.coalesce("time_ms_quantiles", from_rates),
        )
        .with_columns(
            p95=shape.list.get(100 - TAIL_PCT, null_on_oob=True),
            unexplained=pl.col("incomplete") | (missed & (gap | (rates.list.get(1) == 0))),
            missed_at_ms=pl.when(missed, rates.is_not_null()).then("frame_ms"),
        )
        .sort("p95", descending=True, nulls_last=True)
        .group_by(_DEVICE, maintain_order=True)
        .agg(
            pl.first("shape", "p95"),
            pl.max("unexplained", "saturated_pct"),
            pl.min("missed_at_ms"),
            cpu_dip=dip.min(),
            timed=pl.first("time_ms_quantiles").is_not_null(),
            sampled=rates.is_not_null().any(),
        )
        # A device whose runs have no samples borrows the workload's heaviest tail and its misses.
        .with_columns(
            pl.when(shape.is_null())
            .then(pl.first("shape", "p95", "timed").over("group"))
            .otherwise(pl.col("shape", "p95", "timed")),
            pl.when("sampled").then(unexplained).otherwise(unexplained.max().over("group")),
            pl.col("cpu_dip").fill_null(pl.min("cpu_dip").over("group")),
        )
    )


def _over_pct(shapes: pl.Series, place: Ints, room: Floats) -> Floats:
    """The share of each `place`'s percentiles above `room`, by one search through them all."""
    logs = np.log(shapes.explode().cast(pl.Float64).fill_null(1).to_numpy())
    sizes, reach = shapes.list.len().fill_null(1).to_numpy().astype(np.int64), np.log(_FURTHEST)
    stacked = logs.clip(-reach, reach) + 3 * reach * np.repeat(np.arange(len(sizes)), sizes)
    at = np.log(room.clip(1 / _FURTHEST, _FURTHEST / 2)) + 3 * reach * place
    above = sizes.cumsum()[place] - np.searchsorted(stacked, at, side="right")
    return np.where(np.isnan(room), np.nan, 100 * above / sizes[place])


def _by_own_runs(q: Query) -> tuple[Mask, Mask, Mask, Range]:
    """Whether each target's device missed the goal with no more asked of it, left that open, or
    held it with no less asked; and its FPS where it was asked just the same."""
    about = ("fps", "fps_cap", "target_fps", "verdict", "limited_by", "incomplete")
    runs = q.design.runs.filter(pl.col("fps").is_not_null(), bool(np.isfinite(q.goal).any()))
    target, runs, more = q.beside(runs.select(*TARGET, *about))
    more = np.column_stack([more, np.log(floats(runs, "cpu_mhz") / q.of_target("cpu_mhz")[target])])
    # A capture's clocks are the governor's choice, and so part of the device.
    chosen = [0] * (not q.targets.sets_clock) + [-1] * (not q.targets.to_cpu_mhz)
    more[np.ix_(runs["scope"].is_not_null().to_numpy(), np.array(chosen, int))] = 0
    more[:, -1] = np.nan_to_num(more[:, -1])
    no_less, no_more = (more > -_SAME).all(axis=1), (more < _SAME).all(axis=1)
    goal, cap = q.goal[target], first_known(q.cap, np.inf)[target]
    flags = runs.select(MISSES, AT_CAP, pl.col("incomplete").fill_null(False))
    judged_at, (misses, capped, incomplete) = floats(runs, "target_fps"), flags.to_numpy().T
    same_cap = np.where(capped, cap == floats(runs, "fps_cap"), ~(cap < goal))
    missed = misses & (judged_at <= goal) & no_less & (same_cap | ~capped)
    held = ~misses & (judged_at >= goal) & no_more & (cap >= goal)
    fps = pl.DataFrame({"target": target, "fps": runs["fps"]}).filter(no_less & no_more & same_cap)
    fps = fps.group_by("target").agg(pl.mean("fps"), low=pl.min("fps"), high=pl.max("fps"))
    measured = np.full((3, len(q.dev)), np.nan)
    measured[:, fps["target"]] = fps.drop("target").to_numpy().T
    missed, is_open, held = (
        np.bincount(target, each, len(q.dev)) > 0 for each in (missed, held & incomplete, held)
    )
    return missed, is_open, held, Range(*measured)


def holds(q: Query, time: Range, rate: FrameRate) -> Holds:
    tails = _tails(q.design.runs)
    # Each target takes its own device's row, even if that is no source, else its source's.
    places = tails.select(*_DEVICE, place=pl.row_index())
    of_source = q.sources.join(places, on=_DEVICE, how="left", maintain_order="left")["place"]
    own = q.matched(places, *_DEVICE)["place"]
    place = first_known(own, of_source.to_numpy()[q.source]).astype(int)
    names = ("p95", "timed", "unexplained", "missed_at_ms", "saturated_pct", "cpu_dip")
    p95, timed, unexplained, missed_at_ms, saturated, dip = (floats(tails, n)[place] for n in names)
    goal, cut_short = first_known(q.goal, q.cap), saturated >= TAIL_PCT
    budget = budget_ms(goal, rate.overhead_ms, rate.refresh_hz) * (1 + ROUNDING)
    ends, dip, tail = time.ends, np.fmin(dip, 1), {}
    if (given := ~np.isnan(p95)).any():
        middle, low, high = (end * p95 for end in ends)
        tail["time_ms_p95"] = Range(middle, low, np.where(cut_short, np.nan, high), timed > 0)
        middle, low, high = (_over_pct(tails["shape"], place, budget / end) for end in ends)
        high = np.maximum(high, first_known(saturated, 0.0))
        tail["over_budget_pct"] = Range(middle, low, high, given & np.isfinite(goal))

    def reaches(fps: Floats, time_ms: Floats, cpu_fps: Floats | float = np.inf) -> Mask:
        slowest = np.minimum(fps, cpu_fps * dip)
        return np.asarray((slowest >= q.goal * (1 - ROUNDING)) & ~(time_ms * p95 > budget))

    # What the source failed to do is not promised of a target that gives its GPU no more room.
    fps, hot, cpu = rate.sustained, rate.hot_time, rate.cpu
    doubted = cut_short | (unexplained > 0) | (hot.predicted > BOUND_SHARE * missed_at_ms)
    # Dips in a frame rate alone may not be the GPU's, so they cast doubt and prove nothing.
    fails = np.isfinite(fps.high) & ~reaches(fps.high, hot.low * (timed > 0))
    missed, is_open, held, measured = _by_own_runs(q)
    held &= np.isfinite(measured.predicted) | ~doubted
    sure = reaches(fps.low, hot.high, cpu.low) & ~doubted
    yes, no, undecided = range(len(HOLDS))
    cases = [missed, is_open, held, fails, sure]
    found = np.select(cases, [no, undecided, yes, no, yes], undecided)
    likely = reaches(fps.predicted, hot.predicted, cpu.predicted) & ~doubted
    likely = (likely | held) & ~missed & ~is_open
    return Holds(tail, found + 0 * q.goal, likely, measured, unexplained > 0, saturated, dip)
