"""Splits a block of delimited text into columns, and says which of its rows are data."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from framecast.models.notes import Note, warning
from framecast.models.runs import Floats
from framecast.parsers.io.columns import runs_in
from framecast.parsers.io.limits import KIB
from framecast.parsers.io.numbers import MISSING
from framecast.parsers.io.text import Block, count_of, located

# A comment, or the fence around a pasted table. `#1 boss` beside other cells is a name.
_REMARK = r"^(?:#(?:[\s#]|$)|```)"
_TOTAL = r"(?i:totals?|grand total|sum|average|mean):*"
_ERROR_CELL = r"^#(?:[A-Z/0]+[!?]|N/A)$"
_WORD = r"[^\W\deE_]"
# Fewer rows than this much text holds may not show how the file writes its decimals.
_SHORT_BYTES = 64 * KIB
_BEYOND, _LINE = "beyond", "line"
# Totals are looked for in this many last rows, and compared with the look of this many.
_FOOTER_ROWS, _SAMPLE_ROWS = 4, 24
# A row that looks like any other must sum up this many: 10, 20 and 30 are no accident in data.
_MANY_ROWS = 10
# A spreadsheet saves its cells rounded as shown, but adds them up unrounded.
_ROUNDING = 0.002
_FIGURE, _LABEL = re.compile(r"[-+.,]?\d"), re.compile(r"[^#\d]*[^\W\d]")


@dataclass(frozen=True)
class Layout:
    """How to read a table's columns, by their positions. `read_parts` adds the header.

    `numbers` may come as Float64. `repeated` names stay untrimmed, for `looked_up` to trim each
    once. With `texts`, no other column is read. With `free_tail`, a row may run on beyond the
    header. `tidy` blanks the lines of a block that are no rows; none is then a total.
    """

    numbers: Collection[int] = ()
    repeated: Collection[int] = ()
    texts: Collection[int] | None = None
    free_tail: bool = False
    tidy: Callable[[Block], Block] | None = None
    names: tuple[str, ...] = ()
    separator: str = ","

    @cached_property
    def read(self) -> list[int]:
        """The first column tells remarks and totals from data, so it is always read."""
        texts = range(len(self.names)) if self.texts is None else self.texts
        return sorted({0, *self.numbers, *self.repeated, *texts})


def cut_off(line: int) -> Note:
    return warning("cut-off", f"line {line} is cut off, so it was dropped")


def left_out(code: str, lines: pl.Series, why: str) -> list[Note]:
    more = f", with {len(lines) - 1:,} more like it" if len(lines) > 1 else ""
    return [warning(code, f"line {n} {why}, so it was left out{more}") for n in lines[:1]]


totals_left_out = partial(left_out, "total-row", why="sums up the rows above it")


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


def rows_in(block: Block, layout: Layout) -> tuple[pl.DataFrame, pl.Series, tuple[Note, ...]]:
    """The cells of the data rows, in the columns that are read; their lines; the warnings."""
    warnings: list[Note] = []
    rows = _split_by_polars(block, layout)
    if rows is None:
        rows = _split(block, layout, warnings)
    if _may_hold_others(rows, layout):
        rows = _data_rows(_trimmed(rows), layout, warnings)
    else:
        rows = _trimmed(rows, but=layout.repeated)
    return rows, rows.drop_in_place(_LINE), tuple(warnings)


def _split_by_polars(block: Block, layout: Layout) -> pl.DataFrame | None:
    """What `_split` gives, five times faster, unless a row runs over its line or its header."""
    quotes, last = count_of(b'"', block.data), block.data[block.data.rfind(b"\n") + 1 :]
    # A last line with no end is whole if it has a cell for each column.
    is_cut = last and (b'"' in last or last.count(ord(layout.separator)) < len(layout.names) - 1)
    if is_cut or quotes % 2 or (quotes and b' "' in block.data):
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
                quote_char='"' if quotes else None,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore" if layout.free_tail else "raise",
                infer_schema_length=1,
            )
            read = (*map(str, layout.read), *[_BEYOND] * (not layout.free_tail))
            rows = scan.select(read).collect(engine="in-memory")
            fits = layout.free_tail or rows.drop_in_place(_BEYOND).null_count() == len(rows)
            if not fits or len(rows) != block.line_ends + bool(last):
                return None
            lines = np.arange(block.first_line, block.first_line + len(rows), dtype=np.uint32)
            return rows.hstack([pl.Series(_LINE, lines)])
    return None


def _split(block: Block, layout: Layout, warnings: list[Note]) -> pl.DataFrame:
    """A text column for each that is read, and each row's line."""
    # An open quote swallows the empty line that is added at the end.
    text = io.StringIO(block.text().removesuffix("\n") + "\n\n")
    reader = csv.reader(text, delimiter=layout.separator, skipinitialspace=True)
    rows, line, width = dict[int, list[str]](), block.first_line, len(layout.names)
    try:
        for cells in reader:
            rows[line], line = cells, block.first_line + reader.line_num
    except csv.Error:  # the cell has outgrown the reader's limit
        rows[line] = ['"']
    line, unclosed = rows.popitem()
    used = {n: x for n, x in rows.items() if "".join(x).strip() and not re.match(_REMARK, x[0])}
    last = block.first_line + block.line_ends
    # A typed sheet may leave out its rows' last cells; then a short last row is whole.
    if last in used and len(used.pop(last)) < min([width, *map(len, used.values())]):
        del rows[line := last]
    elif unclosed and line < last:
        raise located(block.file, "a quote opens here and is never closed. Close it", line)
    warnings += [cut_off(line)] * (line == last and not block.is_whole)
    for line, cells in rows.items() if not layout.free_tail else ():
        if "".join(cells[width:]).strip() and not re.match(_REMARK, cells[0]):
            advice = f"Put quotes around any value that holds {layout.separator!r}"
            problem = f"{len(cells)} cells, but the header has {width}"
            raise located(block.file, f"{problem}. {advice}", line)
    columns = {str(n): [x[n] if n < len(x) else None for x in rows.values()] for n in layout.read}
    found = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return found.with_columns(pl.Series(_LINE, list(rows), pl.UInt32))


def _trimmed(rows: pl.DataFrame, but: Collection[int] = ()) -> pl.DataFrame:
    """Text without padding, and null where it is empty."""
    if not (names := [x.name for x in rows if x.dtype == pl.String and int(x.name) not in but]):
        return rows
    text = pl.col(names)
    return rows.with_columns(text.str.strip_chars()).with_columns(pl.when(text != "").then(text))


def _other_start(layout: Layout) -> str:
    """The pattern of a first cell that may be no data."""
    header = re.sub(r"[^\w ]", ".", layout.names[0])
    return rf"^[ \t]*(?:#|```|(?:{_TOTAL}|{header})?[^\S\n]*$)"


def _may_hold_others(rows: pl.DataFrame, layout: Layout) -> bool:
    """Most blocks hold only data, which their first cells show, or else a full column."""
    first = rows["0"]
    if first.has_nulls() and not (layout.names[0] and 0 in rows.drop(_LINE).null_count().row(0)):
        return True
    starts = runs_in(first.drop_nulls())[1].to_list() if first.dtype == pl.String else []
    return bool(starts and re.search(_other_start(layout), "\n".join(starts), re.MULTILINE))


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
    remarks = suspects.filter(is_remark & ~is_alone)[_LINE]
    warnings += totals_left_out(suspects.filter(is_total)[_LINE])
    warnings += left_out("comment-row", remarks, "starts like a comment")
    is_comment = start.str.starts_with("#") & is_alone & ~start.str.contains(_ERROR_CELL)
    is_other = is_remark | is_total | is_header | is_comment
    return rows.filter(~pl.col(_LINE).is_in(suspects.filter(is_other)[_LINE].implode()))


@np.errstate(all="ignore")
def total_rows(
    cells: pl.DataFrame,
    earlier: Callable[[], Iterable[pl.DataFrame]] = tuple,
    is_label: Callable[[str], bool] = lambda word: False,
) -> list[int]:
    """The positions of the totals among the last rows. `earlier` gives the rows before `cells`.

    A total has one word at most. That is its label if it stands in a column of numbers, or beside
    a cell that only this row leaves empty, or if `is_label` says so.
    """
    found: list[int] = []
    for place in range(max(len(cells) - _FOOTER_ROWS, 2), len(cells)):
        places = [n for n in range(max(place - _SAMPLE_ROWS, 0), place + 1) if n not in found]
        sample = cells[places].cast(pl.String)
        listed = sample.to_dict(as_series=False)
        columns = [(name, above, cell) for name, (*above, cell) in listed.items()]
        words = [(above, cell) for _, above, cell in columns if _is_word(cell)]
        figures = [
            name
            for name, above, cell in columns
            if _FIGURE.match(cell or "") and set(above) != {cell}
        ]
        if len(words) > 1 or not figures:
            continue
        has_hole = any(cell is None and all(above) for _, above, cell in columns)
        is_labelled = any(
            has_hole or is_label(cell) or all(_FIGURE.match(each or "0") for each in above)
            for above, cell in words
            if cell not in above
        )
        # A long file is read again only for a row that could be a total.
        if is_labelled or all(_is_large(sample[name]) for name in figures):
            parts = [*earlier(), cells[: places[0]], sample]
            whole = (pl.concat(each[name].cast(pl.String) for each in parts) for name in figures)
            readings = list(map(_readings, whole))
            has_sum = any(_is_sum(x, is_labelled or has_hole) for both in readings for x in both)
            if has_sum or (is_labelled and all(any(map(_is_mean, both)) for both in readings)):
                found.append(place)
    return found


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in MISSING and bool(_LABEL.match(cell))


def _readings(cells: pl.Series) -> list[Floats]:
    """A column's numbers, as they are with a decimal point and with a decimal comma."""
    bare = (cells.str.replace_all(rf"[{group}\s'%]", "").str.replace(",", ".") for group in ",.")
    read = (each.cast(pl.Float64, strict=False).to_numpy() for each in bare)
    return [each[np.isfinite(each)] for each in read if np.isfinite(each[-1])]


def _is_large(cells: pl.Series) -> bool:
    return any(each[-1] >= each[:-1].sum() / 2 for each in _readings(cells))


def _is_sum(values: Floats, stands_out: bool) -> bool:
    above = values[:-1][values[:-1] != 0]
    # After equal frames, a freeze may well be as long as all of them.
    is_no_accident = above.size > 1 if stands_out else above.size >= _MANY_ROWS and np.ptp(above)
    return bool(is_no_accident) and _shows(values[-1], above.sum())


def _is_mean(values: Floats) -> bool:
    return values.size > 2 and _shows(values[-1], values[:-1].mean())


def _shows(cell: float, exact: float) -> bool:
    return any(abs(cell - round(exact, n)) <= _ROUNDING * abs(exact) for n in range(4))
