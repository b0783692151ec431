"""Gives each listed device the heaviest quality preset that is likely to hold a frame rate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.lists import DeviceList
from framecast.models.notes import Note, warning
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.predictions import predictions
from framecast.models.predict.presets import (
    NO_PRESET,
    lightest_first,
    measurements,
    sheet_warnings,
    with_measurements,
)
from framecast.models.predict.targets import Targets
from framecast.models.runs import Floats

COLUMNS = (
    *("name", "device", "matched_by", "installs", "preset"),
    *("fps", "low", "high", "holds", "basis"),
)
# What makes a prediction of its own. A chip's other phones do not share its measurement.
_CASE = ("stand_in", "pixels", "is_measured_one")


@dataclass(frozen=True)
class Assignment:
    """`rows` are the list's, with `COLUMNS`, and with these for the boundary that is in doubt.

    `doubt` is the preset whose verdict is undecided: the row's own, else the next heavier one.
    `doubt_gap` is the log of its predicted FPS over the target, and `doubt_reach` the log of the
    factor by which its range reaches each way. `is_measured` marks a device's own measurement.
    """

    rows: pl.DataFrame
    # The lightest first.
    presets: Sequence[str]
    notes: Sequence[Note]


def assign(
    runs: pl.DataFrame,
    listed: DeviceList,
    catalogue: Catalogue,
    targets: Targets,
    *,
    margin: float,
    native: bool = False,
) -> Assignment:
    """`runs` come from `with_presets`. `margin` is a fraction of `targets.target_fps`."""
    is_named = pl.all_horizontal(pl.col("chip", "gpu").is_null())
    target_fps = targets.target_fps or 0
    measured = measurements(runs, catalogue, target_fps)
    is_itself = is_named | (pl.col("matched_by") == "phone")
    rows = listed.table.with_columns(
        stand_in=pl.lit(listed.stand_ins(set(measured["device"]), catalogue)).gather("target"),
        is_measured_one=is_itself & pl.col("device").is_in(measured["device"].implode()),
        pixels=pl.col("screen_pixels") if native else pl.lit(None, pl.Int64),
        is_itself=is_itself,
    )
    cases = rows.drop_nulls("target").unique(_CASE, maintain_order=True).select(*_CASE, "device")
    cases = cases.with_row_index("case")
    forecast, notes = _forecast(runs, cases, listed, catalogue, targets)
    presets = lightest_first(runs, measured, forecast)
    forecast = with_measurements(
        forecast, measured, target_fps, same_cap=targets.to_fps_cap is None
    )
    partial = _partial(runs)
    judged = _judged(forecast, presets, list(partial), target_fps * (1 + margin))
    chosen = _chosen(judged, target_fps).join(cases.drop("device"), on="case")
    rows = rows.join(chosen, on=_CASE, how="left", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(basis=_basis(runs["scene"].n_unique() > 1, native))
    doubts = (*_warnings(runs, partial, targets), *sheet_warnings(runs, presets, native))
    return Assignment(rows, presets, [*notes, *doubts])


def _forecast(
    runs: pl.DataFrame,
    cases: pl.DataFrame,
    listed: DeviceList,
    catalogue: Catalogue,
    targets: Targets,
) -> tuple[pl.DataFrame, Sequence[Note]]:
    """A row for each case and workload. `gpu_fps` is what the GPU alone allows."""
    # With no known device on the list, one that was measured still puts the presets in order.
    devices = [listed.devices[at] for at in cases["stand_in"]] or [
        next(iter(catalogue.rows.values()))
    ]
    pixels = cases["pixels"].to_list() or None
    found = predictions(runs, targets, catalogue, devices=devices, pixels=pixels)
    table = found.table.rename({"target": "case"}).with_columns(pl.col("case").cast(pl.UInt32))
    keys = ("case", "workload", "scope")
    gpu = table.filter(quantity="fps_uncapped").select(
        *keys,
        gpu_fps=pl.coalesce("predicted", "low"),
        gpu_low="low",
        reach=(pl.col("high") / pl.col("low")).log() / 2,
    )
    forecast = (
        table.filter(quantity="fps")
        .select(
            *keys,
            "scene",
            "preset",
            "low",
            "high",
            "holds",
            "likely_holds",
            "basis",
            fps="predicted",
        )
        .join(gpu, on=keys, how="left", nulls_equal=True)
        .join(cases, on="case", how="left")
    )
    return forecast, found.notes


def _partial(runs: pl.DataFrame) -> dict[str, list[str]]:
    """The presets that were not run in every scene, with the scenes that each lacks."""
    scenes = runs["scene"].unique(maintain_order=True)
    ran = runs.group_by("preset", maintain_order=True).agg("scene").iter_rows()
    lacking = {preset: [each for each in scenes if each not in own] for preset, own in ran}
    return {preset: missing for preset, missing in lacking.items() if missing}


def _judged(
    forecast: pl.DataFrame, presets: Sequence[str], partial: Sequence[str], wanted_fps: float
) -> pl.DataFrame:
    """A row for each case and preset, the lightest first. The worst scene decides."""
    holds, likely = pl.col("holds"), pl.col("likely_holds").fill_null(False)
    spare = pl.col("gpu_fps") >= wanted_fps
    is_partial, fits = pl.col("preset").is_in(partial), pl.col("fits")
    is_sure = (holds == YES).all() & ~is_partial.first()
    judged = (
        forecast.sort(likely, holds == YES, "fps", "gpu_fps", "scene")
        .group_by("case", "preset")
        .agg(
            pl.col("scene", "basis", "gpu_fps", "reach").first(),
            pl.when(pl.col("fps").is_not_null().all()).then(pl.col("fps").min()),
            pl.col("low", "high").min(),
            pl.col("is_measured").all(),
            likely=likely.all(),
            fits=(likely & spare.fill_null(False)).all(),
            holds=pl.when((holds == NO).any())
            .then(pl.lit(NO))
            .when(is_sure)
            .then(pl.lit(YES))
            .otherwise(pl.lit(UNDECIDED)),
        )
        .with_columns(rank=pl.col("preset").replace_strict(presets, range(len(presets))))
        .sort("case", "rank")
    )
    # A scene that a preset lacks is no faster than it is at a lighter preset.
    lighter_fit = (~fits).cum_sum().over("case") == 0
    # And no prediction makes up for a lighter preset that fails, or was measured with no margin.
    fails = (holds == NO) | (pl.col("is_measured") & ~fits)
    is_open = pl.col("is_measured") | (fails.cum_sum().over("case") == 0)
    return judged.with_columns(fits=fits & is_open & (~is_partial | lighter_fit))


def _chosen(judged: pl.DataFrame, target_fps: float) -> pl.DataFrame:
    """The heaviest preset that fits. With none, the lightest is kept if it is likely to hold."""
    rank, holds = pl.col("rank"), pl.col("holds")
    best = rank.filter("fits").max().over("case").fill_null(0)
    judged = judged.with_columns(best=best)
    is_near = (rank == pl.col("best")) | ((rank == pl.col("best") + 1) & pl.col("has_preset"))
    doubts = (
        judged.with_columns(has_preset=pl.col("likely").any().over("case"))
        .filter(is_near, holds == UNDECIDED)
        .unique("case", keep="first")
        .select(
            "case",
            doubt="preset",
            doubt_gap=(pl.col("gpu_fps") / target_fps).log(),
            doubt_reach="reach",
        )
    )
    is_below = pl.col("fps").is_not_null() | (holds == NO)
    preset = pl.when("likely").then("preset").when(is_below).then(pl.lit(NO_PRESET))
    return (
        judged.filter(rank == pl.col("best"))
        .with_columns(judged_at="preset", preset=preset)
        .join(doubts, on="case", how="left")
    )


def _basis(has_scenes: bool, native: bool) -> pl.Expr:
    preset = pl.col("preset")
    parts = [
        pl.when(preset == NO_PRESET).then(
            pl.format("holds no preset; the figures are those of {}", "judged_at")
        ),
        pl.when(pl.col("likely") & ~pl.col("fits")).then(pl.lit("holds it without the margin")),
        pl.when(pl.lit(has_scenes)).then(pl.format("the worst workload is {}", "scene")),
        pl.when(pl.lit(native) & pl.col("pixels").is_null() & pl.col("target").is_not_null()).then(
            pl.lit("its screen is unknown, so the size is the measured one")
        ),
        pl.col("remark"),
        pl.col("basis"),
    ]
    return pl.concat_str(parts, separator="; ", ignore_nulls=True)


def _warnings(
    runs: pl.DataFrame, partial: dict[str, list[str]], targets: Targets
) -> Iterator[Note]:
    for preset, scenes in partial.items():
        yield warning(
            "partial-preset",
            f"the preset {preset} has no run of {', '.join(scenes)}, so it is at best undecided",
        )
    low_cap = pl.col("fps_cap").is_between(0, targets.target_fps or 0, closed="none")
    if targets.to_fps_cap is None and (capped := runs.filter(low_cap)).height:
        yield warning(
            "cap-below-target",
            f"{capped['workload'][0]} is capped at {capped['fps_cap'][0]:g} FPS, below the target. "
            "To judge it without that cap, give --to-fps-cap 0",
        )


PICKS = 3
# Ranges are 90% ranges.
_RANGE_SDS = NormalDist().inv_cdf(0.95)
# In logs. Two phones with one chip differ by 4 to 10%, and two chips with one GPU by 10% more.
_SAME_CHIP_SD = 0.07
_SAME_GPU_SD = math.hypot(_SAME_CHIP_SD, 0.1)


def has_installs(rows: pl.DataFrame) -> bool:
    return bool(rows["installs"].sum())


def weights(rows: pl.DataFrame) -> pl.Expr:
    """Installs; where the list has none, each device counts once."""
    return pl.col("installs").fill_null(0.0) if has_installs(rows) else pl.lit(1.0)


def _settled(gap: Floats, sd: Floats, left_sd: float) -> Floats:
    """The chance that a range ends up clear of the target, once its deviation is `left_sd`."""
    moved = np.sqrt(np.maximum(sd**2 - left_sd**2, 1e-12)) * math.sqrt(2)
    erfc, edge = np.vectorize(math.erfc, otypes=[float]), _RANGE_SDS * left_sd
    return np.asarray((erfc((edge - gap) / moved) + erfc((edge + gap) / moved)) / 2)


def next_phones(rows: pl.DataFrame, devices: Sequence[Device]) -> pl.DataFrame:
    """Up to three rows, best first. `settles` is the expected weight that each adds."""
    kin: dict[str, list[str | None]] = {
        "key": [device.key for device in devices],
        "family": [device.gpu or device.key for device in devices],
        "soc": [device.soc or device.gpu for device in devices],
    }
    open_rows = (
        rows.with_columns(weight=weights(rows))
        .filter(pl.col("doubt").is_not_null(), ~pl.col("is_measured"), pl.col("weight") > 0)
        .with_columns(
            pl.lit(pl.Series(name, values, pl.String)).gather("target")
            for name, values in kin.items()
        )
        # Of the phones with one chip, the most installed is the one to get.
        .sort("weight", pl.col("matched_by") == "phone", descending=True, maintain_order=True)
    )
    gap = open_rows["doubt_gap"].fill_null(0.0).to_numpy()
    sd = open_rows["doubt_reach"].fill_null(1.0).to_numpy() / _RANGE_SDS
    weight = open_rows["weight"].to_numpy()
    on_chip, on_gpu = (_settled(gap, sd, left) for left in (_SAME_CHIP_SD, _SAME_GPU_SD))
    # A row that is known only by its GPU may have another chip.
    on_chip = np.where((open_rows["matched_by"] == "gpu").to_numpy(), on_gpu, on_chip)
    key, family = (open_rows[name].rank("dense").to_numpy() for name in ("key", "family"))

    def chances(row: int) -> Floats:
        chance = np.where(key == key[row], on_chip, on_gpu * (family == family[row]))
        chance[row] = 1.0
        return chance

    candidates = sorted(np.unique(key, return_index=True)[1])
    settled, gains = np.zeros(len(weight)), []
    picks: list[int] = []
    while candidates and len(picks) < PICKS:
        added = [float(weight @ np.maximum(chances(row) - settled, 0)) for row in candidates]
        picks.append(int(candidates.pop(int(np.argmax(added)))))
        gains.append(max(added))
        settled = np.maximum(settled, chances(picks[-1]))
    # In a sheet, `Galaxy S22` alone would be taken for its other model.
    is_second = pl.col("device").str.ends_with(pl.format("({})", "soc"))
    name = pl.when(is_second).then("device").otherwise("name").alias("name")
    picked = open_rows.select(name, "soc", "doubt")[picks]
    return picked.with_columns(settles=pl.Series(gains, dtype=pl.Float64))
