"""What engines and phone tools write, from the file to the verdict."""

import pytest
from pytest import approx

import framecast
from reading import Read
from support import refusal, run


@pytest.fixture(scope="module")
def cases(shared):
    return shared / "cases/engines"


def worst_stretch(path):
    return framecast.analyze(path, by="stretch").row(0, named=True)


def frames_in(path):
    return len(Read(path).table.filter(metric="frame_ms"))


def test_scenes(cases):
    for options, others in (({}, {"Loading"}), ({"skip": "Loading"}, set())):
        table = framecast.analyze(cases / "scenes.csv", by="scene", **options)
        found = {
            s: row
            for s, *row in table.filter(quantity="fps_mean")[
                "scene", "verdict", "target_fps", "value"
            ].rows()
        }
        assert found["Town"] == ["smooth", 60, approx(60, abs=0.1)]
        assert found["Boss"] == ["misses", 60, approx(43.4, abs=0.05)]
        assert found.keys() - {"Town", "Boss"} == others
    headline = run("analyze", cases / "scenes.csv", "--skip", "Loading").out.split("\n\n")[1]
    assert "Boss" in headline and "Town" not in headline


def test_a_frames_cpu_time_shows_the_cause(cases):
    worst = worst_stretch(cases / "cpu-bound.csv")
    assert (worst["cause"], worst["start_s"]) == ("cpu", approx(10, abs=0.5))


@pytest.mark.parametrize(
    ("name", "cpu_ms"),
    [("unreal-csv", 9), ("unreal-fpschart", 9), ("unity-timings", 9), ("presentmon", 6.1)],
)
def test_500_frames_at_50_fps(cases, figures, name, cpu_ms):
    found = figures(path := cases / f"{name}.csv")
    assert (frames_in(path), found["unobserved_s"]) == (500, 0)
    assert (found["fps_mean"], found["cpu_ms"]) == approx((50, cpu_ms), abs=0.1)


def test_unreal_misses_its_logged_target_for_the_gpu(cases, figures):
    found, worst = figures(cases / "unreal-csv.csv"), worst_stretch(cases / "unreal-csv.csv")
    assert (found["device"], found["verdict"]) == ("Adreno 740", "misses")
    assert (found["target_fps"], found["cap_source"]) == (60, "logged")
    assert (worst["cause"], worst["start_s"]) == ("gpu", approx(5, abs=0.5))
    assert "names no scenes" in refusal("analyze", cases / "unreal-csv.csv", "--scene", "GC")


def test_mangohud(cases, figures):
    found = figures(cases / "mangohud.csv")
    assert (found["big_jank"], found["fps_low1"]) == (4, approx(8.2, abs=0.05))


def test_perfdog_on_android(cases, figures):
    found = figures(cases / "perfdog-android.json")
    assert (found["frame_ms_p50"], found["frame_ms_max"]) == (25, 200)
    assert [found[n] for n in ("gpu_load", "power_w", "temperature_c")] == approx([0.985, 5.2, 61])


def test_the_app_scene(cases, figures):
    path = cases / "scene-app.csv"
    clocks = [figures(path, window=each)["gpu_mhz"] for each in (":20", "40:")]
    assert (clocks, figures(path)["power_w"]) == ([680, 490], approx(5.46))
    assert worst_stretch(path)["gpu_load"] == approx(0.98, abs=0.005)


def test_another_table_needs_its_columns_named(cases, figures):
    assert "--column fps=FPS:60" in refusal("analyze", cases / "fps-table.csv")
    for more in ([], ["time_s=LU(s)"]):
        found = figures(cases / "fps-table.csv", column=["fps=FPS:60", *more])
        assert (found["verdict"], found["target_fps"]) == ("misses", 60)
        assert found["missed_pct"] == approx(50)


def test_android_studios_log_and_json_lines(cases, figures):
    found = figures(cases / "android-studio.logcat")
    assert (found["samples"], found["target_fps"], found["device"]) == (120, 72, "Quest 2")
    assert frames_in(cases / "frames.jsonl") == 900


@pytest.mark.parametrize(
    ("name", "what", "instead"),
    [
        ("cases/engines/systrace.txt", "a systrace", "framecast record"),
        ("cases/engines/unity-perftest.json", "Unity", "FrameLog.cs"),
        ("corpus/frames/pixel5-surfaceview.timestats.txt", "--timestats", "--latency"),
        ("corpus/frames/pixel5-surfaceview.gfxinfo.txt", "dumpsys gfxinfo", "--latency"),
    ],
)
def test_files_that_cannot_show_a_run_are_named(shared, name, what, instead):
    said = refusal("analyze", shared / name)
    assert what in said and instead in said


@pytest.mark.parametrize(
    ("name", "frames", "known"),
    [
        (
            "pixel5-surfaceview.latency.txt",
            125,
            {"fps_mean": 39.87, "frame_ms_p50": 16.68, "frame_ms_max": 1067.1, "duration_s": 3.135},
        ),
        ("unity-analyzer-semicolons.csv", 300, {"fps_mean": 45.10, "frame_ms_p99": 32.14}),
    ],
)
def test_real_frames(shared, figures, name, frames, known):
    found = figures(path := shared / "corpus/frames" / name)
    assert frames_in(path) == frames
    assert {key: found[key] for key in known} == approx(known, rel=1e-3)


def test_several_captures_are_one_table_with_the_worst_first(cases):
    names = ["mangohud", "scenes", "cpu-bound", "unreal-csv", "scene-app", "unreal-fpschart"]
    lines = run("analyze", *(cases / f"{name}.csv" for name in names)).out.splitlines()
    listed = [line.split()[0] for line in lines if " misses " in line and ".csv" in line.split()[0]]
    assert len(lines) < 25 and sorted(listed) == sorted(f"{name}.csv" for name in names)
    assert (listed[0], listed[-1]) == ("scenes.csv", "mangohud.csv")
