"""One record for each quantity that a run can have, in report order.

The rows of `analyze`, the columns of RUNS, the keys of a budget, what `diff` compares and the
manual's table all follow from these.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

HIGHER: Literal["higher"] = "higher"


@dataclass(frozen=True)
class Quantity:
    id: str
    unit: str
    # What it is called on an axis or above a column.
    label: str
    meaning: str
    better: Literal["higher", "lower"] = "lower"
    # `median`: of the samples. `rate`: a median too, and work per frame x FPS. `count`: that work
    # in a Snapshot's one frame. `whole run`: taken over every second, the frozen ones too.
    kind: Literal["median", "rate", "count", "whole run"] = "median"
    # The unit of the GPU that does this work.
    gpu_unit: str | None = None
    # The work of a frame grows as the pixel count to this power.
    pixel_power: float | None = None
    # It says how frames reached the display, so time with none logged leaves it in doubt.
    pacing: bool = False


def _rate(id_: str, label: str, meaning: str, gpu_unit: str | None, power: float) -> Quantity:
    unit = "bytes/s" if gpu_unit == "memory" else "1/s"
    return Quantity(id_, unit, label, meaning, kind="rate", gpu_unit=gpu_unit, pixel_power=power)


def _count(rate: Quantity) -> Quantity:
    return replace(
        rate,
        id=f"{rate.id}_per_frame",
        unit="bytes" if rate.gpu_unit == "memory" else "1",
        label=rate.label.removesuffix("/s"),
        meaning=f"{rate.meaning}, in a Snapshot's frame",
        kind="count",
    )


_whole = partial(Quantity, kind="whole run")
_pacing = partial(_whole, pacing=True)


# The power of memory traffic is fitted on the Mi 10 sheet.
_RATES = (
    _rate("instructions", "instructions/s", "Shader instructions", None, 1.0),
    _rate("alu", "ALU slots/s", "ALU slots; a half-precision instruction takes half", "alu", 1.0),
    _rate("efu", "EFU instructions/s", "Special-function instructions", "efu", 1.0),
    _rate("texture", "texels/s", "Texture results", "texture", 1.0),
    _rate("vertex", "vertices/s", "Vertices shaded", "geometry", 0.0),
    _rate("primitive", "polygons/s", "Polygons, before clipping", "geometry", 0.0),
    _rate("fragment", "fragments/s", "Fragments shaded", None, 1.0),
    _rate("memory_read", "read B/s", "Bytes read at the GPU's port", "memory", 0.5),
    _rate("memory_write", "write B/s", "Bytes written at the GPU's port", "memory", 0.5),
)
_ALL = (
    Quantity("fps", "1/s", "FPS", "The frame rate", HIGHER, pacing=True),
    Quantity("fps_uncapped", "1/s", "uncapped FPS", "What the GPU alone would allow", HIGHER),
    Quantity("time_ms", "ms", "GPU ms", "GPU time per frame, at the median clock"),
    Quantity("cycles_per_frame", "cycles", "cycles a frame", "GPU-busy cycles per frame"),
    Quantity("busy", "cycles/s", "busy cycles/s", "Cycles in which the GPU works"),
    *_RATES,
    Quantity("binning_ms", "ms", "binning ms", "A frame's mean time in binning"),
    Quantity("render_ms", "ms", "render ms", "A frame's mean time in rendering"),
    *(
        _pacing(f"frame_ms_p{n}", "ms", f"p{n} frame ms", f"The {n}th percentile of single frames")
        for n in (50, 90, 99)
    ),
    *map(_count, _RATES),
    _pacing("fps_mean", "1/s", "mean FPS", "Frames over time, frozen seconds included", HIGHER),
    _pacing("missed_pct", "%", "missed %", "Share of the time spent over 5% below the target"),
    _pacing("stale_pct", "%", "stale %", "Share of refreshes that repeated a frame"),
    _whole("time_ms_p95", "ms", "p95 GPU ms", "The 95th percentile of GPU time, as logged"),
    _pacing("fps_low1", "1/s", "1% low FPS", "1000 / the mean of the slowest 1%", HIGHER),
    _pacing("hitch_ms_per_s", "ms/s", "hitch ms/s", "Lateness of frames that are over 4 ms late"),
    _pacing("frame_ms_max", "ms", "longest frame ms", "The longest frame"),
    _pacing("jank", "frames", "janks", "Frames over 83.3 ms and twice the three before them"),
    _pacing("big_jank", "frames", "big janks", "Janks over 125 ms"),
    _whole("compositor_ms", "ms", "compositor ms", "Compositor and boundary, per refresh (median)"),
    _whole("cpu_ms", "ms", "CPU ms", "A frame's time on the game's busiest thread (median)"),
    _whole("cpu_load", "fraction", "busiest core", "The busiest core's load (median)"),
    _whole("power_w", "W", "power W", "The whole device's mean power"),
    _whole("energy_mj", "mJ", "mJ a frame", "The whole device's energy per frame"),
    _whole("battery_hours", "h", "battery hours", "Life on one charge, at this rate", HIGHER),
    _whole("temperature_c", "°C", "°C", "The highest temperature"),
    _whole("duration_s", "s", "seconds", "The run's length", HIGHER),
    _whole("unobserved_s", "s", "unobserved s", "Time within the run for which nothing is known"),
)
QUANTITIES = {each.id: each for each in _ALL}
UNIT_RATES = tuple(each.id for each in _RATES)
WHOLE_RUN = tuple(each.id for each in _ALL if each.kind == "whole run")
