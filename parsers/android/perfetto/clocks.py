"""Puts every packet on one clock, BOOTTIME."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from framecast.models.runs import Floats
from framecast.parsers.android.perfetto.rows import Ints, Rows, groups

REALTIME, MONOTONIC, MONOTONIC_RAW, BOOTTIME = 1, 3, 5, 6
# These clocks belong to one sequence of packets, as its defaults and interned ids do.
_OWN_CLOCKS = range(64, 128)
_STATE_CLEARED = 1
# The tracer takes a snapshot every 10 s, and packets come within minutes of theirs.
_KEPT_SNAPSHOTS = 1000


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
