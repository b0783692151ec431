"""Headset exports from public reports, from the file to the figure."""

import pytest
from pytest import approx

from support import rows, run


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("pico.log", {}, {"time_ms": 7.16, "gpu_mhz": 441, "fps": 36}),
        ("logcat-epoch.log", {"start": 6}, {"time_ms": 4.5}),
        ("logcat-long.log", {"process": "5706", "start": 30}, {"time_ms": 6, "fps": 72}),
        ("ovr-debug-row.csv", {}, {"time_ms": 8, "fps": 72}),
        ("ovr-debug-cell.csv", {}, {"time_ms": 8, "fps": 72}),
        ("ovr-counters.csv", {}, {"vertex": 400_000 * 72, "fragment": 1.8 * 2 * 1440 * 1584 * 72}),
    ],
)
def test_the_figures(shared, name, options, expected):
    given = (word for option, value in options.items() for word in (f"--{option}", value))
    table = rows("analyze", shared / "cases/inputs" / name, *given)
    found = table[0] | {row["quantity"]: row["value"] for row in reversed(table)}
    assert {key: found[key] for key in expected} == approx(expected)


def test_a_real_clock_above_the_catalogues_is_no_contradiction(shared):
    assert not run("analyze", shared / "cases/inputs/quest3-640mhz.log", "--device", "Quest 3").err
