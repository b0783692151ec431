"""Averages readings over windows of time, and knows in which of them data was lost.

A median would not do: at 1 ms, 93% of a real counter's samples are 0.
"""

from typing import NamedTuple

import numpy as np

from framecast.models.measure.windows import Spans
from framecast.models.runs import Floats, Mask
from framecast.models.schemas import SYSTEM
from framecast.parsers.android.perfetto.clocks import Batch
from framecast.parsers.android.perfetto.rows import Ints, groups
from framecast.parsers.android.surfaces import SECOND_NS
from framecast.parsers.samples import Stream

# A damaged time may lie years away. No recording is silent for this long.
SILENCE_NS = 3600 * SECOND_NS
# Windows are longer than a second only in a trace of over half a day.
_MOST_WINDOWS = 50_000


class Losses:
    """The time from a writer's event to its next, where that is marked as following lost data.

    A writer's first event always has the mark, and has lost nothing.
    """

    def __init__(self) -> None:
        self._last_ns: dict[int, float] = {}
        self._lost = [np.empty((2, 0))]

    def add(self, writer: Ints, time_ns: Floats, is_marked: Mask) -> None:
        for (number,), rows in groups(writer):
            times_ns = np.append(self._last_ns.get(number, np.nan), time_ns[rows])
            self._last_ns[number], after = times_ns[-1], np.flatnonzero(is_marked[rows])
            pairs = np.sort([times_ns[after], times_ns[after + 1]], axis=0)
            self._lost.append(pairs[:, pairs[1] < pairs[0] + SILENCE_NS])

    def of_packets(self, batch: Batch, rows: Ints) -> None:
        is_marked = batch.packets.get("previous_packet_dropped")[rows] != 0
        self.add(batch.sequence[rows], batch.time_ns[rows], is_marked)

    def between(self, edges_ns: Floats) -> Mask:
        """Whether data was lost between each edge and the next."""
        starts, ends = Spans.union(*np.concatenate(self._lost, axis=1))
        return starts.searchsorted(edges_ns[1:]) > ends.searchsorted(edges_ns[:-1], "right")


class Span(NamedTuple):
    """A stretch of BOOTTIME."""

    first_ns: float
    last_ns: float

    def holds(self, time_ns: Floats) -> Mask:
        return (time_ns >= self.first_ns) & (time_ns <= self.last_ns)

    def seconds(self, time_ns: Floats) -> Floats:
        return (time_ns - self.first_ns) / SECOND_NS


def main_span(time_ns: Floats) -> Span | None:
    """The stretch without a long silence that holds the most of these times."""
    known = np.sort(time_ns[np.isfinite(time_ns)])
    most = max(np.split(known, np.flatnonzero(np.diff(known) > SILENCE_NS) + 1), key=len)
    return Span(float(most[0]), float(most[-1])) if most.size else None


class Windows:
    """Of about a second. They are equal, so their plain mean is the mean over time."""

    def __init__(self, span: Span, time_ns: Floats, losses: Losses | None = None):
        count = np.clip(round(np.ptp(time_ns) / SECOND_NS), 1, _MOST_WINDOWS)
        self.edges_ns = np.linspace(time_ns.min(), time_ns.max(), int(count) + 1)
        self._time_s = span.seconds(self.edges_ns[1:])
        self._is_lost = losses.between(self.edges_ns) if losses else False

    def stream(self, metric: str, values: Floats) -> Stream:
        return Stream(None, SYSTEM, metric, self._time_s, np.where(self._is_lost, np.nan, values))

    def sums(self, starts_ns: Floats, ends_ns: Floats, *amounts: Floats) -> list[Floats]:
        """Each window's part of amounts that are spread evenly from a start to an end."""
        edges_ns, count = self.edges_ns, self.edges_ns.size - 1
        kept = np.flatnonzero((ends_ns > starts_ns) & np.isfinite(sum(amounts)))
        first = np.maximum(edges_ns.searchsorted(starts_ns[kept], side="right") - 1, 0)
        reached = np.maximum(np.minimum(edges_ns.searchsorted(ends_ns[kept]), count) - first, 0)
        piece = kept.repeat(reached)
        window = np.arange(piece.size) + (first + reached - reached.cumsum()).repeat(reached)
        start_ns, end_ns = starts_ns[piece], ends_ns[piece]
        inside_ns = np.minimum(end_ns, edges_ns[window + 1]) - np.maximum(
            start_ns, edges_ns[window]
        )
        share = inside_ns / (end_ns - start_ns)
        return [np.bincount(window, each[piece] * share, count).astype(float) for each in amounts]

    def means(self, starts_ns: Floats, ends_ns: Floats, amounts: Floats, weights: Floats) -> Floats:
        amount, weight = self.sums(starts_ns, ends_ns, amounts, weights)
        return np.where(weight > 0, amount / weight, np.nan)

    def held(self, time_ns: Floats, values: Floats) -> Floats:
        """The mean of readings that hold until the next. Time at NaN is left out."""
        ends_ns = np.append(time_ns, self.edges_ns[-1])[1:]
        return self.means(time_ns, ends_ns, values * (ends_ns - time_ns), ends_ns - time_ns)

    def growth(self, time_ns: Floats, totals: Floats) -> Floats:
        """That of a running total, per second. A total that falls has been reset."""
        gains = np.diff(totals)
        gains[gains < 0] = np.nan
        return self.means(time_ns[:-1], time_ns[1:], gains, np.diff(time_ns) / SECOND_NS)
