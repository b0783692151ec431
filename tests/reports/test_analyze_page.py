"""`analyze -o FILE.html`, on synthetic captures unless a test takes `shared`."""

import numpy as np
import polars as pl
import pytest

from support import SAMPLES, refusal, run
from synthetic import realtime, realtime_rows

CAPTURE = SAMPLES / "synthetic-capture.csv"
SNAPSHOT = "ID,Name,Parameters,Context,Thread,Clocks\n,Opaque,,,,\n"


def test_the_page_says_what_the_terminal_says_in_labels(page):
    args = "analyze", CAPTURE, "--device", "Snapdragon 865", "--fps-cap", 60
    found, text = page(*args), run(*args).prose
    assert found.answer in text and "GPU-bound at" in found.text
    assert "time_ms" in text and "time_ms" not in found.text
    assert "--phases" in text and "--phases" in found.html
    assert found.html == page(*args).html


def test_the_advice_follows_the_timeline(page):
    text = page("analyze", CAPTURE, "--device", "Snapdragon 865", "--fps-cap", 60).text
    assert text.index("Over time") < text.index("lever") < text.index("Every figure")


@pytest.mark.parametrize(("after", "until_s"), [([], 29.75), ([600] * 40, 30)])
def test_phases_and_throttling_are_marked(tmp_path, page, after, until_s):
    hz = np.array([600] * 80 + [400] * 40 + after) * 1e6
    path = realtime(tmp_path, {"FPS": hz / 10e6, "Clocks / Second": hz, "GPU Frequency": hz})
    found = page("analyze", path, "--phases")
    series = found.series("Over time")
    for lane in ("heat", "missed"):
        assert [*series[lane]["low"], *series[lane]["x"]] == pytest.approx([20, until_s], abs=0.3)
    assert series["phase"]["names"][:2] == ["1", "2"]
    assert [row["FPS"] for row in found.numbers(f"{2 + bool(after)} steady")][:2] == ["60", "40"]


def test_each_visit_to_a_scene_is_shaded(scenes, page):
    path = scenes(["town", "cave", "town"])
    lane = page("analyze", path).series("Over time")["scene"]
    assert lane["names"] == ["town", "cave", "town"]
    assert lane["low"] + lane["x"] == pytest.approx([0, 10, 20, 10, 20, 30], abs=0.1)


def test_loads_and_roofline(tmp_path, page):
    # The Adreno 650 has 768 lanes, which at 500 MHz fill 384G slots a second. It works half the
    # time and fills 48G, so 96G while it works, a quarter of the peak, for 2G + 2G bytes.
    metrics = {
        "FPS": 50,
        "Clocks / Second": 250e6,
        "Fragment ALU Instructions / Sec (Full)": 48e9,
        "Fragment ALU Instructions / Sec (Half)": 0,
        "% Texture Pipes Busy": 70,
        "Read Total (Bytes/sec)": 1e9,
        "Write Total (Bytes/sec)": 1e9,
    }
    found = page("analyze", realtime(tmp_path, metrics), "--device=Adreno 650", "--gpu-mhz=500")
    bars = found.marks("Load")
    assert (bars["texture"][0], bars["ALU"][0]) == pytest.approx((70, 25))
    assert [row["of peak"] for row in found.numbers("Load")][:2] == ["70.0%", "25.0%"]
    dot = found.series("Roofline")["this run"]
    assert dot["x"] + dot["y"] == pytest.approx([24, 96e9])
    assert "25% of the ALU roof" in found.text and "EFU, geometry" in found.text


def test_a_long_capture_keeps_its_one_stall(tmp_path, page):
    fps = np.random.default_rng(1).normal(60, 1, 20_000)
    fps[12_344] = 5
    found = page("analyze", realtime(tmp_path, {"FPS": fps, "Clocks / Second": 0 * fps + 3e8}))
    assert min(found.series("Over time")["FPS"]["y"]) == 5
    rows = {row["series"]: row for row in found.numbers("Lowest and highest")}
    cycles = rows["cycles a frame"]
    assert (cycles["highest"], cycles["highest at"], rows["FPS"]["lowest"]) == (
        "60M",
        "3086.0",
        "5",
    )


def test_an_hour_of_frames_is_under_10_mb_and_its_slowest_frame_shows(tmp_path, page):
    frame_ms = np.random.default_rng(2).normal(1000 / 120, 0.3, 432_000).round(3)
    frame_ms[300_000] = 400
    frames = pl.DataFrame({"frame_ms": frame_ms, "gpu_ms": frame_ms / 2, "cpu_ms": frame_ms / 4})
    frames.write_csv(path := tmp_path / "frames.csv")
    found = page("analyze", path)
    assert len(found.html) < 10e6
    assert len(found.series("Over time")["frame ms"]["y"]) == frame_ms.size
    assert max(found.series("Over time")["GPU ms"]["y"]) == 200
    spread = found.series("How the frame times")[""]
    assert (spread["x"][0], spread["y"][0]) == pytest.approx((400, 100 / frame_ms.size))
    first = found.numbers("The longest frames")[0]
    assert float(first["at s"]) == pytest.approx(frame_ms[:300_001].sum() / 1000, abs=0.02)


def test_thousands_of_draws_are_all_listed(tmp_path, page):
    draws = (f"{n},glDrawArrays,a,0x1,7,{1000 if n != 77 else 2_999_000}\n" for n in range(1, 3001))
    (path := tmp_path / "snapshot.csv").write_text(SNAPSHOT + "".join(draws))
    found = page("analyze", path, "--by", "draw", "--top", 0)
    rows = found.numbers("Where the time goes")
    assert (len(rows), rows[0]["draw"], rows[0]["of frame"]) == (3000, "77", "50.0%")
    assert found.marks("Where the time goes")["77 glDrawArrays"][0] == pytest.approx(50)
    assert page("analyze", path, "--by", "pass").numbers("Where the time")[0]["draws"] == "3000"


def test_many_captures_are_listed_and_the_worst_charted(tmp_path, page):
    paths = [
        realtime(tmp_path, realtime_rows({"FPS": 30 + n, "Clocks / Second": 1e8}), name=f"{n}.csv")
        for n in range(7)
    ]
    found = page("analyze", *paths, "--target-fps", 30)
    assert sorted(int(row["mean FPS"]) for row in found.numbers("Runs")) == [*range(30, 37)]
    assert len(found.plots["Over time"]) == 6


def test_published_results_name_their_one_workload_no_more_than_needed(page):
    found = page("analyze", SAMPLES / "gfxbench-trex.csv")
    assert "5.3 FPS (Adreno 306)" in found.answer and "gl_trex" not in found.answer
    assert found.marks("Runs")["Adreno 750"][0] == pytest.approx(536.5)


def test_one_sample(tmp_path, page):
    found = page("analyze", realtime(tmp_path, {"FPS": 50, "Clocks / Second": 1e8}, samples=1))
    assert [row["median"] for row in found.numbers("Lowest and highest")] == ["50", "2M"]


def test_real_msaa_steps(shared, page):
    found = page("analyze", shared / "corpus/snapdragon/mi10-msaa-1080p.csv", "--phases")
    reads = [float(row["read B/s"].rstrip("M")) for row in found.numbers("3 steady phases")]
    assert reads == pytest.approx([699.3, 828.0, 950.3], rel=0.01)


@pytest.mark.parametrize(
    ("name", "device", "said"),
    [
        ("quest/quest2-beatsaber.counters.log", "Quest 2", "41.3G"),
        ("snapdragon/iqoo10-sdpcli-excerpt.csv", "Adreno 730", "1.46G"),
        ("quest/quest2-gymclass.ovrmetrics.csv", "Quest 2", "power W"),
        ("gfxbench/mi2a_gl_trex_off.json", "Adreno 320", "12.9 FPS"),
    ],
)
def test_real_captures(shared, page, name, device, said):
    assert said in page("analyze", shared / "corpus" / name, "--device", device).text


def test_without_the_extra_a_page_has_its_verdict_and_tables(page, without_plot):
    found = page("analyze", CAPTURE)
    assert found.numbers("Every figure") and not found.plots and len(found.html) < 100_000
    assert 'pip install ".[plot]"' in found.text


def test_an_image_is_saved_from_the_page(tmp_path):
    assert ".html" in refusal("analyze", CAPTURE, "-o", tmp_path / "chart.png")
