"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from framecast.api.results import Result
from framecast.models.compare.budget import MIN
from framecast.models.compare.check import MEASURED, PREDICTED
from framecast.models.compare.outcomes import FAIL, MISSING, PASS, UNDECIDED, UNSETTLED
from framecast.reports.formatting import number as rounded
from framecast.reports.report import Case, Columns, Headline, Report, Row, Table, Verdict, noted

# Any other quantity goes by its id, which carries its unit.
_LABELS = {"fps": "FPS", "time_ms": "GPU", "cycles_per_frame": "GPU"}
_COUNTED = {FAIL: "failed", MISSING: "not evaluated", UNDECIDED: "undecided", PASS: "passed"}


def build(result: Result) -> Report:
    table = _told_apart(result.table)
    worst_first = pl.col("verdict").cast(pl.Enum(list(_COUNTED)))
    ordered = table.sort(worst_first, maintain_order=True)
    columns: Columns = {
        "verdict": lambda row: Verdict(row["verdict"]),
        **{"workload": "workload", "device": "where", "limit": limit},
        "found": lambda row: _found(row) or None,
        **{"evidence": "evidence", "name": "name"},
    }
    listed = Table.of(
        ordered, columns, table.height, left=len(columns), split_by=("name", "workload")
    )
    notes = noted(result.notes, *remarks(ordered.to_dicts()))
    return Report("check", [Headline(headline(table)), listed, *notes], cases=cases(table))


def _told_apart(table: pl.DataFrame) -> pl.DataFrame:
    """`where` is the device, with the size or the take where the case has several.

    `which` is the file, where only that tells the run from others.
    """
    size = pl.format(
        "{}x{}", *(pl.col(name).cast(pl.Int64, strict=False) for name in ("width", "height"))
    )
    sizes = pl.when(size.drop_nulls().n_unique().over("workload", "device") > 1).then(size)
    takes = pl.when(pl.col("take").n_unique().over("workload", "device", "file") > 1)
    where = pl.concat_str(
        "device",
        "scene",
        sizes,
        takes.then("take " + pl.col("take")),
        separator=", ",
        ignore_nulls=True,
    )
    table = table.with_columns(where=where.replace("", None))
    files = pl.col("file").filter(evidence=MEASURED).n_unique().over("workload", "where")
    return table.with_columns(which=pl.when(files > 1, evidence=MEASURED).then("file"))


def gate_cases(result: Result) -> Iterator[Case]:
    return cases(result.table)


def cases(table: pl.DataFrame) -> Iterator[Case]:
    for row in _told_apart(table).iter_rows(named=True):
        name, details = f"{case(row)}: {limit(row)}", (row["file"], row["basis"])
        verdict = UNSETTLED if row["verdict"] == UNDECIDED and row["exit_code"] else row["verdict"]
        yield Case(row["name"], name, verdict, sentence(row), details)


def headline(table: pl.DataFrame) -> str:
    counts = Counter(table["verdict"])
    lead = "Over budget" if counts[FAIL] else "Not shown to be within budget"
    if counts[PASS] == table.height:
        lead = "Within budget"
    listed = ", ".join(f"{counts[each]} {word}" for each, word in _COUNTED.items() if counts[each])
    return f"{lead}: {listed}."


def remarks(rows: list[Row]) -> list[str]:
    """Which runs failed, what the figures rest on, and why there is none."""
    lines = [f"{sentence(row)}." for row in rows if row["which"] and row["verdict"] != PASS]
    lines += [f"{case(row)}: {row['basis']}." for row in rows if row["basis"]]
    if any(row["evidence"] == PREDICTED for row in rows):
        lines.append("A prediction passes or fails only if all of its 90% range does.")
    return list(dict.fromkeys(lines))


def case(row: Row) -> str:
    return (" on " if row["device"] else ", ").join(filter(None, (row["workload"], row["where"])))


def limit(row: Row) -> str:
    quantity, unit = row["quantity"], row["unit"]
    label = quantity.removeprefix("memory_") if unit == "GB/s" else _LABELS.get(quantity, quantity)
    value = f"{row['limit']:g}" if row["limit"] < 1e4 else rounded(row["limit"])
    unit = f" {unit}" if label == "GPU" or unit == "GB/s" else ""
    return f"{label} {'>=' if row['bound'] == MIN else '<='} {value}{unit}"


def sentence(row: Row) -> str:
    if row["verdict"] == MISSING:
        return f"{case(row)}: {limit(row)} cannot be evaluated: {row['basis']}"
    doubt = ", which cannot tell" if row["verdict"] == UNDECIDED else ""
    if doubt and row["exit_code"]:
        doubt += (
            ". Measure it on this device" if row["evidence"] == PREDICTED else f": {row['basis']}"
        )
    elif (
        row["verdict"] == FAIL
        and row["quantity"] == "fps"
        and row["evidence"] == MEASURED
        and row["basis"]
    ):
        doubt = f" ({row['basis']})"
    found = f"{row['evidence']} {_found(row)}" + (f" in {row['which']}" if row["which"] else "")
    is_held = row["evidence"] == PREDICTED and (row["low"] or 0) >= row["limit"]
    if is_held and row["bound"] == MIN and row["verdict"] != PASS:
        found += " for the median frame only"
    return f"{case(row)}: {limit(row)} is asked; {found}{doubt}"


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
