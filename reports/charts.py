"""Plots, as data. `drawing` turns them into SVG, and only when a page is written."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from framecast.models.runs import Floats

# Okabe and Ito's palette for colour-blind readers, with a deeper red.
BLUE, ORANGE, GREEN, RED, PINK = "#0072b2", "#e69f00", "#009e73", "#c62f1a", "#cc79a7"
INK, GREY, RULE = "#1c2430", "#5d6877", "#dfe3e8"
_VERDICT_COLOURS = {
    **dict.fromkeys(("pass", "yes", "better", "smooth"), GREEN),
    **dict.fromkeys(("fail", "no", "worse", "missing", "misses"), RED),
    **dict.fromkeys(("undecided", "uneven"), GREY),
}
# More rows than this make a chart too tall to read.
MOST_MARKS = 40
SPIKES = "Spikes are kept; a triangle marks one that leaves the scale."


def colour_of(verdict: str | None) -> str:
    return _VERDICT_COLOURS.get(verdict or "", BLUE)


class Level(Struct, frozen=True):
    """A dashed line, such as a target or a gate."""

    value: float
    label: str = ""


class Mark(Struct, frozen=True):
    """One row of `Bars` or `Ranges`."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    colour: str = BLUE
    # A second figure on the row, drawn as a ring.
    ring: float | None = None


class Bars(Struct, frozen=True):
    marks: Sequence[Mark]
    axis: str
    percent: bool = False
    end: float | None = None
    # Only this many marks are drawn, and the page says so.
    most: int = MOST_MARKS


class Ranges(Struct, frozen=True):
    """A point and its range on each row. `changes` are percentages either side of zero."""

    marks: Sequence[Mark]
    axis: str
    level: Level | None = None
    changes: bool = False
    most: int = MOST_MARKS


class Series(Struct, frozen=True):
    """`low` and `high` are a band around a line, or a whisker on each point.

    `stems` stand on zero, and suit single frames. Without a colour, it takes the next one.
    """

    label: str
    x: Floats
    y: Floats
    style: Literal["line", "dashed", "dots", "crosses", "stems"] = "line"
    colour: str | None = None
    low: Floats | None = None
    high: Floats | None = None

    def extremes(self, timed: bool) -> list[object]:
        """Four cells: the lowest sample and its time, then the highest and its time."""
        known = np.flatnonzero(np.isfinite(self.y))
        if not known.size:
            return [None] * 4
        places = (known[pick(self.y[known])] for pick in (np.argmin, np.argmax))
        return [cell for at in places for cell in (float(self.y[at]), f"{self.x[at]:.{timed:d}f}")]


class Span(Struct, frozen=True):
    """A stretch of the time axis. The legend has each label once."""

    start: float
    end: float
    label: str = ""
    colour: str = RED


class Panel(Struct, frozen=True):
    title: str
    series: Sequence[Series]
    level: Level | None = None


class TimeChart(Struct, frozen=True):
    """Panels on one time axis, each from zero up. Series of any length keep their spikes."""

    panels: Sequence[Panel]
    axis: str = "seconds"
    # Shaded in every panel.
    spans: Sequence[Span] = ()
    # From the first phase's start to the last one's end. The phases are numbered.
    phase_edges: Sequence[float] = ()


class XY(Struct, frozen=True):
    """Series of a few hundred points on two axes, which fit the data unless given a range."""

    series: Sequence[Series]
    x_axis: str
    y_axis: str
    level: Level | None = None
    # Names for x = 0, 1, 2..., such as builds.
    x_names: Sequence[str] = ()
    # Upright lines, such as the build at which a step came.
    steps: Sequence[Level] = ()
    # The ranges of x and y, which make both axes logarithmic.
    log: tuple[tuple[float, float], tuple[float, float]] | None = None
    height_pt: float = 240


class Histogram(Struct, frozen=True):
    """Counts are on a log scale, so that one slow frame shows beside thousands of others."""

    values: Floats
    axis: str
    counted: str = "frames"
    level: Level | None = None


class Gantt(Struct, frozen=True):
    """Timelines by title, one above the other on one axis. Each has its spans by lane.

    Spans laid end to end make stacked bars.
    """

    timelines: Mapping[str, Mapping[str, Sequence[Span]]]
    axis: str


Plot = Bars | Ranges | TimeChart | XY | Histogram | Gantt
