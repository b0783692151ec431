"""Runs as the rows of `analyze`: each quantity with its peak, and what limited the run."""

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.units import bottleneck
from framecast.models.metrics import metrics
from framecast.models.quantities import QUANTITIES
from framecast.models.schemas import LOADS, MEASURED, Schema, conform
from framecast.models.tables import BASIS, Tables
from framecast.models.verdict import STRETCHES, stretches

_OF_THE_RUN = (
    *("gpu_mhz", "start_s", "end_s", "samples", "dropped", "throttling", "throttle_start_s"),
    *("throttle_cost_pct", "share_at_cap", "clock_changes", "gaps", "verdict", "target_fps"),
    *("cpu_mhz", "cpu_load", "gpu_load", "budget_ms", "fps_cap", "cap_source", "scene"),
)
ANALYSIS: Schema = {
    **dict.fromkeys(("file", "process", "device", "scope", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("value", "peak", "utilization", "load"), pl.Float64()),
    **dict.fromkeys(("basis", "limited_by", "bottleneck", "context"), pl.String()),
    **{name: MEASURED[name] for name in _OF_THE_RUN},
}
STRETCH_ROWS: Schema = dict.fromkeys(("file", "process", "device"), pl.String()) | STRETCHES
# What names a slice of each kind.
SLICE_NAMES = {"draw": ("draw", "name", "pass"), "pass": ("pass", "draws"), "surface": ("surface",)}
_PER_CYCLE = {"alu": "fp32_lanes", "texture": "texels_per_clk", "fragment": "pixels_per_clk"}
_SAME_BASIS = {"fps_uncapped": "time_ms", "cycles_per_frame": "busy"}
_QUANTITY = pl.col("quantity")


def analysis_table(tables: Tables, catalogue: Catalogue, *more: str) -> pl.DataFrame:
    """A row for each quantity that a run has; `more` columns, its workload and its labels follow.

    A run with no rate or GPU time has a row for each of its counters.
    """
    runs = tables.runs.with_row_index("row")
    counters = [n for n in tables.labels if n in metrics() and runs[n].dtype.is_numeric()]
    had = [name for name in (*QUANTITIES, *counters) if runs[name].count()]
    rows = runs.unpivot(had or "fps", index="row", variable_name="quantity").drop_nulls("value")
    is_bare = pl.all_horizontal(pl.col("fps", "time_ms", "busy", "cycles_per_frame").is_null())
    own = runs.filter(is_bare)["run", "row"].join(tables.counters, "run", maintain_order="right")
    rows = pl.concat([rows, own.select("row", quantity="metric", value="value")])
    rows = rows.sort("row", maintain_order=True)

    found = {name: catalogue.find(name) for name in runs["device"].drop_nulls().unique()}

    def specified(field: str) -> pl.Expr:
        values = {name: getattr(device, field) for name, device in found.items() if device}
        return pl.col("device").replace_strict(values, default=None, return_dtype=pl.Float64)

    mhz = pl.coalesce("gpu_mhz", "assumed_mhz")
    is_known = pl.col("device").is_in([name for name, device in found.items() if device])
    peak_hz = pl.when(is_known).then(mhz.fill_null(specified("max_mhz")) * 1e6)
    bandwidth = pl.when(is_known).then(pl.col("mem_gbs").fill_null(specified("mem_gbs")) * 1e9)
    peaks = {name: peak_hz * specified(field) for name, field in _PER_CYCLE.items() if name in had}
    peaks |= {"busy": peak_hz, "memory_read": bandwidth, "memory_write": bandwidth}
    loads = {
        name: pl.col(f"util_{QUANTITIES[name].gpu_unit}")
        for name in had
        if name in QUANTITIES and QUANTITIES[name].gpu_unit
    }
    labels = ["workload"] if runs["workload"].count() else []
    labels += [name for name in tables.labels if name not in counters]
    shared = runs.select(
        *dict.fromkeys(
            name for name in (*ANALYSIS, "run", *more, *labels, *LOADS) if name in runs.columns
        ),
        *(peak.alias(f"peak {name}") for name, peak in peaks.items()),
        **{"is known": is_known, "gpu share": pl.col("gpu_share"), "clock mhz": mhz},
    ).with_columns(
        pl.when(runs["timed"]).then(pl.col("start_s", "end_s")),
        gpu_mhz="clock mhz",
        bottleneck=bottleneck(runs),
        throttling=pl.col("throttling").fill_null("unknown"),
    )

    def by_quantity(choices: dict[str, pl.Expr]) -> pl.Expr:
        each = (pl.when(name == _QUANTITY).then(value) for name, value in choices.items())
        return pl.coalesce(*each, pl.lit(None, pl.Float64))

    units = {name: each.unit for name, each in (metrics() | QUANTITIES).items()}
    # With no published peak, the unit's own busy counter still gives its share.
    by_load = pl.when(_QUANTITY.is_in(["alu", "efu", "texture"]), pl.col("is known"))
    bases = tables.notes.filter(level=BASIS).unique(["run", "code"], keep="last")
    return (
        shared[rows["row"]]
        .hstack(rows["quantity", "value"])
        .lazy()
        .with_columns(
            unit=_QUANTITY.replace_strict(units, default=None, return_dtype=pl.String),
            peak=by_quantity({name: pl.col(f"peak {name}") for name in peaks}),
            load=by_quantity(loads),
            **{"basis of": _QUANTITY.replace(_SAME_BASIS).str.strip_suffix("_per_frame")},
        )
        .with_columns(
            utilization=(pl.col("value") / pl.col("peak")).fill_null(
                by_load.then(pl.col("load") * pl.col("gpu share"))
            )
        )
        .join(
            bases.lazy().select("run", basis="text", **{"basis of": "code"}),
            ["run", "basis of"],
            "left",
            maintain_order="left",
        )
        .select(*dict.fromkeys([*ANALYSIS, *more, *labels]))
        .collect(engine="in-memory")
    )


def slice_runs(tables: Tables, kind: str, top: int | None) -> pl.DataFrame:
    """Each run's costliest slices of a kind, as runs of their own with their names as labels."""
    slices = tables.slices.filter(kind=kind)
    if slices.is_empty():
        return tables.runs.clear()
    slices = slices.sort("run", -pl.col("share"), maintain_order=True)
    slices = slices.filter(pl.int_range(pl.len()).over("run") < (top or slices.height))
    names = [*SLICE_NAMES[kind], "share"]
    whose = ("file", "process", "context", "workload", "device", "scope", "scene")
    labels = [
        pl.col(name).alias(f"{name}_label" if name in names else name) for name in tables.labels
    ]
    # A draw's averages and percentages follow as they were exported.
    averages = [name for name, metric in metrics().items() if not metric.unit.endswith("/s")]
    own = slices[[name for name in slices.columns if name in (*MEASURED, *names, *averages)]]
    return conform(
        tables.runs.select("run", *whose, "gpu_mhz", "assumed_mhz", *labels).join(
            own, "run", maintain_order="right"
        ),
        MEASURED,
    )


def stretch_table(tables: Tables, top: int | None) -> pl.DataFrame:
    """Each run's worst stretches, the worst of all first."""
    found = stretches(tables)
    found = found.filter(pl.int_range(pl.len()).over("run") < (top or found.height))
    labels = [name for name in ("workload", "scene") if tables.runs[name].count()] + tables.labels
    whose = tables.runs["run", "file", "process", "device", *labels]
    return found.join(whose, "run", maintain_order="left")[[*STRETCH_ROWS, *labels]]
