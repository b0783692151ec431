"""What a sheet's known runs say about its devices, as a table and as a device file.

The file keeps the runs, not only the figures fitted to them. A later fit can then weigh them
with its own runs, leave out a test that it is predicting, and recognise a run it has seen.
"""

from typing import Any

import numpy as np
import polars as pl

from framecast.models.devices import device_file
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.gfxbench import TESTS
from framecast.models.notes import Note
from framecast.models.predict import formula, training
from framecast.models.predict.arrays import first_known, floats, ints
from framecast.models.predict.design import SCORE_TEST, expected_scores
from framecast.models.predict.estimator import Estimator, clock_steps
from framecast.models.predict.gpu_time import USABLE_SD
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.predictions import Rows
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import TARGET, prepare, warned
from framecast.models.runs import Floats

# Each candidate costs a fit, so only the least certain of each kind are tried.
_CANDIDATES = 8
_MOST_WORKLOADS, _MOST_DEVICES = 40, 60
_ANY_TIME_MS = 10.0
_NEXT_RUN = {"dev": pl.Int64, "next_workload": pl.String} | dict.fromkeys(
    ("next_gpu_mhz", "half_width_pct", "next_half_width_pct"), pl.Float64
)


def calibration(runs: pl.DataFrame, catalogue: Catalogue) -> tuple[Rows, dict[str, Any]]:
    """A row for each device, and the content of the device file."""
    index = DeviceIndex(catalogue)
    known = prepare(runs, index).filter(~training.IS_CHECK)
    usable = (pl.col("timing") == training.TIMED) & pl.col("device").is_not_null()
    known, unused = known.filter(usable), known.filter(~usable)
    if known.is_empty():
        raise InputError(
            "no known run has a device and a GPU time or an uncapped FPS, so there is nothing "
            "to learn from. Add such a row, or give --device for a GFXBench result"
        )
    table, notes = _devices(training.grouped(known), index)
    notes += warned("not-calibrated", "left out, with no device, GPU time or uncapped FPS", unused)
    name = pl.when(pl.col("scene").is_null()).then("workload").otherwise("topic")
    kept = known.with_columns(time_ms="frame_ms", workload=name).select(device_file.RUN_FIELDS)
    learned = table.select("device", "efficiency", "score_fps", "score_low", "score_high")
    file = {
        "version": device_file.VERSION,
        "device": [
            {"name": device_file.checked_name(name)} for name in table.filter("added")["device"]
        ],
        "calibration": {
            "version": device_file.VERSION,
            "learned": _records(learned.with_columns(pl.col(pl.Float64).round_sig_figs(3))),
            "run": _records(kept),
        },
    }
    return Rows(table, notes), {key: value for key, value in file.items() if value}


def _records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """TOML has no null, so an unknown is left out."""
    return [{k: v for k, v in row.items() if v is not None} for row in table.iter_rows(named=True)]


def _devices(known: pl.DataFrame, index: DeviceIndex) -> tuple[pl.DataFrame, list[Note]]:
    estimator = Estimator(known, known, index, Targets())
    design = estimator.design()
    counts = known.group_by("dev", maintain_order=True).agg(runs=pl.col("run").n_unique())
    dev, fit, hardware = ints(counts, "dev"), design.fit, design.hardware
    slot, scores = fit.problem.slot[dev], expected_scores(hardware)
    sd = np.sqrt(fit.covariance[0, slot, slot]) / scores.power
    usable = design.compared[0, dev] & (sd < USABLE_SD)
    efficiency = np.where(usable, fit.efficiency[0, slot], np.nan)
    score = np.exp(scores.log_fps[dev] + efficiency / scores.power)
    table = pl.DataFrame(
        {
            "device": [index.devices[each].name for each in dev],
            "added": [not index.is_catalogued(each) for each in dev],
            "runs": counts["runs"].cast(pl.Int64),
            "efficiency": np.where(hardware.rated[dev], np.exp(efficiency), np.nan),
            "score_fps": score,
            "score_low": score * np.exp(-formula.RANGE_SDS * sd),
            "score_high": score * np.exp(formula.RANGE_SDS * sd),
        },
        nan_to_null=True,
    )
    advice = _next_run(known, index)
    table = table.with_columns(dev=dev).join(advice, on="dev", how="left", maintain_order="left")
    return table.drop("dev"), [*training.input_warnings(known, index), *estimator.notes()]


def _next_run(known: pl.DataFrame, index: DeviceIndex) -> pl.DataFrame:
    """The run, if any, that would most narrow the ranges of each workload and of one yet to come.

    A range hardly depends on how a run turns out, only on its having been made. So each candidate
    is added with the time that is predicted for it, and the ranges are worked out again.
    """
    devices = known.select("dev").unique(maintain_order=True).head(_MOST_DEVICES)
    # A future workload is taken to be captured on the first device that has a speed.
    rated = (device for dev in devices["dev"] if (device := index.devices[dev]).speed())
    source = index.add(next(rated, index.catalogue.resolve("Snapdragon 865")))
    group = ints(known, "group").max() + 1
    future = pl.DataFrame({"workload": "", "dev": source, "group": group, "time_ms": _ANY_TIME_MS})
    runs = pl.concat([known, _planned(future, index)], how="diagonal_relaxed")
    about = ("workload", *(name for name in TARGET if name != "dev"))
    firsts = pl.col("group").is_first_distinct()
    workloads = runs.filter(firsts, pl.col("test").ne_missing(SCORE_TEST))
    workloads = pl.concat([workloads[:-1].head(_MOST_WORKLOADS), workloads[-1]]).select(about)
    unstated = [pl.lit(None, pl.Float64).alias(name) for name in ("gpu_mhz", "mem_gbs")]
    everywhere = workloads.join(devices, how="cross").with_columns(unstated)
    estimator = Estimator(runs, everywhere, index, Targets())
    clocked = everywhere.join(known.drop_nulls("gpu_mhz"), on=["group", "dev"], how="semi")
    slowest = clock_steps(clocked, estimator.hardware()).unique(["group", "dev"], keep="first")
    asked = pl.concat([everywhere, slowest], how="diagonal").sort("group", "dev", "gpu_mhz")

    time_ms, sd = _deviations(estimator, asked)
    ranked = asked.with_columns(time_ms=first_known(time_ms, _ANY_TIME_MS), sd=sd)
    ranked = ranked.sort("sd", descending=True, maintain_order=True)
    is_future, dev = pl.col("group") == group, pl.col("dev")
    fit, scores = estimator.design().fit, expected_scores(estimator.hardware())
    score_ms = 1000 / np.exp(scores.log_fps + fit.efficiency[0, fit.problem.slot] / scores.power)
    unscored = ranked.filter(is_future, ~dev.is_in(known.filter(test=SCORE_TEST)["dev"].implode()))
    test, test_ms = pl.lit(TESTS[SCORE_TEST].name), pl.lit(pl.Series(score_ms)).gather(dev)
    kinds = (
        ranked.remove(is_future).select("workload", dev, "group", "time_ms", "gpu_mhz"),
        unscored.select(dev, pl.col("group") + 1, workload=test, time_ms=test_ms),
    )
    candidates = pl.concat((each.head(_CANDIDATES) for each in kinds), how="diagonal")
    if candidates.is_empty():
        return pl.DataFrame(schema=_NEXT_RUN)
    folds = pl.DataFrame({"fold": np.arange(len(candidates))})
    tried = _planned(candidates, index).with_columns(folds)
    copies = folds.join(runs.drop("fold"), how="cross")
    with_each = pl.concat([copies, tried], how="diagonal_relaxed")
    in_each = folds.join(asked.drop("fold"), how="cross", maintain_order="left_right")
    _, narrowed = _deviations(Estimator(with_each, asked, index, Targets()), in_each)
    after = narrowed.reshape(len(candidates), -1).mean(axis=1)
    best = candidates["dev", "workload", "gpu_mhz"].row(int(np.argmin(after)))
    widths_pct = 100 * np.sinh(formula.RANGE_SDS * np.array([sd.mean(), after.min()]))
    advice = [(*best, *widths_pct)] if after.min() < sd.mean() else []
    return pl.DataFrame(advice, _NEXT_RUN, orient="row")


def _planned(runs: pl.DataFrame, index: DeviceIndex) -> pl.DataFrame:
    """Runs that are yet to be made, prepared. Each has its `dev` and `group` already."""
    named = runs.with_columns(device=index.names().gather(runs["dev"]))
    return prepare(named, index).with_columns(runs["group"])


def _deviations(estimator: Estimator, asked: pl.DataFrame) -> tuple[Floats, Floats]:
    """The predicted times, and their deviations. No prediction counts as the widest range."""
    found = estimator.forecast(asked, Targets())
    time_ms = floats(found, "time_ms.predicted")
    sd = np.log(floats(found, "time_ms.high") / time_ms) / formula.RANGE_SDS
    return time_ms, np.fmin(sd, USABLE_SD)
