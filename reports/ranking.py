"""Changes ranked by what they would save, as `advise` and `timeline` both give them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from framecast.reports.columns import Columns, Table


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
    names = {"name": [each.name for each in savings], "change": [each.change for each in savings]}
    rows = pl.DataFrame(names).with_columns(saving=pl.Series(savings, dtype=pl.Object))
    columns: Columns = {
        **{noun.title(): "name", "change": "change"},
        "evidence": (lambda _, each: each.evidence, "name", "saving"),
        **{"saves": (attrgetter("amount"), "saving"), "range": (attrgetter("range"), "saving")},
    }
    return Table(rows, columns, heading=f"Each {noun}, the best first")
