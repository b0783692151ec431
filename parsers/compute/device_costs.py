"""What was measured on one device: clpeak's log, and the file of `record/opencl_costs.py`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from framecast.models.compute.costs import Cost, overridden
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.records import Text, check_version, convert
from framecast.models.text import as_text
from framecast.models.units import COST_US
from framecast.parsers.compute.opencl import SPACING
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.toml import read_toml

VERSION = 1
_Given = Annotated[
    float | tuple[float, float, float],
    Meta(description="a number, or [low, likeliest, high], without quotes or a unit"),
]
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


class _File(Struct):
    version: int
    costs: dict[str, _Given]
    device: Text | None = None


def read_costs(path: Path | str, costs: Mapping[str, Cost], notes: list[Note]) -> dict[str, Cost]:
    """`costs`, with those of the file in place of their namesakes. Warnings go to `notes`."""
    document = read_toml(path)
    check_version(document, VERSION, str(path), "costs")
    if misplaced := [key for key in document if key.casefold() in costs]:
        raise InputError(f"{path}: {misplaced[0]} belongs below a [costs] line")
    file = convert(document, _File, str(path))
    try:
        read = overridden(costs, file.costs, file.device or as_text(Path(path).name))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name, cost in read.items():
        unusual = cost.value and not COST_US.least <= cost.value <= COST_US.most
        if cost is not costs[name] and cost.unit == "us" and unusual:
            text = f"{name} = {cost.value:g} is unlike any device's. Is it in microseconds?"
            notes.append(warning("unusual-cost", text).about(path))
    return read


def read_peaks(source: Source) -> list[tuple[str, dict[str, float]]]:
    """Each device that has any of `PEAK_UNITS` measured, in the log's order but OpenCL's first."""
    devices: list[tuple[str, str, dict[str, float]]] = []
    backend, section, unit = "opencl", None, ""
    for written in source.lines("replace"):
        line = re.sub(SPACING, " ", written)
        text = line.strip().lower()
        if named := _BACKEND.match(text):
            backend = named[1] or named[2]
        elif device := _DEVICE.match(line):
            devices.append(((device[1] or backend).lower(), device[2].strip(), {}))
            section, unit = None, ""
        elif text and ":" not in text and not text.endswith("skipped"):
            section = next((to for title, to in _SECTIONS.items() if text.startswith(title)), None)
            unit = text.rpartition("(")[2].removesuffix(")") if text.endswith(")") else ""
        elif devices and (reading := _READING.match(text)):
            quantity, values = _LABELS.get(reading[1], section), devices[-1][2]
            value = float(reading[2]) * _SCALES.get(reading[3] or unit, 0)
            if quantity and value > values.get(quantity, 0):
                values[quantity] = value
    ordered = sorted(devices, key=lambda each: each[0] != "opencl")
    if not (measured := [(name, peaks) for _, name, peaks in ordered if peaks]):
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


CLPEAK = Format("clpeak log", _recognises, _refuse)
