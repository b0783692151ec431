"""Errors on real measurements. Constants were tuned on the shared sheets: they are in-sample."""

import runpy
from functools import cache

import polars as pl
import pytest
from models.predict.helpers import validated

from framecast.api.validate import validate
from support import ROOT

# A sheet, its split, its count of comparisons, and the mean error that it may have.
SHEETS = [
    ("adreno530-clocks", "role", 53, 2.1),
    ("orin-clocks", "role", 84, 5),
    ("titanx-loads", "role", 527, 9.8),
    ("trex", "pairs", 650, 12),
    ("trex", "leave-one-out", 26, 9),
    ("mali-from-gfxbench", "role", 22, 14),
    ("cpu-gpu-clocks", "pairs", 14310, 5),
]


@cache
def _scored(shared, name, split):
    return validate(shared / "validation" / f"{name}.csv", split=split)


def scored(shared, name, split="role"):
    return _scored(shared, name, split)


def published(*names, split="role"):
    return [validate(ROOT / "benchmarks" / "sheets" / f"{name}.csv", split=split) for name in names]


def errors(rows, *quantities, model="units"):
    return rows.filter(pl.col("quantity").is_in(quantities), model=model)["error_pct"].abs()


def coverage(rows):
    own = rows.filter(model="units")
    return own["measured"].is_between(own["low"], own["high"]).mean()


@pytest.mark.parametrize(("name", "split", "count", "most_pct"), SHEETS)
def test_in_sample_error_and_ranges(shared, name, split, count, most_pct):
    rows = scored(shared, name, split)
    error, own = errors(rows, "time_ms", "fps"), rows.filter(model="units")
    assert error.len() == count
    assert error.mean() <= most_pct
    assert coverage(rows) >= 0.7
    half_width_pct = (50 * (own["high"] - own["low"]) / own["predicted"]).median()
    assert half_width_pct <= max(5 * error.mean(), 8)


@pytest.mark.parametrize(("name", "most_pct"), [("physics", 21), ("arbench", 22), ("genshin", 10)])
def test_runs_that_the_gpu_may_not_limit(shared, name, most_pct):
    rows = scored(shared, name, "pairs")
    assert errors(rows, "fps").mean() <= most_pct
    assert coverage(rows) >= 0.85


def test_the_worst_loop_of_fast_chips_from_a_cold_run():
    rows = runpy.run_path(ROOT / "benchmarks" / "accuracy.py")["worst_loops"](True, ["units"])
    assert errors(rows, "fps_sustained").mean() <= 27
    assert coverage(rows) >= 0.85


def test_ranges_hold_on_average(shared):
    held = [coverage(scored(shared, name, split)) for name, split, *_ in SHEETS]
    assert sum(held) / len(held) >= 0.85


def test_mi10_resolution_in_sample(shared):
    rows = scored(shared, "mi10-resolution")
    for quantity, most_pct in (("time_ms", 2.2), ("memory_read", 6), ("memory_write", 6)):
        assert errors(rows, quantity).len() == 4
        assert errors(rows, quantity).mean() <= most_pct
    assert errors(rows, "fps").is_empty()


def test_moss_on_another_generation(shared):
    rows = scored(shared, "quest-moss")
    assert errors(rows, "time_ms").mean() <= 7
    quest3 = rows.filter(device="Quest 3", quantity="time_ms", model="gflops")
    # 6.66 ms, 1680 x 1760 over 1440 x 1584 pixels, twice the lanes, 492 over 490 MHz.
    assert quest3["predicted"].item() == pytest.approx(6.66 * 1.2963 / 2 / 1.00408, rel=1e-3)


def test_quest_units_repeat_and_the_write_miss_stays(shared):
    rows = scored(shared, "quest-units")
    for quantity in ("alu", "efu", "texture", "fragment"):
        assert errors(rows, quantity).item() <= 3
    for quantity in ("instructions", "vertex", "primitive", "memory_read"):
        assert errors(rows, quantity).len() == 1
    assert errors(rows, "memory_write").item() > 100


def test_the_baseline_gives_the_known_figures(shared):
    assert errors(scored(shared, "trex", "pairs"), "fps", model="gflops").mean() == pytest.approx(
        28, abs=1
    )
    assert errors(
        scored(shared, "titanx-loads"), "time_ms", model="gflops"
    ).mean() == pytest.approx(15, abs=0.5)


def test_t_rex_results_help_to_predict_manhattan(shared):
    manhattan = pl.read_csv(shared / "reference" / "manhattan-offscreen.csv").to_dicts()
    trex = pl.read_csv(shared / "validation" / "trex.csv").to_dicts()
    both = {row["device"] for row in trex}
    rows = [
        {"workload": "gl_manhattan_off", "device": row["gpu"], "fps": row["fps"]}
        | {"role": "check" if place % 5 else "known"}
        for place, row in enumerate(row for row in manhattan if row["gpu"] in both)
    ]
    assert errors(validated(*rows, *trex), "fps").mean() < errors(validated(*rows), "fps").mean()


def test_wild_life_from_one_adreno():
    (rows,) = published("wildlife", split="pairs")
    assert errors(rows, "fps").mean() <= 33
    assert coverage(rows) >= 0.85


def test_the_resolution_sheets():
    sheets = published(
        *(f"{name}-resolution" for name in ("adreno750", "splat", "quest3", "gears"))
    )
    assert sum(errors(rows, "time_ms").mean() for rows in sheets) / 4 <= 22
    assert coverage(pl.concat(sheets, how="diagonal")) >= 0.85


def test_ranges_hold_where_the_memory_clock_is_unknown():
    sheets = published("gears-clocks", "adreno830-llm-clocks")
    assert coverage(pl.concat(sheets, how="diagonal")) >= 0.85


def test_the_baseline_takes_nothing_from_the_measured_speeds(shared):
    """Release 0.1 chose these sources. By measured speed they are the 506, 620 and 740."""
    rows = scored(shared, "trex", "leave-one-out").filter(model="gflops", quantity="fps")
    sources = dict(rows["device", "source_device"].rows())
    assert [sources[f"Adreno {n}"] for n in (330, 540, 730)] == [
        f"Adreno {n}" for n in (510, 619, 660)
    ]
    assert errors(rows, "fps", model="gflops").mean() == pytest.approx(32.1, abs=0.5)
