"""Real files, against the values that were worked out for them independently."""

import polars as pl
import pytest

from reading import Read
from support import warnings_of


def median(table, metric, start_s=0, end_s=1e9):
    return table.filter(pl.col("time_s").is_between(start_s, end_s), metric=metric)[
        "value"
    ].median()


@pytest.mark.parametrize(
    ("name", "metric", "window", "value"),
    [
        ("snapdragon/mi10-msaa-1080p.csv", "fps", (10, 25), 29.89),
        ("snapdragon/mi10-msaa-1080p.csv", "clocks", (35, 50), 129.6e6),
        ("snapdragon/mi10-msaa-1080p.csv", "read_bytes", (70, 85), 950.3e6),
        ("quest/quest2-beatsaber.counters.log", "gpu_hz", (), 525e6),
        ("quest/quest2-beatsaber.counters.log", "write_bytes", (), 1.570e9),
        ("quest/quest2-moss.vrapi.log", "gpu_time_ms", (120, 540), 6.66),
        ("quest/quest2-moss.vrapi.log", "gpu_hz", (120, 540), 490e6),
        ("quest/quest3-moss.vrapi.log", "gpu_time_ms", (120, 540), 3.96),
    ],
)
def test_known_medians(shared, name, metric, window, value):
    table = Read(shared / "corpus" / name).table
    assert median(table, metric, *window) == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize(
    ("name", "metric", "count"),
    [
        ("quest/quest2-beatsaber.counters.log", "clocks", 252),
        ("quest/quest2-beatsaber-utf16.counters.log", "clocks", 251),
        ("quest/quest3-excerpt.counters.log", "clocks", 2),
        ("quest/quest2-gymclass.ovrmetrics.csv", "gpu_time_ms", 1157),
        ("snapdragon/iqoo10-sdpcli-excerpt.csv", "read_bytes", 12),
    ],
)
def test_every_sample_is_read(shared, name, metric, count):
    result = Read(shared / "corpus" / name)
    assert (len(result.table.filter(metric=metric)), warnings_of(result)) == (count, ())


def test_gfxbench_folder(shared):
    table = Read(shared / "corpus" / "gfxbench").table
    assert table[
        "workload", "device", "gpu_mhz", "width", "height", "fps", "mtexels_per_s"
    ].rows() == [
        ("gl_fill_off", "Adreno 320", 400, 1920, 1080, None, "2403"),
        ("gl_trex_off", "Adreno 320", 400, 1920, 1080, pytest.approx(12.868, abs=0.001), None),
    ]


def test_every_validation_sheet_is_read_whole(shared):
    sheets = list((shared / "validation").glob("*.csv"))
    assert sheets
    for path in sheets:
        result = Read(path)
        lines = len(path.read_bytes().splitlines())
        assert (result.table["line"].to_list(), warnings_of(result)) == ([*range(2, lines + 1)], ())
