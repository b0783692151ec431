"""Tables as people save them: any separator, title rows, padding and empty rows.

JSON, JSON Lines, Parquet, Arrow and data frames have their header found and rows read likewise.
"""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, pairwise, takewhile
from typing import Any

import polars as pl

from framecast.models.errors import InputError
from framecast.models.notes import Note
from framecast.parsers.io.cells import Layout, in_records, rows_in, total_rows, totals_left_out
from framecast.parsers.io.columns import overlapped
from framecast.parsers.io.numbers import NumberError, finite, looks_grouped, to_numbers
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.text import Block, lines_of, located

_SEPARATORS = ",;\t|"
# A header is looked for in this many lines that hold something.
TITLE_LINES = 50
_LOG_FIELDS = 8
_LETTER = re.compile(r"[^\W\d]")
_NOT_IN_KEY = re.compile(r"[\W_]+")
_PATTERN = re.compile(r"^(\*|\^.*\$)$")
_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
# A cell takes about this much memory, however well it was compressed.
_CELL_BYTES = 8


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without case, spacing or punctuation: `Time (ms)` is `time_ms`."""
    return _NOT_IN_KEY.sub("", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    # Trimmed; a column with no name has an empty one.
    names: tuple[str, ...]
    keys: tuple[str, ...]

    def has(self, *names: str) -> bool:
        return all(key(name) in self.keys for name in names)

    def index(self, file: str, name: str) -> int | None:
        if self.keys.count(key(name)) > 1:
            raise located(file, f"two columns are named {name}. Rename or delete one", self.line)
        return self.keys.index(key(name)) if self.has(name) else None


def header_of(names: Iterable[str], line: int = 1, separator: str = ",") -> Header:
    # Polars would take `*` or `^...$` for a pattern rather than a column's name.
    trimmed = tuple(_PATTERN.sub(r"(\1)", " ".join(name.split())) for name in names)
    return Header(line, separator, trimmed, tuple(map(key, trimmed)))


def headers_in(text: str, line: int) -> Iterator[Header]:
    """The headers that one line could be, the likeliest first."""
    present = [separator for separator in _SEPARATORS if separator in text]
    for separator in sorted(present, key=text.count, reverse=True):
        yield _split_header(text, line, separator)


# Each format in turn looks at the same lines.
@lru_cache(maxsize=TITLE_LINES * (len(_SEPARATORS) + 1))
def _split_header(text: str, line: int, separator: str) -> Header:
    names = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return header_of(names, line, separator)


@lru_cache(maxsize=1)
def _worded_lines(head_text: str) -> list[tuple[int, str]]:
    """The lines near the top that could be a header: not numbers, nor a log's `name=value` list."""
    lines = enumerate(lines_of(head_text), 1)
    filled = ((n, text) for n, text in lines if text.strip(_SEPARATORS + " "))
    return [
        (n, text)
        for n, text in islice(filled, TITLE_LINES)
        if _LETTER.search(text) and text.count("=") < max(text.count(",") / 2, _LOG_FIELDS)
    ]


def find_header(
    source: Source, accepts: Callable[[Header], bool], *, lone: bool = False
) -> Header | None:
    """The first line near the top that `accepts` takes for its header, or else a `lone` name."""
    if (names := column_names(source)) is not None:
        if not accepts(header_of(names)):
            return None
        if source.frame is None:
            source.frame = frame_of(source, _json_rows(source))
        return header_of(source.frame.columns)
    lines = _worded_lines(source.head_text)
    found = [each for line, text in lines for each in headers_in(text, line)]
    # A lone column shows no separator, and may have decimal commas.
    mark = ";" if lone and re.search(r"(?m)^ *\d+,\d+\s", source.head_text[:9999] + "\n") else ","
    found += [_split_header(text, line, mark) for line, text in lines if lone and "," not in text]
    return next(filter(accepts, found), None)


@dataclass(frozen=True)
class Table:
    """Trimmed text cells, null where empty. Columns are asked for by name, in any spelling."""

    file: str
    header: Header
    # Each column that was read, under its position.
    cells: pl.DataFrame
    lines: pl.Series
    warnings: tuple[Note, ...] = ()
    # What `lines` counts.
    place: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, problem: str) -> InputError:
        return located(f"{self.file}, {self.place} {self.lines[row]}", problem)

    def index(self, name: str) -> int | None:
        return self.header.index(self.file, name)

    def text(self, column: str | int) -> pl.Series:
        """A column by name or position; all null where the file has none of that name."""
        index = self.index(column) if isinstance(column, str) else column
        if index is None:
            return pl.Series(str(column), dtype=pl.String).extend_constant(None, len(self))
        return self.cells[str(index)].alias(self.header.names[index])

    def identifier(self, name: str | int) -> pl.Series:
        """A column of ids, which a data frame that was saved again turns from `7` into `7.0`."""
        return self.text(name).cast(pl.String).str.replace(r"^(\d+)[.,]0$", "$1")

    def required(self, name: str) -> pl.Series:
        return self.filled(self.text(name))

    def filled(self, column: pl.Series) -> pl.Series:
        if column.has_nulls():
            problem = f"{column.name} has no value. Fill it in, or delete the row"
            self.refuse(column.is_null(), problem)
        return column

    def refuse(self, wrong: pl.Series, problem: str) -> None:
        """Names the first line at which `wrong` is true."""
        if wrong.any():
            raise self.error(wrong.arg_true()[0], problem)

    def numbers(self, columns: Sequence[str | int | pl.Series]) -> list[pl.Series]:
        """Ask for all numeric columns at once: each helps to settle the others' decimal mark."""
        texts = [c if isinstance(c, pl.Series) else self.text(c) for c in columns]
        if any(column.dtype == pl.Float64 for column in texts):
            rest = [column for column in texts if column.dtype != pl.Float64]
            others = iter(self.numbers(rest) if rest else ())
            return [finite(each) if each.dtype == pl.Float64 else next(others) for each in texts]
        try:
            joined = pl.concat(texts, rechunk=True)
            values = to_numbers(joined, point_is_usual=self.header.separator == ",")
        except NumberError as error:
            column, row = divmod(error.index, len(self))
            raise self.error(row, f"{texts[column].name} {error}") from None
        found = [values.slice(n * len(self), len(self)).alias(t.name) for n, t in enumerate(texts)]
        for text, read in zip(texts, found, strict=True):
            if self.header.separator != "," and looks_grouped(text):
                problem = f"{text.name} is ambiguous: its mark seems to group thousands. Remove it"
                self.refuse((read < 1000) & text.str.contains("[.,]"), problem)
        return found

    def filter(self, keep: pl.Series) -> "Table":
        return replace(self, cells=self.cells.filter(keep), lines=self.lines.filter(keep))

    def without_totals(self, rows: list[int]) -> "Table":
        if not rows:
            return self
        kept = self.filter(~pl.int_range(len(self), eager=True).is_in(rows))
        said = totals_left_out(self.lines[rows])
        return replace(kept, warnings=(*self.warnings, *said))


def table_format(
    name: str, is_header: Callable[[Header], bool], read: Callable[[Source, Header], Parsed]
) -> Format:
    """A format that is known by its header."""

    def read_below(source: Source) -> Parsed:
        if not (header := find_header(source, is_header)):
            raise source.error(f"no {name} header near the top. Is this the right file?")
        return read(source, header)

    return Format(name, lambda source: bool(find_header(source, is_header)), read_below)


def read_table(
    source: Source, header: Header, required: Iterable[str] = (), numbers: Iterable[str] = ()
) -> Table:
    """The rows below `header`. Columns of `numbers` come as Float64 where they are plain."""
    places_of(source, header, required, required=True)
    layout = Layout(places_of(source, header, numbers))
    cells, notes = read_parts(source, header, layout, lambda x: x.cells.with_columns(line=x.lines))
    place = "line" if source.frame is None else "row"
    return Table(source.name, header, cells, cells.drop_in_place("line"), tuple(notes), place)


def places_of(
    source: Source, header: Header, names: Iterable[str], *, required: bool = False
) -> list[int]:
    found = {name: header.index(source.name, name) for name in names}
    for name in (name for name, index in found.items() if required and index is None):
        raise source.error(f"no column is named {name}. Add or rename one", header.line)
    return [index for index in found.values() if index is not None]


def read_parts(
    source: Source, header: Header, layout: Layout, reduce: Callable[[Table], pl.DataFrame]
) -> tuple[pl.DataFrame, list[Note]]:
    """What `reduce` keeps of the rows, a block at a time, and the warnings. None is an error."""
    source.check_width(len(header.names), header.line)
    layout = replace(layout, names=header.names, separator=header.separator)

    def blocks() -> Iterator[Block]:
        found = (block.below(header.line) for block in source.blocks())
        return in_records(map(layout.tidy, found) if layout.tidy else found)

    def reduced(pair: tuple[Any, Block | None]) -> tuple[pl.DataFrame, tuple[Note, ...]]:
        block, following = pair

        def earlier() -> Iterator[pl.DataFrame]:
            before = takewhile(lambda each: each.first_line < block.first_line, blocks())
            return (rows_in(each, layout)[0] for each in before)

        part = Table(source.name, header, *rows_in(block, layout))
        if not (following or layout.tidy):  # only the last block may end in totals
            part = part.without_totals(total_rows(part.cells, earlier))
        return reduce(part), part.warnings

    if source.frame is None:
        parts = list(overlapped(reduced, pairwise(chain(blocks(), [None]))))
    else:
        parts = [(reduce(_as_table(source.name, header, source.frame, layout)), ())]
    if not any(len(rows) for rows, _ in parts):
        raise source.error("it has a header but no complete rows. Export or fill it in again")
    rows = pl.concat((rows for rows, _ in parts), how="diagonal_relaxed", rechunk=False)
    return rows, [each for _, warnings in parts for each in warnings]


def _as_table(file: str, header: Header, frame: pl.DataFrame, layout: Layout) -> Table:
    """`frame` as cells, so that it is checked as a CSV file is. Its rows count from 1."""

    def cells(place: int) -> pl.Series:
        column = frame.to_series(place)
        is_plain = place in layout.numbers and column.dtype == pl.Float64
        return column if is_plain else column.cast(pl.String).str.strip_chars().replace("", None)

    try:
        found = pl.DataFrame({str(place): cells(place) for place in layout.read})
    except pl.exceptions.PolarsError:
        raise located(file, "a column holds lists or objects. Give a flat table") from None
    return Table(file, header, found, pl.int_range(1, len(frame) + 1, eager=True), place="row")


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
            is_file = source.start.startswith(_ARROW_FILE)
            table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(data).read_all()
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


def _json_rows(source: Source) -> list[Any]:
    if source.text.lstrip().startswith("["):
        return list(source.json)
    lines = enumerate(source.text.split("\n"), 1)
    return [source.load_json(row, line) for line, row in lines if row.strip()]
