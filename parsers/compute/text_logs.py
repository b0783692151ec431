"""Text traces. PoCL's has a line for each change of a command's state. The device timelines of
the Intercept Layer, unitrace and onetrace have a command's four times on one line."""

import re

import polars as pl

from framecast.models.compute.commands import IS_KERNEL, OTHER, STAMPS
from framecast.parsers.compute.opencl import (
    NS_PER_US,
    SPACING,
    by_name,
    classified,
    counted,
    tidied,
)
from framecast.parsers.io.logs import read_log
from framecast.parsers.io.source import Format, Parsed, Source

_POCL = "PoCL trace"
_POCL_LINE = (
    r"^[ \t]*(?P<ns>[0-9]+) \| EV ID (?P<event>[0-9]+) \| (?:DEV (?P<device>[0-9]+) \| )?"
    r"CQ (?P<queue>[0-9]+) \| (?P<type>\w+) \| (?P<state>\w+) \|"
)
_STATES = dict(zip(("queued", "submitted", "running", "complete"), STAMPS, strict=True))
_TIMELINE = "device timeline"
# What stands before the name: the Intercept Layer's words, onetrace's, or unitrace's.
_LEAD = (
    r"Device Timeline for (?:call [0-9]+ to )?"
    r"|Device Timeline \(queue: *(?P<queue>[^)]*)\): *"
    r"|Thread +[0-9]+ +Device +(?P<device>\S+) +: +"
)
_WORDS = ("(?:queued|append)", "submit", "start", "end")
_TIMES = r",?\s+".join(
    rf"(?P<{stamp}>[0-9]+)(?: ns)?\s+\({word}\)" for stamp, word in zip(STAMPS, _WORDS, strict=True)
)
_LINE = rf"(?:{_LEAD})(?P<name>.*?)\s+(?:\[ns\]\s+=|\[ns\]|=)\s+{_TIMES}"
# A launch's number would make each launch a kernel of its own.
_OF_ONE_LAUNCH = r"( \(enqueue [0-9]+\)|\([0-9]+\)|<[0-9.]+>)$"


def _is_pocl(source: Source) -> bool:
    return " | EV ID " in source.head_text and any(
        re.match(_POCL_LINE, line) for line in source.top()
    )


def _read_pocl(source: Source) -> Parsed:
    changes = read_log(source, _pocl_fields)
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
    return tidied(source, _POCL, table, notes=warnings)


def _pocl_fields(lines: pl.DataFrame) -> pl.DataFrame:
    line = pl.col("text")
    # `DEP` lines only name waits that had not ended yet, which the times show as well.
    kept = lines.filter(~line.str.contains(r"^\s*(DEP \||#|$)"))
    return kept.select(
        line.str.extract_groups(_POCL_LINE).struct.unnest(),
        name=line.str.extract(r"\| name=(\S+)"),
        bytes=line.str.extract(r"\| size=([0-9]+)"),
    ).with_columns(pl.col("ns", "event", "bytes").cast(pl.Int64, strict=False))


def _is_timeline(source: Source) -> bool:
    return any(
        "(submit)" in line and re.search(_LINE, re.sub(SPACING, " ", line)) for line in source.top()
    )


def _timeline_fields(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    lines = lines.filter(text.str.contains("Device")).select(text.str.replace_all(SPACING, " "))
    fields = lines.filter(text.str.contains(_LEAD)).select(text.str.extract_groups(_LINE))
    return fields.unnest("text").with_columns(pl.col(STAMPS).cast(pl.Int64, strict=False))


def _read_timeline(source: Source) -> Parsed:
    found = read_log(source, _timeline_fields)
    table = found.drop_nulls(STAMPS)
    notes = counted(len(found) - len(table), "lines dropped as unreadable")
    # A time that the driver could not give is 0. The others are too large for a float's digits.
    stamps = pl.col(STAMPS)
    table = table.with_columns(stamps.replace(0, None))
    table = table.with_columns(
        (stamps - pl.min_horizontal(stamps.min())) / NS_PER_US,
        pl.col("name").str.replace(_OF_ONE_LAUNCH, ""),
        queue=pl.coalesce("queue", "device"),
    )
    return tidied(source, _TIMELINE, by_name(table), notes=notes)


FORMATS = Format(_POCL, _is_pocl, _read_pocl), Format(_TIMELINE, _is_timeline, _read_timeline)
