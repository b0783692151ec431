"""Throttling: the device's own word, or a clock that fell while the GPU had no time to spare."""

from typing import Any

import numpy as np
import polars as pl

from framecast.models.notes import Note, note, warning
from framecast.models.runs import Floats, Mask, Series, median
from framecast.models.verdict import BOUND_SHARE

# Clock steps are 5% apart or more; a smaller move is rounding in the log.
CLOCK_STEP = 0.03
# Throttling lasts. A governor's dip is over within this many samples and seconds.
_LASTING_SAMPLES, _LASTING_S = 5, 3.0
# Work or FPS this far below its earlier level has fallen.
_FALL = 0.05
# Busy for all the time, but for the noise in a sample.
_SATURATED_SHARE = 0.97
# A headset's levels are 0 (normal), 1 (power save) and 2 (danger). Android's are one higher, since
# its level 1 is defined as not affecting the user.
_SEVERE = 2
_USED = (
    *("time_s", "throttle_level", "logged_mhz", "gpu_load", "shown_fps", "busy"),
    "cycles_per_frame",
)


def throttling(
    samples: pl.DataFrame, is_headset: bool, timed: bool
) -> tuple[dict[str, Any], Mask, list[Note]]:
    """One run's columns on throttling, the samples that heat slowed, and what to say of it."""
    nothing = np.full(samples.height, np.nan)
    series = {n: samples[n].to_numpy() if n in samples.columns else nothing for n in _USED}
    time_s, level, mhz = (series[name] for name in _USED[:3])
    heat = np.maximum(level - (not is_headset), 0)
    is_hot = (heat > np.fmin.reduce(heat)) | (heat >= _SEVERE)
    is_said = bool((level > 0).any())
    start, word = int((is_hot if is_hot.any() else level > 0).argmax()), "yes"
    # On a headset that says nothing, a lower clock is the governor's. A phone may not say so.
    fall = None if is_headset and not is_said and (level == 0).any() else _fall(series, timed)
    if fall and not is_hot.any():
        start, word = fall[0], "yes" if is_said else fall[2]
    if fall and word == "yes":
        is_hot = is_hot | fall[1]
    if not (is_said or fall):
        return {}, is_hot, []

    after = fall[1] if fall else (level > 0) & (time_s >= time_s[start])
    high_mhz, low_mhz = fall[3] if fall else median(mhz[:start]), median(mhz[after])
    cost_pct = 100 * (high_mhz / low_mhz - 1) if high_mhz > low_mhz else None
    facts = {"throttling": word, "throttle_cost_pct": cost_pct, "cool_mhz": cost_pct and high_mhz}
    facts["throttle_start_s"] = float(time_s[start]) if timed else None
    said = [f"the device says so (level {np.nanmax(level):g})"] if is_said else []
    if cost_pct:
        clocks = f"the clock fell from {high_mhz:.0f} to {low_mhz:.0f} MHz"
        said.append(f"{clocks}, so the same frame takes {cost_pct:.0f}% longer")
    was, now = median(series["shown_fps"][:start]), median(series["shown_fps"][after])
    said += [f"FPS fell from {was:.1f} to {now:.1f}"] * (now < was * (1 - _FALL))
    when = f"{time_s[start]:.0f} s" if timed else f"sample {time_s[start] + 1:.0f}"
    text = f"from {when}: {', and '.join(said)}"
    if word == "possible":
        return facts, is_hot, [note("clock-fell", f"Throttling, or the governor, {text}.")]
    return facts, is_hot, [warning("throttled", f"throttled {text}")] * bool(is_hot.any())


def _fall(series: Series, timed: bool) -> tuple[int, Mask, str, float] | None:
    """Where the clock fell, the samples that it stayed low in, whether for heat, and from what.

    A governor lowers the clock of a GPU that has time to spare; heat, of one that has none.
    """
    mhz, fps = series["logged_mhz"], series["shown_fps"]
    if mhz.size <= _LASTING_SAMPLES:
        return None
    # The highest clock so far that was more than a spike.
    held = np.fmin(np.fmin(mhz[:-2], mhz[1:-1]), mhz[2:])
    before_mhz = np.fmax.accumulate(np.concatenate([[np.nan, np.nan], held]))
    lowered = mhz < before_mhz * (1 - CLOCK_STEP)
    # A governor runs the GPU nearly full while the FPS holds.
    holds = np.abs(fps / median(fps[~lowered]) - 1) <= _FALL
    pressed = series["gpu_load"] >= np.where(holds, _SATURATED_SHARE, BOUND_SHARE)
    time_s = series["time_s"] if timed else None
    sure = _lasting(lowered & pressed, time_s)
    for_good = [each for each in _lasting(lowered, time_s) if each[1] == mhz.size]
    if not (sure or for_good):
        return None
    start = (sure or for_good)[0][0]
    high_mhz = float(before_mhz[start])
    while lowered[start - 1]:  # the first step down may still have left time to spare
        start -= 1
    index = np.arange(mhz.size)
    before, after = (
        (index < start) & (mhz >= high_mhz * (1 - CLOCK_STEP)),
        (index >= start) & lowered,
    )

    def fell(name: str) -> bool:
        return median(series[name][after]) < median(series[name][before]) * (1 - _FALL)

    if not sure and (fell("cycles_per_frame") or (fell("busy") and not fell("shown_fps"))):
        return None  # the scene got lighter
    is_short_of_time = fell("shown_fps") and not median(series["gpu_load"][after]) < 0.5
    return start, after, "yes" if sure or is_short_of_time else "possible", high_mhz


def _lasting(mask: Mask, time_s: Floats | None) -> list[tuple[int, int]]:
    """The start and end of each long stretch of `mask`."""
    starts, ends = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T
    lasting = ends - starts >= _LASTING_SAMPLES
    if time_s is not None:
        lasting &= time_s[ends - 1] - time_s[starts] >= _LASTING_S
    return list(zip(starts[lasting].tolist(), ends[lasting].tolist(), strict=True))
