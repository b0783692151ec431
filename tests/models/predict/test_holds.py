"""The CPU, the tail, the compositor and a source that ran badly. Typed runs are synthetic."""

import numpy as np
import pytest
from models.predict.helpers import PHONE, one, predicted, value, write
from pytest import approx

from framecast.api.predict import predict
from support import run

CPU = {"fps": 30.0, "cpu_mhz": 1200.0, "gpu_mhz": 587.0, "cpu_load": 0.96, "gpu_load": 0.3}
FASTER = ("Adreno 750",)


def test_a_cpu_bound_run_follows_the_cpus_clock_until_the_gpu_limits_it():
    row = one(predicted(CPU, to_cpu_mhz=2000), "fps")
    assert row["predicted"] == approx(30 * (2000 / 1200) ** 0.71)
    assert (row["cpu_mhz"], row["limited_by"]) == (2000, "cpu")
    row = one(predicted(CPU, to_cpu_mhz=20000), "fps")
    assert (row["predicted"], row["limited_by"]) == (approx(30 * 0.96 / 0.3), "gpu")


def test_a_capped_run_loses_frames_only_once_a_processor_is_full():
    run = CPU | {"fps": 60.0, "fps_cap": 60.0, "cpu_load": 0.8}
    assert one(predicted(run, target_fps=60, to_cpu_mhz=1100), "fps")["holds"] == "yes"
    assert value(predicted(run, to_cpu_mhz=600), "fps") == approx(60 / 0.8 / 2**0.71)


SMOOTH = {"fps": 60.0, "fps_cap": 60.0, "time_ms": 8.0}


@pytest.mark.parametrize("time_ms", [8.0, 8.1])
def test_a_good_take_does_not_hide_one_that_the_cpu_limited(time_ms):
    slow = SMOOTH | {"fps": 30.0, "cpu_load": 0.97, "time_ms": time_ms}
    runs = (SMOOTH | {"cpu_load": 0.8}, slow)
    row = one(predicted(*runs, target_fps=60), "fps")
    assert (row["holds"], row["low"]) == ("no", approx(30))
    assert one(predicted(*runs, to=("Snapdragon 870",), target_fps=60))["holds"] != "yes"


@pytest.mark.parametrize("step", [1, -1])
def test_runs_that_differ_only_in_a_load_both_count_in_either_order(step):
    runs = [SMOOTH, SMOOTH | {"cpu_load": 0.95}][::step]
    assert one(predicted(*runs, to=FASTER, target_fps=60))["holds"] == "undecided"


@pytest.mark.parametrize(("time_ms", "to"), [(None, (PHONE,)), (8.0, FASTER)])
def test_a_typed_run_on_another_phone_does_not_hide_missed_frames(time_ms, to):
    missed = SMOOTH | {"time_ms": time_ms, "fps_quantiles": [10.0] * 30 + [60.0] * 71}
    missed |= {"verdict": "misses"}
    typed = SMOOTH | {"device": "Snapdragon 888", "time_ms": 6.0, "cpu_ms": 4.0}
    assert one(predicted(typed, to=to, target_fps=60))["holds"] == "yes"
    assert one(predicted(missed, typed, to=to, target_fps=60))["holds"] != "yes"


def test_a_cpu_clock_is_not_carried_to_another_chip():
    row = one(predicted(CPU, to=FASTER, to_cpu_mhz=3000), "fps")
    assert row["predicted"] == value(predicted(CPU, to=FASTER), "fps")
    assert "--to-cpu-mhz" in row["basis"]


def tailed(slow_pct):
    """10 ms, but 20 ms for the slowest `slow_pct` of the time."""
    return {"time_ms": 10.0, "time_ms_quantiles": [1.0] * (101 - slow_pct) + [2.0] * slow_pct}


def test_the_tail_scales_with_the_median():
    table = predicted(tailed(20), pixel_scale=2, target_fps=40)
    assert value(table, "time_ms_p95") == approx(2 * value(table))
    assert value(table, "over_budget_pct") == approx(20, abs=0.5)
    assert "time_ms_p95" not in predicted({"time_ms": 10.0})["quantity"]


@pytest.mark.parametrize(("slow_pct", "holds"), [(3, "yes"), (20, "no")])
def test_holds_respects_the_tail(slow_pct, holds):
    assert one(predicted(tailed(slow_pct), target_fps=60))["holds"] == holds


def test_frame_rates_give_the_tail_where_there_is_no_gpu_time():
    dips = {"fps": 100.0, "fps_quantiles": np.r_[[20.0] * 20, [100.0] * 81].tolist()}
    asked = {"to": ("Adreno 660",), "target_fps": 50}
    assert one(predicted({"fps": 100.0}, **asked))["holds"] == "yes"
    assert one(predicted(dips, **asked))["holds"] == "undecided"
    assert value(predicted(dips, **asked), "over_budget_pct") == approx(20, abs=0.5)


def test_the_compositors_share_comes_off_the_budget(shared):
    log = shared / "cases" / "verdicts" / "compositor.log"
    row = one(predict(log, device="Quest 3", to_fps_cap=90, target_fps=90), "fps")
    assert (row["predicted"], row["holds"]) == (approx(72 / 0.81, rel=0.01), "undecided")
    solved = one(predict(log, device="Quest 3", to_fps_cap=90, target_fps=90, solve="pixel-scale"))
    assert solved["pixel_scale"] < solved["likely"] < 1


@pytest.mark.parametrize(
    ("file", "fps"),
    [("frozen.log", 72), ("saturated-gpu-time.csv", 10), ("gpu-time-below-load.log", 72)],
)
@pytest.mark.parametrize("target", [{"to": "Adreno 750"}, {"pixel_scale": 0.9}])
def test_a_source_that_ran_badly_is_never_said_to_hold(shared, file, fps, target):
    table = predict(
        shared / "cases" / "verdicts" / file, device="Quest 2", target_fps=fps, **target
    )
    assert "yes" not in table["holds"]


def test_an_overflowed_gpu_time_has_no_upper_end(shared):
    table = predict(shared / "cases" / "verdicts" / "saturated-gpu-time.csv", device="Quest 3")
    assert (one(table)["high"], one(table, "fps")["low"]) == (None, None)


def test_a_smooth_run_holds_its_rate_and_has_its_own_tail(shared):
    log = shared / "corpus" / "quest" / "quest2-moss.vrapi.log"
    table = predict(log, device="Quest 2", start=120, end=540, target_fps=72)
    assert one(table)["holds"] == "yes"
    assert value(table) < value(table, "time_ms_p95") < 1000 / 72


def test_a_log_that_falls_silent_is_undecided(shared, tmp_path):
    steady = shared / "cases" / "verdicts" / "steady.log"
    lines = steady.read_text().splitlines(keepends=True)
    third = len(lines) // 3
    silent = write(tmp_path, "silent.log", "".join(lines[:third] + lines[2 * third :]))
    for to in ((), "Quest 3"):
        found = [
            one(predict(log, device="Quest 2", to=to, target_fps=72)) for log in (steady, silent)
        ]
        assert [row["holds"] for row in found] == ["yes", "undecided"]


def test_no_pixel_scale_cures_misses_that_the_gpu_does_not_explain(shared):
    log = shared / "corpus" / "quest" / "quest2-vrchat.vrapi.log"
    row = one(predict(log, device="Quest 2", target_fps=72, solve="pixel-scale"))
    assert (row["holds"] != "yes", row["likely"]) == (True, None)
    assert "misses" in run("predict", log, "--device", "Quest 2").out.split(".")[0]


@pytest.mark.parametrize(
    ("run_", "holds"),
    [
        ({"verdict": "smooth", "fps": 59.98}, "yes"),
        ({"verdict": "uneven", "time_ms": 16.5}, "yes"),
        ({"verdict": "misses"}, "no"),
        ({"verdict": "smooth", "incomplete": True}, "undecided"),
        ({"verdict": "misses", "incomplete": True}, "no"),
    ],
)
@pytest.mark.parametrize("to", [(), ("Galaxy S23",)])
def test_a_measured_device_goes_by_its_worst_verdict(run_, holds, to):
    good = SMOOTH | {"device": "Galaxy S23", "scope": "app", "gpu_mhz": 400.0, "verdict": "smooth"}
    runs = good, good | {"gpu_mhz": 300.0} | run_
    assert one(predicted(*runs, to=to, target_fps=60))["holds"] == holds


def test_an_inferred_cap_is_lifted_for_a_higher_target_but_not_on_the_measured_device():
    source = SMOOTH | {"cap_source": "inferred", "time_ms": 4.0, "cpu_ms": 4.0}
    to = (PHONE, "OnePlus 8")
    assert predicted(source, to=to).filter(quantity="fps")["predicted"].to_list() == [60, 60]
    lifted = predicted(source, to=to, target_fps=90).filter(quantity="fps")
    assert lifted["holds", "predicted"].rows() == [("no", 60), ("yes", approx(250, rel=0.03))]
    given = predicted(source | {"cap_source": "given"}, to=to, target_fps=90)
    assert set(given["holds"]) == {"no"}
