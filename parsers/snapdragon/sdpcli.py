"""sdpcli's CSV, and tables like it: a column for each metric and a row for each sample.

sdpcli stores no times. A script that wraps it may have added them.
"""

import numpy as np

from framecast.models.metrics import metric_id
from framecast.models.schemas import SYSTEM
from framecast.parsers.io import times
from framecast.parsers.io.delimited import Header, Table, no_rows, read_table, table_format
from framecast.parsers.io.numbers import check_units, settled_readings
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.samples import Stream, counters, from_streams

NAME = "sdpcli"
# Other tables have columns of these names too.
_COMMON = {
    *(None, "fps", "fps_cap", "width", "height", "temperature", "frame_ms"),
    *("render_scale", "foveation", "power_w", "battery_pct", "swap_interval", "stale_frames"),
}
# Profilers sample from every 10 ms to every 10 s, so one unit at most gives such a period.
_LONGEST_PERIOD_S = 10


def is_header(header: Header) -> bool:
    names_metric = any(metric_id(name) not in _COMMON for name in header.names)
    # A row of a long table names a metric too, beside its numbers.
    return names_metric and not any(map(str.isdigit, header.keys))


def samples_of(table: Table, *, timed: bool = True) -> Parsed:
    """Unless `timed`, it is a row of a stream, which alone shows no period and no usual value."""
    notes = list(table.warnings)
    cells = counters(table, skip=[times.time_column(table.header)[0]])
    numbers, stamps, unit = times.with_stamps(table, settled_readings(cells))
    columns = {name: each.to_numpy() for name, each in zip(cells, numbers, strict=True)}
    time_s = np.full(len(table), np.nan)
    if timed:
        check_units(table.file, columns)
    if timed and stamps is not None:
        ticks = table.filled(stamps).to_numpy()
        time_s = times.in_seconds(stamps.name, ticks, unit, _LONGEST_PERIOD_S, notes)
    found = from_streams(Stream(None, SYSTEM, name, time_s, x) for name, x in columns.items())
    return Parsed("samples", NAME, found, tuple(notes))


def _read(source: Source, header: Header) -> Parsed:
    parsed = samples_of(read_table(source, header))
    if parsed.table.is_empty():
        raise no_rows(source)
    return parsed


FORMATS = (table_format(NAME, is_header, _read),)
