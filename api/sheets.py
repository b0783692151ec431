"""Run sheets: what their rows say, and the runs that they point to."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from framecast.api.captures import (
    joined_paths,
    label_name,
    measure_all,
    parse_for,
    selections_in,
    with_labels,
)
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.findings.slips import sheet_slips
from framecast.models.gfxbench import canonical_test
from framecast.models.measure.selection import Selection
from framecast.models.notes import warning, warnings_in
from framecast.models.runs import Conditions
from framecast.models.schemas import MEASURED, SHEET, TYPED, UNIT_RATES, conform
from framecast.models.tables import RUN, Tables, concat
from framecast.models.verdict import GIVEN
from framecast.parsers.io.source import Parsed

# GFXBench's fill tests give a rate, not frames.
FILL_RATE = "mtexels_per_s"
# In these the app itself says which figure is the FPS.
_EXPORTS = ("GFXBench result JSON", "GFXBench toplist")
# Rows often take windows of the same few captures in turn.
_CAPTURES_KEPT = 4
ROW_CONDITIONS = tuple(name for name in vars(Conditions()) if name in SHEET)


def prepare_sheet(parsed: Parsed, conditions: Conditions, catalogue: Catalogue) -> Parsed:
    """The sheet with every role filled in, and with the command line's conditions.

    A condition replaces a column that has one value, and fills the gaps of any other.
    """
    sheet, notes = parsed.table, list(parsed.notes)
    renamed = {name: label_name(name) for name in sheet.columns if name not in SHEET}
    sheet = sheet.rename({old: new for old, new in renamed.items() if new not in sheet.columns})
    for name in ROW_CONDITIONS:
        # A lone target of its own sets one row apart from the rest.
        own = sheet[name] if name == "target_fps" else sheet[name].drop_nulls()
        if (value := getattr(conditions, name)) is None:
            continue
        if own.n_unique() <= 1:
            sheet = sheet.with_columns(pl.lit(value, SHEET[name]).alias(name))
        elif sheet[name].has_nulls():
            sheet = sheet.with_columns(pl.col(name).fill_null(value))
        elif name != "target_fps":
            text = f"every row has its own {name}, so the option has no effect"
            notes.append(warning("unused-option", text))
    notes += sheet_slips(sheet, catalogue, is_typed=parsed.format not in _EXPORTS)
    role = pl.col("role")
    # A workload with no known run gets one: the first that was given no role.
    first = ((role.is_null().cum_sum() == 1) & role.ne_missing("known").all()).over("workload")
    sheet = sheet.with_columns(
        role.fill_null(pl.when(first).then(pl.lit("known")).otherwise(pl.lit("check")))
    )
    return replace(parsed, table=sheet, notes=tuple(notes))


def measure_rows(
    rows: pl.DataFrame,
    folder: Path,
    conditions: Conditions,
    catalogue: Catalogue,
    *,
    phases: bool = False,
) -> tuple[Tables, dict[int, InputError]]:
    """The runs of a prepared sheet, and what is wrong with a row. `capture` is a row's place.

    A row gives its own conditions; `conditions` adds those that have no column.
    """
    rows = rows.with_columns(capture=pl.row_index().cast(pl.Int64))
    read = lru_cache(_CAPTURES_KEPT)(partial(parse_for, conditions=conditions))

    def selections(row: Mapping[str, Any]) -> list[Selection]:
        files = {each: read(each) for each in joined_paths(row["file"], folder)}
        return _selections(row, files, conditions, catalogue)

    captures = {r["capture"]: partial(selections, r) for r in rows.drop_nulls("file").to_dicts()}
    measured, failures = measure_all(captures, phases=phases)
    first = max(measured.runs["run"], default=-1)
    typed = rows.filter(pl.col("file").is_null()).select("capture")
    typed = typed.with_columns(run=pl.col("capture") + 1 + first, main=True, timed=False)
    tables = concat([measured, Tables(conform(typed, MEASURED))])
    return _with_typed(tables, rows.drop("file", "start_s", "end_s", "period_s")), failures


def _selections(
    row: Mapping[str, Any], files: dict[str, Parsed], conditions: Conditions, catalogue: Catalogue
) -> list[Selection]:
    path, parsed = next(iter(files.items()))
    if parsed.kind == "sheet":  # a file of GFXBench results
        results = parsed.table.filter(pl.col("file").is_null())
        if results.height > 1:
            results = results.filter(workload=canonical_test(row["workload"]) or row["workload"])
        if results.height != 1:
            raise InputError(
                f"{path} has {results.height} results for {row['workload']}; expected one"
            )
        own = results.row(0, named=True)
        facts = {k: v for k, v in own.items() if k in (*TYPED, "device") or k not in SHEET}
        facts |= {"file": path, "format": parsed.format, "timed": False}
        return [Selection({}, conditions, None, facts, warnings_in(parsed.notes))]
    conditions = replace(conditions, **{name: row[name] for name in ROW_CONDITIONS})
    # The sheet's own known runs may be all that defines a device.
    if row["device"] and catalogue.find(row["device"]) is None:
        conditions = replace(conditions, device=None)
    if row["scene"] and parsed.scenes[1:]:  # of a capture of one scene, it is only the name
        conditions = replace(conditions, scenes=(row["scene"],))
    return selections_in(files, conditions, catalogue)


def _with_typed(tables: Tables, rows: pl.DataFrame) -> Tables:
    """What is typed for a capture wins over it, and so does what follows from a typed GPU time."""
    runs, capture = tables.runs, pl.col("capture")
    is_nameless = capture.is_in(runs.filter(pl.col("process").is_null())["capture"].implode())
    given = rows.rename({"limited_by": "given_limit"})
    runs = with_labels(runs, given.with_columns(pl.when(is_nameless).then("process")))
    if FILL_RATE in runs.columns:
        texture = pl.col(FILL_RATE).cast(pl.Float64, strict=False) * 1e6
        runs = runs.with_columns(texture=pl.coalesce(texture, "texture"))
    is_timed = capture.is_in(rows.drop_nulls("time_ms")["capture"].implode())
    typed_share = pl.col("time_ms") * pl.col("fps") / 1000
    has_rates = pl.any_horizontal(pl.col(UNIT_RATES).is_not_null())
    runs = runs.with_columns(
        pl.when(~is_timed).then(pl.col("cycles_per_frame", "busy")),
        gpu_share=pl.when(is_timed).then(typed_share).otherwise("gpu_share"),
        scope=pl.when(~is_timed | has_rates).then("scope"),
        cap_source=pl.coalesce("cap_source", pl.when(pl.col("fps_cap") > 0).then(pl.lit(GIVEN))),
        target_source=pl.when(pl.col("target_fps") > 0).then(pl.lit(GIVEN)),
    )
    retimed = RUN.is_in(runs.filter(is_timed)["run"].implode())
    notes = tables.notes.remove(retimed, pl.col("code").is_in(["time_ms", "busy"]))
    return replace(tables, runs=runs, notes=notes)
