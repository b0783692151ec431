"""Small inputs that once passed a gate, or failed it without cause, and others of their kind."""

import json
import os
import time
from xml.etree import ElementTree

import numpy as np
import pytest

from framecast import analyze, check, diff, trend
from support import refusal, run
from synthetic import by_quantity, realtime, realtime_rows

GATE, BY = ("--max-regression", 5), ("--by", "build")


def by_route(*kinds):
    return pytest.mark.parametrize("via", kinds, indirect=True)


@pytest.fixture
def runs(shared):
    return shared / "cases/runs"


@pytest.fixture
def gates(shared):
    return shared / "cases/gates"


@pytest.fixture
def frames(write):
    return lambda name, ms: write(name, "\n".join(["frame_ms", *(f"{each:.3f}" for each in ms)]))


@pytest.fixture
def builds(write):
    def make(files):
        lines = [f"w,Mi 10,{build},{file}" for build, file in enumerate(files, 1)]
        return write("builds.csv", "\n".join(["workload,device,build,file", *lines]))

    return make


def test_a_steady_60_passes_a_budget_of_60(runs):
    assert run("check", runs / "steady-60.csv", "--budget", runs / "60fps.toml").code == 0


@pytest.mark.parametrize(
    ("name", "code", "tag"),
    [
        ("steady-60", 0, "system-out"),
        ("held-at-30", 1, "failure"),
        ("falls-to-30", 1, "failure"),
        ("hitch-every-2s", 1, "failure"),
        ("alternating", 1, "failure"),
        ("one-freeze", 1, "failure"),
        ("ends-after-4s", 3, "error"),
    ],
)
def test_diff_and_trend_have_one_rule(runs, builds, name, code, tag):
    good, new = runs / "steady-60.csv", runs / f"{name}.csv"
    for command in (("diff", good, new), ("trend", builds([good] * 3 + [new]), *BY)):
        result = run(*command, *GATE, "--format", "junit")
        said = ElementTree.fromstring(result.data).find(".//testcase")[0]
        assert (result.code, said.tag) == (code, tag)
        assert said.text and (said.text in result.err or not code)


def test_the_new_run_is_judged_against_the_earlier_target(runs):
    table = diff(runs / "steady-60.csv", runs / "held-at-30.csv").to_dicts()
    assert by_quantity(table, "after")["missed_pct"] == 100


def test_hitches_show_in_a_run_that_never_reached_its_target(frames):
    slow = np.random.default_rng(1).normal(23.5, 0.8, 1700)
    hitched = np.where(np.arange(slow.size) % 85, slow, 60)
    before = frames("a.csv", slow)
    assert run("diff", before, frames("b.csv", hitched), *GATE).code == 1
    assert run("diff", before, frames("c.csv", slow * 1.15), "--max-regression", 20).code == 0


def test_a_short_run_passes_only_in_a_window_that_it_fills(runs):
    sides = "diff", runs / "steady-60.csv", runs / "ends-after-4s.csv", *GATE
    for window, code in (("--after-window 0:4", 0), ("--end 4", 0), ("--after-window 0:40", 3)):
        assert run(*sides, *window.split()).code == code
    assert "cut short" in run(*sides[:3]).err


def test_a_capture_with_no_frame_rate_can_be_cut_short_too(capture):
    sides = capture("a.csv", fps=None), capture("b.csv", fps=None, samples=20)
    assert run("diff", *sides, "--fps", 60, *GATE).code == 3


def test_one_crash_excuses_no_later_one(runs, builds):
    sheet = builds([runs / "steady-60.csv"] * 3 + [runs / "ends-after-4s.csv"] * 5)
    assert run("trend", sheet, *BY, *GATE).code == 3


def test_a_lasting_rise_in_the_rate_raises_the_target(frames, builds):
    slow, fast = frames("30.csv", [33.333] * 600), frames("60.csv", [16.667] * 1200)
    hitched = frames("hitched.csv", ([16.667] * 58 + [33.333]) * 20)
    assert run("trend", builds([slow] * 4 + [fast] * 4 + [hitched]), *BY, *GATE).code == 1


@pytest.mark.parametrize("name", ["branches", "dates", "snapshot"])
def test_names_with_no_one_order_are_refused(gates, name):
    command = ("trend", gates / f"order-{name}.csv", *BY, *GATE)
    assert "--order rows" in refusal(*command)
    result = run(*command, "--order", "rows")
    newest = (gates / f"order-{name}.csv").read_text().splitlines()[-1].split(",")[2]
    assert (result.code, newest in result.out.splitlines()[0]) == (1, True)


def test_builds_can_be_ordered_by_time_but_not_by_when_they_were_copied(frames, write):
    names = ["pear", "fig", "plum", "apple"]
    files = [frames(f"{name}.csv", [33.3 if name == "apple" else 16.7] * 600) for name in names]
    lines = [f"w,Mi 10,{name},{name}.csv" for name in sorted(names)]
    sheet = write("a.csv", "\n".join(["workload,device,build,file", *lines]))
    for step_s, code in ((3600, 1), (0.01, 2)):
        for at, file in enumerate(files):
            os.utime(file, (time.time() - 1e5 + at * step_s,) * 2)
        assert run("trend", sheet, *BY, *GATE, "--order", "time").code == code


@by_route("capture")
def test_the_game_is_followed_when_it_runs_badly(gates, via):
    before, after = (via(gates / f"other-app-{side}.csv") for side in ("before", "after"))
    assert run("diff", before, after, *GATE).code == 1
    assert check(after, budget=gates / "55fps.toml")["value", "verdict"].rows() == [
        (pytest.approx(4, abs=0.1), "fail")
    ]


def test_the_earlier_app_is_followed_when_another_is_busier(tmp_path, builds):
    def beside(name, fps, clocks):
        game = realtime_rows({"FPS": fps, "Clocks / Second": clocks}, process="com.game")
        other = realtime_rows({"FPS": 60, "Clocks / Second": 2e8}, process="com.video")
        return realtime(tmp_path, game, other, name=name)

    good, bad = beside("a.csv", 60, 4e8), beside("b.csv", 20, 4e7)
    assert run("diff", good, bad, *GATE).code == 1
    assert run("trend", builds([good] * 3 + [bad]), *BY, *GATE).code == 1


def test_two_apps_are_missing_unless_they_are_paired(capture, write):
    sides = capture("a.csv", process="com.one"), capture("b.csv", process="com.two")
    assert (run("diff", *sides, *GATE).code, run("diff", *sides, *GATE, "--paired").code) == (3, 0)
    sheets = (write(f"{s.name}.csv", f"workload,device,file\nw,Mi 10,{s}") for s in sides)
    result = run("diff", *sheets, *GATE)
    assert (result.code, "com.two" in result.err) == (0, True)


def test_the_systems_interface_never_stands_in_for_a_game(capture, via, budget):
    game, shell = capture("a.csv"), capture("b.csv", process="com.android.systemui")
    limits = ("--budget", budget("min_fps = 55"))
    assert run("check", via(shell), *limits).code == 3
    assert run("diff", via(game), via(shell), *GATE, "--paired").code == 3
    assert run("check", via(shell), *limits, "--process", "com.android.systemui").code == 0


def test_every_budget_applies(runs, gates, budget):
    tight, loose = ("--budget", gates / "55fps.toml"), ("--budget", budget("min_fps = 20"))
    for options in ((*tight, *loose), (*loose, *tight)):
        assert run("check", runs / "held-at-30.csv", *options).code == 1


def test_two_values_of_one_option_are_an_error(runs):
    sides = [runs / "steady-60.csv"] * 2
    assert "--max-regression" in refusal("diff", *sides, *GATE, "--max-regression", 50)


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("gates/frozen-latency.txt", "csv"),
        ("runs/relaunch.log", "parquet"),
        ("gates/two-launches.csv", "csv"),
    ],
)
def test_a_converted_table_is_gated_as_its_capture_is(shared, gates, tmp_path, name, ending):
    original, table = shared / "cases" / name, tmp_path / f"a.{ending}"
    assert run("convert", original, "-o", table).code == 0
    first, second = (check(each, budget=gates / "55fps.toml") for each in (original, table))
    assert first["verdict", "exit_code"].equals(second["verdict", "exit_code"])
    assert first["exit_code"].max()
    assert set(analyze(original)["verdict"]) == set(analyze(table)["verdict"])


def test_other_units_are_named(gates, write, budget):
    limits = ("--budget", gates / "55fps.toml")
    assert "seconds" in refusal("check", gates / "frames-in-seconds.csv", *limits)
    micro = write("a.csv", "frame_ms,gpu_ms\n" + "16.7,9000\n" * 600)
    assert run("check", micro, "--budget", budget("max_time_ms = 1e6")).code in (2, 3)
    typed = write("b.csv", "workload,device,fps,time_ms\nw,Mi 10,60,0.009")
    assert run("check", typed, "--budget", budget("max_time_ms = 12")).code in (2, 3)


def test_the_second_launch_fails(gates):
    table = check(gates / "two-launches.csv", budget=gates / "55fps.toml")
    assert table["take", "verdict"].rows() == [("1", "pass"), ("2", "fail")]


@pytest.mark.parametrize(("name", "mean"), [("total-row", 49), ("a-row-a-second", 45)])
def test_a_table_is_gated_on_what_it_means(gates, budget, name, mean):
    (row,) = check(gates / f"{name}.csv", budget=budget("min_fps_mean = 55")).to_dicts()
    assert (row["verdict"], row["value"]) == ("fail", pytest.approx(mean, abs=0.2))


def test_a_limit_can_be_for_one_scene(write, budget):
    sheet = write("a.csv", "workload,device,scene,fps\nw,Mi 10,Town,61\nw,Mi 10,Boss,43")
    limits = (f'scene = "{name}"\nmin_fps = 60' for name in ("Town", "bo*", "Cave"))
    table = check(sheet, budget=budget(*limits))
    assert table["verdict"].to_list() == ["pass", "fail", "missing"]


def test_an_unread_file_shows_in_the_rows_as_in_the_exit_code(cases, fleet):
    files = {f"{build}/{n}.log": cases / "steady.log" for build in range(4) for n in "ab"}
    out = fleet("a", files | {"3/b.log": "cut off"}, "--pattern", "{build}/{take}.log", code=3)
    assert set(diff(out, out, max_regression=5)["exit_code"].drop_nulls()) == {3}
    assert set(trend(out, by="build", max_regression=5)["exit_code"].drop_nulls()) == {3}
    result = run("trend", out, *BY, *GATE, "--format", "json")
    assert (result.code, "3/b.log" in result.err, bool(json.loads(result.out))) == (3, True, True)
