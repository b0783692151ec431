"""Files as people keep them, which are easy to misread."""

import os
from pathlib import Path

import pytest

import framecast
from support import refusal, rows, run

OVR = "Time Stamp,average_frame_rate,display_refresh_rate,app_gpu_time_microseconds\n"
PICO = "FPS=72/72,MTP=40.60ms,AppSW=off,FrmCpu=2.33ms,FrmGpu=7.16ms,GPU=43%/441Mhz"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="input.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def parts(saved):
    return [
        saved(f"ID,Name,Parameters,{counter}\n1,glDrawArrays,,{value}\n", f"{value}.csv")
        for counter, value in (("Clocks", 400), ("Fragments Shaded", 90))
    ]


@pytest.mark.parametrize(
    "comment",
    [
        "#measured on 3 May, 2024, 25 C",
        "#1 is the best, see below",
        "#TODO: redo at 72, 90, 120 Hz",
        "#1080p runs, second day, 3 repeats",
        "#cave,Quest 2,,deleted.csv",
        "#3dmark,Quest 3,40",
    ],
)
def test_a_comment_that_the_first_release_left_out_is_no_run(saved, comment):
    sheet = saved(f"workload,device,fps,file,role\n{comment}\n3dmark,Quest 2,41,,known\n")
    assert framecast.convert(sheet)["workload", "fps"].rows() == [("3dmark", 41)]
    assert "line 2 starts with #" in run("convert", sheet).err


def test_a_device_with_a_hash_is_switched_off(saved):
    sheet = saved("device,workload,fps,role\n#Quest 3,a,40\nQuest 2,a,72,known\n")
    assert framecast.convert(sheet)["device"].to_list() == ["Quest 2"]


def test_a_whole_row_with_a_hash_is_a_run_even_with_no_figure(saved):
    saved("", "run.log")
    sheet = saved("workload,device,file,fps\n#boss,Quest 2,run.log\n#boss,Quest 3,,\n")
    assert framecast.convert(sheet)["device"].to_list() == ["Quest 2", "Quest 3"]


@pytest.mark.parametrize(
    ("header", "cells", "step_s"),
    [
        ("timestamp", [1700000000, 1700000015, 1700000030], 15),
        ("timestamp", [1700000000000, 1700000000005, 1700000000010], 0.005),
        ("timestamp", [1500000000, 1500250000, 1500500000], 0.25),  # microseconds since boot
        ("TimestampRaw", [1700000000000000, 1700000000250000, 1700000000500000], 0.25),
        ("wall_time", [1700000000.5, 1700000001.5, 1700000002.5], 1),
        ("Time (min)", [0, 0.5, 1], 30),
        ("Date", [f"2024-01-01 10:00:0{n}" for n in (0, 2, 4)], 2),
    ],
)
def test_a_wide_tables_own_times(saved, header, cells, step_s):
    table = saved(f"{header},Clocks / Second\n" + "".join(f"{cell},3e8\n" for cell in cells))
    assert framecast.convert(table)["time_s"].to_list() == pytest.approx([0, step_s, 2 * step_s])


@pytest.mark.parametrize("remark", ["level 2 loaded", "1500,boss fight", "boss, phase two"])
def test_a_debug_string_in_a_row_of_its_own(saved, remark):
    table = framecast.convert(saved(f"{OVR}1000,72,72,8000\n{remark}\n2000,70,72,9000\n"))
    assert table.filter(metric="fps")["time_s", "value"].rows() == [(0, 72), (1, 70)]


def test_a_word_among_readings_is_no_debug_string(saved):
    assert "line 3" in refusal("convert", saved(f"{OVR}1000,72,72,8000\n2000,oops,72,\n"))


@pytest.mark.parametrize(
    "layout",
    ["01-10 10:00:0{}.000  900  901 I PxrMetric: ", "[ 01-10 10:00:0{}.000 900: 901 I/Pxr ]\n"],
)
def test_pico_may_name_the_app_before_the_frame_rate(saved, layout):
    log = "".join(f"{layout.format(n)}Pkg=com.{app},{PICO}\n" for n, app in enumerate("ab"))
    found = framecast.convert(saved(log)).filter(metric="fps")
    assert found["process", "time_s", "value"].rows() == [("com.a", 0, 72), ("com.b", 1, 72)]


def test_a_traces_mean_frame_is_not_called_one_sample(saved):
    line = "Surface 0 | 1216x1344 | MSAA 4 | 60 128x224 bins | 5.08 ms | 2 stages : Render : 4ms\n"
    result = run("analyze", saved(line * 20))
    assert "19 frames" in result.prose and result.err == ""


def test_convert_joins_a_snapshots_parts(parts, saved):
    (draw,) = rows("convert", f"{parts[0]};{parts[1]}")
    assert (draw["clocks"], draw["fragments"]) == (400, 90)
    assert "Snapshot" in refusal("convert", f"{parts[0]};{saved(OVR + '1000,72,72,8000')}")


def test_two_tables_in_memory_are_both_joined(parts):
    found = framecast.analyze(*map(framecast.convert, parts), join=True)
    values = dict(found["quantity", "value"].rows())
    assert (values["cycles_per_frame"], values["fragment_per_frame"]) == (400, 90)


def test_one_slip_of_a_unit_gets_one_warning(saved):
    saved(OVR + "".join(f"{n}000,72,72,8000\n" for n in range(1, 13)), "run.csv")
    sheet = saved("workload,device,file,gpu_mhz\na,Quest 2,run.csv,0.587\n")
    (said,) = run("predict", sheet, "--to", "Quest 3").err.splitlines()
    assert "line 2" in said and "GHz" in said


def test_a_device_file_whose_name_is_not_utf8(saved):
    text = 'version = 1\n[[device]]\nname = "X"\nlike = "Snapdragon 865"\nmax_mhz = 500\n'
    (found,) = rows("devices", "X", "--devices", saved(text, os.fsdecode(b"caf\xe9.toml")))
    assert found["max_mhz"] == 500


def test_a_huge_device_list_is_refused_unread(saved):
    sheet, listed = saved("workload,device,fps\na,Quest 2,40\n"), saved("Quest 3\n", "list.txt")
    os.truncate(listed, 2**29)
    assert "32 MiB" in refusal("predict", sheet, "--to-file", listed)


@pytest.mark.parametrize("end", ["\r", "\r\n", "\r\r\n"])
def test_rows_with_a_hash_and_any_line_end(saved, end):
    sheet = saved(
        end.join(["workload,device,fps,note", "#1,X,40,ok", "#redo, later", "#2,X,41", ""])
    )
    assert framecast.convert(sheet)["fps"].to_list() == [40, 41]


def test_a_header_of_two_rows_is_refused(saved):
    sheet = saved("workload,device,result,\nworkload,device,fps,time_ms\na,Quest 2,40,20\n")
    assert "line 2: the header goes on" in refusal("convert", sheet)


@pytest.mark.parametrize(
    "metric", ["GPU % Utilization", "% Shaders Busy", "Vertex Instructions / Second"]
)
def test_counters_that_give_no_quantity_are_still_shown(saved, metric):
    log = saved(f"{metric} : 55.0\n% Texture Fetch Stall : 3.0\n\n" * 12)
    assert sorted(row["value"] for row in rows("analyze", log)) == [3, 55]


def test_a_trace_and_costs_whose_names_are_not_utf8(saved):
    name = os.fsdecode(b"caf\xe9")
    sample = Path(__file__).parents[2] / "samples/opencl/svm/before/1.csv"
    trace = saved("", f"{name}.csv")
    trace.write_bytes(sample.read_bytes())
    costs = saved("version = 1\n[costs]\nmap_us = 5\n", f"{name}.toml")
    link = ("--chip-w", 1, "--up-kb", 1, "--up-mbps", 10, "--wait-ms", 10)
    assert any("caf" in str(row) for row in rows("offload", trace, *link))
    timed = rows("timeline", trace, "--costs", costs, "--what-if", "svm")
    assert [row["value"] for row in timed if "caf" in str(row["basis"])] == [5]
