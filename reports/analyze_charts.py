"""The charts of a run's units, for the page of `analyze`."""

from collections.abc import Sequence

import numpy as np

from framecast.models.devices.catalogue import Device
from framecast.models.findings.units import UNIT_NAMES, bottleneck, pressures
from framecast.models.findings.roofline import Roofline, roofline, roofline_needs
from framecast.models.runs import Floats, Run
from framecast.models.schemas import SUSTAINED_BANDWIDTH_SHARE
from framecast.reports.charts import (
    BLUE,
    GREY,
    INK,
    RED,
    XY,
    Bars,
    Mark,
    Series,
)
from framecast.reports.report import Chart, Heading, Paragraph, Part, Share, Table

COST = ("time_ms", "cycles_per_frame", "busy")
TRAFFIC = ("memory_read", "memory_write")
# The roofline's axes reach this factor beyond the run and the ridge.
_MARGIN = 6


def had(runs: list[Run], *choices: Sequence[str]) -> list[str]:
    """Of each choice, the first quantity that any of the runs has."""
    had = {name for run in runs for name in run.values}
    return [name for each in choices for name in [n for n in each if n in had][:1]]


def loads(run: Run) -> list[Part]:
    title = "Load for each unit"
    if not (found := pressures(run)):
        why = "No unit's load was measured. The notes below name the counters to tick."
        return [Heading(title), Paragraph(why)]
    busiest = bottleneck(run)
    marks = [
        Mark(UNIT_NAMES[unit], 100 * load, colour=RED if unit == busiest else BLUE)
        for unit, load in found.items()
    ]
    rows = [
        [UNIT_NAMES[unit], Share(load), Share(run.values[f"util_{unit}"])]
        for unit, load in found.items()
    ]
    caption = ""
    if "memory" in found:
        caption = f"Memory is taken to sustain {SUSTAINED_BANDWIDTH_SHARE:.0%} of its peak. "
    if unknown := [name for unit, name in UNIT_NAMES.items() if unit not in found]:
        caption += f"Not measured: {', '.join(unknown)}."
    plot = Bars(marks, "load while the GPU works", percent=True, end=100)
    return [Chart(title, plot, Table(["unit", "of sustained", "of peak"], rows), caption)]


def roof(run: Run, device: Device | None) -> list[Part]:
    found = roofline(run, device)
    if found is None:
        needs = "; and ".join(roofline_needs(run, device))
        return [Heading("Roofline"), Paragraph(f"A roofline needs {needs}.")]
    rows = [
        ("ALU slots/s", found.slots_per_s),
        ("Memory bytes/s", found.bytes_per_s),
        ("Slots per byte", found.slots_per_byte),
        ("Slots per byte at the ridge", found.ridge_slots_per_byte),
        ("Peak slots/s", found.peak_slots_per_s),
        ("Peak bytes/s", found.peak_bytes_per_s),
        ("Share of the roof", Share(found.slots_per_s / found.roof_slots_per_s)),
    ]
    under = "memory" if found.slots_per_byte < found.ridge_slots_per_byte else "ALU"
    caption = (
        f"The run lies under the {under} roof, at {run.clock_mhz:.0f} MHz. Sustained bandwidth is "
        f"taken as {SUSTAINED_BANDWIDTH_SHARE:.0%} of peak. Texture and geometry limits do not "
        "show in a roofline."
    )
    return [
        Chart("Roofline", _roofs(found), Table(["while the GPU works", "value"], rows), caption)
    ]


def _roofs(found: Roofline) -> XY:
    inner, outer = sorted([found.slots_per_byte, found.ridge_slots_per_byte])
    left, right, peak = inner / _MARGIN, outer * _MARGIN, found.peak_slots_per_s

    def corners(bytes_per_s: float) -> tuple[Floats, Floats]:
        return np.array([left, peak / bytes_per_s, right]), np.array(
            [left * bytes_per_s, peak, peak]
        )

    series = [
        Series("peak", *corners(found.peak_bytes_per_s), "dashed", GREY),
        Series("sustained", *corners(found.sustained_bytes_per_s), "line", INK),
        Series("this run", np.array([found.slots_per_byte]), np.array([found.slots_per_s]), "dots"),
    ]
    lowest = min(found.slots_per_s / 2, left * found.sustained_bytes_per_s)
    ranges = (left, right), (lowest, 1.6 * max(peak, found.slots_per_s))
    return XY(series, "ALU slots per byte", "ALU slots/s", log=ranges)
