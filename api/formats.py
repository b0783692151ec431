"""The format that a file's name asks for, and a table in each format of rows."""

import io
from pathlib import Path
from typing import BinaryIO

import polars as pl

from framecast.api.commands import FORMATS
from framecast.models.errors import InputError
from framecast.models.text import for_spreadsheet

BINARY = ("parquet", "arrow")
ROWS = ("json", "jsonl", "csv", *BINARY)
_IMAGES = (".png", ".svg", ".jpg", ".jpeg", ".pdf")
_SLICE_ROWS = 5_000


def format_of(path: Path) -> str:
    for format_, endings in FORMATS.items():
        if path.suffix.lower() in endings:
            return format_
    if path.suffix.lower() in _IMAGES:
        raise InputError(f"{path}: write a page (.html), and save a chart as an image from there")
    known = ", ".join(ending for endings in FORMATS.values() for ending in endings)
    raise InputError(f"{path}: no format for this name. End it in {known}, or give --format")


def write_rows(table: pl.DataFrame, format_: str, stream: BinaryIO) -> None:
    # Polars rewords a failed write, so it writes to memory and Python meets the closed pipe or
    # the full disk. Text goes a slice at a time, since it takes several times a table's memory.
    if format_ not in BINARY:
        for start in range(0, max(len(table), 1), _SLICE_ROWS):
            stream.write(rows_as_text(table.slice(start, _SLICE_ROWS), format_, is_first=not start))
        stream.write(b"]\n" * (format_ == "json"))
        return
    data = io.BytesIO()
    if format_ == "parquet":
        table.write_parquet(data)
    else:
        table.write_ipc(data, compat_level=pl.CompatLevel.oldest())
    stream.write(data.getbuffer())


def rows_as_text(rows: pl.DataFrame, format_: str, *, is_first: bool) -> bytes:
    if format_ == "csv":
        return for_spreadsheet(rows).write_csv(include_header=is_first).encode()
    if format_ == "jsonl":
        return rows.write_ndjson().encode()
    return (("[" if is_first else ",") + rows.write_json()[1:-1]).encode()
