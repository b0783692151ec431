"""The `units` formula and its priors: GPU time T, over the time T0 of a workload's reference run.

    T / T0 = |u r| / max(|u|, 1)  +  max(1 - |u|, 0) r_core  +  fixed cost

u holds that run's load on each unit, and |.| is the p-norm, which the busiest unit dominates.
The second term is the time that no counter explains. r is new work over old work, times old
capacity over new capacity:

    r_i = what_if_i x pixels^(q k_i) / capacity_i
    capacity_i = (peak_i, else S^b) x (clock^a, or for memory the bandwidth)

A run without counters has a load of 1 on the core as a whole, and every k is 1. A deviation
(`_SD`) is one standard deviation of a natural logarithm, so 0.05 is about 5%.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from framecast.models.predict.arrays import Arrays, first_known
from framecast.models.runs import Floats
from framecast.models.schemas import UNITS

TERMS = (*UNITS, "core")
ALU, EFU, TEXTURE, GEOMETRY, MEMORY, CORE = range(len(TERMS))
# The parameters are the loads, then these. All but q are logarithms, so that no fit can make a
# term negative, or a faster clock a slower frame.
FIXED_COST, P_LESS_ONE, CLOCK_POWER, SPEED_POWER, PIXEL_POWER = range(len(TERMS), len(TERMS) + 5)
# k for each term. Those of memory and the core are fitted on the Mi 10 sheet.
PIXEL_POWERS = (1.0, 1.0, 1.0, 0.0, 0.5, 0.95)


@dataclass(frozen=True)
class Change(Arrays):
    """Logs of the conditions over the reference run's. `peaks` and `work` are by term."""

    speed: Floats
    # At the two devices' highest clocks. NaN leaves a term to the speed.
    peaks: Floats
    # Each as a share of its device's highest.
    clock: Floats
    bandwidth: Floats
    pixels: Floats
    work: Floats


def _norm(terms: Iterable[Floats], p: Floats) -> Floats:
    each = np.array(list(terms))
    largest = np.maximum(each.max(axis=0), 1e-300)  # scaled, so that a large p cannot overflow
    return np.asarray(largest * ((each / largest) ** p).sum(axis=0) ** (1 / p))


def times(parameters: Floats, change: Change) -> tuple[Floats, dict[int, Floats]]:
    """T / T0, and the time of each term that has a load. The two arguments are broadcast."""
    fixed, p_less_one, a, b = np.exp(parameters.T[FIXED_COST:PIXEL_POWER])
    p, pixels = 1 + p_less_one, np.maximum(parameters[:, PIXEL_POWER], 0) * change.pixels
    loaded = np.flatnonzero(np.isfinite(parameters[:, :CORE]).any(axis=0))
    u = {int(term): np.exp(parameters[:, term]) for term in (*loaded, CORE)}

    def r(term: int) -> Floats:
        k = np.where(u[CORE] > 0, 1.0, PIXEL_POWERS[term])
        pace = change.bandwidth if term == MEMORY else a * change.clock
        capacity = first_known(change.peaks[..., term], b * change.speed) + pace
        return np.asarray(np.exp(change.work[..., term] + k * pixels - capacity))

    each, total = {term: load * r(term) for term, load in u.items()}, _norm(u.values(), p)
    rest = np.maximum(1 - total, 0) * r(CORE)
    time = _norm(each.values(), p) / np.maximum(total, 1) + rest
    return time + fixed * np.exp(pixels - b * change.speed), each | {CORE: each[CORE] + rest}


# `low` and `high` lie this many deviations from the prediction: a 90% range.
RANGE_SDS = 1.645

# ---- A workload's parameters: what to expect, and how far one workload departs from it

# How sharply the busiest unit takes over. Without counters the two terms each stand for several
# units and passes, so the turn is softer. The deviation is that of p - 1.
P, P_NO_COUNTERS, P_SD = 4.0, 2.7, 0.7
MEASURED_LOAD_SD = 0.15
# Where no counter says otherwise, at the device's highest clock and bandwidth: memory time over
# core time, and the time that no clock shortens.
MEMORY_LOAD, MEMORY_LOAD_SD = 0.37, 0.9
USUAL_FIXED_COST, FIXED_COST_SD = 0.04, 1.0
# With counters the formula has no fixed cost, so the clock's power has to stand in for one.
CLOCK_POWER_SD, COUNTED_CLOCK_POWER_SD = 0.03, 0.1
# A GPU time that comes from a sampled load follows the clock less closely than a timed one.
CLOCK_POWER_OF_LOAD = 0.82
# Without counters, time follows pixels to a power from 0.1 to 0.95, by workload. Its deviation is
# not a logarithm's.
USUAL_PIXEL_POWER, PIXEL_POWER_SD = 0.65, 0.25
# The weight rule: b = 1.054 + 0.146 clip(ln(T650 / 20 ms), -1.6, 0.8), a line through the powers
# of the tests that the catalogue's speeds were fitted on.
USUAL_SPEED_POWER, WEIGHT_SLOPE, USUAL_MS, WEIGHT_SPAN = 1.054, 0.146, 20.0, (-1.6, 0.8)
SPEED_POWER_SD = 0.09

# Where a measured memory load meets a chip of unknown bandwidth: over the 60 chips that list both,
# bandwidth follows speed to this power, with this deviation.
BANDWIDTH_POWER, BANDWIDTH_SD = 0.55, 0.3

# ---- Random effects

# One workload's effect on a phone, a chip, a GPU and an architecture.
EFFECT_SDS = (0.01, 0.04, 0.04, 0.09)
# The share of that variance which all of a user's workloads have in common, as they share an
# engine and are games, not benchmarks. It is what one game can teach about the next.
SHARED_EFFECT = 0.4
# A phone's speed against its chip's, in all workloads alike.
PHONE_SD = 0.04
# A device with no known speed starts as an Adreno 650, give or take anything.
UNKNOWN_SD = 5.0
# One run's repeatability, and the difference between two runs.
NOISE_SD = 0.02
REPEAT_SD = NOISE_SD * 2**0.5
# The prior on a workload's scatter weighs as much as this many runs.
PRIOR_RUNS = 3.0


def speed_power(log_ms: Floats, log_speed: Floats) -> Floats:
    """The weight rule's b, for frames that took `log_ms` at `log_speed`."""
    power = np.ones_like(log_ms)
    for _ in range(4):
        weight = log_ms + power * log_speed - np.log(USUAL_MS)
        power = USUAL_SPEED_POWER + WEIGHT_SLOPE * np.clip(weight, *WEIGHT_SPAN)
    return power


def workload_priors(
    loads: Floats, power: Floats, clock: Floats, bandwidth: Floats, from_load: Floats
) -> tuple[Floats, Floats]:
    """The mean and the deviation of each workload's parameters, in the order of the formula's.

    They come from its reference run: the `loads`, NaN where not measured, and the logs of its
    `clock` and `bandwidth` over its device's highest. A deviation of 0 fixes a parameter.
    """
    measured, counted = np.isfinite(loads), np.isfinite(loads).any(axis=1)
    loads = np.nan_to_num(loads)
    load_sds = np.where(loads > 0, MEASURED_LOAD_SD, 0.0)
    unexplained = np.maximum(1 - loads.max(axis=1), 0)
    guessed = ~measured[:, MEMORY]
    loads[guessed, MEMORY] = (MEMORY_LOAD * unexplained * np.exp(clock - bandwidth))[guessed]
    load_sds[guessed, MEMORY] = MEMORY_LOAD_SD
    clock_power_sd = np.where(counted, COUNTED_CLOCK_POWER_SD, CLOCK_POWER_SD)
    with np.errstate(divide="ignore"):
        pairs = (
            *zip(np.log(loads).T, load_sds.T, strict=True),
            (np.log(~counted * 1.0), 0.0),
            (np.log(~counted * USUAL_FIXED_COST) + clock, ~counted * FIXED_COST_SD),
            (np.log(np.where(counted, P, P_NO_COUNTERS) - 1), P_SD),
            (from_load * np.log(CLOCK_POWER_OF_LOAD), clock_power_sd),
            (np.log(power), SPEED_POWER_SD),
            (np.where(counted, 1.0, USUAL_PIXEL_POWER), PIXEL_POWER_SD * unexplained),
        )
    mean, sd = (np.column_stack(np.broadcast_arrays(*each)) for each in zip(*pairs, strict=True))
    return mean, sd
