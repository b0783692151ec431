"""A report in a terminal, which may lack colour and UTF-8."""

import math
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from msgspec.structs import replace
from rich import box
from rich.console import Console
from rich.table import Column as GridColumn
from rich.table import Table as Grid
from rich.text import Text

from framecast.models.runs import Floats, median
from framecast.models.text import printable
from framecast.reports.charts import BAD, DOUBT, GOOD, TONES
from framecast.reports.columns import Cell, Column, Gauge, Table
from framecast.reports.formatting import number
from framecast.reports.report import Headline, Notes, Paragraph, Report, Sparklines

_STYLES: dict[str | None, str] = {GOOD: "green", BAD: "bold red", DOUBT: "yellow"}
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
    out, keys = console(stream), list[str]()
    last = None
    for part in _shown(report, keys):
        if last and not (isinstance(part, Paragraph) and isinstance(last, Headline | Paragraph)):
            out.print()
        last = part
        match part:
            case Headline(text, about):
                for index, line in enumerate(about):
                    out.print(_text(out, line, "" if index else "bold"), overflow="fold")
                if about:
                    out.print()
                out.print(_text(out, text, "bold"))
            case Paragraph(text, strong, unbroken):
                out.print(_text(out, text, "bold" if strong else ""), soft_wrap=unbroken)
            case Table():
                columns = list(part.shown(part.brief, gauges=True))
                keys += filter(None, (_key(cell) for each in columns for cell in each.cells))
                _table(out, part, columns)
                if rest := report.left_out(part, part.brief):
                    out.print(_text(out, rest))
            case Sparklines():
                _sparklines(out, part)
            case Notes():
                _notes(out, part)


def _shown(report: Report, keys: list[str]) -> Iterator[object]:
    """The parts with something to print. The last notes begin with the `keys` found by then."""
    *parts, last = report.brief
    if not isinstance(last, Notes) or last.title:
        parts, last = [*parts, last], Notes([])
    for part in parts:
        match part:
            case Table(rows) if rows.height:
                yield part
            case Headline() | Paragraph() | Sparklines() | Notes([_, *_]):
                yield part
    if lines := [*keys, *last.lines]:
        yield replace(last, lines=lines)


def _key(cell: object) -> str:
    """How to read a cell that only the terminal draws so."""
    if isinstance(cell, Gauge):
        low, high = cell.target / _GAUGE_REACH, cell.target * _GAUGE_REACH
        return f"The chart runs from {low:g} to {high:g} on a log scale."
    return cell.key if isinstance(cell, Cell) else ""


def _text(out: Console, text: str, style: str = "") -> Text:
    """What the console cannot show is spelled out before the layout, so columns stay in line."""
    encoded = printable(text).encode(out.encoding, "backslashreplace")
    return Text(encoded.decode(out.encoding), style)


def _notes(out: Console, notes: Notes) -> None:
    if notes.title:
        out.print(_text(out, f"{notes.title}:"))
    listed = Grid.grid("", GridColumn(overflow="fold"), padding=(0, 1))
    for line in notes.first(notes.brief):
        listed.add_row("-", _text(out, line))
    out.print(listed)


def _table(out: Console, table: Table, columns: list[Column]) -> None:
    if table.title:
        out.print(_text(out, table.title, "bold"))
    heads = [each for name in table.split_by for each in columns if each.header == name]
    first, *others = (each for each in columns if each not in heads)
    sections: dict[str, list[int]] = {}
    for row in range(len(first.cells)):
        sections.setdefault(": ".join(str(each.cells[row]) for each in heads), []).append(row)
    step = table.wrap or len(columns)
    for index, (heading, rows) in enumerate(sections.items()):
        for start in range(0, len(others) or 1, step):
            if index or start:
                out.print()
            if heading:
                out.print(_text(out, heading, "bold"))
            out.print(_grid(out, [first, *others[start : start + step]], rows))


def _grid(out: Console, columns: list[Column], rows: Sequence[int]) -> Grid:
    has_headers = any(each.header.strip() for each in columns)
    grid = Grid(
        box=box.SIMPLE_HEAD if has_headers else None,
        show_header=has_headers,
        pad_edge=False,
        show_edge=False,
        collapse_padding=has_headers,
    )
    texts = [
        [_text(out, each.header.strip()), *(_cell(out, each.cells[row]) for row in rows)]
        for each in columns
    ]
    needed = sum(
        2 + (_LEAST_WORD_CELLS if each.is_words else max(text.cell_len for text in own))
        for each, own in zip(columns, texts, strict=True)
    )
    headers, *lines = zip(*texts, strict=True)
    for each, header in zip(columns, headers, strict=True):
        if each.is_words:
            grid.add_column(header, overflow="fold")
        else:
            grid.add_column(header, justify="right", overflow="fold", no_wrap=needed <= out.width)
    for line in lines:
        grid.add_row(*line)
    return grid


def _cell(out: Console, cell: str | Cell | Gauge) -> Text:
    match cell:
        case Cell(share=float(fraction)):
            full, empty = "#." if out.options.ascii_only else "█░"
            bar = full * round(min(max(fraction, 0), 1) * _BAR_CELLS)
            return Text(f"{cell} {bar.ljust(_BAR_CELLS, empty)}")
        case Cell():
            return _text(out, cell.short or cell.text, _STYLES.get(cell.tone, ""))
        case Gauge():
            return Text(_gauge(out, cell), _STYLES.get(TONES.get(cell.verdict), ""), no_wrap=True)
    return _text(out, cell)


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
