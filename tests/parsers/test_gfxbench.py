"""GFXBench results of every kind."""

import json

import pytest

from framecast import InputError
from framecast.models.gfxbench import TESTS, canonical_test
from reading import Read
from support import warnings_of


@pytest.mark.parametrize(
    ("name", "test_id"),
    [
        ("1080p Manhattan Offscreen", "gl_manhattan_off"),
        ("manhattan 3.0 offscreen", "gl_manhattan_off"),
        ("Manhattan 3.1", "gl_manhattan31"),
        ("1440p Manhattan 3.1.1 Offscreen", "gl_manhattan311_wqhd_off"),
        ("Aztec Ruins High Tier Offscreen", "gl_5_high_off"),
        ("1080p Aztec Ruins Vulkan (Normal Tier) Offscreen", "vulkan_5_normal_off"),
        ("GL_TREX_OFF", "gl_trex_off"),
        ("T-Rex Onscreen", "gl_trex"),
        ("4K Aztec Ruins OpenGL (High Tier) Offscreen", "gl_5_high_4k_off"),
        ("Aztec Ruins Vulkan High Tier 2160p Offscreen", "vulkan_5_high_4k_off"),
        ("Aztec Ruins (High Tier) Offscreen 3840x2160", "gl_5_high_4k_off"),
        ("1440p Manhattan Offscreen", "gl_manhattan_wqhd_off"),
        ("Manhattan Offscreen", "gl_manhattan_off"),
        ("Car Chase Offscreen score", "gl_4_off"),
        ("Car\u00a0Chase\u00a0score", "gl_4"),
        ("1440p Manhattan 3.1 Offscreen score", "gl_manhattan311_wqhd_off"),
        ("4K T-Rex Offscreen", None),
        ("Battery test - T-Rex", None),
    ],
)
def test_names_of_tests(name, test_id):
    assert canonical_test(name) == test_id


def test_no_two_tests_share_a_spelling():
    for test in TESTS.values():
        assert canonical_test(test.id) == canonical_test(test.name) == test.id


def test_result_json_gives_fps_not_frames_and_skips_failures(exports):
    result = Read(exports / "gfxbench.json")
    assert set(result.table["device", "gpu_mhz"].rows()) == {("Adreno 540", 710)}
    assert result.table["workload", "width", "fps", "fps_cap", "mtexels_per_s"].rows() == [
        ("gl_trex_off", 1920, 112.5, None, None),
        ("gl_trex", 2560, 59.8, 60, None),
        ("gl_fill2_off", 1920, None, None, "9800.5"),
    ]
    assert "1 of 4" in warnings_of(result)[0]


def result_json(test_id, fps, marked=False, **config):
    details = {"fps": fps, "renderer": "Adreno (TM) 650", "is_vsync_limited": marked}
    result = {"test_id": test_id, "status": "OK", "unit": "frames", "gfx_result": details}
    flags = ["VSYNC_LIMITED"] * marked
    return json.dumps({"results": [result | {"desc": {"raw_config": config}}], "flags": flags})


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize(
    ("test_id", "fps", "cap"),
    [
        ("vulkan_5_normal", 59.9, 60),
        ("gl_trex", 119.6, 120),
        ("gl_manhattan31", 41, None),
        ("gl_manhattan_off", 60, None),
    ],
)
def test_a_result_is_judged_by_its_fps_not_the_vsync_marks(parsed, test_id, fps, cap, marked):
    assert parsed(result_json(test_id, fps, marked)).table["fps_cap"].to_list() == [cap]


@pytest.mark.parametrize(
    ("config", "suffix"),
    [
        ({"single_frame": -1, "fsaa": 0, "play_time": 62000, "start_animation_time": 0}, ""),
        ({"single_frame": 20000, "play_time": 5000}, " (single_frame 20000)"),
        ({"single_frame": 0}, " (single_frame 0)"),
        ({"play_time": 5000}, " (play_time 5000)"),
        ({"fsaa": 4}, " (fsaa 4)"),
    ],
)
def test_a_run_with_other_settings_is_a_workload_of_its_own(parsed, config, suffix):
    found = parsed(result_json("gl_manhattan_off", 180, **config))
    assert found.table["workload", "width"].rows() == [("gl_manhattan_off" + suffix, 1920)]
    assert (canonical_test(found.table["workload"][0]) is None) == bool(suffix)
    assert len(warnings_of(found)) == bool(suffix)


def test_only_failures_is_an_error(refused, text_of):
    assert "4 of 4" in refused(text_of("gfxbench.json").replace('"OK"', '"CANCELLED"'))


def test_results_folder_goes_on_past_a_broken_file(tmp_path, text_of):
    for stamp, text in (("1", text_of("gfxbench.json")), ("2", text_of("gfxbench.json")[:300])):
        (tmp_path / "results" / stamp).mkdir(parents=True)
        (tmp_path / "results" / stamp / "gl_trex_off.json").write_text(text, encoding="utf-8")
    for folder in (tmp_path, tmp_path / "results"):
        result = Read(folder)
        assert result.table["fps"].to_list() == [112.5, 59.8, None]
        assert "not valid JSON" in warnings_of(result)[0]


def test_folder_without_results(tmp_path):
    with pytest.raises(InputError, match="a folder with no results"):
        Read(tmp_path)


def test_toplist(exports):
    result = Read(exports / "toplist.csv")
    assert result.table[
        "line", "workload", "device", "width", "fps", "fps_cap", "phone"
    ].rows() == [
        (2, "gl_manhattan_off", "Adreno 730", 1920, 190.5, None, "Example One (A, B)"),
        (3, "gl_manhattan", "Adreno 730", 2400, 119.75, 120, "Example One (A, B)"),
        (4, "gl_5_high_off", "Adreno 650", 2560, 20.25, None, "Example Two"),
    ]
    assert "1 of 5" in warnings_of(result)[0]


def test_workload_automation(exports):
    result = Read(exports / "automation.csv")
    assert result.table["workload", "device", "height", "fps", "id", "iteration"].rows() == [
        ("gl_4_off", "Adreno 650", 1080, 50.5, "wk1", "1"),
        ("gl_manhattan311_wqhd_off", "Adreno 650", 1440, 47.75, "wk2", "2"),
    ]
    assert "2 of 4" in result.report


def test_workload_automation_with_old_names_and_labelled_jobs(parsed):
    table = parsed(
        "id,workload,iteration,metric,value,units\n"
        "1,cold_run,1,Car Chase Offscreen score,35.0,FPS\n"
        "1,cold_run,1,execution_time,400.1,seconds\n"
        "2,warm_run,1,1440p Manhattan 3.1 Offscreen score,31.0,FPS\n"
        "3,other,1,Fill,12,ms\n"
    ).table
    assert table["workload", "fps", "job"].rows() == [
        ("gl_4_off", 35, "cold_run"),
        ("gl_manhattan311_wqhd_off", 31, "warm_run"),
    ]


def test_typed_4k_score(parsed):
    table = parsed("4K Aztec Ruins Vulkan (High Tier) Offscreen 1736 Frames (27 Fps)").table
    assert table["workload", "width", "fps"].rows() == [("vulkan_5_high_4k_off", 3840, 1736 / 64.3)]


def test_typed_scores(exports):
    table = Read(exports / "typed.txt").table
    assert table["line", "workload", "device", "fps", "mtexels_per_s"].rows() == [
        (2, "gl_manhattan31_off", "Adreno 630", 2579 / 62, None),
        (3, "gl_trex_off", "Adreno 630", 150, None),
        (5, "vulkan_5_high_off", "Adreno 630", 9.6, None),
        (6, "gl_fill2_off", "Adreno 630", None, "7250"),
    ]


@pytest.mark.parametrize(
    "score",
    [
        "2579 Frames (42 Fps)",
        "42FPS (2.579 Frames)",
        "2,579 frames",
        "2 579 Frames (41,6 fps)",
        "2\u202f579 Frames",
        "\n2579 Frames\n(42 Fps)",
    ],
)
def test_typed_frames_in_any_locale(parsed, score):
    table = parsed(f"Manhattan Offscreen\t{score}\n").table
    assert table["workload", "device", "fps"].rows() == [("gl_manhattan_off", None, 2579 / 62)]


@pytest.mark.parametrize(
    ("line", "test_id", "fps"),
    [("Manhattan 3.1 120 fps", "gl_manhattan31", 120), ("ALU 2 120 fps", "gl_alu2", 120)],
)
def test_typed_name_that_ends_in_a_digit(parsed, line, test_id, fps):
    assert parsed(line).table["workload", "fps"].rows() == [(test_id, fps)]


def test_typed_frames_that_belong_to_another_test(parsed):
    result = parsed("T-Rex Offscreen: 2579 Frames (42 Fps)\n")
    assert result.table["fps"].to_list() == [42]
    assert "46.1 FPS" in warnings_of(result)[0]


def test_typed_score_without_a_name(refused):
    assert "line 1: a score with no test's name" in refused("2579 Frames (42 Fps)\n")
