"""Excel workbooks. Each worksheet is read as the CSV that Excel would save of it."""

import io
import re
import zlib
from collections.abc import Iterator
from posixpath import basename
from xml.etree.ElementTree import Element, fromstring
from zipfile import BadZipFile, ZipFile

import fastexcel
import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.parsers.io.source import Source

# How the tag of a cell ends that holds something. One that is only formatted closes its own tag.
_FILLED = r"(?:[^<>]*[^/<>])?>"
_LAST_ROW = re.compile(rf'(?s).*c r="[A-Z]{{1,3}}(\d{{1,7}})"{_FILLED}'.encode())
# The reader keeps this much for every cell up to the last row and column, filled or not.
_CELL_BYTES = 32
# The reader takes these for empty cells. No spreadsheet has worked out a formula with no result.
_UNREAD = {
    "an error such as #DIV/0!": r' t="e"',
    "a formula with no result": r'\d"><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>',
}
# The built-in formats `0%` and `0.00%` (ECMA-376, part 1, 18.8.30).
_PERCENT_IDS = ("9", "10")
# A sign in quotes or after a backslash is only shown, and scales nothing.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_WRITTEN_OUT = " once its cells are written out"
_DAMAGED = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError),
    *(fastexcel.FastExcelError, SyntaxError, LookupError, pl.exceptions.PolarsError),
)


def worksheets(source: Source, warnings: list[Note]) -> Iterator[Source]:
    """The visible worksheets in order. Line numbers are the worksheet's row numbers."""
    limit = source.limits.document_bytes
    source.check_size(source.size_bytes, limit, " for a workbook")
    with source.stream() as stream:
        data = stream.read()
    try:
        archive = ZipFile(io.BytesIO(data))
        source.check_size(sum(x.file_size for x in archive.infolist()), limit, " once unpacked")
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            if name not in source.sheets:
                source.sheets[name] = _worksheet(source, archive, book, name, warnings)
            if found := source.sheets[name]:
                yield found
    except InputError:
        raise
    except _DAMAGED:
        raise source.error(
            "a zip archive, but no workbook that can be read. Unpack it, or save it again as .xlsx"
        ) from None


def _worksheet(
    source: Source, archive: ZipFile, book: fastexcel.ExcelReader, name: str, warnings: list[Note]
) -> Source | None:
    content = _sheet_part(archive, name)
    xml = _text(content)
    _check_extent(source, content, xml)
    _check_shared_texts(source, archive, xml)
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if sheet.visible != "visible" or not sheet.width:
        return None
    for what, pattern in _UNREAD.items():
        if at := xml.str.find(pattern)[0]:
            whole = xml[0]  # `at` counts characters
            tag = whole[whole.rfind("<", 0, at) : whole.find(">", at)]
            cell = "".join(re.findall(r' r="(\w+)"', tag))
            text = f"in {name}, cell {cell} holds {what}. Such cells are read as empty"
            warnings.append(warning("error-cells", text))
    cells = _as_shown(sheet.to_polars(), xml, _percent_styles(archive))
    text_bytes = sum(cells.select(pl.all().str.len_bytes().cast(pl.Int64).sum()).row(0))
    source.check_size(text_bytes, source.limits.document_bytes, _WRITTEN_OUT)
    text = cells.select(pl.all().str.replace_all(r"[\r\n]+", " ")).write_csv(include_header=False)
    found = Source(f"{source.name} [{name}]", source.limits, data=text.encode())
    found.whole, found.columns, found.book = source.whole, source.columns, source
    return found


def _check_extent(source: Source, content: bytes, xml: pl.Series) -> None:
    most = source.limits.document_bytes // _CELL_BYTES
    rows = int(last[1]) if (last := _LAST_ROW.match(content)) else 0
    # Most cells are in the first columns, which need no look if they would fit.
    first = chr(ord("A") + min(most // max(rows, 1), 25))
    tags = xml.str.extract_all(rf'c r="(?:[{first}-Z]|[A-Z]{{2,3}})\d+"{_FILLED}')[0]
    widest = max(tags.str.extract("([A-Z]+)").unique(), key=_column, default="A")
    if rows * (_column(widest) + 1) > most:
        raise source.error(
            f"a worksheet reaches {widest}{rows}, past the limit of {most:,} cells. "
            "Delete the stray cells, or save it as CSV"
        )


def _check_shared_texts(source: Source, archive: ZipFile, xml: pl.Series) -> None:
    """The reader copies a text into each cell that uses it."""
    shared = _text(_part(archive, "sharedStrings.xml")).str.extract_all(r"(?s)si>.*?si>|si/>")[0]
    sizes, limit = shared.str.len_bytes().cast(pl.Int64), source.limits.document_bytes
    if max(sizes, default=0) * xml.str.count_matches('"s"')[0] > limit:
        uses = xml.str.extract_all(r'"s"[^<>]*>\s*<[\w:]+>\d+')[0].str.extract(r"(\d+)$")
        source.check_size(int(sizes.gather(uses.cast(pl.UInt32)).sum()), limit, _WRITTEN_OUT)


def _column(letters: str) -> int:
    """`A` is 0."""
    return sum((ord(c) - ord("A") + 1) * 26**n for n, c in enumerate(reversed(letters))) - 1


def _as_shown(cells: pl.DataFrame, xml: pl.Series, percent: list[str]) -> pl.DataFrame:
    """`cells` with 0.45 as `45%` where so formatted, and a merged cell in each of its rows."""
    spans = xml.str.extract_all(r'mergeCell ref="[A-Z]+\d+:[A-Z]+\d+')[0]
    merged = [re.findall(r"([A-Z]+)(\d+)", each) for each in spans]
    merged = [corners for corners in merged if corners[0][1] != corners[1][1]]
    if not percent and not merged:
        return cells
    tags = _tags(xml)
    # The reader's table begins at the first column that holds anything.
    columns = dict(enumerate(cells, tags["column"].sort()[0]))
    for (column,), shown in tags.filter(pl.col("style").is_in(percent)).group_by("column"):
        values = columns[column].gather(shown["row"]).cast(pl.Float64, strict=False)
        texts = [None if each is None else f"{each * 100:.12g}%" for each in values]
        texts_or_own = pl.Series(texts, dtype=pl.String).fill_null(columns[column][shown["row"]])
        columns[column] = columns[column].scatter(shown["row"], texts_or_own)
    # A row with nothing of its own is only the lower half of a tall one.
    is_used = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    origins: dict[int, NDArray[np.int64]] = {}
    for (letters, top), (_, bottom) in merged:
        if (column := _column(letters)) in columns:
            rows = origins.setdefault(column, np.arange(len(cells)))[int(top) : int(bottom)]
            rows[is_used[int(top) : int(bottom)]] = int(top) - 1
    return pl.DataFrame(x.gather(origins[n]) if n in origins else x for n, x in columns.items())


def _tags(xml: pl.Series) -> pl.DataFrame:
    """Each filled cell's `row` and `column` from 0, and a number's `style`."""
    tag = pl.col("tag")
    is_row = tag.str.contains(r"^<(?:\w+:)?row")
    tags = pl.DataFrame({"tag": xml.str.extract_all(r"<(?:\w+:)?(?:row|c)(?: [^<>]*)?/?>")[0]})
    tags = tags.with_columns(nth_row=is_row.cum_sum(), letters=tag.str.extract(r' r="([A-Z]+)'))
    numbers = {each: _column(each) for each in tags["letters"].drop_nulls().unique()}
    # Addresses are optional.
    row = pl.when(is_row).then(pl.coalesce(tag.str.extract(r' r="(\d+)').cast(int), "nth_row"))
    column = pl.col("letters").replace_strict(numbers, default=None, return_dtype=pl.Int64)
    return tags.with_columns(
        row=row.forward_fill() - 1,
        column=column.fill_null(pl.int_range(pl.len()).over("nth_row") - 1),
        style=pl.when(~tag.str.contains(r' t="[^n]')).then(tag.str.extract(r' s="(\d+)')),
    ).filter(~is_row, ~tag.str.ends_with("/>"))


def _part(archive: ZipFile, file: str) -> bytes:
    """Nothing where the part is absent, as in an OpenDocument file."""
    return next((archive.read(name) for name in archive.namelist() if basename(name) == file), b"")


def _text(content: bytes) -> pl.Series:
    return pl.Series([content]).cast(pl.String)


def _elements(archive: ZipFile, file: str, path: str) -> list[Element]:
    return fromstring(_part(archive, file) or "<none/>").findall(path)


def _sheet_part(archive: ZipFile, sheet: str) -> bytes:
    named = (x for x in _elements(archive, "workbook.xml", ".//{*}sheet") if x.get("name") == sheet)
    ids = [value for each in named for name, value in each.items() if name.endswith("}id")]
    links = _elements(archive, "workbook.xml.rels", "{*}Relationship")
    files = (basename(link.get("Target", "")) for link in links if link.get("Id") in ids)
    return _part(archive, next(files, "none"))


def _percent_styles(archive: ZipFile) -> list[str]:
    forms = _elements(archive, "styles.xml", "{*}numFmts/{*}numFmt")
    own = [x.get("numFmtId") for x in forms if "%" in _LITERAL.sub("", x.get("formatCode", ""))]
    styles = _elements(archive, "styles.xml", "{*}cellXfs/{*}xf")
    return [str(n) for n, xf in enumerate(styles) if xf.get("numFmtId") in (*_PERCENT_IDS, *own)]
