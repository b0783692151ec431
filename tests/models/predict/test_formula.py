"""One known run: the formula, the baseline, frame rates and what is assumed."""

import math

import pytest
from models.predict.helpers import PHONE, one, predicted, value, width, write
from pytest import approx

from framecast.api.devices import load_catalogue
from framecast.models.errors import InputError

AT_500 = {"time_ms": 10.0, "gpu_mhz": 500.0}
RATES = {"fps": 50.0, "time_ms": 20.0, "fragment": 1e9, "vertex": 1e7, "memory_read": 4e9}


@pytest.fixture
def lab(tmp_path):
    text = """version = 1
device = [
  { name = "base", gflops = 500, max_mhz = 500, mem_gbs = 20, scores = { gl_manhattan_off = 50 } },
  { name = "both", gflops = 1000, max_mhz = 500, mem_gbs = 20, scores.gl_manhattan_off = 400 },
  { name = "flops", gflops = 1500, max_mhz = 500 },
  { name = "score", scores = { gl_manhattan_off = 100 } },
  { name = "lanes", fp32_lanes = 1000 },
  { name = "nothing" },
]"""
    return load_catalogue([write(tmp_path, "lab.toml", text)])


@pytest.mark.parametrize(("alu", "memory"), [(0.6, 0.39), (0.2, 0.078), (0.95, 0.702)])
def test_one_run_with_counters_is_the_formula(alu, memory):
    run = AT_500 | {"util_alu": alu, "util_memory": memory}
    loads, factors = (alu, memory / 0.78), (2.0, 4.0)
    total = sum(load**4 for load in loads) ** 0.25
    explained = sum((load * r) ** 4 for load, r in zip(loads, factors, strict=True)) ** 0.25
    expected = 10 * (explained / max(total, 1) + max(1 - total, 0) * 2)
    assert value(predicted(run, to_mhz=250, to_mem_gbs=11)) == approx(expected)


def test_only_an_alu_bound_run_gains_from_the_clock():
    alu = predicted(AT_500 | {"util_alu": 0.95, "util_memory": 0.05}, to_mhz=750)
    memory = predicted(AT_500 | {"util_alu": 0.1, "util_memory": 0.85}, to_mhz=750)
    assert value(alu) == approx(10 / 1.5, rel=0.01)
    assert value(memory) == approx(10, rel=0.01)
    assert (one(alu)["bottleneck"], one(memory)["bottleneck"]) == ("alu", "memory")


def test_the_bottleneck_moves():
    run = AT_500 | {"util_alu": 0.9, "util_memory": 0.5}
    assert one(predicted(run))["bottleneck"] == "alu"
    assert one(predicted(run, to_mhz=1000))["bottleneck"] == "memory"
    assert one(predicted(AT_500 | {"util_memory": 0.1}))["bottleneck"] == "core"
    assert one(predicted(AT_500))["bottleneck"] is None


def test_each_unit_has_its_own_response_to_pixels():
    table = predicted(RATES, pixel_scale=4)
    fps = value(table, "fps")
    assert value(table, "fragment") / fps == approx(4 * 1e9 / 50)
    assert value(table, "vertex") / fps == approx(1e7 / 50)
    assert value(table, "memory_read") / fps == approx(2 * 4e9 / 50)
    assert "texture" not in table["quantity"]


def test_the_baseline_scales_by_gflops_and_pixels():
    table = predicted(RATES, to=("Snapdragon 8 Gen 2",), pixel_scale=2, model="gflops")
    gain = (1536 * 680) / (768 * 587)
    assert value(table) == approx(20 * 2 / gain)
    assert value(table, "vertex") == approx(1e7 * gain)
    assert (one(table)["shader_gain"], one(table)["low"]) == (approx(gain), None)


def test_the_baseline_uses_the_nearest_run():
    table = predicted(AT_500, {"time_ms": 30.0, "gpu_mhz": 200.0}, to_mhz=250, model="gflops")
    assert (value(table), one(table)["source_line"]) == (approx(24), 3)


def by_the_weight_rule(catalogue, time_ms, source, target):
    was, now = (catalogue.resolve(name).speed().value for name in (source, target))
    power = 1.0
    for _ in range(20):
        power = 1.054 + 0.146 * min(max(math.log(time_ms * was**power / 20), -1.6), 0.8)
    return time_ms * (was / now) ** power


@pytest.mark.parametrize("time_ms", [1.0, 12.0, 300.0])
def test_another_gpu_follows_its_speed_to_a_power_that_grows_with_the_frame(lab, time_ms):
    to = ("both", "flops", "score", "Galaxy A54", "Adreno 830")
    table = predicted({"device": "base", "time_ms": time_ms}, to=to, catalogue=lab)
    expected = [by_the_weight_rule(lab, time_ms, "base", name) for name in to]
    assert table.filter(quantity="time_ms")["predicted"].to_list() == approx(expected, rel=1e-3)
    assert "GFLOPS alone" in one(table, device="flops")["basis"]
    assert "own scores" in one(table, device="score")["basis"]


def test_without_counters_time_follows_a_power_of_the_pixels():
    assert value(predicted(AT_500, pixel_scale=3)) == approx(10 * 3**0.65)


def test_a_gpu_without_known_peaks_gets_a_time_but_no_rates_of_its_units():
    table = predicted(RATES | {"alu": 1e10, "util_alu": 0.8}, to=("Galaxy A54",))
    given = table.drop_nulls("predicted")["quantity"].to_list()
    assert given == ["fps", "fps_uncapped", "time_ms", "vertex", "fragment", "fps_sustained"]
    assert (one(table)["bottleneck"], one(table)["shader_gain"]) == (None, None)


def test_a_measured_memory_load_meets_the_targets_real_bandwidth(lab):
    run = {"device": "base", "time_ms": 12.0, "util_alu": 0.05, "util_memory": 0.8}
    assert value(predicted(run, to=("both",), catalogue=lab)) == approx(12, rel=0.001)


def test_an_unknown_bandwidth_grows_less_than_the_speed(lab):
    run = {"device": "base", "time_ms": 12.0, "util_alu": 0.05, "util_memory": 0.8}
    was, now = (lab.resolve(name).speed().value for name in ("base", "flops"))
    assert value(predicted(run, to=("flops",), catalogue=lab)) == approx(
        12 * (was / now) ** 0.55, rel=1e-3
    )


def test_a_stated_bandwidth_counts_where_the_catalogue_has_none(lab):
    run, asked = {"device": "base", "time_ms": 12.0}, {"to": ("flops",), "catalogue": lab}
    assert value(predicted(run, to_mem_gbs=60, **asked)) == approx(4, rel=0.1)
    starved = one(predicted(run, to_mem_gbs=5, **asked))
    assert starved["predicted"] > 12
    assert "bandwidth" in starved["basis"]


@pytest.mark.parametrize("run", [{"time_ms": 1e300}, {"fps": 1e-300}, AT_500 | {"width": 1e200}])
def test_an_absurd_figure_is_refused(run):
    with pytest.raises(InputError, match=r"game \(line 2\).*unit"):
        predicted(run)


def test_a_clock_that_the_device_cannot_reach_is_said():
    assert "above" in one(predicted(AT_500, to_mhz=700))["basis"]


def test_lanes_need_only_a_clock(lab):
    run = {"device": "base", "time_ms": 12.0}
    assert value(predicted(run, to=("lanes",), to_mhz=500, catalogue=lab)) == approx(6, rel=0.12)


@pytest.mark.parametrize("model", ["units", "gflops"])
def test_a_target_with_nothing_usable_gets_null_and_the_reason(lab, model):
    table = predicted(RATES, to=("nothing", "flops"), model=model, target_fps=30, catalogue=lab)
    row = one(table, "fps", device="nothing")
    assert (row["predicted"], row["holds"]) == (None, "undecided")
    assert row["basis"].startswith("no prediction:")
    assert one(table, "fps", device="flops")["holds"] == "yes"


def test_an_unnamed_device_can_still_change_clock_and_pixels():
    run = {"device": None, "util_alu": 1.0} | AT_500
    assert value(predicted(run, to_mhz=250, pixel_scale=1.5)) == approx(30)
    row = one(predicted(run | {"gpu_mhz": None}, to_mhz=250))
    assert row["predicted"] is None
    assert "--gpu-mhz" in row["basis"]


@pytest.mark.parametrize("model", ["units", "gflops"])
def test_rates_follow_the_capped_frame_rate(model):
    run = {"fps": 60.0, "fps_cap": 60.0, "time_ms": 5.0, "texture": 6e8}
    for cap, fps in ((None, 60), (90, 90), (0, 200)):
        table = predicted(run, to_fps_cap=cap, model=model)
        assert value(table, "fps") == approx(fps)
        assert value(table, "fps_uncapped") == approx(200)
        assert value(table, "texture") == approx(1e7 * fps)


@pytest.mark.parametrize("model", ["units", "gflops"])
def test_a_cpu_limited_frame_rate_is_not_scaled_by_the_clock(model):
    run = AT_500 | {"fps": 40.0, "util_alu": 1.0}
    faster = one(predicted(run, to_mhz=1000, model=model), "fps")
    assert (faster["predicted"], faster["limited_by"]) == (40, "elsewhere")
    assert value(predicted(run, to_mhz=100, model=model), "fps") == approx(20)


@pytest.mark.parametrize("fps", [59.0, 60.0, 61.0])
def test_a_capped_frame_rate_is_only_a_bound(fps):
    run = {"fps": fps, "fps_cap": 60.0}
    assert value(predicted(run), "fps") == 60
    assert value(predicted(run)) is None
    slower = one(predicted(run, to=("Adreno 618",), target_fps=60), "fps")
    assert (slower["predicted"], slower["high"], slower["holds"]) == (None, 60, "undecided")
    assert "bound" in slower["basis"]
    assert one(predicted(run, to=("Adreno 750",), target_fps=60), "fps")["holds"] == "yes"


def test_no_fps_and_no_time_names_the_option():
    with pytest.raises(InputError, match="--fps"):
        predicted({"memory_read": 1e9})
    table = predicted({"workload": "vulkan"}, AT_500)
    assert "--fps" in one(table, workload="vulkan")["basis"]
    assert value(table, workload="game") == approx(10)


@pytest.mark.parametrize(("fps", "verdict"), [(60, "yes"), (100, "undecided"), (140, "no")])
def test_holds_follows_the_range(fps, verdict):
    assert set(predicted(AT_500, target_fps=fps)["holds"]) == {verdict}


def test_what_widens_a_range():
    counted = AT_500 | {"util_alu": 0.7, "util_texture": 0.4, "util_memory": 0.3}
    for target in ({"to_mhz": 300}, {"to": ("Adreno 660",)}):
        assert width(predicted(AT_500, **target)) > width(predicted(counted, **target))
    near = width(predicted(counted, to_mhz=400))
    assert width(predicted(counted, to_mhz=150)) > near
    stated = counted | {"gpu_mhz": 587.0}
    assumed = counted | {"gpu_mhz": None}
    assert width(predicted(assumed, to_mhz=400)) > width(predicted(stated, to_mhz=400))


def test_another_generation_widens_a_range(tmp_path):
    text = f"""version = 1
device = [
  {{ name = "same", like = "{PHONE}", gpu = "Adreno 699", scores = {{ gl_manhattan_off = 150 }} }},
  {{ name = "next", like = "{PHONE}", gpu = "Adreno 799", scores = {{ gl_manhattan_off = 150 }} }},
]"""
    catalogue = load_catalogue([write(tmp_path, "lab.toml", text)])
    table = predicted(AT_500, to=("same", "next"), catalogue=catalogue)
    assert math.isclose(value(table, device="same"), value(table, device="next"))
    assert width(table, device="next") > width(table, device="same")


def test_assumptions_are_stated():
    basis = one(predicted({"fps": 50.0, "device": "Adreno 650"}, to=("Adreno 740",)))["basis"]
    assert all(said in basis for said in ("587 MHz", "benchmarks", PHONE, "Snapdragon 8 Gen 2"))
