"""Tables that `convert` wrote, in any of its output formats."""

from dataclasses import replace
from typing import Any

import polars as pl

from framecast.models.errors import InputError
from framecast.models.metrics import metric_id
from framecast.models.schemas import APP, DRAWS, SAMPLES, SYSTEM, TRACE_SAMPLES, conform
from framecast.models.text import from_spreadsheet
from framecast.parsers import samples, sheet
from framecast.parsers.io.columns import looked_up
from framecast.parsers.io.delimited import Header, Table, header_of, read_table, table_format
from framecast.parsers.io.source import Parsed, Source

NAME = "converted table"
SCENE = "scene"
# A row whose metric starts like this holds a fact about the capture, in `label`.
_ABOUT, _LABEL = "about:", "label:"
_FACTS = {"device": str, "process": str, "target_fps": float, "fps_cap": float, "captured_s": float}
_SCOPES, _NUMBERS = (APP, SYSTEM), ("time_s", "value")


def _is_samples(header: Header) -> bool:
    return header.has("metric", "time_s", "value") or header.has("metric", "scope", "context")


def _is_converted(header: Header) -> bool:
    return _is_samples(header) or header.has(*DRAWS) or sheet.is_converted(header)


def _read(source: Source, header: Header) -> Parsed:
    is_sheet = sheet.is_converted(header)
    is_samples = _is_samples(header) and not is_sheet
    table = read_table(source, header, SAMPLES if is_samples else (), _NUMBERS * is_samples)
    if source.frame is None:
        names = pl.select(from_spreadsheet(pl.lit(pl.Series(header.names)))).to_series()
        table = replace(
            table,
            header=header_of(names, header.line, header.separator),
            cells=table.cells.with_columns(from_spreadsheet(pl.col(pl.String))),
        )
    if is_sheet:
        return sheet.sheet_of(table)
    if is_samples:
        return _without_facts(Parsed("samples", NAME, _samples(table), table.warnings))
    return Parsed("draws", NAME, _draws(table), table.warnings)


def _samples(table: Table) -> pl.DataFrame:
    time_s, value = table.numbers(_NUMBERS)
    if time_s.null_count() < len(table):
        table.filled(time_s)
    table.refuse(time_s < 0, "time_s is negative. It counts from the first sample")
    scope = table.required("scope").str.to_lowercase()
    table.refuse(~scope.is_in(_SCOPES), f"scope must be {' or '.join(_SCOPES)}. Correct it")
    typed = table.required("metric")
    (metric,) = looked_up(typed, lambda name: [metric_id(name) or name], 1)
    ids = {name: table.identifier(name) for name in ("process", "context")}
    columns = ids | {"scope": scope, "metric": metric, "time_s": time_s, "value": value}
    schema = TRACE_SAMPLES if table.header.has("label") else SAMPLES
    found = pl.DataFrame(
        (columns[name] if name in columns else table.text(name)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )
    samples.check_times(table.file, found)
    return found


def with_facts(parsed: Parsed) -> pl.DataFrame:
    """Its table, with a row for each thing that a capture says of itself, and its scenes' names."""
    table, facts = parsed.table, {name: getattr(parsed, name) for name in _FACTS}
    facts |= {f"{_LABEL}{name}": value for name, value in parsed.labels.items()}
    rows = [
        (SYSTEM, _ABOUT + name, str(value)) for name, value in facts.items() if value is not None
    ]
    if parsed.kind != "samples" or not (rows or parsed.scenes):
        return table
    names = pl.col("value").replace_strict(
        dict(enumerate(parsed.scenes)), default=None, return_dtype=pl.String
    )
    table = conform(table, TRACE_SAMPLES).with_columns(
        label=pl.when(metric=SCENE).then(names).otherwise("label")
    )
    about = (
        pl.DataFrame(rows, ["scope", "metric", "label"], orient="row") if rows else table.clear()
    )
    return pl.concat(
        [table, conform(about.with_columns(time_s=table["time_s"].min()), TRACE_SAMPLES)]
    )


def _without_facts(parsed: Parsed) -> Parsed:
    if "label" not in (table := parsed.table).columns:
        return parsed
    metric = pl.col("metric").cast(pl.String)
    said = dict(
        table.filter(metric.str.starts_with(_ABOUT))
        .select(metric.str.strip_prefix(_ABOUT), "label")
        .drop_nulls()
        .rows()
    )
    try:
        facts: dict[str, Any] = {
            name: kind(said[name]) for name, kind in _FACTS.items() if name in said
        }
    except ValueError as error:
        raise InputError(f"a row of {_ABOUT}* has no number in its label: {error}") from None
    labels = {
        name.removeprefix(_LABEL): value for name, value in said.items() if name.startswith(_LABEL)
    }
    scenes = table.filter(metric=SCENE)["label"].drop_nulls().unique(maintain_order=True).to_list()
    code = pl.col("label").replace_strict(
        scenes, range(len(scenes)), default=None, return_dtype=pl.Float64
    )
    table = table.remove(metric.str.starts_with(_ABOUT))
    table = (
        table.with_columns(value=pl.when(metric=SCENE).then(code).otherwise("value"))
        if scenes
        else table
    )
    return replace(parsed, table=table, labels=labels, scenes=scenes, **facts)


def _draws(table: Table) -> pl.DataFrame:
    table.required("draw")
    texts = samples.counters(table, skip=map(table.index, DRAWS))
    counters = zip(texts, table.numbers(list(texts.values())), strict=True)
    return pl.DataFrame({**{name: table.text(name) for name in DRAWS}, **dict(counters)})


FORMATS = (table_format(NAME, _is_converted, _read),)
