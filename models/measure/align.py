"""Puts the metrics of many runs on one time axis each: the wide table of samples.

The axis is made of a capture's own sample times, so a gap of any length costs nothing.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.measure.selection import LEADING
from framecast.models.measure.streams import LARGEST, SETTINGS, SMALLEST, period_of
from framecast.models.runs import Floats, Stream, Streams

# A reading stands for a time this many sample periods away, at most.
_REACH_PERIODS = 0.75
_LONG_SAMPLES = 100_000
# For these a zero is a placeholder, as in a headset's start-up rows.
_NEVER_ZERO = (
    *("fps_cap", "refresh_hz", "gpu_hz", "cpu_hz", "gpu_time_ms", "cpu_ms", "timewarp_ms"),
    *("width", "height", "temperature", "render_scale", "busiest_core", "power_w"),
)


def align(runs: Mapping[int, Streams]) -> pl.DataFrame:
    """`run`, `time_s`, and each metric's nearest reading. The runs all have the same metrics."""
    names = list(next(iter(runs.values())))
    axes = [_axis(streams) for streams in runs.values()]
    samples = stack(list(runs), {"time_s": axes})
    periods_s = list(map(period_of, axes))

    @np.errstate(all="ignore")
    def column(name: str) -> pl.Series:
        streams = [each[name] for each in runs.values()]
        return readings(name, on_axes(streams, axes, periods_s, name in SETTINGS))

    with ThreadPoolExecutor(2) as pool:  # NumPy lets go of Python's lock only over long arrays
        mapped = pool.map if samples.height > _LONG_SAMPLES * len(runs) else map
        return samples.hstack(list(mapped(column, names)))


def readings(name: str, value: Floats) -> pl.Series:
    """Null for "unavailable", which exports write as -1."""
    if not (value.min(initial=1) >= SMALLEST and value.max(initial=1) < LARGEST):
        zero = np.nan if name in _NEVER_ZERO else 0
        value = np.where(value < SMALLEST, zero, value) + np.where(
            (value >= 0) & (value < LARGEST), 0, np.nan
        )
        return pl.Series(name, value, nan_to_null=True)
    return pl.Series(name, value)


def stack(ids: Sequence[int], columns: Mapping[str, Sequence[Floats]]) -> pl.DataFrame:
    """Each run's arrays, one below the other."""
    sizes = [each.size for each in next(iter(columns.values()))]
    run = pl.Series("run", np.repeat(np.array(ids, np.int64), sizes)).set_sorted()
    return pl.DataFrame([run, *(pl.Series(name, joined(each)) for name, each in columns.items())])


def joined(arrays: Sequence[Floats]) -> Floats:
    return np.concatenate(arrays) if arrays[1:] else arrays[0]


def _axis(streams: Streams) -> Floats:
    """Metrics can be ticked at different times: the others extend the first where it has none."""
    leading = [streams[name].time_s for name in LEADING if name in streams]
    axis, *others = leading or [max((each.time_s for each in streams.values()), key=np.size)]
    if all(each is axis for each in others):
        return axis
    period_s = period_of(axis)
    has_gaps = axis.size < 2 or (axis[1:] - axis[:-1]).max() > 2.5 * period_s
    for time_s in others:
        if has_gaps or time_s[0] < axis[0] - period_s or time_s[-1] > axis[-1] + period_s:
            reach_s = 1.25 * max(period_s, period_of(time_s)) or np.inf
            far_s = time_s[np.abs(axis[_places(axis, time_s)] - time_s) > reach_s]
            axis = np.sort(np.concatenate([axis, far_s]), kind="stable") if far_s.size else axis
    return axis


def _is_same(times: Floats, others: Floats) -> bool:
    is_alike = times.size == others.size and times[0] == others[0]
    return times is others or (is_alike and np.array_equal(times, others))


def _places(times: Floats, to: Floats) -> NDArray[np.intp]:
    """The index of the nearest of `times`, the earlier on a tie.

    `interp` walks along two sorted arrays, which is three times as fast as a join.
    """
    places: Floats = np.interp(to, times, np.arange(0.499999, times.size))
    return places.astype(np.intp)


def on_axes(
    streams: Sequence[Stream], axes: Sequence[Floats], periods_s: Sequence[float], is_setting: bool
) -> NDArray[np.float64]:
    """Each run's nearest reading at each time of its axis, or NaN where none is near.

    A setting holds until its next reading.
    """
    found = []
    for (time_s, value), axis, period_s in zip(streams, axes, periods_s, strict=True):
        if _is_same(time_s, axis):
            found.append(value)
            continue
        place = _places(time_s, axis)
        distance_s, near = np.abs(time_s[place] - axis), value[place]
        if is_setting:
            latest = np.maximum(time_s.searchsorted(axis, "right") - 1, 0)
            near = np.where(distance_s <= period_s / 2, near, value[latest])
        elif distance_s.max() > _REACH_PERIODS * period_s:
            # Two lone readings have no period, and belong together.
            reach_s = _REACH_PERIODS * max(period_s, period_of(time_s)) or np.inf
            near[distance_s > reach_s] = np.nan
        found.append(near)
    return joined(found)
