"""Android's logcat in every `-v` layout and modifier, and as Android Studio shows it."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from framecast.parsers.io.columns import looked_up
from framecast.parsers.io.logs import DAY_S, Clock, number, year_day

_COLOUR = r"\x1b\[[0-9;]*m"
# `-v long` puts each message below a line of its own.
_HEADING = rf"^\s*(?:{_COLOUR})?\[ .* \]\s*$"
_LONGEST_COLOUR = len("\x1b[38;5;255m")
_DATED = (
    r"(?:(?P<month>0[1-9]|1[0-2])-(?P<day>[0-9]{2})[ \tTt]+)?"
    r"(?P<hour>[0-9]{2}):(?P<minute>[0-9]{2}):(?P<second>[0-9]{2}(?:[.,][0-9]+)?)"
)
# `-v epoch` and `-v monotonic` count seconds.
_COUNTED = rf"(?:{_COLOUR})?[\[ \t]*(?P<counted>[0-9]+\.[0-9]{{3,9}})[ \t]"
_PREFIX = rf"^(?:{_COUNTED}|.*?{_DATED})?(?P<rest>.*)"
_PARTS = ("counted", "month", "day", "hour", "minute", "second")
# A process id is known by what follows it, since `-v uid` puts another number in front.
_AFTER_PID = (
    r"\):",  # brief, time
    r": *[0-9a-fx]+(?:\) | [A-Za-z]/)",  # thread, long
    r"[ \t]+[0-9]+[ \t]+[^0-9 \t]",  # threadtime
    r"-[0-9]+[ \t/]",  # Android Studio
)
_PID = re.compile(rf"([0-9]+)(?:{'|'.join(_AFTER_PID)})")
# `-v process` puts the tag last.
_LAST_TAG = re.compile(rf"  \([^()]+\)\s*(?:{_COLOUR})?$")
_PID_BEFORE_MESSAGE = re.compile(r"([0-9]+)\) ")


def lines_with(lines: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """What `messages` needs: the lines that match `pattern`, where it `start`s, and headings."""
    text = pl.col("text")
    found = lines.lazy().with_columns(start=text.str.find(pattern))
    kept = found.filter(pl.col("start").is_not_null() | text.str.contains(_HEADING))
    return kept.collect(engine="in-memory")


def messages(lines: pl.DataFrame) -> pl.DataFrame:
    """`line`, `is_whole`, `process`, the parts of the stamp, and `text` from `start` on."""
    start, text = pl.col("start"), pl.col("text")
    prefix = text.str.head(start)
    if lines["start"].has_nulls():
        has_heading = start.shift(1, fill_value=0).is_null() & (start <= _LONGEST_COLOUR)
        prefix = pl.when(has_heading).then(text.shift(1)).otherwise(prefix)
    found = lines.lazy().select(
        "line",
        "is_whole",
        text=text.str.slice(start),
        prefix=prefix.str.extract_groups(_PREFIX),
    )
    stamp = pl.col(_PARTS[:-1]).cast(pl.Float64), number(pl.col("second"))
    rows = found.drop_nulls("text").unnest("prefix").with_columns(stamp).collect(engine="in-memory")
    is_tag_last = len(rows) and _LAST_TAG.search(rows["text"][0]) and "(" in rows["rest"][0]
    pid = _PID_BEFORE_MESSAGE if is_tag_last else _PID
    (process,) = looked_up(
        rows.drop_in_place("rest"), lambda rest: pid.findall(f"{rest} ")[:1] or [None], 1
    )
    return rows.hstack([process.alias("process")])


@dataclass
class Timer:
    """Turns the stamps of one log's messages into seconds from the first."""

    # The first stamp: seconds since the year began, or as `-v epoch` or `-v monotonic` counts them.
    started_s: float | None = None
    _clock: Clock = field(default_factory=Clock)

    def timed(self, found: pl.DataFrame) -> pl.DataFrame:
        """`messages` with `time_s` in place of the stamp. It is NaN where there is none."""
        counted, month, day, hour, minute, second = (found[part].to_numpy() for part in _PARTS)
        days, day_s = year_day(month, day), hour * 3600 + minute * 60 + second
        wall_s = np.where(np.isfinite(counted), counted, np.nan_to_num(days) * DAY_S + day_s)
        if self.started_s is None and np.isfinite(wall_s).any():
            self.started_s = float(wall_s[np.isfinite(wall_s)][0])
        time_s = (counted - (self.started_s or 0)).round(6)
        dated = np.isfinite(day_s)
        time_s[dated] = self._clock.read(day_s[dated], days[dated])
        kept = [column for column in found if column.name not in _PARTS]
        return pl.DataFrame([*kept, pl.Series("time_s", time_s)])
