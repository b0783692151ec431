"""Splits a block of delimited text into columns, and says which of its rows are data."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.parsers.io.columns import runs_in
from framecast.parsers.io.limits import KIB
from framecast.parsers.io.text import Block, count_of, located

# A comment, or the fence around a pasted table. `#1 boss` beside other cells is a name.
_REMARK = r"^(?:#(?:[\s#]|$)|```)"
_TOTAL = r"(?i:totals?|grand total|sum|average|mean):*"
_ERROR_CELL = r"^#(?:[A-Z/0]+[!?]|N/A)$"
_WORD = r"[^\W\deE_]"
# Fewer rows than this much text holds may not show how the file writes its decimals.
_SHORT_BYTES = 64 * KIB
_BEYOND, _LINE = "beyond", "line"
TOTAL_ROW, SUMS_UP = "total-row", "sums up the rows above it"


@dataclass(frozen=True)
class Layout:
    """A table's header, and how to read its columns, by their positions.

    `numbers` may come as Float64. `repeated` names stay untrimmed, for `looked_up` to trim each
    once. Without `others`, only those and `texts` are read. With `free_tail`, a row may run on
    beyond the header. `tidy` blanks the lines of a block that are no rows; none is then a total.
    """

    names: tuple[str, ...]
    separator: str
    numbers: tuple[int, ...] = ()
    repeated: tuple[int, ...] = ()
    others: bool = True
    free_tail: bool = False
    texts: tuple[int, ...] = ()
    tidy: Callable[[Block], Block] | None = None

    @cached_property
    def read(self) -> list[int]:
        """The first column tells remarks and totals from data, so it is always read."""
        named = {0, *self.numbers, *self.repeated, *self.texts}
        return sorted(range(len(self.names)) if self.others else named)


def cut_off(line: int) -> Note:
    return warning("cut-off", f"line {line} is cut off, so it was dropped")


def left_out(code: str, lines: pl.Series, why: str) -> list[Note]:
    more = f", with {len(lines) - 1:,} more like it" if len(lines) > 1 else ""
    return [warning(code, f"line {n} {why}, so it was left out{more}") for n in lines[:1]]


def in_records(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, joined where a quoted cell spans two, or where one is too short to judge."""
    held: list[Block] = []
    quotes = 0
    for block in blocks:
        if held and not quotes % 2 and block.is_whole and len(block.data) > _SHORT_BYTES:
            yield joined(held)
            held = []
        if block.data:
            held.append(block)
            quotes += count_of(b'"', block.data)
    if held:
        yield joined(held)


def joined(blocks: Sequence[Block]) -> Block:
    data = b"".join(block.data for block in blocks)
    return blocks[0]._replace(line_ends=sum(block.line_ends for block in blocks), data=data)


def rows_in(block: Block, layout: Layout) -> tuple[pl.DataFrame, pl.Series, list[Note]]:
    """The cells of the data rows, a column for each of the header's; their lines; the warnings."""
    warnings: list[Note] = []
    rows = _split_by_polars(block, layout)
    if rows is None:
        rows = _split(block, layout, warnings)
    if _may_hold_others(rows["0"], layout):
        rows = _data_rows(_trimmed(rows), layout, warnings)
    else:
        rows = _trimmed(rows, but=layout.repeated)
    lines = rows.drop_in_place(_LINE)
    unread = pl.Series([None]).new_from_index(0, len(rows))
    names = map(str, range(len(layout.names)))
    cells = pl.DataFrame([rows.get_column(name, default=unread).alias(name) for name in names])
    return cells, lines, warnings


def _split_by_polars(block: Block, layout: Layout) -> pl.DataFrame | None:
    """What `_split` gives, five times faster, unless a row runs over its line or its header."""
    if not block.is_whole or (b'"' in block.data and b' "' in block.data):
        return None
    text = dict.fromkeys((*map(str, range(len(layout.names))), _BEYOND), pl.String)
    # With any other separator, `1.234` may be a thousand.
    plain = dict.fromkeys(map(str, layout.numbers if layout.separator == "," else ()), pl.Float64)
    for schema in (text | plain, text) if plain else (text,):
        with suppress(pl.exceptions.PolarsError, OSError):  # it takes a leading `x^` for zlib
            scan = pl.scan_csv(
                block.data,
                has_header=False,
                separator=layout.separator,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore" if layout.free_tail else "raise",
                infer_schema_length=1,
            )
            read = (*map(str, layout.read), *[_BEYOND] * (not layout.free_tail))
            rows = scan.select(read).collect(engine="in-memory")
            fits = layout.free_tail or rows.drop_in_place(_BEYOND).null_count() == len(rows)
            if not fits or len(rows) != block.line_ends:
                return None
            lines = np.arange(block.first_line, block.first_line + len(rows), dtype=np.uint32)
            return rows.hstack([pl.Series(_LINE, lines)])
    return None


def _split(block: Block, layout: Layout, warnings: list[Note]) -> pl.DataFrame:
    """A text column for each that is read, and each row's line."""
    ends, width = rf"\x{ord(layout.separator):02x}\n", len(layout.names)
    text = block.text() + ("" if block.is_whole else "\n")
    # Each cell with the mark that ends it. A quote counts only at a cell's start.
    quoted = r' *"(?:[^"]|"")*"'
    cells = pl.Series([text]).str.extract_all(rf"(?:{quoted})?[^{ends}]*[{ends}]")[0]
    lasts = np.flatnonzero(cells.str.ends_with("\n").to_numpy())
    counts = np.diff(lasts, prepend=-1)
    firsts = lasts + 1 - counts
    breaks = cells.str.count_matches("\n", literal=True).to_numpy()
    lines = block.first_line + (breaks.cumsum() - breaks)[firsts]
    row_of = np.repeat(np.arange(counts.size), counts)

    cells = cells.str.head(-1).str.strip_chars_start(" ")
    has_quote = cells.str.starts_with('"')
    unclosed = row_of[(has_quote & ~cells.str.contains(rf'^{quoted}(?:[^"]|$)')).to_numpy()]
    if has_quote.any():
        inner = cells.str.slice(1).str.replace_many(['""', '"'], ['"', ""], leftmost=True)
        cells = inner.zip_with(has_quote, cells)
    filled = (cells.str.strip_chars() != "").to_numpy()

    # A typed sheet may leave out its rows' last cells; then a short last row is whole.
    used = np.logical_or.reduceat(filled, firsts)
    used &= ~cells.gather(firsts).str.contains(_REMARK).to_numpy()
    shortest = counts[:-1].min(initial=width, where=used[:-1])
    kept = counts.size
    if not block.is_whole and used[-1] and (counts[-1] < shortest or kept - 1 in unclosed):
        kept -= 1
        warnings.append(cut_off(int(lines[-1])))
    if (unclosed < kept).any():
        problem = "a quote opens here and is never closed. Close or delete it"
        raise located(block.file, problem, lines[unclosed[0]])
    beyond = row_of[filled & (np.arange(filled.size) - firsts[row_of] >= width) & used[row_of]]
    if beyond.size and not layout.free_tail:
        problem = (
            f"{counts[beyond[0]]} cells, but the header has {width}. "
            f"Put quotes around any value that holds {layout.separator!r}"
        )
        raise located(block.file, problem, lines[beyond[0]])
    cells = cells.extend_constant(None, 1)
    columns = {str(n): cells.gather(np.where(n < counts, firsts + n, -1)) for n in layout.read}
    return pl.DataFrame({**columns, _LINE: lines.astype(np.uint32)}).head(kept)


def _trimmed(rows: pl.DataFrame, but: Collection[int] = ()) -> pl.DataFrame:
    """Text without padding, and null where it is empty."""
    left = set(map(str, but))
    names = [
        column.name for column in rows if column.dtype == pl.String and column.name not in left
    ]
    if not names:
        return rows
    text = pl.col(names)
    return rows.with_columns(text.str.strip_chars()).with_columns(pl.when(text != "").then(text))


def _other_start(layout: Layout) -> str:
    """The pattern of a first cell that may be no data."""
    header = re.sub(r"[^\w ]", ".", layout.names[0])
    return rf"^[ \t]*(?:#|```|(?:{_TOTAL}|{header})?[^\S\n]*$)"


def _may_hold_others(first: pl.Series, layout: Layout) -> bool:
    """Most blocks hold only data, which their first cells show."""
    if first.has_nulls() or first.dtype != pl.String:
        return first.has_nulls()
    starts = "\n".join(runs_in(first)[1].to_list())
    return re.search(_other_start(layout), starts, re.MULTILINE) is not None


def _data_rows(rows: pl.DataFrame, layout: Layout, warnings: list[Note]) -> pl.DataFrame:
    """Without empty rows, remarks, totals, and the headers of joined exports."""
    names = list(map(str, layout.read))
    rows = rows.filter(pl.any_horizontal(pl.col(names).is_not_null()))
    cells = [pl.col(name).cast(pl.String) for name in names]
    start, rest = cells[0], cells[1:] or [pl.lit(None, pl.String)]
    is_alone = pl.all_horizontal(cell.is_null() for cell in rest)
    is_remark = start.str.contains(_REMARK) & pl.any_horizontal(cell.is_null() for cell in rest)
    is_total = start.str.contains(f"^{_TOTAL}$") & ~pl.any_horizontal(
        cell.str.contains(_WORD).fill_null(False) for cell in rest
    )
    is_header = pl.all_horizontal(
        cell.eq_missing(layout.names[index] or None)
        for index, cell in zip(layout.read, cells, strict=True)
    )
    suspects = rows.filter(start.str.contains(_other_start(layout)).fill_null(not layout.names[0]))
    if suspects.is_empty():
        return rows
    for code, found, why in (
        (TOTAL_ROW, is_total, SUMS_UP),
        ("comment-row", is_remark & ~is_alone, "starts like a comment"),
    ):
        warnings += left_out(code, suspects.filter(found)[_LINE], why)
    is_comment = start.str.starts_with("#") & is_alone & ~start.str.contains(_ERROR_CELL)
    is_other = is_remark | is_total | is_header | is_comment
    return rows.filter(~pl.col(_LINE).is_in(suspects.filter(is_other)[_LINE].implode()))
