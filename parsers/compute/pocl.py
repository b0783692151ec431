"""PoCL's text trace: four lines for each command, one for each change of its state."""

import re

import polars as pl

from framecast.models.compute.commands import IS_KERNEL, OTHER
from framecast.parsers.compute.opencl import NS_PER_US, classified, counted, tidied
from framecast.parsers.io.logs import read_log
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "PoCL trace"
_LINE = (
    r"^[ \t]*(?P<ns>[0-9]+) \| EV ID (?P<event>[0-9]+) \| (?:DEV (?P<device>[0-9]+) \| )?"
    r"CQ (?P<queue>[0-9]+) \| (?P<type>\w+) \| (?P<state>\w+) \|"
)
_STATES = {
    "queued": "queued_us",
    "submitted": "submitted_us",
    "running": "start_us",
    "complete": "end_us",
}


def _recognises(source: Source) -> bool:
    return " | EV ID " in source.head_text and any(re.match(_LINE, line) for line in source.top())


def _read(source: Source) -> Parsed:
    changes = read_log(source, _fields)
    ns, state = pl.col("ns"), pl.col("state")
    warnings = counted(changes["ns"].null_count(), "lines dropped as unreadable")
    unprofiled = changes.filter(ns == 0)["event"].n_unique()
    changes = changes.filter(ns > 0)
    advice = "Create the queue with CL_QUEUE_PROFILING_ENABLE"
    if unprofiled and changes.is_empty():
        raise source.error(f"every time is 0. {advice}, and record it again")
    warnings += counted(unprofiled, f"{advice}; commands dropped because their times are 0")
    if changes.select(pl.struct("event", "state").is_duplicated().any()).item():
        raise source.error("an event's state is listed twice. If this joins several runs, split it")

    changes = changes.with_columns(us=(ns - ns.min()) / NS_PER_US)
    table = changes.group_by("event", maintain_order=True).agg(
        pl.col("type", "device", "queue", "name", "bytes").first(),
        *(pl.when(state == word).then("us").max().alias(to) for word, to in _STATES.items()),
    )
    table = classified(table, pl.col("type"), OTHER)
    table = table.with_columns(name=pl.when(IS_KERNEL).then("name").otherwise("type"))
    return tidied(source, NAME, table, notes=warnings)


def _fields(lines: pl.DataFrame) -> pl.DataFrame:
    line = pl.col("text")
    # `DEP` lines only name waits that had not ended yet, which the times show as well.
    kept = lines.filter(~line.str.contains(r"^\s*(DEP \||#|$)"))
    return kept.select(
        line.str.extract_groups(_LINE).struct.unnest(),
        name=line.str.extract(r"\| name=(\S+)"),
        bytes=line.str.extract(r"\| size=([0-9]+)"),
    ).with_columns(pl.col("ns", "event", "bytes").cast(pl.Int64, strict=False))


FORMAT = Format(NAME, _recognises, _read)
