"""The report of `convert`: what a file holds, rather than every row of it."""

import polars as pl

from framecast.api.convert import Conversion
from framecast.models.metrics import metrics
from framecast.reports.columns import Table
from framecast.reports.formatting import number
from framecast.reports.report import Headline, Report, noted

_SHOWN_ROWS = 20
# More would not fit in 80 columns.
_SHOWN_COLUMNS = 7
_NOUNS = {"samples": "reading", "draws": "draw call", "sheet": "run", "commands": "command"}
_HINT = "For the whole table, give -o FILE (.csv, .json, .parquet, .arrow) or --format."


def build(result: Conversion) -> Report:
    parsed, table = result.parsed, result.parsed.table
    count = f"{len(table):,} {_NOUNS[parsed.kind]}{'' if len(table) == 1 else 's'}"
    length_s = table["time_s"].max() if parsed.kind == "samples" else None
    span = f" over {number(length_s)} s" if isinstance(length_s, float) else ""
    shown = _metrics(table) if parsed.kind == "samples" else _first_rows(table)
    said = Headline(f"Read {count}{span} ({parsed.format}).")
    return Report("convert", [said, shown, *noted(result.notes, _HINT)])


def _first_rows(table: pl.DataFrame) -> Table:
    filled = [column for column in table if column.null_count() < len(table)][:_SHOWN_COLUMNS]
    names = [column.name for column in sorted(filled, key=lambda each: each.dtype.is_numeric())]
    return Table(table.head(_SHOWN_ROWS), {name: name for name in names})


def _metrics(table: pl.DataFrame) -> Table:
    summary = table.group_by("process", "context", "scope", "metric", maintain_order=True).agg(
        readings=pl.col("value").count(), median=pl.col("value").median()
    )
    units = {metric.id: metric.unit for metric in metrics().values()}
    names = {name: name for name in ("scope", "metric", "readings", "median")}
    whose = lambda name, id_: f"{name or ''}[{id_}]" if id_ else name, "process", "context"
    return Table(summary, {"process": whose, **names, "unit": (units.get, "metric")}, brief=None)
