"""Where a measured trace spent its time, as the rows that `timeline` gives."""

from typing import NamedTuple

import polars as pl

from framecast.models.compute import commands
from framecast.models.compute.commands import IS_COPY, IS_KERNEL, US_PER_MS, total_ms
from framecast.models.compute.preconditions import NO_QUEUED, NO_TIMES, UNTRACED
from framecast.models.compute.trace import Trace
from framecast.models.schemas import Schema

MEASURED, REPLAY, AGAINST, DEVICE = "measured", "replay", "against", "device"
# The quantity of a row that holds only its `basis`: an assumption, or a fact about the trace.
NOTE = "note"

TIMELINE: Schema = {
    **dict.fromkeys(("scenario", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("value", "low", "high"), pl.Float64()),
    **dict.fromkeys(("name", "basis"), pl.String()),
}


class Row(NamedTuple):
    """`name` says which kernel, core, cost or device. `basis` says why a value is null."""

    scenario: str
    quantity: str
    unit: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    name: str | None = None
    basis: str | None = None


def totals(trace: Trace, scenario: str = MEASURED) -> list[Row]:
    """The same quantities for every trace, null with a reason where it cannot give one."""
    table, copies = trace.table, trace.table.filter(IS_COPY)
    span_ms, queued = commands.span_ms(trace.timed), trace.timed["queued_us"]
    concurrent_ms, host_ms, launch_ms, unexplained_ms = _overlap_and_idle_ms(trace.timed)
    idle_ms = host_ms + launch_ms + unexplained_ms
    untraced = None if trace.copies_traced else UNTRACED
    unsized = "the trace lacks the size of a copy" if copies["bytes"].null_count() else None
    untimed = NO_TIMES if span_ms is None else None
    unqueued = NO_QUEUED if unexplained_ms and not queued.count() else None
    found = (
        ("span_ms", "ms", span_ms, untimed),
        ("busy_ms", "ms", (span_ms or 0) - idle_ms, untimed),
        ("kernels", "count", len(table.filter(IS_KERNEL)), None),
        ("kernel_ms", "ms", total_ms(table, IS_KERNEL), None),
        ("copies", "count", len(copies), untraced),
        ("copy_ms", "ms", total_ms(table, IS_COPY), untraced),
        ("copy_bytes", "bytes", float(copies["bytes"].cast(float).sum()), untraced or unsized),
        ("other_ms", "ms", total_ms(table, ~(IS_KERNEL | IS_COPY | commands.IS_GROUP)), untraced),
        ("concurrent_ms", "ms", concurrent_ms, untimed),
        ("idle_ms", "ms", idle_ms, untimed),
        ("host_wait_ms", "ms", host_ms, untimed or unqueued),
        ("launch_gap_ms", "ms", launch_ms, untimed or unqueued),
        ("unexplained_ms", "ms", unexplained_ms, untimed),
    )
    return [Row(scenario, q, unit, None if why else x, basis=why) for q, unit, x, why in found]


def _overlap_and_idle_ms(timed: pl.DataFrame) -> list[float]:
    """The time that commands ran beside an earlier one, then the idle time by its cause.

    A gap is the host's until the command that ends it is queued, and the launch's from then on.
    Without a queued time it is unexplained.
    """
    free, queued = pl.col("end_us").cum_max().shift(), pl.col("queued_us")
    beside = (free.clip(upper_bound=pl.col("end_us")) - pl.col("start_us")).clip(0)
    gap, host = (pl.col("start_us") - free).clip(0), (queued - free).clip(0)
    parts = (beside, host, gap - host, gap.filter(queued.is_null()))
    return [timed.select(each.sum()).item() / US_PER_MS for each in parts]


def costliest_kernels(trace: Trace, top: int) -> list[Row]:
    """Kernels by name. Where the trace names none, each launch stands alone."""
    kernels = trace.table.filter(IS_KERNEL)
    name = pl.col("name").fill_null("(unnamed)")
    if not kernels["name"].count():
        name = pl.format("launch {}", pl.int_range(1, pl.len() + 1))
    each = kernels.group_by(name.alias("name"), maintain_order=True)
    costliest = each.agg(ms=pl.sum("duration_us") / US_PER_MS, launches=pl.len())
    rows, costliest = [], costliest.sort("ms", descending=True, maintain_order=True)[:top]
    for kernel, time_ms, launches in costliest.iter_rows():
        rows.append(Row(MEASURED, "top_kernel_ms", "ms", time_ms, name=kernel))
        rows.append(Row(MEASURED, "top_kernel_launches", "count", launches, name=kernel))
    return rows


def core_balance(trace: Trace) -> list[Row]:
    if trace.groups.is_empty():
        return [Row(MEASURED, "imbalance", "x", basis="the trace has no work-group times")]
    cores = trace.core_loads.group_by("core").agg(pl.sum("active_us") / US_PER_MS).sort("core")
    each = [Row(MEASURED, "core_active_ms", "ms", ms, name=str(core)) for core, ms in cores.rows()]
    return [Row(MEASURED, "imbalance", "x", trace.imbalance), *each]
