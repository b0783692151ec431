"""The frame rate that a GPU time gives, beside the compositor, the CPU, heat and the cap.

    cpu_fps       = cpu_fps0 x (C / C0)^0.65        on one chip: x (cpu_mhz / cpu_mhz0)^0.71
    fps           = min(cap,  k x cpu_fps,  k x what the GPU allows)
    fps_sustained = the same, with the GPU once it is hot

C is the single-core score. Runs on several chips refine its level and power, by ridge regression.
k is the load of a run's busier processor, so that a run which waited returns its own FPS. It is 1
where a cap, stated or not, explains the wait. A bare FPS takes the geometric mean of what the GPU
and the CPU would each give as its limit, and a range that covers both.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.predict import formula
from framecast.models.predict.arrays import first_known, floats, ints, nulled
from framecast.models.predict.formula import RANGE_SDS, REPEAT_SD
from framecast.models.predict.gpu_time import longest_ms, once_hot
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import AT_CAP, BOUND, OUTSIDE_GPU, TIMED
from framecast.models.runs import Floats, Mask
from framecast.models.verdict import BOUND_SHARE, CAP, CAP_TOLERANCE, CPU, ELSEWHERE, GPU

LIMITS = (CAP, ELSEWHERE, CPU, GPU)
# Rounding may leave a figure this far from the very one that it was made from.
ROUNDING = 1e-9
# A limit that is less likely than this is ruled out.
RULED_OUT = 0.05
# The longest time gives the lowest rate.
_AS_RATES = [0, 2, 1]
# Fitted on the `physics` sheet, one multi-threaded test, and on `cpu-gpu-clocks`. The deviation of
# either power allows for a single-threaded game, which may follow the score more closely.
SCORE_POWER, CLOCK_POWER, POWER_SD = 0.65, 0.71, 0.2
# A workload's effect on one chip, which makes 0.25 between two; and the prior's own error between
# two clocks or sizes of one chip.
_CHIP_SD, _WITHIN_CHIP_SD = 0.25 / 2**0.5, 0.07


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
    share, ug, uc, waits, k = map(pl.col, ("share", "ug", "uc", "waits", "k"))
    explained = (limit == GPU) | (uc.is_not_null() & ~AT_CAP & ~waits)
    outside = pl.when(OUTSIDE_GPU).then(fps)
    return (
        runs.with_columns(
            share=pl.when(timing=TIMED).then(fps / nulled(allowed)),
            uc=pl.coalesce(pl.col("cpu_ms") * fps / 1000, pl.col("cpu_load").replace(0, None)),
        )
        .with_columns(ug=pl.max_horizontal(share, "system_share", "gpu_load"))
        # Even one after the other, the two do not fill the frame, so a cap may hold it unseen.
        .with_columns(waits=(limit == ELSEWHERE) & (uc + ug < BOUND_SHARE).fill_null(True))
        .with_columns(k=pl.when(explained).then(pl.max_horizontal(uc, ug)))
        .with_columns(
            duty=(k * share / ug).fill_null(1).median().over("group", "dev"),
            cpu_fps=pl.coalesce(k.fill_null(1) * fps / uc, 1000 / pl.col("cpu_ms"), outside),
            bare_fps=pl.when("is_bare").then(fps),
            waits_at=pl.when(waits).then(fps).max().over("group", "dev"),
        )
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


def _with_scores(q: Query, runs: pl.DataFrame) -> pl.DataFrame:
    dev, hardware, mhz = ints(runs, "dev"), q.hardware, pl.col("cpu_mhz")
    runs = runs.with_columns(chip=hardware.levels[CHIP][dev], score=hardware.log_cpu[dev])
    to_top = CLOCK_POWER * (mhz.max().over("group", "chip") / mhz).log().fill_null(0)
    return runs.with_columns(to_top=to_top, variance=(SCORE_POWER * hardware.cpu_sd[dev]) ** 2)


def cpu_fps(q: Query, runs: pl.DataFrame, measured: str) -> Range:
    """From the column `measured`. Infinite where nothing shows a limit.

    A workload with no such figure has shown only that the CPU reaches its `shown_fps`. That bounds
    the slow end: under a cap on every CPU, and with the GPU as the limit on every slower one.
    """
    score, level, shown, variance = map(pl.col, ("score", "level", "shown", "variance"))
    at_top = pl.col(measured).log() + pl.col("to_top")
    runs = _with_scores(q, runs)
    chips = runs.group_by("group", "chip").agg(
        pl.max("score", "variance", "cpu_mhz"),
        level=at_top.median(),
        least=at_top.filter(OUTSIDE_GPU).min(),
        # A GPU benchmark leaves the CPU idle.
        shown=(pl.col("shown_fps").log() + pl.col("to_top")).filter(~pl.col("is_benchmark")).max(),
        uncapped=(pl.col("shown_fps") < pl.col("fps_cap").fill_null(np.inf)).any(),
    )
    x, y = pl.when(level.is_not_null()).then(score), level - SCORE_POWER * score
    information = ((x - x.mean()) ** 2).sum() + (_CHIP_SD / POWER_SD) ** 2
    floor = pl.when(level.is_null()).then(shown - SCORE_POWER * score)
    lines = chips.group_by("group").agg(
        x=x.mean(),
        y=y.mean(),
        slope=((x - x.mean()) * y).sum() / information,
        slope_variance=_CHIP_SD**2 / information,
        variance=(_CHIP_SD**2 + variance.filter(level.is_not_null()).mean()) / level.count(),
        floor=floor.max(),
        floor_variance=variance.sort_by(floor).last(),
        keeps_up_from=score.filter("uncapped").min(),
    )
    own, line = q.matched(chips, "group", "chip"), q.matched(lines, "group")
    log_cpu, doubt = q.hardware.log_cpu[q.dev], (SCORE_POWER * q.hardware.cpu_sd[q.dev]) ** 2
    moved = first_known(np.log(q.of_target("cpu_mhz") / own["cpu_mhz"]), 0.0)
    away, scaled = log_cpu - line["x"], SCORE_POWER * log_cpu
    middle = first_known(own["level"], line["y"] + scaled + line["slope"] * away)
    bound = np.where(np.isnan(own["level"]), line["floor"] + scaled, np.nan)
    bound = first_known(own["shown"], bound)
    far = _CHIP_SD**2 + line["variance"] + line["slope_variance"] * away**2 + doubt
    sd = np.where(np.isnan(own["level"]), np.sqrt(far), np.hypot(REPEAT_SD, POWER_SD * moved))
    # A chip's own runs did what they did, and a good take does not undo one that the CPU held back.
    shown_low = np.where(moved >= 0, own["shown"] - CLOCK_POWER * moved, np.nan)
    low = np.fmin(np.fmax(middle - RANGE_SDS * sd, shown_low), own["least"])
    middle = np.where(middle < bound, bound, middle)
    bound -= RANGE_SDS * np.sqrt(line["floor_variance"] + doubt) * np.isnan(own["shown"])
    bound[log_cpu + moved >= line["keeps_up_from"]] = np.inf
    ends = np.array([middle, np.where(np.isnan(middle), bound, low), middle + RANGE_SDS * sd])
    return Range(*first_known(np.exp(ends + CLOCK_POWER * moved), np.inf))


def gpu_chance(q: Query) -> Floats:
    """How likely it is that the GPU, and not the CPU, limited each source.

    For a bare FPS that is a half, until the workload's runs follow one of the two better.
    """
    runs = _with_scores(q, q.design.runs.filter("is_bare", pl.col("fps").is_not_null()))
    if q.is_baseline or runs.is_empty():
        return np.ones(len(q.dev))
    points, log_fps = q.design.points(runs), pl.col("fps").log()
    by_gpu, _ = formula.times(q.design.fit.problem.mean[points.group], points.change)

    def misfit(residual: pl.Expr) -> pl.Expr:
        of_chip, runs = residual.mean().over("group", "chip"), pl.len().over("group", "chip")
        between = (of_chip - of_chip.mean().over("group")) ** 2 / _CHIP_SD**2 / runs
        return (between + (residual - of_chip) ** 2 / _WITHIN_CHIP_SD**2).sum().over("group")

    by_cpu = SCORE_POWER * pl.col("score") - pl.col("to_top")
    odds = ((misfit(log_fps - by_cpu) - misfit(log_fps + pl.col("by_gpu").log())) / 2).exp()
    chances = runs.with_columns(by_gpu=by_gpu).select("group", chance=1 - 1 / (1 + odds))
    chance = q.matched(chances.unique("group"), "group")["chance"]
    # Of a device that only runs place, there is no CPU ratio to weigh in.
    rated = q.same(CHIP) | (q.hardware.rated[q.dev] & q.hardware.rated[q.source_dev])
    return np.where((q.of_source("is_bare") > 0) & rated, first_known(chance, 0.5), 1.0)
