"""What the simulator charges for each thing that a rewrite adds, and what clpeak measured."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from numbers import Real

from framecast.models.errors import InputError

_DATA = tomllib.loads((files("framecast.models") / "data" / "rewrites.toml").read_text("utf-8"))
REWRITES: dict[str, dict[str, str]] = _DATA["rewrites"]
SVM, FINE_SVM, DEVICE_ENQUEUE, PERSISTENT, OVERLAP, ATOMICS, WORK_GROUP = REWRITES
# No trace shows which kernels these would change, so the user names them.
BY_NAME = (ATOMICS, WORK_GROUP)
# A cost as a user gives it: one value, or its low, likeliest and high values.
Given = float | Sequence[float]
GIVEN = "given"
# A quarter of an hour in microseconds. It keeps every sum finite.
_LARGEST = 1e9
PEAK_UNITS = {
    **dict.fromkeys(("fp32_gflops", "fp16_gflops"), "GFLOPS"),
    **dict.fromkeys(("mem_gbs", "write_gbs", "read_gbs", "map_gbs", "unmap_gbs"), "GB/s"),
    "launch_latency_us": "us",
}


@dataclass(frozen=True)
class Cost:
    rewrites: Sequence[str]
    unit: str
    low: float
    value: float
    high: float
    source: str
    saves: bool = False


DEFAULTS = {name: Cost(**record) for name, record in _DATA["costs"].items()}


def overridden(
    costs: Mapping[str, Cost], given: Mapping[str, Given], source: str = GIVEN
) -> dict[str, Cost]:
    costs = dict(costs)
    for typed, numbers in given.items():
        name = str(typed).strip().lower().replace("-", "_")
        if name not in costs:
            raise InputError(f"no cost is named {typed!r}. Choose from {', '.join(costs)}")
        three = tuple(numbers) if isinstance(numbers, Iterable) else (numbers,) * 3
        largest = 1 if costs[name].unit == "share" else _LARGEST
        numeric = len(three) == 3 and all(isinstance(each, Real) for each in three)
        if not numeric or not 0 <= three[0] <= three[1] <= three[2] <= largest:
            raise InputError(
                f"cost {name}: expected a number from 0 to {largest:,.0f}, "
                "or three of them in rising order"
            )
        low, value, high = map(float, three)
        costs[name] = replace(costs[name], low=low, value=value, high=high, source=source)
    return costs


def costs_for(peaks: Mapping[str, float]) -> dict[str, Cost]:
    """The defaults, overridden by what clpeak measured."""
    costs, launch = DEFAULTS, DEFAULTS["device_launch_us"]
    if host_us := peaks.get("launch_latency_us"):
        ends = min(launch.low, host_us), min(launch.value, host_us), host_us
        source = "stand-in: from a dispatch on Adreno to this device's launch (clpeak)"
        costs = overridden(costs, {"device_launch_us": ends}, source)
    if "map_gbs" in peaks and "unmap_gbs" in peaks:
        rate = 1e3 / peaks["map_gbs"] + 1e3 / peaks["unmap_gbs"]
        costs = overridden(costs, {"map_us_per_mb": (0, rate, rate)}, "clpeak, this device")
    return costs
