"""A report as one page that needs nothing from outside. No text can grow unbounded in it.

The answer and the tables are plain HTML, which reads well with scripts and styles off. A chart is
JSON, which Plotly's script draws. That script is only read: Plotly's Python is never imported.
"""

import base64
import codecs
import hashlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from framecast.reports.charts import TONES, Plot
from framecast.reports.columns import MOST_ROWS, Cell, Table
from framecast.reports.formatting import shortened
from framecast.reports.report import Details, Headline, Notes, Paragraph, Part, Report, Warnings

_MOST_NOTES, _MOST_HELD_ROWS = 40, 30_000
_LONGEST_CELL, _LONGEST_PARAGRAPH = 300, 2000
_NO_CHARTS = 'For the charts, run pip install ".[plot]" in framecast\'s folder, then this again.'
_HINT = re.compile(r"(?<![^\s(])(--[a-z]{2}|-o [A-Z]|`framecast )")
_CLAUSE = re.compile(r"(?<=[.;]) ")
_SENTENCE = re.compile(r"(?<=\. )(?=[A-Z0-9])")
# Only the page's own scripts may run, and nothing may be fetched. A saved image is a blob.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src blob: data:; script-src"
_DATA = files(__package__) / "data"
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def _escaped(error: Any) -> tuple[str, int]:
    """For scripts. The page is ASCII, so that a console of any encoding can pass it on."""
    found = next(_NOT_ASCII.finditer(error.object, error.start))
    return json.dumps(found[0].decode())[1:-1], found.end()


codecs.register_error("javascript", _escaped)


def write(report: Report, stream: IO[str]) -> None:
    stream.write(page(report).decode())


def chart_library() -> Path | None:
    """Plotly's script, where the `plot` extra is installed."""
    origin = getattr(find_spec("plotly"), "origin", None)
    return Path(origin).parent / "package_data/plotly.min.js" if origin else None


def page(report: Report) -> bytes:
    body = _Body(report)
    main = "\n".join(filter(None, body.elements(report.parts)))
    sources: list[Any] = [_DATA / "page.js"]
    if body.has_charts and body.library:
        sources += [body.library, _DATA / "charts.js"]
    elif body.has_charts:
        main = main.replace("</header>", f"</header>{_tag('p', _NO_CHARTS, 'notice')}", 1)
    scripts, hashes = zip(*map(_script, sources), strict=True)
    policy = " ".join([_POLICY, *hashes])
    name = f"framecast {report.command}"
    title = f"{name}: {shortened(report.subject, 80)}" if report.subject else name
    hints = "".join(_tag("li", each) for each in body.hints)
    hints = hints and f"<details><summary>For the command line</summary><ul>{hints}</ul></details>"
    text = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', title)}<style>{(_DATA / 'page.css').read_text('utf-8')}</style></head>\n"
        f"<body><main>{main}</main>\n<footer>{hints}<p>Made by framecast</p></footer>\n"
    )
    tags = (piece for each in scripts for piece in (b"<script>", each, b"</script>\n"))
    return b"".join([text.encode("ascii", "xmlcharrefreplace"), *tags, b"</body></html>\n"])


@lru_cache
def _script(path: Path) -> tuple[bytes, str]:
    """With its hash."""
    text = path.read_bytes().replace(b"\r", b"").decode("ascii", "javascript").encode()
    return text, f"'sha256-{_base64(hashlib.sha256(text).digest())}'"


class _Body:
    """Turns parts into elements, and keeps what the rest of the page must know of them."""

    def __init__(self, report: Report):
        self.report, self.library = report, chart_library()
        self.has_charts = False
        self.hints: dict[str, None] = {}

    def elements(self, parts: Iterable[Part]) -> Iterator[str]:
        for part in parts:
            match part:
                case Details(inner, ""):
                    yield from self.elements(inner)
                case Details(inner, anchor):
                    yield f'<dialog id="{anchor}">{"".join(self.elements(inner))}</dialog>'
                case Headline():
                    yield self._header(part)
                case Paragraph(text, strong):
                    yield _tag("p", self._for_readers(text), "strong" if strong else "")
                case Plot() if figure := self._figure(part):
                    kind = "wide" if part.timed else "chart"
                    yield f"<section class={kind}>{_tag('h2', part.title)}{figure}"
                    yield "<noscript>This chart needs scripts.</noscript></section>"
                case Table() if part.rows.height:
                    title = part.heading or part.title
                    figure = self._figure(part.chart.plot(title, part.rows)) if part.chart else ""
                    yield "<section class=both>" if figure else "<section>"
                    yield f"{_tag('h2', title)}{figure}{self._table(part)}</section>"
                case Warnings(lines):
                    yield self._list(Notes(lines, "Warnings"), "notice")
                case Notes():
                    yield self._list(part, "notes")

    def _for_readers(self, text: str, *, may_go: bool = False) -> str:
        """Without the clauses that name an option. The foot of the page has the whole text."""
        if not _HINT.search(text):
            return text
        self.hints[text] = None
        first, *rest = _CLAUSE.split(text)
        kept = " ".join([first, *(each for each in rest if not _HINT.search(each))])
        return "" if may_go and _HINT.search(first) else f"{kept.rstrip('.;')}."

    def _header(self, part: Headline) -> str:
        level = "h1" if part is self.report.parts[0] else "h2"
        lead, *rest = _SENTENCE.split(self._for_readers(part.text), maxsplit=1)
        about = part.about or ([self.report.subject] if level == "h1" else [])
        figures = "".join(
            f"<div>{_tag('dt', name)}{_tag('dd', value)}</div>"
            for name, value in part.figures.items()
        )
        return (
            f"<header class='{TONES.get(part.verdict, '')}'>"
            f"<{level}>{_text(lead)}{_tag('small', ''.join(rest))}</{level}>"
            f"{''.join(_tag('p', line, 'aside') for line in about)}</header>"
            f"{figures and f'<dl>{figures}</dl>'}"
        )

    def _list(self, notes: Notes, kind: str) -> str:
        lines = (self._for_readers(n, may_go=kind == "notes") for n in notes.first(_MOST_NOTES))
        items = "".join(_tag("li", line) for line in lines)
        title = _tag("h2", notes.title or "Assumptions and notes")
        return items and f"<section class={kind}>{title}<ul>{items}</ul></section>"

    def _figure(self, plot: Plot) -> str:
        if not any(panel.series for panel in plot.panels):
            return ""
        self.has_charts = True
        if not self.library:
            return ""
        data = f'<script type="application/json">{_json(plot)}</script>'
        anchor = plot.anchor and f' id="{plot.anchor}"'
        return f"<figure hidden{anchor}>{data}{_tag('figcaption', plot.caption.strip())}</figure>"

    def _table(self, table: Table) -> str:
        headers, columns = [], []
        for header, is_words, cells in table.shown(_MOST_HELD_ROWS):
            side = "left" if is_words else "right"
            headers.append(f"<th align={side}>{_text(header.strip(), _LONGEST_CELL)}</th>")
            columns.append([_cell(each, f"td align={side}") for each in cells])
        # A browser takes seconds to lay out thousands of rows, and no time to search them.
        rows = "".join(
            f"<tr{' hidden' if at >= MOST_ROWS else ''}>{''.join(cells)}</tr>\n"
            for at, cells in enumerate(zip(*columns, strict=True))
        )
        head = f"<thead><tr>{''.join(headers)}</tr></thead>" * any(map(str.strip, table.columns))
        count = len(columns[0])
        shown = f"{MOST_ROWS} of {count:,} shown" if count > MOST_ROWS else ""
        rest = self._for_readers(self.report.left_out(table, _MOST_HELD_ROWS))
        return (
            f"<div class=numbers data-most={MOST_ROWS}><output>{shown}</output><div>"
            f"<table cellpadding=4 rules=rows>{head}<tbody>{rows}</tbody></table>"
            f"</div>{_tag('p', rest, 'aside')}</div>"
        )


def _cell(cell: object, opening: str) -> str:
    text, tag = _text(str(cell), _LONGEST_CELL), opening.partition(" ")[0]
    if isinstance(cell, Cell):
        opening += f" class={cell.tone}" if cell.tone else ""
        opening += f' title="{_text(cell.hint)}"' if cell.hint else ""
        for name, fraction in (("share", cell.share), ("heat", cell.heat)):
            opening += "" if fraction is None else f" style=--{name}:{fraction:.3f}"
        if cell.link:
            text = f'<a href="#{cell.link}" aria-label="{_text(cell.hint) or text}">{text}</a>'
        if cell.within:
            text += f"<div>{' '.join(_cell(each, 'span') for each in cell.within)}</div>"
    return f"<{opening}>{text}</{tag}>"


def _json(plot: Plot) -> str:
    """Each array is there once, as 32-bit floats in Base64, and the plot has its place."""
    arrays: dict[bytes, int] = {}

    def place(values: Any) -> int:
        return arrays.setdefault(np.asarray(values, "<f4").tobytes(), len(arrays))

    described = json.dumps(msgspec.to_builtins(plot, enc_hook=place)).replace("<", "\\u003c")
    return f"""{{"plot":{described},"arrays":["{'","'.join(map(_base64, arrays))}"]}}"""


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@lru_cache(4096)
def _tag(tag: str, text: str, kind: str = "") -> str:
    return text and f"<{tag}{kind and f' class={kind}'}>{_text(text)}</{tag}>"


@lru_cache(4096)
def _text(text: str, longest: int = _LONGEST_PARAGRAPH) -> str:
    return html.escape(shortened(text, longest))
