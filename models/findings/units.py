"""What a run's counters say of the GPU's units: the busiest, and its place under the roofline."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.schemas import LOADS, SUSTAINED_BANDWIDTH_SHARE, UNITS
from framecast.models.tables import Row, clock_mhz

UNIT_NAMES = {unit: unit.upper() if unit in ("alu", "efu") else unit for unit in UNITS}
# Below this load, a unit is only the busiest of those measured, not what frames wait for.
LIMITING_LOAD = 0.5
_SUSTAINED = np.array([SUSTAINED_BANDWIDTH_SHARE if unit == "memory" else 1 for unit in UNITS])


def pressures(run: Row) -> dict[str, float]:
    """Each measured unit's load against what it can sustain, the highest first."""
    loads = zip(UNITS, map(run.get, LOADS), _SUSTAINED.tolist(), strict=True)
    found = {unit: min(load / most, 1) for unit, load, most in loads if load is not None}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def bottleneck(runs: pl.DataFrame) -> pl.Series:
    """The unit with the highest load, unless one that was not measured may well be higher."""
    loads = np.nan_to_num(np.minimum(runs[list(LOADS)].to_numpy() / _SUSTAINED, 1), nan=-1)
    has_main = (loads[:, [UNITS.index("alu"), UNITS.index("texture")]] >= 0).all(axis=1)
    is_sure = has_main | (loads.max(axis=1) >= LIMITING_LOAD)
    return pl.Series([*UNITS, None])[np.where(is_sure, loads.argmax(axis=1), len(UNITS))]


@dataclass(frozen=True)
class Roofline:
    """Rates are per second of GPU time, so that a cap does not pass for poor use of the GPU.

    The work is ALU slots, as counted: the counters do not say how many FLOPs a slot held.
    """

    slots_per_s: float
    bytes_per_s: float
    peak_slots_per_s: float
    peak_bytes_per_s: float

    @property
    def slots_per_byte(self) -> float:
        return self.slots_per_s / self.bytes_per_s

    @property
    def sustained_bytes_per_s(self) -> float:
        return SUSTAINED_BANDWIDTH_SHARE * self.peak_bytes_per_s

    @property
    def ridge_slots_per_byte(self) -> float:
        """Left of this, sustained bandwidth is the roof; right of it, the ALUs are."""
        return self.peak_slots_per_s / self.sustained_bytes_per_s

    @property
    def roof_slots_per_s(self) -> float:
        return min(self.peak_slots_per_s, self.slots_per_byte * self.sustained_bytes_per_s)


def roofline(run: Row, device: Device | None) -> Roofline | None:
    """None without ALU work, reads and writes, or without the device's peaks."""

    def while_working(name: str) -> float:
        if run[f"{name}_per_frame"] and run["time_ms"]:
            return float(run[f"{name}_per_frame"] * 1000 / run["time_ms"])
        return (run[name] or 0) / run["gpu_share"] if run["gpu_share"] else 0

    alu, read, written = map(while_working, ("alu", "memory_read", "memory_write"))
    mem_gbs, mhz = run["mem_gbs"] or (device and device.mem_gbs), clock_mhz(run)
    if not (device and device.fp32_lanes and mem_gbs and mhz and alu and read and written):
        return None
    return Roofline(alu, read + written, device.fp32_lanes * mhz * 1e6, mem_gbs * 1e9)
