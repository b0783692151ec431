"""The training runs, of a sheet and of device files: numbered, grouped, timed and checked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from framecast.models import verdict
from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.device_file import calibration_runs
from framecast.models.devices.speeds import TESTS_WITH_LAWS, family_of
from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.notes import Note, warning
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.targets import Targets
from framecast.models.schemas import CONDITIONS, LOADS, OUTCOMES, RUNS, SYSTEM, conform
from framecast.models.text import listed
from framecast.models.units import SPANS
from framecast.models.verdict import CAP, CPU, ELSEWHERE, INFERRED, MISS

KNOWN, CHECK = "known", "check"
BAD_SOURCE = "bad-source"
IS_CHECK = pl.col("role").eq_missing(CHECK)
# What a run says about its GPU time, from the most to the least.
TIMED, BOUND, UNTIMED = range(3)
# All that the estimator sees of a target, or of a checked run.
TARGET = (
    *("fold", "group", "family", "scope", "dev", "gpu_mhz", "mem_gbs", "cpu_mhz", "stated_cap"),
    *("pixels", "size_width", "size_height"),
)
_POSITIVE = (*CONDITIONS, "fps", "time_ms", "cycles_per_frame", "cpu_ms")
# No figure of a real run is this far from 1 in its unit, and the arithmetic would overflow.
_ABSURD = 1e15
# A run may spend this share of its time, in percent, over its budget or below its target.
TAIL_PCT, MEDIAN_PCT = round(100 * MISS), 50
MISSES = pl.col("verdict").eq_missing(verdict.MISSES)
AT_CAP = pl.col("limited_by").eq_missing(CAP)
OUTSIDE_GPU = pl.col("limited_by").is_in([CPU, ELSEWHERE]).fill_null(False)
# A run is taken to be hot after two minutes if it throttled, and after ten with the GPU at work.
_THROTTLED = (pl.col("duration_s") >= 120) & (pl.col("throttling") == "yes")
_WAS_HOT = _THROTTLED | (pl.col("duration_s") >= 600) & ~AT_CAP & ~OUTSIDE_GPU
# Where a headset's compositor has not been measured: the most seen on any, the Quest Pro's.
UNMEASURED_COMPOSITOR_MS = 2.44
# No bin or overclock is this many times a device's listed maximum.
_MOST_OF_MAXIMUM = 4.0
# Medians of a varying capture may put a frame's GPU time a little over its frame time.
_MOST_GPU_SHARE = 1.2
# Times that agree to this many digits are one measurement, however it was typed or stored.
_DIGITS = 6


def prepare(runs: pl.DataFrame, index: DeviceIndex) -> pl.DataFrame:
    """`runs` without its labels, and with these columns.

    `run` is the row's place. `dev` is its number in the index. `test` is its GFXBench test,
    `topic` that test or else the workload, with its scene, and `family` its family of benchmarks.
    `size_width`, `size_height` and `pixels` are as stated, else the test's. `stated_cap` is
    infinite for a run that is said to have no cap, and null for an inferred one, an outcome.
    `is_bare` marks an FPS of which nothing says whether the GPU or the CPU limited it.
    """
    stated = pl.when(pl.col("cap_source").ne_missing(INFERRED)).then("fps_cap")
    runs = conform(runs, RUNS).select(*RUNS, stated_cap=stated.replace(0, np.inf))
    runs = runs.with_row_index("run")
    runs = runs.with_columns(
        pl.when(each.is_finite() & (each > 0 if name in _POSITIVE else each >= 0)).then(each)
        for name in {*_POSITIVE, *OUTCOMES}
        if runs[name].count()
        for each in [pl.col(name)]
    )
    absurd = runs.filter(pl.any_horizontal(~pl.col(*_POSITIVE).is_between(1 / _ABSURD, _ABSURD)))
    if absurd.height:
        raise InputError(f"{describe(absurd)}: a figure is far out of range. Check its unit")
    workload = pl.col("workload").fill_null("")
    names = runs.select(workload.unique()).to_series()
    tests = {name: found for name in names if (found := canonical_test(name))}
    test = workload.replace_strict(tests, default=None, return_dtype=pl.String).cast(pl.String)
    title = pl.coalesce(test, workload)
    sized = pl.col("width").is_not_null() & pl.col("height").is_not_null()
    runs = runs.with_columns(
        pl.col("run").cast(pl.Int64),
        *(
            pl.when(sized).then(side).otherwise(usual).alias(f"size_{side}")
            for side in ("width", "height")
            for sides in [{id_: getattr(each, side) for id_, each in TESTS.items()}]
            for usual in [test.replace_strict(sides, default=None, return_dtype=pl.Float64)]
        ),
        dev=index.numbers(runs["device"]),
        fold=pl.lit(0, pl.Int64),
        test=test,
        topic=pl.concat_str(title, "scene", separator=": ", ignore_nulls=True),
    )
    families = {name: family_of(tests.get(name, name)) for name in names}
    family = workload.replace_strict(families, return_dtype=pl.String).cast(pl.String)
    # A game may have a family's name within its own. It is then captured, or has a cap.
    is_score = pl.col("scope").is_null() & (pl.col("fps_cap").fill_null(0) == 0)
    is_benchmark = pl.col("test").is_not_null() | (family.is_not_null() & is_score)
    unknown = pl.col("limited_by", "time_ms", "gpu_load", "cpu_ms", "cpu_load", *LOADS).is_null()
    return timed(runs).with_columns(
        pixels=pl.col("size_width") * pl.col("size_height"),
        family=family,
        is_benchmark=is_benchmark,
        was_hot=_WAS_HOT,
        is_bare=pl.all_horizontal(unknown) & ~is_benchmark,
    )


def timed(runs: pl.DataFrame) -> pl.DataFrame:
    """`frame_ms` is the GPU time: as measured, else from the GPU's load, else the frame time.

    `shown_fps` is the rate that both processors were seen to reach.
    """
    fps, time_ms, cap = pl.col("fps"), pl.col("time_ms"), pl.col("fps_cap")
    load = pl.when(time_ms.is_null(), pl.col("gpu_load") > 0).then("gpu_load")
    frame_ms = pl.coalesce(time_ms, 1000 * load.fill_null(1) / fps)
    is_bound = pl.coalesce(time_ms, load).is_null() & (AT_CAP | OUTSIDE_GPU)
    timing = pl.when(frame_ms.is_null()).then(UNTIMED).when(is_bound).then(BOUND).otherwise(TIMED)
    shown = pl.coalesce(pl.when(AT_CAP).then(cap), fps, cap.clip(None, 1000 / time_ms))
    return runs.with_columns(
        from_load=load.is_not_null(), frame_ms=frame_ms, timing=timing, shown_fps=shown
    )


def grouped(runs: pl.DataFrame) -> pl.DataFrame:
    """`runs` with a `group` for each workload and `group_scope`. A typed-in run is in each."""
    groups = (
        runs.select("topic", group_scope="scope")
        .unique(maintain_order=True)
        .filter(pl.col("group_scope").is_not_null() | (pl.len().over("topic") == 1))
        .with_row_index("group")
        .with_columns(pl.col("group").cast(pl.Int64))
    )
    return runs.join(groups, on="topic", maintain_order="left_right").filter(
        pl.col("scope").is_null() | (pl.col("scope") == pl.col("group_scope"))
    )


def training_runs(runs: pl.DataFrame, index: DeviceIndex) -> pl.DataFrame:
    """Every run whose role is not `check`, prepared and grouped."""
    known = grouped(prepare(runs, index).filter(~IS_CHECK))
    if known.is_empty():
        raise InputError("no known run to predict from. Give a row the role `known`")
    if (known["timing"] == UNTIMED).all():
        raise InputError("no FPS and no GPU time to predict from. Give the frame rate with --fps")
    return known


def describe(runs: pl.DataFrame, most: int = 3) -> str:
    """Names the first few workloads of `runs` with their lines, for a message."""
    lines = pl.col("line").drop_nulls().unique().sort().cast(str)
    each = [
        f"{name} (line{'s' * (len(at) > 1)} {listed(at, most=2 * most)})" if at else str(name)
        for name, at in runs.group_by("workload", maintain_order=True).agg(lines).iter_rows()
    ]
    return listed(each, "; ", most)


def warned(code: str, what: str, runs: pl.DataFrame) -> list[Note]:
    """A warning that names `runs`, if there are any."""
    return [warning(code, f"{what}: {describe(runs.sort('run'))}")] if runs.height else []


def with_headset(
    runs: pl.DataFrame, index: DeviceIndex, targets: Targets, by_eye: pl.Expr
) -> pl.DataFrame:
    """A capture's time rests on the highest clock, so only typed runs and targets get the app's."""
    app_mhz, mhz = index.each("app_mhz"), pl.col("gpu_mhz")
    eye = pl.col("eye_width") * pl.col("eye_height")
    usual = pl.when(pl.col("scope").is_null(), not targets.sets_clock).then(app_mhz)
    compositor_ms = index.each("compositor_ms").fill_null(UNMEASURED_COMPOSITOR_MS)
    return runs.with_columns(
        assumed_clock=mhz.is_null(),
        gpu_mhz=pl.coalesce(mhz, usual),
        eye_width=index.each("eye_width"),
        eye_height=index.each("eye_height"),
        usual_overhead_ms=compositor_ms * (app_mhz / mhz).fill_null(1) * index.each("is_headset"),
    ).with_columns(by_eye=by_eye, pixels=pl.coalesce("pixels", pl.when(by_eye).then(eye)))


def known_with_defaults(known: pl.DataFrame, index: DeviceIndex, targets: Targets) -> pl.DataFrame:
    """A headset is taken as an ordinary app finds it, wherever nobody states otherwise.

    `by_eye` marks the workloads that ran only on headsets, at no stated size.
    """
    unsized = pl.col("pixels").is_null() & pl.col("eye_width").is_not_null()
    apps_own = pl.col("time_ms").is_not_null() & pl.col("scope").ne_missing(SYSTEM)
    usual_ms, fps = pl.col("usual_overhead_ms"), pl.col("fps")
    refresh_hz = pl.coalesce("refresh_hz", "fps_cap")
    # The compositor cannot have had more than the app left of the GPU's busy time.
    load = pl.when(pl.col("overhead_ms").is_null()).then(pl.coalesce("gpu_load", "system_share"))
    refreshes = pl.max_horizontal(fps, refresh_hz)
    left_ms = (1000 * load.fill_null(1) - fps * pl.col("frame_ms")) / refreshes
    overhead_ms = pl.min_horizontal(pl.coalesce("overhead_ms", usual_ms * apps_own), left_ms)
    by_eye = unsized.all().over("group") & (not targets.sets_size)
    return with_headset(known, index, targets, by_eye).with_columns(
        overhead_ms=overhead_ms.clip(0),
        refresh_hz=refresh_hz,
        # A headset's time that is not the app's alone already holds the compositor's.
        with_compositor=(usual_ms > 0) & ~apps_own & pl.col("overhead_ms").is_null(),
    )


def input_warnings(runs: pl.DataFrame, index: DeviceIndex) -> list[Note]:
    """For prepared runs that can be used, but were probably not meant as they stand."""
    fps, time_ms, pixels = pl.col("fps"), pl.col("time_ms"), pl.col("pixels")
    kinds = {
        # Loading has warned of a figure that suits no device at all.
        f"{name} is far above the device's highest. Check that it is in {SPANS[name].unit}": (
            pl.col(name).is_between(_MOST_OF_MAXIMUM * index.each(most), SPANS[name].most)
        )
        for name, most in (("gpu_mhz", "max_mhz"), ("mem_gbs", "mem_gbs"))
    } | {
        "runs have no size where their workload's others differ in size. Give width and height": (
            pixels.is_null() & (pixels.drop_nulls().n_unique().over("topic") > 1)
        ),
        "a size needs both width and height, so one alone is ignored": (
            pl.col("width").is_null() != pl.col("height").is_null()
        ),
        "fps is above fps_cap, yet predictions keep to that cap": (
            (fps > pl.col("stated_cap")) & ~AT_CAP
        ),
        "time_ms is longer than a frame at that fps. Check both, and the clock": (
            fps * time_ms / 1000 > _MOST_GPU_SHARE
        ),
        "cycles give no GPU time without a clock. Name a device whose clock is known, or give "
        "the clock (--gpu-mhz, or gpu_mhz in a sheet)": (
            pl.col("cycles_per_frame").is_not_null() & time_ms.is_null()
        ),
    }
    return [note for what, it in kinds.items() for note in warned("odd-run", what, runs.filter(it))]


def run_warnings(runs: pl.DataFrame, index: DeviceIndex) -> list[Note]:
    """A prediction is of the median frame, so a known capture that ran badly is said to have."""
    captures = runs.filter(pl.col("scope").is_not_null())
    # One that sat at a lower cap than the target did nothing wrong.
    missed = MISSES & ~(pl.col("fps_cap") < pl.col("target_fps")).fill_null(False)
    goal = captures.filter(missed).select(pl.col("target_fps").min().fill_null(0)).item()
    kinds = {
        f"the source itself misses {goal:.4g} FPS": missed,
        "the source is uneven, and hitches are not predicted": pl.col("verdict") == "uneven",
        "the source is incomplete, so part of it is unknown": pl.col("incomplete"),
        "the source's GPU timer overflowed, so its time is only a lower bound": (
            pl.col("saturated_pct") >= TAIL_PCT
        ),
    }
    return [
        warning(BAD_SOURCE, f"{what}: {describe(found)}" if runs.height > 1 else what)
        for what, condition in kinds.items()
        if (found := captures.filter(condition)).height
    ] + input_warnings(runs, index)


def _score_runs(catalogue: Catalogue) -> Iterator[dict[str, Any]]:
    """The scores that no speed rests on."""
    seen = set()
    for device in catalogue.rows.values():
        for test, fps in device.scores.items():
            # The rows of one GPU, and a device that is `like` another, repeat one result.
            result = (device.gpu or device.key, test, fps)
            if result not in seen and test not in TESTS_WITH_LAWS:
                seen.add(result)
                run = {"workload": test, "device": device.name, "time_ms": 1000 / fps}
                yield run | {"gpu_mhz": device.score_mhz}


def device_file_runs(index: DeviceIndex) -> pl.DataFrame:
    """Prepared. `origin` is the number of a run's calibration file, or -1 for a device's score."""
    files = [[*_score_runs(index.catalogue)], *map(calibration_runs, index.catalogue.calibrations)]
    origin = pl.Series([at for at, runs in enumerate(files, -1) for _ in runs], dtype=pl.Int64)
    runs = pl.DataFrame([run for each in files for run in each], RUNS)
    return prepare(runs, index).with_columns(identity(index), origin=origin)


def identity(index: DeviceIndex) -> pl.Expr:
    """What a run shares with its copy in another file.

    A capture's median is its own signature, under any name. A typed figure needs its workload.
    """
    keys = pl.Series([device.key for device in index.devices], dtype=pl.String)
    return pl.struct(
        pl.lit(keys).gather(pl.col("dev")).alias("key"),
        pl.col("frame_ms").round_sig_figs(_DIGITS),
        pl.when(pl.col("scope").is_null()).then("topic"),
        "gpu_mhz",
        "pixels",
    ).alias("identity")


def stored_runs(known: pl.DataFrame, index: DeviceIndex, *, join: bool) -> pl.DataFrame:
    """The catalogue's runs that `known` lacks, with groups that follow its own.

    Two sheets may use one name for different builds. So a stored workload joins one in `known`
    only where it is a GFXBench test, or where the two have a run in common.
    """
    if not (index.catalogue.calibrations or any(_score_runs(index.catalogue))):
        return known.clear()
    runs, origin = device_file_runs(index), pl.col("origin")
    workload = pl.struct(pl.when(pl.col("test").is_null()).then(origin), "topic")
    runs = runs.with_columns(stored=workload.rank("dense")).with_columns(
        group_scope=pl.col("scope").fill_null(pl.col("scope").min().over("stored"))
    )
    runs = runs.with_columns(stored=pl.struct("stored", "group_scope").rank("dense"))
    # The same run in two files links their workloads too.
    runs = runs.with_columns(pl.col("stored").min().over("identity").alias("linked"))
    runs = runs.with_columns(stored=pl.col("linked").min().over("stored"))
    runs = runs.filter(origin == origin.max().over("identity"))
    own = (known if join else known.clear()).with_columns(identity(index))
    one_scope = (pl.col("group_scope") == pl.col("group_scope_right")).fill_null(True)
    shared = pl.concat(
        runs.select("stored", "group_scope", key)
        .join(own.select(key, "group", "group_scope").unique(), on=key)
        .filter(one_scope)
        .select("stored", "group")
        for key in ("identity", "test")
    )
    joined = shared.group_by("stored").agg(pl.col("group").min())
    fresh = pl.col("stored").cast(pl.Int64) + known["group"].max()
    return (
        runs.join(own.select("identity"), on="identity", how="anti", maintain_order="left")
        .join(joined, on="stored", how="left", maintain_order="left")
        .with_columns(pl.col("group").fill_null(fresh), own=False)
    )
