"""Gives each listed device the heaviest quality preset that is likely to hold a frame rate."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.lists import DeviceList
from framecast.models.notes import warning
from framecast.models.predict.estimator import ENDS, Estimator
from framecast.models.predict.formula import RANGE_SDS
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.predictions import Rows, ask
from framecast.models.predict.presets import (
    ALIKE,
    NO_PRESET,
    implied_ms,
    lacking_parts,
    lightest_first,
    sheet_warnings,
)
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import run_warnings, training_runs
from framecast.models.runs import Floats
from framecast.models.verdict import CAP

COLUMNS = (
    *("name", "device", "matched_by", "installs", "preset"),
    *("fps", "low", "high", "holds", "basis", "target_fps", "limited_by"),
)
# What makes a prediction of its own. A chip's other phones do not share its measurement.
_CASE = ("stand_in", "pixels", "is_namesake")
_HEAT = "heat"
# Predictions are made and reduced this many at a time, to bound memory.
_BATCH = 100_000
PICKS = 3
# In logs. Two phones with one chip differ by 4 to 10%, and two chips with one GPU by 10% more.
_SAME_CHIP_SD = 0.07
_SAME_GPU_SD = math.hypot(_SAME_CHIP_SD, 0.1)


def assign(
    runs: pl.DataFrame,
    listed: DeviceList,
    catalogue: Catalogue,
    targets: Targets,
    margin: float,
    native: bool,
) -> tuple[Rows, list[str]]:
    """The list's rows with `COLUMNS`, and the presets, the lightest first.

    `runs` come from `with_presets`. `margin` is a fraction of the frame rate to hold.
    `doubt` is the preset whose verdict is undecided: the row's own, else the next heavier one.
    `doubt_fps`, `doubt_low` and `doubt_high` are its hot FPS with no cap, and `doubt_goal` its
    target. `is_measured` marks a device's own measurement.
    """
    index = DeviceIndex(catalogue)
    known = training_runs(runs, index)
    known = known.hstack(runs["preset", "part"][known["run"]])
    measured = {device.name for device in index.devices}
    is_itself = pl.coalesce("chip", "gpu").is_null() | (pl.col("matched_by") == "phone")
    rows = listed.table.with_columns(
        stand_in=pl.lit(listed.stand_ins(measured, catalogue)).gather("target"),
        is_namesake=~is_itself & pl.col("device").is_in(measured),
        pixels=pl.col("screen_pixels") if native else pl.lit(None, pl.Int64),
        is_itself=is_itself,
    )
    cases = rows.drop_nulls("target").select(_CASE).unique(maintain_order=True)
    devices = [
        index.add(replace(listed.devices[at], name=listed.devices[at].name + "*" * is_namesake))
        for at, _, is_namesake in cases.iter_rows()
    ]
    estimator = Estimator(known, known, index, targets)
    presets, partial = lightest_first(known, estimator.hardware()), [*lacking_parts(runs)]
    screens = cases["pixels"].extend_constant(None, 1)
    judged, step = [], max(_BATCH // known["group"].n_unique(), 1)
    for start in range(0, max(len(devices), 1), step):
        # With no known device on the list, a measured one keeps the tables from being empty.
        asked = ask(known, targets, devices[start : start + step] or [0])
        case = pl.col("target") + start
        asked = asked.with_columns(case=case, screen=pl.lit(screens).gather(case))
        found = _forecast(asked, known, estimator, targets, margin)
        judged.append(_judged(found, presets, partial))
    chosen = _chosen(pl.concat(judged)).join(cases.with_row_index("case"), on="case")
    rows = rows.join(chosen, on=_CASE, how="left", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(basis=_basis(runs["part"].n_unique() > 1, native))
    notes = run_warnings(known, index) + estimator.notes()
    notes += sheet_warnings(runs, presets, native)
    capped = known.filter(pl.col("fps_cap") < pl.col("target_fps"), targets.to_fps_cap is None)
    for workload, cap in capped["workload", "fps_cap"].head(1).iter_rows():
        text = f"{workload} is capped at {cap:g} FPS, below its target. --to-fps-cap 0 lifts that"
        notes.append(warning("cap-below-target", text))
    return Rows(rows, notes), presets


def _forecast(
    asked: pl.DataFrame, known: pl.DataFrame, estimator: Estimator, targets: Targets, margin: float
) -> pl.DataFrame:
    """A row for each case and workload. A measured device keeps its own size and cap."""
    keys, own = ["group", "dev"], ["pixels", *["stated_cap"] * (targets.to_fps_cap is None)]
    about = known.select("group", "preset", "part").unique("group")
    asked = asked.join(about, on="group").join(implied_ms(known), on=keys, how="left")
    asked = asked.update(known.select(*keys, *own).unique(keys, keep="first"), on=keys)
    asked = asked.with_columns(pixels=pl.coalesce("screen", "pixels"))
    found = estimator.forecast(asked, targets).fill_nan(None)
    found = found.hstack(asked["case", "preset", "part", "goal", "implied_ms"])
    holds, goal, measured = pl.col("holds"), pl.col("goal"), pl.col("measured.predicted")
    ratio = 1000 / pl.col("implied_ms") / pl.col("cold_room").replace(math.inf, None)
    is_slower, wanted = (ratio < 1 - ALIKE).fill_null(False), goal * (1 + margin)
    scale, at_cap = pl.when(is_slower).then(ratio).otherwise(1), pl.col("limited_by") == CAP
    room, least, most = (pl.col(f"room.{end}") * scale for end in ENDS)
    figures = {
        name: pl.coalesce(f"measured.{end}", pl.col(f"fps_sustained.{end}").clip(None, each))
        for name, end, each in zip(("fps", "low", "high"), ENDS, (room, least, most), strict=True)
    }
    # A measured device goes by what it did. One that sat at its cap shows its margin in its times.
    is_measured = measured.is_not_null()
    room = pl.coalesce(pl.when(is_measured, at_cap).then("cold_room"), measured, room, least)
    likely = pl.col("likely_holds") & ~(is_slower & (room < goal))
    is_heat = ~is_measured & (room < wanted) & (pl.col("cold_room") * scale >= wanted)
    limit = pl.when(at_cap, figures["fps"] < goal, room >= goal).then("limited_by")
    doubted = pl.when(is_slower, least < goal, holds == YES).then(pl.lit(UNDECIDED))
    scaled = pl.when(is_slower).then("scaled from its run of another preset; " + pl.col("basis"))
    return found.with_columns(
        **figures,
        is_measured=is_measured,
        room=room,
        least=least,
        most=most,
        likely=likely,
        fits=likely & (room >= wanted).fill_null(False),
        holds=doubted.otherwise(holds),
        limited_by=limit.when(is_heat).then(pl.lit(_HEAT)).otherwise("room_limited_by"),
        basis=scaled.otherwise("basis"),
    )


def _judged(forecast: pl.DataFrame, presets: Sequence[str], partial: Sequence[str]) -> pl.DataFrame:
    """A row for each case and preset, the lightest first. The worst part of the game decides."""
    holds, fits, is_partial = pl.col("holds"), pl.col("fits"), pl.col("preset").is_in(partial)
    judged = (
        forecast.sort(holds != NO, "likely", "fits", holds == YES, "room", "part")
        .group_by("case", "preset")
        .agg(
            pl.first("part", "basis", "room", "least", "most", "goal", "limited_by"),
            pl.when(pl.col("fps").is_not_null().all()).then(pl.min("fps")),
            pl.min("low", "high"),
            pl.all("is_measured", "likely", "fits"),
            holds=holds.sort_by(holds != NO, holds == YES).first(),
        )
        .with_columns(rank=pl.col("preset").replace_strict(presets, range(len(presets))))
        .sort("case", "rank")
    )
    # A part that a preset lacks is no faster than it is at a lighter preset.
    lighter_fit = (~fits).cum_sum().over("case") == 0
    # And no prediction makes up for a lighter preset that fails, or was measured with no margin.
    fails = (holds == NO) | (pl.col("is_measured") & ~fits)
    is_open = pl.col("is_measured") | (fails.cum_sum().over("case") == 0)
    return judged.with_columns(
        fits=fits & is_open & (~is_partial | lighter_fit),
        holds=pl.when(is_partial, holds == YES).then(pl.lit(UNDECIDED)).otherwise(holds),
    )


def _chosen(judged: pl.DataFrame) -> pl.DataFrame:
    """The heaviest preset that fits. With none, the lightest is kept if it is likely to hold."""
    rank, holds, best = pl.col("rank"), pl.col("holds"), pl.col("best")
    # What decided is what stops the next preset, unless this one is the last or fails itself.
    limit = pl.when("fits").then(pl.col("limited_by").shift(-1).over("case"))
    judged = judged.with_columns(
        best=rank.filter("fits").max().over("case").fill_null(0),
        limited_by=pl.coalesce(limit, "limited_by"),
    )
    is_near = (rank == best) | ((rank == best + 1) & pl.col("likely").any().over("case"))
    names = {"room": "doubt_fps", "least": "doubt_low", "most": "doubt_high", "goal": "doubt_goal"}
    doubts = judged.filter(is_near, holds == UNDECIDED).unique("case", keep="first")
    doubts = doubts.select("case", *names, doubt="preset").rename(names)
    is_below = pl.col("fps").is_not_null() | (holds == NO)
    preset = pl.when("likely").then("preset").when(is_below).then(pl.lit(NO_PRESET))
    chosen = judged.filter(rank == best).join(doubts, on="case", how="left")
    return chosen.with_columns(judged_at="preset", preset=preset, target_fps="goal")


def _basis(has_parts: bool, native: bool) -> pl.Expr:
    no_screen = pl.col("pixels").is_null() & pl.col("target").is_not_null() & native
    lightest = pl.format("holds no preset; the figures are those of {}", "judged_at")
    parts = [
        pl.when(preset=NO_PRESET).then(lightest),
        pl.when("likely", ~pl.col("fits")).then(pl.lit("holds it without the margin")),
        pl.when(has_parts).then(pl.format("the worst workload is {}", "part")),
        pl.when(no_screen).then(pl.lit("its screen is unknown, so the size is the measured one")),
        pl.col("remark"),
        pl.col("basis"),
    ]
    return pl.concat_str(parts, separator="; ", ignore_nulls=True)


def _settled(gap: Floats, sd: Floats, left_sd: float) -> Floats:
    """The chance that a range ends up clear of the target, once its deviation is `left_sd`."""
    moved = np.sqrt(np.maximum(sd**2 - left_sd**2, 1e-12)) * math.sqrt(2)
    erfc, edge = np.vectorize(math.erfc, otypes=[float]), RANGE_SDS * left_sd
    return np.asarray((erfc((edge - gap) / moved) + erfc((edge + gap) / moved)) / 2)


def next_phones(rows: pl.DataFrame, devices: Sequence[Device]) -> pl.DataFrame:
    """The phones whose measurement would settle most. `settles` is the `weight` that each adds.

    Measuring one shrinks the deviation of the rows with its GPU from s to r, and moves their
    centres by N(0, s^2 - r^2). The chance that a new range clears the target counts toward it.
    """
    kin: dict[str, list[str | None]] = {
        "key": [device.key for device in devices],
        "family": [device.gpu or device.key for device in devices],
        "soc": [device.soc or device.gpu for device in devices],
    }
    open_rows = (
        rows.filter(pl.col("doubt").is_not_null(), ~pl.col("is_measured"), pl.col("weight") > 0)
        .with_columns(
            pl.lit(pl.Series(name, values, pl.String)).gather("target")
            for name, values in kin.items()
        )
        # Of the phones with one chip, the most installed is the one to get.
        .sort("weight", pl.col("matched_by") == "phone", descending=True, maintain_order=True)
    )
    fps = open_rows["doubt_fps"].replace(math.inf, None)
    gap = (fps / open_rows["doubt_goal"]).log().fill_null(0.0).to_numpy()
    sd = (fps / open_rows["doubt_low"]).log().fill_null(1.0).to_numpy() / RANGE_SDS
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
