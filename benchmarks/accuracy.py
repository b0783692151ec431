"""Rewrites the tables of frame predictions in docs/accuracy.md.

    python benchmarks/accuracy.py [FOLDER]

FOLDER holds `validation/` and `reference/`; the default is `shared` beside the checkout.
"""

import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from framecast.api.files import replacing
from framecast.api.load import load
from framecast.models.devices.catalogue import builtin_catalogue, peak_gflops
from framecast.models.predict.predictions import predictions
from framecast.models.predict.scoring import RATES, TIME, measure, scored
from framecast.models.predict.targets import MODELS, Targets
from framecast.models.runs import Conditions
from framecast.models.schemas import LOADS, RUNS, conform

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "accuracy.md"
RESULTS = ROOT / "benchmarks" / "data" / "chip-results.csv"
STABILITY = ROOT / "benchmarks" / "data" / "stability.csv"
# The GPU speed above which chips lose much to heat.
FAST_SPEED = 1.15
HEADERS = ("Count", "`units`", "`gflops`", "In range", "Reach")
# AnTuTu has no frame time, which the weight rule needs. This puts an Adreno 650 at about 20 ms.
ANTUTU_POINTS_PER_FPS = 5000
IN_SAMPLE, RANGE_ONLY = "in-sample", "range only"
# No fit saw the peak tests, but these inputs of the model were chosen with their results in view.
TAKEN_FROM = {"util_alu": "lane counts", "util_memory": "sustained bandwidth"}
# Each with its split, and what it had to do with the constants.
SHEETS = (
    ("adreno530-clocks", "role", IN_SAMPLE),
    ("adreno530-clocks", "pairs", IN_SAMPLE),
    ("adreno530-inception", "role", "same phone"),
    ("orin-clocks", "role", IN_SAMPLE),
    ("orin-clocks", "pairs", IN_SAMPLE),
    ("titanx-loads", "role", IN_SAMPLE),
    *((f"{n}-clocks", "role", RANGE_ONLY) for n in ("tx2", "steamdeck", "gears", "adreno830-llm")),
    ("cpu-gpu-clocks", "pairs", IN_SAMPLE),
    *((f"{n}-resolution", "role", IN_SAMPLE) for n in ("adreno750", "splat", "quest3", "gears")),
    ("mi10-resolution", "role", IN_SAMPLE),
    ("quest-moss", "role", "in view"),
    ("quest-units", "role", RANGE_ONLY),
    *(
        (name, split, "in view")
        for name in ("trex", "wildlife", "wildlife-extreme")
        for split in ("pairs", "leave-one-out")
    ),
    ("mali-from-gfxbench", "role", "in view"),
    ("physics", "pairs", IN_SAMPLE),
    ("arbench", "pairs", IN_SAMPLE),
    ("genshin", "pairs", "in view"),
)


def checks(folder: Path) -> Iterator[tuple[str, pl.DataFrame, str, str]]:
    def sheet(name: str) -> pl.DataFrame:
        own = ROOT / "benchmarks" / "sheets" / f"{name}.csv"
        path = own if own.exists() else folder / "validation" / own.name
        return load([path], Conditions(), builtin_catalogue()).table

    for name, split, tuned in SHEETS:
        yield f"`{name}`", sheet(name), split, tuned
    yield "`titanx-loads` without its loads", sheet("titanx-loads").drop(LOADS), "role", IN_SAMPLE
    for name, column, unit in (
        ("FP32", "measured_fp32_gflops", "util_alu"),
        ("bandwidth", "measured_gbs", "util_memory"),
    ):
        runs = peak_tests(folder, column, unit)
        yield f"Peak {name} tests", runs, "pairs", TAKEN_FROM[unit]
        yield f"Peak {name} tests without their loads", runs.drop(unit), "pairs", TAKEN_FROM[unit]


def peak_tests(folder: Path, column: str, load: str) -> pl.DataFrame:
    """clpeak and ArchProbe results as runs. A run's load is its result over its device's peak."""
    rows = []
    results = pl.read_csv(folder / "reference" / "adreno.csv").with_columns(
        mhz=pl.col("measured_with").str.extract(r"(\d+) MHz reported").cast(pl.Float64)
    )
    for line, row in enumerate(results.drop_nulls(column).iter_rows(named=True)):
        device = builtin_catalogue().resolve(row["soc"] or row["gpu"])
        gflops = peak_gflops(device.fp32_lanes, row["mhz"] or device.max_mhz)
        peak = gflops if load == "util_alu" else device.mem_gbs
        run = {"line": line, "workload": column, "device": device.name, "gpu_mhz": row["mhz"]}
        rows.append(run | {"time_ms": 1000 / row[column], load: peak and row[column] / peak})
    return pl.DataFrame(rows)


def worst_loops(fast: bool, models: Sequence[str] = MODELS) -> pl.DataFrame:
    """From each chip's cold Wild Life run to the worst loop of each phone with another chip.

    The targets lose their stability figures, and the test's name hides its family from the speeds.
    """
    catalogue = builtin_catalogue()
    phones = pl.read_csv(STABILITY).with_columns(measured=pl.col("cold_fps") * pl.col("stability"))
    chips = [
        replace(device, name=name, sustained=None, sustained_by=None)
        for name in phones["chip"].unique().sort()
        if (device := catalogue.find(name)) and (speed := device.speed("Wild Life"))
        if (speed.value > FAST_SPEED) == fast
    ]
    cold, found = dict(phones.group_by("chip").agg(pl.median("cold_fps")).rows()), []
    for source in chips:
        row = {"workload": "Wild Life", "device": source.name, "fps": cold[source.name]}
        run = conform(pl.DataFrame([row]), RUNS)
        others = [chip for chip in chips if chip is not source]
        for model, quantity in zip(models, ("fps_sustained", "fps"), strict=False):
            rows = predictions(run, Targets(model=model), catalogue, devices=others).table
            found.append(rows.filter(quantity=quantity).drop_nulls("predicted"))
    rows = pl.concat(found).join(phones, left_on="device", right_on="chip")
    return rows.with_columns(error_pct=100 * (pl.col("predicted") / pl.col("measured") - 1))


def figures(rows: pl.DataFrame, by: str | None = None) -> tuple[object, ...]:
    """The cells under `HEADERS`. With `by`, each of that column's values counts once."""
    own, error = rows.filter(model="units"), pl.col("error_pct").abs()

    def mean(rows: pl.DataFrame, of: pl.Expr) -> float:
        return (rows.group_by(by).agg(of.mean()) if by else rows.select(of))[:, -1].mean()

    def errors(rows: pl.DataFrame) -> str:
        if rows.is_empty():
            return "none"
        median, worst = rows.select(error.median(), error.max().alias("worst")).row(0)
        return f"{mean(rows, error):.1f}/{median:.1f}/{worst:.0f}"

    held = mean(own, pl.col("measured").is_between("low", "high"))
    reach = (own["high"] / own["low"]).sqrt().median()
    baseline = errors(rows.filter(model="gflops"))
    return own.height, errors(own), baseline, f"{held:.0%}", f"{reach:.2f}"


def sheet_lines(folder: Path) -> Iterator[tuple[object, ...]]:
    yield "Data", "Split", *HEADERS, "Tuned on it"
    for name, runs, split, tuned in checks(folder):
        rows = scored(runs, builtin_catalogue(), split).table
        kinds = {
            "": measure() == TIME,
            ", unit rates": measure() == RATES,
            ", p95": (pl.col("quantity") == "time_ms_p95") & (name == "`quest-moss`"),
        }
        for kind, chosen in kinds.items():
            if (some := rows.filter(chosen)).height:
                yield name + kind, split, *figures(some), tuned
    for kind, fast in (("fast", True), ("slow", False)):
        yield f"Worst loop, {kind} chips", "pairs", *figures(worst_loops(fast)), IN_SAMPLE


def family_lines() -> Iterator[tuple[object, ...]]:
    """From one Adreno to each other chip in the same test. A test's name hides its family."""
    results = pl.read_csv(RESULTS, infer_schema_length=None, null_values="").with_row_index("line")
    runs = results.select(
        "line",
        family_name="family",
        workload=pl.format("{} ({})", "test", "measured_by"),
        device=pl.coalesce("chip", "gpu"),
        fps=pl.col("median") / pl.col("points_per_fps").fill_null(ANTUTU_POINTS_PER_FPS),
    )
    adrenos = results.filter(pl.col("gpu").str.starts_with("Adreno"))["line"].to_list()
    rows = scored(runs, builtin_catalogue(), "pairs").table
    rows = rows.filter(pl.col("source_line").is_in(adrenos)).sort("family_name")
    yield "Targets", "Family hidden", *HEADERS
    to_adreno = pl.col("line").is_in(adrenos)
    for targets, chosen in (("Other Adrenos", to_adreno), ("Other makers", ~to_adreno)):
        some = rows.filter(chosen)
        yield f"**{targets}**", "**mean of the five**", *figures(some, by="family_name")
        yield "", "all pairs pooled", *figures(some)
        for each in some.partition_by("family_name"):
            yield "", each["family_name"][0], *figures(each)


def main() -> None:
    logging.disable(logging.WARNING)
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared"
    page = PAGE.read_text(encoding="utf-8")
    for name, (headers, *lines) in (("families", family_lines()), ("frames", sheet_lines(folder))):
        rows = (headers, ("---",) * len(headers), *lines)
        table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        start, end = f"<!-- {name}:start -->", f"<!-- {name}:end -->"
        page = f"{page.partition(start)[0]}{start}\n{table}{end}{page.partition(end)[2]}"
        print(table)
    with replacing(PAGE) as stream:
        stream.write(page.encode())


if __name__ == "__main__":
    main()
