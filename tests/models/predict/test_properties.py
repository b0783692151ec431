"""What must hold for any runs at all."""

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from models.predict.helpers import one, predicted, validated, value
from polars.testing import assert_frame_equal

from framecast.models.schemas import LOADS, OUTCOMES

DEVICES = ["Snapdragon 865", "Quest 2", "Adreno 740", "Adreno 420", "Adreno 720", "Mali-X"]
# A prediction takes a tenth of a second, which is too long to shrink an example by.
QUICK = settings(max_examples=5, phases=[Phase.generate])
MODELS = st.sampled_from(["units", "gflops"])


def between(low, high):
    return st.floats(low, high)


RUN = st.fixed_dictionaries(
    {
        "device": st.sampled_from(DEVICES),
        "time_ms": between(0.1, 500),
        "gpu_mhz": between(100, 1200),
    },
    optional={"mem_gbs": between(2, 100), "texture": between(1, 1e10), "cpu_load": between(0.01, 1)}
    | dict.fromkeys(LOADS, between(0, 1)),
)


@QUICK
@given(RUN, between(0.1, 1), MODELS)
def test_a_lone_run_returns_itself(run, gpu_share, model):
    run = run | {"fps": 1000 * gpu_share / run["time_ms"]}
    table = predicted(run, model=model)
    for quantity in {"time_ms", "fps", "texture"} & run.keys():
        assert value(table, quantity) == pytest.approx(run[quantity], rel=1e-9)


@QUICK
@given(st.lists(RUN, min_size=1, max_size=6), between(0.2, 3))
def test_a_faster_clock_never_predicts_a_slower_frame(runs, pixel_scale):
    to = (runs[0]["device"], "Adreno 660")
    table = predicted(*runs, to=to, sweep=True, pixel_scale=pixel_scale).drop_nulls("predicted")
    assert table.height
    assert (table["predicted"] > 0).all()
    assert table["predicted"].is_between(table["low"], table["high"]).all()
    for (quantity, _), rows in table.group_by("quantity", "device", maintain_order=True):
        steps = np.diff(np.log(rows["predicted"].to_numpy()))
        if quantity in ("time_ms", "fps"):
            assert (steps * (1 if quantity == "fps" else -1) > -1e-12).all()


@pytest.mark.parametrize("split", ["role", "pairs", "leave-one-out"])
@settings(QUICK, max_examples=2)
@given(st.lists(RUN, min_size=5, max_size=5), RUN, st.sampled_from(["game", "gl_manhattan_off"]))
def test_a_checked_runs_measurements_change_no_prediction(split, runs, other, workload):
    known = [
        run | {"workload": name} for run, name in zip(runs, [workload] * 2 + ["b"] * 3, strict=True)
    ]
    conditions = {
        "workload": workload,
        "device": runs[0]["device"],
        "gpu_mhz": 333.0,
        "role": "check",
    }
    outcomes = [
        {"time_ms": 7.0, "texture": 1e9},
        {name: 0.9 for name in OUTCOMES if name not in ("fps", *LOADS)}
        | {name: [0.0] * 10 + [1.0] * 91 for name in ("fps_quantiles", "time_ms_quantiles")}
        | {name: other[name] for name in ("time_ms", *LOADS) if name in other},
    ]
    first, second = (
        validated(*known, conditions | outcome, split=split)
        .filter(pl.col("quantity").is_in(["time_ms", "texture"]), line=7)
        .drop("measured", "error_pct")
        for outcome in outcomes
    )
    assert first.height
    assert_frame_equal(first, second, rel_tol=1e-9)


@settings(QUICK, max_examples=3)
@given(st.lists(RUN, min_size=2, max_size=5))
def test_validate_and_predict_agree(runs):
    checked = {"device": "Adreno 660", "time_ms": 1.0, "role": "check"}
    direct = one(predicted(*runs, to=("Adreno 660",)))
    rows = validated(*runs, checked).filter(pl.col("model") == "units")
    assert rows["predicted"].to_list() == [direct["predicted"]] * (direct["predicted"] is not None)


@settings(QUICK, max_examples=3)
@given(st.lists(RUN, min_size=2, max_size=6), st.randoms(), MODELS)
def test_the_order_of_the_rows_changes_no_prediction(runs, random, model):
    rows = [
        run | {"workload": "ab"[place % 3 // 2], "fps": 900 / run["time_ms"]}
        for place, run in enumerate(runs)
    ]
    first, second = (
        predicted(*each, to=("Quest 3", "Galaxy A54", runs[0]["device"]), model=model)
        .sort("workload", "device", "quantity")
        .select("quantity", "predicted", "low", "high")
        for each in (rows, random.sample(rows, len(rows))[::-1])
    )
    assert_frame_equal(first, second, rel_tol=1e-4)
