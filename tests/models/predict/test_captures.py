"""From a capture or a sheet, through the verdict, to `holds`. The frame logs are synthetic."""

import re

import polars as pl
import pytest
from models.predict.helpers import one, write
from pytest import approx

from framecast import advise, check, predict, tiers, validate
from support import run

SOURCE = "Snapdragon 888"
# About 0.6 of the source's CPU rate and 0.6 of its GPU's; and 0.7 and 0.3.
OLDER, CHEAPER = "Snapdragon 845", "Snapdragon 695"
ASKED = {"device": SOURCE, "to": OLDER, "target_fps": 60}


@pytest.fixture
def log(tmp_path):
    """At a steady 60 FPS, from parts of so many seconds with a GPU time, a CPU time and a scene."""

    def written(*parts, name="log.csv"):
        header = ",".join(["frame_ms", "gpu_ms", "cpu_ms", "scene"][: len(parts[0])])
        rows = (f"16.667,{','.join(map(str, row))}\n" * 60 * seconds for seconds, *row in parts)
        return write(tmp_path, name, header + "\n" + "".join(rows))

    return written


def holds(*args, **options):
    return one(predict(*args, **options), "fps")["holds"]


def test_a_logged_cpu_time_sets_the_rate_on_a_slower_cpu(log):
    row = one(predict(log((10, 2, 15)), **ASKED), "fps")
    assert (row["predicted"], row["limited_by"]) == (approx(0.6 * 1000 / 15, rel=0.05), "cpu")


@pytest.mark.parametrize(("slow_s", "expected"), [(1, "yes"), (8, "undecided")])
def test_the_cpus_slow_frames_count_once_they_are_a_twentieth(log, slow_s, expected):
    path = log((24, 2, 4), (slow_s, 2, 15))
    assert holds(path, **ASKED) == expected
    assert (advise(path, device=SOURCE, to=OLDER)["lever"][0] == "cpu") == (expected != "yes")
    assert holds(path, device=SOURCE, pixel_scale=0.9, target_fps=60) == "yes"


@pytest.mark.parametrize("slow", [(15, 2), (2, 15)])
def test_a_gate_does_not_pass_on_a_median_whose_slow_frames_would_miss(log, tmp_path, slow):
    budget = write(tmp_path, "b.toml", f'version = 1\n[[limit]]\ndevice = "{OLDER}"\nmin_fps = 60')
    found = check(log((24, 2, 2), (8, *slow)), budget=budget, device=SOURCE)
    assert found["exit_code"].to_list() == [3]


def test_the_target_decides_which_scene_is_the_heaviest(log):
    path = log((10, 7, 2, "Fire"), (10, 2, 7.5, "Crowd"))
    row = one(predict(path, **ASKED | {"to": CHEAPER}), "fps")
    assert (row["scene"], row["holds"] == "yes") == ("Fire", False)


def test_advice_for_another_device_is_on_the_scene_that_fails_there(log):
    path = log((10, 4, 2, "Fire"), (10, 2, 15, "Crowd"))
    assert advise(path, device=SOURCE, to=OLDER)["lever"][0] == "cpu"


def sheet(tmp_path, **columns):
    path = tmp_path / "sheet.csv"
    columns["file"] = [each.name for each in columns["file"]]
    pl.DataFrame({"workload": "game", "device": SOURCE} | columns).write_csv(path)
    return path


def test_presets_whose_heaviest_scenes_differ_are_both_whole(log, tmp_path):
    low = log((5, 1, 2, "Fire"), (5, 1, 3, "Crowd"), name="low.csv")
    high = log((5, 4, 2, "Fire"), (5, 1, 3, "Crowd"), name="high.csv")
    table = tiers(sheet(tmp_path, file=[low, high], preset=["low", "high"]), 60, to="Galaxy S23")
    assert table["preset", "holds"].row(0) == ("high", "yes")


@pytest.mark.parametrize("split", ["role", "pairs", "leave-one-out"])
def test_nothing_that_a_checked_capture_shows_reaches_its_prediction(log, tmp_path, split):
    known, found = log((5, 6, 2, "Fire"), (5, 3, 4, "Crowd"), name="known.csv"), []
    for parts in (
        [(5, 9, 3, "Fire"), (5, 5, 6, "Crowd")],
        [(5, 2, 1, "Fire"), (5, 15, 9, "Crowd")],
    ):
        path = sheet(tmp_path, file=[known, log(*parts)], device=[SOURCE, OLDER])
        rows = validate(path, split=split).filter(line=3, quantity="time_ms", model="units")
        found.append(rows.sort("scene")["predicted", "low", "high"].to_numpy())
    assert found[0].shape == (2, 3) and found[0] == approx(found[1])


def test_a_game_whose_name_holds_a_benchmarks_still_has_a_cpu(log):
    assert holds(log((10, 3), name="ctr_export.csv"), **ASKED) == "undecided"


@pytest.mark.parametrize(("asked", "third"), [(None, (None, None)), (40, (40, "yes"))])
def test_a_row_is_held_to_its_own_target(asked, third):
    runs = {"workload": [*"abc"], "device": SOURCE, "fps": 45, "target_fps": [30, 60, None]}
    table = predict(pl.DataFrame(runs), target_fps=asked).filter(quantity="fps")
    assert table["target_fps", "holds"].rows() == [(30, "yes"), (60, "no"), third]


def test_the_report_names_the_target_that_a_row_was_held_to(tmp_path):
    text = f"workload,device,fps,target_fps\na,{SOURCE},45,30\nb,{SOURCE},45,\n"
    asked = "predict", write(tmp_path, "s.csv", text), "--target-fps", 60, "--format", "junit"
    assert re.findall(r"(holds|not hold) (\d+)", run(*asked).out)[:2] == [
        ("holds", "30"),
        ("not hold", "60"),
    ]


def test_a_higher_target_lifts_only_a_cap_that_was_inferred(log, shared):
    faster = ASKED | {"to": "Snapdragon 8 Gen 3", "target_fps": 90}
    path, logged = log((10, 2, 2)), shared / "cases" / "verdicts" / "steady.log"
    assert (holds(path, **faster), holds(path, fps_cap=60, **faster)) == ("yes", "no")
    row = one(predict(logged, device="Quest 2", to="Quest 3", target_fps=90), "fps")
    assert (row["predicted"], row["holds"]) == (72, "no")


def test_check_predicts_and_warns_once_whatever_caps_were_inferred(log, tmp_path, shared):
    limits = "".join(f'[[limit]]\ndevice = "{each}"\nmin_fps = 60\n' for each in (OLDER, CHEAPER))
    budget = write(tmp_path, "b.toml", "version = 1\n" + limits)
    halved = write(tmp_path, "30.csv", "frame_ms\n" + "33.333\n" * 300)
    path = sheet(tmp_path, file=[log((10, 2, 2)), halved])
    assert check(path, budget=budget)["device"].to_list() == [OLDER, CHEAPER]
    warned = run("check", path, "--budget", budget).err.splitlines()
    assert len(warned) == len(set(warned))


def test_a_what_if_on_an_idle_unit_hardly_widens_the_range():
    loads = {"util_alu": 0.9, "util_geometry": 0.01}
    runs = pl.DataFrame([{"workload": "game", "device": SOURCE, "time_ms": 20} | loads])
    saved = advise(runs, target_fps=60).filter(lever="geometry")
    assert saved["saved_high"].item() < 0.01 * 20


def test_a_source_that_misses_is_not_predicted_as_if_it_held(shared):
    log = shared / "corpus/quest/quest2-vrchat.vrapi.log"
    assert "median second" in run("predict", log, "--device", "Quest 2", "--to", "Quest 3").prose
