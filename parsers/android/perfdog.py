"""PerfDog: its web report's JSON, and the CSV and workbook that it exports. A row is a second."""

import csv
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.metrics import metric_id
from framecast.models.notes import Note, warning
from framecast.models.runs import Floats, Series
from framecast.models.schemas import APP, SYSTEM
from framecast.parsers import samples
from framecast.parsers.android.frame_csv import read_frames
from framecast.parsers.android.surfaces import frozen_at_end
from framecast.parsers.io.delimited import (
    Header,
    find_header,
    key,
    no_rows,
    read_table,
    table_format,
)
from framecast.parsers.io.numbers import MISSING
from framecast.parsers.io.source import Format, Parsed, Source

NAME = "PerfDog"
# The columns that give each metric, and the factor to its unit. Of several, the highest counts.
_COLUMNS = {
    "fps": ("fps", 1),
    "jank": ("jank", 1),
    "big_jank": ("bigjank", 1),
    "gpu_load": ("gusage", 1),
    "gpu_hz": ("gclockmhz", samples.HZ_PER_MHZ),
    "cpu_utilization": ("totalcpu", 1),
    "busiest_core": (r"cpuusage\d+", 1),
    "cpu_hz": (r"cpuclock\d+mhz", samples.HZ_PER_MHZ),
    "temperature": ("[bcg]tempc?", 1),
    "throttle_level": ("thermalstatus", 1),
    "battery_pct": ("batterylevel", 1),
    "power_w": ("powermw", 1e-3),
}
_CURRENT, _VOLTAGE = key("Current[mA]"), key("Voltage[mV]")
_OF_APP = ("fps", "jank", "big_jank")
_COUNTER = re.compile(r"GPU[ _]?Counter ?:[^:]*:(.+)", re.IGNORECASE)
# Where the report keeps what the exports have in these columns.
_REPORT = {
    "fps": (("AndroidFps", "fps"), ("IosFps", "fps")),
    "jank": (("AndroidFps", "Jank"), ("IosFps", "Jank")),
    "bigjank": (("BigJank", "BigJank"),),
    "gusage": (("IosGPUUsage", "Device"),),
    "totalcpu": (("CpuUsage", "TotalUsage"),),
    "ctemp": (("CpuTemperature", "CpuTemperature"),),
    "btemp": (("BatteryTemperature", "BatteryTemperature"),),
}
# What names the hardware, the most exact first.
_HARDWARE = ("devicemodel", "devicename", "cputype", "cpuinfo", "gputype")
# A row's frames end within the second before its time. Beyond this, frames are missing.
_LAG_S = 2.0
# Frame times that make up less of the logged frames than this are an excerpt.
_WHOLE = 0.9


def _is_header(header: Header) -> bool:
    has_counters = any(map(_COUNTER.match, header.names))
    is_own = header.has("FPS") and (header.has("Num") or header.has("Jank"))
    return header.has("time") and (has_counters or is_own)


def _read_export(source: Source, header: Header) -> Parsed:
    notes: list[Note] = []
    sheets = _sheets(source, notes)
    if "all" in sheets and (whole := find_header(sheets["all"], _is_header)):
        source, header = sheets["all"], whole  # each of the other sheets is one label's part
    table = read_table(source, header, free_tail=True)
    # Summaries may follow the rows, under a word in place of the row's number.
    table = table.filter(~table.text("Num").str.contains(r"^\p{L}").fill_null(False))
    if not len(table):
        raise no_rows(source)
    counters = {metric: n for n, name in enumerate(header.names) if (metric := _counter(name))}
    own = list(filter(_is_used, header.keys))
    time_ms, *numbers = table.numbers(["time", *counters.values(), *own])
    values = [column.to_numpy() for column in numbers]
    found = dict(zip(counters, values, strict=False))
    found |= _metrics(dict(zip(own, values[len(counters) :], strict=True)))
    time_s = samples.from_first(table.filled(time_ms), samples.MILLISECONDS_PER_S).to_numpy()
    notes += table.warnings
    frames = _frame_sheet(sheets.get("frameinfo"), notes)
    details = _details(source, header)
    return _parsed(source, time_s, found, frames, details, notes)


def _counter(column: str) -> str | None:
    """Adreno's counters go by Snapdragon Profiler's names, behind that of their group."""
    if found := _COUNTER.match(column):
        return metric_id(found[1]) or found[1].strip()
    return None if _is_used(key(column)) else metric_id(column)


def _is_used(column: str) -> bool:
    patterns = (_CURRENT, _VOLTAGE, *(pattern for pattern, _ in _COLUMNS.values()))
    return any(re.fullmatch(pattern, column) for pattern in patterns)


def _metrics(columns: Series) -> Series:
    found = {}
    for metric, (pattern, factor) in _COLUMNS.items():
        if parts := [each for name, each in columns.items() if re.fullmatch(pattern, name)]:
            found[metric] = np.fmax.reduce(parts) * factor
    if {_CURRENT, _VOLTAGE} <= columns.keys():  # phones differ in the current's sign
        found.setdefault("power_w", abs(columns[_CURRENT]) * columns[_VOLTAGE] / 1e6)
    return found


def _sheets(source: Source, notes: list[Note]) -> dict[str, Source]:
    """The sheets of the workbook that `source` is in, by the key of their name."""
    if source.book is None:
        return {}
    from framecast.parsers.io.workbook import worksheets

    found = worksheets(source.book, notes)
    return {key(sheet.name.removeprefix(source.book.name)): sheet for sheet in found}


def _frame_sheet(sheet: Source | None, notes: list[Note]) -> tuple[Floats, Floats] | None:
    """The times and lengths of the frames in the sheet `@FrameInfo`."""
    if sheet is None:
        return None
    names = ("FrameTime", "FrameTime[ms]")
    if (header := find_header(sheet, lambda header: any(map(header.has, names)))) is None:
        said = "its sheet of frames has no column FrameTime, so only whole seconds are read"
        notes.append(warning("frames-lost", said))
        return None
    frames = read_frames(sheet, header, next(filter(header.has, names)), notes)[0]
    return (frames.time_s, frames.value) if frames.metric == "frame_ms" else None


def _details(source: Source, header: Header) -> dict[str, str]:
    """Above the header, a row of names stands over a row of the device's details."""
    rows = list(csv.reader(source.head[: header.line - 1], delimiter=header.separator))
    return {
        key(name): value.strip()
        for names, values in pairwise(rows)
        for name, value in zip(names, values, strict=False)
    }


def _is_report(source: Source) -> bool:
    head = source.head_text
    return head.lstrip().startswith("{") and '"DataList"' in head and '"TimeStamp"' in head


def _read_report(source: Source) -> Parsed:
    report = source.json
    if "DataList" not in report:  # as the web service wraps it
        inner = (each for each in report.values() if isinstance(each, dict) and "DataList" in each)
        report = next(inner, {})
    rows = report.get("DataList")
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise source.error("the report's DataList is not a list of rows. Export it again")
    time_s = _numbers(source, "TimeStamp", (row.get("TimeStamp") for row in rows)) / 1e3
    if np.isnan(time_s).any():
        raise source.error(f"row {np.isnan(time_s).argmax() + 1} of DataList has no TimeStamp")
    order = np.unique(time_s, return_index=True)[1]
    rows, time_s = [rows[index] for index in order], time_s[order] - time_s.min()
    found = _metrics(
        {
            name: np.fmax.reduce(
                [_numbers(source, leaf, (_at(row, at, leaf) for row in rows)) for at, leaf in paths]
            )
            for name, paths in _REPORT.items()
        }
    )
    listed = [_at(row, "FrameDetails", "FrameTimes") or [] for row in rows]
    lengths = [_numbers(source, "FrameTimes", x if isinstance(x, list) else [x]) for x in listed]
    is_kept = np.array([row.get("IsDelete") is not True for row in rows])
    notes: list[Note] = []
    frames: Any = None
    if any((each > 0).any() for each in lengths):
        *frames, shift_s = _laid_out(time_s, lengths, found["fps"], is_kept, notes)
        time_s = time_s + shift_s
    found = {name: column[is_kept] for name, column in found.items()}
    details = {key(name): value for name, value in report.items() if isinstance(value, str)}
    return _parsed(source, time_s[is_kept], found, frames, details, notes)


def _at(row: Mapping[str, Any], group: str, name: str) -> Any:
    return row[group].get(name) if isinstance(row.get(group), dict) else None


def _numbers(source: Source, name: str, values: Iterable[Any]) -> Floats:
    """Some of the report's numbers are text."""
    try:
        numbers = np.array([np.nan if _is_missing(each) else float(each) for each in values])
    except (TypeError, ValueError, OverflowError):
        raise source.error(f"a value of {name} is not a number. Export it again") from None
    return np.where(abs(numbers) < 1e18, numbers, np.nan)


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() in MISSING)


def _laid_out(
    time_s: Floats, lengths_ms: list[Floats], fps: Floats, is_kept: Any, notes: list[Note]
) -> tuple[Floats, Floats, float]:
    """The frames' ends and lengths, and how far the rows' times lie behind theirs.

    Frames follow each other, unless the rows' times run away from them. That time is a freeze
    where the rows in it show 0 FPS, and otherwise a hole.
    """
    ends, lengths, lags = [], [], []
    now_s, last = 0.0, -1
    for row, row_ms in enumerate(lengths_ms):
        if not (row_ms := row_ms[row_ms > 0]).size:
            continue
        lag_s = time_s[row] - now_s - row_ms.sum() / 1e3
        if lag_s > _LAG_S and last >= 0 and (fps[last + 1 : row] == 0).any():
            row_ms = np.append(lag_s * 1e3, row_ms)
        elif lag_s > _LAG_S:
            now_s += lag_s
        ends.append(now_s + row_ms.cumsum() / 1e3)
        lengths.append(row_ms if is_kept[row] else row_ms * np.nan)
        now_s, last = ends[-1][-1], row
        lags.append(now_s - time_s[row])
    is_still = (fps[last + 1 :] == 0) & is_kept[last + 1 :]
    if is_still.any() and (still_s := time_s[last + 1 :][is_still][-1] - time_s[last]) > _LAG_S:
        ends.append(np.array([now_s + still_s]))
        lengths.append(np.array([still_s * 1e3]))
        notes.append(frozen_at_end(still_s))
    return np.concatenate(ends), np.concatenate(lengths), max(float(np.median(lags)), 0)


def _parsed(
    source: Source,
    time_s: Floats,
    found: Series,
    frames: Any,
    details: Mapping[str, str],
    notes: list[Note],
) -> Parsed:
    app = details.get("apppackagename") or None
    streams = []
    if frames is not None:
        # The first row's frames came before the recording did.
        logged = (
            np.nansum(found["fps"][1:] * np.minimum(np.diff(time_s), 1)) if "fps" in found else 0
        )
        if frames[1].size < _WHOLE * logged:
            said = f"it lists {frames[1].size:,} of about {logged:,.0f} frames, so only whole"
            notes.append(warning("frames-lost", f"{said} seconds are read"))
        else:
            streams.append(samples.Stream(app, APP, "frame_ms", *frames))
            found = {name: each for name, each in found.items() if name not in _OF_APP}
    for name, column in found.items() if time_s.size else ():
        owner = (app, APP) if name in _OF_APP else (None, SYSTEM)
        streams.append(samples.Stream(*owner, name, time_s, column))
    table = samples.from_streams(streams)
    if table.is_empty():
        raise source.error(
            "PerfDog logged no frame rate, load or counter in it. Tick FPS, and record again"
        )
    names = [details[each] for each in _HARDWARE if details.get(each)]
    device = next(filter(lambda name: builtin_catalogue().find(name), names), None)
    return Parsed("samples", NAME, table, tuple(notes), device or next(iter(names), None))


FORMATS = (Format(NAME, _is_report, _read_report), table_format(NAME, _is_header, _read_export))
