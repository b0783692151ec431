"""ovrgpuprofiler's render-stage and per-draw traces."""

import pytest
from pytest import approx

import framecast
from support import refusal


def surface(size, ms, stages="", bins="4   864x448 bins ( 4   rendered)"):
    return (
        f"Surface 0    | {size} | color 32bit, depth 24bit, stencil 0 bit, MSAA 4, "
        f"Mode: 1 (HwBinning) | {bins} | {ms:5} ms | 14  stages : {stages}\n"
    )


EYE = surface("1440x1584", 16, "Binning : 2.000ms Render : 11.000ms Preempt : 1.5ms")
SHADOW = surface("512 x512 ", 4, "Render : 3.000ms")
PROBE = surface("64  x64  ", 1)


def values(table, by="quantity"):
    return dict(table[by, "value"].rows())


def draws(frame, *clocks, label="0xffffffff", numbers=None):
    return "".join(
        f"Frame {frame}   : Draw {number}   Label {label}\n    LRZ State: Disabled <0x00>\n"
        f"    {'Clocks':43}:{each:16.3f}\n    {'% Shaders Busy':43}:{10 * frame:16.3f}\n"
        for number, each in zip(numbers or range(1, 9), clocks, strict=False)
    )


def test_one_frame_of_render_stages(shared):
    path = shared / "cases/inputs/render-stages.log"
    found = values(framecast.analyze(path))
    assert [found[q] for q in ("time_ms", "binning_ms", "render_ms")] == approx(
        [1.01, 0.137, 0.795]
    )
    assert "fps" not in found
    parts = framecast.analyze(path, by="surface").filter(quantity="time_ms").drop_nulls("surface")
    assert values(parts, "surface") == approx(
        {
            "1680x880, MSAA 1, 4 bins, HwBinning": 0.83,
            "840x440, MSAA 1, 1 bin, SwBinning": 0.14,
            "420x220, MSAA 1, 1 bin, SwBinning": 0.04,
        }
    )


@pytest.mark.parametrize(
    ("text", "time_ms"),
    [
        ((SHADOW + EYE) * 2, 20),
        (EYE + (SHADOW + EYE) * 6 + SHADOW, 20),
        ((SHADOW + EYE + EYE) * 5, 36),
        (SHADOW + EYE + EYE + PROBE, 37),
        (EYE + EYE, 32),
        (EYE * 7, 16),
        ((SHADOW + EYE) * 3 + PROBE + SHADOW + EYE + PROBE + SHADOW + EYE, 20.5),
        (EYE + "Compute 1 | 64x1x1 | 2.5 ms\nBin 0 | topLeft 0 x0 | 1x1 logical bins\n", 18.5),
        ("Surface 1 | 1216x1344 | color 32bit, MSAA 2 | 28 320x192 bins | 10,62 ms\n", 10.62),
        (SHADOW + EYE + SHADOW[:40], 20),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("fps", [None, 72])
def test_a_trace_is_its_mean_frame(saved, text, time_ms, fps):
    path = saved(text)
    assert values(framecast.analyze(path, fps=fps))["time_ms"] == approx(time_ms)
    assert values(framecast.analyze(framecast.convert(path), fps=fps))["time_ms"] == approx(time_ms)


def test_the_other_stages_are_listed(parsed):
    assert "Preempt 1.5" in parsed((SHADOW + EYE) * 3).report


def test_a_surface_with_no_time_is_named(refused):
    assert "line 2: the surface has no time" in refused(EYE + SHADOW[:40] + "\n" + EYE)


def test_four_frames_of_three_draws(shared):
    path = shared / "cases/inputs/per-draw.log"
    assert values(framecast.analyze(path))["cycles_per_frame"] == 3_358_912
    parts = framecast.analyze(path, by="draw").filter(quantity="cycles_per_frame")
    assert values(parts, "draw") == {"1": 58_912, "2": 2_400_000, "3": 900_000}


@pytest.mark.parametrize("stamp", ["", "2024-01-10 10:00:00 - "])
def test_counts_are_shared_over_the_frames_and_ratios_averaged(parsed, stamp):
    text = draws(1, 100, 60) + draws(2, 200) + draws(3, 300, 30) + draws(4, 999)
    table = parsed("".join(stamp + line for line in text.splitlines(keepends=True))).table
    assert table.rows() == [
        ("1", "LRZ Disabled", None, 200, 20),
        ("2", "LRZ Disabled", None, 30, 20),
    ]


def test_a_reading_that_is_no_number_lowers_no_mean(parsed):
    text = draws(1, 100) + draws(2, 777).replace("777.000", "N/A") + draws(3, 300)
    assert parsed(text).table["clocks"].to_list() == [200]


def test_draws_of_a_second_command_buffer_stay_apart(parsed):
    table = parsed(draws(1, 5, 6, 7, label="0x2a", numbers=[1, 2, 1])).table
    assert table["draw", "pass", "clocks"].rows() == [
        ("1", "0x2a", 5),
        ("2", "0x2a", 6),
        ("2.1", "0x2a", 7),
    ]


def test_draws_with_no_counters(refused):
    assert "no counters" in refused("Frame 1 : Draw 1 Label 0x1\n")


@pytest.mark.parametrize("text", [EYE, draws(1, 5)], ids=["stages", "draws"])
def test_a_trace_cannot_be_followed(saved, text):
    assert "Leave out --follow" in refusal("analyze", saved(text), "--follow")
