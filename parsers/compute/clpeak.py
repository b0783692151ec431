"""A clpeak log: the peaks and launch latency measured on each device."""

import re

from framecast.models.compute.costs import Peaks
from framecast.parsers.compute.opencl import SPACING
from framecast.parsers.io.source import Format, Parsed, Source

# `Device:`, and from version 2 `Device 0:` or `Vulkan Device:`.
_DEVICE = re.compile(r"\s*(?:(\w+) )?Device(?: [0-9]+)?\s*:(.*)")
_BACKEND = re.compile(r"backend: (\w+)|=+ (\w+) backend")
_READING = re.compile(r"([^:(]*?)\s*(?:\(.*\))?\s*:\s*([0-9]{1,12}(?:\.[0-9]{1,12})?) ?(\S*)$")
_LATENCY = "kernel launch latency"
# A section's peak is the best of its vector widths. The clock is left out: it may read 1 MHz.
_SECTIONS = {
    "global memory bandwidth": "mem_gbs",
    "single-precision compute": "fp32_gflops",
    "half-precision compute": "fp16_gflops",
}
# `dispatch` is from queued to start, as the older single figure is. `roundtrip` is not.
_LABELS = {
    "enqueuewritebuffer": "write_gbs",
    "enqueuereadbuffer": "read_gbs",
    "enqueuemapbuffer": "map_gbs",
    "enqueueunmap": "unmap_gbs",
    _LATENCY: "launch_latency_us",
    "dispatch": "launch_latency_us",
}
# A unit follows the reading or the section's title. These give GFLOPS, GB/s and microseconds.
_SCALES = {
    **dict.fromkeys(("", "gflops", "gbps", "gb/s", "us", "µs"), 1.0),
    **dict.fromkeys(("tflops", "tb/s", "ms"), 1e3),
    **dict.fromkeys(("mflops", "mb/s", "ns"), 1e-3),
}


def read_peaks(source: Source) -> list[Peaks]:
    """Each device for which anything was measured, in the log's order but OpenCL's first."""
    devices: list[tuple[str, Peaks]] = []
    backend, section, unit = "opencl", None, ""
    for written in source.lines("replace"):
        line = re.sub(SPACING, " ", written)
        text = line.strip().lower()
        if named := _BACKEND.match(text):
            backend = named[1] or named[2]
        elif device := _DEVICE.match(line):
            devices.append(((device[1] or backend).lower(), Peaks(device[2].strip(), {})))
            section, unit = None, ""
        elif text and ":" not in text and not text.endswith("skipped"):
            section = next((to for title, to in _SECTIONS.items() if text.startswith(title)), None)
            unit = text.rpartition("(")[2].removesuffix(")") if text.endswith(")") else ""
        elif devices and (reading := _READING.match(text)):
            quantity, values = _LABELS.get(reading[1], section), devices[-1][1].values
            value = float(reading[2]) * _SCALES.get(reading[3] or unit, 0)
            if quantity and value > values.get(quantity, 0):
                values[quantity] = value
    ordered = sorted(devices, key=lambda each: each[0] != "opencl")
    if not (measured := [device for _, device in ordered if device.values]):
        raise source.error("expected clpeak's output, with a Device line and its results below it")
    return measured


def _recognises(source: Source) -> bool:
    text = source.head_text.lower()
    marks = (*_SECTIONS, _LATENCY, "transfer bandwidth")
    return any(mark in text for mark in marks) and any(map(_DEVICE.match, source.top()))


def _refuse(source: Source) -> Parsed:
    raise source.error(
        "a clpeak log holds no commands. Give it beside a trace: timeline TRACE --clpeak LOG"
    )


FORMAT = Format("clpeak log", _recognises, _refuse)
