"""The rows of `predict`: every workload on every target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.lists import DeviceList
from framecast.models.notes import Note, assumption, warning
from framecast.models.predict.basis import NO_PREDICTION
from framecast.models.predict.estimator import Estimator, clock_steps, solved, unpivot
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.targets import UNITS_MODEL, Targets, Work
from framecast.models.predict.training import TARGET, run_warnings, training_runs
from framecast.models.schemas import RUNS
from framecast.models.text import listed
from framecast.models.units import SPANS
from framecast.models.verdict import GIVEN

COLUMNS = (
    *("file", "workload", "source_device", "device", "gpu_mhz", "mem_gbs", "pixel_scale", "model"),
    *("quantity", "unit", "predicted", "low", "high", "bottleneck", "holds", "basis"),
    *("gpu", "scope", "source_line", "limited_by", "shader_gain"),
    *("width", "height", "cpu_mhz", "next_run", "scene", "target_fps", "likely_holds"),
)
LIST_COLUMNS = ("name", "matched_by", "installs")
_OF_WORKLOAD = ("file", "workload", "scope", "model", "quantity", "unit", "target_fps")
_ALWAYS_GIVEN = ("fps", "fps_uncapped", "time_ms", "fps_sustained")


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
) -> Rows:
    """`runs` is RUNS, judged at `targets.target_fps`. `draws` are the parts of a lone Snapshot.

    The runs of a workload make one prediction on each target, with the labels of the nearest.
    `devices` replace `targets.to`. The rows then have `target`, their place in `devices`.
    """
    index = DeviceIndex(catalogue)
    known = training_runs(runs, index)
    own = index.names()[known["dev"].unique()]
    to = catalogue.including(own).select(targets.to) if devices is None else devices
    asked = ask(known, targets, [*map(index.add, to)])
    parts = None if draws is None or draws.is_empty() else draws
    estimator = Estimator(known, asked, index, targets, draws=parts)
    if targets.sweep:
        asked = clock_steps(asked, estimator.hardware())
    if targets.solve:
        asked = solved(asked, estimator, targets)
    found = estimator.forecast(asked, targets)

    names, gpus = index.names(), pl.Series([d.gpu for d in index.devices], dtype=pl.String)
    extra = ["likely"] * bool(targets.solve) + ["target"] * bool(devices)
    carried = labels(runs, (*COLUMNS, *extra)).get_columns()
    source = runs.select("file", "workload", "scene", *carried, source_line="line")
    source = source.with_columns(source_device=names.gather(index.numbers(runs["device"])))
    about = source[found["source"]].with_columns(
        *found.select(name for name in COLUMNS if name in found),
        *asked.select(extra),
        scope=asked["group_scope"],
        target_fps=asked["goal"],
        device=names.gather(asked["dev"]),
        gpu=gpus.gather(asked["dev"]),
        model=pl.lit(targets.model),
    )
    about = about.with_columns(next_run=_next_run(targets, found["reading"]))
    notes = [*run_warnings(known, index), *estimator.notes()]
    if runs["scene"].count():
        kept = _heaviest(about, found, targets)
        about, found = about[kept], found[kept]
    if runs["scene"].drop_nulls().n_unique() > 1:
        chosen = listed(about["scene"].drop_nulls().unique().sort().to_list() or ["none"])
        text = f"It goes by the heaviest scene: {chosen}. --scene or --skip chooses another."
        notes.append(assumption("scene", text))
    place, values = unpivot(found, ranges=targets.model == UNITS_MODEL)
    table = about[place].hstack(values)[[*COLUMNS, *extra, *(label.name for label in carried)]]
    for name, value in (("gpu_mhz", targets.to_mhz), ("mem_gbs", targets.to_mem_gbs)):
        if value and not SPANS[name].least <= value <= SPANS[name].most:
            notes.append(warning("odd-target", SPANS[name].doubt(f"the target's {name}", value)))
    return Rows(table, notes)


def _heaviest(rows: pl.DataFrame, found: pl.DataFrame, targets: Targets) -> pl.Series:
    """The place of each workload's worst scene on each target: by `holds`, then by its times."""
    case = [name for name in ("workload", "scope", "device", "target") if name in rows]
    holds, clock = pl.col("holds"), -pl.col("gpu_mhz")
    longest = found.select(pl.max_horizontal("hot_ms", "cpu_ms").fill_null(0)).to_series()
    rows = rows.with_columns(place=pl.row_index(), ease=-longest)
    order = holds != NO, "likely_holds", holds == YES, "pixel_scale", clock, "ease"
    worst = pl.col("place").sort_by(order).first()
    return rows.group_by(*case, *[clock] * targets.sweep, maintain_order=True).agg(worst)["place"]


def _next_run(targets: Targets, reading: pl.Series) -> pl.Expr:
    """What would settle an undecided row. Most of a range is the workload's effect on a device."""
    changed = targets.to_cpu_mhz or targets.to_mem_gbs or targets.work != Work()
    mhz, scale = pl.col("gpu_mhz").round().cast(int), pl.col("pixel_scale").round(2)
    parts = [
        pl.format("run it on {}", pl.col("device").fill_null("the same device")),
        pl.when(targets.sets_clock).then(pl.format("at {} MHz", mhz)),
        pl.when(scale != 1).then(pl.format("with {} x the pixels", scale)),
        pl.when(bool(changed) or targets.to_fps_cap is not None).then(pl.lit("as changed")),
    ]
    words = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    words = pl.coalesce(pl.format("measure the source's {}", reading), words)
    return pl.when(holds=UNDECIDED).then(words)


def ask(known: pl.DataFrame, targets: Targets, devices: Sequence[int]) -> pl.DataFrame:
    """A workload's first run sets the size and the cap; with no `devices`, its first on each.

    The `goal` is the highest target that its runs were given.
    """
    own = pl.col("target_fps").filter(target_source=GIVEN).max().over("group")
    goal = pl.coalesce(own, pl.lit(targets.target_fps, pl.Float64))
    asked = known.select(*TARGET, "group_scope", goal=goal)
    asked = asked.filter(pl.struct("group", *["dev"] * (not devices)).is_first_distinct())
    if devices:
        each = pl.DataFrame({"dev": devices}).with_row_index("target")
        asked = asked.drop("dev").join(each, how="cross", maintain_order="left_right")
        unstated = ("scope", "gpu_mhz", "mem_gbs", "cpu_mhz")
        asked = asked.with_columns(pl.lit(None, RUNS[name]).alias(name) for name in unstated)
    given = {
        "gpu_mhz": targets.to_mhz,
        "mem_gbs": targets.to_mem_gbs,
        "cpu_mhz": targets.to_cpu_mhz,
        "stated_cap": math.inf if targets.to_fps_cap == 0 else targets.to_fps_cap,
        "pixel_scale": targets.pixel_scale or 1.0,
        "work_fp16": targets.work.fp16,
        **{f"work_{unit}": targets.work.factor(unit) for unit, _ in targets.work.scale},
    }
    return asked.with_columns(**{key: pl.lit(1.0 * each) for key, each in given.items() if each})


def for_each_listed(rows: pl.DataFrame, phones: DeviceList) -> pl.DataFrame:
    """`rows` are those of its distinct devices. An unknown phone gets nulls and the reason."""
    rows = rows.rename({name: f"{name}_label" for name in LIST_COLUMNS if name in rows})
    # With no known device in the list, the rows are those of the source itself.
    target = pl.col("target") if phones.devices else pl.lit(None, pl.UInt32)
    part = pl.struct("workload", "scope").rle_id()
    places = rows.select("quantity", target=target, part=part, place=pl.row_index())
    numbers = phones.table.select("target", phone=pl.row_index())
    blanks = places.filter(pl.col("quantity").is_in(_ALWAYS_GIVEN))
    blanks = blanks.unique(["part", "quantity"], keep="first")
    pairs = (
        places.join(numbers, on="target"),
        blanks.drop("target").join(numbers.filter(pl.col("target").is_null()), how="cross"),
    )
    order = pl.concat(each.select("part", "phone", "place") for each in pairs).sort(pl.all())
    table = rows.drop("target", strict=False)[order["place"]]
    phone = phones.table.select(*LIST_COLUMNS, "remark", known=pl.col("target").is_not_null())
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
