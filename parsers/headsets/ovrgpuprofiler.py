"""Meta's ovrgpuprofiler: `name : number` lines, with a blank line after each sample."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.metrics import metric_id
from framecast.models.notes import Note, assumption, warning
from framecast.models.schemas import SYSTEM
from framecast.parsers.io.columns import looked_up
from framecast.parsers.io.logs import Clock, number, read_log
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.text import Block
from framecast.parsers.io.times import day_seconds
from framecast.parsers.samples import Stream, from_streams, metric_and_context

NAME = "ovrgpuprofiler"
# The tool prints one sample a second.
PERIOD_S = 1.0
UNSTAMPED = assumption(
    "no-timestamps", "The log has no timestamps, so its samples are taken to be one second apart."
)
# PowerShell's local time. The date's order depends on the locale, so only the time is read.
_STAMP = (
    r"(?i)^\s*(?:[0-9./-]{6,11}[\sT,]{1,2})?([0-9]{1,2})[:.]([0-9]{2})[:.]([0-9]{2})(?:[.,][0-9]+)?"
    r"\s?(?:([AP])\.?M\.?)? -(?: |$)"
)
_VALUE = r"(?i)^(?:[-+]?(?:[0-9]+(?:[.,][0-9]*)?(?:e[-+]?[0-9]+)?|nan|inf)|n/a)$"
_RECOGNITION_LINES = 200


def is_reading(text: str) -> bool:
    """Whether the line is of a metric in the catalogue, or is laid out as only this tool does."""
    name, _, value = re.sub(_STAMP, "", text).partition(":")
    is_padded = len(name) >= 40 and re.fullmatch(r" +-?\d+\.\d{3}\s*", value)
    return bool(re.match(_VALUE, value.strip()) and (metric_id(name.strip()) or is_padded))


def entries_of(lines: pl.DataFrame) -> pl.DataFrame:
    """Each line's `metric` and `value`. A blank line has no `metric`, and prose no `is_read`."""
    text, value = pl.col("text"), pl.col("value")
    rows = (
        lines.lazy()
        .with_columns(body=text.str.replace(_STAMP, ""))
        .select(
            "line",
            "is_whole",
            pl.col("body").str.splitn(":", 2).struct.rename_fields(["name", "value"]),
            stamp=text.str.strip_suffix(pl.col("body")),
        )
        .unnest("body")
        .with_columns(pl.col("name", "value").str.strip_chars())
        .with_columns(
            is_read=pl.when(value != "").then(value.str.contains(_VALUE)),
            has_decimals=value.str.contains("[.,]"),
            value=number(value),
        )
        .collect(engine="in-memory")
    )
    (metric,) = looked_up(rows["name"], lambda name: metric_and_context(name)[:1], 1)
    (stamp,) = looked_up(rows["stamp"], lambda stamp: [stamp], 1)
    return rows.drop("name").with_columns(metric=metric, stamp=stamp)


def _sample_starts(codes: NDArray[np.uint32], after_blank: NDArray[np.bool_]) -> list[int]:
    """A sample ends before a metric comes again: at the last blank line there, if it has one.

    So a stray blank line, which splits a sample into parts that share no metric, ends nothing.
    """
    rows, order = np.arange(codes.size), codes.argsort(kind="stable")
    before = np.full(codes.size, -1)
    again = codes[order[1:]] == codes[order[:-1]]
    before[order[1:][again]] = order[:-1][again]
    repeat = np.maximum.accumulate(before).searchsorted(rows)
    blank = np.append(np.maximum.accumulate(rows * after_blank), codes.size)[repeat]
    following = np.where(blank > rows, blank, repeat)
    starts = [0]
    while starts[-1] < codes.size:
        starts.append(int(following[starts[-1]]))
    return starts


@dataclass
class _Sampler:
    """Sorts a log's entries into samples, all at once or a few at a time."""

    notes: list[Note] = field(default_factory=list)
    _clock: Clock = field(default_factory=Clock)
    _last_s: float = -PERIOD_S
    _last_size: int = 0
    _has_warned: bool = False

    def read(self, entries: pl.DataFrame, *, is_last: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The whole samples' readings, with `time_s`; and the entries that must wait for more."""
        self._warn_of_words(entries)
        is_blank = entries["metric"].is_null()
        marked = entries.with_columns(blanks=is_blank.cum_sum())
        rows = marked.filter(entries["is_read"] & ~is_blank)
        blanks = rows["blanks"].to_numpy()
        starts = _sample_starts(
            rows["metric"].to_physical().to_numpy(), np.diff(blanks, prepend=0) > 0
        )
        sizes, waiting = np.diff(starts), entries.clear()
        if sizes.size and blanks[-1] == marked["blanks"][-1]:  # no blank line has ended the last
            line = rows["line"][starts[-2]]
            if not is_last:
                sizes, waiting = sizes[:-1], entries.filter(pl.col("line") >= line)
            elif sizes[-1] < [self._last_size, *sizes[-2:]][-2] or _is_cut_in_number(rows):
                sizes = sizes[:-1]
                problem = f"the sample from line {line} on is cut off, so it was dropped"
                self.notes.append(warning("cut-off", problem))
        day_s = day_seconds(rows["stamp"].gather(starts[: sizes.size]), _STAMP).to_numpy()
        stamped_s, is_stamped = np.zeros(sizes.size), np.isfinite(day_s)
        stamped_s[is_stamped] = self._clock.read(day_s[is_stamped])
        # Stamps are whole seconds, so two samples can share one.
        steps_s = np.arange(1, sizes.size + 1) * PERIOD_S
        time_s = steps_s + np.maximum.accumulate(np.maximum(stamped_s - steps_s, self._last_s))
        if sizes.size:
            self._last_s, self._last_size = time_s[-1], sizes[-1]
        readings = rows.head(int(sizes.sum())).select(
            "metric", "value", time_s=time_s.repeat(sizes)
        )
        return readings, waiting

    def _warn_of_words(self, entries: pl.DataFrame) -> None:
        unread = entries.filter(~pl.col("is_read"), "is_whole").drop_nulls("metric")
        for metric, line in unread.unique("metric", keep="first", maintain_order=True)[
            "metric", "line"
        ].rows():
            if metric_id(metric) and not self._has_warned:
                self._has_warned = True
                problem = f"line {line} has no number; all such lines were skipped"
                self.notes.append(warning("no-number", problem))


def _is_cut_in_number(rows: pl.DataFrame) -> bool:
    return not rows["is_whole"][-1] and rows["has_decimals"].tail(2).to_list() == [True, False]


def _samples(readings: pl.DataFrame) -> pl.DataFrame:
    return from_streams(
        Stream(None, SYSTEM, metric, own["time_s"].to_numpy(), own["value"].to_numpy())
        for (metric,), own in readings.partition_by("metric", as_dict=True).items()
    )


def stream(blocks: Iterable[Block]) -> Iterator[list[Parsed]]:
    """Each sample, as soon as its blank line has come."""
    sampler, waiting = _Sampler(), pl.DataFrame()

    def samples(readings: pl.DataFrame) -> Iterator[Parsed]:
        for sample in readings.partition_by("time_s"):
            yield Parsed("samples", NAME, _samples(sample))
        if sampler.notes:
            yield Parsed("samples", NAME, from_streams([]), tuple(sampler.notes))
            sampler.notes.clear()

    for block in blocks:
        entries = pl.concat([waiting, entries_of(block.lines())], how="diagonal")
        readings, waiting = sampler.read(entries, is_last=False)
        yield list(samples(readings))
    yield list(samples(sampler.read(waiting, is_last=True)[0]))


def _read(source: Source) -> Parsed:
    sampler, entries = _Sampler(), read_log(source, entries_of)
    table = _samples(sampler.read(entries, is_last=True)[0])
    if table.is_empty():
        raise source.error("the log holds no complete sample. Record for longer")
    unstamped = [UNSTAMPED] if entries["stamp"].null_count() == len(entries) else []
    return Parsed("samples", NAME, table, (*unstamped, *sampler.notes))


def _recognises(source: Source) -> bool:
    return any(map(is_reading, islice(source.top(), _RECOGNITION_LINES)))


FORMATS = (Format(NAME, _recognises, _read),)
