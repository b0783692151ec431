"""A report in a terminal, which may lack colour and UTF-8."""

import math
from collections.abc import Sequence
from typing import IO

import numpy as np
from msgspec.structs import replace
from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from framecast.models.runs import Floats, median
from framecast.models.text import printable
from framecast.reports.charts import GREEN, GREY, RED, colour_of
from framecast.reports.formatting import number
from framecast.reports.report import (
    Abbreviated,
    Chart,
    Details,
    Gauge,
    Heading,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Share,
    Sparklines,
    Table,
    Verdict,
    Warnings,
    cell_text,
    left_out,
)

_STYLES = {GREEN: "green", RED: "bold red", GREY: "yellow"}
_BAR_CELLS, _GAUGE_CELLS = 10, 15
# A gauge reaches this factor each way from its target.
_GAUGE_REACH = 4.0
# Figures stay on one line while that leaves each column of words this many cells.
_LEAST_WORD_CELLS = 8


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def console(file: IO[str]) -> Console:
    return _Console(file=file, markup=False, emoji=False, highlight=False)


def write(report: Report, stream: IO[str]) -> None:
    show(report, console(stream))


def show(report: Report, out: Console) -> None:
    last: Part | None = None
    for part in _shown(report):
        runs_on = isinstance(part, Paragraph) and isinstance(last, Headline | Heading | Paragraph)
        if last and not runs_on:
            out.print()
        last = part
        match part:
            case Headline(text, about):
                for index, line in enumerate(about):
                    out.print(_text(out, line, "" if index else "bold"), overflow="fold")
                if about:
                    out.print()
                out.print(_text(out, text, "bold"))
            case Heading(text):
                out.print(_text(out, text, "bold"))
            case Paragraph(text, strong, unbroken):
                out.print(_text(out, text, "bold" * strong), soft_wrap=unbroken)
            case Table():
                _table(out, report, part)
            case Sparklines():
                _sparklines(out, part)
            case Notes():
                _notes(out, part)


def _shown(report: Report) -> list[Part]:
    parts = [each.table if isinstance(each, Chart) else each for each in report.parts]
    tables = (part for part in parts if isinstance(part, Table))
    keys = {_key(cell): None for each in tables for row in each.rows[: each.brief] for cell in row}
    lines, last = list(filter(None, keys)), parts[-1]
    if isinstance(last, Notes) and not last.title:
        parts[-1] = replace(last, lines=[*lines, *last.lines])
    else:
        parts.append(Notes(lines))
    return list(filter(_has_content, parts))


def _has_content(part: Part) -> bool:
    match part:
        case Details() | Warnings() | Table(rows=[]) | Notes(lines=[]):
            return False
    return True


def _key(cell: object) -> str:
    """How to read a cell that only the terminal draws so."""
    if isinstance(cell, Gauge):
        low, high = cell.target / _GAUGE_REACH, cell.target * _GAUGE_REACH
        return f"The chart runs from {low:g} to {high:g} on a log scale."
    return cell.key if isinstance(cell, Abbreviated) else ""


def _text(out: Console, text: str, style: str = "") -> Text:
    """What the console cannot show is spelled out before the layout, so columns stay in line."""
    return Text(
        printable(text).encode(out.encoding, "backslashreplace").decode(out.encoding), style
    )


def _notes(out: Console, notes: Notes) -> None:
    if notes.title:
        out.print(_text(out, f"{notes.title}:"))
    listed = Grid.grid(padding=(0, 1))
    listed.add_column()
    listed.add_column(overflow="fold")
    for line in notes.first(notes.brief):
        listed.add_row("-", _text(out, line))
    out.print(listed)


def _table(out: Console, report: Report, table: Table) -> None:
    rows = table.rows[: table.brief]
    if table.title:
        out.print(_text(out, table.title, "bold"))
    heads = [table.headers.index(name) for name in table.split_by]
    kept = [at for at in range(len(table.headers)) if at not in heads]
    sections: dict[str, list[Sequence[object]]] = {}
    for row in rows:
        heading = ": ".join(cell_text(row[at]) for at in heads)
        sections.setdefault(heading, []).append([row[at] for at in kept])
    headers, left = [table.headers[at] for at in kept], sum(at < table.left for at in kept)
    for index, (heading, listed) in enumerate(sections.items()):
        if index:
            out.print()
        if heading:
            out.print(_text(out, heading, "bold"))
        out.print(_grid(out, headers, listed, left))
    if table.total > len(rows):
        out.print(_text(out, left_out(report, table.total - len(rows))))


def _grid(out: Console, headers: Sequence[str], rows: list[Sequence[object]], left: int) -> Grid:
    lines = [[_cell(out, cell) for cell in row] for row in (headers, *rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    roomy = sum(widths[left:]) + 2 * len(widths) + _LEAST_WORD_CELLS * left <= out.width
    grid = Grid(
        box=box.SIMPLE_HEAD if any(headers) else None,
        show_header=any(headers),
        pad_edge=False,
        show_edge=False,
        collapse_padding=any(headers),
    )
    for at, header in enumerate(lines[0]):
        words = at < left
        grid.add_column(
            header, justify="left" if words else "right", overflow="fold", no_wrap=roomy > words
        )
    for line in lines[1:]:
        grid.add_row(*line)
    return grid


def _cell(out: Console, cell: object) -> Text:
    match cell:
        case Verdict(word):
            return _text(out, str(cell), _STYLES.get(colour_of(word), ""))
        case Share(fraction) if fraction is not None:
            full, empty = "#." if out.options.ascii_only else "█░"
            bar = full * round(min(max(fraction, 0), 1) * _BAR_CELLS)
            return Text(f"{cell} {bar.ljust(_BAR_CELLS, empty)}")
        case Abbreviated():
            return _text(out, cell.short)
        case Gauge():
            return Text(_gauge(out, cell), _STYLES.get(colour_of(cell.verdict), ""), no_wrap=True)
    return _text(out, cell_text(cell))


def _gauge(out: Console, gauge: Gauge) -> str:
    """The range on a log scale, with the target in the middle."""
    line, point, goal, crossing = "-o|+" if out.options.ascii_only else "─●│┼"
    middle = _GAUGE_CELLS // 2

    def place(value: float) -> int:
        reach = math.log(max(value, 1e-9) / gauge.target) / math.log(_GAUGE_REACH)
        # Only a figure that equals the target may stand on it.
        steps = math.ceil(min(abs(reach), 1) * middle - 1e-6)
        return middle + int(math.copysign(steps, reach))

    cells = [" "] * _GAUGE_CELLS
    if gauge.low and gauge.high:
        for at in range(place(gauge.low), place(gauge.high) + 1):
            cells[at] = line
    cells[middle] = goal if cells[middle] == " " else crossing
    if gauge.value:
        cells[place(gauge.value)] = point
    # A table drops the spaces that end a cell, so the ends are marked.
    return f"[{''.join(cells)}]"


def _sparklines(out: Console, part: Sparklines) -> None:
    room = max(8, *map(len, part.series)) + 1
    width = min(max(min(out.width, 100) - room - 17, 10), part.time_s.size)
    marks = "_.-~=+*#" if out.options.ascii_only else "▁▂▃▄▅▆▇█"
    for label, values in part.series.items():
        heights, top = _heights(part.time_s, values, width)
        line = "".join(" " if np.isnan(h) else marks[round(h * (len(marks) - 1))] for h in heights)
        out.print(_text(out, f"{label:<{room}}{line} 0 to {number(top)}"))


def _heights(time_s: Floats, values: Floats, width: int) -> tuple[Floats, float]:
    """Medians over equal steps of time, as shares of the top that it also returns."""
    steps = np.searchsorted(time_s, np.linspace(time_s[0], time_s[-1], width + 1)[1:-1])
    levels = [median(step) for step in np.split(values, steps)]
    # One stall must not flatten the rest of the line.
    known = [level for level in levels if level >= 0] or [0.0]
    top = float(min(max(known), 2 * np.quantile(known, 0.9)))
    return np.clip(np.divide(levels, top or 1), 0, 1), top
