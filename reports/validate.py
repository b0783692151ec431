"""The report of `validate`, and predictions against their measurements for `fleet`."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter

import numpy as np
import polars as pl

from framecast.api.validate import Validation
from framecast.models.compare.outcomes import FAIL, MISSING, PASS
from framecast.models.predict.scoring import COMPARISON, RATES, TIME, measure, summarise
from framecast.models.predict.targets import GFLOPS_MODEL, MODELS, UNITS_MODEL
from framecast.models.text import listed
from framecast.reports import formatting
from framecast.reports.charts import BLUE, GREY, ORANGE, XY, Bars, Mark, Series
from framecast.reports.formatting import label, percent
from framecast.reports.predict import assumptions
from framecast.reports.report import (
    MOST_ROWS,
    Case,
    Chart,
    Columns,
    Details,
    Headline,
    Paragraph,
    Part,
    Report,
    Row,
    Table,
    noted,
)

_GRID_COLUMNS, _MOST_COLUMNS = 4, 24
_MEASURES = {TIME: "time", RATES: "unit rates"}
ERRORS = {
    "Count": "count",
    **{name.capitalize(): f"{name}_error_pct" for name in ("mean", "median", "worst")},
    "In range": "coverage_pct",
}
_PUBLISHED = "Yun et al. (2018) report 3.32% for unit rates, on three applications and four phones."
_NOTHING = "Nothing was scored. It takes a known and a checked run that no cap held."
MOST_POINTS = 400
# Of more points than that, these largest errors are all drawn. Ranges are drawn for this many.
_WORST_POINTS = 40
# Up to this many are all listed, as each unit of three applications on four phones is.
_ALL_ROWS, _WORST_ROWS = 120, 10
_HEIGHT_PT = 330
_COLOURS = {GFLOPS_MODEL: ORANGE, UNITS_MODEL: BLUE}
_WORST_FIRST = -pl.col("error_pct").abs()
_OUTSIDE = pl.col("measured").is_between("low", "high").not_().fill_null(False)


def build(result: Validation) -> Report:
    rows, summary = result.rows, result.summary
    cases = gate_cases(result) or None
    if rows.is_empty():
        return Report("validate", [Headline(_NOTHING), *noted(result.notes)], result.sheet, cases)
    overall = summarise(rows)
    parts: list[Part] = [Headline(_headline(overall)), _overall(overall)]
    if summary is None:
        parts += error_charts(rows)
        if min(rows[name].n_unique() for name in ("workload", "device")) > 1:
            parts += _by_workload_and_device(rows)
    else:
        parts += [*_summary(rows, summary), Details(lambda: error_charts(rows))]
    basis = assumptions(rows.filter(model=UNITS_MODEL)["basis"])
    return Report("validate", [*parts, *noted(result.notes, *basis)], result.sheet, cases)


def gate_cases(result: Validation) -> list[Case]:
    if not (gate := result.gate):
        return []
    of, cases = f"the mean error of {gate.quantity or 'time'}", []
    if gate.error_pct is not None:
        verdict, side = (FAIL, "above") if gate.error_pct > gate.max_pct else (PASS, "within")
        said = f"{of} is {gate.error_pct:.2f}%, {side} {gate.max_pct:g}%"
        cases.append(Case(result.sheet, f"{of} <= {gate.max_pct:g}%", verdict, said))
    if gate.unscored or not cases:
        lines = listed([f"line {line}" for line in gate.unscored]) or "a run to check"
        cases.append(Case(result.sheet, "every run is scored", MISSING, f"{of} lacks {lines}"))
    return cases


def _headline(overall: pl.DataFrame) -> str:
    said = []
    for kind, name in _MEASURES.items():
        found = {row["model"]: row for row in overall.filter(measure=kind).iter_rows(named=True)}
        if own := found.get(UNITS_MODEL):
            other = found.get(GFLOPS_MODEL)
            against = f" (gflops: {percent(other['mean_error_pct'])})" if other else ""
            worst = f", and {percent(own['worst_error_pct'])} at worst" if own["count"] > 1 else ""
            said.append(f"Mean error of {name}: {percent(own['mean_error_pct'])}{against}{worst}.")
    said += [_PUBLISHED] * (RATES in overall["measure"])
    return " ".join(said) or "The units model predicted no time and no unit rate."


def _overall(overall: pl.DataFrame) -> Table:
    columns: Columns = {
        "Error of": lambda row: _MEASURES[row["measure"]],
        "Model": "model",
        **ERRORS,
        "Half-width": "half_width_pct",
    }
    order = pl.col("measure") != TIME, pl.col("model") != UNITS_MODEL
    return Table.of(overall.sort(order), columns, left=2)


def _summary(rows: pl.DataFrame, summary: pl.DataFrame) -> Iterator[Part]:
    keys = summary.columns[: summary.columns.index("count")]
    keys = [key for key in keys if key not in ("measure", "model")]
    if set(keys) == {"workload", "device"}:
        yield from _by_workload_and_device(rows)
    elif keys:
        joined = side_by_side(summary, [*keys, "measure"], "mean_error_pct")
        keys += ["measure"] * ("quantity" not in keys)
        columns: Columns = {key: itemgetter(key) for key in keys}
        yield Table.of(joined, {**columns, **ERRORS, "gflops": "baseline_pct"}, left=len(keys))


def _by_workload_and_device(rows: pl.DataFrame) -> Iterator[Part]:
    summary = summarise(rows, ["workload", "device"])
    few = summary["device"].n_unique() <= _GRID_COLUMNS
    across, down = ("device", "workload") if few else ("workload", "device")
    for (kind,), part in summary.partition_by("measure", as_dict=True).items():
        error = {
            (row[down], row[across], row["model"]): row["mean_error_pct"]
            for row in part.iter_rows(named=True)
        }
        names, columns = (part[key].unique(maintain_order=True).to_list() for key in (down, across))
        for start in range(0, min(len(columns), _MOST_COLUMNS), _GRID_COLUMNS):
            some = columns[start : start + _GRID_COLUMNS]
            lines = [
                [name, *(_pair(*(error.get((name, each, m)) for m in MODELS)) for each in some)]
                for name in names[:MOST_ROWS]
            ]
            title = "" if start else f"Mean error of {_MEASURES[kind]} in %, as units (gflops)"
            yield Table([down.capitalize(), *some], lines, title=title, count=len(names))
        if (more := len(columns) - _MOST_COLUMNS) > 0:
            yield Paragraph(f"Left out: {more:,} more {across}s. -o FILE.csv has them all.")


def _pair(own: float | None, baseline: float | None) -> str:
    first = formatting.MISSING if own is None else f"{own:.1f}"
    return first if baseline is None else f"{first} ({baseline:.1f})"


def error_charts(rows: pl.DataFrame) -> Iterator[Part]:
    timed, rates = (rows.filter(measure() == kind) for kind in (TIME, RATES))
    for (quantity,), part in timed.partition_by("quantity", as_dict=True).items():
        caption = "On the dashed line, the prediction equals the measurement. Bars are 90% ranges."
        if part.filter(model=UNITS_MODEL).height > MOST_POINTS:
            caption += (
                f" Drawn are the {_WORST_POINTS} largest errors, and an even spread of the rest."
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
    return rows.sort(_WORST_FIRST)[[*range(_WORST_POINTS), *rest.tolist()]]


def _comparisons(rows: pl.DataFrame, title: str) -> Table:
    joined = side_by_side(rows, (*COMPARISON, "quantity"), "error_pct").with_columns(out=_OUTSIDE)
    names = [name for name in ("workload", "device", "quantity") if rows[name].n_unique() > 1]
    names = names or ["quantity"]
    # Three names leave no room for lines, and most often tell the rows apart.
    named = len(names) == 3 and not joined[names].is_duplicated().any()
    lines = {} if named else {"Line": "line", "From": "source_line"}
    most = _ALL_ROWS
    if joined.height > _ALL_ROWS:
        joined, most = joined.sort(_WORST_FIRST), _WORST_ROWS
        title += ", the largest errors first"

    def error(row: Row) -> str:
        return f"{'*' * row['out']}{percent(row['error_pct'], signed=True)}"

    columns: Columns = {
        **{name.capitalize(): name for name in names},
        **lines,
        **{"Measured": "measured", "Predicted": "predicted"},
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
