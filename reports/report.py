"""What a command has to say, before it has a format.

A builder makes a `Report`, and each module of `writers` writes one. Every string in it is plain
text: builders never escape, and writers always do.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from framecast.models.notes import Note, remarks_in, warnings_in
from framecast.models.runs import Floats
from framecast.reports.charts import Plot
from framecast.reports.columns import Table


class Headline(Struct, frozen=True):
    """The answer in a sentence. Where a report has several, `about` says whose each one is."""

    text: str
    about: Sequence[str] = ()
    # A page marks the answer with its verdict, and sets the main figures under it, by label.
    verdict: str | None = None
    figures: Mapping[str, str] = {}


class Paragraph(Struct, frozen=True):
    text: str
    strong: bool = False
    # Left for the terminal to wrap, so that an address can be clicked or copied.
    unbroken: bool = False


class Sparklines(Struct, frozen=True):
    """Series by label, for the terminal. A page has a `Plot` instead."""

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
    """Parts that only a page has room for. No other format runs a generator here."""

    parts: Iterable["Part"]
    # With an anchor, they stay out of sight until a link opens them.
    anchor: str = ""
    # What the other formats have in their place.
    instead: Sequence["Part"] = ()


Part = Headline | Paragraph | Table | Plot | Sparklines | Notes | Warnings | Details


class Case(Struct, frozen=True):
    """One verdict of a gate: one of `outcomes.EXIT_CODES`."""

    group: str
    name: str
    verdict: str
    message: str
    details: Sequence[str | None] = ()


class Report(Struct, frozen=True):
    """`parts` begin with a headline. A report is written once, since it holds generators."""

    command: str
    parts: Sequence[Part]
    # What was read, for a page's title.
    subject: str = ""
    # None where nothing was judged, and so there is no JUnit. Only JUnit runs a generator here.
    cases: Iterable[Case] | None = None
    # Where the rows are that a table leaves out.
    rest: str = "-o FILE.csv"

    @property
    def brief(self) -> list[Part]:
        """The parts for any format but a page."""
        return [p for x in self.parts for p in (x.instead if isinstance(x, Details) else [x])]

    def left_out(self, table: Table, most: int | None) -> str:
        """What to say under the first rows of a table."""
        more = table.rows[most:].height if most else 0
        rows = "row" if more == 1 else "rows"
        return f"Left out: {more:,} more {rows}. {self.rest} has them all." if more else ""


def noted(notes: Sequence[Note], *lines: str) -> list[Part]:
    """How a report ends: a result's warnings, then `lines` and its other notes."""
    warnings, remarks = ([n.text for n in pick(notes)] for pick in (warnings_in, remarks_in))
    return [Warnings(warnings), Notes([*lines, *remarks])]
