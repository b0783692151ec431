"""No gate calls a bad run fine, by whatever route the run reaches it."""

import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

from framecast import check, diff
from framecast.models.quantities import QUANTITIES
from standin import recordings
from support import ROOT, refusal, run

RELEASED = ROOT / "tests/promises/0.1.0/fleet"
GATE = ("--max-regression", 5)


def by_route(*kinds):
    return pytest.mark.parametrize("via", kinds, indirect=True)


def judged(*args):
    result = run(*args, "--format", "json")
    return result.code, json.loads(result.out)


def of(found, quantity):
    (row,) = (row for row in found if row["quantity"] == quantity)
    return row


def verdicts(*args):
    code, found = judged("check", *args)
    return code, [row["verdict"] for row in found]


def halved(log):
    return re.sub(r"FPS=(\d+)", lambda m: f"FPS={int(m[1]) // 2}", log.read_text(errors="replace"))


def latency(frames_ms, polls=1):
    """SurfaceFlinger's frames at 60 Hz, dumped `polls` times."""
    times = (1e12 + np.cumsum(frames_ms) * 1e6).astype(int)
    return ("16666666\n" + "".join(f"{t}\t{t}\t{t}\n" for t in times) + "\n") * polls


@by_route("capture", "fleet")
def test_a_frozen_run_fails_both_gates(cases, via):
    steady, frozen = via(cases / "steady.log"), via(cases / "frozen.log")
    assert verdicts(steady, "--budget", cases / "72fps.toml") == (0, ["pass"])
    assert verdicts(frozen, "--budget", cases / "72fps.toml") == (1, ["fail"])
    code, found = judged("diff", steady, frozen, *GATE)
    mean = of(found, "fps_mean")
    assert (code, mean["verdict"], mean["gate"], of(found, "time_ms")["gate"]) == (
        1,
        "worse",
        "fail",
        "fail",
    )
    assert (mean["after"], mean["change_pct"]) == pytest.approx((14.4, -80))
    assert of(found, "missed_pct")["verdict"] == "worse"
    assert "-80.0%" in run("diff", steady, frozen).out.splitlines()[0]
    code, found = judged("diff", frozen, steady, *GATE)
    assert (code, {of(found, n)["verdict"] for n in ("fps_mean", "missed_pct")}) == (0, {"better"})


@by_route("capture")
def test_the_game_is_judged_and_not_the_shell(cases, via):
    home = via(cases / "home-then-game.log")
    code, (row,) = judged("check", home, "--budget", cases / "72fps.toml")
    assert (code, row["value"]) == (1, 40)
    assert run("diff", via(cases / "steady.log"), home, *GATE).code == 1
    sides = (via(cases / f"shell-beside-{name}.log") for name in ("game", "slower-game"))
    code, found = judged("diff", *sides, *GATE)
    assert (code, of(found, "time_ms")["change_pct"]) == (1, pytest.approx(33, abs=2))


def test_a_saturated_time_can_fail_a_limit_but_not_pass_one(cases, via, budget):
    path = via(cases / "saturated-gpu-time.csv")
    limits = budget("max_time_ms = 40", "max_time_ms = 70", "max_time_ms_p95 = 70")
    assert verdicts(path, "--budget", limits) == (1, ["fail", "undecided", "undecided"])
    assert "65.5 or more" in run("check", path, "--budget", limits).prose
    row = of(judged("diff", path, path, *GATE)[1], "time_ms")
    assert (row["verdict"], row["gate"], row["exit_code"]) == ("undecided", "undecided", 3)


@by_route("sheet")
def test_a_lower_render_scale_is_named(cases, via):
    result = run("diff", *(via(cases / f"render-scale-{n}.log") for n in ("100", "080")))
    assert "same" in result.out.splitlines()[0]
    assert "render scale" in result.err and "0.8" in result.err


def test_more_foveation_is_named(cases, write):
    before = cases / "compositor.log"
    after = write("a.log", before.read_text().replace("Fov=0", "Fov=3"))
    assert "foveation" in run("diff", before, after).err


@by_route("sheet")
def test_every_take_is_judged(cases, via, budget):
    path = via(cases / "two-takes.csv")
    code, found = judged("check", path, "--budget", budget("min_fps = 50"))
    assert (code, sorted((row["take"], row["verdict"]) for row in found)) == (
        1,
        [("1", "pass"), ("2", "fail")],
    )
    assert run("diff", path, path, *GATE).code == 0


def test_a_take_label_hides_no_take_within_a_file(cases, fleet, budget):
    out = fleet("a", {"3.csv": cases / "two-takes.csv"}, "--pattern", "{take}.csv")
    assert check(out, budget=budget("min_fps = 50"))["take", "verdict"].rows() == [
        ("3.1", "pass"),
        ("3.2", "fail"),
    ]


def test_the_compositors_share_comes_off_the_budget(cases, budget):
    # The app's 8.3 ms would fit 90 Hz, but the GPU is 81% busy at 72.
    limits = budget("min_fps_uncapped = 90", "min_fps_uncapped = 80", "fps_cap = 90\nmin_fps = 90")
    _, found = judged("check", cases / "compositor.log", "--device", "Quest 3", "--budget", limits)
    assert [row["verdict"] for row in found[:2]] == ["fail", "pass"]
    assert found[0]["value"] == pytest.approx(72 / 0.81, rel=0.01)
    assert found[2]["verdict"] != "pass"


def test_half_rate_by_design_misses_nothing(cases, via, budget):
    path, limits = via(cases / "spacewarp.log"), budget("max_missed_pct = 0\nmin_fps = 36")
    assert verdicts(path, "--budget", limits) == (0, ["pass", "pass"])
    code, found = judged("check", path, "--budget", limits, "--target-fps", 72)
    assert (code, found[0]["value"]) == (1, 100)


@pytest.mark.parametrize(
    ("file", "options", "limit", "value", "warns"),
    [
        ("light-app.log", (), "min_fps = 72", 68, ""),
        ("gpu-time-below-load.log", (), "min_fps_uncapped = 72", 16, "App="),
        ("logs-30fps.csv", ("--fps", 72), "min_fps = 72", 30, "30"),
    ],
)
def test_misleading_logs_fail(cases, budget, file, options, limit, value, warns):
    result = run("check", cases / file, *options, "--budget", budget(limit), "--format", "json")
    assert (result.code, json.loads(result.out)[0]["value"]) == (1, pytest.approx(value, rel=0.1))
    assert warns in result.err.partition("failed:")[0]


def test_a_misspelt_device_is_no_grounds_for_a_prediction(cases, write, budget):
    limits = cases / "quest2-60fps.toml"
    assert "Did you mean Quest 2?" in refusal(
        "check", cases / "typo-device.csv", "--budget", limits
    )
    other = write("a.csv", "workload,device,fps\ngame,Quest 2,70\ngame,Bench board,40\n")
    assert verdicts(other, "--budget", limits) == (0, ["pass"])
    both = budget('device = ["Quest 2", "Qeust 2"]\nmin_fps = 60')
    assert verdicts(cases / "typo-device.csv", "--budget", both)[0] == 1


def test_every_size_is_predicted_in_any_order(cases, write):
    header, *lines = (cases / "two-sizes.csv").read_text().splitlines()
    first, second = (
        check(write("a.csv", "\n".join([header, *each])), budget=cases / "855-30fps.toml")
        for each in (lines, lines[::-1])
    )
    assert first["width", "verdict"].rows() == [(1280, "pass"), (3840, "fail")]
    assert first.equals(second)


def test_a_limit_on_a_chip_covers_its_phones(write, budget):
    sheet = write("a.csv", "workload,device,fps\nw,Snapdragon 865,60\nw,Mi 10,20\n")
    limits = budget('device = "Snapdragon 865"\nmin_fps = 30')
    assert verdicts(sheet, "--budget", limits) == (1, ["pass", "fail"])


def test_vrchat_fails_on_its_mean_and_moss_passes(shared, cases, budget):
    logs, limits = shared / "corpus/quest", ("--budget", cases / "72fps.toml")
    code, (row,) = judged("check", logs / "quest2-vrchat.vrapi.log", *limits)
    assert (code, row["value"]) == (1, pytest.approx(57, rel=0.02))
    for name in ("quest2-moss", "quest3-moss"):
        window = ("--start", 120, "--end", 540)
        assert verdicts(logs / f"{name}.vrapi.log", *window, *limits) == (0, ["pass"])
    elsewhere = ("--device", "Quest 2", "--budget", budget('device = "Quest 3"\nmin_fps = 72'))
    assert verdicts(logs / "quest2-vrchat.vrapi.log", *elsewhere)[1] != ["pass"]


@pytest.mark.parametrize(
    ("name", "options"), [("quest2-vrchat", ()), ("quest3-moss", ["--paired"])]
)
def test_a_halved_frame_rate_fails(shared, write, name, options):
    log = shared / f"corpus/quest/{name}.vrapi.log"
    result = run("diff", log, write("half.log", halved(log)), *GATE, *options)
    assert result.code == 1
    assert "mean frame rate" in result.err


def test_a_halved_typed_result_fails(write):
    header = "workload,device,fps,fps_cap\n"
    sides = (write(f"{fps}.csv", f"{header}w,Mi 10,{fps},60\n") for fps in (60, 30))
    assert run("diff", *sides, *GATE).code == 1


@pytest.mark.parametrize(("bad", "place"), [("frozen", 0), ("slow", 5)])
def test_one_bad_run_does_not_hide_among_repeats(cases, write, bad, place):
    def sheet(name, files):
        return write(name, "\n".join(["workload,device,file", *(f"w,Quest 3,{f}" for f in files)]))

    files = [steady := cases / "steady.log"] * 6
    before = sheet("a.csv", files)
    slow = re.sub(r"App=([\d.]+)", lambda m: f"App={float(m[1]) * 1.2:.2f}", steady.read_text())
    files[place] = write("slow.log", slow) if bad == "slow" else cases / "frozen.log"
    result = run("diff", before, after := sheet("b.csv", files), *GATE)
    assert result.code == 1 and re.search(rf"worst run, \S*{bad}.log", result.err)
    assert run("diff", after, after, *GATE).code == 0


def test_a_gain_at_one_size_hides_no_loss_at_another(write):
    def sheet(name, small, large):
        lines = [f"w,Mi 10,{size},{ms}" for size, ms in (("640,360", small), ("1280,720", large))]
        return write(name, "\n".join(["workload,device,width,height,time_ms", *lines * 2]))

    result = run("diff", sheet("a.csv", 4, 8), sheet("b.csv", 3.2, 10), *GATE)
    assert (result.code, "in 1280x720: +25.0%" in result.err) == (1, True)


@by_route("sheet")
def test_a_gap_in_the_log_lets_a_limit_fail_but_not_pass(cases, write, via, budget):
    lines = (cases / "steady.log").read_text().splitlines(keepends=True)
    path = via(write("gap.log", "".join(lines[:8] + lines[-8:])))
    limits = budget("min_fps = 72\nmax_missed_pct = 1\nmax_time_ms = 99\nmin_fps_mean = 90")
    assert verdicts(path, "--budget", limits) == (1, ["missing", "missing", "missing", "fail"])
    found = judged("diff", via(cases / "steady.log"), path, *GATE)[1]
    assert of(found, "time_ms")["gate"] == "missing"


@by_route("capture")
def test_single_frames_are_gated_without_gpu_time(write, via, budget):
    smooth = [1000 / 60] * 1200
    good, janky, frozen = (
        via(write(f"{index}.txt", text))
        for index, text in enumerate(
            (latency(smooth), latency([*smooth[:600], 3000, *smooth[:420]]), latency(smooth, 4))
        )
    )
    limits = budget("max_jank = 0\nmin_fps_low1 = 55\nmax_frame_ms_p99 = 17")
    assert verdicts(good, "--budget", limits) == (0, ["pass"] * 3)
    assert verdicts(janky, "--budget", limits) == (1, ["fail", "fail", "pass"])
    assert verdicts(frozen, "--budget", limits) == (3, ["missing"] * 3)
    assert run("diff", good, good, *GATE, "--fail-on", "undecided").code == 0
    assert run("diff", good, janky, *GATE).code == 1


def test_a_window_can_leave_out_a_doubtful_end(write, budget):
    path = write("a.txt", latency([1000 / 60] * 1200, polls=4))
    assert verdicts(path, "--end", 15, "--budget", budget("max_jank = 0")) == (0, ["pass"])


@pytest.mark.parametrize(
    ("changes", "via"),
    [({"seconds": 30}, "capture"), ({"ending": "app-ended"}, "fleet")],
    indirect=["via"],
)
def test_a_recording_that_lost_its_app_does_not_pass(tmp_path, via, budget, changes):
    good, gone, limits = tmp_path / "good.zip", tmp_path / "gone.zip", budget("min_fps = 45")
    good.write_bytes(recordings.zipped(recordings.files()))
    gone.write_bytes(recordings.zipped(recordings.files(**changes)))
    assert verdicts(via(good), "--budget", limits) == (0, ["pass"])
    assert verdicts(via(gone), "--budget", limits) == (3, ["missing"])
    assert verdicts(gone, "--end", 8, "--budget", limits) == (0, ["pass"])
    assert run("diff", via(good), via(gone), *GATE).code == 3


def test_every_quantity_has_both_keys(cases, tmp_path):
    keys = [f"{bound}_{name} = 1" for name in QUANTITIES for bound in ("min", "max")]
    path = tmp_path / "budget.toml"
    path.write_text("\n".join(["version = 1", "[limit]", *keys]), encoding="utf-16")
    table = check(cases / "compositor.log", budget=path)
    assert table["quantity"].unique(maintain_order=True).to_list() == list(QUANTITIES)
    assert table.filter(quantity="compositor_ms")["verdict"].to_list() == ["pass", "fail"]
    assert set(table.filter(quantity="jank")["verdict"]) == {"missing"}


def test_what_a_released_fleet_output_lacks_is_missing(budget):
    limits = budget('workload = "town"\ndevice = "Quest 3"\nmin_fps = 35\nmax_missed_pct = 5')
    assert check(RELEASED, budget=limits, target_fps=72)["quantity", "verdict"].rows() == [
        ("fps", "pass"),
        ("missed_pct", "missing"),
        ("fps_mean", "missing"),
    ]
    table = diff(RELEASED, RELEASED, max_regression=5)
    assert set(table["gate"].drop_nulls()) == {"missing"}
    assert (run("diff", RELEASED, RELEASED).code, run("diff", RELEASED, RELEASED, *GATE).code) == (
        0,
        3,
    )


@pytest.mark.parametrize("fps", [30, 72, 120])
def test_a_median_that_only_rounding_keeps_from_the_limit_hides_no_mean(write, budget, fps):
    frames = [1000 / fps] * 40 * fps + [1000] * 10
    path = write("a.csv", "\n".join(["frame_ms", *map(str, frames)]))
    row = check(path, budget=budget(f"min_fps = {fps}")).row(0, named=True)
    assert (row["verdict"], row["value"]) == ("fail", pytest.approx(len(frames) / 50, rel=0.01))


def test_a_cap_never_fails_a_rate_that_keeps_to_its_limit(shared, budget):
    moss = shared / "corpus/quest/quest2-moss.vrapi.log"  # a mean of 72.8 at a cap of 72
    limits = budget("min_fps_mean = 72.5\nmax_fps_mean = 72", "min_fps_mean = 73")
    found = check(moss, budget=limits, start=120, end=540)
    assert found["verdict"].to_list() == ["pass", "pass", "fail"]


@by_route("capture")
def test_frames_are_compared_where_only_one_side_has_counters(write, via):
    def perfdog(name, fps, counters):
        more = ",GPU Counter:GPU General:Clocks / Second" * counters
        lines = [f"{n},{n * 1000},{fps},0,0" + ",3e8" * counters for n in range(30)]
        return via(write(name, "\n".join([f"Num,time,FPS,Jank,BigJank{more}", *lines])))

    frames, counted = perfdog("a.csv", 60, False), perfdog("b.csv", 60, True)
    code, found = judged("diff", frames, counted, *GATE)
    assert (code, of(found, "fps_mean")["gate"]) == (0, "pass")
    assert run("diff", frames, perfdog("c.csv", 40, True), *GATE).code == 1
    result = run("diff", counted, frames, *GATE)
    assert (result.code, "the scopes differ" in result.err) == (3, True)


def test_a_released_fleet_output_fails_on_the_median_that_it_kept(tmp_path):
    slow = shutil.copytree(RELEASED, tmp_path / "slow")
    for name, column in (("summary", "value"), ("runs", "fps")):
        table = pl.read_parquet(slow / f"{name}.parquet")
        is_fps = pl.col("quantity") == "fps" if name == "summary" else pl.lit(True)
        halve = pl.when(is_fps).then(pl.col(column) / 2).otherwise(column).alias(column)
        table.with_columns(halve).write_parquet(slow / f"{name}.parquet")
    code, found = judged("diff", RELEASED, slow, *GATE)
    assert (code, {row["gate"] for row in found if row["quantity"] == "fps"}) == (1, {"fail"})


@by_route("capture")
def test_a_run_that_was_cut_short_is_named(shared, write, via):
    log = shared / "corpus/quest/quest3-moss.vrapi.log"
    short = write("a.log", "\n".join(log.read_text(errors="replace").splitlines()[:100]))
    assert "cut short" in run("diff", via(log), via(short)).err
    assert "cut short" not in run("diff", via(short), via(log)).err
