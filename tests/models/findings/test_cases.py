"""The verdicts of the shared cases, and other examples of their kinds. All are synthetic."""

import pytest

from framecast import analyze
from support import refusal, rows, run

GOOD, FROZEN = {}, {"fps": 0, "app": 0, "gpu": 0.1}
HEADER = "Process,Metric,Timestamp,TimestampRaw,Value\n"


def realtime(path, **streams):
    names = {"fps": "FPS", "clocks": "Clocks / Second"}
    lines = [
        f"game,{names[name]},{at * 1_000_000},0,{value}\n"
        for name, values in streams.items()
        for at, value in enumerate(values)
    ]
    path.write_text(HEADER + "".join(lines))
    return path


@pytest.mark.parametrize(
    ("name", "expected", "code"),
    [
        ("frozen.log", {"fps_mean": 14.4, "fps": 0, "time_ms": 9, "verdict": "misses"}, None),
        ("steady.log", {"fps_mean": 72, "missed_pct": 0, "verdict": "smooth"}, None),
        ("home-then-game.log", {"fps": 40, "process": "4100", "verdict": "misses"}, "game"),
        ("shell-beside-game.log", {"time_ms": 8.3, "process": "8864"}, "game"),
        ("light-app.log", {"fps": 68, "time_ms": 0.74, "samples": 31, "dropped": 0}, None),
        ("saturated-gpu-time.csv", {"time_ms": 65.5, "verdict": "misses"}, "saturated"),
        ("spacewarp.log", {"limited_by": "cap", "target_fps": 36, "missed_pct": 0}, None),
        ("gpu-time-below-load.log", {"fps_uncapped": 16}, "time-contradicts-load"),
        ("compositor.log", {"compositor_ms": 1.93, "budget_ms": 13.89 - 2.95}, None),
        ("power-save.log", {"throttling": "yes", "throttle_start_s": 20}, "throttled"),
    ],
)
def test_shared_cases(case, judged, name, expected, code):
    found = judged(case(name))
    for key, value in expected.items():
        assert found[key] == (value if isinstance(value, str) else pytest.approx(value, rel=0.01))
    assert code is None or code in found["codes"]


def test_a_saturated_time_is_called_a_lower_bound(case):
    assert "at least 65.5" in run("analyze", case("saturated-gpu-time.csv")).prose
    found = {row["quantity"]: row for row in rows("analyze", case("saturated-gpu-time.csv"))}
    assert "lower bound" in found["time_ms"]["basis"]


def test_a_given_frame_rate_does_not_hide_the_logged_one(case, judged):
    found = judged(case("logs-30fps.csv"), fps=72, target_fps=72)
    assert (found["fps"], round(found["fps_mean"]), found["verdict"]) == (72, 30, "misses")
    assert "the file logs 30" in run("analyze", case("logs-30fps.csv"), "--fps", 72).err


def test_two_takes_are_two_runs(case):
    found = rows("analyze", case("two-takes.csv"), "--device", "Snapdragon 865")
    values = {(row["take"], row["quantity"]): row["value"] for row in found}
    expected = {("1", "fps"): 60, ("1", "time_ms"): 6.8, ("2", "fps"): 30, ("2", "time_ms"): 27.2}
    assert {key: values[key] for key in expected} == pytest.approx(expected, rel=0.01)


def test_a_sheet_row_with_two_takes_is_the_slower(case, tmp_path, judged):
    (tmp_path / "s.csv").write_text(f"workload,device,file\ngame,Mi 10,{case('two-takes.csv')}\n")
    found = judged(tmp_path / "s.csv")
    assert round(found["fps"]) == 30 and "slowest-take" in found["codes"]


def test_rows_out_of_order_are_one_take(tmp_path, judged):
    path = realtime(tmp_path / "a.csv", fps=[60] * 20, clocks=[3e8] * 20)
    header, *lines = path.read_text().splitlines(keepends=True)
    by_value = [lines[at] for at in sorted(range(40), key=lambda at: at % 3 == 0)]
    for mixed in (lines[::-1], lines[10:20] + lines[:10] + lines[30:] + lines[20:30], by_value):
        path.write_text(header + "".join(mixed))
        assert "take" not in judged(path)


def test_a_freeze_in_a_profilers_capture_spares_the_rates(tmp_path, judged):
    fps, clocks = [0] * 3 + [60] * 10 + [0] * 30, [1e6] * 3 + [3e8] * 10 + [1e6] * 30
    found = judged(realtime(tmp_path / "a.csv", fps=fps, clocks=clocks), target_fps=60)
    assert (found["fps_mean"], found["missed_pct"], found["fps"]) == (15, 75, 0)
    assert found["cycles_per_frame"] == 5e6


def test_slow_seconds_on_an_idle_gpu_still_count(tmp_path, judged):
    fps, clocks = [60] * 10 + [2] * 30, [4e8] * 10 + [5e6] * 30
    found = judged(realtime(tmp_path / "a.csv", fps=fps, clocks=clocks), device="Mi 10")
    assert (found["fps"], found["fps_mean"], found["busy"]) == (2, 16.5, 4e8)


def test_a_light_app_on_a_phone_is_not_idle(tmp_path, judged):
    path = realtime(tmp_path / "a.csv", fps=[60] * 20, clocks=[5e6] * 12 + [6e7] * 8)
    assert judged(path, device="Mi 10")["dropped"] == 0


def test_a_rate_that_comes_after_a_freeze_counts_for_the_freeze(tmp_path, judged):
    times = [*range(10), 19, *range(20, 29)]
    lines = [f"game,FPS,{at * 1_000_000},0,{1 if at == 19 else 60}\n" for at in times]
    (tmp_path / "a.csv").write_text(HEADER + "".join(lines))
    assert judged(tmp_path / "a.csv")["fps_mean"] == pytest.approx((19 * 60 + 10) / 29)


def test_with_no_target_the_cap_is_inferred(case, judged):
    found = judged(case("logs-30fps.csv"))
    assert (found["verdict"], found["fps_cap"], found["cap_source"]) == ("smooth", 30, "inferred")
    assert "inferred" in run("analyze", case("logs-30fps.csv")).prose


def test_a_target_replaces_the_cap(case, judged):
    assert judged(case("steady.log"), target_fps=90)["missed_pct"] == 100
    assert judged(case("home-then-game.log"), target_fps=40)["verdict"] == "smooth"
    assert "above 0" in refusal("analyze", case("steady.log"), "--target-fps", 0)


def test_a_swap_interval_of_two_is_a_cap(vrapi, judged):
    found = judged(vrapi((100, 0, [{"fps": 36, "swap": 2, "app": 20, "gpu": 0.83}] * 20)))
    assert (found["verdict"], found["target_fps"]) == ("smooth", 36)
    assert found["budget_ms"] == pytest.approx(1000 / 36 - 2 * 1.53, abs=0.05)


@pytest.mark.parametrize(
    ("seconds", "verdict"),
    [
        ([GOOD] * 99 + [{"fps": 60}], "smooth"),
        ([GOOD] * 50 + [FROZEN] + [GOOD] * 49, "uneven"),
        ([{"stale": 20}] * 100, "uneven"),
        ([GOOD] * 94 + [{"fps": 60}] * 6, "misses"),
        ([GOOD] * 300 + [{"fps": 50}] * 12 + [GOOD] * 300, "uneven"),
        ([GOOD] * 30 + [{"fps": 90, "hz": 90}] * 31, "smooth"),
        ([{"fps": 36, "swap": 2, "stale": 36}] * 30, "smooth"),
        ([FROZEN] * 5 + [GOOD] * 50, "smooth"),
    ],
)
def test_the_words_of_the_verdict(vrapi, judged, seconds, verdict):
    assert judged(vrapi((100, 0, seconds)))["verdict"] == verdict


def test_a_gap_in_the_log_is_not_called_smooth(vrapi, judged):
    found = judged(vrapi((100, 0, [GOOD] * 20), (100, 50, [GOOD] * 20)))
    assert (found["verdict"], found["unobserved_s"]) == ("uneven", 30)


def test_an_app_that_never_drew_is_refused(vrapi):
    log = vrapi((90, 0, [{"app": 0.4}] * 30), (100, 5, [FROZEN] * 25))
    assert "never drew a frame" in refusal("analyze", log)


def test_a_lower_clock_with_no_signal_is_the_governor(vrapi, judged):
    log = vrapi((100, 0, [GOOD] * 20 + [{"mhz": 400, "app": 10.5, "gpu": 0.88}] * 20))
    assert judged(log)["throttling"] == "no"


def test_each_phase_is_judged_and_a_freeze_is_one(case):
    found = rows("analyze", case("frozen.log"), "--phases")
    assert [row["value"] for row in found if row["quantity"] == "missed_pct"] == [0, 100]


def test_a_live_stream_counts_its_frozen_seconds(case):
    result = run(
        "analyze", "-", "--follow", "--format", "csv", stdin=case("frozen.log").read_bytes()
    )
    means = [line.split(",")[6] for line in result.out.splitlines() if ",fps_mean," in line]
    assert len(means) == 60 and float(means[-1]) == pytest.approx(14.4)


def test_junit_has_the_verdict(case):
    assert "<failure" in run("analyze", case("frozen.log"), "--format", "junit").out
    assert "<failure" not in run("analyze", case("steady.log"), "--format", "junit").out


def test_counters_alone_give_rows(shared):
    found = rows("analyze", shared / "cases/inputs/stalls-only.log")
    assert [row["value"] for row in found] == [2.449, 0.124, 20.338]


@pytest.mark.parametrize(
    ("levels", "hours"), [([50, 49, 48, 47, 46], 100 / 4 * 240 / 3600), ([50, 50, 49], None)]
)
def test_battery_life_needs_several_steps(tmp_path, judged, levels, hours):
    header = "Time Stamp,average_frame_rate,battery_level_percentage\n"
    lines = [f"{at * 60_000},72,{level}\n" for at, level in enumerate(levels)]
    (tmp_path / "a.csv").write_text(header + "".join(lines))
    assert judged(tmp_path / "a.csv").get("battery_hours") == pytest.approx(hours)


def test_a_frame_rate_that_stops_early_is_not_called_smooth(tmp_path, judged):
    path = realtime(tmp_path / "a.csv", fps=[60] * 20, clocks=[3e8] * 20 + [1e5] * 40)
    found = judged(path, target_fps=60)
    assert (found["verdict"], found["unobserved_s"]) == ("uneven", 40)


def test_slow_seconds_on_an_idle_gpu_are_a_phase(tmp_path):
    path = realtime(tmp_path / "a.csv", fps=[60] * 20 + [3] * 40, clocks=[4e8] * 20 + [5e6] * 40)
    found = rows("analyze", path, "--device", "Mi 10", "--phases")
    assert [row["value"] for row in found if row["quantity"] == "fps"] == [60, 3]


def test_headroom_is_against_each_seconds_own_budget(vrapi):
    second = {"app": 12, "gpu": 0}
    log = vrapi((100, 0, [second] * 20 + [second | {"fps": 36, "swap": 2}] * 40))
    assert "with 3% GPU headroom" in run("analyze", log).prose  # 12 of 13.89 - 1.5 ms


def test_a_throttling_signal_needs_no_clock(tmp_path):
    lines = [f"{at}000,{72 if at < 30 else 50},{int(at >= 30)}\n" for at in range(60)]
    (tmp_path / "a.csv").write_text(
        "Time Stamp,average_frame_rate,power_level_state\n" + "".join(lines)
    )
    found = rows("analyze", tmp_path / "a.csv", "--phases")
    assert {row["phase"]: row["throttling"] for row in found}[2] == "yes"


def test_a_live_window_may_start_in_a_freeze(case):
    result = run("analyze", case("frozen.log"), "--follow", "--start", 20)
    assert result.code == 0 and result.out.count("missed_pct 100") == 40


def two_takes(vrapi, first, second):
    path = vrapi((1, 0, first), name="takes.log")
    path.write_text(path.read_text() + vrapi((1, 0, second)).read_text())
    return path


def followed(path):
    found = analyze(path, follow=True).to_dicts()
    return [row["verdict"] for row in found if row["quantity"] == "fps"]


def test_an_uneven_take_is_worse_than_a_slower_smooth_one(vrapi, tmp_path, judged):
    path = two_takes(vrapi, [GOOD] * 12, [{"fps": 90, "hz": 90, "stale": 9}] * 12)
    (tmp_path / "s.csv").write_text(f"workload,device,file\ngame,Quest 2,{path}\n")
    assert judged(tmp_path / "s.csv")["verdict"] == "uneven"


def test_a_followed_take_has_its_own_verdict(vrapi):
    path = two_takes(vrapi, [GOOD] * 12, [{"fps": 50}] * 12)
    assert followed(path) == ["smooth"] * 12 + ["misses"] * 12


def test_a_followed_game_that_hangs_at_its_relaunch_is_not_smooth(vrapi):
    assert followed(vrapi((1, 0, [GOOD] * 12), (2, 15, [FROZEN] * 12)))[-1] == "uneven"


def test_a_take_that_never_drew_is_named(vrapi):
    assert "take 2" in refusal("analyze", two_takes(vrapi, [GOOD] * 12, [FROZEN] * 12))


def test_joined_counters_go_by_the_worst_take(vrapi, tmp_path, judged):
    counters = realtime(tmp_path / "a.csv", clocks=[3e8] * 12)
    path = two_takes(vrapi, [GOOD] * 12, [{"fps": 50}] * 12)
    assert judged(counters, path, join=True)["verdict"] == "misses"


def test_a_joined_frame_log_shows_hitches_that_a_rate_hides(tmp_path, judged):
    capture = realtime(tmp_path / "a.csv", fps=[60] * 12, clocks=[3e8] * 12)
    (tmp_path / "b.csv").write_text("frame_ms\n" + "8.333\n25\n" * 360)
    found = judged(capture, tmp_path / "b.csv", join=True)
    assert (found["verdict"], round(found["hitch_ms_per_s"])) == ("uneven", 250)


def test_a_rise_in_stale_frames_fails_the_gate(vrapi):
    before = vrapi((1, 0, [GOOD] * 20), name="before.log")
    after = vrapi((1, 0, [{"stale": 10}] * 20))
    assert run("diff", before, after, "--max-regression", 5).code == 1
