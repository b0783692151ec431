"""The CSV of Meta's OVR Metrics Tool: about a row a second, a column for each metric."""

import re
from functools import partial

import numpy as np
import polars as pl

from framecast.models.metrics import metric_id
from framecast.models.notes import Note, assumption
from framecast.models.runs import Series
from framecast.models.schemas import APP, SYSTEM
from framecast.parsers import samples
from framecast.parsers.io.delimited import (
    Header,
    Table,
    check_header,
    key,
    layout_of,
    no_rows,
    read_parts,
    table_format,
)
from framecast.parsers.io.logs import DAY_S, year_day
from framecast.parsers.io.numbers import MISSING
from framecast.parsers.io.source import Parsed, Source

NAME = "OVR Metrics"
_TIME = "Time Stamp"
# An app's own remarks. They may also follow the last column, or stand in a row of their own.
_DEBUG = "debug_string"
_GPU_TIME = "app_gpu_time_microseconds"
# Columns whose unit is not the catalogue's: metric, multiplier, divisor.
_CONVERTED = {
    key(_GPU_TIME): ("gpu_time_ms", 1, 1000),
    key("timewarp_gpu_time_microseconds"): ("timewarp_ms", 1, 1000),
    key("guardian_gpu_time_microseconds"): ("boundary_ms", 1, 1000),
    key("gpu_frequency_MHz"): ("gpu_hz", samples.HZ_PER_MHZ, 1),
    key("cpu_frequency_MHz"): ("cpu_hz", samples.HZ_PER_MHZ, 1),
    key("mem_frequency_MHz"): ("memory_hz", samples.HZ_PER_MHZ, 1),
    key("power_wattage"): ("power_w", 1, 1000),
}
_CORE = re.compile(key("cpu_utilization_percentage_core") + r"\d+")
# The GPU's counters, as averages. They read 0 unless `ovrgpuprofiler -e` has turned them on.
_COUNTERS = ("avg", "percent")
_VERTICES, _FILL = key("avg_vertices_per_frame"), key("avg_fill_percentage")
_PER_VERTEX, _PER_FRAGMENT = key("avg_inst_per_vert"), key("avg_inst_per_frag")
_AVERAGES = (_VERTICES, _FILL, _PER_VERTEX, _PER_FRAGMENT)
_EYES = 2
_FROM_AVERAGES = assumption(
    "rates-from-averages",
    "The rates are OVR Metrics' averages times the frame rate, with the fill taken for each of two "
    "eyes. They include the boundary and overlays.",
)
# The loads include the compositor's work.
_SYSTEM_METRICS = ("gpu_utilization", "cpu_utilization", "busiest_core", "power_w", "battery_pct")


def is_header(header: Header) -> bool:
    return header.has(_GPU_TIME) or header.has("average_frame_rate")


def _is_used(name: str) -> bool:
    known = key(name) in _CONVERTED or key(name) in _AVERAGES
    return bool(known or metric_id(name) or _CORE.fullmatch(key(name)))


def _read(source: Source, header: Header) -> Parsed:
    check_header(source, header, [_TIME])
    # Two columns in three go unused, and a long file's would take more memory than all else.
    used = () if source.whole else [_TIME, *filter(_is_used, header.names)]
    layout = layout_of(source, header, used, others=source.whole, free_tail=True)
    parts = read_parts(source, header, layout, partial(_readings, whole=source.whole))
    if not any(len(rows) for rows, _ in parts):
        raise no_rows(source)
    rows = pl.concat((rows for rows, _ in parts), how="diagonal", rechunk=False)
    warnings = [each for _, found in parts for each in found]
    del parts
    time_ms = rows.drop_in_place(_TIME)
    first_s = time_ms.to_numpy().min() / samples.MILLISECONDS_PER_S
    time_s = samples.from_first(time_ms, samples.MILLISECONDS_PER_S).to_numpy()
    metrics = {name: rows.drop_in_place(name).to_numpy() for name in rows.columns}
    with np.errstate(all="ignore"):
        rates = _rates(metrics)
    if not source.whole:
        metrics = {name: column for name, column in metrics.items() if metric_id(name)}
    found = samples.from_streams(
        samples.Stream(None, SYSTEM if name in _SYSTEM_METRICS else APP, name, time_s, column)
        for name, column in (rates | metrics).items()
    )
    if found.is_empty():
        raise no_rows(source)
    notes = (*dict.fromkeys(warnings), *[_FROM_AVERAGES] * bool(rates))
    return Parsed("samples", NAME, found, notes, started_s=_started_s(source, first_s))


def _started_s(source: Source, first_s: float) -> float | None:
    """On logcat's clock. Only the file's name has it, as in `com.game-20240130_005604.csv`."""
    if found := re.search(r"20\d\d(0[1-9]|1[0-2])(\d\d)_(\d\d)(\d\d)(\d\d)[^/\\]*$", source.name):
        month, day, hour, minute, second = np.array(found.groups(), float)[:, None]
        named_s = year_day(month, day) * DAY_S + hour * 3600 + minute * 60 + second
        return float(named_s[0] + first_s)
    return None


def _readings(part: Table, whole: bool) -> tuple[pl.DataFrame, tuple[Note, ...]]:
    """The times and the metrics, without the rows that hold only a remark."""
    columns = samples.counters(part, skip=[part.index(_TIME), part.index(_DEBUG)])
    if (is_remark := _remarks([part.text(_TIME), *columns.values()])).any():
        return _readings(part.filter(~is_remark), whole)
    time_ms, *numbers = part.numbers([_TIME, *columns.values()])
    values = {
        name: column.to_numpy()
        for name, column in zip(columns, numbers, strict=True)
        if whole or not key(column.name).startswith(_COUNTERS) or column.max()
    }
    with np.errstate(all="ignore"):
        metrics = _in_catalogue_units(values)
    kept = {name: each for name, each in metrics.items() if whole or not _CORE.match(key(name))}
    rows = pl.DataFrame({_TIME: time_ms, **kept}, nan_to_null=True)
    if time_ms.has_nulls():
        is_data = rows.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        part.filter(is_data).filled(time_ms.filter(is_data))
        rows = rows.filter(is_data)
    return rows, part.warnings


def _remarks(cells: list[pl.Series]) -> pl.Series:
    """The rows that stop short, and hold words with at most one number."""
    is_short = cells[-1].is_null()
    is_short &= any(each.dtype == pl.String for each in cells)
    if not is_short.any():
        return is_short
    rows = pl.DataFrame({str(n): each.filter(is_short) for n, each in enumerate(cells)})
    text = pl.all().cast(pl.String).str.to_lowercase()
    is_number = text.str.contains(r"^[-+.,\de]+$")
    has_words = pl.any_horizontal(~is_number & ~text.is_in(MISSING))
    found = rows.select(has_words & (pl.sum_horizontal(is_number) <= 1)).to_series()
    return is_short.scatter(is_short.arg_true(), found.fill_null(False))


def _in_catalogue_units(values: Series) -> Series:
    metrics: Series = {}
    for name, column in values.items():
        if key(name) in _CONVERTED:
            name, multiplier, divisor = _CONVERTED[key(name)]
            column = column * multiplier / divisor
        metrics[name] = column
    if cores := [column for name, column in values.items() if _CORE.fullmatch(key(name))]:
        metrics["busiest_core"] = np.fmax.reduce(cores)
    return metrics


def _rates(metrics: Series) -> Series:
    """The profiler's per-second counters, from the averages that were collected."""
    found = {key(name): column for name, column in metrics.items() if (column > 0).any()}
    rates: Series = {}
    if {"fps", _VERTICES} <= found.keys():
        rates["vertices"] = found[_VERTICES] * found["fps"]
    if {"fps", "width", "height", _FILL} <= found.keys():
        pixels = _EYES * found["width"] * found["height"]
        rates["fragments"] = found[_FILL] / 100 * pixels * found["fps"]
    for total, items, each in (
        ("vertex_instructions", "vertices", _PER_VERTEX),
        ("fragment_instructions", "fragments", _PER_FRAGMENT),
    ):
        if items in rates and each in found:
            rates[total] = rates[items] * found[each]
    return rates


FORMATS = (table_format(NAME, is_header, _read),)
