"""Text timelines of the Intercept Layer, unitrace and onetrace: a command's four times a line."""

import re

import polars as pl

from framecast.models.compute.commands import STAMPS
from framecast.parsers.compute.opencl import NS_PER_US, SPACING, by_name, counted, tidied
from framecast.parsers.io.logs import read_log
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "device timeline"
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


def _recognises(source: Source) -> bool:
    return any(
        "(submit)" in line and re.search(_LINE, re.sub(SPACING, " ", line)) for line in source.top()
    )


def _fields(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    lines = lines.filter(text.str.contains("Device")).select(text.str.replace_all(SPACING, " "))
    fields = lines.filter(text.str.contains(_LEAD)).select(text.str.extract_groups(_LINE))
    return fields.unnest("text").with_columns(pl.col(STAMPS).cast(pl.Int64, strict=False))


def _read(source: Source) -> Parsed:
    found = read_log(source, _fields)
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
    return tidied(source, NAME, by_name(table), notes=notes)


FORMAT = Format(NAME, _recognises, _read)
