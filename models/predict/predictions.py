"""The rows of `predict`: every workload on every target."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import polars as pl

from framecast.models.devices.catalogue import ALL, Catalogue, Device
from framecast.models.devices.names import folded, folded_glob, is_glob
from framecast.models.errors import InputError
from framecast.models.notes import Note, assumption
from framecast.models.predict.basis import NO_PREDICTION
from framecast.models.predict.estimator import Estimator, clock_steps, solved, unpivot
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import UNDECIDED, next_run
from framecast.models.predict.targets import UNITS_MODEL, Targets
from framecast.models.predict.training import (
    CHECK,
    TARGET,
    UNTIMED,
    bad_runs,
    grouped,
    input_warnings,
    odd_targets,
    prepare,
    unknown_devices,
)
from framecast.models.schemas import RUNS

COLUMNS = (
    *("file", "workload", "source_device", "device", "gpu_mhz", "mem_gbs", "pixel_scale", "model"),
    *("quantity", "unit", "predicted", "low", "high", "bottleneck", "holds", "basis"),
    *("gpu", "scope", "source_line", "limited_by", "shader_gain"),
    *("width", "height", "cpu_mhz", "next_run", "scene"),
)
_MOST_HEADSETS = 6


@dataclass(frozen=True)
class Rows:
    table: pl.DataFrame
    notes: list[Note]


def labels(runs: pl.DataFrame, taken: tuple[str, ...]) -> pl.DataFrame:
    """The runs' labels. One that is named as a column of the result gets a suffix."""
    names = [name for name in runs.columns if name not in RUNS]
    return runs.select(pl.col(n).alias(f"{n}_label" if n in taken else n) for n in names)


def predictions(
    runs: pl.DataFrame,
    targets: Targets,
    catalogue: Catalogue,
    draws: pl.DataFrame | None = None,
    *,
    devices: Sequence[Device] | None = None,
    pixels: Sequence[float | None] | None = None,
) -> Rows:
    """From every run whose role is not `check`. `draws` are the parts of a lone Snapshot.

    `devices` replace `targets.to`, each at its count of `pixels` where the workload states a size.
    The rows then have `target`, their place in `devices`, and `likely_holds`, which is whether the
    central prediction holds.
    """
    index = DeviceIndex(catalogue)
    prepared = prepare(runs, index)
    known = grouped(prepared.filter(pl.col("role").ne_missing(CHECK)))
    if known.is_empty():
        raise InputError("no known run to predict from. Give a row the role `known`")
    if (known["timing"] == UNTIMED).all():
        raise InputError("no FPS and no GPU time to predict from. Give the frame rate with --fps")
    if devices is None:
        asked = _asked(known, targets, _target_devices(targets.to, known, index))
    else:
        asked = _asked(known, targets, [*map(index.add, devices)], pixels)
    parts = None if draws is None or draws.is_empty() else draws
    estimator = Estimator(known, asked, index, targets, draws=parts)
    if targets.sweep:
        asked = clock_steps(asked, estimator.hardware())
    if targets.solve:
        asked = solved(asked, estimator, targets)
    found = estimator.forecast(asked, targets)

    names, gpus = index.names(), pl.Series([d.gpu for d in index.devices], dtype=pl.String)
    extra = ["likely"] * bool(targets.solve) + ["target", "likely_holds"] * bool(devices)
    carried = labels(runs, (*COLUMNS, *extra)).get_columns()
    source = prepared.select(
        "file", "workload", "scene", source_line="line", source_device=names.gather(prepared["dev"])
    ).hstack(carried)
    about = source[found["source"]].with_columns(
        *found.select(name for name in (*COLUMNS, *extra) if name in found),
        *asked.select(name for name in extra if name in asked),
        scope=asked["group_scope"],
        device=names.gather(asked["dev"]),
        gpu=gpus.gather(asked["dev"]),
        model=pl.lit(targets.model),
    )
    about = about.with_columns(next_run=next_run(targets))
    place, values = unpivot(found, ranges=targets.model == UNITS_MODEL)
    table = about[place].hstack(values)[[*COLUMNS, *extra, *(label.name for label in carried)]]

    # A source that gives a prediction on no other device may be a misspelt one.
    useless = (
        found.select(
            dev=prepared["dev"].gather(found["source"]),
            failed=pl.col("basis").str.starts_with(NO_PREDICTION),
        )
        .filter(pl.col("dev") != asked["dev"])
        .filter(pl.col("failed").all().over("dev"))
    )
    notes = [
        *bad_runs(known, targets.target_fps if targets.solve or "target" not in asked else None),
        *input_warnings(known, index),
        *unknown_devices(useless["dev"].unique(maintain_order=True), index),
        *(odd_targets(asked, index) if targets.to_mhz or targets.to_mem_gbs else []),
        *estimator.notes(),
        *_as_found(about["device"], found["as_found"]),
    ]
    return Rows(table, list(dict.fromkeys(notes)))


def _as_found(devices: pl.Series, clauses: pl.Series) -> list[Note]:
    """What each headset was taken to give a game, unless that differs from row to row."""
    each = (
        pl.DataFrame([devices, clauses])
        .filter(pl.col("as_found") != "")
        .unique(maintain_order=True)
    )
    each = each.filter(pl.col("device").is_unique())
    return [
        assumption("headset-defaults", f"On {device or 'the same device'}: {said}.")
        for device, said in each.head(_MOST_HEADSETS).iter_rows()
    ]


def _asked(
    known: pl.DataFrame,
    targets: Targets,
    devices: list[int],
    pixels: Sequence[float | None] | None = None,
) -> pl.DataFrame:
    """A workload's first run sets the size and the cap; with no `devices`, its first on each."""
    asked = known.select(
        *TARGET, "group_scope", pixel_scale=pl.lit(targets.pixel_scale or 1.0, pl.Float64)
    )
    if devices:
        own = pl.Series(pixels or [None] * len(devices), dtype=pl.Float64)
        each = pl.DataFrame({"dev": devices, "own": own}).with_row_index("target")
        unstated = ("scope", "gpu_mhz", "mem_gbs", "cpu_mhz")
        asked = (
            asked.unique("group", keep="first", maintain_order=True)
            .drop("dev")
            .with_columns(pl.lit(None, RUNS[name]).alias(name) for name in unstated)
            .join(each, how="cross", maintain_order="left_right")
            .with_columns(pl.col("pixel_scale") * (pl.col("own") / pl.col("pixels")).fill_null(1))
        )
    else:
        asked = asked.unique(["group", "dev"], keep="first", maintain_order=True)
    given = {
        "gpu_mhz": targets.to_mhz,
        "mem_gbs": targets.to_mem_gbs,
        "cpu_mhz": targets.to_cpu_mhz,
        "fps_cap": targets.to_fps_cap,
    }
    return asked.with_columns(
        pl.lit(value or None, pl.Float64).alias(name)
        for name, value in given.items()
        if value is not None
    )


def _target_devices(
    patterns: tuple[str, ...], known: pl.DataFrame, index: DeviceIndex
) -> list[int]:
    """The catalogue's devices, and those that only the known runs define."""
    own = {
        folded(index.devices[dev].name): dev
        for dev in known["dev"].unique(maintain_order=True)
        if index.devices[dev].name and not index.is_catalogued(dev)
    }
    chosen: list[int] = []
    for pattern in patterns:
        name = folded(pattern)
        glob = "*" if name == ALL else folded_glob(pattern) if is_glob(pattern) else None
        mine = [
            dev for each, dev in own.items() if each == name or (glob and fnmatchcase(each, glob))
        ]
        try:
            chosen += map(index.add, index.catalogue.select([pattern]))
        except InputError:
            if not mine:
                raise
        chosen += mine
    return list(dict.fromkeys(chosen))


if TYPE_CHECKING:
    from framecast.models.devices.lists import DeviceList

LIST_COLUMNS = ("name", "matched_by", "installs")
_OF_WORKLOAD = ("file", "workload", "scope", "model", "quantity", "unit")
_ALWAYS_GIVEN = ("fps", "fps_uncapped", "time_ms")


def for_each_listed(rows: pl.DataFrame, listed: "DeviceList") -> pl.DataFrame:
    """`rows` are those of its distinct devices. An unknown phone gets nulls and the reason."""
    rows = rows.rename({name: f"{name}_label" for name in LIST_COLUMNS if name in rows})
    # With no known device in the list, the rows are those of the source itself.
    target = pl.col("target") if listed.devices else pl.lit(None, pl.UInt32)
    part = pl.struct("workload", "scope").rle_id()
    places = rows.select("quantity", target=target, part=part, place=pl.row_index())
    phones = listed.table.select("target", phone=pl.row_index())
    blanks = places.filter(pl.col("quantity").is_in(_ALWAYS_GIVEN)).unique(
        ["part", "quantity"], keep="first"
    )
    pairs = (
        places.join(phones, on="target"),
        blanks.drop("target").join(phones.filter(pl.col("target").is_null()), how="cross"),
    )
    order = pl.concat(each.select("part", "phone", "place") for each in pairs).sort(pl.all())
    table = rows.drop("target", "likely_holds", strict=False)[order["place"]]
    phone = listed.table.select(*LIST_COLUMNS, "remark", known=pl.col("target").is_not_null())
    phone = phone.with_columns(remark=NO_PREDICTION + pl.col("remark"))[order["phone"]]
    instead = {
        "device": phone["name"],
        "basis": phone["remark"],
        "holds": UNDECIDED if rows["holds"].count() else None,
    }
    for name in set(table.columns) - set(_OF_WORKLOAD):  # one at a time, to spare memory
        blank = pl.lit(instead.get(name))
        table = table.with_columns(pl.when(phone["known"]).then(name).otherwise(blank))
    return table.hstack(phone[LIST_COLUMNS])
