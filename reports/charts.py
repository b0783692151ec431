"""Charts, as data. Only a page draws them, with `writers/data/charts.js`."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from framecast.models.runs import Floats

Values = Floats | pl.Series
Source = str | pl.Expr | pl.Series
# Each tone has a colour, and a shape or a sign for readers who cannot tell colours apart.
GOOD, BAD, DOUBT, MUTED = "good", "bad", "doubt", "muted"
TONES: dict[str | None, str] = {
    **dict.fromkeys(("pass", "yes", "holds", "better", "smooth"), GOOD),
    **dict.fromkeys(("fail", "no", "does not hold", "worse", "missing", "misses"), BAD),
    **dict.fromkeys(("undecided", "uneven"), DOUBT),
}
# More rows than this make a chart too tall to read.
MOST_MARKS = 40
# Figures that differ by more than this factor get a logarithmic axis.
_LINEAR_SPAN = 30
# An hour's GPU and CPU times of each frame would take a page past 10 MB.
_MOST_BLOCKS = 15_000
Style = Literal["line", "steps", "frames", "dots", "rings", "bounds", "bars", "spans"]


class Level(Struct, frozen=True):
    """A dashed line, such as a target or a gate."""

    value: float
    label: str = ""


class Series(Struct, frozen=True, omit_defaults=True):
    """`low` and `high` are a band around a line, or a whisker on each dot.

    Each of `steps` and `spans` reaches from `low` to `x`. `frames` are steps as long as their `y`
    in ms. `bounds` are lower bounds. Spans with `names` are shaded through every panel.
    """

    label: str
    x: Values
    y: Values
    style: Style = "line"
    # Without one, it takes its panel's next colour.
    tone: str | None = None
    low: Values | None = None
    high: Values | None = None
    # What each point or span is called under the pointer.
    names: Sequence[str] | None = None
    dashed: bool = False
    # See `frames`.
    jumps: Values | None = None


def frames(label: str, time_s: Floats, frame_ms: Floats) -> Series:
    """Frames follow each other, so their lengths give their times, which halves a page's data.

    `x` holds only the times of the `jumps`: the frames whose time is a millisecond or more off.
    """
    offset_ms = 1000 * time_s - np.cumsum(frame_ms)
    jumps = np.flatnonzero(np.diff(np.round((offset_ms - offset_ms[0]) / 2), prepend=np.inf))
    if 2 * jumps.size > time_s.size:
        return Series(label, time_s, frame_ms, "frames")
    return Series(label, time_s[jumps], frame_ms, "frames", jumps=jumps.astype(float))


def thinned(series: Series) -> Series:
    """Of a long line, the lowest and the highest sample of each block. Every frame is kept."""
    if series.style != "line" or len(series.y) <= 2 * _MOST_BLOCKS:
        return series
    x, y, length = np.asarray(series.x), np.asarray(series.y), -(-len(series.y) // _MOST_BLOCKS)
    blocks = np.pad(y, (0, -y.size % length), "edge").reshape(-1, length)
    ends = [np.nan_to_num(sign * blocks, nan=np.inf).argmin(axis=1) for sign in (1, -1)]
    kept = np.unique(np.array(ends) + length * np.arange(len(blocks)))
    return replace(series, x=x[kept], y=y[kept])


class Panel(Struct, frozen=True, omit_defaults=True):
    """With `rows`, these name y = 0, 1, 2..., and bars and whiskers lie on their side."""

    title: str
    series: Sequence[Series]
    level: Level | None = None
    rows: Sequence[str] | None = None
    log: bool = False


class Plot(Struct, frozen=True, omit_defaults=True):
    """Panels on one x axis. A `timed` one is thinned to the screen anew at each zoom."""

    title: str
    panels: Sequence[Panel]
    axis: str
    caption: str = ""
    timed: bool = False
    log: bool = False
    ends: tuple[float, float] | None = None
    # Names for x = 0, 1, 2..., such as builds.
    x_names: Sequence[str] | None = None
    uprights: Sequence[Level] = ()
    # What a link calls it.
    anchor: str = ""


class Marks(Struct, frozen=True):
    """A chart of a table's own rows, by their columns: a bar each, or a dot and its range."""

    axis: str
    name: Source
    value: Source
    low: Source | None = None
    high: Source | None = None
    # A second figure on the row.
    ring: Source | None = None
    verdict: Source | None = None
    level: Level | None = None
    ends: tuple[float, float] | None = None
    caption: str = ""

    def plot(self, title: str, rows: pl.DataFrame) -> Plot:
        fields = ("name", "value", "low", "high", "ring", "verdict")
        marks = rows.select(**{name: getattr(self, name) for name in fields})
        has_figure = pl.coalesce("value", "low").is_not_null()
        marks = marks.filter(has_figure).head(MOST_MARKS).with_row_index("y")
        has_dots = self.low is not None or self.ring is not None
        series = []
        for (word,), own in marks.partition_by("verdict", as_dict=True).items():
            x, y, low, high, ring = own["value", "y", "low", "high", "ring"]
            tone, style = TONES.get(word, ""), "dots" if has_dots else "bars"
            bounds = own.filter(x.is_null())
            series += [
                Series(word or "", x, y, style, tone, low, high),  # type: ignore[arg-type]
                Series("", ring, y, "rings", tone),
                Series("at least", bounds["low"], bounds["y"], "bounds", tone),
            ]
        figures = [x for each in marks["value", "low", "high", "ring"] for x in each.drop_nulls()]
        log = has_dots and max(figures, default=0) > _LINEAR_SPAN * min(figures, default=0) > 0
        drawn = [each for each in series if pl.Series(each.x).count()]
        cut = f" The first {MOST_MARKS} are drawn." * (marks.height == MOST_MARKS < rows.height)
        return Plot(
            title,
            [Panel("", drawn, rows=marks["name"].fill_null("-").to_list())],
            self.axis,
            self.caption + cut,
            log=log and not self.ends,
            ends=self.ends,
            uprights=[self.level] if self.level else [],
        )
