"""The frame rate that the CPU allows, from its single-core score C and its clock.

    cpu_fps = cpu_fps0 x (C / C0)^0.65        on one chip: x (cpu_mhz / cpu_mhz0)^0.71

Runs on several chips refine the level and the power, by ridge regression.
"""

import numpy as np
import polars as pl

from framecast.models.predict import formula
from framecast.models.predict.arrays import first_known, ints
from framecast.models.predict.formula import RANGE_SDS, REPEAT_SD
from framecast.models.predict.hardware import CHIP
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import OUTSIDE_GPU
from framecast.models.runs import Floats

# Fitted on the `physics` sheet, one multi-threaded test, and on `cpu-gpu-clocks`. The deviation of
# either power allows for a single-threaded game, which may follow the score more closely.
SCORE_POWER, CLOCK_POWER, POWER_SD = 0.65, 0.71, 0.2
# A workload's effect on one chip, which makes 0.25 between two; and the prior's own error between
# two clocks or sizes of one chip.
_CHIP_SD, _WITHIN_CHIP_SD = 0.25 / 2**0.5, 0.07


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
