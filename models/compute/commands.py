"""The table of commands that every compute trace becomes."""

import polars as pl

from framecast.models.schemas import Schema

# `map` covers unmapping too, and `other` fills, markers and barriers. A `group` row is not a
# command but one work-group of the kernel that was running when it started.
KERNEL, COPY, MAP, OTHER, GROUP = KINDS = ("kernel", "copy", "map", "other", "group")
TO_DEVICE, TO_HOST, ON_DEVICE = DIRECTIONS = ("to_device", "to_host", "on_device")
STAMPS = ("queued_us", "submitted_us", "start_us", "end_us")
US_PER_MS = 1e3

# Times count from the trace's first. A command with a duration and no times is a total only.
# `slot` tells apart the work-groups that one core runs at once. `copies_traced` is false where the
# tracer does not record copies, so that their absence means nothing.
COMMANDS: Schema = {
    "name": pl.String(),
    "kind": pl.String(),
    "queue": pl.String(),
    **dict.fromkeys((*STAMPS, "duration_us"), pl.Float64()),
    "bytes": pl.Int64(),
    "direction": pl.String(),
    "core": pl.Int64(),
    "slot": pl.Int64(),
    "copies_traced": pl.Boolean(),
}

IS_KERNEL = pl.col("kind") == KERNEL
IS_COPY = pl.col("kind") == COPY
IS_GROUP = pl.col("kind") == GROUP
IS_TIMED = pl.col("start_us").is_not_null()
# A copy between host and device, which shared memory or a second engine can take away.
IS_TRANSFER = IS_COPY & pl.col("direction").ne_missing(ON_DEVICE)
# What fine-grained SVM has no need of.
IS_SHARING = IS_TRANSFER | (pl.col("kind") == MAP)
# The column that no other table has, by which a converted trace is known.
COMMANDS_MARK = "copies_traced"


def timed_commands(table: pl.DataFrame) -> pl.DataFrame:
    """The commands that have a place in time, in the order in which they ran."""
    timed = table.filter(IS_TIMED, ~IS_GROUP)
    return timed.sort("start_us", "end_us", "queued_us", maintain_order=True)


def span_ms(timed: pl.DataFrame) -> float | None:
    """From the first start to the last end."""
    span_us = pl.col("end_us").max() - pl.col("start_us").min()
    span: float | None = timed.select(span_us / US_PER_MS).item()
    return span


def total_ms(table: pl.DataFrame, which: pl.Expr) -> float:
    return float(table.select(pl.col("duration_us").filter(which).sum()).item()) / US_PER_MS
