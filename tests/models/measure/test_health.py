"""Throttling, caps and phases, on synthetic captures."""

import numpy as np
import pytest

from support import rows, run
from synthetic import by_quantity, realtime


def capture(folder, mhz, cycles, cap=1000):
    """A game that takes `cycles` a frame, at the clocks `mhz`, four samples a second."""
    hz = np.array(mhz) * 1e6
    fps = np.minimum(hz / cycles, cap)
    return realtime(folder, {"FPS": fps, "Clocks / Second": fps * cycles, "GPU Frequency": hz})


def test_throttling_has_a_start_and_a_cost(tmp_path):
    path = capture(tmp_path, [600] * 80 + [400] * 40, cycles=10e6)
    row = rows("analyze", path)[0]
    assert (row["throttling"], row["clock_changes"]) == ("yes", 1)
    assert (row["throttle_start_s"], row["throttle_cost_pct"]) == pytest.approx((20, 50), abs=0.01)
    assert "FPS fell from 60.0 to 40.0" in run("analyze", path).err


def test_gpu_time_is_normalised_by_the_clock(tmp_path):
    cycles = np.array([6e6] * 30 + [9e6] * 20 + [12e6] * 30)
    found = rows("analyze", capture(tmp_path, [300] * 30 + [600] * 50, cycles, cap=30))
    # The median frame at the median clock, although most frames took 20 ms.
    assert (by_quantity(found)["time_ms"], found[0]["gpu_mhz"]) == pytest.approx((15, 600))


@pytest.mark.parametrize(
    ("mhz", "cycles", "verdict"),
    [
        ([600] * 80, 5e6, "no"),
        ([400] * 40 + [600] * 40, 12e6, "no"),
        ([600] * 40 + [400] * 2 + [600] * 38, 12e6, "no"),
        ([600] * 40 + [300] * 40, np.array([8e6] * 40 + [3e6] * 40), "no"),
        ([600] * 40 + [500] * 40, 5e6, "possible"),
        ([600] * 30 + [400] * 30 + [600] * 20, 12e6, "yes"),
    ],
)
def test_throttling_is_told_from_a_governor(tmp_path, mhz, cycles, verdict):
    assert rows("analyze", capture(tmp_path, mhz, cycles, cap=60))[0]["throttling"] == verdict


def test_without_a_clock_throttling_is_unknown(tmp_path):
    path = realtime(tmp_path, {"FPS": [60] * 30 + [40] * 10, "Clocks / Second": 400e6})
    row = rows("analyze", path, "--gpu-mhz", 500, "--fps-cap", 60)[0]
    assert (row["throttling"], row["clock_changes"], row["share_at_cap"]) == ("unknown", None, 0.75)


def test_too_few_samples(tmp_path):
    assert "only 3 samples" in run("analyze", capture(tmp_path, [600] * 3, 5e6)).err


@pytest.mark.parametrize("samples", [60, 400, 9000])
def test_noise_makes_no_phases_and_steps_do(tmp_path, samples):
    noise = np.random.default_rng(samples).normal(1, 0.02, 3 * samples)
    noise[::37] *= 5
    steady = capture(tmp_path, [600] * 3 * samples, 5e6 * noise, cap=30)
    assert {row["phase"] for row in rows("analyze", steady, "--phases")} == {1}

    levels = np.repeat([5e6, 6e6, 5e6], samples)
    stepped = rows(
        "analyze", capture(tmp_path, [600] * 3 * samples, levels * noise, 30), "--phases"
    )
    phases = [row for row in stepped if row["quantity"] == "cycles_per_frame"]
    assert [row["value"] for row in phases] == pytest.approx([5e6, 6e6, 5e6], rel=0.01)
    starts = [0, samples / 4, samples / 2]
    assert [row["start_s"] for row in phases] == pytest.approx(starts, abs=0.5, rel=0.005)


def test_only_the_throttled_phase_is_marked(tmp_path):
    found = rows("analyze", capture(tmp_path, [600] * 80 + [400] * 40, 10e6), "--phases")
    assert {(row["phase"], row["throttling"]) for row in found} == {(1, "no"), (2, "yes")}


@pytest.mark.parametrize(("cycles_before", "verdict"), [(9e6, "no"), (6.2e6, "possible")])
def test_a_governor_may_run_the_gpu_nearly_full_while_the_fps_holds(
    tmp_path, cycles_before, verdict
):
    """6.2 million cycles at 60 FPS are 93% of 400 MHz."""
    cycles = np.array([cycles_before] * 40 + [6.2e6] * 40)
    path = capture(tmp_path, [600] * 40 + [400] * 40, cycles, cap=60)
    assert rows("analyze", path)[0]["throttling"] == verdict


def test_a_typed_frame_rate_hides_no_throttling(tmp_path):
    path = capture(tmp_path, [600] * 40 + [400] * 40, cycles=10e6)
    assert rows("analyze", path, "--fps", 50)[0]["throttling"] == "yes"


def test_each_throttled_phase_has_its_own_cost(tmp_path):
    path = capture(tmp_path, [600] * 40 + [500] * 40 + [400] * 40, cycles=10e6)
    costs = {row["phase"]: row["throttle_cost_pct"] for row in rows("analyze", path, "--phases")}
    assert costs == {1: None, 2: pytest.approx(20), 3: pytest.approx(50)}


def test_a_pause_within_a_phase_is_dropped_samples_not_a_gap(tmp_path):
    cycles = np.array([8e6] * 30 + [1e4] * 10 + [8e6] * 30)
    row = rows("analyze", capture(tmp_path, [600] * 70, cycles, cap=60), "--phases")[0]
    assert (row["samples"], row["dropped"], row["gaps"]) == (60, 10, 0)


def test_a_typed_fps_says_nothing_of_time_at_the_cap(tmp_path):
    path = realtime(tmp_path, {"Clocks / Second": 400e6})
    row = rows("analyze", path, "--fps", 60, "--fps-cap", 60)[0]
    assert (row["limited_by"], row["share_at_cap"]) == ("cap", None)
