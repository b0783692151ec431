"""Cycles and each unit's rate: work per frame, times the predicted frame rate."""

import numpy as np

from framecast.models.predict import formula
from framecast.models.predict.arrays import Ints, first_known, floats
from framecast.models.predict.fit import Points
from framecast.models.predict.hardware import CHIP, GPU
from framecast.models.predict.query import HALF_SLOT, Query, Range
from framecast.models.quantities import QUANTITIES, UNIT_RATES
from framecast.models.runs import Floats, Mask

# Deviations of work per frame from run to run, from GPU to GPU, and of its power of the pixels.
# Memory traffic depends on the caches and the tile size, so it varies more than shading.
_SHADING_SDS, _TRAFFIC_SDS = (0.03, 0.1, 0.1), (0.06, 0.3, 0.2)


def what_if_factor(q: Query, rate: str) -> Floats:
    """The what-if's factor on the work behind `rate`."""
    alu = q.what_if("alu") * (1 - q.moved_to_fp16 * (1 - HALF_SLOT))
    if rate == "instructions":
        special = np.clip(first_known(q.of_source("efu") / q.of_source(rate), 0.0), 0, 1)
        return np.asarray(alu * (1 - special) + q.what_if("efu") * special)
    return alu if rate == "alu" else q.what_if(QUANTITIES[rate].gpu_unit or "")


def carries(q: Query, rate: str) -> Mask:
    """Whether `rate` means anything on the target. Vertices and fragments are the scene's own,
    but the work of a unit is not given for a GPU of which no peak is known."""
    unit, hardware = QUANTITIES[rate].gpu_unit, q.hardware
    own = {"texture": hardware.texels, "memory": hardware.max_gbs}.get(unit or "", np.nan)
    has_peak = np.isfinite(first_known(hardware.gflops, own))[q.dev]
    return np.asarray(has_peak | q.same(GPU) | (unit == "geometry" or rate == "fragment"))


def unit_rates(q: Query, fps: Range) -> dict[str, Range]:
    sources, found = q.design.points(q.sources), {}
    source_fps = first_known(floats(q.sources, "fps"), 1000 / floats(q.sources, "time_ms"))
    down, up = np.log(fps.predicted / fps.low) ** 2, np.log(fps.high / fps.predicted) ** 2
    for rate in (rate for rate in UNIT_RATES if q.sources[rate].count()):
        work, quantity = floats(q.sources, rate) / source_fps, QUANTITIES[rate]
        noise_sd, gpu_sd, power_sd = _TRAFFIC_SDS if quantity.gpu_unit == "memory" else _SHADING_SDS
        fit = _learned(sources, work, quantity.pixel_power or 0.0, noise_sd, power_sd)
        level, power, variance, power_variance = fit[:, q.source]
        each = level * np.exp(power * q.points.change.pixels)
        if q.is_baseline:
            each = work[q.source] * np.exp(q.log_pixels)
        variance = variance + power_variance * q.log_pixels**2 + gpu_sd**2 * ~q.same(GPU)
        value = np.where(carries(q, rate), each * what_if_factor(q, rate) * fps.predicted, np.nan)
        reach = formula.RANGE_SDS**2 * variance
        low, high = value * np.exp(-np.sqrt(down + reach)), value * np.exp(np.sqrt(up + reach))
        found[rate] = Range(value, low, high, np.isfinite(each))
    return found


def _learned(runs: Points, work: Floats, usual: float, noise_sd: float, power_sd: float) -> Floats:
    """For each run, its workload's work per frame on its device, as level x pixels^power.

    The power is a ridge regression within devices, about the `usual` one. The variances of the
    level and of the power follow them.
    """
    group, pixels = runs.group, runs.change.pixels
    device = np.unique(group * (runs.dev.max() + 1) + runs.dev, return_inverse=True)[1]

    def total(values: Floats, by: Ints) -> Floats:
        return np.asarray(np.bincount(by, np.nan_to_num(values))[by], dtype=np.float64)

    def mean(values: Floats, by: Ints) -> Floats:
        return total(values, by) / total(values * 0 + 1, by)

    x = np.where(work > 0, pixels, np.nan)
    y, count = np.log(work) - usual * x, total(x * 0 + 1, device)
    x, y = x - mean(x, device), y - mean(y, device)
    information = total(x * x, group) + (noise_sd / power_sd) ** 2
    slope = total(x * y, group) / information
    squares, freedom = total((y - slope * x) ** 2, group), total(x * 0 + 1 - 1 / count, group)
    noise = (formula.PRIOR_RUNS * noise_sd**2 + squares) / (formula.PRIOR_RUNS + freedom)
    at_reference = work / np.exp((usual + slope) * pixels)
    level = first_known(mean(at_reference, device), mean(at_reference, group))
    variance = np.maximum(noise, noise_sd**2) * (1 + 1 / np.maximum(count, 1))
    return np.array([level, usual + slope, variance, noise_sd**2 / information])


def cycles(q: Query, time: Range, fps: Range) -> dict[str, Range]:
    source, max_mhz = q.of_source("cycles_per_frame"), q.hardware.max_mhz
    if np.isnan(source).all():
        return {}
    highest = np.where(q.same(CHIP), 1.0, max_mhz[q.dev] / max_mhz[q.source_dev])
    per_ms = source / q.of_source("frame_ms") * highest * np.exp(q.log_clock)
    given = np.isfinite(source) & (np.isfinite(per_ms) | np.isnan(time.predicted))
    each = Range(per_ms * time.predicted, per_ms * time.low, per_ms * time.high, given)
    # A slower frame has more cycles and a lower rate, so the two ends pair off.
    busy, noise = each.predicted * fps.predicted, np.exp(formula.RANGE_SDS * formula.REPEAT_SD)
    ends = np.array([each.high * fps.low, each.low * fps.high, busy / noise, busy * noise])
    clock_hz = 1e6 * first_known(q.of_target("gpu_mhz"), max_mhz[q.dev], np.inf)
    busiest = np.minimum(ends.max(axis=0), np.maximum(clock_hz, busy))
    return {"cycles_per_frame": each, "busy": Range(busy, ends.min(axis=0), busiest, given)}
