"""A run sheet's presets: their order, their sizes, and what one says of another."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.predict.hardware import Hardware
from framecast.models.predict.training import BOUND, TIMED
from framecast.models.schemas import RUNS

NO_PRESET = "none"
# These only order presets that measured alike, or whose runs cannot be compared.
_USUAL_ORDER = ("lowest", "very low", "low", "medium", "high", "very high", "ultra", "epic", "max")
# Runs this close in clock, size or time count as alike.
ALIKE = 0.02
_PIXELS = pl.col("width") * pl.col("height")


def with_presets(runs: pl.DataFrame, sheet: str) -> pl.DataFrame:
    """`runs` with a `preset` in one spelling. Each `part` of the game and preset is a workload."""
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
    runs = runs.select(*RUNS, preset=pl.col(column).first().over(folded)).with_columns(
        part=pl.concat_str("workload", "scene", separator=": ", ignore_nulls=True),
        workload=pl.format("{} ({})", "workload", "preset"),
    )
    # A workload's first run sets the size and the cap of its predictions.
    first = pl.row_index().min().over("workload")
    return runs.sort(first, -_PIXELS.fill_null(0), -cap, maintain_order=True)


def preset_targets(runs: pl.DataFrame, sheet: str) -> dict[str, float]:
    """Each preset's frame rate to hold."""
    targets = runs.select("preset", "target_fps").unique(maintain_order=True)
    for preset in targets.filter(pl.col("preset").is_duplicated())["preset"]:
        raise InputError(
            f"{sheet}: the preset {preset} has two targets. Give all its rows one target_fps"
        )
    return dict(targets.iter_rows())


def lightest_first(known: pl.DataFrame, hardware: Hardware) -> list[str]:
    """By GPU time a second on the devices that ran them all, else as carried to one GPU."""
    sizes = dict(known.group_by("preset", maintain_order=True).agg(pl.max("pixels")).iter_rows())
    known = known.with_columns(speed=hardware.log_speed[known["dev"]] + hardware.clock(known))
    firsts, presets = known.unique(["group", "dev"], keep="first"), pl.col("preset").n_unique()
    shared = firsts.filter(presets.over("dev", "part") == len(sizes))
    # Low at a cap of 30 is not heavier than high at 45, nor low on one phone than high on another.
    if (shared.is_empty() or BOUND in shared["timing"]) and all(map(_usual, sizes)):
        return sorted(sizes, key=_usual)
    if shared.is_empty():
        shared = firsts.filter(presets.over("part") == presets.over("part").max())
    log_ms = (pl.col("frame_ms") * pl.col("target_fps")).log() + pl.col("speed")
    weights = dict(shared.group_by("preset").agg(log_ms.mean()).iter_rows())

    def order(name: str) -> tuple[float, ...]:
        weight = round((weights.get(name) or 0) / ALIKE)
        return weight, _usual(name) or math.inf, sizes[name] or 0

    return sorted(sizes, key=order)


def implied_ms(known: pl.DataFrame) -> pl.DataFrame:
    """A device's GPU time at a preset that it did not run, by the ratio on devices that ran both.

    Each preset is fitted apart, so this marks down a device that proved slow at another.
    """
    ran = known.filter(timing=TIMED).unique(["group", "dev"], keep="first")
    ran = ran.select("group", "dev", "part", log_ms=pl.col("frame_ms").log())
    step = (pl.col("log_ms_to") - pl.col("log_ms")).mean()
    pairs = ran.join(ran, on=("dev", "part"), suffix="_to")
    steps = pairs.group_by("group", "group_to").agg(step=step)
    return (
        ran.join(steps, on="group")
        .group_by("dev", group="group_to")
        .agg(implied_ms=(pl.col("log_ms") + pl.col("step")).max().exp())
        .join(known, on=("group", "dev"), how="anti")
    )


def _usual(preset: str) -> int:
    """The place of a usual name, from 1; 0 for any other."""
    name = preset.casefold()
    return _USUAL_ORDER.index(name) + 1 if name in _USUAL_ORDER else 0


def lacking_parts(runs: pl.DataFrame) -> dict[str, list[str]]:
    """The presets that were not run in every part of the game, with the parts that each lacks."""
    presets, parts = (runs[[name]].unique(maintain_order=True) for name in ("preset", "part"))
    every = presets.join(parts, how="cross")
    lacking = every.join(runs, on=("preset", "part"), how="anti", maintain_order="left")
    return dict(lacking.group_by("preset", maintain_order=True).agg("part").iter_rows())


def sheet_warnings(runs: pl.DataFrame, presets: Sequence[str], native: bool) -> Iterator[Note]:
    for preset, parts in lacking_parts(runs).items():
        text = f"the preset {preset} has no run of {', '.join(parts)}, so it is at best undecided"
        yield warning("partial-preset", text)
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


def at_full_size(runs: pl.DataFrame, catalogue: Catalogue, sheet: str) -> pl.DataFrame:
    """For `--native`: the largest size measured on a device stands for a whole screen.

    A preset that renders less keeps its share on every phone, so its runs are restated as if they
    had the whole size. A run with no size is taken to have filled its own phone's screen.
    """
    own = {
        name: (found := catalogue.find(name)) and found.pixels for name in runs["device"].unique()
    }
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
