"""`validate`: the error report for a run sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from framecast.api.load import setting_of
from framecast.api.options import SheetFiles
from framecast.api.predict import load_sheet
from framecast.api.results import Result, public
from framecast.models.errors import InputError
from framecast.models.predict.scoring import ROLE, gated_rows, scored, summarise
from framecast.models.predict.training import IS_CHECK
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True)
class ErrorGate:
    """`quantity` is None for GPU time, else FPS. `unscored` are lines of the sheet."""

    quantity: str | None
    error_pct: float | None
    max_pct: float
    unscored: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Validation(Result):
    """`table` is `summary` where one was asked for, else `rows`."""

    sheet: str
    rows: pl.DataFrame
    summary: pl.DataFrame | None
    gate: ErrorGate | None


def run(
    sheet: Input,
    *,
    split: str = ROLE,
    summary: Sequence[str] | str | None = None,
    max_error: float | None = None,
    gate: str | None = None,
    **options: Unpack[SheetFiles],
) -> Validation:
    """Predicted against measured, for each checked run, quantity and model.

    With `summary`, the mean, median and worst error for each value of those columns instead.
    `summary="model"` gives the figures that `max_error` tests, which only sets an exit code.
    """
    gate = gate and gate.casefold()
    if gate and max_error is None:
        raise InputError("--gate needs a limit to test. Give --max-error")
    conditions, catalogue = setting_of(options)
    loaded = load_sheet(sheet, conditions, catalogue)
    found = scored(loaded.table, catalogue, split)
    rows = found.table
    gated = None
    if max_error is not None:
        chosen = gated_rows(rows, gate)
        checked, line = loaded.table.filter(IS_CHECK | (split != ROLE)), pl.col("line")
        is_scored = line.is_in(list(chosen["line"]))
        if gate in checked.columns:  # a run that did not measure it may be scored on another
            is_scored |= pl.col(gate).is_null() & line.is_in(list(rows["line"]))
        unscored = checked.filter(pl.col("incomplete") | ~is_scored)
        error_pct = chosen.select(pl.col("error_pct").abs().mean()).item()
        gated = ErrorGate(gate, error_pct, max_error, unscored["line"].to_list())
    by = summary.split(",") if isinstance(summary, str) else summary or ()
    summarised = None if summary is None else summarise(rows, [*filter(None, map(str.strip, by))])
    return Validation(
        table=rows if summarised is None else summarised,
        notes=[*loaded.notes, *found.notes],
        sheet=loaded.name,
        rows=rows,
        summary=summarised,
        gate=gated,
    )


validate = public("validate", run)
