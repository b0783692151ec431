"""Sends a command's result where `--format` and `-o` ask: as its rows, or as a report."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import polars as pl

from framecast.api.formats import BINARY, ROWS, rows_as_text, write_rows
from framecast.api.results import Result
from framecast.cli.exits import until_closed
from framecast.models.errors import InputError
from framecast.models.notes import log_warnings
from framecast.models.text import printable
from framecast.reports.document import Document
from framecast.reports.report import Report

_Result = TypeVar("_Result", bound=Result)


def emit(
    result: _Result, build: Callable[[_Result], Report], format_: str, path: Path | None = None
) -> None:
    """Says the result's warnings, and writes its table or the report that `build` makes of it."""
    log_warnings(result.notes)
    document = Document(result.table, lambda: build(result))
    if path:
        document.save(path, format_)
        return
    if format_ in BINARY and sys.stdout.isatty():
        raise InputError(f"{format_} is binary: pipe it on, or give -o FILE")
    with until_closed(sys.stdout):
        if format_ in ROWS:
            write_rows(result.table, format_, sys.stdout.buffer)
        else:
            document.write(sys.stdout, format_)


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
                sys.stdout.buffer.write(rows_as_text(table, format_, is_first=not index))
            sys.stdout.flush()
