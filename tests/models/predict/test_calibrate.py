"""Calibration files: what they add, and that no run counts twice or is scored as unseen."""

import tomllib

import pytest
from models.predict.helpers import PHONE, one, value, width, write
from pytest import approx

from framecast.api.calibrate import calibrate
from framecast.api.predict import predict
from framecast.api.validate import validate
from support import refusal, rows, run

# The new phone has half the speed of the Snapdragon 865, whose Manhattan score is 122.225.
LAB = f"""workload,device,fps,role
1080p Manhattan Offscreen,Mali Phone,61.1,known
gl_trex_off,{PHONE},200,known
gl_trex_off,Mali Phone,100,known
demo,{PHONE},50,known
demo,Mali Phone,25,known
race,{PHONE},80,known
race,Mali Phone,7,check
"""


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path, "lab.csv", LAB)


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    calibrate(write(folder, "lab.csv", LAB), folder / "lab.toml")
    return (folder / "lab.toml").read_text(encoding="utf-8")


@pytest.fixture
def lab(tmp_path, calibration):
    return write(tmp_path, "lab.toml", calibration)


@pytest.fixture
def game(tmp_path):
    return write(tmp_path, "game.csv", f"workload,device,time_ms\ngame,{PHONE},10\n")


def test_a_new_phone_becomes_a_target(lab, game):
    assert "unknown device" in refusal("predict", game, "--to", "Mali Phone")
    assert value(predict(game, to="mali phone", devices=[lab])) == approx(20, rel=0.06)
    assert len(rows("devices", "Mali Phone", "--devices", lab)) == 1


def test_the_file_is_versioned_and_holds_no_checked_run(lab):
    content = tomllib.loads(lab.read_text(encoding="utf-8"))
    assert (content["version"], content["calibration"]["version"]) == (1, 1)
    times = [run["time_ms"] for run in content["calibration"]["run"]]
    assert times == approx([1000 / fps for fps in (61.1, 200, 100, 50, 25, 80)])


def test_a_run_is_not_counted_twice(sheet, lab, game):
    without, both = (one(validate(sheet, devices=files), "fps") for files in ([], [lab]))
    assert both == without
    once, twice = (predict(game, to="Mali Phone", devices=[lab] * n) for n in (1, 2))
    assert (value(twice), width(twice)) == approx((value(once), width(once)))


@pytest.mark.parametrize("split", ["pairs", "leave-one-out"])
def test_a_calibrated_run_is_not_scored_as_unseen(sheet, lab, split, caplog):
    assert set(validate(sheet, split=split, devices=[lab])["line"]) == {8}
    assert "calibration" in caplog.text


def test_a_stored_result_of_a_test_does_not_predict_that_test(tmp_path):
    header = f"workload,device,fps\nT-Rex Offscreen,{PHONE},"
    stored = write(tmp_path, "a.csv", header + "200\nT-Rex Offscreen,Quest 3,90\n")
    calibrate(stored, tmp_path / "a.toml")
    asked = write(tmp_path, "b.csv", header + "201\ngl_trex_off,Quest 3,91\n")
    assert validate(asked, devices=[tmp_path / "a.toml"]).equals(validate(asked))


def test_a_namesake_workload_is_not_taken_for_the_stored_one(tmp_path, lab):
    newer = write(tmp_path, "new.csv", f"workload,device,fps\ndemo,{PHONE},10\n")
    assert value(predict(newer, devices=[lab]), "fps") == approx(10)


def test_the_advice_is_the_run_that_places_a_stray_device(tmp_path):
    sheet = write(tmp_path, "s.csv", LAB + "solo,Stray,30,known\n")
    advised = calibrate(sheet).drop_nulls("next_workload").row(0, named=True)
    assert (advised["device"], advised["score_fps"]) == ("Stray", None)
    assert advised["next_half_width_pct"] < advised["half_width_pct"] / 2


def test_the_report(sheet, tmp_path):
    result = run("calibrate", sheet, "-o", tmp_path / "out.toml")
    assert "2 of 2" in result.prose
    assert "race on Mali Phone" in result.prose
    assert (tmp_path / "out.toml").exists()


def test_a_device_file_in_use_is_not_overwritten(sheet, lab):
    before = lab.read_bytes()
    assert "would be lost" in refusal("calibrate", sheet, "--devices", lab, "-o", lab)
    assert lab.read_bytes() == before


def test_a_sheet_with_only_bounds_writes_nothing(tmp_path):
    sheet = write(tmp_path, "s.csv", f"workload,device,fps,fps_cap\na,{PHONE},60,60\n")
    assert "nothing to learn" in refusal("calibrate", sheet, "-o", tmp_path / "out.toml")
    assert not (tmp_path / "out.toml").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("version = 2", "reads version 1"),
        ("version = 1\nrun = 3", "double brackets"),
        ('version = 1\nrun = [{ workload = "a", device = "b" }]', "no time_ms"),
        ('version = 1\nrun = [{ workload = "a", device = "b", time_ms = -1 }]', "above 0, not -1"),
        (
            'version = 1\nrun = [{ workload = "a", device = "b", time_ms = nan }]',
            "above 0, not nan",
        ),
    ],
)
def test_a_damaged_calibration_is_refused(tmp_path, game, content, said):
    file = write(tmp_path, "bad.toml", f"version = 1\n[calibration]\n{content}\n")
    assert said in refusal("predict", game, "--devices", file)


def test_stored_captures_are_linked_to_typed_runs_and_recognised(tmp_path, shared):
    log = shared / "corpus" / "quest" / "quest2-moss.vrapi.log"
    header = "workload,device,file,start_s,end_s,time_ms\n"
    capture = f"moss,Quest 2,{log},120,540,\n"
    calibrate(write(tmp_path, "a.csv", header + capture + "moss,New,,,,3\n"), tmp_path / "a.toml")
    table = predict(
        log, device="Quest 2", start=120, end=540, to="New", devices=[tmp_path / "a.toml"]
    )
    assert value(table) == approx(3, rel=0.01)
