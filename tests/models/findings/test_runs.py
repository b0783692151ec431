"""Ordinary games with no options given. The shared cases are synthetic; the corpus is real."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import framecast
from support import rows, run

PHONE = "Snapdragon 865"


@pytest.fixture
def runs(shared):
    return shared / "cases/runs"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("60-on-120hz.txt", {"verdict": "smooth", "fps_cap": 60, "cap_source": "inferred"}),
        ("steady-60.csv", {"verdict": "smooth", "target_fps": 60, "hitch_ms_per_s": 0}),
        ("falls-to-30.csv", {"verdict": "misses", "target_fps": 60, "missed_pct": 62.5}),
        ("held-at-30.csv", {"verdict": "smooth", "fps_cap": 30, "cap_source": "inferred"}),
        ("alternating.csv", {"verdict": "uneven", "hitch_ms_per_s": 250}),
        ("hitch-every-2s.csv", {"verdict": "uneven", "hitch_ms_per_s": 16.7}),
        ("whole-ms.csv", {"fps_low1": 26.0}),
        ("one-freeze.csv", {"frame_ms_max": 1070}),
        ("gpu-longer-than-frame.csv", {"fps_uncapped": 60, "limited_by": "cap"}),
        ("relaunch.log", {"verdict": "uneven", "missed_pct": 0, "fps_mean": 72}),
    ],
)
def test_the_shared_cases(runs, judged, name, expected):
    found = judged(runs / name)
    for key, value in expected.items():
        assert found[key] == (value if isinstance(value, str) else pytest.approx(value, rel=0.01))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("60-on-120hz.txt", "inferred"),
        ("held-at-30.csv", "19 ms"),
        ("one-freeze.csv", "one frame took 1.07 s"),
        ("gpu-longer-than-frame.csv", "at most"),
    ],
)
def test_the_first_screen_has_what_qualifies_the_verdict(runs, name, words):
    assert words in run("analyze", runs / name).prose.partition("quantity")[0]


def test_a_fall_is_found_where_it_begins(runs):
    (stretch,) = rows("analyze", runs / "falls-to-30.csv", "--by", "stretch")
    assert stretch["start_s"] == pytest.approx(15, abs=0.5)


def test_the_time_in_which_the_app_was_closed_is_unobserved(runs, judged):
    assert judged(runs / "relaunch.log")["unobserved_s"] == pytest.approx(22, abs=1)


def test_a_level_that_never_changes_is_no_cause(runs):
    causes = {
        row["cause"] for row in rows("analyze", runs / "power-save-blamed.log", "--by=stretch")
    }
    assert causes and "heat" not in causes


def test_the_stalls_of_a_gpu_that_is_mostly_idle_are_not_its_fault(shared):
    capture = shared / "corpus/snapdragon/mi10-msaa-scale085.csv"
    causes = set(framecast.analyze(capture, device="Mi 10", by="stretch")["cause"])
    assert causes == {"unknown"}


def test_a_steady_run_passes_and_holds_its_own_rate(runs):
    capture = runs / "steady-60.csv"
    assert run("check", capture, "--budget", runs / "60fps.toml").code == 0
    assert set(framecast.predict(capture, device=PHONE, target_fps=60)["holds"]) == {"yes"}


@pytest.mark.parametrize(("column", "cap"), [("cpu_ms", None), ("gpu_ms", None), ("other_ms", 40)])
def test_a_plateau_on_which_a_processor_is_full_is_no_cap(tmp_path, judged, column, cap):
    pl.DataFrame({"frame_ms": [25.0] * 800, column: 24.5}).write_csv(tmp_path / "a.csv")
    found = judged(tmp_path / "a.csv")
    assert (found["fps_cap"], found["verdict"]) == (cap, "smooth" if cap else "misses")


@pytest.mark.parametrize("place", [0, 1, 1800])
def test_a_freeze_is_a_flaw_wherever_it_lies(place):
    frame_ms = np.insert(np.full(3600, 1000 / 60), place, 150)
    assert framecast.analyze(pl.DataFrame({"frame_ms": frame_ms}))["verdict"][0] == "uneven"


def test_a_cap_above_the_screens_rate_is_no_target(runs, judged):
    assert judged(runs / "60-on-120hz.txt", fps_cap=144)["target_fps"] == 120


def test_with_its_logged_cap_hidden_a_smooth_headset_log_gets_its_true_one(shared, tmp_path):
    found = []
    for log in (shared / "corpus/quest").glob("*.vrapi.log"):
        logged = framecast.analyze(log, start=120, end=540).row(0, named=True)
        if logged["verdict"] == "smooth":
            fps = re.findall(rf" {logged['process']} .*?FPS=(\d+)/", log.read_text())[120:540]
            lines = [f"game,FPS,{at}000000,0,{each}\n" for at, each in enumerate(fps)]
            hidden = tmp_path / "hidden.csv"
            hidden.write_text("Process,Metric,Timestamp,TimestampRaw,Value\n" + "".join(lines))
            inferred = framecast.analyze(hidden).row(0, named=True)
            found.append((inferred["cap_source"], inferred["fps_cap"] == logged["fps_cap"]))
    assert len(found) >= 6 and set(found) == {("inferred", True)}


def test_tiers_need_no_typed_cap(shared):
    sheet = pl.DataFrame(
        {
            "workload": "scene",
            "device": "Mi 10",
            "file": str(shared / "corpus/snapdragon/mi10-msaa-1080p.csv"),
            "preset": ["low", "medium", "high"],
            "start_s": [10, 35, 70],
            "end_s": [25, 50, 85],
        }
    )
    phones = ["Galaxy S24", "Galaxy A54", "Galaxy A16", "Pixel 2 XL", "Mi 10"]
    bare, capped = (
        framecast.tiers(each, 30, to=phones)["device", "preset", "holds"].rows()
        for each in (sheet, sheet.with_columns(fps_cap=30))
    )
    assert bare == capped and bare[0][1] == "high"


@st.composite
def frame_logs(draw):
    """Synthetic: stretches at rates near the usual ones, with jitter and perhaps hitches."""
    random, base = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from([30, 60]))
    shares = st.sampled_from([1, 1, 1, 0.9997, 0.985, 0.97, 0.94, 0.7, 1.2])
    parts = draw(st.lists(st.tuples(shares, st.integers(1, 20)), min_size=1, max_size=3))
    frame_ms = np.concatenate([[1000 / base / share] * (base * s) for share, s in parts])
    frame_ms *= random.normal(1, 0.01, frame_ms.size)
    frame_ms[:: draw(st.sampled_from([10**6, 400, 50]))] *= 3
    return pl.DataFrame({"frame_ms": frame_ms, "gpu_ms": draw(st.sampled_from([5.0, 14.0]))})


@settings(max_examples=8)
@given(frame_logs(), st.sampled_from([29.5, 30, 45, 58, 60, 90]))
def test_every_command_agrees_on_whether_a_run_holds_a_target(tmp_path_factory, log, target):
    folder = tmp_path_factory.mktemp("agree")
    (folder / "in").mkdir()
    log.write_csv(capture := folder / "in/run.csv")
    (folder / "budget.toml").write_text(f"version = 1\n[[limit]]\nmin_fps = {target}\n")
    asked = {"device": PHONE, "target_fps": target}
    verdict = framecast.analyze(capture, **asked)["verdict"][0]
    assert framecast.run_fleet(folder / "in", folder / "out", **asked)["verdict"][0] == verdict
    sheet = pl.select(workload=pl.lit("game"), device=pl.lit(PHONE), file=pl.lit(str(capture)))
    holds = {
        framecast.predict(capture, **asked).filter(quantity="fps")["holds"].item() == "yes",
        framecast.tiers(sheet.with_columns(preset=pl.lit("only")), target, to=PHONE)["holds"][0]
        == "yes",
        *(
            framecast.check(each, budget=folder / "budget.toml")["verdict"].item() == "pass"
            for each in (capture, folder / "out")
        ),
    }
    assert holds == {verdict != "misses"}
