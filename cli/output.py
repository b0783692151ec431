"""Sends a command's result where `--format` and `-o` ask: as its rows, or as a report."""

import io
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import IO, BinaryIO, TypeVar

import polars as pl

from framecast.api.commands import FORMATS
from framecast.api.files import replacing
from framecast.api.results import Result
from framecast.cli.exits import until_closed
from framecast.models.errors import InputError
from framecast.models.notes import log_warnings
from framecast.models.text import for_spreadsheet, printable
from framecast.reports.report import Report

_Result = TypeVar("_Result", bound=Result)
_BINARY = ("parquet", "arrow")
_ROWS = ("json", "jsonl", "csv", *_BINARY)
_SLICE_ROWS = 5_000


def emit(
    result: _Result, build: Callable[[_Result], Report], format_: str, path: Path | None = None
) -> None:
    """Says the result's warnings, and writes its table or the report that `build` makes of it."""
    log_warnings(result.notes)

    def write_report(stream: IO[str]) -> None:
        import_module(f"framecast.reports.writers.{format_}").write(build(result), stream)

    if path:
        with replacing(path) as stream:
            if format_ in _ROWS:
                write(result.table, format_, stream)
            else:
                write_report(text := io.StringIO())
                stream.write(text.getvalue().encode())
        return
    if format_ in _BINARY and sys.stdout.isatty():
        raise InputError(f"{format_} is binary: pipe it on, or give -o FILE")
    with until_closed(sys.stdout):
        if format_ in _ROWS:
            write(result.table, format_, sys.stdout.buffer)
        else:
            write_report(sys.stdout)


def emit_each(tables: Iterable[pl.DataFrame], format_: str) -> None:
    """Prints the samples of a live stream as they arrive."""
    from framecast.reports.analyze import live_line

    if format_ not in ("table", "jsonl", "csv"):
        raise InputError(f"{format_} cannot be written piece by piece. Use jsonl, csv or table")
    with until_closed(sys.stdout):
        for index, table in enumerate(tables):
            if format_ == "table":
                for rows in table.partition_by("sample", "process", "scope"):
                    print(printable(live_line(rows)))
            else:
                sys.stdout.buffer.write(_as_text(table, format_, is_first=not index))
            sys.stdout.flush()


def format_of(path: Path) -> str:
    for format_, endings in FORMATS.items():
        if path.suffix.lower() in endings:
            return format_
    known = ", ".join(ending for endings in FORMATS.values() for ending in endings)
    raise InputError(f"{path}: no format for this name. End it in {known}, or give --format")


def write(table: pl.DataFrame, format_: str, stream: BinaryIO) -> None:
    # Polars rewords a failed write, so it writes to memory and Python meets the closed pipe or
    # the full disk. Text goes a slice at a time, since it takes several times a table's memory.
    if format_ not in _BINARY:
        for start in range(0, max(len(table), 1), _SLICE_ROWS):
            stream.write(_as_text(table.slice(start, _SLICE_ROWS), format_, is_first=not start))
        stream.write(b"]\n" * (format_ == "json"))
        return
    data = io.BytesIO()
    if format_ == "parquet":
        table.write_parquet(data)
    else:
        table.write_ipc(data, compat_level=pl.CompatLevel.oldest())
    stream.write(data.getbuffer())


def _as_text(rows: pl.DataFrame, format_: str, *, is_first: bool) -> bytes:
    if format_ == "csv":
        return for_spreadsheet(rows).write_csv(include_header=is_first).encode()
    if format_ == "jsonl":
        return rows.write_ndjson().encode()
    return (("[" if is_first else ",") + rows.write_json()[1:-1]).encode()
