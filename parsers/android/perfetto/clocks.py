"""Puts every packet on one clock, BOOTTIME, and averages readings over windows of it.

A median would not do: at 1 ms, 93% of a real counter's samples are 0.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from framecast.models.runs import Floats, Mask
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups

REALTIME, MONOTONIC, MONOTONIC_RAW, BOOTTIME = 1, 3, 5, 6
# These clocks belong to one sequence of packets, as its defaults and interned ids do.
_OWN_CLOCKS = range(64, 128)
_STATE_CLEARED = 1
# The tracer takes a snapshot every 10 s, and packets come within minutes of theirs.
_KEPT_SNAPSHOTS = 1000
SECOND_NS = 1e9
# A damaged time may lie years away. No recording is silent for this long.
SILENCE_NS = 3600 * SECOND_NS
# Windows are longer than a second only in a trace of over half a day.
_MOST_WINDOWS = 50_000


class Batch(NamedTuple):
    """For each packet: its time, NaN where unknown, and the `scope` in which its ids hold."""

    packets: Rows
    time_ns: Floats
    sequence: Ints
    scope: Ints


@dataclass
class _OwnClock:
    ticks: int
    unit_ns: int
    is_incremental: bool
    offset_ns: int


@dataclass
class _Sequence:
    scope: int
    default_clock: int = 0
    clocks: dict[int, _OwnClock] = field(default_factory=dict)


class Clocks:
    def __init__(self) -> None:
        # For each clock, its readings in the snapshots and what BOOTTIME was ahead by then.
        self._snapshots: dict[int, deque[tuple[int, int]]] = defaultdict(
            lambda: deque(maxlen=_KEPT_SNAPSHOTS)
        )
        self._sequences: dict[int, _Sequence] = {}
        self._scopes = 0

    def read(self, packets: Rows) -> Batch:
        ticks, clock = packets.get("timestamp", -1), packets.get("timestamp_clock_id")
        sequence = packets.get("trusted_packet_sequence_id")
        is_cleared = (packets.get("sequence_flags") & _STATE_CLEARED) | packets.get(
            "incremental_state_cleared"
        )
        snapshots = dict(packets.messages("clock_snapshot"))
        defaults = dict(packets.messages("trace_packet_defaults"))
        # Few sequences have a state that changes, and only those are walked packet by packet.
        changes = (is_cleared != 0) | ((clock >= _OWN_CLOCKS.start) & (clock < _OWN_CLOCKS.stop))
        changes[[*snapshots, *defaults]] = True
        scope, walked = np.zeros_like(sequence), np.zeros_like(changes)
        for (number,), rows in groups(sequence):
            state = self._sequences.get(number) or self._start(number)
            scope[rows], walked[rows] = state.scope, state.default_clock or changes[rows].any()
        time_ns = np.full(len(packets), np.nan)
        for row in np.flatnonzero(walked).tolist():
            number = int(sequence[row])
            state = self._start(number) if is_cleared[row] else self._sequences[number]
            if row in defaults:
                state.default_clock = defaults[row].timestamp_clock_id
            if row in snapshots:
                self._note(snapshots[row], state)
            scope[row], clock[row] = state.scope, clock[row] or state.default_clock
            if (own := state.clocks.get(int(clock[row]))) and ticks[row] >= 0:
                own.ticks = int(ticks[row]) + own.is_incremental * own.ticks
                time_ns[row] = own.ticks * own.unit_ns + own.offset_ns
        for (number,), rows in groups(clock):
            if number not in _OWN_CLOCKS:
                time_ns[rows] = self.to_boottime(number or BOOTTIME, ticks[rows])
        return Batch(packets, time_ns, sequence, scope)

    def to_boottime(self, clock: int, time_ns: Ints) -> Floats:
        """Through the latest snapshot before each time. NaN where no snapshot has the clock."""
        offset_ns: Any = 0 if clock == BOOTTIME or not self._snapshots else np.nan
        if clock != BOOTTIME and clock in self._snapshots:
            readings, offsets = np.array(sorted(self._snapshots[clock]), np.int64).T
            offset_ns = offsets[np.maximum(readings.searchsorted(time_ns, side="right") - 1, 0)]
        return np.where(time_ns < 0, np.nan, time_ns + offset_ns)

    def reading_ns(self, clock: int, boottime_ns: int) -> int | None:
        """What `clock` read at a time."""
        nearest = min(
            self._snapshots.get(clock, ()),
            key=lambda snapshot: abs(sum(snapshot) - boottime_ns),
            default=None,
        )
        return None if nearest is None else boottime_ns - nearest[1]

    def _start(self, number: int) -> _Sequence:
        self._scopes += 1
        self._sequences[number] = _Sequence(self._scopes)
        return self._sequences[number]

    def _note(self, snapshot: Any, state: _Sequence) -> None:
        read = {
            each.clock_id: (each, reading_ns)
            for each in snapshot.clocks
            if 0 <= (reading_ns := each.timestamp * (each.unit_multiplier_ns or 1)) < 2**62
        }
        known = (each for each in read if each in self._snapshots)
        anchor = BOOTTIME if BOOTTIME in read else next(known, None)
        if anchor is None and not self._snapshots:  # a system that has no BOOTTIME
            anchor = snapshot.primary_trace_clock or MONOTONIC
        if anchor is None or anchor not in read:
            return
        earlier = self._snapshots.get(anchor)
        now_ns = read[anchor][1] + (earlier[-1][1] if earlier else 0)
        for number, (each, reading_ns) in read.items() if abs(now_ns) < 2**62 else ():
            if number in _OWN_CLOCKS:
                state.clocks[number] = _OwnClock(
                    each.timestamp,
                    each.unit_multiplier_ns or 1,
                    bool(each.is_incremental),
                    now_ns - reading_ns,
                )
            else:
                self._snapshots[number].append((reading_ns, now_ns - reading_ns))


@dataclass(frozen=True)
class Span:
    """A stretch of BOOTTIME."""

    first_ns: float
    last_ns: float

    def holds(self, time_ns: Floats) -> Mask:
        return (time_ns >= self.first_ns) & (time_ns <= self.last_ns)

    def seconds(self, time_ns: Floats) -> Floats:
        return (time_ns - self.first_ns) / SECOND_NS

    def edges_ns(self) -> Floats:
        """Windows of about a second. They are equal, so their plain mean is the mean over time."""
        count = np.clip(round((self.last_ns - self.first_ns) / SECOND_NS), 1, _MOST_WINDOWS)
        return np.linspace(self.first_ns, self.last_ns, int(count) + 1)


def main_span(time_ns: Floats) -> Span | None:
    """The stretch without a long silence that holds the most of these times."""
    known = np.sort(time_ns[np.isfinite(time_ns)])
    most = max(np.split(known, np.flatnonzero(np.diff(known) > SILENCE_NS) + 1), key=len)
    return Span(float(most[0]), float(most[-1])) if most.size else None


def means(
    edges_ns: Floats, starts_ns: Floats, ends_ns: Floats, amounts: Floats, weights: Floats
) -> Floats:
    """Each window's amount over its weight, both spread evenly from a start to an end.

    It is NaN where a window has no weight.
    """
    count = edges_ns.size - 1
    kept = np.flatnonzero((ends_ns > starts_ns) & np.isfinite(amounts) & np.isfinite(weights))
    first = np.maximum(edges_ns.searchsorted(starts_ns[kept], side="right") - 1, 0)
    reached = np.maximum(np.minimum(edges_ns.searchsorted(ends_ns[kept]), count) - first, 0)
    piece = kept.repeat(reached)
    window = np.arange(piece.size) + (first + reached - reached.cumsum()).repeat(reached)
    start_ns, end_ns = starts_ns[piece], ends_ns[piece]
    inside_ns = np.minimum(end_ns, edges_ns[window + 1]) - np.maximum(start_ns, edges_ns[window])
    share = inside_ns / (end_ns - start_ns)
    amount, weight = (
        np.bincount(window, each[piece] * share, count) for each in (amounts, weights)
    )
    return np.where(weight > 0, amount / weight, np.nan)


def held(edges_ns: Floats, time_ns: Floats, values: Floats) -> Floats:
    """Each window's mean of readings that hold until the next. Time at NaN is left out."""
    ends_ns = np.append(time_ns[1:], edges_ns[-1])
    return means(edges_ns, time_ns, ends_ns, values * (ends_ns - time_ns), ends_ns - time_ns)


def growth(edges_ns: Floats, time_ns: Floats, totals: Floats) -> Floats:
    """Each window's growth of a running total, per second. A total that falls has been reset."""
    gains = np.diff(totals)
    gains[gains < 0] = np.nan
    return means(edges_ns, time_ns[:-1], time_ns[1:], gains, np.diff(time_ns) / SECOND_NS)
