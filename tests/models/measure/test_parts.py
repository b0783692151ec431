"""Snapshots and Traces, written from the formats' descriptions, with totals worked out by hand."""

import pytest

from support import rows, run
from synthetic import by_quantity

SNAPSHOT = """\
 ID, Name, Parameters, Context, Thread, Clocks, Fragments Shaded, Read Total (Bytes), \
% Shaders Busy, % Shader ALU Capacity Utilized, % Texture Pipes Busy
,Frame,,,,5000000,900000,7000000,,,
,Shadows,,,,1000000,100000,1000000,,,
1,glDrawElements,a,0x1,7,600000,40000,400000,50,40,10
2,glDrawElements,b,0x1,7,400000,60000,600000,50,40,N/A
,Opaque,,,,4000000,800000,6000000,,,
3,glDrawArrays,c,0x1,7,3000000,500000,2000000,100,90,30
4,glDrawElements,d,0x1,7,1000000,300000,4000000,50,20,80
"""
SCENE = '"Surface Width: 1920 Surface Height: 1080 MSAA: 4 Number of Bins: 12"'
SHADOW = '"Surface Width: 512 Surface Height: 512 MSAA: 1 Number of Bins: 1"'


@pytest.fixture
def snapshot(tmp_path):
    path = tmp_path / "snapshot.csv"
    path.write_text(SNAPSHOT)
    return path


@pytest.fixture
def trace(tmp_path):
    """Eleven swaps. Each frame has a 2 ms and an 8 ms surface; the last frame is 40 ms, not 20."""
    lines = [
        "Process,Group,Process ID,Context ID,Thread ID,Track,Block Name,"
        "TimestampStart,TimestampEnd,Value, Extra Data"
    ]

    def block(track, start_ms, end_ms, extra=""):
        times = f"{round(start_ms * 1000)},{round(end_ms * 1000)}"
        lines.append(f"Process,Rendering Stages,42,7,1,{track},{track},{times},,{extra}")

    for frame, swap_ms in enumerate([*range(20, 201, 20), 240]):
        at = 20 * frame
        block("Surfaces", at + 1, at + 3, SHADOW)
        block("Binning", at + 1, at + 2)
        block("Render", at + 2, at + 3)
        block("Surfaces", at + 4, at + 12, SCENE)
        block("Binning", at + 4, at + 6)
        block("Render", at + 6, at + 9)
        block("Render", at + 8, at + 11)
        block("Flush Markers", swap_ms, swap_ms, '"Flush Reason: Swap"')
    path = tmp_path / "trace.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


def test_a_snapshot_sums_its_draws_only(snapshot):
    assert by_quantity(rows("analyze", snapshot, "--gpu-mhz", 500)) == {
        "fps_uncapped": 100,
        "time_ms": 10,
        "cycles_per_frame": 5e6,
        "fragment_per_frame": 9e5,
        "memory_read_per_frame": 7e6,
    }


def test_a_frame_rate_turns_a_snapshots_counts_into_rates(snapshot):
    values = by_quantity(rows("analyze", snapshot, "--fps", 30))
    assert (values["busy"], values["fragment"], values["memory_read"]) == (150e6, 27e6, 210e6)


def test_the_costliest_draws_have_their_limiting_units(snapshot):
    found = rows("analyze", snapshot, "--by", "draw", "--top", 2)
    costs = [row for row in found if row["quantity"] == "cycles_per_frame"]
    assert [(row["draw"], row["value"], row["share"], row["bottleneck"]) for row in costs] == [
        ("3", 3e6, 0.6, "alu"),
        ("4", 1e6, pytest.approx(0.2), "texture"),
    ]
    assert "glDrawArrays" in run("analyze", snapshot, "--by", "draw").out


def test_passes(snapshot):
    found = rows("analyze", snapshot, "--by", "pass", "--gpu-mhz", 500)
    opaque, shadows = (row for row in found if row["quantity"] == "time_ms")
    assert opaque["pass"].endswith("Opaque") and shadows["pass"].endswith("Shadows")
    assert (opaque["value"], opaque["draws"], opaque["bottleneck"]) == (8, 2, "alu")
    assert (shadows["value"], shadows["share"]) == pytest.approx((2, 0.2))


def test_a_trace_counts_enclosed_and_overlapping_blocks_once(trace):
    values = by_quantity(rows("analyze", trace))
    expected = {"fps": 50, "time_ms": 10, "binning_ms": 3, "render_ms": 6}
    expected |= {"frame_ms_p50": 20, "frame_ms_p90": 22, "frame_ms_p99": 38.2}
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def test_binning_against_rendering_for_each_surface(trace):
    found = rows("analyze", trace, "--by", "surface")
    scene = [row for row in found if "1920" in (row["surface"] or "")]
    shadow = [row for row in found if "512" in (row["surface"] or "")]
    assert by_quantity(scene) == pytest.approx({"time_ms": 8, "binning_ms": 2, "render_ms": 5})
    assert by_quantity(shadow) == pytest.approx({"time_ms": 2, "binning_ms": 1, "render_ms": 1})
    assert (found[0]["surface"], found[0]["share"]) == (scene[0]["surface"], pytest.approx(0.8))
    assert by_quantity([row for row in found if not row["surface"]])[
        "frame_ms_p99"
    ] == pytest.approx(38.2)


def test_a_draw_that_lacks_one_term_of_a_sum_keeps_the_other():
    text = (
        "ID,Name,Parameters,Clocks,Fragment ALU Instructions (Full),"
        "Fragment ALU Instructions (Half),Vertex Instructions\n"
        "1,a,,900,1000,400,10\n2,b,,900,5000,N/A,20\n3,c,,900,N/A,N/A,40\n4,d,,900,,,\n"
    )
    found = rows("analyze", "-", "--by", "draw", stdin=text.encode())
    alu = [row["value"] for row in found if row["quantity"] == "alu_per_frame"]
    assert alu == [1210, 5020, 40]


@pytest.mark.parametrize(("by", "first"), [("pass", "Frame / Opaque"), ("draw", "3")])
def test_parts_say_whose_they_are(snapshot, by, first):
    sheet = snapshot.with_name("sheet.csv")
    sheet.write_text(f"workload,device,file,build,{by}\nforest,Adreno 650,snapshot.csv,12,mine\n")
    row = rows("analyze", sheet, "--by", by)[0]
    assert (row["file"], row["workload"], row["build"]) == (str(snapshot), "forest", "12")
    assert (row[by], row[f"{by}_label"]) == (first, "mine")


def test_surfaces_name_their_context(trace):
    assert {row["context"] for row in rows("analyze", trace, "--by", "surface")} == {"7"}


def test_a_file_without_such_parts_is_named(snapshot, trace):
    result = run("analyze", snapshot, trace, "--by", "draw", "--format", "csv")
    assert result.code == 0 and f"needs a Snapshot export; {trace} is" in result.err


def test_a_snapshot_has_no_window_and_no_fps_to_tick(snapshot):
    result = run("analyze", snapshot, "--start", 5)
    assert "window does not apply" in result.err
    assert "Tick FPS" not in result.prose


def test_a_short_capture_shows_its_fractions_of_a_second(trace):
    assert "10 frames from 0.04 to 0.24 s" in run("analyze", trace).prose
