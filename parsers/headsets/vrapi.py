"""The `FPS=72/72,...` lines that a headset's runtime writes to logcat once a second.

Meta's have the tag VrApi, and Pico's PxrMetric. A battery log may be in the same logcat, or alone.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from operator import itemgetter

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.schemas import APP
from framecast.parsers import format_data
from framecast.parsers.headsets import battery, logcat
from framecast.parsers.io.cells import cut_off, joined
from framecast.parsers.io.limits import LIMITS
from framecast.parsers.io.logs import read_log
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.text import Block, blocks_of, located
from framecast.parsers.samples import NO_ROWS, Stream, from_streams, keyed

NAME, PICO = "VrApi", "PxrMetric"
_FIELDS = format_data("logcat")
_N, _PACKAGE = _FIELDS["words"]["number"], _FIELDS["words"]["package"]
# Other programs log a frame rate too, so one of the runtime's own fields must follow it.
_STATISTICS = r"FPS=[0-9][0-9./]*,(?:[ -~]*?[, ])?(?:Prd|Stale|App|GPU%?|MTP|FrmGpu|LayerCnt)="
# While SpaceWarp is on, such a line follows each line of statistics.
_SPACEWARP = r"ASW=[0-9.]+, ?Type="
_RUNTIME = rf"(?i-u:{_PACKAGE}{_STATISTICS}|{_SPACEWARP})"
_MESSAGES = f"{_RUNTIME}|{battery.MESSAGE}"
_UNTOUCHED = re.compile(rb"(?:\xef\xbb\xbf)?(?:-+ beginning of \w+\r?\n)*[\d:. -]+ I VrApi   : ")
_SAVED = '"logcatMessages"'
_OF_PICO = re.compile(r"(?i), ?(?:FrmGpu|MTP|LayerCnt|Pkg)=")
# A stream looks this far back for a message's heading, and for its process's last lines.
_RECENT_LINES = 12
_LOST_STAMPS = warning(
    "lost-timestamps", "some FPS= lines have lost their timestamp, so they were dropped"
)


def is_reading(text: str) -> bool:
    return re.search(_STATISTICS, text, re.IGNORECASE) is not None


@cache
def _columns(runtime: str) -> list[pl.Expr]:
    text = pl.col("text")

    def found(pattern: str) -> pl.Expr:
        edge = r"\b" if pattern[0].isalpha() else ""
        return text.str.extract(f"(?i-u){edge}{pattern}").cast(pl.Float64, strict=False)

    # Rounding takes off the last-bit error that scaling adds: 0.57 is 57%.
    columns = [
        (found(pattern) if scale == 1 else (found(pattern) * scale).round(9)).alias(metric)
        for metric, (_, pattern, scale) in _FIELDS[runtime].items()
    ]
    if runtime == NAME:
        return [*columns, found(rf"^ASW={_N}").alias("spacewarp_fps")]
    # Pico logs only that SpaceWarp is on. Its compositor may write the line, and name the app.
    state = text.str.extract(r"(?i-u)\bAppSW=(on|off)").str.to_lowercase()
    shown_fps = found(_FIELDS[PICO]["fps_cap"][1]) * (state == "on")
    package = pl.coalesce(
        text.str.extract(r"(?i-u)\bPkg=([\w.:]+)"), pl.col("process").cast(pl.String)
    )
    return [*columns, shown_fps.alias("spacewarp_fps"), package.alias("process")]


def _fields(messages: pl.DataFrame, runtime: str, *unused: str) -> pl.DataFrame:
    return messages.lazy().with_columns(_columns(runtime)).drop(unused).collect(engine="in-memory")


def _statistics(messages: pl.DataFrame, notes: list[Note]) -> tuple[str, pl.DataFrame]:
    """The runtime's name, and a row for each line of statistics with a column for each metric."""
    runtime = PICO if any(map(_OF_PICO.search, messages["text"][:_RECENT_LINES])) else NAME
    rows = messages if runtime == NAME and "fps" in messages.columns else _fields(messages, runtime)
    if runtime == NAME and rows["spacewarp_fps"].null_count() < len(rows):
        # A process's last line may come too late for its own, so it takes the one before.
        warped, line = pl.col("spacewarp_fps"), pl.col("line")
        beside = pl.when(line == line.last()).then(warped.shift(1)).otherwise(warped.shift(-1))
        rows = rows.with_columns(beside.over("process").fill_null(0).alias("spacewarp_fps"))
    if rows["fps"].has_nulls():
        rows = rows.drop_nulls("fps")
    if len(rows) > 1 and not rows["is_whole"][-1]:
        before, last = rows["text"].tail(2).str.count_matches("=")
        if last < before:
            notes.append(cut_off(rows["line"][-1]))
            rows = rows.head(-1)
    return runtime, rows


def _streams(runtime: str, rows: pl.DataFrame) -> Iterator[Stream]:
    """Those of each process, in the order in which they first log."""
    scopes = {name: field[0] for name, field in _FIELDS[runtime].items() if name in rows.columns}
    scopes["spacewarp_fps"] = APP
    columns = np.array([rows[name].to_numpy() for name in ("time_s", *scopes)])
    codes = rows["process"].cast(pl.Categorical).to_physical().to_numpy()
    codes = np.nan_to_num(codes, nan=-1)
    order = codes.argsort(kind="stable")
    each = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if order.size else []
    for own in sorted(each, key=itemgetter(0)):
        process, (time_s, *values) = rows["process"][int(own[0])], columns.take(own, axis=1)
        for (metric, scope), value in zip(scopes.items(), values, strict=True):
            yield Stream(process, scope, metric, time_s, value)


def stream(blocks: Iterable[Block]) -> Iterator[list[Parsed]]:
    """The lines of statistics in each block, as soon as it has come."""
    timer, recent = logcat.Timer(), pl.DataFrame()
    for block in blocks:
        lines = pl.concat([recent, logcat.lines_with(block.lines(), _RUNTIME)], how="diagonal")
        recent = lines.tail(_RECENT_LINES)
        notes: list[Note] = []
        runtime, rows = _statistics(timer.timed(logcat.messages(lines)), notes)
        new = rows.filter(pl.col("line") >= block.first_line).iter_slices(1)
        found = [
            Parsed("samples", runtime, NO_ROWS, streams=keyed(_streams(runtime, row)))
            for row in new
        ]
        yield [*found, Parsed("samples", runtime, NO_ROWS, tuple(notes))]


def _read(source: Source) -> Parsed:
    if _SAVED in source.head_text and source.head_text.lstrip().startswith("{"):
        return _read_saved(source)
    lines = read_log(source, lambda lines: logcat.lines_with(lines, _MESSAGES))
    return _parsed(source.name, logcat.messages(lines), source.whole)


def _read_saved(source: Source) -> Parsed:
    """Android Studio saves a log as JSON. Its messages are read as `-v epoch` prints them."""
    saved, lines = source.json, list[str]()
    try:
        for message in saved["logcatMessages"]:
            at, pid = message["header"]["timestamp"], float(message["header"]["pid"])
            stamp = f"{float(at['seconds']) + float(at.get('nanos', 0)) / 1e9:.6f}"
            lines += (f"{stamp} {pid:.0f} 0 I Tag: {x}\n" for x in message["message"].splitlines())
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise source.error("a message lacks its time, process or text. Save it again") from None
    data = "".join(["\n", *lines]).encode(errors="replace")
    parsed = _read(Source(source.name, source.limits, data=data, whole=source.whole))
    model = re.search("'model': '([^']+)", str(saved.get("metadata")))
    return replace(parsed, device=model[1] if model else None)


def is_untouched(data: bytes) -> bool:
    """Whether it is Meta's log, in logcat's default layout."""
    return _UNTOUCHED.match(data) is not None and data.endswith(b"\n")


def read_together(files: Mapping[str, bytes]) -> list[Parsed]:
    blocks = [each for name, data in files.items() for each in blocks_of(name, [data], LIMITS)]
    lines = logcat.lines_with(joined(blocks).lines(), _MESSAGES)
    messages = _fields(logcat.messages(lines), NAME, "memory_hz", "cpu_utilization")
    firsts = np.cumsum([1, *(block.line_ends for block in blocks)])
    edges = pairwise(messages["line"].search_sorted(firsts))
    return [
        _parsed(name, messages[first:end], False)
        for name, (first, end) in zip(files, edges, strict=True)
    ]


def _parsed(name: str, messages: pl.DataFrame, as_table: bool) -> Parsed:
    notes: list[Note] = []
    timer = logcat.Timer()
    messages = timer.timed(messages)
    is_timed = np.isfinite(time_s := messages["time_s"].to_numpy())
    if (started_s := timer.started_s) is not None:
        if not is_timed.all():
            notes.append(_LOST_STAMPS)
            messages, time_s = messages.filter(is_timed), time_s[is_timed]
        # logcat's buffers interleave, so the first line need not be the earliest.
        names_first = time_s.size > 1 and messages["text"][0].lower().startswith("rawfields")
        if first_s := float(time_s[int(names_first) :].min()):
            messages = messages.with_columns(time_s=(time_s - first_s).round(6))
        started_s += first_s

    is_statistics = "fps" in messages.columns and not messages["fps"].has_nulls()
    of_battery = (
        pl.Series([False])
        if is_statistics
        else messages["text"].str.contains(f"^{battery.MESSAGE}")
    )
    streams: list[Stream] = []
    if of_battery.any():
        streams += battery.streams(messages.filter(of_battery), notes)
        messages = messages.filter(~of_battery)
    runtime, rows = _statistics(messages, notes)
    streams[:0] = _streams(runtime, rows)
    if not streams:
        advice = "Record `adb logcat -s VrApi` (on a Pico, PxrMetric) while the app runs"
        problem = notes[-1].text if of_battery.any() else f"the log has no FPS= lines. {advice}"
        raise located(name, problem)
    format_ = runtime if len(rows) else battery.NAME
    table, own = (from_streams(streams), None) if as_table else (NO_ROWS, keyed(streams))
    return Parsed("samples", format_, table, tuple(notes), started_s=started_s, streams=own)


def _recognises(source: Source) -> bool:
    # An unfiltered logcat may run on for a long time before the first of these lines.
    signs = ("--------- beginning of ", " VrApi  ", battery.TAG, _SAVED)
    text = source.head_text
    return any(sign in text for sign in signs) or is_reading(text) or "rawFields => " in text


FORMATS = (Format(NAME, _recognises, _read),)
