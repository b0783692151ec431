"""What runs offer a gate: their work per frame, or their rates where they have no frames."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from framecast.models.metrics import metrics
from framecast.models.quantities import HIGHER, QUANTITIES, WHOLE_RUN
from framecast.models.runs import Floats
from framecast.models.schemas import UNIT_RATES, UNITS
from framecast.models.tables import Row, Tables, clock_mhz
from framecast.models.units import BUSY_SHARES, MOST_FPS, SPANS
from framecast.models.verdict import CAP, MISS

# A quantity and its unit.
Key = tuple[str, str]

KEYS = {each.id: (each.id, each.unit) for each in QUANTITIES.values()}
FPS, MEAN_FPS, TIME, CYCLES, BUSY, HITCHES, MISSED = (
    KEYS[name]
    for name in (
        "fps",
        "fps_mean",
        "time_ms",
        "cycles_per_frame",
        "busy",
        "hitch_ms_per_s",
        "missed_pct",
    )
)
WHOLE = tuple(KEYS[name] for name in WHOLE_RUN)
# What means the same whether a capture counts one process's GPU work or all of it.
WHOLE_DEVICE = [k for n, k in KEYS.items() if QUANTITIES[n].pacing or (k in WHOLE and k[1] != "ms")]
# `fps_uncapped` would only repeat the GPU time.
_OTHER_MEDIANS = [
    key
    for name, key in KEYS.items()
    if QUANTITIES[name].kind == "median"
    and key not in (FPS, TIME, CYCLES, BUSY, KEYS["fps_uncapped"])
]
# The result of a fill test. It is a score, where a capture's texture rate is a cost.
FILL_RATE = ("texture", "texels/s")
# A compute trace's time: from first start to last end, or its kernels' sum if it has no stamps.
SPAN, KERNEL_TIME = ("span_ms", "ms"), ("kernel_ms", "ms")
HIGHER_IS_BETTER = (
    *((each.id, each.unit) for each in QUANTITIES.values() if each.better == HIGHER),
    FILL_RATE,
    ("concurrent_ms", "ms"),
)
# Reads and writes together.
MEMORY = "memory"
GPU_BOUND_BASIS = "1000 / FPS, taking the run as GPU-bound"
# The share of samples that must be only lower bounds before each figure is one.
_SATURATED_PCT = dict.fromkeys(("time_ms", "cycles_per_frame", "busy", "fps_uncapped"), 50) | {
    "time_ms_p95": 5
}


class Figure(NamedTuple):
    """A run's value, and the samples behind it at its `time_s`, if it has any."""

    value: float
    samples: Floats | None = None
    basis: str | None = None
    # The run was no better than this, and its capture cannot say how much worse.
    may_be_worse: bool = False


# By run.
Figures = dict[int, dict[Key, Figure]]


def per_second(name: str) -> Key:
    if name in metrics() and name not in QUANTITIES:
        return name, metrics()[name].unit
    return name, "bytes/s" if name.startswith(MEMORY) else "1/s"


def per_frame(name: str) -> Key:
    return name, per_second(name)[1].replace("/s", "/frame")


def unit_cycles(unit: str) -> Key:
    """The cycles in which a unit alone would do a frame's work, at its peak rate."""
    return unit, "cycles at peak"


def reported(found: Collection[Key]) -> list[Key]:
    """Each quantity once, in report order, and then each counter: per frame where that is known."""
    counters = (name for name, metric in metrics().items() if metric.is_counter)
    choices = [
        *([FPS], [TIME], [CYCLES, BUSY], [FILL_RATE]),
        *([per_frame(name), per_second(name)] for name in UNIT_RATES),
        *([key] for key in (*_OTHER_MEDIANS, *WHOLE)),
        *([per_frame(name), per_second(name)] for name in counters),
    ]
    return first_of(choices, found)


def first_of(choices: Sequence[Sequence[Key]], found: Collection[Key]) -> list[Key]:
    firsts = (next((key for key in keys if key in found), None) for keys in choices)
    return [key for key in firsts if key]


def _formulas(had: Collection[str], counters: Collection[str]) -> dict[Key, pl.Expr]:
    """Each figure from the columns of runs, or of samples."""
    found = {
        key: pl.col(name)
        for name, key in KEYS.items()
        if name in had and QUANTITIES[name].kind != "count"
    }
    for name in (each for each in (*UNIT_RATES, *counters) if each in had):
        found[per_second(name)] = pl.col(name)
        if "fps" in had and per_frame(name) != per_second(name):
            found[per_frame(name)] = pl.col(name) / pl.col("fps")
    for name in (each for each in UNIT_RATES if f"{each}_per_frame" in had):
        counted = pl.col(f"{name}_per_frame")
        found[per_frame(name)] = counted.fill_null(found.get(per_frame(name), counted))
    for key in (per_second, per_frame):
        if {key("memory_read"), key("memory_write")} <= found.keys():
            found[key(MEMORY)] = found[key("memory_read")] + found[key("memory_write")]
    for unit in (each for each in UNITS if f"util_{each}" in had and CYCLES in found):
        found[unit_cycles(unit)] = pl.col(f"util_{unit}") * found[CYCLES]
    return found


def figures_of(tables: Tables, *, counters: bool = False) -> Figures:
    """A figure that follows from two others is the median of its samples, where there are any."""
    runs, samples, names = tables.runs, tables.samples, list[str]()
    if counters and tables.counters.height:
        wide = tables.counters.filter(pl.col("metric").is_in(list(metrics()))).pivot(
            "metric", index="run"
        )
        names = [name for name in wide.columns if name not in runs.columns]
        runs = runs.join(wide["run", *names], "run", "left", maintain_order="left")
    formulas = _formulas([each.name for each in runs if each.count()], names)
    sampled = {k: f for k, f in _formulas(samples.columns, names).items() if k not in WHOLE}
    series = samples.select("run", *(f.cast(pl.Float64).alias(str(k)) for k, f in sampled.items()))
    derived = [
        str(key) for key in sampled if key not in KEYS.values() and key != per_second(key[0])
    ]
    values = runs.select("run", *(each.alias(str(key)) for key, each in formulas.items()))
    if derived:
        medians = series.group_by("run").agg(
            pl.col(name).filter(pl.col(name).is_finite()).median() for name in derived
        )
        values = values.update(medians, "run", maintain_order="left")
    arrays = {key: series[str(key)].to_numpy() for key in sampled}
    arrays |= {MEAN_FPS: arrays[FPS]} if FPS in arrays else {}
    firsts, ends = (samples["run"].search_sorted(runs["run"], side) for side in ("left", "right"))

    found: Figures = {}
    for run, (_, *row), first, end in zip(
        tables.rows, values.iter_rows(), firsts, ends, strict=True
    ):
        bases = tables.basis_of(run)
        own = found[run["run"]] = {}
        for key, value in zip(formulas, row, strict=True):
            if value is not None and value < float("inf"):
                is_bound = (run["saturated_pct"] or 0) >= _SATURATED_PCT.get(key[0], 101)
                basis = bases.get("time_ms" if is_bound and key[0] not in bases else key[0])
                has_samples = (
                    end > first and key in arrays and not (key == TIME and run["scope"] is None)
                )
                own[key] = Figure(
                    value, arrays[key][first:end] if has_samples else None, basis, is_bound
                )
        if run["scope"] is None:
            own |= _typed(run)
            for key in map(per_second, ["texture"] * (FILL_RATE in own)):
                own.pop(key, None)
    return found


def _typed(run: Row) -> dict[Key, Figure]:
    """What follows from a benchmark's result, or from figures that were typed in."""
    if run["texture"] is not None:
        return {FILL_RATE: Figure(run["texture"])}
    time, found = run["time_ms"] and Figure(run["time_ms"]), {}
    if not time and run["fps"] and run["limited_by"] not in (CAP, "cpu"):
        time = found[TIME] = Figure(1000 / run["fps"], basis=GPU_BOUND_BASIS)
    if time and run["gpu_mhz"]:
        found[CYCLES] = time._replace(value=time.value * run["gpu_mhz"] * 1e3)
    return found


def comparable(figures: Figures, runs: Sequence[Row]) -> Figures:
    """The runs' figures, on one footing.

    GPU time is cycles at the first run's clock, so that a change of clock is no change. That
    needs one GPU, and cycles wherever there is a time. Beside runs with a mean frame rate, a
    typed FPS stands for one.
    """
    found = {run["run"]: dict(figures[run["run"]]) for run in runs}
    has_mean = any(MEAN_FPS in each for each in found.values())
    in_cycles = len({run["device"] for run in runs} - {None}) < 2
    in_cycles &= all(CYCLES in each for each in found.values() if TIME in each)
    stated = next(filter(None, (run["gpu_mhz"] for run in runs)), None)
    mhz = stated or next(filter(None, map(clock_mhz, runs)), None)
    for run, own in zip(runs, found.values(), strict=False):
        if has_mean and FPS in own and not lacks_mean(run):
            own.setdefault(MEAN_FPS, own[FPS])
        if not in_cycles:
            found[run["run"]] = {
                key: each for key, each in own.items() if key not in (CYCLES, BUSY)
            }
        elif mhz and (cycles := own.get(CYCLES)):
            basis = joined(
                [f"cycles at {'' if stated else 'an assumed '}{mhz:.0f} MHz", cycles.basis]
            )
            own[TIME] = cycles._replace(value=cycles.value / mhz / 1e3, basis=basis)
    return found


def lacks_mean(run: Row) -> bool:
    """The oldest fleet outputs kept only the median of a logged frame rate."""
    return run["fps_mean"] is None and "fps" in (run["metrics"] or ())


def unseen(run: Row) -> str | None:
    """Why no gate may pass the run, whatever its figures say."""
    if run["ended_early"]:
        return "its frames stop before its end"
    if run["incomplete"]:
        return f"over {MISS:.0%} of it is unobserved ({run['unobserved_s']:.0f} of {run['duration_s']:.0f} s)"
    for name, span in SPANS.items():
        # A captured frame can take any time, but no figure is typed that far off.
        is_checked = run.get(name) and (run["scope"] is None or not name.endswith("_ms"))
        if is_checked and not span.least <= run[name] <= span.most:
            return span.doubt(name, run[name])
    share = (run["fps"] or 0) * (run["time_ms"] or 0) / 1000
    if (
        (run["fps"] or 0) > MOST_FPS
        or share > BUSY_SHARES[1]
        or (0 < share < BUSY_SHARES[0] and not run["scope"])
    ):
        return f"its {run['fps']:g} FPS is implausible, or does not go with its GPU time. Check the units"
    return None


def joined(bases: Iterable[str | None]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, bases))) or None
