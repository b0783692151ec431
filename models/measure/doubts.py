"""What makes a run's figures less than they seem, and figures that do not fit together."""

import math
from collections.abc import Iterator

from framecast.models.devices.catalogue import Device
from framecast.models.measure.derive import (
    CLOCK_SLACK,
    CONTRADICTED,
    IMPOSSIBLE_HZ,
    PORT_BYTES,
    SLACK,
)
from framecast.models.measure.selection import Cut, Selection
from framecast.models.notes import Note, assumption, basis, warning
from framecast.models.tables import Row
from framecast.models.text import counted
from framecast.models.verdict import MISS, OVERLAPPING

DOUBTFUL_OPTION = "doubtful-option"
_FEW_SAMPLES = 10
# The user's figure and the file's disagree beyond this.
_TOLERANCE = 0.03
# Noise, overlapping frames and a faster bin of the chip do not pass a maximum by this factor.
_OVER = 1.25
_LOWER_BOUND = "a lower bound: the log cannot hold more than 65.5 ms"


def doubts(run: Row, selection: Selection, own: Cut) -> Iterator[Note]:
    """`run` has the medians of all its columns of samples."""

    def value(name: str) -> float:
        return float(run.get(name) or 0)

    if value("assumed_mhz") and value("busy"):
        mhz = f"{run['assumed_mhz']:g} MHz"
        yield basis("time_ms", f"an assumed clock of {mhz}")
        text = f"The capture has no clock, so the device's maximum of {mhz} is assumed."
        yield assumption("assumed-clock", f"{text} Give --gpu-mhz if you know it.")
    if run.get("way") == CONTRADICTED:
        text = (
            "the app's GPU time (App=) is far too short for a GPU that is full, so the load is used"
        )
        yield warning("time-contradicts-load", text)
    elif "gpu_time_ms" in own.streams and value("gpu_share") > OVERLAPPING:
        yield basis("time_ms", "an upper bound: it is longer than a frame, so frames overlap")
    if (saturated := value("saturated_pct")) >= 100 * MISS:
        yield from (
            basis(name, _LOWER_BOUND) for name in ("time_ms", "time_ms_p95")[saturated < 50 :]
        )
        yield warning(
            "saturated", f"in {saturated:.0f}% of the samples the GPU time is {_LOWER_BOUND}"
        )
    if value("unobserved_s") > MISS * value("duration_s"):
        text = (
            f"no frames are logged for {run['unobserved_s']:.1f} of its {run['duration_s']:.0f} s"
        )
        yield warning("unobserved", f"{text}: the app was away or frozen, or data was lost")
    is_mean_frame = value("samples") == 1 and {"surface_ms", "gpu_time_ms"} <= own.streams.keys()
    if max(value("samples"), value("frames")) < _FEW_SAMPLES and not is_mean_frame:
        text = f"only {counted(run['samples'], 'sample')}: capture {_FEW_SAMPLES} or more"
        yield warning("few-samples", f"{text} for a median to trust")
    if "fps" in own.zero and not value("fps"):
        text = "its FPS is 0 throughout: either it was not collected, or the app never drew a frame"
        yield warning("no-frames", text)
    if value("fps") and value("busy") and run.get("cycles_per_frame") is None:
        text = (
            "its FPS and its cycles were never sampled together, so GPU time per frame is unknown"
        )
        yield warning("never-together", f"{text}. Give --fps if the frame rate held")

    typed, device = selection.conditions, selection.device
    for given, name, unit in (
        (typed.fps, "shown_fps", "FPS"),
        (typed.gpu_mhz, "logged_mhz", "MHz"),
    ):
        if given and run.get(name) is not None and abs(run[name] / given - 1) > _TOLERANCE:
            text = f"using the given {given:g} {unit}, but the file logs {run[name]:.0f}"
            yield warning("given-figure", text)
    if typed.gpu_mhz and typed.gpu_mhz * 1e6 > IMPOSSIBLE_HZ:
        text = f"no mobile GPU runs at the given {typed.gpu_mhz:g} MHz. Check the unit"
        yield warning(DOUBTFUL_OPTION, text)
    elif typed.gpu_mhz and device and typed.gpu_mhz > (device.max_mhz or math.inf) * _OVER:
        text = f"the given {typed.gpu_mhz:g} MHz is far above the {device.name}'s maximum of"
        yield warning(DOUBTFUL_OPTION, f"{text} {device.max_mhz:g}. Check it and the device's name")
    if (typed.gpu_mhz or typed.fps) and value("gpu_share") > _OVER:
        text = f"the GPU would be busy {run['gpu_share']:.0%} of the time"
        yield warning(DOUBTFUL_OPTION, f"{text}. Check the given clock and frame rate")
    for shown in _contradictions(run, device) if device else ():
        text = f"the counters contradict {device and device.name}: they show {shown}"
        yield warning(DOUBTFUL_OPTION, f"{text}. Check the device's name")


def _contradictions(run: Row, device: Device) -> Iterator[str]:
    """What the counters show that `device` cannot do."""
    clocks_mhz = [run.get("logged_mhz") or 0, (run.get("clocks") or 0) / 1e6]
    if device.max_mhz and max(clocks_mhz) > (device.boost_mhz or device.max_mhz) * CLOCK_SLACK:
        yield f"a clock of {max(clocks_mhz):.0f} MHz, above its {device.max_mhz:g} MHz maximum"
    gbs = sum(run.get(name) or 0 for name in ("memory_read", "memory_write")) / 1e9
    if device.mem_gbs and gbs > device.mem_gbs * SLACK:
        yield f"{gbs:.1f} GB/s of traffic, above its {device.mem_gbs:g} GB/s"
    if lanes := device.fp32_lanes:
        ceiling_hz = min(filter(None, clocks_mhz), default=math.inf) * 1e6 * SLACK
        least = (run.get("lane_cycles") or run.get("alu") or 0) / ceiling_hz
        if not lanes / SLACK <= (run.get("implied_lanes") or lanes) <= lanes * SLACK:
            port = f"if its memory port is {PORT_BYTES} bytes wide"
            yield f"{run['implied_lanes']:.0f} FP32 lanes ({port}), where it has {lanes:g}"
        elif least > lanes:
            yield f"at least {least:.0f} FP32 lanes, where it has {lanes:g}"
