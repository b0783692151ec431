"""The tables that pass between the layers."""

import polars as pl

from framecast.models.quantities import QUANTITIES, WHOLE_RUN
from framecast.models.quantities import UNIT_RATES as UNIT_RATES

Schema = dict[str, pl.DataType]

APP, SYSTEM = "app", "system"

# The quantities that are predicted, in report order.
QUANTITY_UNITS = {
    name: QUANTITIES[name].unit
    for name in ("fps", "fps_uncapped", "time_ms", "cycles_per_frame", "busy", *UNIT_RATES)
}
# The units that can limit a frame. `util_<unit>` is the share of its peak during GPU time.
UNITS = ("alu", "efu", "texture", "geometry", "memory")
LOADS = tuple(f"util_{unit}" for unit in UNITS)
# Published Adreno measurements sustain 68 to 88% of peak memory bandwidth.
SUSTAINED_BANDWIDTH_SHARE = 0.78

# One reading of one metric. `metric` is an id of the metric catalogue, in that record's unit, or
# the export's own name where the catalogue has none. `time_s` counts from the file's first
# sample. It is null where the export has no time axis; then the n-th rows of all metrics belong
# together, and a missing reading is a row with a null value.
SAMPLES: Schema = {
    "process": pl.Categorical(),
    "context": pl.Categorical(),
    "scope": pl.Categorical(),
    "metric": pl.Categorical(),
    "time_s": pl.Float64(),
    "value": pl.Float64(),
}
# A Trace's samples also hold its blocks: `value` is the length in ms, `label` names the surface.
TRACE_SAMPLES: Schema = SAMPLES | {"label": pl.String()}

# One draw call of a Snapshot. Each counter follows as a Float64 column named by its metric id;
# the id of a per-second metric holds the draw's count.
DRAWS: Schema = {"draw": pl.String(), "name": pl.String(), "pass": pl.String()}

# What a run was given. A checked run shows the model these and nothing else.
CONDITIONS = ("gpu_mhz", "mem_gbs", "width", "height", "fps_cap", "cpu_mhz")
# The share of the time that the busiest core works, and the GPU, for anyone.
DEVICE_LOADS = ("cpu_load", "gpu_load")

_WHICH_RUN: Schema = {
    "line": pl.Int64(),
    "workload": pl.String(),
    "device": pl.String(),
    "role": pl.String(),
    "file": pl.String(),
    "process": pl.String(),
}

# One row of a run sheet, as typed. Any other column follows as a String label.
SHEET: Schema = {
    **_WHICH_RUN,
    **dict.fromkeys(("start_s", "end_s", "period_s"), pl.Float64()),
    **dict.fromkeys((*CONDITIONS, "fps", "time_ms", *LOADS, *DEVICE_LOADS), pl.Float64()),
}

# What a run measured. `alu_full` is the part of `alu` that runs at full precision, and
# `system_share` the share of the time that the GPU works for anyone, a compositor included.
OUTCOMES = (
    *("fps", "time_ms", "cycles_per_frame", "busy", *UNIT_RATES, "alu_full", *LOADS),
    *("system_share", "gpu_load", *WHOLE_RUN),
    # GPU time for each refresh that is not the app's, and the refreshes a second.
    *("overhead_ms", "refresh_hz"),
    # What `missed_pct` is against, and the share of samples whose GPU time is only a lower bound.
    *("target_fps", "saturated_pct"),
    *("render_scale", "foveation"),
    # The time with no frame rate logged, where there is enough of it to warn of.
    "unlogged_s",
)

# One run, with its capture reduced to medians. Null is unknown: a null `gpu_mhz` means that
# nobody stated the clock (a `time_ms` beside `cycles_per_frame` then rests on the device's
# maximum), and a null `scope` that the values were typed in. Labels follow as String columns.
RUNS: Schema = {
    **_WHICH_RUN,
    "scope": pl.String(),
    **dict.fromkeys((*CONDITIONS, *OUTCOMES), pl.Float64()),
    # The percentiles 0 to 100 of the samples' GPU time as logged, over the run's `time_ms`.
    "time_ms_quantiles": pl.List(pl.Float64()),
    # The same percentiles of the frame rate over the run's time, a frozen second being 0.
    "fps_quantiles": pl.List(pl.Float64()),
    **dict.fromkeys(("verdict", "cap_source", "limited_by", "throttling", "scene"), pl.String()),
    **dict.fromkeys(("cpu_ms", "duration_s", "unobserved_s"), pl.Float64()),
    "incomplete": pl.Boolean(),
}


def conform(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """`table` with the schema's columns first, null where it lacks one; its others follow."""
    declared = [
        (pl.col(name) if name in table.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    ]
    others = [name for name in table.columns if name not in schema]
    return table.with_columns(declared)[[*schema, *others]]
