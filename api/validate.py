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
from framecast.models.notes import log_warnings
from framecast.models.predict.scoring import ROLE, gated_error_pct, scored, summarise
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True)
class ErrorGate:
    """`quantity` is None for GPU time, else FPS."""

    quantity: str | None
    error_pct: float
    max_pct: float

    @property
    def failed(self) -> bool:
        return self.error_pct > self.max_pct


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
        if rows.is_empty():
            log_warnings(found.notes)  # they say why nothing was scored
        gated = ErrorGate(gate, gated_error_pct(rows, gate), max_error)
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
