"""A measured trace, its work-groups, and which of its commands each rewrite would touch."""

import heapq
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from glob import escape

import numpy as np
import polars as pl

from framecast.models.compute import commands, simulator
from framecast.models.compute.commands import IS_GROUP, IS_KERNEL, IS_SHARING, IS_TIMED, IS_TRANSFER
from framecast.models.compute.costs import DEVICE_ENQUEUE, FINE_SVM, PERSISTENT, SVM
from framecast.models.compute.simulator import NONE, handed_over, previous
from framecast.models.predict.arrays import Ints
from framecast.models.runs import Floats, Mask

JOINING = (DEVICE_ENQUEUE, PERSISTENT)
# A read of one cache line or less between two kernels is taken as a flag that steers a loop.
FLAG_BYTES = 64
# The host's time between two kernels is its own work, not a round trip, when it is this long and
# this many times the trace's typical one, or in any case past the third figure. All are chosen,
# well above any measured launch.
PAUSE_US, PAUSE_FACTOR, SURE_PAUSE_US = 1000, 10, 10_000
# The usual rates of cameras and displays, and how closely and often a host must keep to one.
_FRAME_RATES_HZ = (15, 24, 25, 30, 50, 60, 72, 90, 120)
_SAME_RATE, _FEWEST_FRAMES = 0.02, 3
# This percentile of the host's times for an enqueue is taken for a bare call, with no other work.
_BARE_CALL_PCT = 10
# A host that takes this many times its quickest pace to queue a pass has stopped to wait.
_STOPPED = 2


@dataclass(frozen=True)
class Scenario:
    """`kernels` are globs. They name the kernels that atomics or work-group functions change."""

    rewrites: tuple[str, ...] = ()
    speedup: float | None = None
    kernels: tuple[str, ...] = ()
    sure_pause_us: float = SURE_PAUSE_US

    @property
    def name(self) -> str:
        faster = [] if self.speedup is None else [f"kernels x{self.speedup:g}"]
        return "+".join([*self.rewrites, *faster]) or "replay"

    @property
    def is_replay(self) -> bool:
        return not self.rewrites and self.speedup is None

    @property
    def joins_kernels(self) -> bool:
        return any(name in JOINING for name in self.rewrites)

    @property
    def shares_memory(self) -> bool:
        return SVM in self.rewrites or FINE_SVM in self.rewrites

    def without(self, name: str) -> "Scenario":
        return replace(self, rewrites=tuple(each for each in self.rewrites if each != name))


@dataclass(frozen=True)
class Links:
    """Where the device can go from one kernel to the next without the host."""

    joined: Mask  # the kernels that follow so
    dropped: Mask  # the commands that lay between
    awaited: Ints  # for each command, the last to end before it of those that cannot be dropped
    pauses: int  # the gaps that stay, as the host's own work
    doubtful: int  # the joined gaps that are long enough to be pauses too


class Trace:
    """A table of commands, with what every scenario needs worked out once."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table = table if "row" in table.columns else table.with_row_index("row")
        self.timed = commands.timed_commands(table)
        self.untimed = table.filter(~IS_TIMED, ~IS_GROUP)
        self.groups = _work_groups(table, self.timed)
        self.copies_traced = table["copies_traced"].all()
        self.links = cache(self._links)

    def head(self, count: int) -> "Trace":
        """Up to the start of timed command number `count`. Rows keep their numbers."""
        later = self.timed[count:]
        gone = pl.col("row").is_in(later["row"].implode())
        gone |= IS_GROUP & (pl.col("start_us") >= later["start_us"].min())
        return Trace(self.table.remove(gone))

    @cached_property
    def plan(self) -> simulator.Plan:
        return simulator.measured_plan(self.timed)

    @cached_property
    def stamps(self) -> tuple[Floats, Floats, Floats]:
        return simulator.stamps(self.timed)

    @cached_property
    def paced_hz(self) -> int | None:
        """The frame rate at which the host comes back from its pauses, if it keeps to one."""
        if self.timed.is_empty():
            return None
        queued, _, end = self.stamps
        awaited = self.plan.behind
        resumed = np.sort(queued[(awaited != NONE) & (queued - end[awaited] > PAUSE_US)])
        period_s = np.median(np.diff(resumed)) / 1e6 if len(resumed) >= _FEWEST_FRAMES else 0
        return next((hz for hz in _FRAME_RATES_HZ if abs(hz * period_s - 1) <= _SAME_RATE), None)

    @cached_property
    def call_us(self) -> float:
        """What an enqueue costs the host, by the quickest of them; 0 if all hold other work."""
        host_us = np.where(self.plan.after > 0, self.plan.after, self.plan.step)
        spent_us = host_us[host_us > 0]
        quickest_us = float(np.percentile(spent_us, _BARE_CALL_PCT)) if len(spent_us) else 0.0
        return quickest_us if quickest_us <= PAUSE_US else 0.0

    @cached_property
    def host_busy_us(self) -> Floats:
        """For each command, how much of its duration the host spent queueing others."""
        queued, start, end = self.stamps
        known = np.flatnonzero(self.plan.turn != NONE)
        if not len(known):
            return np.zeros(len(start))
        by_turn = known[np.argsort(self.plan.turn[known])]
        spent_us = np.maximum(self.plan.step, self.plan.after)[by_turn]
        times = np.column_stack((queued[by_turn] - spent_us, queued[by_turn])).ravel()
        so_far = np.column_stack((spent_us.cumsum() - spent_us, spent_us.cumsum())).ravel()
        return np.asarray(np.interp(end, times, so_far) - np.interp(start, times, so_far))

    @cached_property
    def core_loads(self) -> pl.DataFrame:
        """For each kernel and core, the time `active_us` in which it held at least one group."""
        added = pl.col("end_us") - pl.max_horizontal("start_us", pl.col("end_us").cum_max().shift())
        return self.groups.group_by("kernel", "core").agg(active_us=added.clip(0).sum())

    @property
    def imbalance(self) -> float | None:
        """The busiest core's time over the mean core's, each summed over the kernels."""
        loads = self.core_loads
        total_us = float(loads["active_us"].sum())
        busiest_us = float(loads.group_by("kernel").max()["active_us"].sum())
        return busiest_us * loads["core"].n_unique() / total_us if total_us else None

    def where(self, which: pl.Expr) -> Mask:
        return self.timed.select(which.fill_null(False)).to_series().to_numpy()

    def has(self, which: pl.Expr) -> bool:
        return bool(self.table.select(which.any()).item())

    def _links(self, scenario: Scenario) -> Links:
        queued, start, end = self.stamps
        kernel = self.where(IS_KERNEL)
        is_small = pl.col("bytes") <= FLAG_BYTES
        flag = IS_TRANSFER & (pl.col("direction") == commands.TO_HOST) & is_small
        marker = pl.col("name").str.contains("(?i)marker|barrier") & ~IS_KERNEL
        passable = self.where(IS_SHARING if scenario.shares_memory else flag) | self.where(marker)

        before = previous(~passable)
        follows = kernel & (before != NONE) & kernel[before]
        follows &= handed_over(start, end)[before] <= start
        # With several queues, the command that started last need not be the one that ended last.
        awaited = simulator.last_ended(start, end, ~passable)
        follows &= (awaited != NONE) & kernel[awaited]
        host_us = queued - end[awaited]
        round_trip = follows & (host_us >= 0)
        longest_us = max(PAUSE_US, PAUSE_FACTOR * simulator.typical(host_us[round_trip]))
        pause = round_trip & (host_us > min(longest_us, scenario.sure_pause_us))
        # Once the device launches a chain, the host is not there to queue any part of it ahead.
        gains = PERSISTENT in scenario.rewrites or (round_trip & ~pause).any()
        joined = follows & ~np.isnan(queued) & ~pause & gains

        # Passable commands share their `before` with the kernel that follows them.
        bridged = np.zeros(len(kernel) + 1, dtype=bool)
        bridged[before[joined]] = True
        doubtful = int((joined & (host_us > PAUSE_US)).sum())
        return Links(joined, passable & bridged[before], awaited, int(pause.sum()), doubtful)

    def named(self, scenario: Scenario) -> Mask:
        """The kernels that match the scenario's globs, in any letter case."""
        names = self.timed.filter(IS_KERNEL)["name"].drop_nulls().unique()
        globs = [glob.casefold() for glob in scenario.kernels]
        globs += map(escape, list(globs))  # a name may hold brackets
        matching = [name for name in names if any(fnmatchcase(name.casefold(), g) for g in globs)]
        return self.where(IS_KERNEL & pl.col("name").is_in(matching))

    def requests(self, scenario: Scenario) -> Mask:
        """The named kernels that the host queued only after the named one before had ended."""
        queued, _, end = self.stamps
        named = self.named(scenario)
        before = previous(named)
        return np.asarray(named & (before != NONE) & (queued >= end[before]))

    def beside(self, kernels: Mask) -> Mask:
        """The copies and maps that lead up to one of `kernels`, or follow one."""
        sharing = self.where(IS_SHARING)
        following = np.append(kernels, False)[previous(~sharing)]
        leading = np.append(kernels[::-1], False)[previous(~sharing[::-1])][::-1]
        return np.asarray(sharing & (following | leading))

    def passes(self, scenario: Scenario, most: float) -> Ints:
        """For each named kernel, the first pass of its reduction or scan; else NONE.

        Passes follow each other directly, with no overlap or long pause. A series ends where the
        host stops to wait, unless it does so after every pass, and in any case after `most`.
        """
        queued, start, end = self.stamps
        named, index = self.named(scenario), np.arange(len(queued))
        gap_us = start[1:] - handed_over(start, end)[:-1]
        follows = named & np.append(False, named[:-1] & (gap_us >= 0) & (gap_us <= SURE_PAUSE_US))
        interval = np.diff(queued, prepend=np.nan)
        paces = interval[follows & (interval >= 0)]
        quickest = np.percentile(paces, _BARE_CALL_PCT) if len(paces) else 0
        stopped = (queued >= np.roll(end, 1)) & (interval > _STOPPED * quickest)
        if (follows & ~stopped).any():
            follows &= ~stopped
        first = np.maximum.accumulate(np.where(follows, 0, index))
        return np.where(named, index - (index - first) % max(int(most), 1), NONE)


def _work_groups(table: pl.DataFrame, timed: pl.DataFrame) -> pl.DataFrame:
    """The groups in start order, each with its kernel's row number in `timed` as `kernel`."""
    kernels = timed.with_row_index("kernel").filter(IS_KERNEL)
    return (
        table.filter(IS_GROUP, IS_TIMED, pl.col("core").is_not_null())
        .select("core", pl.col("slot").fill_null(0), "start_us", "end_us", "duration_us")
        .sort("start_us", maintain_order=True)
        .join_asof(kernels.select("kernel", "start_us", kernel_end_us="end_us"), on="start_us")
        .filter(pl.col("start_us") < pl.col("kernel_end_us"))
    )


def rebalanced_us(durations_us: Floats, groups: pl.DataFrame, dequeue_us: float) -> Floats:
    """Command durations once each worker takes the next group as soon as it is free.

    The workers are the slots that the kernel used, and at least one on each core of the trace.
    Time that the kernel spent before its first group and after its last is kept.
    """
    result, cores = durations_us.copy(), groups["core"].n_unique()
    kernels = groups.group_by("kernel").agg(
        "duration_us",
        workers=pl.struct("core", "slot").n_unique() + cores - pl.col("core").n_unique(),
        measured_us=pl.col("end_us").max() - pl.col("start_us").min(),
    )
    for kernel, lengths_us, workers, measured_us in kernels.iter_rows():
        free_us = [0.0] * workers
        for length_us in lengths_us:
            heapq.heapreplace(free_us, free_us[0] + dequeue_us + length_us)
        result[kernel] = max(result[kernel] - measured_us, 0) + max(free_us)
    return result
