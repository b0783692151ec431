"""Numbers as people and spreadsheets write them, in any locale, and whether their unit is right."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from framecast.models.runs import Floats
from framecast.models.units import MOST_BUSY, READING_SPANS, Span
from framecast.parsers.io.text import located

# What exports and people put where there is no reading, in lower case.
MISSING = ("", "-", "n/a", "na", "#n/a", "null", "none", "nan", "∞", "-∞", "inf", "-inf")
_SIGN, _EXPONENT = r"^[+-]?", r"(?:[eE][+-]?[0-9]+)?$"
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# A column's usual value is the median of this many of its rows, evenly spread.
_SAMPLE_ROWS = 100_000


def _written_with(decimal: str, group: str) -> str:
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+)"
    return rf"{_SIGN}{whole}(?:[{decimal}][0-9]*)?{_EXPONENT}"


class NumberError(ValueError):
    """The cell at `index` is no number, or could be either of two."""

    def __init__(self, index: int, problem: str):
        super().__init__(problem)
        self.index = index


def shown(cell: str) -> str:
    """A cell as a message quotes it."""
    return f"'{cell if len(cell) <= 40 else cell[:37] + '...'}'"


def to_numbers(cells: pl.Series, *, point_is_usual: bool) -> pl.Series:
    """Trimmed text cells as Float64; a missing or infinite reading is null.

    `1,234` and `1.234` are read as the other cells show that the file writes its decimals. Where
    none does, only `point_is_usual` (the file is separated by commas) can settle `1.234`.
    """
    plain = cells.cast(pl.Float64, strict=False)
    if point_is_usual and plain.null_count() == cells.null_count():
        return finite(plain)
    values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # The slow reading is for the cells in doubt, with one witness of each decimal mark.
    doubted = (values.is_null() | cells.str.contains(_either(".,"))).fill_null(False)
    doubted &= cells.is_not_null()
    if not doubted.any():
        return finite(values)
    marked = (cells.str.contains(mark, literal=True) & ~doubted for mark in ".,")
    rows = np.sort(pl.concat([doubted.arg_true(), *(m.arg_true().head(1) for m in marked)]))
    try:
        settled = _settled(cells.gather(rows), point_is_usual)
    except NumberError as error:
        raise NumberError(int(rows[error.index]), str(error)) from None
    return finite(values.scatter(rows, settled))


def _settled(cells: pl.Series, point_is_usual: bool) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    by_point, by_comma = _read(text, ".", ","), _read(text, ",", ".")
    bad = by_point.is_null() & by_comma.is_null() & ~text.str.to_lowercase().is_in(MISSING)
    if bad.any():
        index = bad.arg_true()[0]
        raise NumberError(index, f"{shown(cells[index])} is not a number. Correct or clear it")
    with_point = text.filter(by_point.is_not_null() & by_comma.is_null())
    with_comma = text.filter(by_comma.is_not_null() & by_point.is_null())
    # People mix decimal marks more often than they group thousands. So a mark groups only where
    # another cell shows it doing so, or where a spreadsheet quoted it.
    if len(with_comma) and not len(with_point):
        values = by_comma
        unsettled = "" if with_comma.str.contains(".", literal=True).any() else "."
    elif len(with_point) and not len(with_comma):
        values = by_point
        groups = point_is_usual or with_point.str.contains(",", literal=True).any()
        unsettled = "" if groups else ","
    else:
        values = by_point.fill_null(by_comma)
        unsettled = "," if point_is_usual and not len(with_comma) else ".,"
    if unsettled and (ambiguous := text.str.contains(_either(unsettled))).any():
        index = ambiguous.arg_true()[0]
        low, high = sorted((by_point[index], by_comma[index]), key=abs)
        raise NumberError(
            index,
            f"{shown(cells[index])} is ambiguous: its mark may be decimal or may group thousands, "
            f"and the file's other numbers do not settle it. Write {high:.0f} or {low:.4f}",
        )
    return values


def looks_grouped(cells: pl.Series) -> bool:
    """Whatever writes 400 with no decimals does not write ten as 10.000."""
    sample = cells.head(_SAMPLE_ROWS // 100)
    marked = sample.filter(sample.str.contains("[.,]"))
    is_padded = marked.str.contains(_either(".,")).all() and marked.str.ends_with("0").any()
    return is_padded and sample.str.contains("^[1-9][0-9]*$").any()


def _either(marks: str) -> str:
    """One mark before exactly three digits may be decimal, or may group thousands."""
    return rf"{_SIGN}[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}$"


def _read(text: pl.Series, decimal: str, group: str) -> pl.Series:
    digits = text.str.replace_many([group, " ", "'", "\u2019", decimal], ["", "", "", "", "."])
    fits = text.str.contains(_written_with(decimal, group)).fill_null(False)
    return digits.cast(pl.Float64, strict=False).set(~fits, None)


def finite(values: pl.Series) -> pl.Series:
    if math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite().fill_null(False), None)


def settled(cells: pl.Series, span: Span, factor: pl.Series | float = 1) -> pl.Series:
    """Respells each `16,667` or `1.200` of which, times `factor`, only one reading is in `span`."""
    small = _as_decimal(cells) * factor
    is_small, is_large = (x.is_between(span.least, span.most) for x in (small, small * 1000))
    return _respelled(cells, is_small & ~is_large, is_large & ~is_small)


def settled_readings(metric: str, cells: pl.Series) -> pl.Series:
    """`settled` for a metric's readings, of which only the usual one has to be in its span."""
    if (span := READING_SPANS.get(metric)) and cells.dtype == pl.String:
        small = _as_decimal(sample := cells.head(_SAMPLE_ROWS // 100)).drop_nulls()
        if 2 * len(small) > sample.count():
            usual = float(np.median(small))
            if span.least <= usual <= span.most < 1000 * usual:
                return _respelled(cells, _as_decimal(cells).is_not_null(), False)
    return cells


def _as_decimal(cells: pl.Series) -> pl.Series:
    """The cells that are in doubt, read with a decimal mark."""
    doubted = cells.set(~cells.str.contains(_either(".,")).fill_null(False), None)
    return doubted.str.replace(",", ".").cast(pl.Float64)


def _respelled(cells: pl.Series, is_decimal: pl.Series, is_grouped: pl.Series | bool) -> pl.Series:
    """A fourth decimal leaves no doubt, and shows how the cells beside it are written."""
    decimal = pl.when(is_decimal).then(cells + "0")
    spelled = decimal.when(is_grouped).then(cells.str.replace("[.,]", "")).otherwise(cells)
    return pl.select(spelled.alias(cells.name)).to_series()


@np.errstate(all="ignore")
def check_units(file: str, readings: Mapping[str, Floats]) -> None:
    """Refuses a metric whose usual reading is outside its span. `readings` are by metric id."""
    usual: dict[str, float] = {}
    for metric, span in READING_SPANS.items():
        values = readings.get(metric, np.empty(0))
        values = values[:: values.size // _SAMPLE_ROWS + 1]
        if not (values > 0).any():
            continue
        usual[metric] = value = float(np.median(values[values > 0]))
        if metric in ("gpu_time_ms", "cpu_ms"):
            frame_ms = usual.get("frame_ms") or 1000 / usual.get("fps", 1000 / span.most)
            span = replace(span, most=min(span.most, MOST_BUSY * frame_ms))
        if not span.least <= value <= span.most:
            meant = _UNIT_NAMES.get(span.likely_unit(value) or "", "another unit")
            own = _UNIT_NAMES.get(span.unit, span.unit)
            problem = f"{metric} is usually {value:g}, which looks like {meant}. Give it in {own}"
            raise located(file, problem)
