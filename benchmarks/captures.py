"""Writes synthetic captures in Snapdragon Profiler's Realtime format.

They have the shape of real exports: a block of rows for each metric, no timestamp shared between
two metrics, about four samples a second with a few missed, values with 15 digits, and CR LF
line ends.
"""

from pathlib import Path

import numpy as np
import polars as pl

DEVICE = "Snapdragon 865"
DEVICES = (DEVICE, "Snapdragon 888", "Galaxy S23", "Quest 2")
# Each metric's level. Together they give every unit's rate and load.
LEVELS = {
    "% Shader ALU Capacity Utilized": 30.0,
    "% Shaders Busy": 80.0,
    "% Texture Pipes Busy": 40.0,
    "Clocks / Second": 4e8,
    "FPS": 50.0,
    "Fragment ALU Instructions / Sec (Full)": 3.7e10,
    "Fragment ALU Instructions / Sec (Half)": 2e10,
    "Fragment EFU Instructions / Second": 2e9,
    "Fragments Shaded / Second": 6e8,
    "Pre-clipped Polygons/Second": 2e7,
    "Read Total (Bytes/sec)": 4e9,
    "Textures / Fragment": 3.0,
    "Vertex Instructions / Second": 2e9,
    "Vertices Shaded / Second": 3e7,
    "Write Total (Bytes/sec)": 1.5e9,
}
_PERIOD_US, _NOISE, _MISSED = 252_000, 0.02, 0.01
_EPOCH_US = 1_627_474_368_810_531
# Of a row without its timestamp, on average.
_ROW_BYTES = 94


def write_capture(path: Path, size_bytes: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    rows = size_bytes // len(LEVELS)
    count = rows // (_ROW_BYTES + len(str(rows // 100 * _PERIOD_US)))
    with path.open("wb") as stream:
        for index, (metric, level) in enumerate(LEVELS.items()):
            steps = np.flatnonzero(random.random(count) > _MISSED)
            time_us = 4_000_000 + steps * _PERIOD_US + random.integers(0, 9000, steps.size)
            block = pl.select(
                Process=pl.lit("com.example.synthetic"),
                Metric=pl.lit(f"{metric}[3421625136]"),
                Timestamp=time_us,
                TimestampRaw=time_us + _EPOCH_US,
                Value=pl.Series(level * random.normal(1, _NOISE, steps.size)).round_sig_figs(15),
            )
            block.write_csv(stream, include_header=index == 0, line_terminator="\r\n")


def write_sheet(path: Path, workloads: int) -> None:
    time_ms = np.random.default_rng(0).uniform(5, 30, workloads).round(2)
    names = [f"scene {n}" for n in range(workloads)]
    pl.DataFrame({"workload": names, "device": DEVICE, "time_ms": time_ms}).write_csv(path)
