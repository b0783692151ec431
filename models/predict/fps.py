"""The frame rate that a GPU time gives, beside the compositor, the CPU and the cap.

From a run at fps0, with the loads uc of the CPU and ug of the GPU:

    k   = 1 at the cap, else max(uc, ug)
    fps = min(cap,  k x what the GPU allows,  k x fps0 / uc x (cpu_mhz / cpu_mhz0)^0.71)
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.measure.frame_rate import (
    CAP_TOLERANCE,
    CAPPED,
    ELSEWHERE,
    GPU_BOUND,
    GPU_BOUND_SHARE,
    at_cap,
)
from framecast.models.measure.pace import MISS
from framecast.models.predict import formula
from framecast.models.predict.arrays import first_known, floats
from framecast.models.predict.gpu_time import longest_ms
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import BOUND
from framecast.models.runs import Floats, Mask

LIMITS = (GPU_BOUND, CAPPED, ELSEWHERE)
# Rounding may leave a figure this far from the very one that it was made from.
ROUNDING = 1e-9
# The CPU's pace follows its clock to this power, fitted on the `cpu-gpu-clocks` sheet. Then the
# deviation of that power, and of the pace on another chip, which no data shows.
_CPU_POWER, _CPU_POWER_SD, _OTHER_CPU_SD = 0.71, 0.2, 0.3


@dataclass(frozen=True)
class FrameRate:
    fps: Range
    # A place in `LIMITS`, or NaN.
    limited_by: Floats
    # Whether the CPU, or something else outside the GPU, set the source's pace.
    cpu_limited: Mask
    # On another chip: whether it held any run of the workload below the frame rate asked for.
    cpu_fell_short: Mask
    # The log of the target's CPU clock over the source's highest. NaN where they do not compare.
    log_cpu_clock: Floats
    # GPU time in each refresh that is not the app's, and the refreshes a second.
    overhead_ms: Floats
    refresh_hz: Floats


def gpu_fps(time_ms: Floats, overhead_ms: Floats, refresh_hz: Floats) -> Floats:
    """The frame rate whose budget is `time_ms`: the compositor runs once a refresh or a frame."""
    left_ms = np.maximum(1000 - overhead_ms * np.nan_to_num(refresh_hz), 1)
    return np.asarray(np.minimum(1000 / (time_ms + overhead_ms), left_ms / time_ms))


def _of_devices(q: Query) -> pl.DataFrame:
    """For each source, what its workload's runs on its device say about all but the GPU."""
    runs, device = q.sources, ("group", "dev")
    allowed = gpu_fps(
        floats(runs, "frame_ms"), floats(runs, "overhead_ms"), floats(runs, "refresh_hz")
    )
    fps, share, ug, k = pl.col("fps"), pl.col("share"), pl.col("ug"), pl.col("k")
    capped, busiest = at_cap(fps, pl.col("fps_cap")), pl.max_horizontal("cpu_load", ug)
    uc = pl.when(not q.is_baseline, pl.col("cpu_load") > 0).then("cpu_load")
    top_mhz = pl.col("cpu_mhz").max().over(device)
    seen = fps * (top_mhz / pl.col("cpu_mhz")).fill_null(1) ** _CPU_POWER
    # With the GPU far from full and no cap, the pace was set elsewhere.
    elsewhere = ~capped & (ug < GPU_BOUND_SHARE)
    limited = elsewhere | (pl.col("cpu_load") >= GPU_BOUND_SHARE).fill_null(False)
    ceiling = pl.coalesce(seen * k.fill_null(1) / uc, pl.when(elsewhere).then(seen))
    likely = pl.coalesce(
        each.median().over(device) for each in (pl.when(limited).then(ceiling), ceiling)
    )
    return (
        runs.lazy()
        .with_columns(share=fps / pl.Series(allowed, nan_to_null=True))
        .with_columns(ug=pl.max_horizontal(share, "system_share", "gpu_load"))
        .with_columns(
            k=pl.when(~capped, uc.is_not_null() | ~elsewhere).then(pl.max_horizontal(uc, ug))
        )
        .select(
            duty=(k * share / ug).median().over(device).fill_null(1),
            limited=limited.any().over(device),
            # Neither processor was full, so nothing shows that a faster one would help.
            unexplained=(~capped & (busiest < GPU_BOUND_SHARE)).any().over(device),
            ceiling=pl.when(likely.is_not_null()).then(
                pl.max_horizontal(likely, seen.max().over(device))
            ),
            least=pl.when(limited).then(ceiling).min().over(device),
            least_anywhere=pl.when(limited).then(ceiling).min().over("group"),
            seen=seen.max().over(device),
            top_mhz=top_mhz,
        )
        .collect()
    )


def _overhead_ms(q: Query) -> Floats:
    """On the source's chip its own, else the target headset's. It follows the clock."""
    own = q.of_source("overhead_ms") * np.exp(-q.log_clock)
    usual = q.of_target("usual_overhead_ms")
    kept = q.same(CHIP) & ((q.dev == q.source_dev) | (usual == 0))
    return np.where(kept, own, usual * (q.of_source("with_compositor") == 0))


def frame_rate(q: Query, time: Range) -> FrameRate:
    found, same = _of_devices(q), q.same(CHIP)
    duty, limited, unexplained, ceiling, least, least_anywhere, seen, top_mhz = (
        floats(found, name)[q.source] for name in found.columns
    )
    cpu_clock = np.where(
        same & (not q.is_baseline), np.log(q.of_target("cpu_mhz") / top_mhz), np.nan
    )
    moved = first_known(cpu_clock, 0.0)
    # Another chip has another CPU, so only a limit that the source really met is carried there.
    ceiling = np.where(same | (limited > 0), ceiling, np.nan) * np.exp(_CPU_POWER * moved)
    spread = np.exp(
        formula.RANGE_SDS
        * np.where(same, np.hypot(formula.REPEAT_SD, _CPU_POWER_SD * moved), _OTHER_CPU_SD)
    )
    slowest, fastest = ceiling / spread, np.where(same, ceiling * spread, np.nan)
    slowest = np.where(same & (moved >= 0), np.maximum(slowest, seen), slowest)
    # A take that went well does not undo one that the CPU held back.
    slowest = np.where(same, np.fmin(slowest, least * np.exp(_CPU_POWER * moved)), slowest)
    slowest = np.where(unexplained > 0, np.minimum(slowest, seen / spread), slowest)
    # A GPU that waited for the CPU may be kept fuller elsewhere.
    best_duty = np.where((limited > 0) | (unexplained > 0), np.maximum(duty, 1), duty)
    if q.is_baseline:
        slowest, fastest = ceiling, np.where(same, ceiling, np.nan)

    cap, overhead = q.of_target("fps_cap"), _overhead_ms(q)
    refresh = first_known(q.of_source("refresh_hz"), cap)
    shown = np.round(1000 / longest_ms(q), 9) * (not q.is_baseline)

    def rate(time_ms: Floats, duty: Floats, cpu_fps: Floats) -> Floats:
        allowed = np.minimum(
            duty * gpu_fps(time_ms, overhead, refresh), first_known(cpu_fps, np.inf)
        )
        return np.minimum(np.maximum(allowed, shown), first_known(cap, np.inf))

    fps = rate(time.predicted, duty, ceiling)
    low, high = rate(time.high, duty, slowest), rate(time.low, best_duty, fastest)
    # Such a source's time was at most its frame time, so the frame rate is known only where even
    # that time reaches the cap. Its own chip, asked for no more than before, holds that cap.
    bound = (q.of_source("timing") == BOUND) & np.isfinite(fps)
    held = same & (time.predicted <= q.of_source("frame_ms") * (1 + ROUNDING)) & (moved >= 0)
    low = np.where(bound & held & (cap <= q.of_source("fps_cap")), cap, low)
    fps = np.where(bound, np.where(fps >= cap * (1 - CAP_TOLERANCE), cap, np.nan), fps)
    wanted = q.targets.target_fps or np.nan
    limits = [fps == cap, fps >= ceiling * (1 - ROUNDING), np.isfinite(fps)]
    return FrameRate(
        Range(fps, low, np.where(bound, cap, high)),
        np.select(limits, [LIMITS.index(each) for each in (CAPPED, ELSEWHERE, GPU_BOUND)], np.nan),
        *(
            limited > 0,
            ~same & (least_anywhere < (1 - MISS) * wanted),
            cpu_clock,
            overhead,
            refresh,
        ),
    )
