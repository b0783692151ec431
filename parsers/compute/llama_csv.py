"""llama.cpp's `cl_profiling.csv`: each kernel's duration, with no time stamps."""

import polars as pl

from framecast.models.compute.commands import KERNEL, US_PER_MS
from framecast.models.notes import note
from framecast.parsers.compute.tidy import tidied
from framecast.parsers.io.delimited import Header, read_table, table_format
from framecast.parsers.io.source import Parsed, Source

NAME = "llama.cpp CSV"
# Older builds write the second.
_DURATIONS = ("exec duration (ms)", "duration (ms)")
_NOTE = note(
    "no-idle-time", "For idle time, give the cl_trace.json that llama.cpp writes beside this file."
)


def _accepts(header: Header) -> bool:
    return any(header.has("op name", "kernel name", name) for name in _DURATIONS)


def _read(source: Source, header: Header) -> Parsed:
    table = read_table(source, header)
    (duration_ms,) = table.numbers([next(name for name in _DURATIONS if header.has(name))])
    kernels = pl.DataFrame(
        {"name": table.text("kernel name"), "duration_us": duration_ms * US_PER_MS}
    ).with_columns(kind=pl.lit(KERNEL), copies_traced=False)
    return tidied(source, NAME, kernels, notes=[_NOTE, *table.warnings])


FORMAT = table_format(NAME, _accepts, _read)
