"""From the stored batches to the published files."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import polars as pl

from framecast.api.captures import label_name, with_labels
from framecast.api.load import Loaded
from framecast.fleet.batch import SERIES
from framecast.fleet.discovery import Entry
from framecast.fleet.jobs import Setting
from framecast.fleet.publishing import publishing
from framecast.models.findings.slow_phones import slow_phones
from framecast.models.findings.table import analysis_table
from framecast.models.predict.targets import Targets
from framecast.models.schemas import COUNTERS, FRAMES, SECONDS, Schema, conform
from framecast.models.tables import BASIS, IS_WHOLE, RUN, WHOLE, Tables, stacked
from framecast.models.text import as_text, for_spreadsheet
from framecast.parsers import fleet_output as outputs
from framecast.parsers.fleet_output import MESSAGES, UNREAD, FleetOutput, Message, failure_message
from framecast.reports.fleet import of_output
from framecast.reports.fleet_runs import JudgedRuns
from framecast.reports.writers import html

REPORT_FILE = "report.html"
_METADATA = {"framecast_format_version": str(outputs.FORMAT_VERSION)}
_SCHEMAS = {"seconds": SECONDS, "frames": FRAMES, "counters": COUNTERS}
_SERIES: Schema = {"run": pl.Int64(), **dict.fromkeys(SERIES, pl.Float32())}

# Gives one table of each batch, with the `entry` that each of its `capture`s is.
Batches = Callable[[str], Iterator[tuple[pl.DataFrame, pl.DataFrame]]]


@dataclass(frozen=True)
class Wanted:
    """What the output holds beyond the runs."""

    # Any option of the target but `target_fps` asks for predictions.
    targets: Targets = field(default_factory=Targets)
    # The label that tells one phone from another of its model.
    phone: str | None = None


def write_output(
    folder: Path,
    inputs: str,
    entries: Sequence[Entry],
    batches: Batches,
    setting: Setting,
    wanted: Wanted,
) -> FleetOutput:
    name = as_text(Path(setting.source).name)
    runs, numbers = _runs(entries, batches, setting)

    def pieces(table: str) -> Iterator[pl.DataFrame]:
        """The long tables are too large to hold whole."""
        for (rows, _), own in zip(batches(table), numbers, strict=True):
            new = pl.lit(own).gather(RUN, null_on_oob=True)
            yield rows.with_columns(run=new).drop_nulls("run")

    small = {
        each: stacked([getattr(Tables(), each), *pieces(each)]) for each in ("notes", "counters")
    }
    tables = Tables(runs, **small)
    named = tables.with_columns(pl.col("file").fill_null(name)).where(IS_WHOLE)
    # Of a folder's file, each take and each result is learnt from. Of a sheet's row, one is.
    apart = runs if setting.is_sheet else runs.with_columns(capture=WHOLE)
    learnt = Loaded(name, "fleet", Tables(apart)).table
    predictions, errors, problems = _forecast(learnt, setting, wanted.targets)
    whole = Loaded(name, "fleet", Tables(apart).where(IS_WHOLE)).table
    lost = [(each, as_text(each.job.file or name)) for each in entries if each.failure]
    said = named.notes.filter(pl.col("level") != BASIS).join(
        named.runs["run", "file"], "run", maintain_order="left"
    )
    level = pl.when(level=outputs.WARNING).then("level").otherwise(pl.lit(outputs.NOTE))
    failures = [failure_message(file, each.line, each.failure or "") for each, file in lost]
    messages = pl.concat(
        [
            pl.DataFrame([*failures, *problems], MESSAGES, orient="row"),
            said.select("file", level, "text", "code").rename({"text": "message"}),
        ]
    ).unique(maintain_order=True)
    unread = [
        e.labels | {n: e.job.given.get(n) for n in UNREAD} | {"file": file} for e, file in lost
    ]
    set_mhz = pl.Series([each.job.given.get("gpu_mhz") for each in entries], dtype=pl.Float64)
    output = FleetOutput(
        summary=analysis_table(named, setting.catalogue, "workload", "run"),
        tables=tables,
        predictions=predictions,
        errors=errors,
        messages=messages,
        slow=slow_phones(
            whole.with_columns(set_mhz=set_mhz[runs["capture"][whole["run"]]]),
            setting.catalogue,
            wanted.phone and label_name(wanted.phone),
        ),
        unread=pl.DataFrame(unread, UNREAD | {n: pl.String() for row in unread for n in row})
        if lost
        else None,
    )
    judged = JudgedRuns(tables)
    with publishing(folder, inputs) as stage:
        for table, file in outputs.LONG_FILES.items():
            with stage.open(file) as stream:
                own = judged.taking(table, pieces(table))
                _write_pieces(stream, own, _SCHEMAS.get(table, _SERIES))
        for table in ("summary", "runs", "messages", *outputs.OPTIONAL):
            if (rows := getattr(output, table)) is not None:
                data = io.BytesIO()  # Python, not Polars, is to meet a full disk
                rows.rechunk().write_parquet(data, metadata=_METADATA)
                stage.write(f"{table}.parquet", data.getbuffer())
        stage.write(outputs.FAILURES_FILE, for_spreadsheet(output.failures).write_csv().encode())
        report = of_output(output, judged, setting.catalogue, wanted.targets.target_fps)
        stage.write(REPORT_FILE, html.page(report))
    return output


def _runs(
    entries: Sequence[Entry], batches: Batches, setting: Setting
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The runs in the order of their entries, and for each batch its runs' new numbers."""
    parts = [
        runs.join(places, "capture").with_columns(capture="entry", batch=pl.lit(at)).drop("entry")
        for at, (runs, places) in enumerate(batches("runs"))
    ]
    runs = pl.concat([Tables().runs.with_columns(batch=0).clear(), *parts], how="diagonal_relaxed")
    runs = runs.sort("capture", "run").with_columns(new=pl.row_index().cast(pl.Int64))
    numbers = [
        own["new"].clear(max(own["run"], default=0) + 1).scatter(own["run"], own["new"])
        for own in (runs.filter(batch=at) for at in range(len(parts)))
    ]
    parent = pl.col("new").first().over("batch", WHOLE)
    runs = runs.with_columns(parent=pl.when(~IS_WHOLE).then(parent), run="new").drop("batch", "new")

    texts = dict.fromkeys(("file", "role", *(name for each in entries for name in each.labels)))
    given = pl.DataFrame(
        [e.labels | {"file": as_text(e.job.file) or None, "role": e.role} for e in entries],
        dict.fromkeys(texts, pl.String),
    )
    lines = pl.Series([each.line for each in entries], dtype=pl.Int64)
    short = pl.Series([each.short_name for each in entries], dtype=pl.String)
    runs = with_labels(runs, given.with_columns(capture=pl.row_index().cast(pl.Int64)))
    workload = pl.coalesce("workload", "app", short[runs["capture"]], "file")
    return runs.with_columns(line=lines[runs["capture"]], workload=workload), numbers


def _forecast(
    runs: pl.DataFrame, setting: Setting, targets: Targets
) -> tuple[pl.DataFrame | None, pl.DataFrame | None, list[Message]]:
    """The predictions, the errors, and the messages about them."""
    asked = replace(targets, target_fps=None) != Targets()
    if runs.is_empty() or not (asked or (runs["role"] != "known").any()):
        return None, None, []
    from framecast.fleet.forecasts import Forecaster

    forecaster = Forecaster(runs, setting.catalogue, as_text(Path(setting.source).name))
    predictions = None
    if asked and setting.is_sheet:
        predictions = forecaster.sheet_predictions(targets, setting.has_roles)
    elif asked:
        predictions = forecaster.folder_predictions(targets)
    return predictions, forecaster.errors(), forecaster.messages


def _write_pieces(stream: BinaryIO, pieces: Iterator[pl.DataFrame], schema: Schema) -> None:
    """Writes a Parquet file piece by piece, which Polars cannot."""
    from pyarrow.parquet import ParquetWriter

    # Measured values seldom repeat, so a dictionary would only cost time.
    how = {"use_dictionary": False, "write_statistics": ["run"]}
    with ParquetWriter(stream, pl.DataFrame(schema=schema).to_arrow().schema, **how) as writer:
        writer.add_key_value_metadata(_METADATA)
        for piece in pieces:
            writer.write_table(conform(piece, schema).to_arrow())
