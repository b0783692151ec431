"""The frame rate that a GPU time gives, beside the compositor, the CPU, heat and the cap.

    fps           = min(cap,  k x cpu_fps,  k x what the GPU allows)
    fps_sustained = the same, with the GPU once it is hot

k is the load of a run's busier processor, so that a run which waited returns its own FPS. It is 1
where a cap, stated or not, explains the wait. A bare FPS takes the geometric mean of what the GPU
and the CPU would each give as its limit, and a range that covers both.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.predict.arrays import first_known, floats, nulled
from framecast.models.predict.cpu import cpu_fps, gpu_chance
from framecast.models.predict.gpu_time import longest_ms
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.heat import once_hot
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import AT_CAP, BOUND, OUTSIDE_GPU, TIMED
from framecast.models.runs import Floats, Mask
from framecast.models.verdict import (
    BOUND_SHARE,
    CAP,
    CAP_TOLERANCE,
    CPU,
    ELSEWHERE,
    GPU,
)

LIMITS = (CAP, ELSEWHERE, CPU, GPU)
# Rounding may leave a figure this far from the very one that it was made from.
ROUNDING = 1e-9
# A limit that is less likely than this is ruled out.
RULED_OUT = 0.05
# The longest time gives the lowest rate.
_AS_RATES = [0, 2, 1]


@dataclass(frozen=True)
class FrameRate:
    """`room` is `sustained` with no cap, and `cold_room` is `fps` with none."""

    fps: Range
    sustained: Range
    room: Range
    cold_room: Floats
    hot_time: Range
    cpu: Range
    # Places in `LIMITS`, or NaN: what sets `fps`, and what sets `room`.
    limited_by: Floats
    room_limited_by: Floats
    gpu_chance: Floats
    # GPU time in each refresh that is not the app's, and the refreshes a second.
    overhead_ms: Floats
    refresh_hz: Floats

    @property
    def either_limit(self) -> Mask:
        return np.abs(self.gpu_chance - 0.5) < 0.5 - RULED_OUT


def gpu_fps(time_ms: Floats, overhead_ms: Floats, refresh_hz: Floats) -> Floats:
    """The frame rate whose budget is `time_ms`: the compositor runs once a refresh or a frame."""
    left_ms = np.maximum(1000 - overhead_ms * np.nan_to_num(refresh_hz), 1)
    return np.asarray(np.minimum(1000 / (time_ms + overhead_ms), left_ms / time_ms))


def _with_loads(runs: pl.DataFrame) -> pl.DataFrame:
    """`duty` is the share of what the GPU allows that a run gets, and `cpu_fps` its CPU's rate."""
    allowed = gpu_fps(*(floats(runs, name) for name in ("frame_ms", "overhead_ms", "refresh_hz")))
    fps, limit = pl.col("fps"), pl.col("limited_by").fill_null(GPU)
    share = pl.when(timing=TIMED).then(fps / pl.col("allowed"))
    ug = pl.max_horizontal(share, "system_share", "gpu_load")
    uc = pl.coalesce(pl.col("cpu_ms") * fps / 1000, pl.col("cpu_load").replace(0, None))
    # Even one after the other, the two do not fill the frame, so a cap may hold it unseen.
    waits = (limit == ELSEWHERE) & (uc + ug < BOUND_SHARE).fill_null(True)
    explained = (limit == GPU) | (uc.is_not_null() & ~AT_CAP & ~waits)
    k, outside = pl.when(explained).then(pl.max_horizontal(uc, ug)), pl.when(OUTSIDE_GPU).then(fps)
    return runs.with_columns(allowed=nulled(allowed)).with_columns(
        duty=(k * share / ug).fill_null(1).median().over("group", "dev"),
        cpu_fps=pl.coalesce(k.fill_null(1) * fps / uc, 1000 / pl.col("cpu_ms"), outside),
        bare_fps=pl.when("is_bare").then(fps),
        waits_at=pl.when(waits).then(fps).max().over("group", "dev"),
    )


def _overhead_ms(q: Query) -> Floats:
    """On the source's chip its own, else the target headset's. It follows the clock."""
    own = q.of_source("overhead_ms") * np.exp(-q.log_clock)
    usual = q.of_target("usual_overhead_ms")
    kept = q.same(CHIP) & ((q.dev == q.source_dev) | (usual == 0))
    return np.where(kept, own, usual * (q.of_source("with_compositor") == 0))


def _mixed(gpu: Floats, if_cpu: Range, chance: Floats) -> Floats:
    """The ends of what the GPU allows, weighed with those of a bare FPS that the CPU limited."""
    by_gpu, by_cpu = chance > RULED_OUT, chance < 1 - RULED_OUT
    middle = gpu[0] ** chance * if_cpu.predicted ** (1 - chance)
    low = np.minimum(gpu[1], np.where(by_cpu, if_cpu.low, np.inf))
    high = np.maximum(gpu[2] * by_gpu, np.where(by_cpu, if_cpu.high, 0))
    return np.array([middle, np.minimum(low, middle), np.maximum(high, middle)])


def frame_rate(q: Query, time: Range) -> FrameRate:
    sources, runs = _with_loads(q.sources), _with_loads(q.design.runs)
    of_source = sources.select("duty", "waits_at", "cpu_fps", OUTSIDE_GPU, "is_benchmark")
    duty, waits_at, own, outside, is_benchmark = of_source.cast(pl.Float64).to_numpy()[q.source].T
    if q.is_baseline:  # it knows no heat, and keeps a limit outside the GPU as it was
        own, far = first_known(own, np.inf), ~q.same(CHIP) & np.isfinite(own)
        hot, cpu = time, Range(own, np.where(far, 0, own), np.where(far, np.inf, own))
    else:
        hot, cpu = once_hot(q, time), cpu_fps(q, runs, "cpu_fps")
    chance, cap = gpu_chance(q), first_known(q.cap, np.inf)
    if_cpu = cpu_fps(q, runs, "bare_fps") if (chance < 1).any() else cpu
    overhead, refresh = _overhead_ms(q), first_known(q.of_source("refresh_hz"), q.cap)
    shown = np.round(1000 / longest_ms(q), 9) * (not q.is_baseline)
    allowed = np.maximum(duty * gpu_fps(time.ends[_AS_RATES], overhead, refresh), shown)
    others = np.fmin(cpu.ends, [waits_at, waits_at, np.full_like(cap, np.inf)])
    bound = (q.of_source("timing") == BOUND) & np.isfinite(time.predicted)

    def room(gpu: Floats) -> tuple[Floats, Floats]:
        """With no cap, and what limits it."""
        gpu = _mixed(gpu, if_cpu, chance)
        # With no GPU time there is a rate only where even the frame time would be enough, or
        # where the CPU was the limit. A benchmark of the CPU leaves the GPU idle.
        enough = (outside > 0) | (gpu[0] >= np.minimum(others[0], cap) * (1 - CAP_TOLERANCE))
        gpu[0, bound], gpu[2, bound] = np.where(enough, np.inf, np.nan)[bound], np.inf
        gpu[1, bound & (outside * is_benchmark > 0)] = np.inf
        ends = np.minimum(gpu, others)
        by_cpu = (ends[0] == cpu.predicted) | (chance < RULED_OUT)
        limits = [ends[0] == waits_at, by_cpu, chance > 1 - RULED_OUT]
        return ends, np.select(limits, range(1, len(LIMITS)), np.nan) + 0 * ends[0]

    cold, limit = room(allowed)
    warm, hot_limit = room(allowed * (time.ends / hot.ends)[_AS_RATES])
    fps, sustained = Range(*np.minimum(cold, cap)), Range(*np.minimum(warm, cap))
    limit = np.where((cold[0] >= cap) & np.isfinite(cap), LIMITS.index(CAP), limit)
    return FrameRate(
        fps, sustained, Range(*warm), cold[0], hot, cpu, limit, hot_limit, chance, overhead, refresh
    )
