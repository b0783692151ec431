"""Changes ranked by what they would save, as `advise` and `timeline` both give them."""

from collections.abc import Sequence
from typing import NamedTuple

from framecast.reports.report import Table


class Saving(NamedTuple):
    """`unit` follows each figure as it stands, as in " ms" or "%"."""

    name: str
    change: str
    evidence: object
    unit: str
    value: float | None
    low: float | None
    high: float | None

    def figure(self, value: float | None) -> str:
        return f"{value:z.{self.unit != '%':d}f}"

    @property
    def amount(self) -> str:
        return "" if self.value is None else self.figure(self.value) + self.unit

    @property
    def range(self) -> str:
        return self.amount and f"{self.figure(self.low)} to {self.figure(self.high)}"

    def as_best(self, noun: str) -> str:
        """With no full stop, so that it can go on."""
        saves = f"would save {self.amount} ({self.range}{self.unit})"
        return f"The best {noun} is {self.name} ({self.change}), which {saves}"


def ranking(noun: str, savings: Sequence[Saving]) -> Table:
    rows = [(each.name, each.change, each.evidence, each.amount, each.range) for each in savings]
    return Table((noun.title(), "change", "evidence", "saves", "range"), rows, left=3)
