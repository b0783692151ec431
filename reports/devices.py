"""The report of `devices`."""

from collections.abc import Iterator

import polars as pl

from framecast.api.results import Result
from framecast.models.tables import Row
from framecast.reports.columns import Table
from framecast.reports.formatting import plain
from framecast.reports.report import Headline, Paragraph, Part, Report, noted

_LISTED = {
    **{"Name": "name", "GPU": "gpu", "Speed": "speed", "MHz": "max_mhz", "GFLOPS": "gflops"},
    **{"GB/s": "mem_gbs", "Calibrated": "calibrated_fps"},
}
# What one device shows: each label, with its column and unit.
_FACTS = {
    "Matched by": ("matched_by", ""),
    "Speed": ("speed", "x an Adreno 650"),
    "Its deviation": ("speed_sd", "in logs"),
    "Its basis": ("speed_basis", ""),
    "Measured by": ("measured_by", ""),
    "CPU score": ("cpu_score", "in Geekbench 5, on one core"),
    "Once hot": ("sustained", "x its cold speed"),
    "GPU": ("gpu", ""),
    "Generation": ("generation", ""),
    "SoC": ("soc", ""),
    "Part": ("part_number", ""),
    "Clock steps": ("dvfs_mhz", "MHz"),
    "FP32 lanes": ("fp32_lanes", ""),
    "FP16 rate": ("fp16_ratio", "x FP32"),
    "Texels": ("texels_per_clk", "per clock"),
    "Pixels": ("pixels_per_clk", "per clock"),
    "Memory": ("memory_type", ""),
    "Manhattan": ("manhattan_fps", "FPS"),
    "Scored at": ("score_mhz", "MHz"),
    "Calibrated": ("calibrated_fps", "FPS in Manhattan, from your runs"),
    "Screen": ("screen", ""),
    "An app's clock": ("app_mhz", "MHz at most"),
    "Eye buffer": ("eye_buffer", ""),
    "Compositor": ("compositor_ms", "ms a refresh"),
    "Used in": ("products", ""),
    "Remarks": ("remarks", ""),
}
_HEADLINE = (("gpu", ""), ("max_mhz", "MHz"), ("gflops", "GFLOPS"), ("mem_gbs", "GB/s"))


def build(result: Result) -> Report:
    table = result.table
    if table.height == 1:
        return Report("devices", [*_one(table.row(0, named=True)), *noted(result.notes)])
    said = f"{table.height} devices. `framecast devices NAME` shows one, with its sources."
    hint = 'The Adreno 650 has a speed of 1. A glob such as "Galaxy A5*" lists phones and headsets.'
    listed = Table(table, _LISTED, brief=None)
    return Report("devices", [Headline(said), listed, *noted(result.notes, hint)])


def _one(device: Row) -> Iterator[Part]:
    def fact(column: str, unit: str) -> str:
        return f"{plain(device[column])} {unit}".rstrip()

    peaks = [fact(*each) for each in _HEADLINE if device[each[0]] not in (None, device["name"])]
    yield Headline(f"{device['name']}: {', '.join(peaks) or 'no clock or peak is known'}.")
    if device["note"]:
        yield Paragraph(f"{device['note'].rstrip('.')}.")
    facts = [(label, fact(*each)) for label, each in _FACTS.items() if device[each[0]]]
    yield Table(pl.DataFrame(facts, ["label", "fact"], orient="row"), {"": "label", " ": "fact"})
    if device["sources"]:
        yield Paragraph("Sources", strong=True)
        yield from (Paragraph(each, unbroken=True) for each in device["sources"].split(" | "))
