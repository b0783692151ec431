"""Changes ranked by what they would save, as `advise` and `timeline` both give them."""

from collections.abc import Sequence
from typing import NamedTuple

from framecast.reports.charts import Level, Marks
from framecast.reports.columns import Cell, Columns, Table, records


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
    names = ("saves", "range", "value", "low", "high")
    rows = [s._asdict() | dict(zip(names, (*s.worded, *s.figures), strict=True)) for s in savings]
    columns: Columns = {
        **{noun.title(): "name", "change": "change"},
        "evidence": (lambda text, brief: Cell(text or "", short=brief or ""), "evidence", "brief"),
        **{"saves": "saves", "range": "range"},
    }
    unit = next((each.unit.strip() for each in savings if each.figures[0] is not None), "")
    chart = Marks(f"saved, {unit}", "name", "value", "low", "high", level=Level(0))
    table = records(row | {"figures": None} for row in rows)
    return Table(table, columns, "", f"Each {noun}, the best first", chart)
