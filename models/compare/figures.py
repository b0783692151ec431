"""What runs offer a gate: their work per frame, or their rates where they have no frames."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from framecast.models.metrics import metrics
from framecast.models.quantities import HIGHER, QUANTITIES, WHOLE_RUN
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import MEASURED, UNIT_RATES, UNITS
from framecast.models.tables import Row, Tables, clock_mhz
from framecast.models.verdict import CAP, CPU

# A quantity and its unit.
Key = tuple[str, str]

KEYS = {each.id: (each.id, each.unit) for each in QUANTITIES.values()}
FPS, MEAN_FPS = KEYS["fps"], KEYS["fps_mean"]
TIME, CYCLES, BUSY = KEYS["time_ms"], KEYS["cycles_per_frame"], KEYS["busy"]
_TAIL = KEYS["time_ms_p95"]
WHOLE = tuple(KEYS[name] for name in WHOLE_RUN)
# The result of a fill test. It is a score, where a capture's texture rate is a cost.
FILL_RATE = ("texture", "texels/s")
# What may stand for each thing that is gated, the best first. A compute trace's time is its span,
# or its kernels' sum if it has no stamps. Typed results have no mean, and not all logs have frames.
TIMES = (TIME, CYCLES, ("span_ms", "ms"), ("kernel_ms", "ms"))
RATES = (MEAN_FPS, FPS)
_HITCHES, _MISSED, _STALE = KEYS["hitch_ms_per_s"], KEYS["missed_pct"], KEYS["stale_pct"]
STUTTERS = (_HITCHES, _MISSED, _STALE)
HIGHER_IS_BETTER = {KEYS[name] for name, each in QUANTITIES.items() if each.better == HIGHER}
HIGHER_IS_BETTER |= {FILL_RATE, ("concurrent_ms", "ms")}
# Reads and writes together.
MEMORY = "memory"
# The share of samples that must be only lower bounds before each figure is one.
SATURATED_PCT = dict.fromkeys(("time_ms", "cycles_per_frame", "busy", "fps_uncapped"), 50)
SATURATED_PCT["time_ms_p95"] = 5
COUNTERS = [name for name, metric in metrics().items() if metric.is_counter]


class Figure(NamedTuple):
    """A run's value, and the samples behind it, if it has any."""

    value: float
    samples: Floats = np.empty(0)
    time_s: Floats = np.empty(0)
    basis: str | None = None
    # The run was no better than this, and its capture cannot say how much worse.
    may_be_worse: bool = False


# By run.
Figures = dict[int, dict[Key, Figure]]


def per_second(name: str) -> Key:
    if name in COUNTERS:
        return name, metrics()[name].unit
    return name, "bytes/s" if name.startswith(MEMORY) else "1/s"


def per_frame(name: str) -> Key:
    return name, per_second(name)[1].replace("/s", "/frame")


def unit_cycles(unit: str) -> Key:
    """The cycles in which a unit alone would do a frame's work, at its peak rate."""
    return unit, "cycles at peak"


# The ways to give each quantity, the best first. `fps_uncapped` would only repeat the GPU time.
_MEDIANS = [key for name, key in KEYS.items() if QUANTITIES[name].kind == "median"]
_REPORT_ORDER = [
    *([FPS], [TIME], [CYCLES, BUSY], [FILL_RATE]),
    *([per_frame(name), per_second(name)] for name in UNIT_RATES),
    *([key] for key in _MEDIANS if key not in (FPS, TIME, CYCLES, BUSY, KEYS["fps_uncapped"])),
    *([key] for key in WHOLE),
    *([per_frame(name), per_second(name)] for name in COUNTERS),
]


def reported(found: Collection[Key]) -> list[Key]:
    """Each quantity once, and then each counter: per frame where that is known."""
    return _first_of(_REPORT_ORDER, found)


def gated(found: Collection[Key]) -> list[Key]:
    """GPU time, frame rate and stutter. With no single frames, stale ones are stutter too."""
    stutters = [[_HITCHES]] if _HITCHES in found else [[_MISSED], [_STALE]]
    return _first_of((TIMES, RATES, *stutters), found)


def _first_of(choices: Iterable[Sequence[Key]], found: Collection[Key]) -> list[Key]:
    firsts = (next((key for key in keys if key in found), None) for keys in choices)
    return [key for key in firsts if key]


def held(key: Key, runs: Iterable[Row], by_run: Figures) -> list[Figure]:
    """The figure of each run that has it."""
    return [by_run[run["run"]][key] for run in runs if key in by_run[run["run"]]]


def keys_of(runs: Iterable[Row], by_run: Figures) -> set[Key]:
    return {key for run in runs for key in by_run[run["run"]]}


def _formulas(had: Collection[str]) -> dict[Key, pl.Expr]:
    """Each figure from the columns of runs, or of samples."""
    found = {key: pl.col(name) for name, key in KEYS.items() if name in had}
    for name in (*UNIT_RATES, *COUNTERS):
        if name in had:
            found[per_second(name)] = pl.col(name)
        if name in had and "fps" in had:
            found.setdefault(per_frame(name), pl.col(name) / pl.col("fps"))
        if (counted := f"{name}_per_frame") in had:  # by a Snapshot
            found[per_frame(name)] = pl.coalesce(counted, found.get(per_frame(name), counted))
    for key in (per_second, per_frame):
        if {key("memory_read"), key("memory_write")} <= found.keys():
            found[key(MEMORY)] = found[key("memory_read")] + found[key("memory_write")]
    for unit in UNITS:
        if f"util_{unit}" in had and CYCLES in found:
            found[unit_cycles(unit)] = pl.col(f"util_{unit}") * found[CYCLES]
    return found


def figures_of(tables: Tables, *, counters: bool = False) -> Figures:
    """A figure that follows from two others is the median of its samples, where there are any."""
    runs, samples = tables.runs[list(MEASURED)], tables.samples
    if counters and tables.counters.height:
        known = tables.counters.filter(pl.col("metric").is_in(COUNTERS))
        runs = runs.join(known.pivot("metric", index="run"), "run", "left", maintain_order="left")
    formulas = _formulas([each.name for each in runs if each.count()])
    values = runs.select("run", **{str(key): each for key, each in formulas.items()})
    sampled = {key: each for key, each in _formulas(samples.columns).items() if key in formulas}
    series = samples.select("run", **{str(key): each for key, each in sampled.items()})
    if derived := [pl.col(str(key)) for key, each in sampled.items() if not each.meta.is_column()]:
        medians = series.group_by("run").agg(c.filter(c.is_finite()).median() for c in derived)
        values = values.update(medians, "run", maintain_order="left")
    arrays = {key: series[str(key)].to_numpy() for key in sampled}
    if FPS in arrays:
        arrays[MEAN_FPS] = arrays[FPS]
    time_s = samples["time_s"].to_numpy()
    edges = (samples["run"].search_sorted(runs["run"], side) for side in ("left", "right"))

    found: Figures = {}
    for run, (_, *row), first, end in zip(tables.rows, values.iter_rows(), *edges, strict=True):
        bases, own = tables.basis_of(run), found.setdefault(run["run"], {})
        at_s, is_drawing = time_s[first:end], arrays.get(FPS, time_s)[first:end] != 0
        for key, value in zip(formulas, row, strict=True):
            if value is None or not math.isfinite(value):
                continue
            is_bound = (run["saturated_pct"] or 0) >= SATURATED_PCT.get(key[0], math.inf)
            basis = bases.get(key[0], bases.get("time_ms") if is_bound else None)
            of_all = arrays.get(TIME if key == _TAIL else key, time_s[:0])[first:end]
            its = of_all[:0] if key in WHOLE and key != MEAN_FPS else of_all
            if key not in RATES and (share := _logged_share(of_all, at_s, is_drawing)) < 0.5:
                is_bound, basis = True, joined([basis, f"logged for only {share:.0%} of the run"])
            own[key] = Figure(value, its, at_s, basis, is_bound)
        if run["scope"] is None:
            _add_typed(run, own)
    return found


def _logged_share(samples: Floats, time_s: Floats, is_drawing: Mask) -> float:
    """By tenths of the run, since a timer may well skip frames. One that stops has seen little."""
    if not (is_read := ~np.isnan(samples)).any() or is_read.all():
        return 1
    logged, every = (
        np.histogram(time_s, 10, weights=w)[0] for w in (1.0 * is_read, 1.0 * is_drawing)
    )
    return np.count_nonzero(logged) / np.count_nonzero(logged + every)


def _add_typed(run: Row, own: dict[Key, Figure]) -> None:
    """What follows from a benchmark's result, or from figures that were typed in."""
    if fill_rate := own.pop(per_second("texture"), None):
        own[FILL_RATE] = fill_rate
    elif run["time_ms"]:
        own[TIME] = Figure(run["time_ms"])
    elif run["fps"] and run["limited_by"] not in (CAP, CPU):
        own[TIME] = Figure(1000 / run["fps"], basis="1000 / FPS, taking the run as GPU-bound")
    if TIME in own and run["gpu_mhz"]:
        own[CYCLES] = own[TIME]._replace(value=own[TIME].value * run["gpu_mhz"] * 1e3)


def make_comparable(runs: Sequence[Row], by_run: Figures) -> None:
    """Puts the runs' figures on one footing.

    GPU time is cycles at the first run's clock, so that a change of clock is no change. That
    needs one GPU, and cycles wherever there is a time. Beside runs with a mean frame rate, a
    typed FPS stands for one. Beside one at its cap, it stands for no GPU time.
    """
    found = [by_run[run["run"]] for run in runs]
    typed = [by_run[run["run"]] for run in runs if run["fps"] and not run["scope"]]
    has_mean = any(MEAN_FPS in own for own in found)
    is_capped = any(TIME not in own for own in typed)
    in_cycles = len({run["device"] for run in runs} - {None}) < 2
    in_cycles &= all(CYCLES in own for own in found if TIME in own)
    stated = next((run["gpu_mhz"] for run in runs if run["gpu_mhz"]), None)
    mhz = stated or next(filter(None, map(clock_mhz, runs)), None)
    for run, own in zip(runs, found, strict=True):
        if has_mean and FPS in own and not lacks_mean(run):
            own.setdefault(MEAN_FPS, own[FPS])
        if is_capped and not (run["scope"] or run["time_ms"]):
            own.pop(TIME, None)
            own.pop(CYCLES, None)
        if not in_cycles:
            own.pop(CYCLES, None)
            own.pop(BUSY, None)
        elif mhz and (cycles := own.get(CYCLES)):
            clock = f"cycles at {'' if stated else 'an assumed '}{mhz:.0f} MHz"
            basis = joined([clock, cycles.basis])
            own[TIME] = cycles._replace(value=cycles.value / mhz / 1e3, basis=basis)
            if tail := own.get(_TAIL):
                own[_TAIL] = tail._replace(value=tail.value * (clock_mhz(run) or mhz) / mhz)


def lacks_mean(run: Row) -> bool:
    """The oldest fleet outputs kept only the median of a logged frame rate."""
    return run["fps_mean"] is None and "fps" in (run["metrics"] or ())


def joined(bases: Iterable[str | None]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, bases))) or None
