"""A report as GitHub's Markdown: pure ASCII, so that no console or pipe can spoil it."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import IO

from framecast.models.text import printable
from framecast.reports.columns import Table
from framecast.reports.report import Headline, Notes, Paragraph, Part, Report, Warnings

# What Markdown, with GitHub's additions, would read as markup. Within a word, `_` is not.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
# At the start of a line, these would begin a list or a rule.
_LIST_MARK = re.compile(r"^(\d*)([-+.)])")


def write(report: Report, stream: IO[str]) -> None:
    blocks = (block for part in report.brief for block in _blocks(report, part) if block)
    stream.write("\n\n".join(blocks).encode("ascii", "xmlcharrefreplace").decode() + "\n")


def _blocks(report: Report, part: Part) -> Iterator[str]:
    match part:
        case Headline(text, about):
            yield _strong(text)
            yield from map(_line, about)
        case Paragraph(text, strong):
            yield _strong(text) if strong else _line(text)
        case Table() if part.rows.height:
            columns = ([each.header, *each.cells] for each in part.shown(part.brief))
            headers, *rows = ([_inert(str(c)) for c in row] for row in zip(*columns, strict=True))
            yield _heading(part.title)
            grid = [headers, ["---"] * len(headers), *rows]
            yield "\n".join(f"| {' | '.join(row)} |" for row in grid)
            yield _line(report.left_out(part, part.brief))
        case Warnings(lines):
            yield _listed("> -", (f"Warning: {line}" for line in lines))
        case Notes(lines, title) if lines:
            yield _heading(title)
            yield _listed("-", part.first(part.brief))


def _heading(title: str) -> str:
    return title and f"### {_inert(title)}"


def _listed(bullet: str, lines: Iterable[str]) -> str:
    return "\n".join(f"{bullet} {_line(line)}" for line in dict.fromkeys(lines))


def _strong(text: str) -> str:
    return f"**{_inert(text).strip()}**"


def _line(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", _inert(text).strip())


def _inert(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(text)), quote=False)
