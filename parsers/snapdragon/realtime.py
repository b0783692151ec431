"""Snapdragon Profiler's Realtime CSV: a row for each reading of each metric."""

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import polars as pl

from framecast.models.runs import Stream
from framecast.models.schemas import APP, SAMPLES, SYSTEM
from framecast.parsers import samples
from framecast.parsers.io.cells import Layout
from framecast.parsers.io.columns import looked_up, runs_in
from framecast.parsers.io.delimited import Header, Table, places_of, read_parts, table_format
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.io.text import count_of

NAME = "Snapdragon Profiler Realtime"
# TimestampRaw is not read: it adds nothing, and Excel rounds it.
_NAMES, _NUMBERS = ("Process", "Metric"), ("Timestamp", "Value")
_COLUMNS = (*_NAMES, *_NUMBERS)
_SYSTEM_PROCESSES = {"global": "Global", "system": "System"}
_FIRST_LINE = b"Process,Metric,Timestamp,TimestampRaw,Value"
_AS_EXPORTED = {"p": pl.String, "m": pl.String, "t": pl.Int64, "raw": pl.String, "v": pl.Float64}
_AS_EXPORTED["beyond"] = pl.String


def _is_header(header: Header) -> bool:
    # One missing column is still this format, so that the message can name it.
    return sum(map(header.has, _COLUMNS)) >= len(_COLUMNS) - 1 and not header.has("time_s")


def _read(source: Source, header: Header) -> Parsed:
    places = [places_of(source, header, each, required=True) for each in (_NAMES, _NUMBERS)]
    table, notes = read_parts(source, header, Layout(places[1], places[0], ()), _readings)
    samples.check_times(source.name, table)
    time_s = samples.from_first(table["time_s"], samples.MICROSECONDS_PER_S)
    table.replace_column(table.get_column_index("time_s"), time_s)
    return Parsed("samples", NAME, table, tuple(notes))


def is_untouched(data: bytes) -> bool:
    return data.startswith((_FIRST_LINE + b"\n", _FIRST_LINE + b"\r\n")) and data.endswith(b"\n")


def read_together(files: Mapping[str, bytes]) -> list[Parsed]:
    """Nothing, unless each metric of each file is one block of plain rows."""
    how: dict[str, Any] = {"has_header": False, "skip_lines": 1, "quote_char": None}
    scan = pl.scan_csv(list(files.values()), schema=_AS_EXPORTED, missing_columns="insert", **how)
    rows = scan.drop("raw").collect(engine="in-memory")
    ends = np.cumsum([0, *(count_of(b"\n", data) - 1 for data in files.values())])
    is_full = rows.height == ends[-1] and not any(rows.drop("beyond").null_count().row(0))
    if not is_full or rows["beyond"].count() or not math.isfinite(rows["v"].sum()):
        return []
    edges = np.unique(np.concatenate([runs_in(rows["m"])[0], runs_in(rows["p"])[0], ends]))
    names, blocks = rows["p", "m"][edges[:-1]].rows(), list(starmap(slice, pairwise(edges)))
    if any(re.search(r'^\W|"', "".join(each)) for each in set(names)):
        return []
    time_s, value, found = rows["t"].to_numpy().astype(np.float64), rows["v"].to_numpy(), []
    for first, end in pairwise(edges.searchsorted(ends)):
        ticks = time_s[edges[first] : edges[end]]
        ticks -= ticks.min(initial=np.inf)
        ticks /= samples.MICROSECONDS_PER_S
        own = zip(names[first:end], blocks[first:end], strict=True)
        streams = {_key(*name): Stream(time_s[block], value[block]) for name, block in own}
        has_times = any(key[3] in samples.TIMES for key in streams)  # whose unit needs a check
        if has_times or not 0 < len(streams) == end - first:
            return []
        found.append(Parsed("samples", NAME, samples.NO_ROWS, streams=streams))
    return found


@lru_cache(maxsize=4096)
def _key(process: str, metric: str) -> tuple[str | None, ...]:
    (process, scope), (metric, context) = (
        _process_and_scope(process.strip()),
        samples.metric_and_context(metric),
    )
    return process, context, scope, metric


def _readings(part: Table) -> pl.DataFrame:
    """SAMPLES, but for `time_s`, which is still the timestamp."""
    process, scope = looked_up(part.text("Process"), _process_and_scope, 2)
    metric, context = looked_up(part.text("Metric"), samples.metric_and_context, 2)
    part.filled(process.alias("Process"))
    part.filled(metric.alias("Metric"))
    stamps, value = part.numbers(_NUMBERS)
    columns = (process, context, scope, metric, part.filled(stamps), value)
    rows = pl.DataFrame([each.alias(name) for name, each in zip(SAMPLES, columns, strict=True)])
    return rows.drop_nulls("value") if value.has_nulls() else rows


def _process_and_scope(name: str) -> tuple[str, str]:
    name = unicodedata.normalize("NFC", name)
    system = _SYSTEM_PROCESSES.get(name.casefold())
    return (system, SYSTEM) if system else (name, APP)


FORMATS = (table_format(NAME, _is_header, _read),)
