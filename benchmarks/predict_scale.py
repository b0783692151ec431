"""Times `predict` on many workloads, and on one workload with many runs. The runs are synthetic.

    python benchmarks/predict_scale.py

Exits 1 if 3,000 one-run workloads onto the whole catalogue, written to Parquet, take more than
7 times what Polars takes to build and write a table of that size. So it does if, as whole
processes, `predict --to all` takes over 1.3 times as long as `analyze`, or leave-one-out over twice
as long as one fit. Those two read real files in `../shared`.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import side_by_side

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.predict.predictions import predictions
from framecast.models.predict.targets import Targets
from framecast.models.schemas import LOADS, RUNS, UNIT_RATES, conform

WORKLOADS, MOST_TIMES_POLARS, REPEATS = 3_000, 7, 3
CATALOGUE = builtin_catalogue()
DEVICES = [device for device in CATALOGUE.select(["all"]) if device.gflops and device.max_mhz]
EVERYWHERE = Targets(to=("all",), target_fps=60)


def runs(workloads: int, each: int = 1, *, counters: bool = False) -> pl.DataFrame:
    random, count = np.random.default_rng(0), workloads * each
    devices = [DEVICES[place] for place in random.integers(len(DEVICES), size=count)]
    share = random.uniform(0.4, 1, count)
    work = np.repeat(random.uniform(2e3, 2e4, workloads), each) * random.lognormal(0, 0.01, count)
    columns = {
        "workload": np.repeat([f"game {number}" for number in range(workloads)], each),
        "device": [device.name for device in devices],
        "gpu_mhz": share * [device.max_mhz for device in devices],
        "time_ms": work / share / [device.gflops for device in devices],
    }
    if counters:
        columns |= {name: random.uniform(0.05, 0.8, count) for name in LOADS}
        columns |= {name: random.uniform(1e8, 1e10, count) for name in UNIT_RATES}
    return conform(pl.DataFrame(columns), RUNS)


def seconds(job: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def predict_to(table: pl.DataFrame, path: Path) -> None:
    predictions(table, EVERYWHERE, CATALOGUE).table.write_parquet(path)


def polars_to(table: pl.DataFrame, one: pl.DataFrame, path: Path) -> None:
    """The rows of `one` workload for each run: the same columns, from a join and a product."""
    own = table.select("workload", "time_ms", source_device="device")
    figures = pl.col("predicted", "low", "high", "shader_gain") * pl.col("time_ms")
    joined = own.join(one.drop("workload", "source_device"), how="cross")
    joined.with_columns(figures).select(one.columns).write_parquet(path)


def commands_are_quick() -> bool:
    shared, quick = Path(__file__).resolve().parents[2] / "shared", True
    log = (shared / "corpus" / "quest" / "quest2-moss.vrapi.log", "--device", "Quest 2")
    sheet = ("validate", shared / "validation" / "mali-from-gfxbench.csv")
    for name, first, second, most in (
        (
            "predict --to all, over analyze",
            ("predict", *log, "--to", "all"),
            ("analyze", *log),
            1.3,
        ),
        ("leave-one-out, over one fit", (*sheet, "--split", "leave-one-out"), sheet, 2),
    ):
        start = (sys.executable, "-m", "framecast.cli")
        costs = side_by_side({"own": (*start, *first), "base": (*start, *second)}, 2 * REPEATS)
        own, base = costs["own"].wall_s, costs["base"].wall_s
        print(f"{name}: {own:.2f} s and {base:.2f} s, {own / base:.2f} x")
        quick &= own <= most * base
    return quick


def main() -> int:
    worst, quick = 0.0, commands_are_quick()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.parquet"
        for counters in (False, True):
            table = runs(WORKLOADS, counters=counters)
            one = predictions(table.head(1), EVERYWHERE, CATALOGUE).table
            own = seconds(partial(predict_to, table, path))
            floor = seconds(partial(polars_to, table, one, path))
            worst = max(worst, own / floor)
            print(
                f"{WORKLOADS:,} one-run workloads, {'with' if counters else 'no'} counters, "
                f"{one.height * WORKLOADS:,} rows: {own:.2f} s, Polars {floor:.2f} s, "
                f"{own / floor:.1f} x"
            )
        for workloads, each in ((1_000, 3), (3_000, 3), (1, 1_000), (1, 10_000)):
            own = seconds(partial(predict_to, runs(workloads, each), path))
            print(f"{workloads:,} workloads x {each:,} runs: {own:.2f} s")
    return int(worst > MOST_TIMES_POLARS or not quick)


if __name__ == "__main__":
    sys.exit(main())
