"""Changes ranked by what they would save, as `advise` and `timeline` both give them."""

from collections.abc import Sequence
from typing import NamedTuple

from framecast.reports.report import Abbreviated, Table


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
    evidence = (Abbreviated(each.evidence or "", each.brief or "", "") for each in savings)
    rows = [(s.name, s.change, seen, *s.worded) for s, seen in zip(savings, evidence, strict=True)]
    return Table((noun.title(), "change", "evidence", "saves", "range"), rows, left=3)
