"""Runs a host and a device through a plan of commands and their waits.

The host queues its k-th command at

    queued[k] = max(queued[k-1] + step, max(queued[k-1], what it waits for) + after)

and the device starts command i at

    start[i] = excess + max(
        queued[i] + latency, max(end[behind], end[own]) + gap, end[beside] + beside_gap
    )

`measured_plan` reads these from a trace, so that its replay is that trace by construction.
"""

import math
from array import array
from dataclasses import dataclass

import numpy as np
import polars as pl

from framecast.models.predict.arrays import Ints
from framecast.models.runs import Floats, Mask

# As an index, this reaches a spare last element, which is why the simulator needs no branch for it.
NONE = -1
# Clock drift and pipelining make a command overlap the one that it waited for. An overlap below
# this share of the shorter of the two is taken for that. Chosen, not fitted.
_SLIGHT_OVERLAP = 0.1


@dataclass
class Plan:
    """One element for each command, in the trace's start order. Times are in microseconds."""

    order: Ints  # the commands, each after all that it waits for
    duration: Floats

    turn: Ints  # its place among the host's enqueues; NONE if its queued time is unknown
    step: Floats  # the host's least time since its previous enqueue
    after: Floats  # the host's time between its wait and this enqueue
    waiter: Ints  # the turn that waits for this command, or NONE
    blocking: Floats  # the share of that wait that holds

    latency: Floats  # from queued to start; -inf if the host does not launch it
    # Three commands that must end first, or NONE.
    behind: Ints  # the one that ended last on any queue
    own: Ints  # the one before it on its queue
    beside: Ints  # one on the other engine, where copies have their own
    gap: Floats
    beside_gap: Floats
    excess: Floats  # delay that none of the above accounts for


def simulate(plan: Plan) -> tuple[Floats, Floats]:
    """Each command's queued time (NaN if unknown) and start, counted from the first enqueue."""
    count = len(plan.order)
    enqueued = np.flatnonzero(plan.turn != NONE)
    by_turn = enqueued[np.argsort(plan.turn[enqueued])]
    steps, afters = plan.step[by_turn].data, plan.after[by_turn].data
    queued, wake, start, end = (array("d", [0.0]) * (count + 1) for _ in range(4))
    end[NONE] = -math.inf
    columns = (
        *(plan.duration, plan.turn, plan.waiter, plan.blocking, plan.latency),
        *(plan.behind, plan.own, plan.beside, plan.gap, plan.beside_gap, plan.excess),
    )
    rows = zip(plan.order.data, *(column[plan.order].data for column in columns), strict=True)

    # Comparisons stand for max(), whose calls make the loop take half as long again.
    turns, host = 0, 0.0
    for i, length, turn, waiter, blocking, latency, behind, own, beside, gap, side, excess in rows:
        while turns <= turn:
            woken = (wake[turns] if wake[turns] > host else host) + afters[turns]
            paced = host + steps[turns]
            queued[turns] = host = woken if woken > paced else paced
            turns += 1
        issued = queued[turn]
        ready = 0.0
        for bound in (issued + latency, end[behind] + gap, end[own] + gap, end[beside] + side):
            if bound > ready:
                ready = bound
        start[i] = ready + excess
        end[i] = done = ready + excess + length
        released = done - (1 - blocking) * (done - issued)
        if released > wake[waiter]:
            wake[waiter] = released

    queued[NONE] = math.nan
    return np.frombuffer(queued)[plan.turn], np.frombuffer(start)[:count]


def stamps(timed: pl.DataFrame) -> tuple[Floats, Floats, Floats]:
    """Queued (NaN if unknown), start and end, from the earliest of them."""
    queued, start, end = (timed[name].to_numpy() for name in ("queued_us", "start_us", "end_us"))
    origin = np.nanmin(np.append(queued, start[0]))
    return queued - origin, start - origin, end - origin


def handed_over(start: Floats, end: Floats) -> Floats:
    """The ends, each moved back to the next start where it overlaps that only slightly."""
    duration, overlap = end - start, end[:-1] - start[1:]
    slight = (overlap > 0) & (overlap < _SLIGHT_OVERLAP * np.minimum(duration[:-1], duration[1:]))
    return np.append(np.where(slight, start[1:], end[:-1]), end[-1])


def previous(which: Mask) -> Ints:
    """For each element, the index of the nearest earlier one in `which`, or NONE."""
    marks = np.where(which, np.arange(len(which)), NONE)
    return np.append(NONE, np.maximum.accumulate(marks)[:-1])


def last_ended(start: Floats, end: Floats, which: Mask) -> Ints:
    """For each command, the one of `which` that ended last before it started, or NONE."""
    # Starts and ends alternate, so a stable sort keeps a command of no length from awaiting itself.
    events = np.argsort(np.column_stack((start, handed_over(start, end))).ravel(), kind="stable")
    command, is_end = np.divmod(events, 2)
    latest = previous((is_end == 1) & which[command])[is_end == 0]
    return np.where(latest == NONE, NONE, command[latest])


def before_on_queue(timed: pl.DataFrame, which: Mask) -> Ints:
    """For each command, the last of `which` on its queue, if that ended before it started."""
    _, start, end = stamps(timed)
    rows = timed.select("queue", row=pl.when(pl.Series(which)).then(pl.int_range(pl.len())))
    earlier = rows.select(pl.col("row").forward_fill().shift().over("queue"))
    own = earlier.to_series().fill_null(NONE).to_numpy()
    return np.where(handed_over(start, end)[own] <= start, own, NONE)


def typical(values: Floats) -> float:
    return float(np.median(values)) if len(values) else 0.0


def measured_plan(timed: pl.DataFrame) -> Plan:
    """`timed` is in start order and not empty.

    A command follows the one before it on its queue and the one that ended last on any queue.
    The trace shows only the constraint that bound, the host's or the device's, so the other is
    given the trace's typical cost, as far as the measured start allows.
    """
    queued, start, end = stamps(timed)
    count, known, every = len(start), ~np.isnan(queued), np.ones(len(start), dtype=bool)
    behind, own = last_ended(start, end, every), before_on_queue(timed, every)

    ends = np.append(end, -np.inf)
    free = np.maximum(ends[behind], ends[own])
    latency = np.minimum(start - queued, typical((start - queued)[queued >= free]))
    latency = np.where(known, latency, -np.inf)
    gap = np.minimum(start - free, max(typical((start - free)[queued < free]), 0))
    ready = np.maximum(np.maximum(np.nan_to_num(queued) + latency, free + gap), 0)

    turn, step, after, waiter = _host(queued, end)
    return Plan(
        order=np.arange(count),
        duration=end - start,
        turn=turn,
        step=step,
        after=after,
        waiter=waiter,
        blocking=np.ones(count),
        latency=latency,
        behind=behind,
        own=own,
        beside=np.full(count, NONE),
        gap=gap,
        beside_gap=gap.copy(),
        excess=start - ready,
    )


def _host(queued: Floats, end: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """The host is taken to have waited for every command that ended between two of its enqueues.

    It may have been merely slow, so it never gets faster than at the enqueues with no such wait.
    """
    count = len(queued)
    by_turn = np.argsort(queued, kind="stable")[: np.count_nonzero(~np.isnan(queued))]
    times = queued[by_turn]
    turn = np.full(count, NONE)
    turn[by_turn] = np.arange(len(times))

    # Commands that share a time stamp were queued in start order, so none waits for a later one.
    first_free_turn = np.maximum.accumulate(turn) + 1
    waiter = np.maximum(np.searchsorted(times, end), first_free_turn)
    waiter[waiter >= len(times)] = NONE
    wake = np.full(len(times) + 1, -np.inf)
    np.maximum.at(wake, waiter, end)
    waited = np.isfinite(wake[:-1])

    interval = np.diff(times, prepend=0)
    pace = typical(interval[1:][~waited[1:]])
    step, after = np.zeros(count), np.zeros(count)
    step[by_turn] = np.where(waited, np.minimum(interval, pace), interval)
    after[by_turn] = np.where(waited, np.minimum(times - wake[:-1], interval), 0)
    return turn, step, after, waiter
