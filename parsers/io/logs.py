"""What the line-by-line logs share: reading them in columns, and their wall clock."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from framecast.models.runs import Floats
from framecast.parsers.io.columns import overlapped
from framecast.parsers.io.source import Source

DAY_S = 86_400
# Each month's first day in a leap year, counted from 0.
_MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])
_LEAP_DAY, _LEAP_YEAR_DAYS = 59, 366


def read_log(source: Source, reduce: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """What `reduce` keeps of the lines, which it gets a block at a time, as `Block.lines`."""
    return pl.concat(overlapped(lambda block: reduce(block.lines()), source.blocks("replace")))


def number(text: pl.Expr) -> pl.Expr:
    """A wrapper script may have put its locale's decimal comma."""
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def year_day(month: Floats, day: Floats) -> Floats:
    """Days since the first of January of a leap year; NaN where there is no date."""
    days: Floats = _MONTH_STARTS[np.nan_to_num(month, nan=1).astype(int) - 1] + day - 1
    return days


@dataclass
class Clock:
    """Seconds from the first stamp, for stamps that have no year and perhaps no date.

    It goes the shorter way round from each stamp to the next, so 12-31 is followed by 01-01.
    """

    # The last stamp's time of day and day of the year, and what it was read as.
    _last: list[float] = field(default_factory=list)

    def read(self, day_s: Floats, days: Floats | None = None) -> Floats:
        if not day_s.size:
            return day_s
        days = np.full(day_s.size, np.nan) if days is None else days
        last_s, last_day, elapsed_s = self._last or (day_s[0], days[0], 0.0)
        day_s, days = np.append(last_s, day_s), np.append(last_day, days)
        year = _LEAP_YEAR_DAYS
        if _LEAP_DAY not in days:
            year -= 1
        steps = np.diff(days - ((days > _LEAP_DAY) & (year < _LEAP_YEAR_DAYS)))
        by_date = (steps + year // 2) % year - year // 2
        passed = np.where(np.isnan(steps), np.diff(day_s) < -DAY_S / 2, by_date).cumsum()
        seconds: Floats = (elapsed_s + passed * DAY_S + day_s[1:] - last_s).round(6)
        self._last = [day_s[-1], days[-1], seconds[-1]]
        return seconds
