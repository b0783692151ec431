"""Each what-if as a change to the plan of a measured trace."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import polars as pl

from framecast.models.compute import commands, simulator
from framecast.models.compute.commands import IS_KERNEL, IS_SHARING, IS_TRANSFER, TO_DEVICE
from framecast.models.compute.costs import ATOMICS, FINE_SVM, OVERLAP, PERSISTENT, SVM, WORK_GROUP
from framecast.models.compute.simulator import NONE, Plan, last_ended
from framecast.models.compute.trace import SURE_PAUSE_US, Links, Scenario, Trace, rebalanced_us
from framecast.models.runs import Mask

_BYTES_PER_MB = 1e6
# Each pass of a reduction has half the items of the one before, and those of a scan all have the
# same. This share of the first pass's time lies between the two.
_SHRINKS = 0.75

Costs = Mapping[str, float]


def rewritten(trace: Trace, scenario: Scenario, cost: Costs) -> pl.DataFrame:
    """The rewritten program's commands, at the `cost`s of its rewrites. Untimed ones stay so."""
    wanted = scenario.rewrites
    untimed = trace.untimed.filter(~IS_SHARING) if FINE_SVM in wanted else trace.untimed
    untimed = _with_new_durations(untimed, scenario, cost)
    if trace.timed.is_empty():
        return untimed

    plan, timed = deepcopy(trace.plan), trace.timed
    if PERSISTENT in wanted and not trace.groups.is_empty():
        balanced = rebalanced_us(plan.duration, trace.groups, cost["dequeue_us"])
        timed = timed.with_columns(duration_us=balanced)
    if "host_share" in cost:
        # Where host and device share cores, a host with no more to queue gives its core back.
        freed = trace.links(scenario).joined if scenario.joins_kernels else trace.named(scenario)
        lost_us = pl.Series(freed * trace.host_busy_us * cost["host_share"])
        timed = timed.with_columns((pl.col("duration_us") - lost_us).clip(lower_bound=0))
    timed = _with_new_durations(timed, scenario, cost)
    plan.duration = timed["duration_us"].to_numpy().copy()
    if OVERLAP in wanted and FINE_SVM not in wanted:
        _use_copy_engine(plan, trace, cost)
        on_engine = pl.when(pl.Series(trace.where(IS_TRANSFER))).then(pl.lit("copies"))
        timed = timed.with_columns(queue=pl.coalesce(on_engine, "queue"))
    gone = np.zeros(len(timed), dtype=bool)
    if ATOMICS in wanted:
        gone |= _keep_resident(plan, trace, scenario, cost)
    if FINE_SVM in wanted:
        gone |= _skip_calls(plan, trace.where(IS_SHARING) & ~gone, trace.call_us)
    if scenario.joins_kernels:
        gone |= _join(plan, trace.links(scenario), PERSISTENT in wanted, cost)
    if WORK_GROUP in wanted:
        gone |= _merge_passes(plan, trace, scenario, cost)

    queued, start = simulator.simulate(plan)
    timed = timed.with_columns(
        queued_us=pl.Series(np.where(np.isfinite(plan.latency), queued, np.nan)).fill_nan(None),
        submitted_us=pl.lit(None, pl.Float64),
        start_us=start,
        end_us=start + plan.duration,
        duration_us=plan.duration,
    )
    return pl.concat([timed.filter(~gone), untimed])


def _with_new_durations(table: pl.DataFrame, scenario: Scenario, cost: Costs) -> pl.DataFrame:
    factor = cost.get("persistent_kernel_factor", 1) * cost.get("svm_kernel_factor", 1)
    factor /= scenario.speedup or 1
    if SVM in scenario.rewrites:
        # A map keeps the copy's launch and the host's wait for it: the data must still be ready.
        megabytes = pl.col("bytes").fill_null(0) / _BYTES_PER_MB
        mapping_us = cost["map_us"] + megabytes * cost["map_us_per_mb"]
        table = table.with_columns(
            duration_us=pl.when(IS_TRANSFER).then(mapping_us).otherwise("duration_us"),
            kind=pl.when(IS_TRANSFER).then(pl.lit(commands.MAP)).otherwise("kind"),
            name=pl.when(IS_TRANSFER).then(pl.lit("map and unmap")).otherwise("name"),
        )
    scale = pl.when(IS_KERNEL).then(factor).otherwise(1)
    return table.with_columns(pl.col("duration_us") * scale)


def _without_launch(plan: Plan, which: Mask) -> None:
    for times in (plan.gap, plan.beside_gap, plan.excess):
        times[which] = 0
    plan.latency[which] = -np.inf


def _without_host(plan: Plan, which: Mask) -> None:
    """The host neither queues these commands nor waits before them."""
    _without_launch(plan, which)
    plan.step[which] = plan.after[which] = 0
    plan.waiter[np.isin(plan.waiter, plan.turn[which])] = NONE


def _skip_calls(plan: Plan, which: Mask, call_us: float) -> Mask:
    """The commands go, and their calls. The host's waits and its own work stay."""
    _without_launch(plan, which)
    plan.duration[which] = 0
    for times in (plan.step, plan.after):
        times[which] = np.maximum(times[which] - call_us, 0)
    return which


def _join(plan: Plan, links: Links, persistent: bool, cost: Costs) -> Mask:
    """Lets each joined kernel follow the one before it with no word from the host."""
    joined = links.joined
    _without_host(plan, joined | links.dropped)
    plan.duration[links.dropped] = 0
    plan.behind[joined] = links.awaited[joined]
    plan.gap[joined] = cost["barrier_us" if persistent else "device_launch_us"]
    if persistent:
        # A launched kernel's own duration includes waking the cores, which now stay awake.
        launched = plan.duration[joined]
        least = launched * cost["least_kernel_share"]
        plan.duration[joined] = np.maximum(launched - cost["kernel_setup_us"], least)
    return links.dropped


def _keep_resident(plan: Plan, trace: Trace, scenario: Scenario, cost: Costs) -> Mask:
    """The named kernels stay running, and trade requests and answers through shared memory."""
    named = trace.named(scenario)
    copies = trace.beside(named)
    working_us = plan.duration[named] * cost["resident_kernel_factor"]
    _skip_calls(plan, named | copies, trace.call_us)
    plan.duration[named] = working_us
    plan.latency[named & (plan.turn != NONE)] = cost["atomic_us"]
    # The host's own work comes before it sends its input, so what follows is only the launch.
    fed = named & np.append(False, (copies & trace.where(pl.col("direction") == TO_DEVICE))[:-1])
    fed &= np.maximum(plan.step, plan.after) <= SURE_PAUSE_US
    plan.step[fed] = plan.after[fed] = 0
    return copies


def _merge_passes(plan: Plan, trace: Trace, scenario: Scenario, cost: Costs) -> Mask:
    """Each series of passes becomes its first, at the cost of a work-group function."""
    first = trace.passes(scenario, cost["passes"])
    later: Mask = (first != NONE) & (first != np.arange(len(first)))
    heads, extra = np.unique(first[later], return_counts=True)
    if len(heads):
        reduces = np.median(plan.duration[heads + extra] - _SHRINKS * plan.duration[heads]) < 0
        # N passes cover 2^N values, and a reduction's first pass takes two to an item.
        items = 2.0 ** np.minimum(extra + (not reduces), 64)
        factor = cost["reduce_factor" if reduces else "scan_factor"]
        mean_us = np.bincount(first[later], plan.duration[later])[heads] / extra
        pass_us = plan.duration[heads] if reduces else mean_us
        plan.duration[heads] = pass_us * (factor + cost["group_items"] / items)
    _without_host(plan, later)
    plan.duration[later] = 0
    return later


def _use_copy_engine(plan: Plan, trace: Trace, cost: Costs) -> None:
    """Moves transfers to a second engine, as double buffering allows.

    A kernel still waits for the writes before it, and a read for the kernel before it.
    """
    queued, start, end = trace.stamps
    transfer = trace.where(IS_TRANSFER)
    guessed = pl.col("direction").is_null() & IS_KERNEL.shift(-1)
    write = transfer & trace.where((pl.col("direction") == TO_DEVICE) | guessed)

    # Between two kernels the next one's input goes ahead of the last one's output, if the host
    # did not wait for that output first. Otherwise one engine would leave nothing to overlap.
    run = simulator.previous(~transfer) + 1
    early = write & ((queued < start[run]) | (cost["copy_wait"] == 0))
    plan.order = np.lexsort((np.where(transfer, ~early, 2), run))
    on_engine = plan.order[transfer[plan.order]]
    ahead = np.full(len(start), NONE)
    ahead[on_engine[1:]] = on_engine[:-1]
    over = simulator.handed_over(start, end)
    apart = (over[ahead] <= start) | (over <= start[ahead])

    computed = last_ended(start, end, ~transfer)
    plan.behind = np.where(transfer, np.where(apart, ahead, NONE), computed)
    plan.own = np.where(transfer, NONE, simulator.before_on_queue(trace.timed, ~transfer))
    plan.beside = np.where(write, NONE, np.where(transfer, computed, last_ended(start, end, write)))
    plan.beside_gap = plan.gap + cost["event_us"]
    plan.blocking = np.where(transfer, cost["copy_wait"], cost["kernel_wait"])
