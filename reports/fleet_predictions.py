"""The parts of the report of `fleet` on its predictions and their errors."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.fleet import (
    errors_by,
    predicted_rates,
    worst_cases,
)
from framecast.models.predict.basis import SEPARATOR
from framecast.models.predict.targets import Targets
from framecast.parsers import fleet_output as outputs
from framecast.reports import predict
from framecast.reports.charts import Mark, Ranges
from framecast.reports.formatting import percent
from framecast.reports.predict import by_target, target_charts, target_line
from framecast.reports.report import (
    BRIEF_ROWS,
    MOST_ROWS,
    Case,
    Chart,
    Columns,
    Details,
    Notes,
    Part,
    section,
)
from framecast.reports.validate import ERRORS, error_charts

_BREAKDOWNS = {
    "device": "device",
    "generation": "GPU generation",
    "workload": "workload",
    "quantity": "unit",
}


def error_parts(errors: pl.DataFrame, catalogue: Catalogue) -> Iterator[Part]:
    yield Details(partial(error_charts, errors))
    for key, name in _BREAKDOWNS.items():
        table = errors_by(errors, catalogue, key)
        if table[key].is_not_null().any():
            of = "Error" if key == "quantity" else "Error of time"
            columns = {name[0].upper() + name[1:]: key, **ERRORS, "gflops": "gflops_error_pct"}
            yield section(f"{of} by {name}", table, columns)
    names = ("workload", "device", "quantity", "line", "measured", "predicted")
    listed: Columns = {
        **{name.capitalize(): name for name in names},
        "Error": lambda row: percent(row["error_pct"], signed=True),
    }
    yield section("The worst cases", worst_cases(errors).head(BRIEF_ROWS), listed, left=3)


def prediction_parts(predictions: pl.DataFrame, targets: Targets) -> Iterator[Part]:
    table = predicted_rates(predictions)
    columns = {"Target": "device", "Count": "count", "Lowest FPS": "lowest", "Median FPS": "median"}
    if predictions["holds"].is_not_null().any():
        columns |= {"Hold": "yes", "Miss": "no", "Undecided": "undecided"}
    marks = [
        Mark(row["device"] or "the same device", row["median"], ring=row["lowest"])
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    yield Chart(
        "Predicted FPS on each target",
        Ranges(marks, "FPS", target_line(targets.target_fps)),
        section(f"Predictions, with ranges in {outputs.PREDICTIONS_FILE}", table, columns),
        "A dot is the median over the captures, and a ring the lowest.",
    )
    yield Details(partial(_each_prediction, predictions, targets))


def _each_prediction(predictions: pl.DataFrame, targets: Targets) -> Iterator[Part]:
    rows = by_target(predictions)
    # Each capture of a folder has its own predictions, which are too many to draw one by one.
    if rows.select("workload", "scope", "device").is_duplicated().any():
        lines = list(rows["basis"].str.split(SEPARATOR).explode().unique(maintain_order=True))
    else:
        charts, lines = target_charts(rows, targets)
        yield from charts
    yield Notes(lines, "What the predictions rest on")


def prediction_cases(predictions: pl.DataFrame, targets: Targets) -> Iterator[Case]:
    yield from predict.cases(by_target(predictions), targets)
