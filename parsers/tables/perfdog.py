"""PerfDog: its web report's JSON, and the CSV and workbook that it exports. A row is a second."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.runs import Floats, Mask
from framecast.models.text import as_text
from framecast.parsers.android.surfaces import frozen_at_end
from framecast.parsers.io.delimited import find_header, frame_of, header_of, key
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.samples import Stream
from framecast.parsers.tables import find_plan, reader
from framecast.parsers.tables.reader import Log, in_streams, read_log, streams_of
from framecast.parsers.tables.records import RECORDS, TIME, Plan, plan_for

NAME = "PerfDog"
# Single frames give these themselves.
_OF_FRAMES = ("fps", "jank", "big_jank")
_FRAME_COLUMNS = (("frame_ms", "FrameTime"), ("frame_ms", "FrameTime[ms]"))
# A row's frames end within the second before its time. Beyond this, frames are missing.
_LAG_S = 2.0
# Frame times that make up less of the logged frames than this are an excerpt.
_WHOLE = 0.9


def read(source: Source, plan: Plan) -> Parsed:
    """The export. A workbook has a sheet for each label, one for all, and one of single frames."""
    notes: list[Note] = []
    sheets = {}
    if book := source.book:
        from framecast.parsers.io.workbook import worksheets

        sheets = {key(each.name.removeprefix(book.name)): each for each in worksheets(book, notes)}
    if "all" in sheets and (whole := find_plan(sheets["all"])):
        source, plan = sheets["all"], whole
    log = read_log(source, plan)
    log.notes += notes
    frames = _frame_sheet(sheets["frameinfo"], log) if "frameinfo" in sheets else []
    return reader.parsed(log, _with_frames(log, streams_of(log), frames))


def _frame_sheet(sheet: Source, log: Log) -> list[Stream]:
    if not (header := find_header(sheet, lambda h: any(h.has(n) for _, n in _FRAME_COLUMNS))):
        said = "its sheet of frames has no column FrameTime, so only whole seconds are read"
        log.notes.append(warning("frames-lost", said))
        return []
    own = read_log(sheet, plan_for(RECORDS["frame times"], header, _FRAME_COLUMNS))
    frames = [each for each in streams_of(own) if each.metric == "frame_ms"]
    log.notes += (each for each in own.notes if each.code == "frames-lost")
    return frames


def _with_frames(log: Log, streams: list[Stream], frames: list[Stream]) -> list[Stream]:
    if not frames:
        return streams
    # The first row's frames came before the recording did.
    rates = (each for each in streams if each.metric == "fps")
    logged = sum(np.nansum(x.value[1:] * np.minimum(np.diff(x.time_s), 1)) for x in rates)
    if frames[0].value.size < _WHOLE * logged:
        said = f"it lists {frames[0].value.size:,} of about {logged:,.0f} frames, so only whole"
        log.notes.append(warning("frames-lost", f"{said} seconds are read"))
        return streams
    return [*frames, *(each for each in streams if each.metric not in _OF_FRAMES)]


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
    source.frame = frame_of(source, list(map(_flat, rows)))
    plan = plan_for(RECORDS[NAME], header_of(source.frame.columns), source.columns)
    log = read_log(source, plan)
    if len(log.columns.get(TIME, ())) < len(rows):
        raise source.error("a row of DataList has no TimeStamp. Export it again")
    stamp_s, order = np.unique(log.columns[TIME] / 1e3, return_index=True)
    rows, time_s = [rows[index] for index in order], stamp_s - stamp_s[0]
    columns = {name: each[order] for name, each in log.columns.items()}
    log.details = {key(name): value for name, value in report.items() if isinstance(value, str)}
    is_kept = np.array([row.get("IsDelete") is not True for row in rows])
    lengths = [_frame_times(source, row) for row in rows]
    frames: list[Stream] = []
    if any((each > 0).any() for each in lengths):
        fps = columns.get("fps", time_s * np.nan)
        ends_s, frame_ms, shift_s = _laid_out(time_s, lengths, fps, is_kept, log.notes)
        frames, time_s = in_streams(log, ends_s, {"frame_ms": frame_ms}), time_s + shift_s
    kept = {name: each[is_kept] for name, each in columns.items()}
    streams = _with_frames(log, in_streams(log, time_s[is_kept], kept), frames)
    if streams and isinstance(labels := report.get("LabelList"), list):
        at_s = streams[0].time_s
        names = _labelled(source, labels, at_s + stamp_s[0] - time_s[0])
        streams += in_streams(log, at_s, reader.scene_column(log, names))
    return reader.parsed(log, streams)


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """The readings of a row, each as `Group.Name`."""
    groups = ((group, each) for group, each in row.items() if isinstance(each, dict))
    found = {f"{group}.{name}": value for group, each in groups for name, value in each.items()}
    readings = {name: each for name, each in found.items() if not isinstance(each, dict | list)}
    return readings | {"TimeStamp": row.get("TimeStamp")}


def _listed(row: Mapping[str, Any], group: str, name: str) -> list[Any]:
    found = row[group].get(name) if isinstance(row.get(group), dict) else None
    return found if isinstance(found, list) else [found] * bool(found)


def _frame_times(source: Source, row: Mapping[str, Any]) -> Floats:
    """Android's lengths in whole ms would make 62.5 FPS of 60. Their ends' steps do not."""
    frames = [each for each in _listed(row, "FrameTime", "FrameTime") if isinstance(each, dict)]
    if not frames:
        return _numbers(source, "FrameTimes", _listed(row, "FrameDetails", "FrameTimes"))
    ends, lengths = (_numbers(source, n, (x.get(n) for x in frames)) for n in ("time", "frameTime"))
    steps = np.diff(ends, prepend=np.nan)
    return np.where(abs(steps - lengths) <= 1, steps, lengths)


def _labelled(source: Source, labels: list[Any], time_s: Floats) -> pl.Series:
    """The label that each time falls in."""
    labels = [each for each in labels if isinstance(each, dict)]
    names = np.full(time_s.size, None)
    starts_ms, ends_ms = (
        _numbers(source, name, (each.get(name) for each in labels))
        for name in ("StartTime", "EndTime")
    )
    # Frames lie a little beside the rows' times, so a label first takes the time around it.
    for slack_s in (_LAG_S, 0):
        for label, start_s, end_s in zip(labels, starts_ms / 1e3, ends_ms / 1e3, strict=True):
            is_in = (time_s > start_s - slack_s) & ~(time_s > end_s + slack_s + 1e-6)
            names[is_in] = as_text(str(label.get("Text") or "")).strip() or None
    return pl.Series(names.tolist(), dtype=pl.String)


def _numbers(source: Source, name: str, values: Iterable[Any]) -> Floats:
    """Some of the report's numbers are text."""
    try:
        numbers = np.array([np.nan if each in (None, "") else float(each) for each in values])
    except (TypeError, ValueError, OverflowError):
        raise source.error(f"a value of {name} is not a number. Export it again") from None
    return np.where(abs(numbers) < 1e18, numbers, np.nan)


def _laid_out(
    time_s: Floats, lengths_ms: list[Floats], fps: Floats, is_kept: Mask, notes: list[Note]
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


FORMATS = (Format(NAME, _is_report, _read_report),)
