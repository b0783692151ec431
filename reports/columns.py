"""A table of a report: a frame, and one declaration of its columns for every format."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct

from framecast.models.findings.units import UNIT_NAMES
from framecast.models.quantities import QUANTITIES
from framecast.reports.charts import TONES, Marks
from framecast.reports.formatting import MISSING, label, percent, plain

# Each header, with the name of its column, or with a function and the columns that it makes a
# cell from. A column is left out where this is None, or where it has no value in any row.
# Spaces at the end of a header are not shown, so they can tell two of one name apart.
Columns = Mapping[str, str | tuple[Callable[..., object], *tuple[str, ...]] | None]
MOST_ROWS, BRIEF_ROWS = 200, 10
_FIGURE = re.compile(r"(from )?[-+]?\d+(\.\d+)?(%| \S+| to \S+)|[-+]\d+\.\d")


class Cell(Struct, frozen=True):
    """Text with more to it, of which each format shows what it can."""

    text: str
    tone: str | None = None
    # A fraction, drawn as a bar.
    share: float | None = None
    # The terminal's shorter text. It explains that with `key`, once, in the notes.
    short: str = ""
    key: str = ""
    # For a page: a heat map's shade from 0 to 1, what the pointer shows, and cells within it.
    heat: float | None = None
    hint: str = ""
    within: Sequence["Cell"] = ()
    # An anchor on the page. `ANCHOR/START/END` also zooms its chart.
    link: str = ""

    def __str__(self) -> str:
        return self.text


class Gauge(Struct, frozen=True):
    """A cell that sketches a range against a target. Only the terminal has its column."""

    target: float
    value: float | None
    low: float | None
    high: float | None
    verdict: str | None


class Column(NamedTuple):
    header: str
    is_words: bool
    cells: list[str | Cell | Gauge]


def verdict(word: str | None) -> Cell:
    return Cell(word or MISSING, TONES.get(word))


def share(fraction: float | None) -> Cell:
    return Cell("" if fraction is None else percent(100 * fraction), share=fraction)


def linked(text: str, link: str | None) -> Cell:
    return Cell(text, link=link or "")


def term(name: str | None) -> Cell:
    """One of framecast's ids. The terminal keeps the id, which options and budgets take."""
    meaning = QUANTITIES[name].meaning if name in QUANTITIES else ""
    return Cell(label(name or MISSING), short=name or "", hint=meaning)


def unit(name: str | None) -> Cell:
    return Cell(UNIT_NAMES.get(name or "", name or MISSING), short=name or "")


_WORDED: dict[str, Callable[..., object]] = {
    **dict.fromkeys(("verdict", "holds"), verdict),
    **dict.fromkeys(("quantity", "cause", "limited_by"), term),
    "bottleneck": unit,
}


def _usual(column: pl.Series) -> Callable[..., object]:
    """How a column is shown where its declaration does not say."""
    if not column.dtype.is_numeric():
        return _WORDED.get(column.name.rstrip(), plain)
    if column.name.endswith("_pct"):
        return percent
    return share if column.name in ("share", "load", "utilization") else plain


def records(rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None)


def labelled(*names: str) -> Columns:
    return {label(name): name for name in names}


def titled(*names: str) -> Columns:
    return {name.capitalize(): name for name in names}


class Table(Struct, frozen=True):
    """`rows` are sorted so that the first matter most. A page sorts, filters and charts them."""

    rows: pl.DataFrame
    columns: Columns
    title: str = ""
    # A page's heading, where the other formats need no title or another.
    heading: str = ""
    chart: Marks | None = None
    # The most rows for the terminal and Markdown.
    brief: int | None = MOST_ROWS
    # The terminal is narrow: it makes a table for each value of these headers, headed by it.
    split_by: Sequence[str] = ()
    # It also makes one for each so many columns, with the first column again.
    wrap: int | None = None

    def shown(self, most: int | None, *, gauges: bool = False) -> Iterator[Column]:
        """The cells of the first rows."""
        for header, declared in self.columns.items():
            if declared is None:
                continue
            if isinstance(declared, str):
                declared = _usual(self.rows[declared]), declared
            make, *names = declared
            sources = [self.rows[name] for name in names]
            if all(each.null_count() == len(each) for each in sources):
                continue
            made: list[Any] = list(map(make, *(each[:most].to_list() for each in sources)))
            if gauges or not isinstance(made[0], Gauge):
                cells = [each if isinstance(each, Cell | Gauge) else plain(each) for each in made]
                yield Column(header, _is_words(sources[0], cells), cells)


def _is_words(source: pl.Series, cells: Sequence[object]) -> bool:
    """Text such as `+5.0%` or `from 12` is a figure too."""
    texts = (text for text in map(str, cells) if text not in ("", MISSING))
    is_figure = source.dtype != pl.List and all(map(_FIGURE.fullmatch, texts))
    return not (source.dtype.is_numeric() or is_figure)


def section(title: str, rows: pl.DataFrame, columns: Columns, chart: Marks | None = None) -> Table:
    """One of a report's several tables, of which the terminal has room for the first rows."""
    brief = None if rows.height <= 2 * BRIEF_ROWS else BRIEF_ROWS
    return Table(rows, columns, title, chart=chart, brief=brief)


def grid(
    rows: pl.DataFrame, down: Sequence[str], across: str, cell: Callable[..., object], most: int
) -> tuple[pl.DataFrame, Columns]:
    """A column for each of the first values of `across`, made from the column `_cell` of `rows`."""
    names = rows[across].fill_null(MISSING)
    # Users' names may be those of other columns. So these get numbers.
    places = {name: f"_{at}" for at, name in enumerate(names.unique(maintain_order=True)[:most])}
    placed = rows.select(*down, "_cell", names.replace_strict(places, default=None))
    wide = placed.drop_nulls(across).pivot(across, index=down, values="_cell")
    return wide, {**titled(*down), **{f"{name} ": (cell, at) for name, at in places.items()}}
