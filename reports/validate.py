"""The report of `validate`, and predictions against their measurements for `fleet`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from framecast.api.validate import Validation
from framecast.models.compare.outcomes import FAIL, MISSING, PASS
from framecast.models.predict.scoring import COMPARISON, RATES, TIME, measure, summarise
from framecast.models.predict.targets import GFLOPS_MODEL, MODELS, UNITS_MODEL
from framecast.models.tables import Row
from framecast.models.text import listed
from framecast.reports.charts import MUTED, Marks, Panel, Plot, Series, Style
from framecast.reports.columns import BRIEF_ROWS, Cell, Columns, Table, grid, titled
from framecast.reports.formatting import label, percent, signed
from framecast.reports.predict import assumptions
from framecast.reports.report import Case, Details, Headline, Paragraph, Part, Report, noted

_TERMINAL_COLUMNS, _MOST_COLUMNS = 4, 24
# A heat map is darkest from this error up.
_DARKEST_PCT = 30
_MEASURES = {TIME: "time", RATES: "unit rates"}
ERRORS = {
    "Count": "count",
    **{name.capitalize(): f"{name}_error_pct" for name in ("mean", "median", "worst")},
    "In range": "coverage_pct",
}
_PUBLISHED = "Yun et al. (2018) report 3.32% for unit rates, on three applications and four phones."
_NOTHING = "Nothing was scored. It takes a known and a checked run that no cap held."
# Of more points than the first, the largest errors are all drawn, and an even spread of the rest.
_MOST_POINTS, _WORST_POINTS = 2000, 40
# Up to this many are all listed, as each unit of three applications on four phones is.
_ALL_ROWS = 120
_NAMES = ("workload", "device", "quantity", "error_pct")
_WORST_FIRST = -pl.col("error_pct").abs()
_OUTSIDE = pl.col("measured").is_between("low", "high").not_().fill_null(False)


def build(result: Validation) -> Report:
    rows, summary = result.rows, result.summary
    cases = gate_cases(result) or None
    if rows.is_empty():
        return Report("validate", [Headline(_NOTHING), *noted(result.notes)], result.sheet, cases)
    overall = summarise(rows)
    columns: Columns = {"Error of": (_MEASURES.get, "measure"), "Model": "model", **ERRORS}
    ordered = overall.sort(pl.col("measure") != TIME, pl.col("model") != UNITS_MODEL)
    totals = Table(ordered, {**columns, "Half-width": "half_width_pct"}, heading="Errors")
    parts: list[Part] = [Headline(_headline(overall)), totals]
    if summary is not None:
        parts += [*_summary(rows, summary), Details(error_parts(rows))]
    elif min(rows[name].n_unique() for name in ("workload", "device")) > 1:
        parts += [*error_parts(rows), *_heat_maps(rows)]
    else:
        parts += [*error_parts(rows), Details(_heat_maps(rows))]
    parts.append(Details(_heat_maps(rows.filter(measure() == RATES), "quantity")))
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


def _summary(rows: pl.DataFrame, summary: pl.DataFrame) -> Iterator[Part]:
    keys = summary.columns[: summary.columns.index("count")]
    keys = [key for key in keys if key not in ("measure", "model")]
    if set(keys) == {"workload", "device"}:
        yield from _heat_maps(rows)
    elif keys:
        joined = _beside_baseline(summary, [*keys, "measure"], "mean_error_pct")
        names = {key: key for key in (keys if "quantity" in keys else [*keys, "measure"])}
        yield Table(joined, {**names, **ERRORS, GFLOPS_MODEL: "baseline_pct"})


def _beside_baseline(rows: pl.DataFrame, keys: Sequence[str], error: str) -> pl.DataFrame:
    """The rows of `units`, each with the baseline's `error` as `baseline_pct`."""
    baseline = rows.filter(model=GFLOPS_MODEL).select(*keys, baseline_pct=error)
    own = rows.filter(model=UNITS_MODEL)
    return own.join(baseline, keys, "left", nulls_equal=True, maintain_order="left")


def _heat_maps(rows: pl.DataFrame, each: str = "measure") -> Iterator[Part]:
    """The errors by workload and device: of time and the rates, or of each unit's rate."""

    def cell(errors: Row | None) -> Cell | None:
        own, baseline = errors.values() if errors else (None, None)
        if own is None:
            return None
        text = f"{own:.1f}" if baseline is None else f"{own:.1f} ({baseline:.1f})"
        return Cell(text, heat=min(own / _DARKEST_PCT, 1))

    down, across = keys = ["workload", "device"]
    if rows["device"].n_unique() > _TERMINAL_COLUMNS:
        down, across = across, down
    summary = summarise(rows, keys if each == "measure" else [*keys, each])
    summary = _beside_baseline(summary, [*keys, each], "mean_error_pct")
    summary = summary.with_columns(_cell=pl.struct("mean_error_pct", "baseline_pct"))
    for (name,), part in summary.partition_by(each, as_dict=True).items():
        title = f"Mean error of {_MEASURES.get(name) or label(name)} in %, as units (gflops)"
        yield Table(*grid(part, [down], across, cell, _MOST_COLUMNS), title, wrap=_TERMINAL_COLUMNS)
        if (more := part[across].n_unique() - _MOST_COLUMNS) > 0:
            yield Paragraph(f"Left out: {more:,} more {across}s. -o FILE.csv has them all.")


def error_parts(rows: pl.DataFrame) -> Iterator[Part]:
    """Predictions against their measurements, for time and then for the units' rates."""
    timed, rates = (rows.filter(measure() == kind) for kind in (TIME, RATES))
    named = {label(part["quantity"][0]): part for part in timed.partition_by("quantity")}
    for name, part in (named | ({"unit rates": rates} if rates.height else {})).items():
        yield Details(_agreement(part, name))
        yield _comparisons(part, f"Predicted against measured: {name}")
    units = _beside_baseline(summarise(rates, ["quantity"]), ["quantity"], "mean_error_pct")
    names, caption = pl.Series(map(label, units["quantity"])), "A ring is the error of gflops."
    chart = Marks("mean error, %", names, "mean_error_pct", ring="baseline_pct", caption=caption)
    columns = {"Rate": "quantity", **ERRORS, GFLOPS_MODEL: "baseline_pct"}
    yield Details([Table(units, columns, "Error of each unit's rate", chart=chart)])
    if pl.concat([timed, rates]).select(_OUTSIDE.any()).item():
        yield Paragraph("* The measurement lies outside the 90% range.")


def _agreement(rows: pl.DataFrame, name: str) -> Iterator[Plot]:
    rows = rows.filter(pl.col("predicted") > 0, pl.col("measured") > 0).sort(_WORST_FIRST)
    caption = "On the dashed line, the prediction equals the measurement. Bars are 90% ranges."
    series = []
    for model in MODELS:
        own = rows.filter(model=model)
        if own.height > _MOST_POINTS:
            rest = np.linspace(_WORST_POINTS, own.height - 1, _MOST_POINTS).astype(int)
            own = own[[*range(_WORST_POINTS), *rest.tolist()]]
            caption += f" Of {model}, the largest errors are drawn, and a spread of the rest."
        names = [
            f"{workload} on {device or 'the device'}, {label(quantity)}: {signed(error)}"
            for workload, device, quantity, error in own.select(_NAMES).iter_rows()
        ]
        x, y, low, high = own["measured", "predicted", "low", "high"]
        style: Style = "dots" if model == UNITS_MODEL else "rings"
        series.append(Series(model, x, y, style, None, low, high, names))
    ends = np.array([min(rows["measured"], default=1), max(rows["measured"], default=1)])
    ends = ends * [1 / 1.1, 1.1]
    series.append(Series("", ends, ends, tone=MUTED, dashed=True))
    panels = [Panel(f"predicted {name}", series, log=True)]
    yield Plot(f"How the predictions agree: {name}", panels, f"measured {name}", caption, log=True)


def _comparisons(rows: pl.DataFrame, title: str) -> Table:
    def error(error_pct: float, is_outside: bool) -> str:
        return f"{'*' if is_outside else ''}{signed(error_pct)}"

    joined = _beside_baseline(rows, (*COMPARISON, "quantity"), "error_pct")
    names = [name for name in _NAMES[:3] if rows[name].n_unique() > 1] or ["quantity"]
    # Three names leave no room for lines, and most often tell the rows apart.
    is_named = len(names) == 3 and not joined[names].is_duplicated().any()
    columns: Columns = {
        **titled(*names),
        **({} if is_named else {"Line": "line", "From": "source_line"}),
        **titled("measured", "predicted"),
        "Error": (error, "error_pct", "outside"),
        GFLOPS_MODEL: (signed, "baseline_pct"),
    }
    joined = joined.with_columns(outside=_OUTSIDE)
    if joined.height <= _ALL_ROWS:
        return Table(joined, columns, title)
    title += ", the largest errors first"
    return Table(joined.sort(_WORST_FIRST), columns, title, brief=BRIEF_ROWS)
