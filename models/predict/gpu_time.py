"""GPU time per frame, with its range, under each model and once the phone is hot.

A hot phone takes the cold time over the share of its speed that it sustains. That is the worst
loop of a 20-minute stress test over its best: the phone's own, else its chip's median, else that
of its class. Headsets are built to hold their clocks.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.predict import formula
from framecast.models.predict.arrays import Ints, chunks, first_known, floats
from framecast.models.predict.design import loads_of
from framecast.models.predict.formula import ALU, CORE, MEMORY, RANGE_SDS, TERMS
from framecast.models.predict.hardware import CHIP, GPU, PHONE
from framecast.models.predict.query import Query, Range
from framecast.models.predict.training import BOUND, TARGET, UNTIMED
from framecast.models.predict.unit_rates import what_if_factor
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import UNITS
from framecast.models.verdict import BOUND_SHARE

# A speed that is still this uncertain after the fit is no basis for a prediction.
USABLE_SD = 1.5
# A governor's lowest clock over its highest, as on a Pixel 6a with little to do (251 of 848 MHz).
LOWEST_CLOCK = 0.3
# The formula's own error, for each e-fold of clock or bandwidth from the nearest known run, and
# for each e-fold of pixels.
_CLOCK_DRIFT_SD, _PIXEL_DRIFT_SD = 0.04, 0.1
# A governor may move the memory clock with the GPU's, in steps. Where nothing says what memory
# does, this deviation is reached once the GPU clock has moved by about this much.
_MEMORY_CLOCK_SD, _MEMORY_CLOCK_STEP = 0.24, 0.3
_ASSUMED_CLOCK_SD = 0.08
# On a GPU that the workload has not run on, for each unit whose load was not measured.
_NO_COUNTER_SD = 0.025
# For each e-fold of a what-if: on a unit at full load, and on one whose load was not measured.
_WHAT_IF_SD, _BLIND_WHAT_IF_SD = 0.1, 0.3
# Fitted on benchmarks/data/stability.csv: the GPU speed that parts the classes, each one's share,
# and the deviation within a class or a chip. Among fast chips the phone matters more than the chip.
_FAST_SPEED, _SHARES, _SDS = 1.15, (0.98, 0.78), (0.1, 0.22)
_PHONE_SD = 0.05


def times(q: Query, draws: pl.DataFrame | None) -> tuple[Range, Floats]:
    """The time, and the place in `TERMS` of what limits it. NaN where there is no prediction."""
    return _by_gflops(q) if q.is_baseline else _by_units(q, draws)


def _by_gflops(q: Query) -> tuple[Range, Floats]:
    """Instructions per frame over the full-load throughput, which follows peak GFLOPS."""
    gflops = q.hardware.gflops
    peak = np.where(q.same(CHIP), 1.0, gflops[q.dev] / gflops[q.source_dev])
    work = what_if_factor(q, "instructions") * np.exp(q.log_pixels)
    time = q.of_source("frame_ms") * work / (peak * np.exp(q.log_clock))
    return Range(time, time, time), np.where(np.isnan(time), np.nan, ALU)


def _by_units(q: Query, draws: pl.DataFrame | None) -> tuple[Range, Floats]:
    log_ms, variance, device_variance = q.design.fit.predict(q.points)
    placed = q.hardware.rated | q.design.compared
    linked = (placed[q.fold, q.dev] & placed[q.fold, q.source_dev]) | q.same(PHONE)
    usable = linked & (device_variance < USABLE_SD**2) & (q.of_source("timing") != UNTIMED)
    factor, limit = (1, _bottleneck(q)) if draws is None else _by_draws(q, draws)
    time = np.where(usable, np.exp(log_ms) * factor, np.nan)
    spread = np.exp(formula.RANGE_SDS * np.sqrt(variance + allowance(q)))
    found = bounded(q, Range(time, time / spread, time * spread))
    low = np.fmin(found.low, found.predicted * np.where(governed(q), LOWEST_CLOCK, 1))
    return replace(found, low=low), np.where(np.isfinite(time), limit, np.nan)


def _busiest(each: dict[int, Floats], loads: Floats) -> Ints:
    """Time that no counter explains is the core's, unless the ALU was measured: then the busiest
    of the measured units is named, however low its load."""
    each[CORE] *= np.isnan(loads[:, ALU])
    if MEMORY in each:
        each[MEMORY] *= np.isnan(loads).all(axis=1) | np.isfinite(loads[:, MEMORY])
    return np.asarray(np.take([*each], np.argmax([*each.values()], axis=0)))


def _bottleneck(q: Query) -> Floats:
    counted = q.of_reference("counters") > 0
    swept = (q.of_reference("clocks") > 1) | (q.of_reference("bandwidths") > 1)
    has_peaks = q.same(GPU) | np.isfinite(q.hardware.gflops[q.dev])
    limit = np.full(len(q.dev), np.nan)
    for rows in chunks(np.flatnonzero((counted | swept) & has_peaks), len(TERMS)):
        points = q.points[rows]
        _, each = formula.times(q.design.fit.parameters(points.group), points.change)
        limit[rows] = _busiest(each, q.design.loads[points.group])
    return limit


def _by_draws(q: Query, draws: pl.DataFrame) -> tuple[Floats, Floats]:
    """A lone Snapshot's draws, each scaled by its own loads, over the frame scaled as one.

    The draws share the frame's device, and so its range. Its limit is that of most of their time.
    """
    loads, frame = loads_of(draws), q.design.fit.parameters(q.points.group[:1])
    shared = (q.of_reference(name)[0] for name in ("clock", "bandwidth", "from_load"))
    own, _ = formula.workload_priors(loads, np.exp(frame[0, formula.SPEED_POWER]), *shared)
    cycles, as_run = floats(draws, "cycles_per_frame"), q.design.points(q.sources[:1]).change
    weights = cycles / formula.times(own, as_run)[0] / cycles.sum()
    as_one = formula.times(frame, q.points.change)[0] / formula.times(frame, as_run)[0]
    total, limit = np.empty((2, len(q.dev)))
    for rows in chunks(np.arange(len(q.dev)), len(TERMS) * len(loads)):
        time, each = formula.times(own, q.points.change[rows, None])
        busiest, total[rows] = _busiest(each, loads), time @ weights
        limit[rows] = np.argmax([time * (busiest == at) @ weights for at in range(len(TERMS))], 0)
    return total / as_one, np.where(np.isnan(_bottleneck(q)), np.nan, limit)


def memory_clock_unknown(q: Query) -> Mask:
    """No run states its bandwidth, and neither a counter nor a sweep says how much it matters."""
    blind = np.isnan(q.design.loads[q.points.group, MEMORY]) & (q.of_reference("clocks") == 1)
    return np.asarray(blind & np.isnan(q.of_source("mem_gbs")) & (q.log_clock != 0))


def governed(q: Query) -> Mask:
    """A GPU with time to spare runs at a low clock. If that is unknown, its time is a bound."""
    load = q.of_source("shown_fps") * q.of_source("frame_ms") / 1000
    return np.asarray(q.at_unknown_clock & (load < BOUND_SHARE))


def allowance(q: Query) -> Floats:
    """The variance that the fit cannot see."""
    stepped = _MEMORY_CLOCK_SD * np.tanh(q.log_clock / _MEMORY_CLOCK_STEP)
    loads, work = q.design.loads[q.points.group], q.points.change.work[:, :CORE]
    busiest = np.minimum(loads * np.exp(work.clip(0)), 1)
    what_if_sd = first_known(_WHAT_IF_SD * busiest, _BLIND_WHAT_IF_SD)
    memory_load = np.nan_to_num(loads[:, MEMORY]).clip(0, 1)
    estimated = ~q.same(GPU) & ~q.design.uses_bandwidth(q.asked)
    return np.asarray(
        _CLOCK_DRIFT_SD**2 * (q.log_clock**2 + q.log_bandwidth**2)
        + (_PIXEL_DRIFT_SD * q.log_pixels) ** 2
        + stepped**2 * memory_clock_unknown(q)
        + _NO_COUNTER_SD**2 * (len(UNITS) - q.of_reference("counters")) * ~q.same(GPU)
        + (formula.BANDWIDTH_SD * memory_load) ** 2 * estimated
        + _ASSUMED_CLOCK_SD**2 * q.on_assumed_clock
        + ((what_if_sd * work) ** 2).sum(axis=1)
    )


def bounded(q: Query, time: Range) -> Range:
    """Asked for more in every way, a phone is no faster than in its one run; for less, no slower.

    With further runs the fit knows better, and they may disagree.
    """
    low, high, longest = time.low.copy(), time.high.copy(), longest_ms(q)
    alone = q.design.references.filter("own", runs=1).select(*TARGET, "frame_ms")
    target, runs, more = q.beside(alone)
    was_ms = np.where(q.on_assumed_clock[target], np.nan, floats(runs, "frame_ms"))
    noise = np.exp(formula.RANGE_SDS * formula.REPEAT_SD)
    np.fmax.at(low, target, np.where((more >= 0).all(axis=1), was_ms / noise, np.nan))
    np.fmin.at(high, target, np.where((more <= 0).all(axis=1), was_ms * noise, np.nan))
    predicted, high = np.minimum(time.predicted, longest), np.minimum(high, longest)
    return Range(predicted, low * predicted / time.predicted, high + 0 * predicted)


def longest_ms(q: Query) -> Floats:
    """A run with no GPU time took at most its frame time, and time grows no faster than demand."""
    target, runs, more = q.beside(q.design.runs.filter(timing=BOUND).select(*TARGET, "shown_fps"))
    more, longest = more.clip(0), np.full(len(q.dev), np.inf)
    growth = more[:, :2].max(axis=1) + more[:, 2] + more[:, 3:].max(axis=1)
    np.fmin.at(longest, target, 1000 / floats(runs, "shown_fps") * np.exp(growth))
    return longest


def _sustained_share(q: Query, dev: Ints) -> tuple[Floats, Floats]:
    fit, devices = q.design.fit, q.hardware.devices
    log_speed = q.hardware.log_speed[dev] + fit.efficiency[q.fold, fit.problem.slot[dev]]
    fast = (log_speed > np.log(_FAST_SPEED)).astype(int)
    own = np.array([1.0 if each.headset else each.sustained for each in devices], float)[dev]
    by_phone = np.array([each.sustained_by == "phone" for each in devices])[dev]
    sd = np.where(by_phone, _PHONE_SD, np.take(_SDS, fast)) * (own != 1)
    return first_known(own, np.take(_SHARES, fast)), sd


def once_hot(q: Query, time: Range) -> Range:
    (share, sd), log_clock = _sustained_share(q, q.dev), q.hardware.clock(q.asked)
    # A source that ran hot has shown what its phone sustains, and may have paid its share already.
    was_hot = q.of_source("was_hot") > 0
    share = share / np.where(was_hot & q.at_unknown_clock, _sustained_share(q, q.source_dev)[0], 1)
    shown = was_hot & q.same(PHONE)
    log_share = np.where(shown, log_clock - q.log_clock, np.log(share))
    reach = np.outer([0, -RANGE_SDS, RANGE_SDS], sd * ~shown)
    # A clock below the highest has given up part of that speed, and loses less.
    loss, least, most = np.maximum(np.minimum(log_clock, 0) - log_share + reach, 0)
    down = np.hypot(np.log(time.predicted / time.low), loss - least)
    up = np.hypot(np.log(time.high / time.predicted), most - loss)
    return Range(*time.predicted * np.exp([loss, loss - down, loss + up]))
