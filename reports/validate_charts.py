"""Predictions against their measurements, for `validate` and `fleet`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from framecast.models.predict.scoring import COMPARISON, RATES, TIME, measure, summarise
from framecast.models.predict.targets import GFLOPS_MODEL, MODELS, UNITS_MODEL
from framecast.reports.charts import BLUE, GREY, ORANGE, XY, Bars, Mark, Series
from framecast.reports.formatting import label, percent
from framecast.reports.report import Chart, Columns, Details, Paragraph, Part, Row, Table

MOST_POINTS = 400
# Of more points than that, these largest errors are all drawn. Ranges are drawn for this many.
_WORST_POINTS = 40
# Up to this many comparisons are all listed; beyond it, the worst few.
_ALL_ROWS, _WORST_ROWS = 40, 10
_HEIGHT_PT = 330
_COLOURS = {GFLOPS_MODEL: ORANGE, UNITS_MODEL: BLUE}
_OUTSIDE = pl.col("measured").is_between("low", "high").not_().fill_null(False)


def error_charts(rows: pl.DataFrame) -> Iterator[Part]:
    timed, rates = (rows.filter(measure() == kind) for kind in (TIME, RATES))
    for (quantity,), part in timed.partition_by("quantity", as_dict=True).items():
        caption = "On the dashed line, the prediction equals the measurement."
        drawn = part.filter(model=UNITS_MODEL).height
        if drawn <= _WORST_POINTS:
            caption += " Upright lines are the 90% ranges of units."
        if max(drawn, part.height - drawn) > MOST_POINTS:
            caption += (
                f" Drawn for each model: its {_WORST_POINTS} largest errors, and an even spread "
                f"of the rest up to {MOST_POINTS} points."
            )
        title = f"Predicted against measured: {label(quantity)}"
        yield Chart(title, partial(agreement, part), _comparisons(part, title), caption)
    if rates.height:
        yield Details(lambda: [_rates(summarise(rates, ["quantity"]))])
        yield _comparisons(rates, "Predicted against measured: unit rates")
    if pl.concat([timed, rates]).select(_OUTSIDE.any()).item():
        yield Paragraph("* The measurement lies outside the 90% range.")


def agreement(rows: pl.DataFrame) -> XY:
    """Both models' predictions of one quantity against its measurements."""
    name = label(rows["quantity"][0])
    rows = rows.filter(pl.col("predicted") > 0, pl.col("measured") > 0)
    series, figures = [], [rows["measured"].to_numpy(), rows["predicted"].to_numpy()]
    for model, colour in _COLOURS.items():
        own = _spread(rows.filter(model=model))
        x, y, *ends = (own[each].to_numpy() for each in ("measured", "predicted", "low", "high"))
        ends = ends if own.height <= _WORST_POINTS else []
        figures += ends
        if own.height:
            series.append(
                Series(model, x, y, "dots" if model == UNITS_MODEL else "crosses", colour, *ends)
            )
    drawn = np.concatenate(figures)
    drawn = drawn[np.isfinite(drawn) & (drawn > 0)]
    reach = (drawn.min() / 1.1, drawn.max() * 1.1) if drawn.size else (1.0, 10.0)
    equal = Series("", np.array(reach), np.array(reach), "dashed", GREY)
    axes = f"measured {name} (log scales)", f"predicted {name}"
    return XY([equal, *series], *axes, log=(reach, reach), height_pt=_HEIGHT_PT)


def side_by_side(rows: pl.DataFrame, keys: Sequence[str], error: str) -> pl.DataFrame:
    """The rows of `units`, each with the baseline's `error` beside it as `baseline_pct`."""
    baseline = rows.filter(model=GFLOPS_MODEL).select(*keys, baseline_pct=error)
    return rows.filter(model=UNITS_MODEL).join(
        baseline, on=keys, how="left", nulls_equal=True, maintain_order="left"
    )


def _spread(rows: pl.DataFrame) -> pl.DataFrame:
    if rows.height <= MOST_POINTS:
        return rows
    rest = np.linspace(_WORST_POINTS, rows.height - 1, MOST_POINTS - _WORST_POINTS).astype(int)
    return _worst_first(rows)[[*range(_WORST_POINTS), *rest.tolist()]]


def _worst_first(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(pl.col("error_pct").abs(), descending=True, nulls_last=True)


def _comparisons(rows: pl.DataFrame, title: str) -> Table:
    joined = side_by_side(rows, (*COMPARISON, "quantity"), "error_pct").with_columns(out=_OUTSIDE)
    names = [name for name in ("workload", "device", "quantity") if rows[name].n_unique() > 1]
    names = names or ["quantity"]
    most = _ALL_ROWS
    if joined.height > _ALL_ROWS:
        joined, most = _worst_first(joined), _WORST_ROWS
        title += ", the largest errors first"

    def error(row: Row) -> str:
        return f"{'*' * row['out']}{percent(row['error_pct'], signed=True)}"

    columns: Columns = {
        **{name.capitalize(): name for name in (*names, "line")},
        **{"From": "source_line", "Measured": "measured", "Predicted": "predicted"},
        "Error": error,
        GFLOPS_MODEL: lambda row: percent(row["baseline_pct"], signed=True),
    }
    return Table.of(joined, columns, _ALL_ROWS, left=len(names), title=title, brief=most)


def _rates(summary: pl.DataFrame) -> Chart:
    errors = {(r["quantity"], r["model"]): r["mean_error_pct"] for r in summary.to_dicts()}
    quantities = dict.fromkeys(quantity for quantity, _ in errors)
    marks = [
        Mark(f"{quantity}: {model}", errors[quantity, model], colour=_COLOURS[model])
        for quantity in quantities
        for model in MODELS
        if (quantity, model) in errors
    ]
    lines = [[name, *(percent(errors.get((name, each))) for each in MODELS)] for name in quantities]
    plot = Bars(marks, "mean error", percent=True)
    return Chart("Error of each unit's rate", plot, Table(["quantity", *MODELS], lines))
