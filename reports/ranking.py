"""Changes ranked by what they would save, as `advise` and `timeline` both give them."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from framecast.reports.charts import Level, Marks
from framecast.reports.columns import Cell, Columns, Table


class Saving(NamedTuple):
    """`figures` are the likeliest, the least and the most. The terminal shows `brief` evidence."""

    name: str
    change: str
    evidence: str | None
    brief: str | None
    unit: str
    figures: Sequence[float | None]

    @property
    def worded(self) -> tuple[str, str]:
        """The amount and its range, or nothing where they are unknown."""
        digits = int(self.unit != "%")
        value, low, high = (f"{each or 0:z.{digits}f}" for each in self.figures)
        return ("", "") if self.figures[0] is None else (value + self.unit, f"{low} to {high}")

    def as_best(self, noun: str) -> str:
        saves = "would save {} ({}{}).".format(*self.worded, self.unit)
        return f"The best {noun} is {self.name} ({self.change}), which {saves}"


def ranking(noun: str, savings: Sequence[Saving]) -> Table:
    lines = [
        (s.name, s.change, s.evidence, s.brief, *s.worded, s.unit, *s.figures) for s in savings
    ]
    names = [
        "name",
        "change",
        "evidence",
        "brief",
        "saves",
        "range",
        "unit",
        "value",
        "low",
        "high",
    ]
    rows = pl.DataFrame(lines, names, orient="row")
    columns: Columns = {
        **{noun.title(): "name", "change": "change"},
        "evidence": (lambda text, brief: Cell(text or "", short=brief or ""), "evidence", "brief"),
        **{"saves": "saves", "range": "range"},
    }
    axis = f"saved, {''.join(rows.drop_nulls('value')['unit'][:1]).strip()}"
    chart = Marks(axis, "name", "value", "low", "high", level=Level(0))
    return Table(rows, columns, "", f"Each {noun}, the best first", chart)
