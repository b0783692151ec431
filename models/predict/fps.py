"""The frame rate that a GPU time gives, beside the compositor, the CPU and the cap.

    fps = min(cap,  k x what the GPU allows,  k x what the CPU allows)

k is the load of a run's busier processor, so that a run which waited returns its own FPS. It is 1
where a cap, stated or not, explains the wait.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.predict import formula
from framecast.models.predict.arrays import first_known, floats
from framecast.models.predict.gpu_time import longest_ms
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import AT_CAP, BOUND, TIMED
from framecast.models.runs import Floats
from framecast.models.verdict import (
    BOUND_SHARE,
    CAP,
    CAP_TOLERANCE,
    ELSEWHERE,
    GPU,
)

CPU_BOUND = "cpu"
LIMITS = (CAP, CPU_BOUND, GPU)
# Rounding may leave a figure this far from the very one that it was made from.
ROUNDING = 1e-9
# The CPU's rate follows its clock to this power, fitted on the `cpu-gpu-clocks` sheet. Then the
# deviation of that power, and of the rate on another chip, which no data shows.
_CPU_POWER, _CPU_POWER_SD, _OTHER_CPU_SD = 0.71, 0.2, 0.3


@dataclass(frozen=True)
class FrameRate:
    fps: Range
    # A place in `LIMITS`, or NaN.
    limited_by: Floats
    # GPU time in each refresh that is not the app's, and the refreshes a second.
    overhead_ms: Floats
    refresh_hz: Floats


def gpu_fps(time_ms: Floats, overhead_ms: Floats, refresh_hz: Floats) -> Floats:
    """The frame rate whose budget is `time_ms`: the compositor runs once a refresh or a frame."""
    left_ms = np.maximum(1000 - overhead_ms * np.nan_to_num(refresh_hz), 1)
    return np.asarray(np.minimum(1000 / (time_ms + overhead_ms), left_ms / time_ms))


def _with_loads(runs: pl.DataFrame) -> pl.DataFrame:
    """`duty` is the share of what the GPU allows that a run gets, and `cpu_fps` its CPU's rate."""
    allowed = gpu_fps(*(floats(runs, name) for name in ("frame_ms", "overhead_ms", "refresh_hz")))
    fps, limit, share = pl.col("fps"), pl.col("limited_by").fill_null(GPU), pl.col("share")
    ug = pl.max_horizontal(share, "system_share", "gpu_load")
    uc = pl.coalesce(pl.col("cpu_ms") * fps / 1000, pl.col("cpu_load").replace(0, None))
    # Even one after the other, the two processors do not fill the frame.
    waits = (limit == ELSEWHERE) & (uc + ug < BOUND_SHARE).fill_null(True)
    explained = (limit == GPU) | (uc.is_not_null() & ~AT_CAP & ~waits)
    k = pl.when(explained).then(pl.max_horizontal(uc, ug))
    outside = pl.when(limit.is_in([CPU_BOUND, ELSEWHERE])).then(fps)
    runs = runs.with_columns(
        share=pl.when(timing=TIMED).then(fps / pl.Series(allowed, nan_to_null=True))
    )
    return runs.with_columns(
        duty=(k * share / ug).fill_null(1),
        cpu_fps=pl.coalesce(k.fill_null(1) * fps / uc, 1000 / pl.col("cpu_ms"), outside),
        waits=waits,
    )


def _cpu_fps(q: Query, runs: pl.DataFrame) -> Range:
    """Another chip has another CPU, so only a limit that the source really met is carried there."""
    top_mhz, limited = pl.max("cpu_mhz"), pl.col("limited_by").is_in([CPU_BOUND, ELSEWHERE])
    at_top = pl.col("cpu_fps") * (top_mhz / pl.col("cpu_mhz")).fill_null(1) ** _CPU_POWER
    each = runs.group_by("group", "dev").agg(top_mhz, fps=at_top.median(), limited=limited.any())
    found, same = (
        q.sources.select("group", "dev").join(
            each, on=("group", "dev"), how="left", maintain_order="left"
        )[q.source],
        q.same(CHIP),
    )
    moved = first_known(np.log(q.of_target("cpu_mhz") / floats(found, "cpu_mhz")) * same, 0.0)
    fps = floats(found, "fps") * np.exp(_CPU_POWER * moved)
    fps = first_known(np.where(same | (floats(found, "limited") > 0), fps, np.nan), np.inf)
    sd = np.where(same, np.hypot(formula.REPEAT_SD, _CPU_POWER_SD * moved), _OTHER_CPU_SD)
    return Range(fps, fps * np.exp(-formula.RANGE_SDS * sd), fps * np.exp(formula.RANGE_SDS * sd))


def _overhead_ms(q: Query) -> Floats:
    """On the source's chip its own, else the target headset's. It follows the clock."""
    own = q.of_source("overhead_ms") * np.exp(-q.log_clock)
    usual = q.of_target("usual_overhead_ms")
    kept = q.same(CHIP) & ((q.dev == q.source_dev) | (usual == 0))
    return np.where(kept, own, usual * (q.of_source("with_compositor") == 0))


def frame_rate(q: Query, time: Range) -> FrameRate:
    runs = _with_loads(q.sources)
    duty = floats(runs.select(pl.col("duty").median().over("group", "dev")), "duty")[q.source]
    overhead, refresh = _overhead_ms(q), first_known(q.of_source("refresh_hz"), q.cap)
    shown = np.round(1000 / longest_ms(q), 9) * (not q.is_baseline)
    cpu, cap = _cpu_fps(q, runs), first_known(q.cap, np.inf)
    gpu, low, high = (
        np.maximum(duty * gpu_fps(each, overhead, refresh), shown)
        for each in (time.predicted, time.high, time.low)
    )
    # Such a source's time was at most its frame time, so the frame rate is known only where even
    # that time reaches the cap.
    bound = (q.of_source("timing") == BOUND) & np.isfinite(gpu)
    gpu = np.where(bound, np.where(gpu >= cap * (1 - CAP_TOLERANCE), np.inf, np.nan), gpu)
    pairs = (gpu, cpu.predicted), (low, cpu.low), (np.where(bound, np.inf, high), cpu.high)
    fps = Range(*(np.minimum(np.minimum(*pair), cap) for pair in pairs))
    limits = [fps.predicted == each for each in (cap, cpu.predicted, gpu)]
    return FrameRate(fps, np.select(limits, range(len(LIMITS)), np.nan), overhead, refresh)
