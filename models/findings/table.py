"""A run as table rows: each quantity with its peak, and what limited the run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.findings.limit import bottleneck, limit
from framecast.models.findings.pacing import UNSEEN, run_budget_ms, verdict
from framecast.models.findings.stretches import FACTS, stretches
from framecast.models.measure.frame_rate import held_by_cap
from framecast.models.measure.pace import pace_of
from framecast.models.metrics import metrics
from framecast.models.quantities import QUANTITIES
from framecast.models.runs import Run, quantile
from framecast.models.schemas import (
    CONDITIONS,
    OUTCOMES,
    UNIT_RATES,
    Schema,
)

_PERCENTILES = np.linspace(0, 1, 101)
# Values that stand in every row of a run.
_BESIDE = ("target_fps", "cpu_mhz", "cpu_load", "gpu_load")
ANALYSIS: Schema = {
    **dict.fromkeys(("file", "process", "device", "scope", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("value", "peak", "utilization", "load"), pl.Float64()),
    **dict.fromkeys(("basis", "limited_by", "bottleneck", "context"), pl.String()),
    **dict.fromkeys(("gpu_mhz", "start_s", "end_s"), pl.Float64()),
    **dict.fromkeys(("samples", "dropped"), pl.Int64()),
    "throttling": pl.String(),
    **dict.fromkeys(("throttle_start_s", "throttle_cost_pct", "share_at_cap"), pl.Float64()),
    **dict.fromkeys(("clock_changes", "gaps"), pl.Int64()),
    "verdict": pl.String(),
    **dict.fromkeys(_BESIDE, pl.Float64()),
    "budget_ms": pl.Float64(),
}
STRETCHES: Schema = {
    **dict.fromkeys(("file", "process", "device"), pl.String()),
    **dict.fromkeys(("start_s", "end_s", "fps_mean", "frames_lost"), pl.Float64()),
    "cause": pl.String(),
    **dict.fromkeys(FACTS, pl.Float64()),
}


def analysis_rows(run: Run, catalogue: Catalogue) -> list[dict[str, Any]]:
    """A row for each quantity that the run has, then its workload and labels."""
    device = catalogue.find(run.device) if run.device else None
    sampled = run.timed and run.time_s.size > 0
    shared = {
        "file": run.file or None,
        "process": run.process,
        "device": run.device,
        "scope": run.scope,
        "limited_by": limit(run),
        "bottleneck": bottleneck(run),
        "context": run.context,
        "gpu_mhz": run.clock_mhz,
        "start_s": float(run.time_s[0]) if sampled else None,
        "end_s": float(run.time_s[-1]) if sampled else None,
        "samples": run.time_s.size or None,
        "dropped": run.dropped_s.size if run.time_s.size else None,
        **vars(run.health),
        "verdict": verdict(run),
        **{name: run.values.get(name) for name in _BESIDE},
        "budget_ms": run_budget_ms(run),
        **({} if run.workload is None else {"workload": run.workload}),
        **run.labels,
    }
    peaks = _peaks(run, device)
    rows = [
        {
            "quantity": quantity,
            "unit": record.unit,
            "value": run.values[quantity],
            "peak": peaks.get(quantity),
            "utilization": _utilization(run, quantity, peaks) if device else None,
            "load": _load(run, quantity),
            "basis": _basis(run, quantity),
            **shared,
        }
        for quantity, record in QUANTITIES.items()
        if quantity in run.values
    ]
    for name, value in run.counters.items():
        unit = metrics()[name].unit if name in metrics() else None
        own = {"quantity": name, "unit": unit, "value": value, "basis": run.basis[name]}
        rows.append(dict.fromkeys(("peak", "utilization", "load")) | own | shared)
    return rows


def analysis_table(runs: Iterable[Run], catalogue: Catalogue) -> pl.DataFrame:
    rows = [row for run in runs for row in analysis_rows(run, catalogue)]
    labels = {name: pl.String() for row in rows for name in row if name not in ANALYSIS}
    numbered: Schema = {"phase": pl.Int64(), "draws": pl.Int64(), "share": pl.Float64()}
    typed = {
        name: dtype
        for name, dtype in numbered.items()
        if any(isinstance(row.get(name), int | float) for row in rows)
    }
    return pl.DataFrame(rows, schema=ANALYSIS | labels | typed, strict=False)


def stretch_table(runs: Iterable[Run], top: int | None) -> pl.DataFrame:
    """Each run's worst stretches, the worst of all first."""
    rows = [
        {**({} if run.workload is None else {"workload": run.workload}), **run.labels}
        | {"file": run.file, "process": run.process, "device": run.device}
        | {name: value for name, value in vars(stretch).items() if name in STRETCHES}
        | stretch.facts
        for run in runs
        for stretch in stretches(run)[:top]
    ]
    labels = {name: pl.String() for row in rows for name in row if name not in STRETCHES}
    table = pl.DataFrame(rows, schema=STRETCHES | labels)
    return table.sort("frames_lost", descending=True, maintain_order=True)


def run_record(run: Run) -> dict[str, Any]:
    """The run's row of the RUNS table, without a line or a role."""
    values = dict(run.values)
    if (fps := values.pop("working_fps", values.pop("fps", np.nan))) > 0:
        values["fps"] = fps
    if "fps" not in values and values.get("time_ms"):
        for name in (*UNIT_RATES, "alu_full"):
            if f"{name}_per_frame" in values:
                values[name] = values[f"{name}_per_frame"] * 1000 / values["time_ms"]
            elif name in values and "gpu_share" in values:
                values[name] /= values["gpu_share"]
    record = {
        "workload": run.workload or run.app or run.file,
        "device": run.device,
        "file": run.file or None,
        "process": run.process,
        "scope": run.scope,
        **{name: values.get(name) for name in (*CONDITIONS, *OUTCOMES)},
        **_quantiles(run),
        "throttling": run.health.throttling,
        "duration_s": float(np.ptp(run.time_s)) if run.timed and run.time_s.size else None,
        "unobserved_s": values.get("unlogged_s"),
        "incomplete": "unlogged_s" in values or any(each.code in UNSEEN for each in run.notes),
    }
    return record | judged(record, infer=False)


def judged(run: dict[str, Any], infer: bool = True) -> dict[str, Any]:
    """A stand-in for `judge`, on one row of RUNS."""
    fps, cap, ranked = run["fps"], run["fps_cap"], np.array(run.get("fps_quantiles") or [])
    gpu, cpu = (
        max(filter(None, [(run.get(ms) or 0) * (fps or 0) / 1000, *map(run.get, loads)]), default=0)
        for ms, *loads in (("time_ms", "gpu_load", "system_share"), ("cpu_ms", "cpu_load"))
    )
    source = run.get("cap_source") or ("given" if cap is not None else None)
    if infer and cap is None and ranked.size and max(gpu, cpu) < 0.9:
        for rate in (30.0, 36.0, 40.0, 45.0, 50.0, 60.0, 72.0, 80.0, 90.0, 120.0, 144.0, 165.0):
            if (abs(ranked / rate - 1) <= 0.02).sum() > 10 and (ranked > 1.05 * rate).sum() <= 2:
                cap, source = rate, "inferred"
    target, capped = run["target_fps"] or cap or None, fps and held_by_cap(fps, cap or 0.0)
    limits = {"cap": capped, "gpu": gpu >= 0.9, "cpu": cpu >= 0.9, "elsewhere": gpu and fps}
    found = None
    if target and ranked.size:
        share = 0.98 if (abs(ranked / target - 1) <= 0.02).sum() > 10 else 1
        slow = (ranked < 0.95 * target).sum() > 5 or run["fps_mean"] < share * target
        found = "misses" if slow else "smooth"
    elif target and fps and (cap if capped else fps) < target:
        found = "misses"
    limit = run.get("limited_by") or next((name for name, met in limits.items() if met), None)
    return {"fps_cap": cap, "cap_source": source, "target_fps": target} | {
        "verdict": found,
        "limited_by": limit,
    }


def _quantiles(run: Run) -> dict[str, list[float]]:
    found = {}
    if "time_ms" in run.logged and run.values.get("time_ms"):
        ranked_ms = quantile(run.logged["time_ms"].value, _PERCENTILES)
        found["time_ms_quantiles"] = ranked_ms / run.values["time_ms"]
    if pace := pace_of(run.logged):
        found["fps_quantiles"] = pace.fps_quantiles(_PERCENTILES)
    return {name: each.round(5).tolist() for name, each in found.items()}


def _peaks(run: Run, device: Device | None) -> dict[str, float]:
    peaks: dict[str, float] = {}
    if device and (gbs := run.values.get("mem_gbs", device.mem_gbs)):
        peaks = dict.fromkeys(("memory_read", "memory_write"), gbs * 1e9)
    if device and (mhz := run.clock_mhz or device.max_mhz):
        per_cycle = {
            "busy": 1,
            "alu": device.fp32_lanes,
            "texture": device.texels_per_clk,
            "fragment": device.pixels_per_clk,
        }
        peaks |= {name: each * mhz * 1e6 for name, each in per_cycle.items() if each}
    return peaks


def _utilization(run: Run, quantity: str, peaks: dict[str, float]) -> float | None:
    if quantity in peaks:
        return run.values[quantity] / peaks[quantity]
    # With no published peak, the unit's own busy counter still gives its share.
    load = _load(run, quantity) if quantity in ("alu", "efu", "texture") else None
    if load is None or "gpu_share" not in run.values:
        return None
    return load * run.values["gpu_share"]


def _load(run: Run, quantity: str) -> float | None:
    return run.values.get(f"util_{QUANTITIES[quantity].gpu_unit}")


def _basis(run: Run, quantity: str) -> str | None:
    same = {"fps_uncapped": "time_ms", "cycles_per_frame": "busy"}
    return run.basis.get(same.get(quantity, quantity.removesuffix("_per_frame")))
