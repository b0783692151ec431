"""Splits a run into steady phases: cut wherever the level may change, then join what is alike."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from framecast.models.notes import assumption
from framecast.models.runs import MAD_TO_SIGMA, Floats, Window, median

_SIGNALS = ("cycles_per_frame", "time_ms", "busy", "fps", "memory_read", "memory_write", "alu")
_SHORTEST_SAMPLES, _SHORTEST_S = 5, 3.0
# Two phases differ in some signal by this much, in log, and by this many times its scatter.
_LEAST_STEP, _LEAST_SCATTERS = 0.06, 3.0
# A longer run is judged on this many block medians.
_MOST_POINTS = 2000


def phase_windows(samples: pl.DataFrame, timed: bool) -> list[Window]:
    """Of one run's samples. Between them the phases hold all time, that of idle samples too."""
    time_s = samples["time_s"].to_numpy()
    cuts_s = [-np.inf, *time_s[_edges(samples, time_s, timed)], np.inf]
    return [(start_s, np.nextafter(end_s, -np.inf)) for start_s, end_s in pairwise(cuts_s)]


MIXED_PHASES = assumption(
    "phases",
    "The medians are over phases that differ. `analyze --phases` lists them, and --window "
    "chooses one.",
)


def mixes_phases(samples: pl.DataFrame) -> bool:
    """Whether eighths of a run differ as phases do. Finding the phases takes 50 times as long."""
    for name in [name for name in _SIGNALS if name in samples.columns][:1]:
        values = samples[name].to_numpy()
        levels = np.log(values[values > 0][:: -(-values.size // _MOST_POINTS)])
        count = min(levels.size // _SHORTEST_SAMPLES, 8)
        if count > 1:
            blocks = np.sort(levels[: levels.size // count * count].reshape(count, -1))
            centres = blocks[:, blocks.shape[1] // 2]
            scatter = MAD_TO_SIGMA * median(np.abs(blocks - centres[:, None]).ravel())
            return bool(np.ptp(centres) > max(_LEAST_STEP, _LEAST_SCATTERS * scatter))
    return False


def _edges(samples: pl.DataFrame, time_s: Floats, timed: bool) -> list[int]:
    """The first sample of each phase but the first."""
    series = {name: samples[name].to_numpy() for name in _SIGNALS if name in samples.columns}
    if not series:
        return []
    # Samples from before the counters started, or between them, make no phase of their own.
    is_known = np.isfinite(next(iter(series.values())))
    if "working_fps" in samples.columns:  # a stall has no rates but is a phase
        is_known |= samples["working_fps"].is_null().to_numpy() & (series["fps"] >= 0)
    if "fps" in series:  # 0 has no logarithm
        series["fps"] = np.where(series["fps"] == 0, 0.1, series["fps"])
    usable = np.flatnonzero(is_known)
    block = -(-usable.size // _MOST_POINTS)
    shortest = _SHORTEST_SAMPLES
    if timed and (period_s := median(np.diff(time_s[usable]))) > 0:
        shortest = max(shortest, round(_SHORTEST_S / period_s / block))
    signals = [_levels(each[usable], block) for each in series.values()]
    if not (signals := [each for each in signals if each.size >= 2 * shortest]):
        return []
    levels = np.column_stack(signals)
    edges = _join(levels, _cut(_without_spikes(levels), shortest))
    return [int(usable[edge * block]) for edge in edges[1:-1]]


def _levels(values: Floats, block: int) -> Floats:
    """Log values, with holes filled from their neighbours."""
    known = np.flatnonzero(values > 0)
    if not known.size:
        return np.empty(0)
    filled = np.interp(np.arange(values.size // block * block), known, np.log(values[known]))
    return np.asarray(np.median(filled.reshape(-1, block), axis=1))


def _without_spikes(levels: Floats) -> Floats:
    padded = np.pad(levels, ((2, 2), (0, 0)), mode="reflect")
    return np.asarray(np.median(sliding_window_view(padded, 5, axis=0), axis=-1))


def _cut(levels: Floats, shortest: int) -> list[int]:
    """Binary segmentation, down to the shortest phase."""
    edges, pending = [0, len(levels)], [(0, len(levels))]
    while pending:
        first, last = pending.pop()
        size = last - first
        if size < 2 * shortest:
            continue
        left = np.arange(shortest, size - shortest + 1)
        sums = np.cumsum(levels[first:last] - levels[first:last].mean(axis=0), axis=0)[left - 1]
        edge = first + int(left[np.argmax((sums**2).sum(axis=1) / (left * (size - left)))])
        edges.append(edge)
        pending += [(first, edge), (edge, last)]
    return sorted(edges)


def _join(levels: Floats, edges: list[int]) -> list[int]:
    """Takes out the weakest edge until all that are left are steps."""

    def strength(index: int) -> float:
        sides = levels[edges[index - 1] : edges[index]], levels[edges[index] : edges[index + 1]]
        centres = [np.median(side, axis=0) for side in sides]
        spread = np.concatenate([side - at for side, at in zip(sides, centres, strict=True)])
        scatter = MAD_TO_SIGMA * np.median(np.abs(spread), axis=0)
        least = np.maximum(_LEAST_STEP, _LEAST_SCATTERS * scatter)
        return float((np.abs(centres[0] - centres[1]) / least).max())

    strengths = [np.inf, *map(strength, range(1, len(edges) - 1)), np.inf]
    while min(strengths) < 1:
        weakest = strengths.index(min(strengths))
        del edges[weakest], strengths[weakest]
        for index in {weakest - 1, weakest} - {0, len(edges) - 1}:
            strengths[index] = strength(index)
    return edges
