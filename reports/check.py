"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from framecast.api.results import Result
from framecast.models.compare.budget import MEASURED, MIN, PREDICTED
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, UNDECIDED, UNSETTLED
from framecast.models.tables import Row
from framecast.models.text import listed
from framecast.reports.columns import MOST_ROWS, Cell, Columns, Table
from framecast.reports.formatting import label, shared
from framecast.reports.formatting import number as rounded
from framecast.reports.report import Case, Headline, Report, noted

# Any other quantity goes by its id, which carries its unit.
_LABELS = {"fps": "FPS", "time_ms": "GPU", "cycles_per_frame": "GPU"}
_COUNTED = {FAIL: "failed", MISSING: "not evaluated", UNDECIDED: "undecided", PASS: "passed"}


def build(result: Result) -> Report:
    table = _told_apart(result.table)
    ordered = table.sort(pl.col("verdict").cast(pl.Enum(list(_COUNTED))), maintain_order=True)
    ordered = ordered.with_columns(row=pl.struct(pl.all()))
    columns: Columns = {
        **{"verdict": "verdict", "workload": "workload", "device": "where"},
        **{"limit": (_labelled_limit, "row"), "found": (lambda row: _found(row) or None, "row")},
        **{"evidence": "evidence", "name": "name"},
    }
    counts = Counter(table["verdict"])
    lead = "Over budget" if counts[FAIL] else "Not shown to be within budget"
    lead = "Within budget" if counts[PASS] == table.height else lead
    tally = ", ".join(f"{counts[each]} {word}" for each, word in _COUNTED.items() if counts[each])
    # Only passes are ever left out.
    brief, split_by = max(MOST_ROWS, table.height - counts[PASS]), ("name", "workload")
    rows = Table(ordered, columns, brief=brief, split_by=split_by)
    headline = Headline(f"{lead}: {tally}.", verdict=ordered["verdict"][0])
    parts = [headline, rows, *noted(result.notes, *_remarks(ordered))]
    return Report("check", parts, cases=gate_cases(result))


def _told_apart(table: pl.DataFrame) -> pl.DataFrame:
    """`where` is the device, with the size or the take where the case has several.

    `which` is the file, where only that tells the run from others.
    """
    width, height = (pl.col(name).cast(pl.Int64, strict=False) for name in ("width", "height"))
    size = pl.format("{}x{}", width, height)
    size = pl.when(size.drop_nulls().n_unique().over("workload", "device") > 1).then(size)
    takes = pl.col("take").n_unique().over("workload", "device", "file")
    take = pl.when(takes > 1).then("take " + pl.col("take"))
    where = pl.concat_str("device", "scene", size, take, separator=", ", ignore_nulls=True)
    table = table.with_columns(where=where.replace("", None))
    files = pl.col("file").filter(evidence=MEASURED).n_unique().over("workload", "where")
    return table.with_columns(which=pl.when(files > 1, evidence=MEASURED).then("file"))


def gate_cases(result: Result) -> Iterator[Case]:
    for row in _told_apart(result.table).iter_rows(named=True):
        name, details = f"{_case(row)}: {_limit(row)}", (row["file"], row["basis"])
        verdict = UNSETTLED if row["verdict"] == UNDECIDED and row["exit_code"] else row["verdict"]
        yield Case(row["name"], name, verdict, _sentence(row), details)


def _remarks(table: pl.DataFrame) -> Iterator[str]:
    """Which runs failed, what the figures rest on, and why there is none."""
    named = table.filter(pl.col("which").is_not_null(), pl.col("verdict") != PASS)
    yield from (f"{_sentence(row)}." for row in named.to_dicts())
    bases: dict[str, list[str]] = {}
    for row in table.drop_nulls("basis").to_dicts():
        bases.setdefault(_case(row), []).extend(row["basis"].split("; "))
    yield from (f"{listed(who, most=2)}: {'; '.join(said)}." for who, said in shared(bases))


def _case(row: Row) -> str:
    return (" on " if row["device"] else ", ").join(filter(None, (row["workload"], row["where"])))


def _limit(row: Row) -> str:
    quantity, unit = row["quantity"], row["unit"]
    name = quantity.removeprefix("memory_") if unit == "GB/s" else _LABELS.get(quantity, quantity)
    value = f"{row['limit']:g}" if row["limit"] < 1e4 else rounded(row["limit"])
    unit = f" {unit}" if name == "GPU" or unit == "GB/s" else ""
    return f"{name} {'>=' if row['bound'] == MIN else '<='} {value}{unit}"


def _labelled_limit(row: Row) -> Cell:
    return Cell(_limit(row).replace(row["quantity"], label(row["quantity"])), short=_limit(row))


def _sentence(row: Row) -> str:
    if row["verdict"] == MISSING:
        return f"{_case(row)}: {_limit(row)} cannot be evaluated: {row['basis']}"
    found = f"{row['evidence']} {_found(row)}" + (f" in {row['which']}" if row["which"] else "")
    is_predicted = row["evidence"] == PREDICTED
    if is_predicted and row["bound"] == MIN and row["verdict"] != PASS:
        found += " for the median frame only" if (row["low"] or 0) >= row["limit"] else ""
    if row["verdict"] == UNDECIDED:
        found += ", which cannot tell"
    if row["exit_code"] and not is_predicted and row["basis"]:
        found += f" ({row['basis']})"
    elif row["exit_code"] and row["verdict"] == UNDECIDED:
        found += ". Measure it on this device"
    return f"{_case(row)}: {_limit(row)} is asked; {found}"


def _found(row: Row) -> str:
    def number(value: float | None) -> str:
        """With more digits where rounding would put it right on the limit."""
        if value is None:
            return "?"
        return f"{value:.6g}" if rounded(value) == rounded(row["limit"]) else rounded(value)

    if row["low"] is None and row["high"] is None:
        return "" if row["value"] is None else number(row["value"])
    if row["evidence"] != PREDICTED:
        return f"{number(row['value'])} or {'more' if row['high'] is None else 'less'}"
    if row["low"] == row["high"]:  # all of the range is at the cap
        return number(row["low"])
    return f"{number(row['value'])} ({number(row['low'])} to {number(row['high'])})"
