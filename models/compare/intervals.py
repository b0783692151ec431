"""95% intervals for the medians and means of series whose neighbouring samples are correlated.

Resampling blocks keeps the correlation within a block and loses the rest, so on its own it is
far too sure of a short or slowly drifting series. Two corrections widen it: one for the variance
that blocks cannot see, and Student's t for how few blocks there are. Without the first,
false alarms rise from 1% to 35%; with it, the interval of independent samples is up to three times
too wide, since a faint drift can never be ruled out. All errors are of logarithms.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from framecast.models.runs import Floats

CONFIDENCE_PCT = 95
# Fewer samples than this say nothing of their own correlation.
MIN_SAMPLES = 8
# With many runs their scatter sets the interval, and a few are enough to give it a floor.
MOST_RESAMPLED = 4
_SEED = 0
_RESAMPLES = 1000
# A block is a fixed share of the series, so that it outlasts a scene however fast the sampling.
_BLOCKS = 12
# A longer series is first cut to at most this many medians of consecutive samples.
_MOST_SAMPLES = 512
# The kinds of series that are weighed: a drift that forgets in anything from a quarter of a
# sample to three times the window, holding these shares of the variance beside noise.
_DECAYS, _SHORTEST_DECAY_SAMPLES, _LONGEST_DECAY_WINDOWS = 16, 0.25, 3.0
_DRIFT_SHARES = (1.0, 0.8, 0.5, 0.25)
# Student's t at 97.5%, by degrees of freedom. It is close to linear in their inverse.
_STUDENT = {math.inf: 1.96, 30: 2.042, 10: 2.228, 6: 2.447, 4: 2.776, 3: 3.182, 2: 4.303, 1: 12.706}
_BY_INVERSE = 1 / np.array(list(_STUDENT)), np.array(list(_STUDENT.values()))


@dataclass(frozen=True)
class Error:
    """The variance of an estimate, and the degrees of freedom with which that is known."""

    variance: float
    freedom: float

    @cached_property
    def margin(self) -> float:
        """Half the width of the interval."""
        return float(np.interp(1 / self.freedom, *_BY_INVERSE)) * math.sqrt(self.variance)

    def over(self, count: float) -> "Error":
        """The error of the estimate divided by `count`."""
        return Error(self.variance / count**2, self.freedom)


# What is allowed for chance where nothing measures it, and the most for a frame rate: a factor of
# 1.25. Six takes of one Moss replay differ by up to 1.12 in GPU time, and 1.003 in mean FPS.
CHANCE = Error((math.log(1.25) / _STUDENT[math.inf]) ** 2, math.inf)


def total(errors: Iterable[Error]) -> Error:
    """The error of a sum or difference of independent estimates (Welch-Satterthwaite)."""
    listed = list(errors)
    variance = sum(each.variance for each in listed)
    doubt = sum(each.variance**2 / each.freedom for each in listed)
    return Error(variance, variance**2 / doubt if doubt else math.inf)


def median_error(values: Floats) -> Error | None:
    return _error(values, _medians)


def mean_error(values: Floats) -> Error | None:
    return _error(values, lambda rows: rows.mean(axis=1))


def _medians(rows: Floats) -> Floats:
    """Several times faster than `np.median`."""
    ranked, size = np.sort(rows), rows.shape[1]
    return (ranked[:, (size - 1) // 2] + ranked[:, size // 2]) / 2


def _error(values: Floats, middle: Callable[[Floats], Floats]) -> Error | None:
    """The error of the statistic's logarithm. None for too few samples, or too many zeros."""
    values = values[np.isfinite(values)]
    if values.size < MIN_SAMPLES:
        return None
    if values.size > _MOST_SAMPLES:
        step = math.ceil(values.size / _MOST_SAMPLES)
        values = middle(values[: values.size // step * step].reshape(-1, step))
    size, length = values.size, math.ceil(values.size / _BLOCKS)
    starts = np.random.default_rng(_SEED).integers(size, size=(_RESAMPLES, _BLOCKS))
    # Blocks wrap around, so that the ends are drawn as often as the middle.
    blocks = np.lib.stride_tricks.sliding_window_view(np.tile(values, 2), length)
    resampled = blocks[starts].reshape(_RESAMPLES, -1)[:, :size]
    tail_pct = (100 - CONFIDENCE_PCT) / 2
    low, high = np.percentile(middle(resampled), [tail_pct, 100 - tail_pct])
    if low <= 0:
        return None
    if low == high:
        return Error(0.0, math.inf)
    deviation = math.log(high / low) / (2 * _STUDENT[math.inf])
    # Overlapping blocks are worth half as much again as separate ones.
    freedom = 1.5 * (_BLOCKS - 1)
    return Error(deviation**2 * _unseen(values, length), freedom)


def scatter(before: Sequence[float], after: Sequence[float]) -> Error | None:
    """The error of a difference of means, from how the runs of each side differ (pooled t)."""
    freedom = len(before) + len(after) - 2
    if not freedom:
        return None
    squares = sum(float(np.var(side)) * len(side) for side in (before, after))
    return Error(squares / freedom * (1 / len(before) + 1 / len(after)), freedom)


def of_next(values: Sequence[float], old: int = 1, new: int = 1) -> Error | None:
    """A prediction interval: the error of a mean of `new` such values against one of `old`."""
    if len(values) < 2:
        return None
    return Error(float(np.var(values, ddof=1)) * (1 / old + 1 / new), len(values) - 1)


def widest(*errors: Error | None) -> Error | None:
    return max(filter(None, errors), key=lambda each: each.margin, default=None)


def narrowest(*errors: Error | None) -> Error | None:
    return min(filter(None, errors), key=lambda each: each.margin, default=None)


def ranks(values: Floats) -> Floats:
    """Ranks, on which outliers have no hold. Equal values share one."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2


def _unseen(values: Floats, length: int) -> float:
    """The factor by which resampling blocks of `length` falls short of the true variance.

    It is known for each kind of series. A short window cannot tell which kind it is, so the
    factors are averaged, each weighted by how well its kind fits the spectrum of the ranks.
    """
    cosines, spectra, factors = _kinds(values.size, length)
    power = (cosines @ ranks(values)) ** 2
    fit = -(power.size * np.log((power / spectra).sum(axis=1)) + np.log(spectra).sum(axis=1)) / 2
    return float(np.average(factors, weights=np.exp(fit - fit.max())))


@lru_cache(maxsize=8)
def _kinds(size: int, length: int) -> tuple[Floats, Floats, Floats]:
    """Cosines of rising frequency; each kind's variance along each of them; and its factor."""
    samples = np.arange(size)
    lags = samples[1:]
    decays = np.geomspace(_SHORTEST_DECAY_SAMPLES, _LONGEST_DECAY_WINDOWS * size, _DECAYS)
    drifts = np.exp(-lags / decays[:, None])
    correlations = np.concatenate([share * drifts for share in _DRIFT_SHARES])

    cosines = np.cos(np.pi * np.outer(lags, samples + 0.5) / size) * math.sqrt(2 / size)
    overlaps = np.fft.irfft(np.abs(np.fft.rfft(cosines, 2 * size)) ** 2)[:, 1:size]
    spectra = 1 + 2 * correlations @ overlaps.T

    straight = (1 - lags / size) * correlations
    wrapped = straight + straight[:, ::-1]
    of_mean = (1 + 2 * straight.sum(axis=1)) / size
    of_block = (1 + 2 * wrapped @ np.maximum(1 - lags / length, 0)) / length
    return cosines, spectra, of_mean / ((of_block - of_mean) * length / size)
