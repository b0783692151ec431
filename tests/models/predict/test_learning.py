"""Several known runs, on synthetic workloads whose true times are known."""

import numpy as np
import pytest
from models.predict.helpers import PHONE, one, predicted, value, width, write
from pytest import approx

from framecast.api.devices import load_catalogue

TARGET = "Snapdragon 8 Gen 2"


def true_ms(gpu_mhz, mem_gbs):
    return 1 + ((5 * 587 / gpu_mhz) ** 3 + (6 * 44 / mem_gbs) ** 3) ** (1 / 3)


def sweep(*conditions):
    return [{"gpu_mhz": f, "mem_gbs": b, "time_ms": true_ms(f, b)} for f, b in conditions]


def test_three_runs_teach_the_response_to_clock_and_bandwidth():
    known = sweep((587.0, 44.0), (200.0, 44.0), (587.0, 15.0))
    alone, together = (predicted(*runs, to_mhz=350, to_mem_gbs=25) for runs in (known[:1], known))
    assert value(together) == approx(true_ms(350, 25), rel=0.05)
    assert one(together)["low"] < true_ms(350, 25) < one(together)["high"]
    assert width(together) < width(alone)


@pytest.mark.parametrize("loads", [{}, {"util_alu": 0.9}])
def test_runs_teach_a_fixed_cost(loads):
    known = [{"gpu_mhz": f, "time_ms": 4 + 3000 / f} for f in (587.0, 400.0, 250.0, 150.0)]
    known[0] |= loads
    assert value(predicted(*known, to_mhz=200)) == approx(19, rel=0.04)


def test_runs_teach_the_response_to_pixels():
    known = [
        {
            "width": 1000.0 * x,
            "height": 1000.0,
            "time_ms": 5 + 5.0 * x,
            "fps": 30.0,
            "fps_cap": 30.0,
        }
        | {"memory_read": 1e9 * x**0.9}
        for x in (1, 2, 4)
    ]
    table = predicted(*known, pixel_scale=3)
    assert value(table) == approx(20, rel=0.03)
    assert value(table, "memory_read") == approx(1e9 * 3**0.9, rel=0.04)


def slow_on_target(*workloads):
    """Each takes 1.5 times as long on the target as its specifications say."""
    usual = value(predicted({"time_ms": 10.0}, to=(TARGET,)))
    pair = ({"time_ms": 10.0}, {"time_ms": 1.5 * usual, "device": TARGET})
    return usual, [run | {"workload": name} for name in workloads for run in pair]


def test_other_workloads_teach_a_devices_efficiency():
    usual, others = slow_on_target(*"abcdef")
    alone = predicted({"time_ms": 10.0}, to=(TARGET,))
    taught = predicted({"time_ms": 10.0}, *others, to=(TARGET,))
    assert 1.35 < value(taught, workload="game") / usual < 1.5
    assert width(taught, workload="game") < width(alone)


def test_one_manhattan_result_teaches_a_catalogued_device():
    usual, _ = slow_on_target()
    result = {"workload": "1080p Manhattan Offscreen", "device": TARGET, "fps": 233.349 / 1.5}
    taught = predicted({"time_ms": 10.0}, result, to=(TARGET,))
    assert 1.15 < value(taught, workload="game") / usual < 1.5


def test_one_manhattan_result_places_an_unknown_device():
    result = {"workload": "gl_manhattan_off", "device": "Mali-X", "fps": 122.225 / 2}
    table = predicted({"time_ms": 10.0}, result, to=("mali x",))
    assert value(table, workload="game") == approx(20, rel=0.1)


def test_a_shared_workload_links_two_unknown_devices():
    bench = [{"workload": "bench", "device": d, "fps": f} for d, f in (("A", 30.0), ("B", 90.0))]
    lone = {"workload": "other", "device": "C", "fps": 10.0}
    table = predicted({"device": "A", "time_ms": 12.0}, *bench, lone, to=("B", "C", PHONE))
    assert value(table, workload="game", device="B") == approx(4, rel=0.02)
    assert value(table, workload="game", device="C") is None
    assert value(table, workload="game", device=PHONE) is None


def test_a_device_files_scores_of_another_test_link_its_devices(tmp_path):
    text = """version = 1
device = [{ name = "A", scores = { gl_4_off = 20 } }, { name = "B", scores = { gl_4_off = 60 } }]"""
    catalogue = load_catalogue([write(tmp_path, "lab.toml", text)])
    table = predicted({"device": "A", "time_ms": 12.0}, to=("B",), catalogue=catalogue)
    assert value(table) == approx(4, rel=0.02)


def test_a_capped_run_is_not_fitted():
    capped = {"device": TARGET, "fps": 30.0, "fps_cap": 30.0}
    alone, both = (predicted({"fps": 80.0}, *more, to=("Adreno 660",)) for more in ([], [capped]))
    assert value(both) == value(alone)


def test_scopes_stay_apart():
    table = predicted({"scope": "app", "time_ms": 1.2}, {"scope": "system", "time_ms": 5.0})
    assert (value(table, scope="app"), value(table, scope="system")) == approx((1.2, 5))


def test_a_typed_run_joins_each_scope():
    captured = [{"scope": scope, "time_ms": 5.0} for scope in ("app", "system")]
    table = predicted({"device": TARGET, "time_ms": 2.4}, *captured, to=(TARGET,))
    assert (value(table, scope="app"), value(table, scope="system")) == approx((2.4, 2.4), rel=0.01)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"time_ms": 12.0}, "contradict"),
        ({"time_ms": 1e4}, "contradict"),
        ({"time_ms": 20.0, "gpu_mhz": 587.0}, "contradict"),
        ({"time_ms": 90.0, "device": TARGET}, "contradict"),
    ],
)
def test_bad_known_runs_warn_and_widen(caplog, second, said):
    first = {"time_ms": 10.0, "gpu_mhz": 400.0}
    alone = predicted(first, to=(PHONE,), to_mhz=450)
    assert not caplog.text
    both = predicted(first, first | second, to=(PHONE,), to_mhz=450)
    assert said in caplog.text
    assert "game (line" in caplog.text
    assert width(both) > width(alone)
    assert one(both)["low"] > 0


def test_a_duplicate_counts_once(caplog):
    run = {"time_ms": 10.0}
    assert width(predicted(run, run)) == width(predicted(run))
    assert "game (lines 2, 3)" in caplog.text


def test_repeats_that_agree_narrow_the_range_quietly(caplog):
    repeats = [{"time_ms": time} for time in (10.0, 10.1, 9.9, 10.05)]
    assert width(predicted(*repeats)) < width(predicted(repeats[0]))
    assert not caplog.text


def test_a_workload_with_thousands_of_runs():
    random = np.random.default_rng(0)
    known = sweep(*zip(random.uniform(150, 587, 3000), random.uniform(10, 44, 3000), strict=True))
    assert value(predicted(*known, to_mhz=300, to_mem_gbs=20)) == approx(true_ms(300, 20), rel=0.01)


def test_workloads_on_one_device_do_not_disturb_each_other():
    known = sweep((587.0, 44.0), (200.0, 44.0), (587.0, 15.0), (300.0, 20.0))
    others = [
        {"workload": f"w{size}", "gpu_mhz": 100.0 * step, "time_ms": 50 / step**0.5}
        for size in range(1, 7)
        for step in range(1, size + 1)
    ]
    alone, among = (predicted(*known, *more, to_mhz=400) for more in ([], others))
    assert value(among, workload="game") == approx(value(alone), rel=1e-3)
    assert width(among, workload="game") == approx(width(alone), rel=1e-3)
