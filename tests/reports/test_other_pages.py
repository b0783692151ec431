"""The pages of `predict`, `validate`, `diff`, `trend`, `timeline` and `fleet`."""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from framecast.api.validate import run as run_validate
from framecast.reports import validate as validate_report
from framecast.reports.writers import html
from support import SAMPLES, refusal, rows, run
from synthetic import realtime

TREX = SAMPLES / "gfxbench-trex.csv"


def sheet(folder, name="sheet.csv", /, **columns):
    pl.DataFrame(columns).write_csv(folder / name)
    return folder / name


def game(folder, name, cycles, fps=50):
    noise = np.random.default_rng(round(cycles)).normal(1, 0.01, 200)
    metrics = {"FPS": np.full(200, fps), "Clocks / Second": fps * cycles * noise}
    return realtime(folder, metrics, name=name)


def test_predictions_stand_at_their_figures_with_the_target(tmp_path, page):
    path = sheet(tmp_path, workload=["game"], device=["Adreno 650"], fps=[50])
    devices = ("Adreno 740", "Adreno 650", "Adreno 618")
    args = "predict", path, *(f"--to={name}" for name in reversed(devices)), "--target-fps", 60
    fps = {row["device"]: row for row in rows(*args) if row["quantity"] == "fps"}
    found = page(*args)
    assert run(*args).prose.startswith(found.answer)
    for name in devices:
        expected = [fps[name][each] for each in ("predicted", "low", "high")]
        assert found.marks("Predicted")[name] == pytest.approx(expected)
    assert found.plot("Predicted")["uprights"][0]["value"] == 60
    assert [row["Holds"] for row in found.numbers("Predicted")] == [
        fps[n]["holds"] for n in devices
    ]


def test_a_capped_prediction_shows_the_gpu_alone(tmp_path, page):
    path = sheet(tmp_path, workload=["game"], fps=[30], fps_cap=[30], time_ms=[10], device="Mi 10")
    found = page("predict", path)
    assert found.marks("Predicted")["Mi 10"][0] == pytest.approx(30)
    assert found.marks("Predicted", "rings")["Mi 10"][0] == pytest.approx(100, abs=1)


def test_a_lower_bound_is_no_point(tmp_path, page):
    path = sheet(tmp_path, workload=["a"], device="Mi 10", fps=30, fps_cap=30)
    found = page("predict", path, "--to-fps-cap", 0)
    assert 20 < found.marks("Predicted", "bounds")["Mi 10"][0] < 31 and not found.marks("Predicted")


@pytest.mark.parametrize(
    ("targets", "said"),
    [
        (["--to=all"], "No prediction for"),
        (["--to=Adreno 621"], "No prediction on Adreno 621"),
        (["--sweep"], "305"),
        (["--to=Adreno 7*", "--model=gflops"], "peak GFLOPS"),
        (["--to=Adreno 64*", "--solve=pixel-scale", "--target-fps=45"], "Pixels"),
    ],
)
def test_each_kind_of_prediction(page, targets, said):
    path = SAMPLES / "synthetic-capture.csv"
    assert said in page("predict", path, "--device", "Snapdragon 865", *targets).text


def test_many_workloads_are_cut_and_all_listed(tmp_path, page):
    path = sheet(tmp_path, workload=[f"w{n}" for n in range(300)], device="Mi 10", fps=50)
    found = page("predict", path, "--to", "Adreno 740")
    assert "30 of 300" in found.text and len(found.numbers("Every target")) == 300


def test_validation_names_each_point_of_both_models(page):
    found = page("validate", TREX, "--split", "leave-one-out", "--max-error", 1, code=1)
    units, gflops, _ = found.plot("How the predictions agree")["panels"][0]["series"]
    assert len(units["x"]) == len(gflops["x"]) == 26
    measured = {name.split(",")[0]: x for name, x in zip(units["names"], units["x"], strict=True)}
    assert measured["gl_trex_off on Adreno 305"] == pytest.approx(5.7)


def test_errors_are_a_heat_map_of_workload_by_device(tmp_path, page):
    # One device's runs repeat, so a prediction is the known run: 50 is 25% above 40.
    names = {"workload": [*"aabb"], "role": ["known", "check"] * 2}
    found = page("validate", sheet(tmp_path, **names, device="Mi 10", fps=[50, 40, 30, 30]))
    assert [row["Mi 10"][:4] for row in found.numbers("Mean error of time")] == ["25.0", "0.0 "]
    assert "--heat:0.833" in found.html and "--heat:0.000" in found.html


def test_real_unit_rates_show_the_miss(shared, page):
    found = page("validate", shared / "validation/quest-units.csv")
    # The Quest Pro writes half as much.
    assert float(found.numbers("Mean error of write")[0]["Quest Pro"].split()[0]) > 40
    assert float(found.numbers("Mean error of ALU")[0]["Quest Pro"].split()[0]) < 5


def test_nothing_scored(tmp_path, page):
    path = sheet(tmp_path, workload=["game"], device="Mi 10", fps=50)
    assert page("validate", path).answer.startswith("Nothing was scored")


def test_a_huge_validation_keeps_its_worst():
    lines = pl.int_range(5000, eager=True)
    result = run_validate(TREX)
    few = result.rows.group_by("model").first().drop("line")
    many = few.join(lines.to_frame("line"), how="cross").with_columns(
        workload=pl.format("w{}", pl.col("line") % 71),
        device=pl.format("d{}", pl.col("line") // 71),
        error_pct=pl.when(line=1234).then(900.0).otherwise(1.0),
    )
    written = html.page(validate_report.build(replace(result, rows=many))).decode()
    assert '"w27 on d17, FPS: +900.0%"' in written and written.count(" on d") < 5000
    assert "47 more workloads" in written


def test_diff_lays_both_sides_over_each_other_under_their_names(tmp_path, page):
    sides = game(tmp_path, "a.csv", 5e6), game(tmp_path, "b.csv", 6e6, fps=40)
    found = page("diff", *sides, "--max-regression", 5, "--names", "old, change", code=1)
    value, low, high = found.marks("Change")["cycles a frame"]
    assert 19 < low < value < high < 21
    assert found.plot("Change")["uprights"][0]["value"] == 5
    assert found.tables["Change in each quantity"][0][2:5] == ["old", "change", "change"]
    lines = found.series("Both sides")
    assert ({*lines["FPS, old"]["y"]}, {*lines["FPS, change"]["y"]}) == ({50}, {40})
    spread = found.series("How the frame times")
    assert ({*spread["old"]["x"]}, {*spread["change"]["x"]}) == ({20}, {25})


@pytest.mark.parametrize("names", ["a", "a,b,c", "a,a", "a,"])
def test_diff_takes_two_names(names):
    assert "--names" in refusal("diff", TREX, TREX, "--names", names)


def test_groups_come_worst_first(tmp_path, page):
    files = [game(tmp_path, f"{n}.csv", n * 1e6).name for n in (4, 5, 6)]
    before = sheet(tmp_path, "a.csv", workload=[*"xyz"], device="Mi 10", file=files[1])
    after = sheet(tmp_path, "b.csv", workload=[*"xy"], device="Mi 10", file=files[::2])
    listed = page("diff", before, after, code=3).numbers("Change in each group")
    verdicts = [(row["device, workload"][-1], row["verdict"]) for row in listed]
    assert verdicts == [("y", "worse"), ("z", "missing"), ("x", "better")]


@pytest.mark.parametrize(("limit_pct", "code", "mark"), [(5, 1, "fail"), (20, 0, "worse")])
def test_trend_marks_the_builds_that_fail(page, limit_pct, code, mark):
    # Builds 11 and 12 take a tenth longer.
    args = SAMPLES / "nightly.csv", "--by=build", f"--max-regression={limit_pct}"
    found = page("trend", *args, code=code)
    builds, series = found.plot("harbour")["x_names"], found.series("harbour")
    assert [builds[int(x)] for x in series[mark]["x"]] == ["11", "12"]
    assert len({"fail", "worse"} & series.keys()) == 1


def test_compute_traces(page):
    steps, persistent = SAMPLES / "pocl-steps.log", SAMPLES / "pocl-persistent.log"
    assert page("diff", steps, persistent).marks("Change")
    panels = page("timeline", steps, "--what-if", "persistent").plot("Measured")["panels"]
    measured, simulated = (max(max(each["x"]) for each in p["series"]) for p in panels)
    assert simulated < measured


@pytest.fixture
def folder(tmp_path):
    phones = tmp_path / "captures"
    phones.mkdir()
    for phone, cycles in zip("abcd", (5e6, 5.01e6, 5.02e6, 7e6), strict=True):
        game(phones, f"{phone}.csv", cycles)
    (phones / "e.csv").write_text("no capture")
    return phones


def test_a_fleet(folder, page):
    options = "--device=Mi 10", "--pattern={phone}.csv", "--to=Adreno 7*", "--target-fps=45"
    found = page("fleet", folder, *options, code=3)
    assert found.answer.startswith("0 of 4 runs missed") and "1 file failed" in found.answer
    assert [row["File"] for row in found.numbers("Files that failed")] == ["e.csv"]
    assert found.numbers("The median run")[0]["FPS"] == "50"
    assert found.marks("Phones slower")["d"][0] == pytest.approx(40, abs=1.5)
    assert found.plot("Predictions")["uprights"][0]["value"] == 45


def test_a_fleets_grid_keeps_builds_apart_and_leads_to_the_bad_run(tmp_path, page, monkeypatch):
    monkeypatch.setattr("framecast.reports.fleet_runs._POINTS", 20)
    (lab := tmp_path / "lab").mkdir()
    dipping = np.where((np.arange(400) >= 100) & (np.arange(400) < 200), 30, 60)
    dipping[150] = 3
    for name, fps in (("1-a", 60 + 0 * dipping), ("1-b", 60 + 0 * dipping), ("2-a", dipping)):
        realtime(lab, {"FPS": fps, "Clocks / Second": 1e6 * fps}, name=f"{name}.csv")
    args = lab, "--pattern={build}-{phone}.csv", "--device=Mi 10"
    found = page("fleet", *args)
    assert found.answer.startswith("1 of 3 runs missed")
    grid = {row["Build"]: row["Mi 10"] for row in found.numbers("Each run")}
    assert (grid["1"].count("✓"), grid["2"].count("✕"), grid["2"].count("✓")) == (2, 1, 0)
    (link,) = set(found.links)
    assert f'<dialog id="{link[1:]}"' in found.html
    series = found.series("Over time")
    assert len(series["FPS"]["y"]) <= 20 and min(series["FPS"]["y"]) == 3
    assert series["missed"]["low"] + series["missed"]["x"] == pytest.approx([25, 50], abs=0.3)
    printed = run("fleet", *args, "-o", found.path.parent, "--format", "html").out
    assert printed[printed.index("<dialog") :] == found.html[found.html.index("<dialog") :]


def test_a_fleet_gets_its_charts_once_the_extra_is_there(folder, page, without_plot, monkeypatch):
    found = page("fleet", folder, "--device", "Mi 10", code=3)
    assert found.numbers("The median run")[0]["FPS"] == "50" and not found.plots
    assert 'pip install ".[plot]"' in found.text
    monkeypatch.delitem(sys.modules, "plotly")
    assert page("fleet", folder, "--device", "Mi 10", code=3).plots


@pytest.mark.parametrize("command", ["analyze", "fleet"])
def test_a_label_may_have_any_name(tmp_path, page, command):
    names = "link", "runs", "source", "load", "charge_pct"
    labels = {name: [f"{name}-{name == own}" for own in (None, *names)] for name in names}
    path = sheet(tmp_path, workload="a", device="Mi 10", fps=20, **labels)
    found = page(command, path, "--target-fps", 25)
    assert all(value in found.text for values in labels.values() for value in values)
