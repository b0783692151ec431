"""What the simulator charges for each thing that a rewrite adds, and what clpeak measured."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

from framecast.models.errors import InputError

SVM, FINE_SVM, DEVICE_ENQUEUE, PERSISTENT, OVERLAP, ATOMICS, WORK_GROUP = REWRITES = (
    "svm",
    "fine-svm",
    "device-enqueue",
    "persistent",
    "overlap",
    "atomics",
    "work-group",
)
# No trace shows which kernels these would change, so the user names them.
BY_NAME = (ATOMICS, WORK_GROUP)
# A cost as a user gives it: one value, or its low, likeliest and high values.
Given = float | Sequence[float]
GIVEN = "given"
# More of these shortens the span.
SAVINGS = ("kernel_setup_us", "host_share", "passes")
# A quarter of an hour in microseconds. It keeps every sum finite.
_LARGEST = 1e9
PEAK_UNITS = {
    "fp32_gflops": "GFLOPS",
    "fp16_gflops": "GFLOPS",
    "mem_gbs": "GB/s",
    "write_gbs": "GB/s",
    "read_gbs": "GB/s",
    "map_gbs": "GB/s",
    "unmap_gbs": "GB/s",
    "launch_latency_us": "us",
}


@dataclass(frozen=True)
class Peaks:
    """`values` holds those of `PEAK_UNITS` that were measured."""

    device: str
    values: dict[str, float]


@dataclass(frozen=True)
class Cost:
    rewrites: tuple[str, ...]  # with none, it applies to every scenario
    unit: str
    low: float
    value: float
    high: float
    source: str


# No one has published a barrier, a device-side launch, a map or a wait between queues on an
# Adreno, so the nearest thing that has been measured stands in: a dispatch in a stream. It costs
# 4 to 9 us replayed and 19 to 23 us enqueued on Adreno 619 and 620 (a8nova/adreno-llms), and
# 7.8 us on Adreno 830 (hedone21/llm_rs2).
_DISPATCH = (4.0, 7.8, 23.0, "stand-in: one dispatch on Adreno 619 to 830")
# clpeak on a Galaxy S7 maps at 1185.15 GB/s and unmaps at 641.58 GB/s.
_MAP_US_PER_MB = 1e3 / 1185.15 + 1e3 / 641.58

_SVM, _PERSISTENT, _OVERLAP, _GROUPS = (SVM,), (PERSISTENT,), (OVERLAP,), (WORK_GROUP,)
_ON_A_CPU = "not measured; the range reaches a CPU runtime's"
# The high end is a whole launch from the host: clpeak's slowest on Adreno 305 to 530.
_LAUNCH = (4, 21, 296, "stand-in: from a dispatch to a host launch on Adreno")
# Fusing kernels once lost 17% of the throughput on an Adreno 620 (a8nova/adreno-llms).
_FUSED = (1, 1, 1.2, "high end: a fused kernel on Adreno 620")

DEFAULTS = {
    "map_us": Cost(_SVM, "us", *_DISPATCH),
    "map_us_per_mb": Cost(_SVM, "us/MB", 0, _MAP_US_PER_MB, _MAP_US_PER_MB, "clpeak, Galaxy S7"),
    "svm_kernel_factor": Cost(
        (SVM, FINE_SVM), "x", 1, 1, 1, "not measured: kernels keep their speed"
    ),
    "device_launch_us": Cost((DEVICE_ENQUEUE,), "us", *_LAUNCH),
    "host_share": Cost(
        (DEVICE_ENQUEUE, PERSISTENT, WORK_GROUP), "share", 0, 0, 0, "a GPU has its own cores"
    ),
    "barrier_us": Cost(_PERSISTENT, "us", *_DISPATCH),
    "kernel_setup_us": Cost(_PERSISTENT, "us", 0, 0, 0, "not measured: none is saved"),
    "least_kernel_share": Cost(_PERSISTENT, "share", 0, 0, 0, "not measured: no floor"),
    "dequeue_us": Cost(_PERSISTENT, "us", 0, 0, 0, "not measured: taken as free"),
    "persistent_kernel_factor": Cost(_PERSISTENT, "x", *_FUSED),
    "event_us": Cost(_OVERLAP, "us", *_DISPATCH),
    "copy_wait": Cost(_OVERLAP, "share", 0, 0, 1, "no copy blocks; high end: as in the trace"),
    "kernel_wait": Cost(_OVERLAP, "share", 0, 1, 1, "as in the trace; low end: no wait at all"),
    "atomic_us": Cost((ATOMICS,), "us", *_DISPATCH),
    "resident_kernel_factor": Cost((ATOMICS,), "x", *_FUSED),
    "passes": Cost(_GROUPS, "count", 8, 10, 10, "work-groups of 256 to 1,024 items"),
    "reduce_factor": Cost(_GROUPS, "x", 0.5, 1, 1, _ON_A_CPU),
    "scan_factor": Cost(_GROUPS, "x", 1, 1, 2, _ON_A_CPU),
    "group_items": Cost(_GROUPS, "count", 0, 0, 20, _ON_A_CPU),
    "margin": Cost((), "share", 0.2, 0.2, 0.2, "chosen: widens the range by the change x this"),
    "noise": Cost((), "share", 0, 0, 0, "not measured: runs are taken to repeat"),
}


def costs_for(peaks: Peaks | None) -> dict[str, Cost]:
    """The defaults, overridden by what clpeak measured."""
    return DEFAULTS | (_measured(peaks.values) if peaks else {})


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


def _measured(peaks: Mapping[str, float]) -> dict[str, Cost]:
    costs = {}
    if latency_us := peaks.get("launch_latency_us"):
        launch = DEFAULTS["device_launch_us"]
        costs["device_launch_us"] = replace(
            launch,
            low=min(launch.low, latency_us),
            value=min(launch.value, latency_us),
            high=latency_us,
            source="stand-in: from a dispatch on Adreno to this device's launch (clpeak)",
        )
    if "map_gbs" in peaks and "unmap_gbs" in peaks:
        rate = 1e3 / peaks["map_gbs"] + 1e3 / peaks["unmap_gbs"]
        costs["map_us_per_mb"] = replace(
            DEFAULTS["map_us_per_mb"], value=rate, high=rate, source="clpeak, this device"
        )
    return costs
