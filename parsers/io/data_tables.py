"""Tables in the data formats that `--format` writes: JSON, JSON Lines, Parquet and Arrow."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from framecast.parsers.io.source import Source

_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
# A cell takes about this much memory, however well it was compressed.
_CELL_BYTES = 8


def column_names(source: Source) -> list[str] | None:
    """None unless it is a data table. Of JSON rows only the first is looked at."""
    if source.frame is None and source.start.startswith((_PARQUET, _ARROW_FILE, _ARROW_STREAM)):
        source.frame = _binary(source)
    if source.frame is not None:
        return source.frame.columns
    if (start := source.head_text.lstrip().removeprefix("[").lstrip()).startswith("{"):
        with suppress(ValueError, RecursionError):
            return list(json.JSONDecoder().raw_decode(start)[0])
    return None


def read_frame(source: Source) -> pl.DataFrame:
    """The data table: a binary one as it is typed, and JSON rows as text."""
    if source.frame is None:
        source.frame = frame_of(source, list(_json_rows(source)))
    return source.frame


def _binary(source: Source) -> pl.DataFrame:
    # PyArrow checks damaged files where Polars would panic.
    import pyarrow as pa

    with source.stream() as stream:
        data = pa.py_buffer(stream.read())
    try:
        if source.start.startswith(_PARQUET):
            from pyarrow.parquet import ParquetFile

            file = ParquetFile(pa.BufferReader(data))
            size_bytes = file.metadata.num_rows * file.metadata.num_columns * _CELL_BYTES
            source.check_size(size_bytes, source.limits.file_bytes, " once unpacked")
            table = file.read()
        else:
            opened = (
                pa.ipc.open_file if source.start.startswith(_ARROW_FILE) else pa.ipc.open_stream
            )
            table = opened(data).read_all()
        table.validate(full=True)
        source.check_width(table.num_columns)
        return pl.DataFrame(table.replace_schema_metadata())
    except (pa.ArrowException, OSError, UnicodeError, pl.exceptions.PolarsError):
        raise source.error("the table is damaged or cut off. Convert the export again") from None


def frame_of(source: Source, rows: Sequence[Any]) -> pl.DataFrame:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or any(isinstance(v, dict | list) for v in row.values()):
            raise source.error(f"row {number} is no flat object. Give an array of flat rows")
    names = list(dict.fromkeys(name for row in rows for name in row))
    source.check_width(len(names))
    try:
        texts = [{name: str(x) for name, x in row.items() if x is not None} for row in rows]
        return pl.DataFrame(texts, dict.fromkeys(names, pl.String))
    except UnicodeError:
        raise source.error("a JSON text holds half a character. Convert it again") from None


def _json_rows(source: Source) -> Iterator[Any]:
    text = source.text
    if text.lstrip().startswith("["):
        yield from source.json
        return
    for line, row in enumerate(text.split("\n"), 1):
        if row.strip():
            yield source.load_json(row, line)
