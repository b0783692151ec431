"""Turns a block of a table's cells into a column for each id, in the catalogue's units."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np
import polars as pl

from framecast.models.metrics import metrics
from framecast.parsers.io import times
from framecast.parsers.io.delimited import Table
from framecast.parsers.io.logs import DAY_S
from framecast.parsers.io.numbers import MISSING, settled_readings
from framecast.parsers.samples import TIMES, holds_numbers
from framecast.parsers.tables.records import NUMBER, PROCESS, SCENE, TIME, Plan

# Further columns: the position of each frame's busiest thread, and the seconds in a unit of TIME.
THREAD, UNIT_S = "(thread)", "(unit)"
# A frame of over a day is a slip of the pen, or a time of day.
_DAY_MS = 1000 * DAY_S


@np.errstate(all="ignore")
def columns_of(plan: Plan, part: Table) -> pl.DataFrame:
    ids = {at: id_ for id_, each in plan.metrics.items() for at in each.units}
    stamp, number = plan.place(TIME), plan.place(NUMBER)
    if plan.record.ragged and not plan.has_frames and pl.String in part.cells.dtypes:
        part = part.filter(~_remarks(part, [stamp, *ids], number))
    others = {at: name for name, at in plan.others.items() if holds_numbers(part.text(at))}
    cells = {at: settled_readings(id_, part.text(at)) for at, id_ in (others | ids).items()}
    # A column `frame` may hold names.
    if number is not None and not part.text(number).head(1).str.contains(r"\p{L}").any():
        cells[number] = part.text(number).str.replace_all(r"[.,](\d{3})\b", "$1")
        others[number] = NUMBER
    numbers, stamps, is_of_day = times.with_stamps(part, [*cells.values()], stamp)
    values = {at: each.to_numpy() for at, each in zip(cells, numbers, strict=True)}
    found = {name: values[at] for at, name in others.items()}
    for id_, (units, product) in plan.metrics.items():
        factors = {at: _factor(id_, unit) for at, unit in units.items()}
        each = np.array([values[at] * by.numerator / by.denominator for at, by in factors.items()])
        if id_ == "frame_ms" and plan.has_frames and not plan.record.glitches:
            problem = f"{plan.name(id_)} is negative, or over a day. Correct or delete the row"
            part.refuse(pl.Series((each[0] < 0) | (each[0] > _DAY_MS)), problem)
        if id_ in TIMES:  # Unity has logged 1.8e13 after a screenshot
            each[each > _DAY_MS] = np.nan
        found[id_] = abs(product * each.prod(axis=0)) if product else np.fmax.reduce(each)
        if id_ == "cpu_ms" and len(units) > 1:
            found[THREAD] = np.take(list(units), np.nan_to_num(each).argmax(axis=0))
    rows = pl.DataFrame(found | ({} if stamps is None else {TIME: stamps}), nan_to_null=True)
    for id_ in plan.readings.keys() & {SCENE, PROCESS}:
        names = pl.concat_str(map(part.identifier, plan.readings[id_].units), separator=" ")
        rows = rows.with_columns(names.cast(pl.Categorical).alias(id_))
    if stamps is None:
        return rows
    unit, *_ = [1] if is_of_day else plan.readings[TIME].units.values()
    rows = rows.with_columns(pl.lit(float(unit or 0)).alias(UNIT_S))
    if stamps.has_nulls() and not plan.has_frames:  # only a row with no reading may lack one
        is_data = rows.select(pl.any_horizontal(False, pl.col(found).is_not_null())).to_series()
        part.refuse(is_data & stamps.is_null(), f"{stamps.name} has no value. Fill it in")
        return rows.drop_nulls(TIME)
    return rows


def _remarks(part: Table, places: Iterable[int | None], number: int | None) -> pl.Series:
    """Rows with a word for their number, and those that stop short with words and one figure."""
    cells = pl.DataFrame({str(at): part.text(at) for at in places if at is not None})
    text = pl.col(pl.String).str.to_lowercase()
    words = pl.sum_horizontal(0, ~text.str.contains(r"^[-+.,:\de]+$") & ~text.is_in(MISSING))
    filled = pl.sum_horizontal(pl.all().is_not_null())
    found = cells.select((words > 0) & (filled < cells.width) & (filled - words <= 1)).to_series()
    if number is not None:
        found |= part.text(number).str.contains(r"^\p{L}").fill_null(False)
    return found


def _factor(id_: str, unit: Fraction | None) -> Fraction:
    """From the unit that a column names to the catalogue's."""
    own = times.unit_size(metrics()[id_].unit)
    return unit / own if unit and own else Fraction(1)
