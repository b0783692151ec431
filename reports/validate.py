"""The report of `validate`."""

from collections.abc import Iterator
from operator import itemgetter

import polars as pl

from framecast.api.validate import ErrorGate, Validation
from framecast.models.compare.verdicts import FAIL, MISSING, PASS
from framecast.models.predict.scoring import RATES, TIME, summarise
from framecast.models.predict.targets import GFLOPS_MODEL, MODELS, UNITS_MODEL
from framecast.reports import formatting
from framecast.reports.formatting import percent
from framecast.reports.predict_targets import assumptions
from framecast.reports.report import (
    MOST_ROWS,
    Case,
    Columns,
    Details,
    Headline,
    Paragraph,
    Part,
    Report,
    Table,
    noted,
)
from framecast.reports.validate_charts import error_charts, side_by_side

_GRID_COLUMNS, _MOST_COLUMNS = 4, 24
_MEASURES = {TIME: "time", RATES: "unit rates"}
ERRORS = {
    "Count": "count",
    **{name.capitalize(): f"{name}_error_pct" for name in ("mean", "median", "worst")},
    "In range": "coverage_pct",
}
_NOTHING = (
    "Nothing was scored. A workload needs a known run and a check run with a GPU time "
    "or an uncapped FPS."
)


def build(result: Validation) -> Report:
    rows, summary = result.rows, result.summary
    cases = [gate_case(result.sheet, result.gate)] if result.gate else None
    if rows.is_empty():
        return Report("validate", [Headline(_NOTHING), *noted(result.notes)], result.sheet, cases)
    overall = summarise(rows)
    parts: list[Part] = [Headline(_headline(overall)), _overall(overall)]
    if summary is None:
        parts += error_charts(rows)
        if rows.n_unique(["workload", "device"]) > 1:
            parts += _by_workload_and_device(rows)
    else:
        parts += [*_summary(rows, summary), Details(lambda: error_charts(rows))]
    basis = assumptions(rows.filter(model=UNITS_MODEL)["basis"])
    return Report("validate", [*parts, *noted(result.notes, *basis)], result.sheet, cases)


def gate_case(sheet: str, gate: ErrorGate) -> Case:
    of = f"the mean error of {gate.quantity or 'time'}"
    name = f"{of} <= {gate.max_pct:g}%"
    if gate.error_pct is None:
        return Case(sheet, name, MISSING, f"{of} is unknown: nothing was scored")
    verdict, side = (FAIL, "above") if gate.failed else (PASS, "within")
    return Case(sheet, name, verdict, f"{of} is {gate.error_pct:.2f}%, {side} {gate.max_pct:g}%")


def _headline(overall: pl.DataFrame) -> str:
    said = []
    for kind, name in _MEASURES.items():
        found = {row["model"]: row for row in overall.filter(measure=kind).iter_rows(named=True)}
        if own := found.get(UNITS_MODEL):
            other = found.get(GFLOPS_MODEL)
            against = f" (gflops: {percent(other['mean_error_pct'])})" if other else ""
            worst = f", and {percent(own['worst_error_pct'])} at worst" if own["count"] > 1 else ""
            said.append(f"Mean error of {name}: {percent(own['mean_error_pct'])}{against}{worst}.")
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
