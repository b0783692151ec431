"""Scenes and windows, in every command that reads captures. The games are synthetic."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import framecast
from support import refusal, rows, run
from synthetic import realtime

# A scene's name, its seconds, and its frames' whole time and GPU time.
LOADING, TOWN, BOSS = ("Loading", 4, 200, 2), ("Town", 15, 16.67, 8), ("Boss", 12, 16.67, 12)
SLOW_BOSS = ("Boss", 12, 25, 24)


def game(*scenes):
    random = np.random.default_rng(0)
    return pl.concat(
        pl.DataFrame(
            {
                "frame_ms": np.full(count := round(seconds * 1000 / frame_ms), float(frame_ms)),
                "gpu_ms": random.normal(gpu_ms, 0.05, count).round(2),
                "scene": name,
            }
        )
        for name, seconds, frame_ms, gpu_ms in scenes
    )


@pytest.fixture
def log(tmp_path):
    def write(name, *scenes):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        game(*scenes).write_csv(path)
        return path

    return write


@pytest.mark.parametrize(
    "options",
    [
        {"skip": "load*"},
        {"scene": ["town", "Boss"]},
        {"skip": [":4.001", "19.004:23.004"]},
        {"window": ["4.001:19.004", "23.004:"]},
    ],
)
def test_skipped_time_is_in_no_figure(options):
    whole = game(LOADING, TOWN, LOADING, SLOW_BOSS).with_columns(
        temperature=pl.when(scene="Loading").then(90).otherwise(40),
        power_w=pl.when(scene="Loading").then(9).otherwise(4),
    )
    skipped, played = (
        dict(table["quantity", "value"].rows())
        for table in (
            framecast.analyze(whole, **options),
            framecast.analyze(whole.remove(scene="Loading")),
        )
    )
    assert skipped == approx(played, rel=2e-3)


@pytest.mark.parametrize(
    ("names", "seconds"),
    [
        (["a", None, None, "b", None, None], {"a": 3, "b": 3}),
        (["a", "a", None, None, "b", "b"], {"a": 2, "(no scene)": 2, "b": 2}),
        (["Boss 1", "BOSS  1", "b", "b", "boss 1", "b"], {"Boss 1": 3, "b": 3}),
    ],
)
def test_a_name_may_mark_only_the_start(by_scene, names, seconds):
    table = pl.DataFrame({"frame_ms": 1000.0, "label": names})
    assert by_scene(table, "duration_s") == approx(seconds)


def test_a_column_of_remarks_is_no_scenes(caplog):
    table = pl.DataFrame({"frame_ms": 20.0, "label": [f"frame {n}" for n in range(500)]})
    assert framecast.analyze(table)["scene"].count() == 0 and "--column scene=" in caplog.text


def test_a_scene_that_only_one_launch_reached(by_scene):
    launches = pl.concat(game(*x).with_row_index("frame") for x in ([TOWN], [TOWN, SLOW_BOSS]))
    assert by_scene(launches, scene="Boss") == approx({"Boss": 40})


def test_a_scene_that_is_not_there(log):
    assert "Town, Boss" in refusal("analyze", log("a.csv", TOWN, BOSS), "--scene", "Cave")


@pytest.mark.parametrize("format_", ["csv", "parquet"])
def test_a_converted_table_keeps_its_scenes(log, format_):
    path = log("a.csv", ("=Town", *TOWN[1:]), SLOW_BOSS)
    piped = run("convert", path, "--format", format_).data
    again, first = (
        rows("analyze", "-", "--by", "scene", stdin=piped),
        rows("analyze", path, "--by", "scene"),
    )
    assert [row | {"file": ""} for row in again] == [row | {"file": ""} for row in first]


def test_diff_compares_scene_with_scene(log):
    before = log("a.csv", TOWN, BOSS)

    def verdicts(*scenes):
        table = framecast.diff(before, log("b.csv", *scenes)).filter(quantity="time_ms")
        return dict(table["scene", "verdict"].rows())

    # A longer fight moves the whole run's median, and no scene's.
    assert verdicts(("Town", 9, *TOWN[2:]), ("Boss", 20, *BOSS[2:])) == {
        "Town": "same",
        "Boss": "same",
    }
    assert verdicts(TOWN, SLOW_BOSS) == {"Town": "same", "Boss": "worse"}
    assert run("diff", before, log("b.csv", TOWN)).code == 3


@pytest.mark.parametrize(("scene", "code"), [("Town", 0), ("B*", 1), ("Cave", 3)])
def test_a_budget_may_name_a_scene(log, tmp_path, scene, code):
    budget = tmp_path / "budget.toml"
    budget.write_text(f'version = 1\n[[limit]]\nscene = "{scene}"\nmin_fps = 60\n')
    assert run("check", log("a.csv", LOADING, TOWN, SLOW_BOSS), "--budget", budget).code == code


def test_a_fleet_and_its_trend(log, tmp_path):
    for build in range(1, 7):
        log(f"nights/{build}/game.csv", LOADING, TOWN, BOSS if build < 6 else SLOW_BOSS)
    given = ("--pattern", "{build}/{workload}.csv", "--device", "Adreno 740", "--skip", "Loading")
    assert "6 runs" in run("fleet", tmp_path / "nights", "-o", tmp_path / "out", *given).prose[:20]
    table = framecast.trend(tmp_path / "out", by="build").filter(quantity="time_ms", build="6")
    assert dict(table["scene", "verdict"].rows()) == {"Town": "same", "Boss": "worse"}


def test_a_prediction_goes_by_the_heaviest_scene(log):
    path, where = log("a.csv", LOADING, TOWN, BOSS), {"device": "Adreno 740", "to": "Adreno 740"}
    cases = ({}, "Loading", 2), ({"skip": "Loading"}, "Boss", 12), ({"scene": "Town"}, "Town", 8)
    for options, scene, time_ms in cases:
        table = framecast.predict(path, **where, **options).filter(quantity="time_ms")
        assert table["scene", "predicted"].row(0) == (scene, approx(time_ms, rel=0.01))
    assert "Loading" in run("predict", path, "--device", "Adreno 740", "--to", "Adreno 650").out


def test_tiers_go_by_the_heaviest_scene_that_is_not_skipped(log, tmp_path):
    log("low.csv", TOWN, BOSS), log("high.csv", TOWN, SLOW_BOSS)
    sheet = tmp_path / "presets.csv"
    lines = [f"game,Adreno 740,{name}.csv,{name}" for name in ("low", "high")]
    sheet.write_text("\n".join(["workload,device,file,preset", *lines]))
    given = ("tiers", sheet, "--target-fps", 60, "--to", "Adreno 750")
    assert [rows(*given, *more)[0]["preset"] for more in ([], ["--skip", "Boss"])] == [
        "low",
        "high",
    ]


def test_a_sheets_row_may_name_a_scene_and_its_captures_columns(log, tmp_path):
    game(TOWN, SLOW_BOSS).rename({"frame_ms": "dt"}).write_csv(tmp_path / "a.csv")
    game(TOWN).rename({"frame_ms": "dt"}).write_csv(tmp_path / "b.csv")
    sheet = tmp_path / "runs.csv"
    lines = [f"game,Adreno 740,{each}" for each in ("a.csv,Town", "a.csv,Boss", "b.csv,Harbour")]
    sheet.write_text("\n".join(["workload,device,file,scene", *lines]))
    table = framecast.analyze(sheet, column={"frame_ms": "dt"}).filter(quantity="fps_mean")
    assert dict(table["scene", "value"].rows()) == approx(
        {"Town": 60, "Boss": 40, "Harbour": 60}, rel=1e-3
    )


def test_a_checked_run_is_scored_scene_by_scene(log, tmp_path):
    log("known.csv", TOWN, BOSS)
    swapped = {"Town": "Boss", "Boss": "Town"}
    game(TOWN, BOSS).with_columns(pl.col("scene").replace(swapped)).write_csv(tmp_path / "b.csv")
    sheet = tmp_path / "runs.csv"
    sheet.write_text("workload,device,file\ngame,Adreno 740,known.csv\ngame,Adreno 750,b.csv\n")
    table = framecast.validate(sheet).filter(quantity="time_ms", model="units")
    assert dict(table["scene", "measured"].rows()) == approx({"Boss": 8, "Town": 12}, rel=0.01)


def test_a_joined_file_is_read_for_the_chosen_scene(log, tmp_path):
    clocks = np.repeat([2e8, 5e8], [60, 48])
    joined = f"{log('a.csv', TOWN, SLOW_BOSS)};{realtime(tmp_path, {'Clocks / Second': clocks})}"
    for options in ({"scene": "Boss"}, {"skip": "Town"}):
        table = framecast.analyze(joined, **options).filter(quantity="cycles_per_frame")
        assert table["value"].to_list() == approx([5e8 / 40], rel=0.01)


def test_a_skip_that_names_no_scene_is_not_dropped_in_silence(log):
    assert "Lodaing" in run("analyze", log("a.csv", LOADING, TOWN), "--skip", "Lodaing").err
