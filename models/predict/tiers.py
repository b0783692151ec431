"""Gives each listed device the heaviest quality preset that is likely to hold a frame rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.lists import DeviceList
from framecast.models.notes import Note, warning
from framecast.models.predict.estimator import ENDS, Estimator
from framecast.models.predict.formula import RANGE_SDS
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.predictions import ask, training_runs
from framecast.models.predict.presets import (
    ALIKE,
    NO_PRESET,
    implied_ms,
    lacking_parts,
    lightest_first,
    sheet_warnings,
)
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import input_warnings, source_flaws
from framecast.models.runs import Floats

COLUMNS = (
    *("name", "device", "matched_by", "installs", "preset"),
    *("fps", "low", "high", "holds", "basis"),
)
# What makes a prediction of its own. A chip's other phones do not share its measurement.
_CASE = ("stand_in", "pixels", "is_namesake")


@dataclass(frozen=True)
class Assignment:
    """`rows` are the list's, with `COLUMNS`, and with these for the boundary that is in doubt.

    `doubt` is the preset whose verdict is undecided: the row's own, else the next heavier one.
    `doubt_fps` is its FPS with no cap, `doubt_goal` its target, and `doubt_reach` the log of the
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
    """`runs` come from `with_presets`. `margin` is a fraction of the frame rate to hold."""
    index = DeviceIndex(catalogue)
    known = training_runs(runs, index)
    known = known.hstack(runs["preset", "part"][known["run"]])
    measured = {device.name for device in index.devices}
    is_itself = pl.all_horizontal(pl.col("chip", "gpu").is_null()) | (
        pl.col("matched_by") == "phone"
    )
    rows = listed.table.with_columns(
        stand_in=pl.lit(listed.stand_ins(measured, catalogue)).gather("target"),
        is_namesake=~is_itself & pl.col("device").is_in(measured),
        pixels=pl.col("screen_pixels") if native else pl.lit(None, pl.Int64),
        is_itself=is_itself,
    )
    cases = rows.drop_nulls("target").select(_CASE).unique(maintain_order=True)
    # With no known device on the list, a measured one keeps the tables from being empty.
    devices = [
        index.add(replace(each, name=f"another {each.name}") if is_namesake else each)
        for at, _, is_namesake in cases.iter_rows()
        for each in [listed.devices[at]]
    ] or [0]
    estimator = Estimator(known, known, index, targets)
    presets, implied, lacking = (
        lightest_first(known, estimator.hardware()),
        implied_ms(known),
        lacking_parts(runs),
    )
    each_case = cases.select(screen="pixels").with_row_index("case")
    asked = (
        ask(known, targets, devices)
        .rename({"target": "case"})
        .join(each_case, on="case", how="left")
    )
    judged = _judged(
        _forecast(asked, known, implied, estimator, targets), presets, [*lacking], margin
    )
    chosen = _chosen(judged).join(cases.with_row_index("case"), on="case")
    rows = rows.join(chosen, on=_CASE, how="left", nulls_equal=True, maintain_order="left")
    notes = [warning("bad-source", flaw) for flaw in source_flaws(runs)]
    notes += [
        *input_warnings(known, index),
        *estimator.notes(),
        *sheet_warnings(runs, presets, native),
    ]
    capped = known.filter(pl.col("stated_cap") < pl.col("target_fps"), targets.to_fps_cap is None)
    for workload, cap in capped["workload", "fps_cap"].head(1).iter_rows():
        text = f"{workload} is capped at {cap:g} FPS, below the target. --to-fps-cap 0 lifts that"
        notes.append(warning("cap-below-target", text))
    return Assignment(
        rows.with_columns(basis=_basis(runs["part"].n_unique() > 1, native)), presets, notes
    )


def _forecast(
    asked: pl.DataFrame,
    known: pl.DataFrame,
    implied: pl.DataFrame,
    estimator: Estimator,
    targets: Targets,
) -> pl.DataFrame:
    """A row for each case and workload. `room` is its frame rate with no cap."""
    keys, own = ["group", "dev"], ["pixels", *["stated_cap"] * (targets.to_fps_cap is None)]
    asked = asked.update(known.select(*keys, *own).unique(keys, keep="first"), on=keys)
    asked = asked.with_columns(pixels=pl.coalesce("screen", "pixels"))
    found = (
        asked.select(*keys, "case", "goal")
        .hstack(estimator.forecast(asked, targets))
        .fill_nan(None)
    )
    found = found.join(implied, on=keys, how="left")
    found = found.join(known.select("group", "preset", "part").unique("group"), on="group")
    slower = pl.col("time_ms.predicted") / pl.col("implied_ms")
    slower = pl.when(slower < 1 - ALIKE).then(slower)
    room, least, most = (pl.col(f"fps_uncapped.{end}") * slower.fill_null(1) for end in ENDS)
    is_measured, holds, goal = (
        pl.col("measured.predicted").is_not_null(),
        pl.col("holds"),
        pl.col("goal"),
    )
    figures = {
        name: pl.coalesce(
            f"measured.{end}", pl.min_horizontal(f"fps.{end}", pl.when(slower < 1).then(each))
        )
        for name, end, each in zip(("fps", "low", "high"), ENDS, (room, least, most), strict=True)
    }
    return found.select(
        *("case", "preset", "part", "goal"),
        **figures,
        is_measured=is_measured,
        # A run that sat at its cap, with no GPU time, cannot show a margin and is asked for none.
        room=pl.coalesce(room, pl.when(is_measured).then(math.inf), least),
        reach=(most / least).log() / 2,
        likely=pl.col("likely_holds") & ~((slower < 1) & (room < goal)).fill_null(False),
        holds=pl.when(slower < 1, least < goal, holds == YES)
        .then(pl.lit(UNDECIDED))
        .otherwise(holds),
        basis=pl.when(slower < 1)
        .then("scaled from its run of another preset; " + pl.col("basis"))
        .otherwise("basis"),
    )


def _judged(
    forecast: pl.DataFrame, presets: Sequence[str], partial: Sequence[str], margin: float
) -> pl.DataFrame:
    """A row for each case and preset, the lightest first. The worst part of the game decides."""
    holds, likely, fits = pl.col("holds"), pl.col("likely"), pl.col("fits")
    spare, is_partial = (
        pl.col("room") >= pl.col("goal") * (1 + margin),
        pl.col("preset").is_in(partial),
    )
    judged = (
        forecast.sort(holds != NO, likely, holds == YES, "fps", "room", "part")
        .group_by("case", "preset")
        .agg(
            pl.first("part", "basis", "room", "reach", "goal"),
            pl.when(pl.col("fps").is_not_null().all()).then(pl.min("fps")),
            pl.min("low", "high"),
            pl.all("is_measured", "likely"),
            holds=holds.sort_by(holds != NO, holds == YES).first(),
            fits=(likely & spare.fill_null(False)).all(),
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
    judged = judged.with_columns(best=rank.filter("fits").max().over("case").fill_null(0))
    is_near = (rank == best) | ((rank == best + 1) & pl.col("likely").any().over("case"))
    doubts = judged.filter(is_near, holds == UNDECIDED).unique("case", keep="first")
    doubts = doubts.select(
        "case", doubt="preset", doubt_fps="room", doubt_goal="goal", doubt_reach="reach"
    )
    is_below = pl.col("fps").is_not_null() | (holds == NO)
    preset = pl.when("likely").then("preset").when(is_below).then(pl.lit(NO_PRESET))
    chosen = judged.filter(rank == best).with_columns(judged_at="preset", preset=preset)
    return chosen.join(doubts, on="case", how="left")


def _basis(has_parts: bool, native: bool) -> pl.Expr:
    preset = pl.col("preset")
    parts = [
        pl.when(preset == NO_PRESET).then(
            pl.format("holds no preset; the figures are those of {}", "judged_at")
        ),
        pl.when(pl.col("likely") & ~pl.col("fits")).then(pl.lit("holds it without the margin")),
        pl.when(pl.lit(has_parts)).then(pl.format("the worst workload is {}", "part")),
        pl.when(pl.lit(native) & pl.col("pixels").is_null() & pl.col("target").is_not_null()).then(
            pl.lit("its screen is unknown, so the size is the measured one")
        ),
        pl.col("remark"),
        pl.col("basis"),
    ]
    return pl.concat_str(parts, separator="; ", ignore_nulls=True)


PICKS = 3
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
    erfc, edge = np.vectorize(math.erfc, otypes=[float]), RANGE_SDS * left_sd
    return np.asarray((erfc((edge - gap) / moved) + erfc((edge + gap) / moved)) / 2)


def next_phones(rows: pl.DataFrame, devices: Sequence[Device]) -> pl.DataFrame:
    """The phones whose measurement would settle most. `settles` is the weight that each adds.

    Measuring one shrinks the deviation of the rows with its GPU from s to r, and moves their
    centres by N(0, s^2 - r^2). The chance that a new range clears the target counts toward it.
    """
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
    gap = (open_rows["doubt_fps"] / open_rows["doubt_goal"]).log().fill_null(0.0).to_numpy()
    sd = open_rows["doubt_reach"].fill_null(1.0).to_numpy() / RANGE_SDS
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
