"""The training runs: the RUNS table numbered, grouped, checked and with one time for each run."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from framecast.models.devices.speeds import family_of
from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS, canonical_test
from framecast.models.measure.frame_rate import at_cap
from framecast.models.notes import Note, assumption, warning
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.targets import Targets
from framecast.models.schemas import CONDITIONS, OUTCOMES, RUNS, SYSTEM, conform
from framecast.models.units import SPANS

KNOWN, CHECK = "known", "check"
# What a run says about its GPU time, from the most to the least.
TIMED, BOUND, UNTIMED = range(3)
# All that the estimator sees of a target, or of a checked run.
TARGET = (
    *("group", "family", "scope", "dev", "gpu_mhz", "mem_gbs", "cpu_mhz", "fps_cap"),
    *("pixels", "size_width", "size_height"),
)
_POSITIVE = (*CONDITIONS, "fps", "time_ms", "cycles_per_frame")
# No figure of a real run is this far from 1 in its unit, and the arithmetic would overflow.
ABSURD = 1e15


def prepare(runs: pl.DataFrame, index: DeviceIndex) -> pl.DataFrame:
    """`runs` without its labels, and with these columns.

    `run` is the row's place. `dev` is its number in the index. `test` is its GFXBench test,
    `topic` that test or else the workload, and `family` its family of benchmarks. `size_width`,
    `size_height` and `pixels` are as stated, else the test's.
    """
    runs = conform(runs, RUNS).select(*RUNS).with_row_index("run")
    runs = runs.with_columns(
        pl.when(each.is_finite() & (each > 0 if name in _POSITIVE else each >= 0)).then(each)
        for name in (*CONDITIONS, *OUTCOMES)
        if runs[name].count()
        for each in [pl.col(name)]
    )
    absurd = runs.filter(pl.any_horizontal(~pl.col(*_POSITIVE).is_between(1 / ABSURD, ABSURD)))
    if absurd.height:
        raise InputError(f"{describe(absurd)}: a figure is far out of range. Check its unit")
    workload = pl.col("workload").fill_null("")
    names = runs.select(workload.unique()).to_series()
    tests = {name: found for name in names if (found := canonical_test(name))}
    test = workload.replace_strict(tests, default=None, return_dtype=pl.String).cast(pl.String)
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
        test=test,
        topic=pl.coalesce(test, workload),
    )
    families = {name: family_of(name) for name in runs["topic"].unique()}
    return timed(runs).with_columns(
        pixels=pl.col("size_width") * pl.col("size_height"),
        family=pl.col("topic").replace_strict(families, return_dtype=pl.String).cast(pl.String),
    )


def timed(runs: pl.DataFrame) -> pl.DataFrame:
    """`frame_ms` is the GPU time: as measured, else from the GPU's load, else the frame time."""
    fps, time_ms, load = pl.col("fps"), pl.col("time_ms"), pl.col("gpu_load")
    from_load = time_ms.is_null() & (load > 0).fill_null(False)
    return runs.with_columns(
        from_load=from_load,
        frame_ms=pl.coalesce(time_ms, pl.when(from_load).then(1000 * load / fps), 1000 / fps),
        timing=pl.when(time_ms.is_null() & fps.is_null())
        .then(UNTIMED)
        .when(time_ms.is_null() & ~from_load & at_cap(fps, pl.col("fps_cap")))
        .then(BOUND)
        .otherwise(TIMED),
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


def check_devices(runs: pl.DataFrame, known: pl.DataFrame, index: DeviceIndex) -> None:
    """A device must be in the catalogue, or have a known run."""
    strangers = runs.filter(~pl.col("dev").is_in(known["dev"].implode()))
    for dev, name in strangers.select("dev", "device").unique(maintain_order=True).iter_rows():
        if name and not index.is_catalogued(dev):
            where = describe(strangers.filter(dev=dev))
            raise InputError(f"{where}: {index.catalogue.unknown(name)}")


def describe(runs: pl.DataFrame, most: int = 3) -> str:
    """Names the first few workloads of `runs` with their lines, for a message."""

    def some(items: list[str], limit: int, separator: str) -> str:
        more = [f"and {len(items) - limit} more"] if len(items) > limit else []
        return separator.join([*items[:limit], *more])

    def one(workload: str | None, lines: list[int]) -> str:
        listed = some([str(line) for line in lines], 2 * most, ", ")
        return f"{workload} (line{'s' * (len(lines) > 1)} {listed})" if lines else str(workload)

    by_workload = runs.group_by("workload", maintain_order=True).agg(
        pl.col("line").drop_nulls().unique().sort()
    )
    return some([one(*row) for row in by_workload.iter_rows()], most, "; ")


# Where a headset's compositor has not been measured: the most seen on any, the Quest Pro's.
UNMEASURED_COMPOSITOR_MS = 2.44


def _found(runs: pl.DataFrame, index: DeviceIndex, targets: Targets) -> pl.DataFrame:
    """A capture's time rests on the highest clock, so only typed runs and targets get the app's."""
    is_headset = pl.lit(pl.Series([bool(device.headset) for device in index.devices]))
    app_mhz, mhz = index.headset("app_mhz"), pl.col("gpu_mhz")
    usual = pl.when(pl.col("scope").is_null(), not targets.sets_clock).then(app_mhz)
    compositor_ms = index.headset("compositor_ms").fill_null(UNMEASURED_COMPOSITOR_MS)
    return runs.with_columns(
        assumed_clock=mhz.is_null(),
        gpu_mhz=pl.coalesce(mhz, usual),
        eye_width=index.headset("eye_width"),
        eye_height=index.headset("eye_height"),
        usual_overhead_ms=compositor_ms * (app_mhz / mhz).fill_null(1) * is_headset.gather("dev"),
    )


def _sized(runs: pl.DataFrame) -> pl.DataFrame:
    eye = pl.when("by_eye").then(pl.col("eye_width") * pl.col("eye_height"))
    return runs.with_columns(pixels=pl.coalesce("pixels", eye))


def known_as_found(known: pl.DataFrame, index: DeviceIndex, targets: Targets) -> pl.DataFrame:
    """`by_eye` marks the workloads that ran only on headsets, at no stated size."""
    unsized = pl.col("pixels").is_null() & pl.col("eye_width").is_not_null()
    apps_own = pl.col("time_ms").is_not_null() & pl.col("scope").ne_missing(SYSTEM)
    usual_ms, fps = pl.col("usual_overhead_ms"), pl.col("fps")
    refresh_hz = pl.coalesce("refresh_hz", "fps_cap")
    # The compositor cannot have had more than the app left of the GPU's busy time.
    load = pl.when(pl.col("overhead_ms").is_null()).then(pl.coalesce("gpu_load", "system_share"))
    left_ms = (1000 * load.fill_null(1) - fps * pl.col("frame_ms")) / pl.max_horizontal(
        fps, refresh_hz
    )
    overhead_ms = pl.min_horizontal(pl.coalesce("overhead_ms", usual_ms * apps_own), left_ms)
    return _sized(
        _found(known, index, targets).with_columns(
            by_eye=unsized.all().over("group") & (not targets.sets_size),
            overhead_ms=overhead_ms.clip(0),
            refresh_hz=refresh_hz,
            # A headset's time that is not the app's alone already holds the compositor's.
            with_compositor=(usual_ms > 0) & ~apps_own & pl.col("overhead_ms").is_null(),
        )
    )


def asked_as_found(
    asked: pl.DataFrame, known: pl.DataFrame, index: DeviceIndex, targets: Targets
) -> pl.DataFrame:
    by_eye = pl.col("group").is_in(known.filter("by_eye")["group"].implode())
    return _sized(_found(asked, index, targets).with_columns(by_eye=by_eye))


# No bin, overclock or power state lies outside these shares of a device's listed maximum. A
# figure in the neighbouring unit always does.
_PLAUSIBLE_SHARES = (0.01, 4.0)
# Medians of a varying capture may put a frame's GPU time a little over its frame time.
_MOST_GPU_SHARE = 1.2
_MOST_STRANGERS = 3
TAKEN_AS_GPU_BOUND = "taken-as-gpu-bound"
BAD_SOURCE = ("source-missed", "source-froze", "source-unlogged", "source-saturated")


def _unit_slips(index: DeviceIndex, but_known: bool = False) -> dict[str, pl.Expr]:
    """`but_known` leaves out a figure that suits no device: loading has warned of that."""

    def implausible(column: str, field: str) -> pl.Expr:
        listed = np.array([getattr(device, field) for device in index.devices], dtype=np.float64)
        most = pl.lit(pl.Series(listed, nan_to_null=True)).gather(pl.col("dev"))
        is_real = pl.col(column).is_between(SPANS[column].least, SPANS[column].most)
        return ~(pl.col(column) / most).is_between(*_PLAUSIBLE_SHARES) & (is_real | (not but_known))

    return {
        "gpu_mhz is far from the device's clocks. Check that it is in MHz": (
            implausible("gpu_mhz", "max_mhz")
        ),
        "mem_gbs is far from the device's bandwidth. Check that it is in GB/s": (
            implausible("mem_gbs", "mem_gbs")
        ),
    }


def odd_targets(asked: pl.DataFrame, index: DeviceIndex) -> list[Note]:
    """A warning for a clock or bandwidth that suits none of the targets."""
    slips = _unit_slips(index).items()
    return [
        warning("odd-target", f"the target's {what}")
        for what, odd in slips
        if asked.select(odd.any() & odd.all()).item()
    ]


def input_warnings(runs: pl.DataFrame, index: DeviceIndex) -> list[Note]:
    """A warning for each kind of slip among prepared runs."""
    fps, cap, time_ms = pl.col("fps"), pl.col("fps_cap"), pl.col("time_ms")
    kinds = {
        **_unit_slips(index, but_known=True),
        "runs have no size where their workload's others differ in size. Give width and height": (
            pl.col("pixels").is_null()
            & (pl.col("pixels").drop_nulls().n_unique().over("topic") > 1)
        ),
        "a size needs both width and height, so one alone is ignored": (
            pl.col("width").is_null() != pl.col("height").is_null()
        ),
        "fps is above fps_cap, yet predictions keep to that cap": (fps > cap) & ~at_cap(fps, cap),
        "time_ms is longer than a frame at that fps. Check both, and the clock": (
            fps * time_ms / 1000 > _MOST_GPU_SHARE
        ),
        "cycles give no GPU time without a clock, so the GPU is taken as always busy. Name a "
        "device whose clock is known, or give the clock (--gpu-mhz, or gpu_mhz in a sheet)": (
            pl.col("cycles_per_frame").is_not_null() & time_ms.is_null()
        ),
    }
    found = {what: runs.filter(condition) for what, condition in kinds.items()}
    return [
        warning("odd-run", f"{what}: {describe(each)}")
        for what, each in found.items()
        if each.height
    ]


def unknown_devices(devices: Iterable[int], index: DeviceIndex) -> list[Note]:
    """For devices that cost a prediction: what a name that the catalogue lacks may have meant."""
    names = (index.devices[dev].name for dev in devices if not index.is_catalogued(dev))
    unknown = [name for name in dict.fromkeys(names) if name]
    return [
        warning("unknown-device", index.catalogue.unknown(name))
        for name in unknown[:_MOST_STRANGERS]
    ]


def bad_runs(known: pl.DataFrame, target_fps: float | None) -> list[Note]:
    """A prediction is of the median frame, so a source that ran badly is said to have."""
    from framecast.models.predict.holds import TAIL_PCT, froze, missed_pct, unlogged

    goal = pl.min_horizontal(pl.coalesce(pl.lit(target_fps, pl.Float64), "target_fps"), "fps_cap")
    own = pl.col("missed_pct")
    runs = known.with_columns(goal=goal).with_columns(missed=missed_pct(pl.col("goal")))
    # A run that holds the rate asked for may still have missed its own.
    runs = runs.with_columns(
        pl.when(pl.col("missed") >= TAIL_PCT).then(asked).otherwise(instead).alias(asked)
        for asked, instead in (("goal", pl.col("target_fps")), ("missed", own))
    )
    notes = []
    if (missed := runs.filter(pl.col("missed") >= TAIL_PCT)).height:
        worst = missed.sort("missed", "goal").row(-1, named=True)
        share = f"{'up to ' * (missed.height > 1)}{worst['missed']:.0f}%"
        text = f"the source itself misses {worst['goal']:.4g} FPS for {share} of its time"
        notes.append(warning("source-missed", text + _which(missed, known)))
    kinds = {
        "source-froze": ("the source froze", froze()),
        "source-unlogged": ("the source has time with no frames logged", unlogged()),
        "source-saturated": (
            "the source's GPU time overflowed its counter, so it is only a lower bound",
            pl.col("saturated_pct") >= TAIL_PCT,
        ),
    }
    for code, (what, condition) in kinds.items():
        if (found := runs.filter(condition)).height:
            notes.append(warning(code, what + _which(found, known)))
    captured = pl.col("scope").is_not_null()
    if runs.filter(captured, pl.col("time_ms").is_null(), timing=TIMED, from_load=False).height:
        text = (
            "The source has no GPU time, so it is taken as GPU-bound. "
            "If a cap or the display held it, give --fps-cap."
        )
        notes.append(assumption(TAKEN_AS_GPU_BOUND, text))
    return notes


def _which(some: pl.DataFrame, known: pl.DataFrame) -> str:
    return f": {describe(some)}" if known["run"].n_unique() > 1 else ""
