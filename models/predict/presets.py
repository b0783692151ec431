"""A run sheet's presets: their order, their sizes, and what the measured devices showed of them."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.errors import InputError
from framecast.models.measure.frame_rate import at_cap
from framecast.models.notes import Note, warning
from framecast.models.predict.holds import NO, TAIL_PCT, UNDECIDED, YES, froze, missed_pct
from framecast.models.schemas import RUNS

NO_PRESET = "none"
# These only order presets that measured alike, or whose runs cannot be compared.
_USUAL_ORDER = ("lowest", "very low", "low", "medium", "high", "very high", "ultra", "epic", "max")
# Runs this close in clock, size or time count as alike.
ALIKE = 0.02
_PIXELS = pl.col("width") * pl.col("height")


def with_presets(runs: pl.DataFrame, sheet: str) -> pl.DataFrame:
    """`runs` with a `preset` in one spelling. Each `scene` and preset is a workload of its own."""
    column = next((name for name in runs.columns if name.casefold() == "preset"), None)
    if column is None:
        raise InputError(
            f"{sheet} has no preset column. Add one that names each run's quality preset"
        )
    folded = pl.col(column).str.to_lowercase()
    for wrong, problem in (
        (folded.is_null(), "preset has no value. Fill it in, or delete the row"),
        (folded == NO_PRESET, f'"{NO_PRESET}" marks a phone that holds no preset. Rename it'),
    ):
        if (rows := runs.filter(wrong)).height:
            raise InputError(f"{sheet}, line {rows['line'][0]}: {problem}")
    cap = pl.col("fps_cap").replace(0, None).fill_null(math.inf)
    return (
        runs.with_columns(pl.col(column).first().over(folded))
        .select(*RUNS, preset=column)
        .with_columns(scene="workload", workload=pl.format("{} ({})", "workload", "preset"))
        # A workload's first run sets the size and the cap of its predictions.
        .sort(
            pl.row_index().min().over("workload"), -_PIXELS.fill_null(0), -cap, maintain_order=True
        )
    )


def lightest_first(runs: pl.DataFrame, measured: pl.DataFrame, forecast: pl.DataFrame) -> list[str]:
    """By speed on the devices that ran them all, else by GPU time on the same targets."""
    sizes = dict(runs.group_by("preset", maintain_order=True).agg(_PIXELS.max()).iter_rows())
    presets = pl.col("preset").n_unique()
    shared = measured.filter(presets.over("device", "scene") == len(sizes))
    # Low at a cap of 30 is not heavier than high at 45, nor low on one phone than high on another.
    is_doubtful = shared.is_empty() or shared["room"].is_infinite().any()
    if is_doubtful and all(map(_usual, sizes)):
        return sorted(sizes, key=_usual)
    fps = pl.col("pace")
    if shared.is_empty():
        shared = forecast.filter(presets.over("scene") == presets.over("scene").max())
        # A run at its cap gives only the slow end of a range, so then all are compared by theirs.
        is_bound = shared["reach"].is_null() & shared["gpu_low"].is_not_null()
        fps = pl.col("gpu_low" if is_bound.any() else "gpu_fps")
    weights = dict(shared.group_by("preset").agg(-fps.log().mean()).iter_rows())

    def order(name: str) -> tuple[float, ...]:
        weight = round((weights.get(name) or 0) / ALIKE)
        return weight, _usual(name) or math.inf, sizes[name] or 0

    return sorted(sizes, key=order)


def _usual(preset: str) -> int:
    """The place of a usual name, from 1; 0 for any other."""
    name = preset.casefold()
    return _USUAL_ORDER.index(name) + 1 if name in _USUAL_ORDER else 0


def sheet_warnings(runs: pl.DataFrame, presets: Sequence[str], native: bool) -> Iterator[Note]:
    places = [place for name in presets if (place := _usual(name))]
    if places != sorted(places):
        yield warning(
            "preset-order",
            f"as measured, the presets from the lightest are {', '.join(presets)}, which their "
            "names do not suggest. Check the runs, and give their GPU time",
        )
    sizes = runs.group_by("workload", maintain_order=True).agg(_PIXELS.max() / _PIXELS.min())
    if not native and (mixed := sizes.filter(pl.nth(1) > 1 + ALIKE)).height:
        yield warning(
            "mixed-sizes",
            f"{mixed['workload'][0]} was run at several sizes. A measured device is judged at its "
            "own largest, and the others at the largest of all. If each phone fills its screen, "
            "give --native",
        )


def device_of(name: str, catalogue: Catalogue) -> Device:
    return catalogue.find(name) or Device(name, name, matched_by="phone")


def at_full_size(runs: pl.DataFrame, catalogue: Catalogue, sheet: str) -> pl.DataFrame:
    """For `--native`: the largest size measured on a device stands for a whole screen.

    A preset that renders less keeps its share on every phone, so its runs are restated as if they
    had the whole size. A run with no size is taken to have filled its own phone's screen.
    """
    own = {name: device_of(name, catalogue).pixels for name in runs["device"].unique()}
    pixels = pl.coalesce(_PIXELS, pl.col("device").replace_strict(own, return_dtype=pl.Float64))
    runs = runs.with_columns(pixels=pixels)
    if (unsized := runs.filter(pl.col("pixels").is_null())).height:
        raise InputError(
            f"{sheet}, line {unsized['line'][0]}: --native needs the size that was rendered. "
            "Add the columns width and height"
        )
    largest = pl.col("pixels").max()
    share = largest.over("device", "preset") / largest.over("device")
    # A device that ran only some of the presets may lack the largest.
    presets = pl.col("preset").n_unique().over("device")
    runs = runs.with_columns(share=share, presets=presets)
    fullest = pl.col("share").filter(pl.col("presets") == pl.col("presets").max()).mean()
    side = (pl.col("pixels") / fullest.over("preset")).sqrt()
    return runs.with_columns(width=side, height=side).drop("pixels", "share", "presets")


def measurements(runs: pl.DataFrame, catalogue: Catalogue, target_fps: float) -> pl.DataFrame:
    """What each device did in each workload, at the highest clock and size that it was run at."""
    case = ("device", "workload")
    devices = {name: device_of(name, catalogue) for name in runs["device"].unique()}
    fps, cap, target = pl.col("fps"), pl.col("fps_cap").replace(0, None), pl.lit(target_fps)
    gpu_fps = 1000 / pl.col("time_ms")
    # A headset shares its GPU with the compositor, so there a GPU time alone is left to the model.
    is_headset = pl.col("device").is_in([name for name, each in devices.items() if each.headset])
    runs = (
        runs.filter(fps.is_not_null() | (gpu_fps.is_not_null() & ~is_headset))
        .with_columns(
            fps=pl.coalesce(fps, pl.min_horizontal(gpu_fps, cap)),
            pixels=pl.col("width") * pl.col("height"),
        )
        .with_columns(pl.col("device").replace({name: each.name for name, each in devices.items()}))
    )
    for condition in map(pl.col, ("pixels", "gpu_mhz")):
        highest = condition >= (1 - ALIKE) * condition.max().over(case)
        runs = runs.filter(highest.fill_null(True))
    reached = pl.when(at_cap(fps, cap)).then(cap).otherwise(fps) >= target
    steady = ~froze() & (missed_pct(target) < TAIL_PCT).fill_null(True)
    # A run that sat at its cap, with no GPU time, cannot show a margin and is asked for none.
    room = pl.when(at_cap(fps, pl.coalesce(cap, target))).then(math.inf).otherwise(fps)
    return runs.group_by(*case, "scene", "preset").agg(
        measured=fps.mean(),
        least=fps.min(),
        most=fps.max(),
        held=(reached & steady).all(),
        stuttered=(reached & ~steady).any(),
        room=pl.coalesce(gpu_fps, room).min(),
        # The frame rate that the GPU is known to allow.
        pace=pl.coalesce(gpu_fps, pl.when(at_cap(fps, cap)).then(cap), fps).mean(),
        measured_pixels=pl.col("pixels").max(),
    )


def _implied(measured: pl.DataFrame) -> pl.DataFrame:
    """A device's pace at a preset that it did not run, by the ratio on devices that ran both."""
    exact = measured.filter(pl.col("room").is_finite())
    others = exact.select("device", "scene", to="preset", to_pace="pace")
    ratios = (
        exact.join(others, on=("device", "scene"))
        .group_by("scene", "preset", "to")
        .agg(ratio=(pl.col("to_pace") / pl.col("pace")).log().mean().exp())
    )
    return (
        exact.join(ratios, on=("scene", "preset"))
        .group_by("device", "scene", preset="to")
        .agg(
            implied=(pl.col("pace") * pl.col("ratio")).min(),
            implied_pixels=pl.col("measured_pixels").max(),
        )
    )


def with_measurements(
    forecast: pl.DataFrame, measured: pl.DataFrame, target_fps: float, *, same_cap: bool
) -> pl.DataFrame:
    """A measurement replaces the prediction, unless the size or the cap is another.

    Each preset is fitted apart, so a device that proved slow at one is marked down at the others.
    """

    def applies(figure: str) -> pl.Expr:
        resized = (pl.col("pixels") / pl.col(f"{figure}_pixels") - 1).abs() > ALIKE
        return pl.col("is_measured_one") & pl.col(figure).is_not_null() & ~resized.fill_null(False)

    def instead(flag: str, **values: pl.Expr | str) -> list[pl.Expr]:
        return [pl.when(flag).then(new).otherwise(name).alias(name) for name, new in values.items()]

    keys, implied = ("device", "scene", "preset"), pl.col("implied")
    slow_end = implied * pl.col("gpu_low") / pl.col("gpu_fps")
    is_slower = applies("implied") & (implied < (1 - ALIKE) * pl.col("gpu_fps"))
    is_shaken = (pl.col("holds") == YES) & (slow_end < target_fps)
    stuttered = pl.when("stuttered").then(pl.lit(", which froze or dipped")).otherwise(pl.lit(""))
    return (
        forecast.join(measured.drop("workload"), on=keys, how="left")
        .join(_implied(measured), on=keys, how="left")
        .with_columns(is_measured=applies("measured") & same_cap, is_slower=is_slower)
        .with_columns(is_slower=pl.col("is_slower") & ~pl.col("is_measured"))
        .with_columns(
            instead(
                "is_slower",
                fps=pl.min_horizontal("fps", implied),
                low=pl.min_horizontal("low", slow_end),
                gpu_fps=implied,
                likely_holds=pl.col("likely_holds") & (implied >= target_fps),
                holds=pl.when(is_shaken).then(pl.lit(UNDECIDED)).otherwise("holds"),
                basis="scaled from this device's run of another preset; " + pl.col("basis"),
            )
        )
        .with_columns(
            instead(
                "is_measured",
                fps="measured",
                low="least",
                high="most",
                gpu_fps="room",
                likely_holds="held",
                holds=pl.when("held").then(pl.lit(YES)).otherwise(pl.lit(NO)),
                basis="measured on this device" + stuttered,
            )
        )
    )
