"""SurfaceFlinger's dumps, PerfDog's files and plain frame times."""

import json

import numpy as np
import pytest
import xlsxwriter
from pytest import approx

from reading import Read

MS = 10**6
PENDING = 2**63 - 1


def dump(presents_ms, period_ns=16_666_666):
    rows = [f"{10**12}\t{10**12 + ms * MS}\t{PENDING}\n" for ms in presents_ms]
    return f"{period_ns}\n" + "0\t0\t0\n" * (127 - len(rows)) + "".join(rows) + "\n"


def test_real_dumps(shared, parsed, values):
    folder = shared / "corpus/adb/surfaceflinger"
    found = Read(folder / "latency-honor9-excerpt.txt")
    assert values(found, "frame_ms") == approx([16.659375] * 2)
    assert values(found, "fps_cap") == [60]
    pending = (folder / "latency-pending-excerpt.txt").read_text()
    later = f"16666666\n1\t{133176402700 + 20 * MS}\t1\n"
    assert values(parsed(pending + later), "frame_ms") == [20]


def test_overlapping_polls_merge(parsed, values):
    frames = [*range(0, 2000, 8), *range(2500, 3000, 8)]
    polls = (dump(frames[max(n - 127, 0) : n], 8_333_333) for n in (60, 150, 250, 250, 313))
    found = parsed("$ adb shell dumpsys\n" + "1700000000\nTue Dec 1\n".join(polls))
    assert values(found, "frame_ms") == approx(np.diff(frames).tolist())
    assert set(values(found, "fps_cap")) == {120} and found.warns()


def test_polls_that_do_not_overlap_leave_a_hole(parsed, values):
    found = parsed(dump(range(0, 1270, 10)) + dump(range(5000, 6270, 10)))
    assert values(found, "frame_ms") == approx([10] * 252) and found.warns("3.7 s")
    assert values(found, "frame_ms", "time_s")[126] == approx(5.01)


def test_frames_lost_to_a_clear_are_no_long_frame(parsed, values):
    found = parsed(dump([0, 10]) + dump([510, 520]))
    assert values(found, "frame_ms") == [10, 10] and found.warns("0.5 s")


def test_dumps_from_after_a_reboot_start_afresh(parsed, values):
    found = parsed(dump([9000, 9010, 9020]) + dump([0, 40, 80]))
    assert values(found, "frame_ms") == [10, 10, 40, 40]
    assert values(found, "frame_ms", "time_s") == [0.01, 0.02, 0.04, 0.08]


@pytest.mark.parametrize("between", [" ", "  ", ",", ";", "\t\t"])
def test_dumps_with_other_separators(parsed, values, between):
    text = dump([0, 10, 30]).replace("\t", between).replace("\n", f"{between}\r\n ")
    assert values(parsed(text), "frame_ms") == [10, 20]


def test_two_slow_layers_do_not_make_a_fast_one(refused):
    assert "several layers" in refused(dump(range(0, 1000, 32)) + dump(range(16, 1000, 32)))


def test_polls_that_end_with_no_new_frame(parsed):
    assert parsed(dump([0, 10]) * 4).warns("froze")


@pytest.mark.parametrize("text", ["16666666\n\n", dump([]), dump([5])])
def test_a_wrong_layer(refused, text):
    assert "SurfaceFlinger --list" in refused(text)


@pytest.mark.parametrize(
    "text",
    [
        "frame_ms\n0\n16.5\n33.5\n",
        'Level 1\n\n"Frame Time (ms)"\n16,5\n\n33,5\n',
        "frame;FRAME_MS;remark\n1;16,5;menu\n2;33,5;menu\n",
        "time_s,frame_ms,fps\n7.0165,16.5,60.6\n7.05,33.5,29.9\n",
    ],
)
def test_frame_times(parsed, text):
    found = parsed(text)
    assert found.table["metric", "scope", "time_s", "value"].rows() == [
        ("frame_ms", "app", 0.0165, 16.5),
        ("frame_ms", "app", 0.05, 33.5),
    ]
    assert found.warns()


def test_gpu_time_beside_frame_times(parsed, values):
    assert values(parsed("frame_ms,gpu_ms\n16,9\n17,\n18,11\n"), "gpu_time_ms") == [9, 11]


def test_rows_with_rates_are_samples_and_rows_with_a_clock_are_frames(parsed):
    assert set(parsed("frame_ms,Clocks / Second\n16,9e7\n").table["time_s"]) == {None}
    assert set(parsed("frame_ms,gpu_hz\n16,5e8\n").table["time_s"]) == {0.016}


@pytest.mark.parametrize("cell", ["-16", "slow", "1e300", "#DIV/0!", "#NAME?"])
def test_a_bad_frame_time(refused, cell):
    assert "line 3" in refused(f"frame_ms\n16\n{cell}\n")


def test_a_real_perfdog_report(shared):
    found = Read(shared / "corpus/perfdog/iphonexr-chrome.json")
    frames = found.table.filter(metric="frame_ms", process="com.google.chrome.ios")
    assert len(frames) == 2205 and found.first_row["device"] == "iPhone XR" and found.warns()
    assert 2205 / frames["time_s"].max() == approx(29.69, rel=1e-3)


def report(*seconds):
    """Each second is its frame times, or its whole row."""
    rows = [
        {"AndroidFps": {"fps": len(each)}, "FrameDetails": {"FrameTimes": each}}
        if isinstance(each, list)
        else each
        for each in seconds
    ]
    listed = [{"TimeStamp": str(n * 1000)} | row for n, row in enumerate(rows)]
    return json.dumps({"DataList": listed, "DeviceModel": "x1", "GpuType": "Adreno (TM) 640"})


def test_a_report_that_ends_frozen(parsed, values):
    found = parsed(report([], [500, 500], [], [], [], []))
    assert values(found, "frame_ms") == [500, 500, 4000] and "4.0 s" in found.report
    assert "640" in found.first_row["device"]


@pytest.mark.parametrize(("second", "frame_ms"), [([], [1000, 3000, 1000]), ({}, [1000, 1000])])
def test_seconds_without_frames_are_a_freeze_or_a_hole(parsed, values, second, frame_ms):
    found = parsed(report([], [1000], second, second, second, [1000]))
    assert values(found, "frame_ms") == frame_ms
    assert values(found, "frame_ms", "time_s")[-1] == 5


def test_deleted_rows(parsed, values):
    deleted = {"IsDelete": True, "FrameDetails": {"FrameTimes": [1000]}}
    found = parsed(report([], [1000], deleted, [1000]))
    assert values(found, "frame_ms", "time_s") == [1, 3]


def test_a_report_with_few_of_its_frames_gives_seconds(parsed, values):
    found = parsed(report([16], *[{"AndroidFps": {"fps": 30, "Jank": 2}}] * 2))
    assert (values(found, "fps"), values(found, "jank")) == ([1, 30, 30], [2, 2])
    assert not values(found, "frame_ms") and found.warns("1 of about 60")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (report({"TimeStamp": "soon"}), "not a number"),
        (report([16], {"TimeStamp": None}), "TimeStamp"),
        (report([[16]]), "FrameTimes"),
        (report({}), "no frame rate"),
        ('{"DataList": "TimeStamp"}', "not a list"),
    ],
)
def test_a_bad_report(refused, text, cause):
    assert cause in refused(text)


HEADER = [
    *("Num", "time", "label", "FPS", "Jank", "BigJank", "GUsage[%]", "GClock[MHz]", "BTemp[℃]"),
    *("CPUUsage0[%]", "CPUUsage7[%]", "CPUUsage7[%] Normalized", "Current[mA]", "Voltage[mV]"),
    "GPU Counter:GPU Memory Stats:Read Total (Bytes/sec)",
]
SHEET = [
    ["2025/1/2 10:00:00", "Game"],
    ["Device Name", "OS", "CPU Type", "GPU Type"],
    ["Test phone", "Android 13", "taro", "Adreno (TM) 730"],
    [],
    ["Avg(FPS)", "Jank(/10min)"],
    [3, 1],
    [],
    HEADER,
    *(
        [n + 1, n * 1000, "menu", 2, 1, 0, 70, 600, 38.5, 20, 90, 95, -1500, 4000, 8e8]
        for n in range(3)
    ),
]


def test_an_export(parsed):
    found = parsed("".join(",".join(map(str, row)) + "\n" for row in [*SHEET, ["Avg", "", "", 2]]))
    assert dict(found.table.filter(time_s=2)["metric", "value"].rows()) == {
        **{"fps": 2, "jank": 1, "big_jank": 0, "gpu_load": 70, "gpu_hz": 600e6},
        **{"temperature": 38.5, "busiest_core": 90, "power_w": 6, "read_bytes": 8e8},
        "scene": 0,
    }
    assert "730" in found.first_row["device"]


def test_a_workbook_gives_its_sheet_of_frames(tmp_path, values):
    frames = [["Time", "FrameTime"], [400, 400], [1000, 600], [1500, 500], [2000, 500]]
    with xlsxwriter.Workbook(path := tmp_path / "run.xlsx") as book:
        for name, rows in {"menu": SHEET[:-1], "all": SHEET, "@FrameInfo": frames}.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    found = Read(path)
    assert values(found, "frame_ms") == [400, 600, 500, 500]
    assert values(found, "gpu_load") == [70] * 3
