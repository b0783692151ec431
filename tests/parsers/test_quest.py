"""The logs of Meta's headsets."""

import pytest

import framecast
from reading import Read
from support import rows

STATISTICS = "FPS=72/72,Prd=30ms,App=5.25ms,GPU%=0.5\n"


def series(table, metric):
    return table.filter(metric=metric)["time_s", "value"].rows()


def test_ovrgpuprofiler_samples_are_a_second_apart(exports):
    result = Read(exports / "counters.log")
    assert set(result.table["process", "scope"].rows()) == {(None, "system")}
    assert series(result.table, "clocks") == [(0, 250e6), (1, 260e6)]
    assert series(result.table, "Made Up Metric") == [(0, 1.5), (1, -1)]
    assert "one second" in result.report


@pytest.mark.parametrize(
    "stamps",
    [
        ("12/31/2023 11:59:58 PM", "12/31/2023 11:59:58 PM", "1/1/2024 12:00:03 AM"),
        ("31.12.2023 23:59:58", "31.12.2023 23:59:59", "01.01.2024 00:00:03"),
        ("2023-12-31 11:59:58", "2023-12-31 11:59:59", "2023-12-31 12:00:03"),
    ],
)
def test_ovrgpuprofiler_with_powershell_times(parsed, stamps):
    result = parsed("".join(f"{at} - GPU Frequency : 5.000\n{at} - \n" for at in stamps))
    assert series(result.table, "gpu_hz") == [(0, 5), (1, 5), (5, 5)]
    assert "one second" not in result.report


def test_ovrgpuprofiler_log_that_starts_inside_a_sample(parsed, text_of):
    table = parsed("% Shaders Busy : 70.000\n\n" + text_of("counters.log")).table
    assert series(table, "shaders_busy") == [(0, 70), (1, 80.25), (2, 81.5)]
    assert series(table, "clocks") == [(1, 250e6), (2, 260e6)]


@pytest.mark.parametrize(
    "tail",
    [
        "Clocks / Second : 270000000.000\n",
        "Clocks / Second : 270000000.000\nMade Up Metric : 1.000\n% Shaders Busy : 8",
    ],
)
def test_ovrgpuprofiler_drops_a_cut_off_sample(parsed, text_of, tail):
    result = parsed(text_of("counters.log") + tail)
    assert series(result.table, "clocks") == [(0, 250e6), (1, 260e6)]
    assert result.warns("line 9")


def test_vrapi_keeps_processes_apart_across_the_new_year(exports):
    table = Read(exports / "vrapi.log").table.filter(metric="fps")
    assert table["process", "time_s"].rows() == [("4242", 0), ("4242", 1), ("900", 1.5)]


@pytest.mark.parametrize("days", [("02-28", "03-01"), ("02-28", "02-29"), ("02-29", "03-01")])
def test_vrapi_at_the_end_of_february(parsed, days):
    stamps = (f"{days[0]} 23:59:59.000", f"{days[1]} 00:00:01.000")
    table = parsed("".join(f"{at} 1 2 I VrApi : {STATISTICS}" for at in stamps)).table
    assert series(table, "fps") == [(0, 72), (2, 72)]


def test_vrapi_of_an_older_runtime_has_no_cap(parsed):
    table = parsed("01-30 10:00:00.000 1 2 I VrApi : FPS=72,Prd=45ms,App=3.00ms\n").table
    assert table["metric", "value"].rows() == [("fps", 72), ("gpu_time_ms", 3)]


def test_vrapi_among_other_programs_bytes(parsed, text_of):
    noise = b"01-01 00:00:02.000 5 6 I Other : \xff\xfe\n"
    assert len(series(parsed(text_of("vrapi.log").encode() + noise).table, "fps")) == 3


def test_vrapi_drops_a_cut_off_line(parsed, text_of):
    result = parsed(text_of("vrapi.log") + "01-01 00:00:02.000 1 2 I VrApi : FPS=9/72,Prd=3")
    assert len(series(result.table, "fps")) == 3
    assert result.warns("line 6 is cut off")


def test_logcat_without_statistics_says_how_to_record_them(refused):
    assert "adb logcat -s VrApi" in refused("--------- beginning of main\n")


def test_ovr_metrics_are_in_the_catalogue_units(exports):
    table = Read(exports / "ovr-metrics.csv").table
    assert series(table, "gpu_time_ms") == [(0, 4.464), (1, 9.1), (2.05, 12.25)]
    assert set(table.filter(time_s=1)["scope", "metric", "value"].rows()) == {
        ("app", "gpu_time_ms", 9.1),
        ("app", "gpu_hz", 490e6),
        ("app", "fps", 71),
        ("app", "fps_cap", 72),
        ("app", "width", 1440),
        ("app", "height", 1584),
        ("app", "stale_frames", 2),
        ("system", "gpu_utilization", 80),
    }


def test_ovr_metrics_keeps_a_saturated_gpu_time(parsed, text_of):
    result = parsed(text_of("ovr-metrics.csv").replace("9100", "65535"))
    assert series(result.table, "gpu_time_ms") == [(0, 4.464), (1, 65.535), (2.05, 12.25)]


def test_ovr_metrics_pacing_and_power(saved):
    columns = {
        "Time Stamp": 975,
        "average_frame_rate": 0,
        "app_pss_MB": 603,
        "battery_level_percentage": 99,
        "power_level_state": 1,
        "power_wattage": 5234,
        "cpu_frequency_MHz": 1958,
        "minimum_vsyncs": 2,
        "spacewarped_frames_per_second": 72,
        "foveation_level": 3,
        "timewarp_gpu_time_microseconds": 2683,
        "guardian_gpu_time_microseconds": 296,
        "cpu_utilization_percentage_core0": 39,
        "cpu_utilization_percentage_core6": 88,
        "render_scale": 80,
    }
    path = saved(f"{','.join(columns)}\n{','.join(map(str, columns.values()))}\n")
    assert set(Read(path).table["scope", "metric", "value"].rows()) >= {
        ("app", "app_pss_MB", 603),
        ("app", "fps", 0),
        ("system", "battery_pct", 99),
        ("app", "throttle_level", 1),
        ("system", "power_w", 5.234),
        ("app", "cpu_hz", 1958e6),
        ("app", "swap_interval", 2),
        ("app", "spacewarp_fps", 72),
        ("app", "foveation", 3),
        ("app", "timewarp_ms", 2.683),
        ("app", "boundary_ms", 0.296),
        ("system", "busiest_core", 88),
        ("app", "render_scale", 80),
    }


@pytest.mark.parametrize("column", ["", ",debug_string"])
@pytest.mark.parametrize("remark", ["forest", "12", "at 3,4,5", '"a, b"', '6" wide'])
@pytest.mark.parametrize("own_row", [True, False])
def test_ovr_metrics_debug_strings(saved, column, remark, own_row):
    path = saved(
        f"Time Stamp,average_frame_rate,app_gpu_time_microseconds{column}\n1000,72,8000\n"
        + (f"2000,71,9000\n,,,{remark}\n" if own_row else f"2000,71,9000,{remark}\n")
    )
    found = dict(framecast.analyze(path)["quantity", "value"].rows())
    assert (found["fps"], found["time_ms"]) == (71.5, 8.5)
    assert Read(path).table["metric", "time_s", "value"].sort("value").rows() == [
        ("gpu_time_ms", 0, 8),
        ("gpu_time_ms", 1, 9),
        ("fps", 1, 71),
        ("fps", 0, 72),
    ]


def test_ovr_metrics_names_a_reading_with_no_time(refused):
    text = "Time Stamp,average_frame_rate,debug_string\n1000,72\n,,boss\n,71\n"
    assert "line 4: Time Stamp has no value" in refused(text)


def test_ovr_metrics_counters_give_the_unit_rates(shared):
    found = rows("analyze", shared / "cases/inputs/ovr-counters.csv", "--device", "Quest 2")
    values = {row["quantity"]: row["value"] for row in found}
    # 400,000 vertices a frame, and 1.8 fragments for each pixel of two 1440 x 1584 eyes.
    vertex, fragment = 400_000 * 72, 1.8 * 2 * 1440 * 1584 * 72
    assert (values["vertex"], values["fragment"]) == pytest.approx((vertex, fragment))
    assert values["instructions"] == pytest.approx(60 * vertex + 90 * fragment)
    assert values["texture"] == pytest.approx(3 * fragment)


def test_ovr_metrics_counters_of_zeros_give_no_rates(shared):
    result = Read(shared / "corpus/quest/quest2-zoe.ovrmetrics.csv")
    assert result.warns()
    assert not {"vertices", "fragments"} & set(result.table["metric"])


def test_ovrgpuprofiler_with_no_metric_of_the_catalogue(parsed):
    line = "% Texture L1 Miss                          :          {}\n\n"
    table = parsed(line.format("20.338") + line.format("20.130")).table
    assert series(table, "texture_l1_miss") == [(0, 20.338), (1, 20.13)]


def test_ovrgpuprofiler_without_blank_lines(parsed, text_of):
    table = parsed(text_of("counters.log").replace("\n\n", "\n")).table
    assert series(table, "clocks") == [(0, 250e6), (1, 260e6)]
