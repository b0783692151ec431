"""Puts the rows of a log of frames on a time axis.

Frame numbers and time stamps, where it has them, show what the frame times alone cannot: frames
that were not logged, a new launch, and rows that are only samples.
"""

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.runs import Floats, Mask, Series
from framecast.parsers.io import times
from framecast.parsers.tables.records import NUMBER, TIME

# Frame numbers and stamps go forward at this share of their steps, also across restarts.
_FORWARD = 0.75
# Rows are samples from this far apart. Tools take at most ten a second.
_SAMPLED_S = 0.09
# Stamps keep within this share of frame times that are rounded to whole milliseconds.
_SLACK = 0.05
# Unity reports a frame's time four frames late, so a lag counts once it outlasts that.
_LASTING_FRAMES = 6


def _forward_share(values: Floats) -> float:
    steps = np.diff(values)
    return float((steps > 0).sum() / ((abs(steps) > 0).sum() or 1))


def _filled(values: Floats, is_known: Mask) -> Floats:
    if is_known.all() or not is_known.any():
        return values
    return np.interp(np.arange(values.size), np.flatnonzero(is_known), values[is_known])


def _read_clock(columns: Series, name: str, unit_s: float, notes: list[Note]) -> None:
    """Turns TIME into seconds, or drops it: a column `time_ms` may as well be a duration."""
    ticks = columns.pop(TIME)
    if (is_known := abs(ticks) < 2.0**64).sum() < 2:
        return
    usual_s = float(np.median(columns["frame_ms"][columns["frame_ms"] > 0])) / 1000
    # Rows are at least half a frame apart, and the next unit would make that 500 frames.
    stamp_s = times.in_seconds(name, _filled(ticks, is_known), unit_s, 500 * usual_s, [])
    is_one_way = not 1 - _FORWARD < _forward_share(stamp_s) < _FORWARD
    if (is_one_way or NUMBER in columns) and times.usual_step(stamp_s) > usual_s / 4:
        columns[TIME] = stamp_s
    elif stamp_s.any():
        notes.append(warning("no-clock", f"{name} does not advance with the frames, and is unused"))


def _in_order(columns: Series) -> Series:
    """A spreadsheet may have sorted the rows by another column, or put the newest first."""
    order: slice | np.ndarray = slice(None)
    if NUMBER in columns:
        number = columns[NUMBER] = _filled(columns[NUMBER], abs(columns[NUMBER]) < 2.0**64)
        share = _forward_share(number)
        is_sorted = share < _FORWARD or np.ptp(number) == number.size - 1
        if share < 1 and is_sorted and np.unique(number).size == number.size:
            order = number.argsort()
        elif share < 1 - _FORWARD:
            del columns[NUMBER]
    elif TIME in columns and _forward_share(columns[TIME]) < _FORWARD:
        order = slice(None, None, -1)
    return {name: each[order] for name, each in columns.items()}


@np.errstate(all="ignore")
def placed(columns: Series, clock: str, unit_s: float, notes: list[Note]) -> tuple[Floats, Series]:
    """Each row's time, which starts afresh with each launch, and the metrics."""
    if TIME in columns:
        _read_clock(columns, clock, unit_s, notes)
    columns = _in_order(columns)
    number, stamp_s = columns.pop(NUMBER, None), columns.pop(TIME, None)
    frame_ms = columns["frame_ms"]
    is_first = np.zeros(frame_ms.size, bool)
    for counter in (each for each in (number, stamp_s) if each is not None):
        is_first[1:] |= counter[1:] < counter[:-1]
    if stamp_s is not None and _are_samples(frame_ms, number, stamp_s):
        return _samples(columns, number, stamp_s, is_first, notes)
    columns.pop("fps", None)
    is_frame = frame_ms > 0  # an engine's first frame time is often 0
    if empty := np.count_nonzero(np.isnan(frame_ms)):
        notes.append(warning("frames-lost", f"{empty:,} of its rows have no frame time"))
        number = np.arange(frame_ms.size, dtype=float) if number is None else number
    if not is_frame.all():
        number = None if number is None else (number - (frame_ms == 0).cumsum())[is_frame]
        stamp_s = None if stamp_s is None else stamp_s[is_frame]
        is_first = np.diff(is_first.cumsum()[is_frame], prepend=0) > 0
        columns = {name: each[is_frame] for name, each in columns.items()}
    steps_ms = columns["frame_ms"].copy()
    gaps_ms = _gaps_ms(columns["frame_ms"], number, stamp_s, is_first[1:])
    if gaps_ms is not None and gaps_ms.any():
        steps_ms[1:] += gaps_ms
        said = f"no logged frame covers {gaps_ms.sum() / 1000:.3g} s of it. Log every frame"
        notes.append(warning("frames-lost", f"{said}, with the whole time since the one before"))
    for take_ms in np.split(steps_ms, np.flatnonzero(is_first)):
        take_ms.cumsum(out=take_ms)
    steps_ms /= 1000
    return steps_ms, columns


def _are_samples(frame_ms: Floats, number: Floats | None, stamp_s: Floats) -> bool:
    if number is not None and times.usual_step(number) <= 1:
        return False
    return times.usual_step(stamp_s) >= max(_SAMPLED_S, 2 * float(np.nanmedian(frame_ms)) / 1000)


def _samples(
    columns: Series, number: Floats | None, stamp_s: Floats, is_first: Mask, notes: list[Note]
) -> tuple[Floats, Series]:
    """The frame rate is the logged one, or else that of the frames counted, or of those timed."""
    step_s, takes = times.usual_step(stamp_s), []
    for take_s in np.split(stamp_s, np.flatnonzero(is_first)):
        # Rows that share a stamp are spread up to the next.
        rows = np.flatnonzero(np.diff(take_s, prepend=np.nan))
        known_s = np.append(take_s[rows], take_s[-1] + step_s * (take_s.size - rows[-1]))
        rows = np.append(rows, take_s.size)
        if rows[1] > 1:  # the log began within its first tick
            known_s[0] = known_s[1] - step_s * rows[1]
        takes.append(np.interp(np.arange(take_s.size), rows, known_s) - known_s[0])
    time_s, frame_ms = np.concatenate(takes), columns.pop("frame_ms")
    # The mean of single frames' rates is far too high, so a second's frame times are averaged.
    timed_ms = pl.Series(np.where(frame_ms > 0, frame_ms, np.nan), nan_to_null=True)
    fps = 1000 / timed_ms.rolling_mean(max(round(1 / step_s), 1), min_samples=1).to_numpy()
    if number is not None:
        np.divide(np.diff(number), np.diff(time_s), out=fps[1:], where=~is_first[1:])
    said = f"its rows are {step_s:.3g} s apart, so they are samples and may miss a stutter"
    notes.append(warning("frames-lost", f"{said}. Log every frame"))
    return time_s, {"fps": fps} | columns


def _gaps_ms(
    frame_ms: Floats, number: Floats | None, stamp_s: Floats | None, is_restart: Mask
) -> Floats | None:
    """The time between each two frames that neither covers."""
    if stamp_s is None or frame_ms.size < 2:
        if number is None:
            return None
        skipped = np.where(is_restart, 0, np.diff(number) - 1).clip(0)
        return np.asarray(skipped * np.minimum(frame_ms[1:], frame_ms[:-1]))
    steps_ms = np.diff(stamp_s) * 1000
    # A stamp may be its frame's end or its start.
    excess_ms = min(
        (np.where(is_restart, 0, steps_ms - each) for each in (frame_ms[1:], frame_ms[:-1])),
        key=lambda excess: abs(excess).sum(),
    )
    is_coarse = (steps_ms > 0).any() and np.median(steps_ms) == 0
    tick_ms = float(np.median(steps_ms[steps_ms > 0])) if is_coarse else 0
    lag = pl.Series(np.append(0, excess_ms).cumsum())
    before = lag.rolling_max(_LASTING_FRAMES, min_samples=1)[:-1]
    after = lag.reverse().rolling_min(_LASTING_FRAMES, min_samples=1).reverse()[1:]
    gaps_ms: Floats = (after - before).to_numpy() - tick_ms
    gaps_ms[gaps_ms < np.maximum(frame_ms[1:], tick_ms) / 2] = 0
    # Times that leave out each frame's wait fall behind a little with every row.
    if (rest_ms := excess_ms.sum() - gaps_ms.sum()) > _SLACK * frame_ms.sum() + 2 * tick_ms:
        gaps_ms += rest_ms / gaps_ms.size
    return gaps_ms
