"""Changes to the work, sweeps, solving, and a Snapshot summed draw by draw."""

import pytest
from models.predict.helpers import PHONE, one, predicted, runs, value, width
from pytest import approx

from framecast.api.predict import predict
from framecast.models.predict.targets import Work
from support import ROOT

FRAME = {"time_ms": 10.0, "fps": 60.0, "fps_cap": 60.0, "gpu_mhz": 587.0, "util_memory": 0.0}
ALU_BOUND = FRAME | {
    "util_alu": 1.0,
    "alu": 8e10,
    "alu_full": 4e10,
    "efu": 2e10,
    "instructions": 1e11,
}


def test_scaling_the_limiting_unit_scales_the_frame():
    run = FRAME | {"util_texture": 1.0, "texture": 6e9, "alu": 1e10}
    table = predicted(run, work=Work((("texture", 0.5),)))
    assert [value(table, each) for each in ("time_ms", "texture", "alu")] == approx([5, 3e9, 1e10])


def test_scaling_an_idle_unit_changes_only_its_rate():
    run = ALU_BOUND | {"util_geometry": 0.1, "vertex": 1e7, "primitive": 2e7}
    table = predicted(run, work=Work((("geometry", 0.7),)))
    assert value(table) == approx(10, rel=1e-3)
    assert (value(table, "vertex"), value(table, "primitive")) == approx((7e6, 1.4e7))


def test_a_what_if_on_an_unmeasured_unit_says_so():
    table = predicted(ALU_BOUND, work=Work((("texture", 0.5),)))
    assert value(table) == approx(10)
    assert "texture" in one(table)["basis"]
    assert width(table) > width(predicted(ALU_BOUND))


def test_fp16_halves_the_slots_of_the_work_that_moves():
    table = predicted(ALU_BOUND, work=Work(fp16=1.0))
    assert [value(table, q) for q in ("time_ms", "alu", "instructions")] == approx(
        [7.5, 6e10, 8e10]
    )


def test_a_sweep_takes_the_devices_published_steps():
    table = predicted(ALU_BOUND | {"device": "Adreno 530", "gpu_mhz": 624.0}, sweep=True)
    times = table.filter(quantity="time_ms")
    steps = [133, 214, 315, 401.8, 510, 560, 624]
    assert times["gpu_mhz"].to_list() == steps
    assert times["predicted"].to_list() == approx([10 * 624 / mhz for mhz in steps])


def test_the_lowest_clock_is_the_first_step_that_holds():
    run = ALU_BOUND | {"device": "Adreno 530", "gpu_mhz": 624.0}
    # 60 FPS needs 374 MHz, and 401.8 leaves less room than the range needs.
    row = one(predicted(run, solve="gpu-mhz", target_fps=55), "fps")
    assert (row["gpu_mhz"], row["holds"]) == (401.8, "yes")
    row = one(predicted(run, solve="gpu-mhz", target_fps=500, to_fps_cap=0), "fps")
    assert (row["gpu_mhz"], row["holds"]) == (624, "no")


@pytest.mark.parametrize(("model", "least"), [("units", 1.35), ("gflops", 1.66)])
def test_the_highest_scale_is_the_last_that_holds(model, least):
    asked = {"target_fps": 60, "model": model}
    row = one(predicted(ALU_BOUND, solve="pixel-scale", **asked), "fps")
    assert row["holds"] == "yes"
    assert least <= row["pixel_scale"] <= 1000 / 60 / 10
    assert (
        one(predicted(ALU_BOUND, pixel_scale=row["pixel_scale"] + 0.01, **asked))["holds"] != "yes"
    )


def test_draws_are_scaled_each_by_its_own_limit():
    frame = {"time_ms": 10.0, "gpu_mhz": 500.0, "util_alu": 0.6, "util_memory": 0.312}
    draws = runs(
        {"cycles_per_frame": 3e6, "gpu_mhz": 500.0, "util_alu": 1.0, "util_memory": 0.0},
        {"cycles_per_frame": 2e6, "gpu_mhz": 500.0, "util_alu": 0.0, "util_memory": 0.78},
    )
    row = one(predicted(frame, to_mhz=1000, draws=draws))
    assert (row["predicted"], row["bottleneck"]) == (approx(6 / 2 + 4), "memory")


def test_a_snapshot_file_is_summed():
    snapshot = ROOT / "tests" / "parsers" / "exports" / "snapshot.csv"
    table = predict(snapshot, device=PHONE, to=["Adreno 740", "Adreno 618"], sweep=True)
    assert table["predicted"].null_count() == 0
