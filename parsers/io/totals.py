"""A spreadsheet's total row, known in any language by being the sum or mean of the rows above."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from framecast.models.runs import Floats
from framecast.parsers.io.numbers import MISSING

# Totals are looked for in this many last rows, and compared with the look of this many.
_FOOTER_ROWS, _SAMPLE_ROWS = 4, 24
# A row that looks like any other must sum up this many: 10, 20 and 30 are no accident in data.
_MANY_ROWS = 10
# A spreadsheet saves its cells rounded as shown, but adds them up unrounded.
_ROUNDING = 0.002
_FIGURE, _WORD = re.compile(r"[-+.,]?\d"), re.compile(r"[^#\d]*[^\W\d]")


@np.errstate(all="ignore")
def total_rows(
    cells: pl.DataFrame,
    earlier: Callable[[], Iterable[pl.DataFrame]] = tuple,
    is_label: Callable[[str], bool] = lambda word: False,
) -> list[int]:
    """The positions of the totals among the last rows. `earlier` gives the rows before `cells`.

    A total has one word at most. That is its label if it stands in a column of numbers, or beside
    a cell that only this row leaves empty, or if `is_label` says so.
    """
    found: list[int] = []
    for place in range(max(len(cells) - _FOOTER_ROWS, 2), len(cells)):
        places = [n for n in range(max(place - _SAMPLE_ROWS, 0), place + 1) if n not in found]
        sample = cells[places].cast(pl.String)
        listed = sample.to_dict(as_series=False)
        columns = [(name, above, cell) for name, (*above, cell) in listed.items()]
        words = [(above, cell) for _, above, cell in columns if _is_word(cell)]
        figures = [
            name
            for name, above, cell in columns
            if _FIGURE.match(cell or "") and set(above) != {cell}
        ]
        if len(words) > 1 or not figures:
            continue
        has_hole = any(cell is None and all(above) for _, above, cell in columns)
        is_labelled = any(
            has_hole or is_label(cell) or all(_FIGURE.match(each or "0") for each in above)
            for above, cell in words
            if cell not in above
        )
        # A long file is read again only for a row that could be a total.
        if is_labelled or all(_is_large(sample[name]) for name in figures):
            parts = [*earlier(), cells[: places[0]], sample]
            whole = (pl.concat(each[name].cast(pl.String) for each in parts) for name in figures)
            readings = list(map(_readings, whole))
            has_sum = any(_is_sum(x, is_labelled or has_hole) for both in readings for x in both)
            if has_sum or (is_labelled and all(any(map(_is_mean, both)) for both in readings)):
                found.append(place)
    return found


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in MISSING and bool(_WORD.match(cell))


def _readings(cells: pl.Series) -> list[Floats]:
    """A column's numbers, as they are with a decimal point and with a decimal comma."""
    bare = (cells.str.replace_all(rf"[{group}\s'%]", "").str.replace(",", ".") for group in ",.")
    read = (each.cast(pl.Float64, strict=False).to_numpy() for each in bare)
    return [each[np.isfinite(each)] for each in read if np.isfinite(each[-1])]


def _is_large(cells: pl.Series) -> bool:
    return any(each[-1] >= each[:-1].sum() / 2 for each in _readings(cells))


def _is_sum(values: Floats, stands_out: bool) -> bool:
    above = values[:-1][values[:-1] != 0]
    # After equal frames, a freeze may well be as long as all of them.
    is_no_accident = above.size > 1 if stands_out else above.size >= _MANY_ROWS and np.ptp(above)
    return bool(is_no_accident) and _shows(values[-1], above.sum())


def _is_mean(values: Floats) -> bool:
    return values.size > 2 and _shows(values[-1], values[:-1].mean())


def _shows(cell: float, exact: float) -> bool:
    return any(abs(cell - round(exact, n)) <= _ROUNDING * abs(exact) for n in range(4))
