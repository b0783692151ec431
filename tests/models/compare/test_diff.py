"""`diff` on two captures, results or traces."""

import numpy as np
import pytest

from framecast.api.diff import diff
from framecast.models.errors import InputError
from support import SAMPLES, refusal, rows, run
from synthetic import by_quantity, realtime

SNAPSHOT = (
    " ID, Name, Parameters, Context, Thread, Clocks, Read Total (Bytes)\n1,glDraw,(),1,1,{},4e7\n"
)


def test_work_is_compared_per_frame(capture):
    found = rows("diff", capture("a.csv"), capture("b.csv", fps=30.0))
    assert (
        by_quantity(found, "verdict").items()
        >= {
            "fps": "worse",
            "cycles_per_frame": "same",
            "memory_read": "same",
            "memory_write": "same",
            "fps_mean": "worse",
            "read_bytes": "same",
        }.items()
    )
    assert by_quantity(found, "after")["memory_read"] == pytest.approx(2e7, rel=0.01)
    assert by_quantity(found, "unit")["memory_read"] == "bytes/frame"


def test_a_lower_clock_alone_is_no_regression(capture):
    sides = [capture(f"{hz}.csv", more={"GPU Frequency": hz}) for hz in (500e6, 400e6)]
    found = rows("diff", *sides, "--max-regression", 3, "--fail-on", "undecided")
    assert by_quantity(found, "verdict")["time_ms"] == "same"
    assert by_quantity(found, "after")["time_ms"] == pytest.approx(10, rel=0.01)
    assert "500 to 400 MHz" in run("diff", *sides).prose


def test_a_higher_clock_hides_no_regression(capture):
    before = capture("a.csv", more={"GPU Frequency": 400e6})
    after = capture("b.csv", cycles=6e6, more={"GPU Frequency": 600e6})
    assert run("diff", before, after, "--max-regression", 15).code == 1


def test_an_assumed_clock_is_stated(capture):
    found = rows("diff", capture("a.csv"), capture("b.csv"), "--device", "Snapdragon 865")
    assert by_quantity(found, "basis")["time_ms"] == "cycles at an assumed 587 MHz"


@pytest.mark.parametrize(
    ("limit", "strict", "code", "says"),
    [
        (5, False, 1, "failed"),
        (9.7, False, 3, "undecided"),
        (10.3, False, 0, "warning"),
        (10.3, True, 1, "failed"),
        (15, True, 0, ""),
    ],
)
def test_the_gate(capture, limit, strict, code, says):
    sides = capture("a.csv"), capture("b.csv", cycles=5.5e6)
    result = run("diff", *sides, "--max-regression", limit, *["--fail-on", "undecided"] * strict)
    assert (result.code, result.err.partition(":")[0]) == (code, says)


def test_a_change_that_fails_the_gate_is_not_called_the_same(capture):
    sides = capture("a.csv", samples=500), capture("b.csv", cycles=5.07e6, samples=500)
    row = diff(*sides, max_regression=0.5).filter(quantity="cycles_per_frame").row(0, named=True)
    assert (row["verdict"], row["gate"]) == ("worse", "fail")


def test_without_fps_rates_are_compared_and_the_gate_lacks_data(capture):
    sides = capture("a.csv"), capture("b.csv", cycles=6e6, fps=None)
    assert by_quantity(rows("diff", *sides), "unit")["memory_read"] == "bytes/s"
    assert "rates per second are compared" in run("diff", *sides).prose
    assert run("diff", *sides, "--max-regression", 5).code == 3
    assert run("diff", *sides, "--max-regression", 5, "--fps", 60).code == 1


def test_the_unit_whose_time_grew_explains_the_change(capture):
    # ALU time stays at 3e6 cycles, and texture time grows from 4e6 to 5.4e6.
    def side(name, cycles, alu, texture):
        loads = {"% Shader ALU Capacity Utilized": alu, "% Texture Pipes Busy": texture}
        return capture(name, cycles, more=loads | {"% Shaders Busy": 100})

    found = rows("diff", side("a.csv", 5e6, 60, 80), side("b.csv", 6e6, 50, 90))
    assert by_quantity(found, "explained_by")["cycles_per_frame"] == "texture"


def test_without_loads_only_work_that_kept_up_can_explain_it(capture):
    before = capture("a.csv")
    for read, causes in ((3e7, ["memory"]), (2.1e7, [])):
        table = diff(before, capture("b.csv", 6e6, read=read))
        assert table["explained_by"].drop_nulls().to_list() == causes


def test_the_cause_is_kept_apart_from_work_that_merely_rose(capture):
    def side(name, cycles, alu, full, half, vertices):
        counters = {
            **{"% Shader ALU Capacity Utilized": alu, "% Shaders Busy": 100},
            "Fragment ALU Instructions / Sec (Full)": 60 * full,
            "Fragment ALU Instructions / Sec (Half)": 60 * half,
            "Vertices Shaded / Second": 60 * vertices,
        }
        return capture(name, cycles, more=counters)

    sides = side("a.csv", 5e6, 60, 1e9, 2e9, 1e5), side("b.csv", 6e6, 75, 2.8e9, 4e8, 3e5)
    assert by_quantity(rows("diff", *sides), "after")["fragment_alu_half"] == pytest.approx(4e8)
    cause, rest = run("diff", *sides).prose.split("quantity")[0].split("Other changes")
    assert "ALU" in cause and "+180%" in cause and "-80%" in cause
    assert "vertices +200%" in rest and "vertices" not in cause


def test_pairing_finds_a_change_that_the_scene_hides(capture):
    scene = 5e6 * np.repeat(np.random.default_rng(5).uniform(0.6, 1.6, 22), 10)
    before = capture("a.csv", scene[6:206], samples=200)
    after = capture("b.csv", 1.04 * scene[:200], samples=200)
    alone, paired = (diff(before, after, paired=each).row(1, named=True) for each in (False, True))
    assert (alone["verdict"], paired["verdict"]) == ("undecided", "worse")
    assert paired["low_pct"] < 4 < paired["high_pct"] < 5
    assert "after runs 1.5 s late" in run("diff", before, after, "--paired").prose


def test_paired_figures_are_those_of_the_scenes_that_both_sides_hold(capture):
    scene = np.repeat([4e6, 8e6], [80, 120])
    before, after = capture("a.csv", scene, samples=200), capture("b.csv", 1.1 * scene[:80])
    row = diff(before, after, paired=True).row(1, named=True)
    assert [row["before"], row["after"]] == pytest.approx([4e6, 4.4e6], rel=0.01)
    assert "median ratio of paired samples" in row["basis"]


def test_a_folder_of_captures_is_sent_to_fleet(capture):
    folder = capture("in/a.csv").parent
    assert "run `framecast fleet`" in refusal("diff", folder, folder)


def test_one_clock_change_is_said_once(capture, write):
    def side(hz):
        files = [capture(f"{hz}{n}.csv", n * 1e6, more={"GPU Frequency": hz}) for n in (4, 5, 6)]
        lines = [f"w{n},Mi 10,{file.name},{'xxy'[n]}" for n, file in enumerate(files)]
        return write(f"{hz}.csv", "\n".join(["workload,device,file,kind", *lines]))

    said = run("diff", side(500e6), side(400e6), "--by", "kind").prose
    assert said.count("The clock went") == 1
    assert "2 groups" in said and "+25%" in said


def test_typed_runs_are_named_and_advised_to_repeat(write):
    path = write("a.csv", "workload,device,fps\nw,Mi 10,50\nw,Mi 10,55\n")
    said = run("diff", path, path).prose
    assert "Mi 10, w" in said and "More runs" in said


def test_each_side_has_its_own_window(capture):
    path = capture("a.csv", np.repeat([5e6, 7e6], 40))
    table = diff(path, path, before_window=":9", after_window=(11, None))
    assert table.filter(quantity="cycles_per_frame")["change_pct"][0] == pytest.approx(40, abs=1)
    assert table.equals(diff(path, path, end=9, after_window="11:"))


def test_a_snapshot_has_a_change_but_no_interval(write):
    sides = write("a.csv", SNAPSHOT.format(4e6)), write("b.csv", SNAPSHOT.format(5e6))
    row = diff(*sides, max_regression=5).row(0, named=True)
    assert row["exit_code"] == 3
    assert row["change_pct"] == pytest.approx(25)
    assert (row["low_pct"], row["verdict"], row["gate"]) == (None, "undecided", "undecided")
    assert "time axis" in refusal("diff", *sides, "--paired")


def test_snapshot_bytes_against_live_bytes_warn(write, capture):
    result = run("diff", write("a.csv", SNAPSHOT.format(5e6)), capture("b.csv"))
    assert result.code == 0
    assert "1.6 to 2.5 times" in result.err


@pytest.mark.parametrize(("samples", "paired"), [(1, True), (2, False), (7, True)])
def test_a_few_samples_decide_nothing(capture, samples, paired):
    sides = capture("a.csv", samples=samples), capture("b.csv", 9e6, samples=samples)
    table = diff(*sides, paired=paired, max_regression=5).filter(quantity="cycles_per_frame")
    assert table["verdict", "exit_code"].rows() == [("undecided", 3)]


def test_sides_with_nothing_in_common_are_refused(tmp_path):
    before = realtime(tmp_path, {"FPS": 60}, name="a.csv")
    after = realtime(tmp_path, {"Clocks / Second": 3e8}, name="b.csv")
    assert "no quantity in common" in refusal("diff", before, after)


def test_two_compute_traces(capture):
    traces = SAMPLES / "pocl-steps.log", SAMPLES / "pocl-persistent.log"
    assert by_quantity(rows("diff", *traces), "change_pct")["kernels"] < -50
    assert run("diff", *traces, "--max-regression", 5, "--fail-on", "undecided").code == 1
    assert "no compute trace" in refusal("diff", traces[0], capture("a.csv"))
    assert "take no --paired" in refusal("diff", *traces, "--paired")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (("--before-window", "10"), "START:END"),
        (("--before-window", "a:b"), "START:END"),
        (("--before-window", "nan:5"), "START:END"),
        (("--after-window", "9:3"), "START:END"),
        (("--after-window", "500:600"), "no samples"),
        (("--by", "device"), "a capture is one run"),
        (("--fail-on", "undecided"), "--max-regression"),
    ],
)
def test_bad_options(capture, options, says):
    assert says in refusal("diff", capture("a.csv"), capture("b.csv"), *options)


def test_the_function_refuses_what_the_command_does(capture):
    with pytest.raises(InputError, match="from 0 up"):
        diff(capture("a.csv"), capture("b.csv"), max_regression=float("nan"))
    with pytest.raises(InputError, match="only once"):
        diff("-", "-")


def test_the_report_fits_a_plain_console_and_keeps_names_as_text(capture):
    sides = [capture(f"{n}.csv", n * 1e6, process="[bold]x\x1b[2J") for n in (5, 6)]
    result = run("diff", *sides, encoding="ascii")
    assert "worse" in result.out.splitlines()[0]
    assert "[bold]x\\x1b[2J" in result.out
    assert max(map(len, result.out.splitlines())) <= 80


def test_the_first_screen_only_names_what_is_the_same(capture):
    lines = run("diff", capture("a.csv"), capture("b.csv", 6e6)).out.splitlines()
    assert not any(line.startswith("memory_read") or "+0.0 to +0.0" in line for line in lines)
    assert "memory_read" in " ".join(lines) and any(line.startswith("cycles") for line in lines)
