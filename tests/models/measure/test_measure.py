"""Synthetic captures whose results can be worked out on paper."""

import numpy as np
import pytest

from support import refusal, rows, run
from synthetic import by_quantity, realtime, realtime_rows

CLOCKS, READ, WRITE = "Clocks / Second", "Read Total (Bytes/sec)", "Write Total (Bytes/sec)"
# 768 lanes, 587 MHz at most.
PHONE = ("--device", "Snapdragon 865")
SHADERS = {
    "FPS": 50,
    CLOCKS: 400e6,
    "Fragment ALU Instructions / Sec (Full)": 100e9,
    "Fragment ALU Instructions / Sec (Half)": 44e9,
    "Fragment EFU Instructions / Second": 5e9,
    "Vertices Shaded / Second": 11e6,
    "ALU / Vertex": 80,
    "EFU / Vertex": 2,
    "% Shaders Busy": 80,
    "% Shader ALU Capacity Utilized": 50,
    "% Texture Pipes Busy": 70,
}


def test_rates_peaks_and_loads(tmp_path):
    found = rows("analyze", realtime(tmp_path, SHADERS), *PHONE, "--gpu-mhz", 500)
    assert by_quantity(found) == pytest.approx(
        {
            "fps": 50,
            "fps_uncapped": 62.5,
            "time_ms": 16,
            "cycles_per_frame": 8e6,
            "busy": 400e6,
            "instructions": 127.902e9,
            "alu": 122.88e9,
            "efu": 5.022e9,
            "vertex": 11e6,
            "fps_mean": 50,
            "time_ms_p95": 16,
            "missed_pct": 0,
            "duration_s": 10,
            "unobserved_s": 0,
        }
    )
    alu = next(row for row in found if row["quantity"] == "alu")
    assert (alu["peak"], alu["utilization"], alu["load"]) == pytest.approx((384e9, 0.32, 0.4))
    assert (alu["bottleneck"], alu["limited_by"]) == ("texture", "cap")


def test_no_device_gives_rates_without_peaks_or_time(tmp_path):
    found = rows("analyze", realtime(tmp_path, SHADERS))
    assert {(row["peak"], row["utilization"]) for row in found} == {(None, None)}
    assert by_quantity(found)["cycles_per_frame"] == 8e6
    assert "time_ms" not in by_quantity(found)


def test_an_assumed_clock_is_reported(tmp_path):
    found = rows("analyze", realtime(tmp_path, {"FPS": 50, CLOCKS: 293.5e6}), *PHONE)
    assert by_quantity(found)["time_ms"] == pytest.approx(10)
    assert by_quantity(found, "basis")["time_ms"] == "an assumed clock of 587 MHz"


def test_derived_quantities_are_worked_out_sample_by_sample(tmp_path):
    capture = realtime(tmp_path, {"FPS": [10, 20, 40], CLOCKS: [300e6, 100e6, 400e6]})
    # The ratio of the medians would be 15e6.
    assert by_quantity(rows("analyze", capture))["cycles_per_frame"] == 10e6


def test_metrics_that_share_no_timestamps_are_aligned(tmp_path):
    fps = realtime_rows({"FPS": [30] * 50 + [60] * 100}, period_s=0.1)
    clocks = realtime_rows({CLOCKS: [150e6] * 20 + [300e6] * 20}, start_s=0.03)
    late = realtime_rows({READ: 1e9}, start_s=30)
    values = by_quantity(rows("analyze", realtime(tmp_path, fps, clocks, late)))
    assert (values["cycles_per_frame"], values["memory_read"]) == (5e6, 1e9)


def test_a_gap_of_years_costs_nothing(tmp_path):
    metrics = {"FPS": 50, CLOCKS: 400e6}
    capture = realtime(tmp_path, metrics, realtime_rows(metrics, start_s=3e8))
    found = rows("analyze", capture, "--phases")
    assert (found[0]["samples"], found[0]["gaps"]) == (80, 1)
    assert run("analyze", capture).code == 0


def test_processes_and_contexts_stay_apart(tmp_path):
    capture = realtime(
        tmp_path,
        realtime_rows({"FPS": 60, CLOCKS: 30e6}, process="launcher"),
        realtime_rows({"FPS[1]": 30, f"{CLOCKS}[1]": 300e6, f"{CLOCKS}[2]": 90e6}),
        realtime_rows({CLOCKS: 450e6, "GPU Frequency": 500e6}, process="Global"),
    )
    busy = [row for row in rows("analyze", capture) if row["quantity"] == "busy"]
    assert {(row["scope"], row["context"], row["value"], row["gpu_mhz"]) for row in busy} == {
        ("app", "1", 300e6, 500),
        ("app", "2", 90e6, 500),
        ("app", None, 30e6, 500),
        ("system", None, 450e6, 500),
    }
    assert busy[0]["value"] == 300e6
    assert by_quantity(rows("analyze", capture, "--process", "LAUNCHER"))["busy"] == 30e6
    assert by_quantity(rows("analyze", capture, "--process", "game[2]"))["busy"] == 90e6
    assert "launcher, game" in refusal("analyze", capture, "--process", "other")


def test_what_was_not_collected_is_absent(tmp_path):
    capture = realtime(tmp_path, {CLOCKS: 1e8, READ: [-1] * 30 + [5e8] * 10, WRITE: 0, "FPS": -1})
    assert by_quantity(rows("analyze", capture)) == {"busy": 1e8, "memory_read": 5e8}
    assert "--fps" in run("analyze", capture).prose


def test_idle_and_junk_samples_are_dropped_and_counted(tmp_path):
    capture = realtime(tmp_path, {CLOCKS: [3.9e10] * 2 + [5e6] * 20 + [300e6] * 18})
    found = rows("analyze", capture, *PHONE)
    assert (found[0]["value"], found[0]["samples"], found[0]["dropped"]) == (300e6, 18, 22)
    assert rows("analyze", capture, *PHONE, "--idle-pct", 0)[0]["value"] == 5e6
    assert "--idle-pct" in refusal("analyze", capture, *PHONE, "--idle-pct", 99)


def test_a_load_that_is_light_throughout_is_kept(tmp_path):
    capture = realtime(tmp_path, {CLOCKS: np.linspace(20e6, 40e6, 41)})
    assert by_quantity(rows("analyze", capture, *PHONE)) == {"busy": 30e6}


@pytest.mark.parametrize(
    ("fps", "clocks", "limit"),
    [(41, 580e6, "gpu"), (59.5, 300e6, "cap"), (61, 300e6, "cap"), (41, 300e6, "elsewhere")],
)
def test_what_limited_the_run(tmp_path, fps, clocks, limit):
    capture = realtime(tmp_path, {"FPS": fps, CLOCKS: clocks})
    assert rows("analyze", capture, *PHONE, "--fps-cap", 60)[0]["limited_by"] == limit


def test_one_lightly_loaded_unit_is_not_called_the_limit(tmp_path):
    light = realtime(tmp_path, {CLOCKS: 500e6, READ: 1e9, WRITE: 1e9}, name="light.csv")
    heavy = realtime(tmp_path, {CLOCKS: 500e6, READ: 20e9, WRITE: 5e9}, name="heavy.csv")
    assert rows("analyze", light, *PHONE)[0]["bottleneck"] is None
    assert rows("analyze", heavy, *PHONE)[0]["bottleneck"] == "memory"


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ({CLOCKS: 800e6}, "800 MHz, above its 587"),
        ({CLOCKS: 300e6, "GPU Frequency": 840e6}, "840 MHz, above its 587"),
        ({CLOCKS: 300e6, READ: 70e9}, "70.0 GB/s"),
        (SHADERS | {CLOCKS: 100e6}, "FP32 lanes, where it has 768"),
    ],
)
def test_counters_that_contradict_the_device(tmp_path, metrics, cause):
    result = run("analyze", realtime(tmp_path, metrics), *PHONE)
    assert result.code == 0
    assert "contradict Snapdragon 865" in result.err and cause in result.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start", 500], "from 0.0 to 9.8 s"),
        (["--start", 5, "--end", 2], "no samples"),
        (["--device", "Adreno 6500"], "Adreno 650"),
        (["--by", "draw"], "needs a Snapshot"),
        (["--by", "surface"], "needs a Trace"),
    ],
)
def test_refusals_are_one_line(tmp_path, options, cause):
    message = refusal("analyze", realtime(tmp_path, SHADERS), *options)
    assert cause in message and message.count("\n") == 1


def test_a_capture_without_gpu_metrics_says_what_to_capture(tmp_path):
    assert CLOCKS in refusal("analyze", realtime(tmp_path, {"CPU Utilization %": 20}))


@pytest.mark.parametrize("name", ["[bold]x", "</script><b>x", "=1+1", "\x1b[31mx"])
def test_a_process_name_stays_text(tmp_path, name):
    capture = realtime(tmp_path, SHADERS, process=name)
    assert rows("analyze", capture)[0]["process"] == name
    assert name.replace("\x1b", "\\x1b") in run("analyze", capture).out
    as_csv = run("analyze", capture, "--format", "csv").out
    assert ",=" not in as_csv and "\x1b" not in as_csv


def test_readings_that_name_no_context_belong_to_the_busiest_one(tmp_path):
    metrics = {"FPS": 50, READ: 1e9, f"{CLOCKS}[1]": 1e7, f"{CLOCKS}[2]": 4e8}
    found = rows("analyze", realtime(tmp_path, metrics))
    shown = ("cycles_per_frame", "memory_read")
    assert [(row["context"], row["value"]) for row in found if row["quantity"] in shown] == [
        ("2", 8e6),
        ("2", 1e9),
        ("1", 2e5),
    ]


def test_metrics_that_never_overlap_are_named(tmp_path):
    path = realtime(tmp_path, {"FPS": 50}, realtime_rows({CLOCKS: 4e8}, start_s=20))
    found = by_quantity(rows("analyze", path))
    assert (found["fps"], found["busy"]) == (50, 4e8) and "cycles_per_frame" not in found
    assert "never sampled together" in run("analyze", path).err


def test_start_up_rows_with_no_eye_buffer_are_dropped():
    header = "Time Stamp,app_gpu_time_microseconds,eye_buffer_width,eye_buffer_height\n"
    cells = ["900,0,0"] * 3 + ["5000,1440,1584"] * 2
    text = header + "".join(f"{1000 * n},{each}\n" for n, each in enumerate(cells))
    row = rows("analyze", "-", stdin=text.encode())[1]
    assert (row["quantity"], row["value"], row["start_s"], row["dropped"]) == ("time_ms", 5, 3, 3)


def test_readings_beyond_any_counter_are_no_readings(tmp_path):
    path = realtime(tmp_path, {"FPS": 1e-320, CLOCKS: 4e8, READ: 1e300})
    assert by_quantity(rows("analyze", path)) == {"busy": 4e8}


@pytest.mark.parametrize(
    ("mhz", "doubt"),
    [(587e6, "Check the unit"), (0.5, "busy 80000%"), (900, "far above"), (587, None)],
)
def test_a_typed_clock_that_cannot_be_right_is_doubted(tmp_path, mhz, doubt):
    result = run("analyze", realtime(tmp_path, SHADERS), *PHONE, "--gpu-mhz", mhz)
    assert doubt in result.err if doubt else not result.err


@pytest.mark.parametrize(("system_pct", "load"), [(85, 0.85), (42, 0.8)])
def test_the_gpus_load_is_never_below_the_apps_own(tmp_path, system_pct, load):
    system = realtime_rows({"GPU % Utilization": system_pct}, process="Global")
    path = realtime(tmp_path, {"FPS": 50, CLOCKS: 400e6}, system)
    found = rows("analyze", path, "--gpu-mhz", 500, "--process", "game")
    assert found[0]["gpu_load"] == pytest.approx(load)
