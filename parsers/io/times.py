"""A table's column of time stamps: numbers in any unit, or times of day."""

import re
from fractions import Fraction
from functools import lru_cache

import numpy as np
import polars as pl

from framecast.models.notes import Note, assumption
from framecast.models.runs import Floats
from framecast.parsers.io.delimited import Header, Table, key
from framecast.parsers.io.logs import DAY_S

# The pattern of each unit's spellings, and its size in seconds, hertz, watts, amperes or volts.
_TIME_UNITS = {
    "seconds": ("s|secs?|seconds", Fraction(1)),
    "milliseconds": ("ms|msecs?|millis|milliseconds", Fraction(1, 10**3)),
    "microseconds": ("[u\u03bc]s|usecs?|micros|microseconds", Fraction(1, 10**6)),
    "nanoseconds": ("ns|nanos|nanoseconds", Fraction(1, 10**9)),
    "minutes": ("mins?|minutes", Fraction(60)),
}
_UNITS = dict(_TIME_UNITS.values()) | {
    prefix + unit: Fraction(10) ** power
    for unit, prefixes in (("hz", {"k": 3, "m": 6, "g": 9}), ("[wav]", {"m": -3, "u": -6}))
    for prefix, power in (prefixes | {"": 0}).items()
}
_TIME = r"(?:elapsed|sample|unix|epoch|wall|host|local|utc|game|real)?"
_TIME += r"(?:timestamp(?:raw)?|datetime|time|elapsed|epoch)(?:sincestart(?:up)?)?"
_SPELLED = "|".join(spellings for spellings, _ in _TIME_UNITS.values())
_NAME = re.compile(f"(?:{_TIME}|ts|t)({_SPELLED})?|({'|'.join(_TIME_UNITS)})")
# Seconds from 1970 to 2001 and to 2096. A count of any unit falls between them in that unit alone.
_EPOCH_S = (1e9, 4e9)
# A clock that counts from boot may be as large as one since 1970, but then its steps are longer.
_LONGEST_LOGGED_S = 100
# A spreadsheet stores a date as days since 1900.
_SPREADSHEET_DAY_2000 = 36_526
# A spreadsheet saves 13:05:09 as 13:05, and 13:05:09.5 as 05:09.5.
_DATE = r"\d[-/.]\w+[-/. ]\d"
_TIME_OF_DAY = r"(\d{1,2}):(\d{2}(?:[.,]\d+)?)(?::(\d{2}(?:[.,]\d+)?))?\s*(?i:([AP])M)?"


@lru_cache
def unit_size(word: str) -> Fraction | None:
    word = key(word.replace("/", "per"))
    return next((size for each, size in _UNITS.items() if re.fullmatch(each, word)), None)


def time_column(header: Header) -> tuple[int | None, Fraction | None]:
    """Its position, and the seconds in the unit that its name gives."""
    for index, name in enumerate(header.keys):
        if found := _NAME.fullmatch(name):
            return index, unit_size(found[1] or found[2] or "")
    return header.keys.index("date") if header.has("date") else None, None


def with_stamps(
    table: Table, columns: list[pl.Series], place: int | None
) -> tuple[list[pl.Series], pl.Series | None, bool]:
    """`columns` and the stamps at `place` as numbers, and whether those are times of day."""
    stamps = None if place is None else table.text(place)
    is_text = stamps is not None and stamps.dtype == pl.String
    if stamps is not None and is_text and stamps.str.contains(":", literal=True).any():
        day_s, problem = day_seconds(stamps), "is no time of day. Write it as 13:05:09"
        table.refuse(day_s.is_null() & stamps.is_not_null(), f"{stamps.name} {problem}")
        return table.numbers(columns), day_s, True
    if stamps is None or (is_text and stamps.head(1).str.contains(_DATE).any()):
        return table.numbers(columns), None, False
    *numbers, stamps = table.numbers([*columns, stamps])
    return numbers, stamps, False


def day_seconds(stamps: pl.Series, pattern: str = _TIME_OF_DAY) -> pl.Series:
    """The groups of `pattern` are the hour, the minute, the second, and A or P."""
    *digits, half = stamps.cast(pl.String).str.extract_groups(pattern).struct.unnest()
    hour, minute, second = (each.str.replace(",", ".").cast(pl.Float64) for each in digits)
    hour = (hour % 12 + (half.str.to_uppercase() == "P").cast(pl.Int8) * 12).fill_null(hour)
    day_s = hour * 3600 + minute * 60 + second.fill_null(0)
    has_hours = not digits[1].str.contains("[.,]").any()
    return (day_s if has_hours else day_s / 60).alias(stamps.name)


@np.errstate(all="ignore")
def in_seconds(
    name: str, ticks: Floats, unit_s: float, longest_step_s: float, notes: list[Note]
) -> Floats:
    """From the earliest stamp. Without a unit, steps are in the largest that keeps them short."""
    ticks_per_s = 1 / unit_s if unit_s else _likely_unit(name, ticks, longest_step_s, notes)
    time_s = (ticks - ticks.min()) / ticks_per_s
    if unit_s == 1 and np.diff(time_s).min(initial=0) < -DAY_S / 2 and ticks.max() < DAY_S:
        time_s = np.unwrap(time_s, period=DAY_S)  # past midnight
    # Days, as floats, hold a time to about a microsecond.
    rounded: Floats = (time_s - time_s.min()).round(3 if ticks_per_s == 1 / DAY_S else 9)
    return rounded


def usual_step(ticks: Floats) -> float:
    """From row to row, also where several rows share a stamp."""
    changes = np.flatnonzero(np.diff(ticks, prepend=np.nan))
    steps = abs(np.diff(ticks[changes])) / np.diff(changes)
    return float(np.median(steps)) if steps.size else 0


def _likely_unit(name: str, ticks: Floats, longest_step_s: float, notes: list[Note]) -> float:
    step, per_s = usual_step(ticks), {unit: float(1 / s) for unit, (_, s) in _TIME_UNITS.items()}
    since_1970 = (
        unit
        for unit, each in per_s.items()
        if _EPOCH_S[0] < ticks[0] / each < _EPOCH_S[1] and step / each < _LONGEST_LOGGED_S
    )
    short = (unit for unit, each in per_s.items() if step / each < longest_step_s)
    unit = next(since_1970, None) or next(short, "nanoseconds")
    if 0 < step < longest_step_s / DAY_S and ticks[0] > _SPREADSHEET_DAY_2000:
        unit = "days"
    said = f"{name} names no unit. Its steps of {step:g} are taken to be {unit}."
    notes.append(assumption("assumed-time-unit", said))
    return per_s.get(unit, 1 / DAY_S)
