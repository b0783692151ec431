"""Whether each run went well, and why not. Every command reads the columns that `judge` adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from framecast.models.schemas import Schema
from framecast.models.tables import IS_WHOLE, RUN, WHOLE, Row, Tables, per_run

SMOOTH, UNEVEN, MISSES = "smooth", "uneven", "misses"
GIVEN, LOGGED, INFERRED = "given", "logged", "inferred"
# What set a run's frame rate, and what a stretch missed it for.
GPU, CPU, CAP, ELSEWHERE = "gpu", "cpu", "cap", "elsewhere"
BOTH, HEAT, UNKNOWN = "both", "heat", "unknown"

# A second this far below its target has missed it, and so has a run with this share of them.
MISS = 0.05
# A rate this near a cap is held by it.
CAP_TOLERANCE = 0.02
# A processor sets the pace when it works for this share of each frame.
BOUND_SHARE = 0.9
# Threads move between cores, so an app that waits for the CPU seldom shows one at 100%.
FULL_CORE = 0.85
# A tiling GPU works on two frames at once. A time this many frames long is only an upper bound.
OVERLAPPING = 1.1
# Apple calls a hitch ratio under 5 ms a second good. Half a refresh at 120 Hz goes unnoticed.
HITCH_MS_PER_S, _LATE_MS = 5.0, 4.0
# PerfDog calls a frame a jank from two film frames on.
JANK_MS = 2000 / 24
# A dip of this length is a flaw however long the run is.
LONG_DIP_S = 10.0
# A recovery that is no longer than this does not split a stretch.
_BRIEF_S = 5.0
# A run has a plateau at a rate if it is held there for the first share of its time, and is over
# MISS above it for no more than the second. 306 of 306 headset logs with one gave their true cap.
_ON_PLATEAU_PCT, _ABOVE_PLATEAU_PCT = 10, 2
USUAL_CAPS = (30.0, 36.0, 40.0, 45.0, 50.0, 60.0, 72.0, 80.0, 90.0, 120.0, 144.0, 165.0)
USUAL_TARGETS = (30.0, 60.0, 90.0, 120.0, 144.0, 165.0)
_ROUNDING = 1e-9

_FPS, _SPAN, _TARGET, _CAP = map(pl.col, ("fps", "span_s", "target_fps", "fps_cap"))
_RATIO = _FPS / _TARGET
_MISSED = _RATIO < 1 - MISS - _ROUNDING
_ON_PCT, _ABOVE_PCT = (100 * pl.col(name) / pl.col("seen_s") for name in ("on_s", "above_s"))
_PLATEAU = (_ON_PCT.round(6) >= _ON_PLATEAU_PCT) & (_ABOVE_PCT.round(6) <= _ABOVE_PLATEAU_PCT)


def at_cap(fps: pl.Expr, fps_cap: pl.Expr) -> pl.Expr:
    """Whether a cap holds `fps`. A counter of whole frames may read one above it."""
    most = pl.max_horizontal(fps_cap * (1 + CAP_TOLERANCE), fps_cap + 1)
    return ((fps_cap > 0) & fps.is_between(fps_cap * (1 - CAP_TOLERANCE), most)).fill_null(False)


# What each second adds to its run's totals. A live stream keeps them as running sums.
TOTALS = {
    "seen_s": _SPAN,
    "shown": _SPAN * _FPS,
    "met_s": _SPAN * _RATIO,
    "missed_s": _SPAN * _MISSED,
    "halved_s": _SPAN * (_RATIO < 0.5),
    "on_s": _SPAN * ((_RATIO - 1).abs() <= CAP_TOLERANCE),
    "above_s": _SPAN * (_RATIO > 1 + MISS),
    "capped_s": _SPAN * at_cap(_FPS, pl.col("cap")),
    "stale": pl.col("stale_frames") * pl.col("refresh_hz").is_not_null(),
    "refreshes": pl.col("refresh_hz") * pl.col("stale_frames").is_not_null(),
}

# What a stretch reports of its missed seconds, as medians.
STRETCH_FACTS = ("target_fps", "time_ms", "gpu_load", "cpu_load", "cpu_ms")
STRETCHES: Schema = {
    **dict.fromkeys(("start_s", "end_s", "fps_mean", "frames_lost"), pl.Float64()),
    "cause": pl.String(),
    **dict.fromkeys(STRETCH_FACTS, pl.Float64()),
}


# Sorts runs: by verdict, then by the time missed, then by hitches.
WORST_FIRST = [
    pl.col("verdict").replace_strict({MISSES: 0, UNEVEN: 1, SMOOTH: 2}, default=3),
    -pl.col("missed_pct").fill_null(100),
    pl.col("fps_mean") / _TARGET * (pl.col("verdict") == MISSES),
    -pl.col("hitch_ms_per_s").fill_null(0),
]


def judge(tables: Tables, target_fps: pl.Expr | float | None = None) -> Tables:
    """Sets each run's cap, target, verdict and limit, and each second's target and stretch.

    `target_fps` takes the place of a run's own, where it is not null.
    """
    asked = pl.lit(target_fps, pl.Float64) if not isinstance(target_fps, pl.Expr) else target_fps
    given = pl.coalesce(asked, pl.when(target_source=GIVEN).then(_TARGET))
    runs = _with_target(_with_cap(tables.runs, tables.seconds), given)
    seconds, figures = tables.seconds, runs.select("run")
    if seconds.height:
        seconds = paced(seconds, runs)
        figures = figures.join(_totals(seconds), "run", "left", maintain_order="left")
    if tables.frames.height:
        pacing = _pacing(tables.frames, runs, seconds)
        figures = figures.join(pacing, "run", "left", maintain_order="left")
    judged = concluded(runs.with_columns(figures))
    return replace(tables, runs=judged[tables.runs.columns], seconds=seconds)


def budget_ms(target_fps: Any, overhead_ms: Any, refresh_hz: Any) -> Any:
    """The GPU time that a frame may take, for expressions, or for arrays with NaN for null.

    The compositor works at every refresh, so at half rate a frame pays for it twice.
    """
    refreshes = refresh_hz / target_fps
    if isinstance(refreshes, pl.Expr):
        return 1000 / target_fps - overhead_ms.fill_null(0) * refreshes.fill_null(1).clip(1)
    return 1000 / target_fps - np.nan_to_num(overhead_ms) * np.fmax(refreshes, 1)


def _usual_rate(rates: Sequence[float], percentile: int, tolerance: float) -> pl.Expr:
    """The lowest of `rates` that this percentile of a run's seconds does not pass, or the highest.

    A scene has its run's.
    """
    fps = pl.col("fps_quantiles").list.get(percentile, null_on_oob=True).first().over(WHOLE)
    passed = pl.lit(pl.Series(rates[:-1]) * (1 + tolerance)).search_sorted(fps, "left")
    return pl.when(fps >= 0).then(pl.lit(pl.Series(rates)).gather(passed))


def _with_cap(runs: pl.DataFrame, seconds: pl.DataFrame) -> pl.DataFrame:
    """Where none is given or logged, the usual rate at which the run has a plateau.

    They lie so far apart that only one can be it. Where a processor is full, it is a limit instead.
    """
    rate = pl.col("rate")
    gpu_share, cpu_share = (pl.col(name) * _FPS / 1000 for name in ("time_ms", "cpu_ms"))
    # A mere bound on the GPU's time does not show that a rate which games aim for is no cap.
    is_bound = (gpu_share > OVERLAPPING).fill_null(False) & rate.is_in(USUAL_TARGETS)
    gpu_load = pl.when(~is_bound).then(pl.max_horizontal("gpu_load", gpu_share))
    is_on = (_FPS / rate - 1).abs() <= CAP_TOLERANCE
    is_full = is_on & (pl.max_horizontal(gpu_load, cpu_share, "cpu_load") >= BOUND_SHARE)

    open_ = runs.filter(_CAP.is_null(), IS_WHOLE, pl.col("given_limit").is_null())
    if open_.is_empty() or seconds.is_empty():
        return runs
    open_ = open_.with_columns(rate=_usual_rate(USUAL_CAPS, 100 - _ABOVE_PLATEAU_PCT, MISS))
    # A sheet may type in the times and loads that its capture lacks.
    open_ = open_["run", "rate", "fps", *STRETCH_FACTS].remove(is_full)
    totals = {name: TOTALS[name] for name in ("seen_s", "on_s", "above_s")}
    found = (
        seconds.lazy()
        .filter(RUN.is_in(open_["run"].implode()))
        .with_columns(rate=per_run(open_, "rate"))
        .with_columns(target_fps=rate)
        .select("run", "rate", **totals, full_s=_SPAN * is_full)
        .group_by("run")
        .agg(rate.first(), pl.col(*totals, "full_s").sum())
        .filter(_PLATEAU, pl.col("full_s") < pl.col("on_s") / 2)
        .collect(engine="in-memory")
    )
    cap = WHOLE.replace_strict(*found["run", "rate"], default=None, return_dtype=pl.Float64)
    return runs.with_columns(
        fps_cap=_CAP.fill_null(cap),
        cap_source=pl.col("cap_source").fill_null(pl.when(cap > 0).then(pl.lit(INFERRED))),
    )


def _with_target(runs: pl.DataFrame, given: pl.Expr) -> pl.DataFrame:
    """The given one, else the cap, else a usual one. Only the first may exceed the refresh rate."""
    usual, refresh_hz = _usual_rate(USUAL_TARGETS, 95, CAP_TOLERANCE), pl.col("refresh_hz")
    is_unreachable = refresh_hz * (1 + CAP_TOLERANCE) < _CAP
    choices = [
        (given > 0, given, pl.lit(GIVEN)),
        (is_unreachable, refresh_hz, pl.lit(CAP)),
        (_CAP > 0, _CAP, pl.col("cap_source").replace(GIVEN, CAP)),
        (usual > 0, pl.min_horizontal(usual, refresh_hz), pl.lit(INFERRED)),
    ]
    return runs.with_columns(
        target_fps=pl.coalesce(pl.when(holds).then(fps) for holds, fps, _ in choices),
        target_source=pl.coalesce(pl.when(holds).then(source) for holds, _, source in choices),
    )


def paced(seconds: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Each second with its target and, from a stretch's first miss on, the stretch's number."""
    time_s = pl.col("time_s")
    own_cap = pl.when(per_run(runs, "target_source") == LOGGED).then(_CAP)
    last_miss = pl.when("missed").then(time_s).forward_fill().shift()
    last_run = pl.when("missed").then(RUN).forward_fill().shift()
    is_new = RUN.ne_missing(last_run) | ((time_s - _SPAN - last_miss).round() > _BRIEF_S)
    missed_s = (_SPAN * pl.col("missed")).cum_sum()
    return (
        seconds.lazy()
        .with_columns(
            target_fps=pl.coalesce(own_cap, per_run(runs, "target_fps")),
            cap=_CAP.fill_null(per_run(runs, "fps_cap")),
        )
        .with_columns(missed=_MISSED)
        .with_columns(opens=pl.col("missed") & is_new)
        .with_columns(
            stretch=pl.col("opens").cum_sum(),
            dip_s=pl.coalesce(
                missed_s - pl.when("opens").then(missed_s - _SPAN).forward_fill(), 0
            ).round(6)
            * pl.col("missed"),
            allowed_ms=budget_ms(_TARGET, per_run(runs, "overhead_ms"), pl.col("refresh_hz")),
        )
        .drop("opens")
        .collect(engine="in-memory")
    )


def _totals(seconds: pl.DataFrame) -> pl.DataFrame:
    time_ms = pl.col("time_ms")
    used = (time_ms / pl.col("allowed_ms").clip(time_ms)).alias("used")
    return (
        seconds.lazy()
        .select("run", "dip_s", used, **TOTALS)
        .group_by("run")
        .agg(
            pl.col(*TOTALS).sum(),
            pl.col("dip_s").max(),
            headroom=1 - pl.col("used").quantile(0.95, "linear"),
        )
        .collect(engine="in-memory")
    )


def _pacing(frames: pl.DataFrame, runs: pl.DataFrame, seconds: pl.DataFrame) -> pl.DataFrame:
    """How late the single frames were. One that stayed for three periods was stale for two."""
    target: pl.Expr = per_run(runs, "target_fps")
    if (runs["target_source"] == LOGGED).any():
        own = seconds["run", "time_s", "target_fps"]
        frames = frames.join_asof(
            own, on="time_s", by="run", strategy="forward", check_sortedness=False
        )
        target = _TARGET.fill_null(target)
    frame_ms, cap = pl.col("frame_ms"), per_run(runs, "fps_cap").replace(0, None)
    late_ms = frame_ms - 1000 / target
    is_paced = pl.coalesce(cap, per_run(runs, "refresh_hz")).is_not_null()
    periods = (frame_ms * pl.min_horizontal(cap, target) / 1000).round().clip(1)
    return (
        frames.lazy()
        .select("run", "frame_ms", late=late_ms * (late_ms > _LATE_MS), shown=periods * is_paced)
        .group_by("run")
        .agg(
            hitch_ms_per_s=1000 * pl.col("late").sum() / frame_ms.sum(),
            repeated=1 - pl.len() / pl.col("shown").sum().replace(0, None),
        )
        .collect(engine="in-memory")
    )


def concluded(runs: pl.DataFrame) -> pl.DataFrame:
    """The verdict and the limit, from each run's TOTALS."""
    absent = [name for name in (*TOTALS, "repeated") if name not in runs.columns]
    seen_s, time_ms = pl.col("seen_s"), pl.col("time_ms")
    stale = (pl.col("stale") / pl.col("refreshes").replace(0, None)).clip(0, 1)
    # A typed figure below the target settles it. One above says nothing of the rest.
    is_short = (
        pl.when(seen_s.is_null())
        .then(pl.when(at_cap(_FPS, _CAP)).then(_CAP).otherwise(_FPS) < _TARGET)
        .otherwise(
            (pl.col("missed_s") >= (MISS - _ROUNDING) * seen_s)
            | (pl.col("met_s") < (1 - CAP_TOLERANCE * _PLATEAU - _ROUNDING) * seen_s)
        )
    )
    return (
        runs.lazy()
        .with_columns(pl.lit(None, pl.Float64).alias(name) for name in absent)
        .with_columns(
            fps_mean=(pl.col("shown") / seen_s).fill_null(pl.col("fps_mean")),
            share_at_cap=pl.when(_CAP > 0).then(pl.col("capped_s") / seen_s),
            missed_pct=100 * pl.col("missed_s") / seen_s,
            stale_pct=pl.coalesce(100 * stale, 100 * pl.col("repeated"), "stale_pct"),
            fps_uncapped=pl.when(time_ms > 0).then(pl.max_horizontal(1000 / time_ms, _FPS)),
            budget_ms=budget_ms(_TARGET, pl.col("overhead_ms"), pl.col("refresh_hz")),
            incomplete=pl.col("ended_early").fill_null(False)
            | (pl.col("unobserved_s") > MISS * pl.col("duration_s")).fill_null(False),
        )
        .with_columns(
            energy_mj=1000 * pl.col("power_w") / pl.col("fps_mean").replace(0, None),
            verdict=pl.when(is_short)
            .then(pl.lit(MISSES))
            .when(seen_s.is_not_null() & pl.any_horizontal(FLAWS.values()))
            .then(pl.lit(UNEVEN))
            .when(seen_s.is_not_null())
            .then(pl.lit(SMOOTH)),
            limited_by=pl.coalesce("given_limit", _LIMIT),
        )
        .collect(engine="in-memory")
    )


# At half rate, a runtime may count the repeats that are by design.
_UNPLANNED_PCT = pl.col("stale_pct") - 100 * (1 - _CAP / pl.col("refresh_hz")) * (
    pl.col("frames").is_null()
)
# What a player would notice, or might, in a run that holds its rate. Each is by its column.
FLAWS = {
    "hitch_ms_per_s": pl.col("hitch_ms_per_s") > HITCH_MS_PER_S,
    "jank": pl.col("jank") > 0,
    # A jank is told from the frames before it, and a run or a scene may open with one.
    "frame_ms_max": (pl.col("jank") == 0)
    & (pl.col("frame_ms_max") > (3000 / _TARGET).clip(JANK_MS)),
    "dip_s": pl.col("dip_s") >= LONG_DIP_S,
    "halved_s": pl.col("halved_s") > 0,
    "stale_pct": (pl.col("stale_pct") >= 100 * MISS)
    & ~_UNPLANNED_PCT.is_between(0, 100 * MISS, "left").fill_null(False),
    "unobserved_s": pl.col("unobserved_s") > 0,
    "ended_early": pl.col("ended_early"),
}

_GPU_SHARE = pl.max_horizontal("gpu_share", "system_share")
_CPU_SHARE = pl.col("cpu_ms") * _FPS / 1000
_LIMIT = (
    pl.when(_FPS == 0)
    .then(pl.lit(ELSEWHERE))
    .when(at_cap(_FPS, _CAP))
    .then(pl.lit(CAP))
    .when(_CPU_SHARE >= BOUND_SHARE, _GPU_SHARE.fill_null(0) < _CPU_SHARE)
    .then(pl.lit(CPU))
    .when(_GPU_SHARE.fill_null(pl.col("gpu_load")) >= BOUND_SHARE)
    .then(pl.lit(GPU))
    .when(pl.col("cpu_load") >= FULL_CORE)
    .then(pl.lit(CPU))
    .when(pl.coalesce(_GPU_SHARE, "gpu_load").is_not_null(), _FPS > 0)
    .then(pl.lit(ELSEWHERE))
)


def stretches(tables: Tables) -> pl.DataFrame:
    """`run` and STRETCHES: when each run missed its target and why, the most frames lost first."""
    if tables.seconds.is_empty():
        return pl.DataFrame(schema={"run": pl.Int64()} | STRETCHES)
    missed, time_s = pl.col("missed"), pl.col("time_s")
    lost = (_TARGET - _FPS) * _SPAN * missed

    def is_over(name: str, allowed_ms: pl.Expr) -> pl.Expr:
        return pl.col(name) * (1 - MISS) > allowed_ms  # by enough to make a miss

    def shows(sign: pl.Expr) -> pl.Expr:
        """A cause must account for half of the frames lost."""
        return 2 * (lost * sign).sum() >= lost.sum()

    # Cycles over the one frame of a stall are no GPU time. A GPU that misses vsync is half busy.
    logs_time = tables.runs.select("run", it=pl.col("metrics").list.contains("gpu_time_ms"))
    is_proof, load = pl.col("logs_time") | (pl.col("gpu_load") >= 0.5), pl.col("gpu_load")
    gpu = shows((load >= BOUND_SHARE) | (is_over("time_ms", pl.col("allowed_ms")) & is_proof))
    cpu = shows((pl.col("cpu_load") >= FULL_CORE) | is_over("cpu_ms", 1000 / _TARGET))
    # Heat comes first, since it slows both processors.
    causes = {HEAT: shows(pl.col("hot")), BOTH: gpu & cpu, GPU: gpu, CPU: cpu}
    return (
        tables.seconds.lazy()
        .with_columns(logs_time=per_run(logs_time, "it"))
        .filter(time_s <= time_s.filter(missed).max().over("run", "stretch"))
        .group_by("run", "stretch", maintain_order=True)
        .agg(
            start_s=(time_s - _SPAN).first().clip(0),
            end_s=time_s.last(),
            fps_mean=(_FPS * _SPAN).sum() / _SPAN.sum(),
            frames_lost=lost.sum(),
            cause=pl.coalesce(
                *(pl.when(sign).then(pl.lit(cause)) for cause, sign in causes.items()),
                pl.lit(UNKNOWN),
            ),
            **{name: pl.col(name).filter(missed).median() for name in STRETCH_FACTS},
        )
        .drop("stretch")
        .sort("frames_lost", descending=True, maintain_order=True)
        .collect(engine="in-memory")
    )


def is_partly_gpu(stretch: Row, allowed_ms: float) -> bool:
    """Whether the GPU took too long, but not so long as to explain the stretch's rate alone."""
    # A late frame waits for the next refresh, and the GPU with it.
    periods = np.ceil((stretch["time_ms"] or 0) / allowed_ms) if allowed_ms > 0 else np.inf
    is_slower = stretch["fps_mean"] * max(periods, 1) < stretch["target_fps"] * BOUND_SHARE
    return bool(stretch["cause"] == GPU and (stretch["gpu_load"] or 1) < BOUND_SHARE and is_slower)
