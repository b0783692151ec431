"""Tables that `convert` wrote, in any of its output formats."""

from dataclasses import replace
from typing import Any

import polars as pl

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
        cells = table.cells.with_columns(from_spreadsheet(pl.col(pl.String)))
        table = replace(table, header=header_of(names, header.line, header.separator), cells=cells)
    if is_sheet:
        return sheet.sheet_of(table)
    if is_samples:
        return _without_facts(source, Parsed("samples", NAME, _samples(table), table.warnings))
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
    rows = [(_ABOUT + name, str(value)) for name, value in facts.items() if value is not None]
    if parsed.kind != "samples" or not (rows or parsed.scenes):
        return table
    place = pl.when(metric=SCENE).then("value").cast(pl.UInt32)
    scene = pl.lit(pl.Series(parsed.scenes, dtype=pl.String)).gather(place)
    about = pl.DataFrame(rows, {"metric": pl.String, "label": pl.String}, orient="row")
    about = about.with_columns(scope=pl.lit(SYSTEM), time_s=table["time_s"].min())
    table = conform(table, TRACE_SAMPLES).with_columns(label=pl.coalesce(scene, "label"))
    return pl.concat([table, conform(about, TRACE_SAMPLES)])


def _without_facts(source: Source, parsed: Parsed) -> Parsed:
    if "label" not in (table := parsed.table).columns:
        return parsed
    is_fact = pl.col("metric").cat.starts_with(_ABOUT)
    said = dict(table.filter(is_fact)["metric", "label"].drop_nulls().rows())
    try:
        facts: dict[str, Any] = {
            n: to(said.pop(_ABOUT + n)) for n, to in _FACTS.items() if _ABOUT + n in said
        }
    except ValueError as error:
        raise source.error(f"a row of {_ABOUT}* has no number in its label: {error}") from None
    labels = {name.removeprefix(_ABOUT + _LABEL): value for name, value in said.items()}
    scenes = table.filter(metric=SCENE)["label"].drop_nulls().unique(maintain_order=True).to_list()
    place = pl.when(metric=SCENE).then("label").cast(pl.Enum(scenes)).to_physical()
    table = table.remove(is_fact).with_columns(value=pl.coalesce(place, "value"))
    return replace(parsed, table=table, labels=labels, scenes=scenes, **facts)


def _draws(table: Table) -> pl.DataFrame:
    table.required("draw")
    texts = samples.counters(table, skip=map(table.index, DRAWS))
    counters = zip(texts, table.numbers(list(texts.values())), strict=True)
    return pl.DataFrame({**{name: table.text(name) for name in DRAWS}, **dict(counters)})


FORMATS = (table_format(NAME, _is_converted, _read),)
