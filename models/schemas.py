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
# The figures that a sheet may type in.
TYPED = (*CONDITIONS, "fps", "time_ms", *LOADS, *DEVICE_LOADS, "cpu_ms", "target_fps")


def _of(dtype: pl.DataType, *names: str) -> Schema:
    return dict.fromkeys(names, dtype)


_TEXT, _NUMBER, _COUNT, _FLAG = pl.String(), pl.Float64(), pl.Int64(), pl.Boolean()
_WHICH_RUN = _of(_COUNT, "line") | _of(_TEXT, "workload", "device", "role", "file", "process")

# One row of a run sheet, as typed. Any other column follows as a String label.
SHEET: Schema = {
    **_WHICH_RUN,
    **_of(_NUMBER, "start_s", "end_s", "period_s", *TYPED),
    **_of(_TEXT, "limited_by", "scene"),
}

# What a run measured. `alu_full` is the part of `alu` that runs at full precision, and
# `system_share` the share of the time that the GPU works for anyone, a compositor included.
OUTCOMES = (
    *("fps", "time_ms", "cycles_per_frame", "busy", *UNIT_RATES, "alu_full", *LOADS),
    *("system_share", "gpu_load", *WHOLE_RUN),
    # GPU time for each refresh that is not the app's, and the refreshes a second.
    *("overhead_ms", "refresh_hz"),
    # What the run is judged against, and the share of samples whose GPU time is a lower bound.
    *("target_fps", "saturated_pct"),
    *("render_scale", "foveation"),
)

# What a prediction may learn from a run. Null is unknown: a null `gpu_mhz` means that nobody
# stated the clock (a `time_ms` beside `cycles_per_frame` then rests on the device's maximum), and
# a null `scope` that the values were typed in. Labels follow as String columns.
RUNS: Schema = {
    **_WHICH_RUN,
    **_of(_TEXT, "scope", "scene"),
    **_of(_NUMBER, *CONDITIONS, *OUTCOMES),
    # The percentiles 0 to 100 of the samples' GPU time as logged, over the run's `time_ms`.
    "time_ms_quantiles": pl.List(_NUMBER),
    # The same percentiles of the frame rate over the run's time, a frozen second being 0.
    "fps_quantiles": pl.List(_NUMBER),
    # The 95th percentile of the CPU's time, or else of its load, over the median.
    "cpu_tail": _NUMBER,
    **_of(_TEXT, "verdict", "cap_source", "target_source", "limited_by", "throttling"),
    # It ended early, or over 5% of it is unobserved.
    "incomplete": _FLAG,
}

# All that is known of a run: one window of one process's capture, or one typed row.
MEASURED: Schema = {
    # A `capture` is a file, the files of one recording, or a sheet's row. The `parent` of a scene
    # or a phase is the whole run. Of a capture's processes, one is `main` in each take.
    **_of(_COUNT, "run", "capture", "parent", "phase"),
    **RUNS,
    **_of(_FLAG, "main", "timed", "ended_early"),
    # `thread` is the busiest one, and `given_limit` what the user says limited the run.
    **_of(_TEXT, "app", "context", "format", "thread", "given_limit"),
    # The time that a run must reach, where a window was chosen.
    "due_s": _NUMBER,
    # The metrics that the capture holds.
    "metrics": pl.List(_TEXT),
    **_of(_COUNT, "samples", "dropped", "frames", "gaps", "clock_changes"),
    **_of(_NUMBER, "start_s", "end_s", "throttle_start_s", "throttle_cost_pct", "share_at_cap"),
    # `working_fps` goes with the unit rates, where frozen or stalled samples bring `fps` below
    # it. `gpu_share` is the share of the time that the GPU works for this process.
    **_of(_NUMBER, *QUANTITIES, "alu_full_per_frame", "assumed_mhz", "working_fps", "gpu_share"),
    # The clock before it fell; when the capture says it began, and when its file was written.
    **_of(_NUMBER, "cool_mhz", "captured_s", "modified_s"),
    # The longest dip, the time below half the target, and the budget's share left at p95.
    **_of(_NUMBER, "dip_s", "halved_s", "budget_ms", "headroom"),
}

# A run's frame rate over all of its observed time, and what may explain it. Each row stands for
# the `span_s` before its time. `hot` says whether heat shows.
SECONDS: Schema = {
    "run": _COUNT,
    **_of(_NUMBER, "time_s", "span_s", "fps", "fps_cap", "refresh_hz", "stale_frames"),
    **_of(_NUMBER, "time_ms", "gpu_load", "cpu_ms", "cpu_load"),
    "hot": _FLAG,
}
# A frame covers the `frame_ms` before its time.
FRAMES: Schema = {"run": _COUNT, "time_s": _NUMBER, "frame_ms": _NUMBER}
# The median of each of a run's GPU counters, by metric id.
COUNTERS: Schema = {"run": _COUNT, "metric": _TEXT, "value": _NUMBER}
# With the level `basis`, the text says how the quantity in `code` was found.
NOTES: Schema = {"run": _COUNT} | _of(_TEXT, "code", "level", "text")


def conform(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """`table` with the schema's columns first, null where it lacks one; its others follow."""
    had = {column.name: column for column in table}
    absent = {dtype for name, dtype in schema.items() if name not in had}
    nulls = {dtype: pl.Series(dtype=dtype).clear(table.height) for dtype in absent}
    declared = [
        had.pop(name).cast(dtype) if name in had else nulls[dtype].alias(name)
        for name, dtype in schema.items()
    ]
    return pl.DataFrame([*declared, *had.values()])
