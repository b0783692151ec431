"""The CPU, heat and the governor on other devices. Typed runs are synthetic."""

import random
from itertools import product

import polars as pl
import pytest
from models.predict.helpers import CATALOGUE, PHONE, one, predicted, validated, value, width, write
from pytest import approx

from framecast.api.predict import predict
from framecast.api.tiers import tiers
from support import ROOT, run

BY_CPU = {"fps": 40.0, "time_ms": 2.0, "cpu_ms": 25.0, "limited_by": "cpu"}
BARE = {"fps": 45.0, "limited_by": None}
AT_60 = {"fps": 60.0, "fps_cap": 60.0}
HOT = "Galaxy S22 (Exynos 2200)"


def cpu_ratio(device, source=PHONE):
    return CATALOGUE.resolve(device).cpu_score / CATALOGUE.resolve(source).cpu_score


def fps_on(device, *runs, quantity="fps", **targets):
    return one(predicted(*runs, to=(device,), **targets), quantity)


@pytest.mark.parametrize("device", ["Snapdragon 8 Gen 2", "Snapdragon 835"])
def test_a_cpu_bound_run_follows_the_single_core_score(device):
    row = fps_on(device, BY_CPU)
    assert (row["predicted"], row["limited_by"]) == (approx(40 * cpu_ratio(device) ** 0.65), "cpu")
    assert row["high"] / row["predicted"] >= 1.5  # a deviation of 0.25


@pytest.mark.parametrize("device", ["Galaxy A16", "Pixel 2 XL"])
@pytest.mark.parametrize("cpu", [{"cpu_load": 0.7}, {}])
def test_a_busy_or_unmeasured_cpu_is_not_promised_of_a_slower_one(device, cpu):
    game = AT_60 | {"device": "Snapdragon 888", "time_ms": 3.0} | cpu
    row = fps_on(device, game, target_fps=60)
    assert (row["holds"] != "yes", row["low"] < 45) == (True, True)
    assert cpu or "cpu_ms" in row["next_run"]


def test_a_light_game_still_holds_on_an_older_flagship():
    game = AT_60 | {"device": "Snapdragon 8 Gen 3", "time_ms": 2.0, "cpu_ms": 2.0}
    assert fps_on("Snapdragon 855", game, target_fps=60)["holds"] == "yes"


def test_a_chip_with_no_cpu_score_takes_a_wider_range_from_its_kin():
    assert CATALOGUE.resolve("Snapdragon 782G").cpu_score is None
    scored, kin = (predicted(BY_CPU, to=(each,)) for each in ("Snapdragon 888", "Snapdragon 782G"))
    assert width(kin, "fps") > width(scored, "fps")
    assert ("kin" in one(kin)["basis"], "kin" in one(scored)["basis"]) == (True, False)


def test_runs_on_several_chips_correct_the_cpus_power():
    def linear(device):
        fps = 40 * cpu_ratio(device)
        return BY_CPU | {"device": device, "fps": fps, "cpu_ms": 1000 / fps, "time_ms": 0.1}

    slower, target = ("Snapdragon 845", "Snapdragon 660", "Snapdragon 625"), "Snapdragon 450"
    alone = fps_on(target, linear(PHONE))["predicted"]
    learned = fps_on(target, *map(linear, (PHONE, *slower)))["predicted"]
    assert linear(target)["fps"] < learned < 0.8 * alone


def test_fewer_pixels_are_not_offered_to_a_cpu_bound_game():
    row = fps_on("Snapdragon 845", BY_CPU, target_fps=60, solve="pixel-scale")
    assert (row["pixel_scale"], row["likely"], row["holds"]) == (1, None, "no")


def test_a_bare_fps_lies_between_what_each_processor_would_give():
    target = "Snapdragon 8 Gen 3"
    bare, by_gpu = (fps_on(target, BARE | {"limited_by": each}) for each in (None, "gpu"))
    by_cpu = 45 * cpu_ratio(target) ** 0.65
    assert bare["predicted"] == approx((by_gpu["predicted"] * by_cpu) ** 0.5)
    assert (bare["low"] < by_cpu, bare["high"]) == (True, approx(by_gpu["high"]))
    assert (bare["limited_by"], by_gpu["limited_by"]) == (None, "gpu")
    assert "time_ms" in fps_on(target, BARE, target_fps=60)["next_run"]


def test_a_gpu_benchmark_or_runs_on_enough_devices_settle_a_bare_fps():
    assert fps_on("Adreno 750", BARE | {"workload": "Wild Life"})["limited_by"] == "gpu"
    chips = (PHONE, "Snapdragon 8 Gen 2", "Snapdragon 680", "Snapdragon 695", "Helio G85")
    runs = [BARE | {"device": each, "fps": 45 * cpu_ratio(each) ** 0.65} for each in chips]
    row = fps_on("Snapdragon 888", *runs)
    expected = approx(45 * cpu_ratio("Snapdragon 888") ** 0.65, rel=0.03)
    assert (row["predicted"], row["limited_by"]) == (expected, "cpu")


def share(device, run=(), **targets):
    table = predicted({"time_ms": 10.0} | dict(run), to=(device,), **targets)
    return value(table, "fps_sustained") / value(table, "fps")


def test_heat_goes_by_the_phone_else_its_chip_else_its_class():
    phones = pl.read_csv(ROOT / "benchmarks" / "data" / "stability.csv")
    assert share("Pixel 7") == approx(phones.filter(phone="Google Pixel 7")["stability"].item())
    of_chip = phones.filter(chip="Snapdragon 888")["stability"].median()
    assert share("Snapdragon 888") == approx(of_chip, abs=0.02)
    assert (share("Snapdragon 8 Elite"), share("Adreno 506")) == approx((0.78, 0.98), abs=0.015)


def test_a_headset_and_a_low_clock_lose_nothing_to_heat():
    assert (share("Quest 3"), share("Snapdragon 888", to_mhz=400)) == approx((1, 1))


def test_holds_and_solve_go_by_the_hot_rate():
    game = {"time_ms": 10.0, "cpu_ms": 1.0, "gpu_mhz": 587.0}
    cold, hot = (fps_on(HOT, game, quantity=each) for each in ("fps", "fps_sustained"))
    assert hot["low"] < (goal := 0.99 * cold["low"])
    assert fps_on(HOT, game, target_fps=goal)["holds"] == "undecided"
    solved = fps_on(HOT, game, quantity="fps_sustained", target_fps=60, solve="pixel-scale")
    assert solved["low"] == approx(60, rel=0.01)


def test_a_source_that_ran_hot_is_not_marked_down_twice():
    cold = {"device": HOT, "duration_s": 30.0, "throttling": "no"}
    hot = cold | {"duration_s": 900.0, "throttling": "yes"}
    assert (share(HOT, cold) < 0.8, share(HOT, hot)) == (True, approx(1))


def test_an_idle_gpu_at_an_unknown_clock_may_be_much_faster():
    idle = AT_60 | {"time_ms": 6.0}
    unknown, known = (
        fps_on("Galaxy A54", idle | clock, quantity="time_ms") for clock in ({}, {"gpu_mhz": 587.0})
    )
    assert unknown["predicted"] == approx(known["predicted"])
    assert unknown["low"] < known["low"] / 2


def test_a_pixels_work_is_the_same_at_every_clock(shared):
    paths = sorted((shared / "cases" / "phones").glob("pixel-*.zip"))
    times = [value(predict(path, to="Galaxy A54")) for path in paths]
    assert (len(times), max(times) / min(times) < 1.1) == (3, True)


def test_the_heaviest_scene_is_predicted():
    menu, boss = {"scene": "menu", "time_ms": 3.0}, {"scene": "boss", "time_ms": 30.0}
    row = fps_on("Snapdragon 888", menu, boss, menu, target_fps=60)
    assert (row["scene"], row["holds"]) == ("boss", "no")
    assert row["predicted"] == approx(fps_on("Snapdragon 888", boss)["predicted"])


def test_a_higher_target_lifts_an_inferred_cap_and_not_a_given_one():
    game = AT_60 | {"time_ms": 2.0, "cpu_ms": 2.0}
    given, inferred = (
        fps_on("Snapdragon 888", game | {"cap_source": each}, target_fps=90)["holds"]
        for each in ("given", "inferred")
    )
    assert (given, inferred) == ("no", "yes")


def test_a_checked_runs_inferred_cap_does_not_reach_its_prediction():
    known = {"fps": 100.0, "time_ms": 10.0, "alu": 1e9}
    checked = AT_60 | {"role": "check", "device": "Snapdragon 888", "time_ms": 8.0, "alu": 6e8}
    rates = [
        one(validated(known, checked | {"cap_source": source}), "alu", model="units")["predicted"]
        for source in ("inferred", "given")
    ]
    assert (rates[0] > 1e9, rates[1]) == (True, approx(6e8))


def test_stating_the_cap_that_a_capture_shows_changes_no_tier(shared):
    folder = shared / "validation"
    runs = pl.read_csv(folder / "mi10-resolution.csv").filter(role="known").drop("role")
    runs = runs.with_columns(
        preset="workload", workload=pl.lit("game"), file=f"{folder}/" + pl.col("file")
    )
    stated, bare = (tiers(each, 30)["preset"] for each in (runs, runs.drop("fps_cap")))
    assert (stated.n_unique() > 2, stated.to_list()) == (True, bare.to_list())


def test_any_combination_of_options_gives_an_answer_or_an_error(tmp_path):
    sheet = write(
        tmp_path,
        "s.csv",
        "workload,device,fps,fps_cap,time_ms,cpu_ms\n"
        "a,Mi 10,60,60,9,5\na,Quest 2,45,,,\nb,Prototype,,,20,\nc,Pixel 7,30,30,,\n",
    )
    sources = [[sheet], [ROOT / "samples" / "synthetic-capture.csv", "--device", PHONE]]
    listed = write(tmp_path, "l.csv", "device,installs\nPixel 6,4\nAcme 1,2\nQuest 3,1\n")
    targets = [[], ["--to", "Pixel 6", "--to", "Adreno 621"], ["--to-file", listed]]
    searches = [[], ["--sweep"], ["--solve", "gpu-mhz"], ["--solve", "pixel-scale"]]
    chosen_by_a_search = ("--to-mhz", "--pixel-scale")
    extras = [
        *(["--to-mhz", 400], ["--to-mem-gbs", 20], ["--to-cpu-mhz", 1500], ["--to-fps-cap", 0]),
        *(["--pixel-scale", 0.5], ["--scale", "alu=2"], ["--fp16", 0.5], ["--model", "gflops"]),
    ]
    choice = random.Random(1)
    for place, (target, search) in enumerate(product(targets, searches)):
        asked = ["predict", *sources[place % 3 % 2], *target, *search, "--target-fps", 60]
        # The only options that a search refuses are those that it sets itself.
        usable = [each for each in extras if not search or each[0] not in chosen_by_a_search]
        asked += [word for each in choice.sample(usable, 2) for word in each]
        shown = choice.choice(["table", "table", "csv", "junit", "markdown"])
        assert run(*asked, "--format", shown).code == 0, asked
