"""Snapdragon Profiler's Trace CSV: counter samples, and timed blocks on the GPU's stage tracks."""

import re

import polars as pl

from framecast.models.schemas import APP, SYSTEM, TRACE_SAMPLES, conform
from framecast.parsers import samples
from framecast.parsers.io.delimited import Header, Table, key, read_table, table_format
from framecast.parsers.io.numbers import check_units
from framecast.parsers.io.source import Parsed, Source

NAME = "Snapdragon Profiler Trace"
_REQUIRED = ("Track", "TimestampStart", "TimestampEnd", "Value")
_FLUSH = "flush"
_STAGES = {
    "surfaces": "surface_ms",
    "binning": "binning_ms",
    "render": "render_ms",
    "flushmarkers": _FLUSH,
}
# Any one word before a colon is a label too. These have several.
_LABELS = (
    r"(?:Surface|Bin) (?:Width|Height|ID)|Number of Bins|Render Mode|Flush Reason"
    r"|Cmd Flush Marker Timestamp|\w+"
)
# A unit in brackets after a track's name, which the size of a clock's readings shows as well.
_CLOCK_UNIT = re.compile(r"(?i)(?<=frequency)\s*[(\[][kmg]?hz[)\]]")
_MICROSECONDS_PER_MS = 1e3


def _is_header(header: Header) -> bool:
    return sum(map(header.has, (*_REQUIRED, "Block Name"))) >= len(_REQUIRED)


def _read(source: Source, header: Header) -> Parsed:
    table = read_table(source, header, _REQUIRED)
    rows = _rows(table)
    is_block = pl.col("end_us").is_not_null() | (pl.col("stage") == _FLUSH).fill_null(False)
    counters = rows.filter(~is_block, pl.col("value").is_not_null())
    stages = (
        rows.filter(is_block).drop_nulls("stage").with_columns(metric="stage", value="length_ms")
    )
    found = pl.concat([counters, stages.filter(pl.col("stage") != _FLUSH), _swaps(stages)])
    if found.is_empty():
        raise source.error(
            "the Trace has no counters and no rendering stages. Tick them and capture again"
        )
    found = found.sort("row", maintain_order=True).with_columns(
        label=pl.when(pl.col("metric") == "surface_ms").then(_surface_label())
    )
    found = found.with_columns(samples.from_first(found["start_us"], samples.MICROSECONDS_PER_S))
    surface_ms = stages.filter(stage="surface_ms")["value"].to_numpy()
    check_units(source.name, {"surface_us": surface_ms * _MICROSECONDS_PER_MS})
    result = conform(found, TRACE_SAMPLES)[list(TRACE_SAMPLES)]
    return Parsed("samples", NAME, result, table.warnings)


def _rows(table: Table) -> pl.DataFrame:
    track = table.required("Track")
    names = track.unique().to_list()
    stage = track.replace_strict({n: _STAGES.get(key(n)) for n in names}, return_dtype=pl.String)
    ids = {name: samples.metric_and_context(_CLOCK_UNIT.sub("", name))[0] for name in names}
    metric = track.replace_strict(ids)
    # A block's Value is no reading, and may be a word.
    readings = table.text("Value").set(stage.is_not_null(), None)
    ends = table.text("TimestampEnd")
    readings = readings.set(ends.str.contains(r"\d").fill_null(False), None)
    start_us, end_us, value = table.numbers(["TimestampStart", ends, readings])
    table.filled(start_us)
    table.refuse(end_us < start_us, "the block ends before it starts. Correct or delete the row")
    is_system = table.text("Process").str.to_lowercase().is_in(["system", "global"])
    return pl.DataFrame(
        {
            "process": table.identifier("Process ID"),
            "context": table.identifier("Context ID"),
            "scope": is_system.replace_strict({True: SYSTEM}, default=APP),
            "metric": metric,
            "stage": stage,
            "start_us": start_us,
            "end_us": end_us,
            "length_ms": (end_us - start_us).fill_null(0).to_numpy() / _MICROSECONDS_PER_MS,
            "value": value,
            "name": table.text("Block Name"),
            "extra": table.text("Extra Data"),
        }
    ).with_row_index("row")


def _piece(label: str) -> pl.Expr:
    """The value after `label:` in Extra Data, whatever separates the pieces."""
    pattern = rf"(?i)\b{label}\s*:[ \t]*([^,;|\t\n]+?)\s*(?:[,;|\t\n]|$|\b(?:{_LABELS})\s*:)"
    return pl.col("extra").str.extract(pattern)


def _swaps(stages: pl.DataFrame) -> pl.DataFrame:
    """The ends of frames. A surface's flush reason counts only where no marker gives them."""
    reason = pl.coalesce(_piece("Flush Reason"), "name")
    is_marker = pl.col("stage") == _FLUSH
    swaps = stages.filter(
        reason.str.contains("(?i)swap"),
        is_marker | ((pl.col("stage") == "surface_ms") & _piece("Flush Reason").is_not_null()),
    )
    return swaps.filter(is_marker | ~is_marker.any().over("process")).with_columns(
        metric=pl.lit("swap_ms"),
        start_us=pl.when(is_marker).then("start_us").otherwise("end_us"),
        value=pl.when(is_marker).then("value").otherwise(0.0),
    )


def _surface_label() -> pl.Expr:
    def count(label: str) -> pl.Expr:
        return _piece(label).str.extract(r"^(\d+)")

    # The next label's first words must not join the mode, whose name ends in one of these.
    mode = _piece("Render Mode").str.replace(r"(?i)(binning|direct)\s.*", "$1")
    size = count("Surface Width") + "x" + count("Surface Height")
    return surface_label(size, count("MSAA"), count("Number of Bins"), mode).fill_null(
        pl.col("name")
    )


def surface_label(size: pl.Expr, msaa: pl.Expr, bins: pl.Expr, mode: pl.Expr) -> pl.Expr:
    """As in `1920x1080, MSAA 4, 12 bins, HwBinning`, with the parts that are known."""
    parts = size, "MSAA " + msaa, (bins + " bins").replace("1 bins", "1 bin"), mode
    return pl.concat_str(parts, separator=", ", ignore_nulls=True).replace("", None)


FORMATS = (table_format(NAME, _is_header, _read),)
