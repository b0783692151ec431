"""The parts of the report of `fleet` on its predictions and their errors."""

from collections.abc import Iterator

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.fleet import errors_by, predicted_rates, worst_cases
from framecast.models.predict.targets import Targets
from framecast.reports import predict, validate
from framecast.reports.charts import Marks
from framecast.reports.columns import BRIEF_ROWS, section, titled
from framecast.reports.formatting import capitalized, signed
from framecast.reports.report import Details, Notes, Part

_NAMES = {"generation": "GPU generation", "quantity": "unit"}


def error_parts(errors: pl.DataFrame, catalogue: Catalogue) -> Iterator[Part]:
    yield Details(validate.error_parts(errors))
    for key in ("device", "generation", "workload", "quantity"):
        table, name = errors_by(errors, catalogue, key), _NAMES.get(key, key)
        if table[key].count():
            of = "Error" if key == "quantity" else "Error of time"
            columns = {capitalized(name): key, **validate.ERRORS, "gflops": "gflops_error_pct"}
            yield section(f"{of} by {name}", table, columns)
    named = titled("workload", "device", "quantity", "line", "measured", "predicted")
    worst = worst_cases(errors).head(BRIEF_ROWS)
    yield section("The worst cases", worst, {**named, "Error": (signed, "error_pct")})


def prediction_parts(predictions: pl.DataFrame, targets: Targets) -> Iterator[Part]:
    columns = {"Target": "device", "Count": "count", "Lowest FPS": "lowest", "Median FPS": "median"}
    if predictions["holds"].count():
        columns |= {"Hold": "yes", "Miss": "no", "Undecided": "undecided"}
    name = pl.col("device").fill_null("the same device")
    level = predict.target_line(targets.target_fps)
    caption = "A dot is the median over the captures, and a ring the lowest."
    chart = Marks("FPS", name, "median", ring="lowest", level=level, caption=caption)
    title = "Predictions, with ranges in predictions.parquet"
    yield section(title, predicted_rates(predictions), columns, chart)
    yield Details(_each_prediction(predictions, targets))


def _each_prediction(predictions: pl.DataFrame, targets: Targets) -> Iterator[Part]:
    rows = predict.by_target(predictions)
    # Each capture of a folder has its own predictions, which are too many to draw one by one.
    if not rows.select("workload", "scope", "device").is_duplicated().any():
        yield from predict.target_tables(rows, targets)[0]
    yield Notes(predict.assumptions(rows["basis"]), "What the predictions rest on")
