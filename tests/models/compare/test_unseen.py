"""A gate does not pass the part of a run that it did not see. The games are synthetic."""

import polars as pl
import pytest

from framecast import InputError, check, diff, run_fleet, trend

TOWN, BOSS = ("Town", 12, 16.667, 8), ("Boss", 12, 16.667, 8)


@pytest.fixture
def log(tmp_path):
    """Each part is a scene, its seconds, and its frames' whole time and GPU time."""
    names = (tmp_path / f"log{number}.csv" for number in range(99))

    def write(*parts):
        rows = [row for name, s, *ms in parts for row in [(name, *ms)] * round(1000 * s / ms[0])]
        columns = {"scene": str, "frame_ms": float, "gpu_ms": float}
        pl.DataFrame(rows, columns, orient="row").write_csv(path := next(names))
        return str(path)

    return write


def sheet(*files, **columns):
    builds = list(map(str, range(len(files))))
    return pl.DataFrame(
        {"workload": "w", "device": "Mi 10", "build": builds, "file": files} | columns
    )


def code(table):
    codes = set(table["exit_code"].drop_nulls())
    return 1 if 1 in codes else max(codes)


@pytest.mark.parametrize(("new", "expected"), [(("Cave", 4, 4000, 8), 1), (("Cave", *BOSS[1:]), 0)])
def test_a_new_scene_is_no_place_to_hide_a_freeze(log, new, expected):
    builds = sheet(*[log(TOWN, BOSS)] * 3, log(TOWN, new, ("BOSS", *BOSS[1:])))
    assert code(trend(builds, by="build", max_regression=5)) == expected


def test_a_take_that_never_reached_a_scene_is_missing(log, budget):
    whole, short, limit = log(TOWN, BOSS), log(TOWN), budget('scene = "Boss"\nmin_fps = 55')
    assert code(check(sheet(whole, short), budget=limit)) == 3
    assert code(check(sheet(log(BOSS), short), budget=limit)) == 0
    assert code(diff(sheet(whole, whole), sheet(whole, short), max_regression=5)) == 3
    builds = sheet(whole, whole, short, build=["1", "2", "2"])
    assert code(trend(builds, by="build", max_regression=5)) == 3
    other = budget('scene = "Boss"\nworkload = "v"\nmin_fps = 55')
    assert code(check(sheet(whole, short, workload=["w", "v"]), budget=other)) == 3


def test_every_scene_that_is_asked_for_must_be_there(log, budget):
    with pytest.raises(InputError, match="Bos"):
        check(log(TOWN, BOSS), scene=["Town", "Bos"], budget=budget("min_fps = 55"))


def test_a_window_excuses_no_crash(log, budget):
    long, short, limit = log(TOWN, TOWN, TOWN), log(TOWN), budget("min_fps = 55")
    assert [code(check(each, window="10:30", budget=limit)) for each in (long, short)] == [0, 3]
    assert code(diff(long, short, before_window="9:", after_window="9:", max_regression=5)) == 3
    assert code(diff(long, long, after_window="30:", max_regression=5)) == 0


def test_nor_does_one_of_a_fleet_or_a_sheet(log, budget, tmp_path):
    short, limit = log(TOWN), budget("min_fps = 55")
    sheet = pl.DataFrame([{"workload": "a", "device": "Mi 10", "file": str(short)}])
    run_fleet(sheet, tmp_path / "out", window="10:30")
    for each in (tmp_path / "out", sheet.with_columns(start_s=10, end_s=30)):
        assert code(check(each, budget=limit)) == 3
    assert code(check(sheet, budget=limit)) == 0


def test_a_timer_that_stopped_shows_no_pass(log, budget):
    stopped = log(("Town", 2, 16.667, 8), ("Town", 10, 16.667, None))
    limits = budget("max_time_ms = 10\nmax_time_ms_p95 = 10")
    assert check(stopped, budget=limits)["exit_code"].to_list() == [3, 3]
    assert code(diff(log(TOWN), stopped, max_regression=5)) == 3


def test_a_joined_file_that_saw_a_lower_rate_is_judged(log, budget):
    joined = f"{log(TOWN)};{log(('Town', 12, 33.3, 8))}"
    assert code(check(joined, budget=budget("min_fps = 55"))) == 1


@pytest.mark.parametrize(
    ("name", "usual", "lost"),
    [("fps", 60, None), ("frame_ms", 16.667, None), ("frame_ms", 16.667, 0)],
)
def test_a_log_that_goes_on_without_frames_does_not_pass(budget, name, usual, lost):
    step_s, values = (
        1 if name == "fps" else 1 / 60,
        pl.Series([usual] * 900 + [lost] * 300, dtype=float),
    )
    table = pl.DataFrame({name: values}).with_columns(time_s=pl.row_index() * step_s)
    limit = budget("min_fps = 55")
    assert [code(check(table.head(rows), budget=limit)) for rows in (902, 1200)] == [0, 3]


def test_a_cpu_timer_that_stopped_shows_no_pass(budget):
    table = pl.DataFrame({"frame_ms": 16.667, "cpu_ms": [5] * 90 + [None] * 900})
    assert code(check(table, budget=budget("max_cpu_ms = 10"))) == 3
