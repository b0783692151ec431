"""Building the SAMPLES table from what the formats hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from framecast.models import runs
from framecast.models.measure.streams import Keyed, where
from framecast.models.metrics import metric_id
from framecast.models.runs import Floats
from framecast.models.schemas import SAMPLES, SYSTEM
from framecast.parsers.io.columns import categorical
from framecast.parsers.io.delimited import Table
from framecast.parsers.io.numbers import check_units

MICROSECONDS_PER_S = 1e6
NO_ROWS = pl.DataFrame(schema=SAMPLES)
# The metrics that people log in a wrong unit.
TIMES = ("frame_ms", "gpu_time_ms", "cpu_ms")
_CONTEXT = re.compile(r"(.*)\[\s*(\d+)\s*\]")
_NUMBER_LIKE = r"^[+\-\u2212]?[\d.,' \u00a0\u202f\u2019]*\d\.?(?:[eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Stream:
    """The readings of one metric. NaN is a missing reading, or throughout `time_s` no time axis."""

    process: str | None
    scope: str
    metric: str
    time_s: Floats
    value: Floats


def mark(metric: str, time_s: float, value: float = 1) -> Stream:
    """One fact of the run, such as `recorded_s` or `ended_early`, as a reading."""
    return Stream(None, SYSTEM, metric, np.array([time_s]), np.array([float(value)]))


@lru_cache(maxsize=4096)
def metric_and_context(name: str) -> tuple[str, str | None]:
    """`FPS[123]` is the metric `fps` of context `123`. An unknown metric keeps its name."""
    name = " ".join(name.split())
    found = _CONTEXT.fullmatch(name)
    bare, context = (found[1].rstrip(), found[2]) if found else (name, None)
    return metric_id(bare) or bare or name, context


def from_streams(streams: Iterable[Stream]) -> pl.DataFrame:
    """SAMPLES. With a time axis, missing readings are left out."""
    keys, sizes = [], []
    times, values = pl.Series(dtype=pl.Float64), pl.Series(dtype=pl.Float64)
    last_s, axis = None, times
    for stream in streams:
        time_s, value = stream.time_s, stream.value
        is_timed = not np.isnan(time_s[:1]).any()
        if not (is_read := np.isfinite(value)).all():
            if is_timed:
                time_s, value = time_s[is_read], value[is_read]
            else:
                value = np.where(is_read, value, np.nan)
        keys.append((stream.process, None, stream.scope, stream.metric))
        sizes.append(value.size)
        # Appending copies nothing, so streams that share their times go on sharing them.
        if time_s is not last_s:
            last_s, axis = time_s, _floats(time_s, is_timed)
        times.append(axis)
        values.append(_floats(value, is_timed))
    rows = pl.Series(np.arange(len(keys), dtype=np.uint32).repeat(sizes))
    names = (categorical([each[n] for each in keys], rows) for n in range(4))
    return pl.DataFrame(dict(zip(SAMPLES, (*names, times, values), strict=True)))


def keyed(streams: Iterable[Stream]) -> Keyed:
    """What `from_streams` would hold, with no table in between."""
    found = {}
    for each in streams:
        stream, is_read = runs.Stream(each.time_s, each.value), np.isfinite(each.value)
        if is_read.any():
            key = each.process, None, each.scope, each.metric
            found[key] = stream if np.isnan(each.time_s[0]) else where(stream, is_read)
    return found


def _floats(numbers: Floats, is_timed: bool) -> pl.Series:
    return pl.Series(numbers.astype(float, copy=False), nan_to_null=not is_timed)


def check_times(file: str, table: pl.DataFrame) -> None:
    """`check_units` for SAMPLES."""
    if set(table["metric"].unique()) & set(TIMES):
        values = {name: table["value"].filter(table["metric"] == name) for name in ("fps", *TIMES)}
        check_units(file, {name: each.to_numpy() for name, each in values.items()})


def counters(table: Table, skip: Iterable[int | None] = ()) -> dict[str, pl.Series]:
    """The text columns of a table with a column for each metric, by metric id or own name.

    A column that the catalogue lacks and that holds no number is remarks, and is left out.
    """
    skipped = set(skip)
    found: dict[str, pl.Series] = {}
    for index, name in enumerate(table.header.names):
        if not name or index in skipped:
            continue
        column, known = table.text(index), metric_id(name)
        if known or holds_numbers(column):
            # Two spellings of one metric: the later keeps its own, so that neither is lost.
            metric = name if known is None or known in found else known
            if metric in found:
                table.index(name)
            found[metric] = column
    return dict(sorted(found.items(), key=lambda item: item[0].casefold()))


def holds_numbers(column: pl.Series) -> bool:
    if column.cast(pl.Float64, strict=False).is_not_null().any():
        return True
    return column.cast(pl.String).str.contains(_NUMBER_LIKE).any()


def from_first(ticks: pl.Series, ticks_per_s: float) -> pl.Series:
    """Timestamps as seconds from the earliest."""
    seconds = ticks.to_numpy(writable=True)
    with np.errstate(over="ignore"):
        seconds -= seconds.min()
    seconds /= ticks_per_s
    return pl.Series("time_s", seconds)
