"""Reads a page without a browser: its text, its tables and the data of its charts."""

import base64
import json
import re
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

from support import run


class Page(HTMLParser):
    """`text` is what a reader sees with scripts off. `tables` and `plots` go by their headings."""

    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.answer = html, "", ""
        self.tables, self.plots, self.tags, self.links = {}, {}, set(), []
        self._open, self._heading = [], ""
        self.feed(html[: html.index("</main>")])

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._open.append(tag)
        self.links += [value for name, value in attrs if name == "href"]
        if tag in ("h2", "section"):
            self._heading = ""
        elif tag == "table":
            self._rows = []
            self.tables.setdefault(self._heading, self._rows)
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")

    def handle_endtag(self, tag):
        while self._open.pop() != tag:
            pass
        self.text += " "

    def handle_data(self, data):
        if "script" in self._open:
            self.plots.setdefault(self._heading, []).append(_plot(**json.loads(data)))
        elif "main" in self._open:
            self.text += data
            self.answer += data * ("h1" in self._open)
            self._heading += data * ("h2" in self._open)
            if {"td", "th"} & {*self._open}:
                self._rows[-1][-1] += data

    def numbers(self, title):
        """The rows of the first table whose heading starts so, by header."""
        headers, *rows = next(t for name, t in self.tables.items() if name.startswith(title))
        return [dict(zip(headers, row, strict=True)) for row in rows]

    def plot(self, title):
        return next(each[0] for name, each in self.plots.items() if name.startswith(title))

    def series(self, title):
        """A plot's series by label, and its lanes by name. The first of a label counts."""
        panels = self.plot(title)["panels"]
        named = [
            (each["label"] or (each.get("style") == "spans" and panel["rows"][0]) or "", each)
            for panel in panels
            for each in panel["series"]
        ]
        return dict(reversed(named))

    def marks(self, title, *styles):
        """Where each named row's bar or dot stands, with its range."""
        (panel,) = self.plot(title)["panels"]
        return {
            panel["rows"][int(y)]: (x, *(each[end][at] for end in ("low", "high") if end in each))
            for each in panel["series"]
            if each["style"] in (styles or ("bars", "dots"))
            for at, (x, y) in enumerate(zip(each["x"], each["y"], strict=True))
        }


def _plot(plot, arrays):
    for series in (each for panel in plot["panels"] for each in panel["series"]):
        for name in {"x", "y", "low", "high"} & series.keys():
            series[name] = np.frombuffer(base64.b64decode(arrays[series[name]]), "<f4").tolist()
    return plot


@pytest.fixture
def page(tmp_path):
    """The page that a command writes, which has an answer and no option in its words."""

    def write(command, *args, code=0):
        path = tmp_path / "out" / "report.html"
        path.parent.mkdir(exist_ok=True)
        result = run(command, *args, "-o", path.parent if command == "fleet" else path)
        assert result.code == code, result.err
        found = Page(path.read_text(encoding="ascii"))
        found.path = path
        assert found.answer and not re.findall(r"\s--[a-z]\S+|-o FILE|`", found.text)
        assert not found.tags & {"b", "img", "link", "iframe"}
        return found

    return write


@pytest.fixture
def scenes(tmp_path):
    """A log of frames at 50 FPS, with ten seconds of each scene in turn."""

    def write(names):
        frames = pl.DataFrame({"scene": np.repeat(names, 500)}).with_columns(frame_ms=20)
        frames.write_csv(tmp_path / "scenes.csv")
        return tmp_path / "scenes.csv"

    return write


@pytest.fixture
def without_plot(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
