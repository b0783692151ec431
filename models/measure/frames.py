"""A frame rate over time: from single frames, or as logged. Other time was not observed.

A frame of `ms` at time `t` covers (t - ms, t].
"""

from typing import NamedTuple

import numpy as np

from framecast.models.measure.streams import period_of, where
from framecast.models.measure.windows import Spans
from framecast.models.runs import Floats, Mask, Stream, Streams, median
from framecast.models.verdict import JANK_MS

_PERCENTILES = (50, 90, 99)
# PerfDog's rule: twice the mean of this many frames before, and over two or three film frames.
_JANK_HISTORY, _BIG_JANK_MS = 3, 3000 / 24
# One reading of a rate may be lost without its time going unobserved.
_GAP_PERIODS = 2.5
# Sources do not all start and stop at once.
_EDGE_S = 2.0


class Seconds(NamedTuple):
    """Each rate stands for the `span_s` before its time."""

    time_s: Floats
    span_s: Floats
    fps: Floats


def seconds_of_frames(frames: Stream) -> Seconds:
    """Equal spans of about a second.

    A frame across an edge counts in part on each side, so the rate has no rounding noise.
    """
    covered_s = np.concatenate([[0], np.cumsum(frames.value) / 1000])
    # A damaged cell may claim years. Its seconds are then longer, and no less slow.
    count = int(np.clip(round(covered_s[-1]), 1, 100 * frames.value.size))
    edges_s = np.linspace(0, covered_s[-1], count + 1)
    shown = np.interp(edges_s, covered_s, np.arange(covered_s.size))
    ends_s = edges_s[1:] + (frames.time_s - covered_s[1:])[covered_s[1:].searchsorted(edges_s[1:])]
    return Seconds(
        np.maximum.accumulate(ends_s), np.diff(edges_s), np.diff(shown) / np.diff(edges_s)
    )


def seconds_of_rate(rate: Stream, restarts: Stream | None) -> Seconds:
    time_s, fps = rate
    period_s = period_of(time_s) or 1.0
    span_s = np.concatenate([[period_s], time_s[1:] - time_s[:-1]])
    if (is_gap := span_s > _GAP_PERIODS * period_s).any():
        # A rate that is averaged over a freeze comes late, and counts few frames for its wait.
        is_freeze = (fps > 0) & (span_s * fps <= 1.5 * max(median(fps) * period_s, 1))
        is_freeze &= ~np.isin(time_s, restarts.time_s if restarts else [])
        span_s[is_gap & ~is_freeze] = period_s
    return Seconds(time_s, span_s, fps)


def unobserved(streams: Streams, seconds: Seconds, until_s: float) -> Spans:
    """The gaps in the frames, and the ends of a recording that they do not reach."""
    time_s, span_s = seconds.time_s, seconds.span_s
    least_s = edge_s = (_GAP_PERIODS - 1) * max(float(span_s[0]), 1)
    if "frame_ms" in streams:
        time_s, span_s = streams["frame_ms"].time_s, streams["frame_ms"].value / 1000
        least_s = max(0.9 * median(span_s), 0.004)  # less than a frame is rounding
    starts = np.concatenate([[np.inf], time_s])
    ends = np.concatenate([time_s - span_s, [until_s]])
    if "restart" in streams:  # start-up is no part of a run
        began_s, startup_s = streams["restart"]
        ends[time_s.searchsorted(began_s).clip(max=time_s.size - 1)] = began_s - startup_s
    is_gap = ends - starts > least_s
    if "recorded_s" in streams:
        end_s, length_s = (each[-1] for each in streams["recorded_s"])
        starts[0], ends[-1] = end_s - length_s, max(end_s, until_s)
        edge_s = min(_EDGE_S + median(span_s), float(span_s.sum()))
    is_gap[0], is_gap[-1] = ends[0] - starts[0] > edge_s, ends[-1] - starts[-1] > edge_s
    return Spans(starts[is_gap], ends[is_gap])


def frames_within(frames: Stream, kept: Spans) -> Stream:
    return where(*_within(frames, 1000, _BIG_JANK_MS, kept))


def seconds_within(seconds: Seconds, kept: Spans) -> Seconds:
    time_s, span_s, fps = seconds
    spans, is_kept = _within(Stream(time_s, span_s), 1, 1.5 * median(span_s), kept)
    return Seconds(*where(spans, is_kept), fps[is_kept])


def _within(spans: Stream, per_s: float, freeze: float, kept: Spans) -> tuple[Stream, Mask]:
    """The spans' ends and lengths, and which of them are kept. A second is `per_s` long.

    One that is longer than `freeze` counts for its part inside. Ordinary ones stay whole.
    """
    time_s, length = spans.time_s.copy(), spans.value.copy()
    is_kept, long = kept.contain(time_s), np.flatnonzero(length > freeze)
    inside = per_s * kept.covered_s(time_s[long] - length[long] / per_s, time_s[long])
    ends_outside = long[~is_kept[long] & (inside > freeze)]
    is_kept[long] = inside > np.where(is_kept[long], 1e-3, freeze)
    length[long] = np.where(inside < length[long] - 1e-3, inside, length[long])
    time_s[ends_outside] = kept.ends[kept.ends.searchsorted(time_s[ends_outside]) - 1]
    return Stream(time_s, length), is_kept


def frame_figures(frame_ms: Floats) -> dict[str, float]:
    """The 1% low is CapFrameX's, by count: rounded times tie, so a percentile cannot pick them."""
    ranked, janks_ms = np.sort(frame_ms), frame_ms[janks(frame_ms)]
    at_ranks = np.percentile(ranked, _PERCENTILES).tolist()
    return {
        **{f"frame_ms_p{rank}": ms for rank, ms in zip(_PERCENTILES, at_ranks, strict=True)},
        "frame_ms_max": float(ranked[-1]),
        "fps_low1": 1000 / float(ranked[-ranked.size // 100 :].mean()),
        "frames": ranked.size,
        "jank": float(janks_ms.size),
        "big_jank": float(np.count_nonzero(janks_ms > _BIG_JANK_MS)),
    }


def janks(frame_ms: Floats) -> list[int]:
    """Which frames are janks. After one, the history fills afresh before the next counts."""
    found: list[int] = []
    for index in np.flatnonzero(frame_ms > JANK_MS).tolist():
        is_fresh = index - (found[-1] if found else -1) > _JANK_HISTORY
        if is_fresh and frame_ms[index] > 2 * frame_ms[index - _JANK_HISTORY : index].mean():
            found.append(index)
    return found
