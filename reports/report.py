"""What a command has to say, before it has a format.

A builder makes a `Report`, and each module of `writers` writes one. Every string in it is plain
text: builders never escape, and writers always do.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl
from msgspec import Struct

from framecast.models.notes import Note, remarks_in, warnings_in
from framecast.models.runs import Floats
from framecast.reports.charts import Plot
from framecast.reports.formatting import MISSING, number, percent

Row = dict[str, Any]
# Each header, with the name of its column or the function that makes its cell.
Columns = Mapping[str, str | Callable[[Row], object]]

MOST_ROWS, BRIEF_ROWS = 200, 10


class Verdict(Struct, frozen=True):
    """A cell such as `pass`, `no` or `undecided`, which writers colour by its meaning."""

    word: str | None

    def __str__(self) -> str:
        return self.word or MISSING


class Share(Struct, frozen=True):
    """A cell with a fraction: a percentage, and in the terminal a bar too."""

    fraction: float | None

    def __str__(self) -> str:
        return "" if self.fraction is None else percent(100 * self.fraction)


class Abbreviated(Struct, frozen=True):
    """A cell that the terminal shortens. It explains `short` with `key`, once, in the notes."""

    text: str
    short: str
    key: str

    def __str__(self) -> str:
        return self.text


class Gauge(Struct, frozen=True):
    """A cell that sketches a range against a target. Only the terminal has its column."""

    target: float
    value: float | None
    low: float | None
    high: float | None
    verdict: str | None


class Headline(Struct, frozen=True):
    """The answer in a sentence. Where a report has several, `about` says whose each one is."""

    text: str
    about: Sequence[str] = ()


class Heading(Struct, frozen=True):
    text: str


class Paragraph(Struct, frozen=True):
    text: str
    strong: bool = False
    # Left for the terminal to wrap, so that an address can be clicked or copied.
    unbroken: bool = False


class Table(Struct, frozen=True):
    """The first `left` columns are words, and the others figures."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1
    title: str = ""
    # How many rows there are, where `rows` has only the first of them.
    count: int = 0
    # The most rows for the terminal and Markdown, where that is fewer than a page has room for.
    brief: int | None = None
    # The terminal is narrow: it makes a table for each value of these columns, headed by it.
    split_by: Sequence[str] = ()
    # A page holds every row, and shows the first that match its search box.
    searchable: bool = False

    @classmethod
    def of(
        cls, frame: pl.DataFrame, columns: Columns, most: int = MOST_ROWS, **how: Any
    ) -> "Table":
        """The first rows of `frame`. A column whose name ends in `_pct` is shown in percent."""

        def cell(row: Row, column: str | Callable[[Row], object]) -> object:
            if not isinstance(column, str):
                return column(row)
            return percent(row[column]) if column.endswith("_pct") else row[column]

        first = frame.head(most).iter_rows(named=True)
        rows = [[cell(row, column) for column in columns.values()] for row in first]
        return cls(list(columns), rows, count=frame.height, **how)

    @property
    def total(self) -> int:
        return max(self.count, len(self.rows))

    def worded(self, most: int | None) -> list[Sequence[object]]:
        """The headers and the first rows, without the columns of gauges."""
        first = self.rows[0] if self.rows else self.headers
        kept = [at for at, cell in enumerate(first) if not isinstance(cell, Gauge)]
        return [[row[at] for at in kept] for row in (self.headers, *self.rows[:most])]


class Chart(Struct, frozen=True):
    """A plot and its numbers. Only a page draws the plot; other formats give the table."""

    title: str
    # Or the function that makes it, where that takes time.
    plot: Plot | Callable[[], Plot]
    table: Table
    caption: str = ""


class Sparklines(Struct, frozen=True):
    """Series by label, for the terminal. A page has a `TimeChart` instead."""

    time_s: Floats
    series: Mapping[str, Floats]


class Notes(Struct, frozen=True):
    """A bulleted list. Each distinct line is shown once."""

    lines: Sequence[str]
    title: str = ""
    # The most lines for the terminal and Markdown.
    brief: int | None = None

    def first(self, most: int | None) -> list[str]:
        distinct = list(dict.fromkeys(self.lines))
        shown = distinct[:most]
        more = len(distinct) - len(shown)
        return [*shown, f"and {more:,} more"] if more else shown


class Warnings(Struct, frozen=True):
    """For documents. The terminal has had them on standard error."""

    lines: Sequence[str]


class Details(Struct, frozen=True):
    """Parts that only a page has room for. No other format builds them, so they may be slow."""

    build: Callable[[], Iterable["Part"]]


Part = Headline | Heading | Paragraph | Table | Chart | Sparklines | Notes | Warnings | Details


class Case(Struct, frozen=True):
    """One verdict of a gate: one of `outcomes.EXIT_CODES`."""

    group: str
    name: str
    verdict: str
    message: str
    details: Sequence[str | None] = ()


class Report(Struct, frozen=True):
    """`parts` begin with a headline."""

    command: str
    parts: Sequence[Part]
    # What was read, for a page's title.
    subject: str = ""
    # None where nothing was judged, and so there is no JUnit. Only JUnit runs a generator here.
    cases: Iterable[Case] | None = None
    # Where the rows are that a table leaves out.
    rest: str = "-o FILE.csv"


def section(title: str, table: pl.DataFrame, columns: Columns, left: int = 1) -> Table:
    """`table` is sorted so that its first rows matter most."""
    brief = None if table.height <= 2 * BRIEF_ROWS else BRIEF_ROWS
    return Table.of(table, columns, left=left, title=title, brief=brief)


def noted(notes: Sequence[Note], *lines: str) -> list[Part]:
    """How a report ends: a result's warnings, then `lines` and its other notes."""
    warnings, remarks = ([n.text for n in pick(notes)] for pick in (warnings_in, remarks_in))
    return [Warnings(warnings), Notes([*lines, *remarks])]


def cell_text(cell: object) -> str:
    if cell is None:
        return MISSING
    return number(cell) if isinstance(cell, float) else str(cell)


def left_out(report: Report, count: int) -> str:
    return f"Left out: {count:,} more row{'s' * (count != 1)}. {report.rest} has them all."
