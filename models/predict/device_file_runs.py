"""Runs that come with device files: those of a `[calibration]` table, and scores of other tests."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.device_file import calibration_runs
from framecast.models.devices.speeds import TESTS_WITH_LAWS
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.training import prepare
from framecast.models.schemas import RUNS

# Times that agree to this many digits are one measurement, however it was typed or stored.
_DIGITS = 6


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


def _runs(records: Iterable[dict[str, Any]], index: DeviceIndex) -> pl.DataFrame:
    return prepare(pl.DataFrame(list(records), RUNS), index)


def calibrated_runs(index: DeviceIndex) -> pl.DataFrame:
    """The prepared runs of all calibration files, with their file's number as `origin`."""
    files = [
        _runs(calibration_runs(calibration), index).with_columns(origin=place)
        for place, calibration in enumerate(index.catalogue.calibrations)
    ]
    return pl.concat(files or [_runs((), index).with_columns(origin=0)])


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
    records = list(_score_runs(index.catalogue))
    if not (records or index.catalogue.calibrations):
        return known.clear()
    scores = _runs(records, index).with_columns(origin=-1)
    runs = pl.concat([calibrated_runs(index), scores], how="vertical_relaxed")
    if runs.is_empty():
        return known.clear()
    runs = runs.with_columns(identity(index))
    origin = pl.col("origin")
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
