"""The levers and their rules, from `data/advice.toml`, and what a capture shows for each."""

import math
from importlib.resources import files
from typing import Any

import msgspec
import polars as pl

from framecast.models.findings.table import SLICE_NAMES
from framecast.models.metrics import metrics
from framecast.models.schemas import LOADS
from framecast.models.tables import Row, Tables

_SHARE = pl.col("share")
# Slices are named until they hold half of a lever's work: so many at most, with this share each.
_MOST_NAMED, _LEAST_SHARE = 3, 0.05


class Lever(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    change: str
    action: str
    unity: str
    unreal: str
    source: str
    first: str = ""
    suspect: str = ""
    what_if: dict[str, float] = {}
    needs: tuple[str, ...] = ()
    tick: tuple[str, ...] = ()
    work: tuple[str, ...] = ()

    def can_be_ranked(self, values: Row) -> bool:
        return bool(self.what_if) and all(values.get(name) is not None for name in self.needs)

    def where(self, slices: pl.DataFrame) -> str | None:
        """The passes, draws and surfaces that carry most of its work, with their shares."""
        named = []
        for kind in ("pass", "draw", "surface") if slices.height else ():
            own = slices.filter(kind=kind)
            if column := next((n for n in self.work if n in own.columns and own[n].sum()), None):
                work = pl.col(column).fill_null(0) * (_SHARE if column in LOADS else 1)
                own = own.select(SLICE_NAMES[kind][0], share=work / work.sum()).drop_nulls()
                own = own.sort(_SHARE, descending=True, maintain_order=True).head(_MOST_NAMED)
                own = own.filter(_SHARE.cum_sum() - _SHARE < 1 / 2, _SHARE >= _LEAST_SHARE)
                named += [f"{kind} {name} ({share:.0%})" for name, share in own.iter_rows()]
        return ", ".join(named) or None


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    lever: str
    counter: str
    seen: str
    among: tuple[str, ...] = ()
    above: float | None = None
    below: float = math.inf
    meaning: str | None = None
    source: str | None = None

    def reading(self, values: Row) -> str | None:
        """In words, if it is known and beyond the threshold."""
        value = values.get(self.counter)
        if value is None or isinstance(value, str):
            return value and self.seen.format(value)
        value /= sum(values.get(name) or 0 for name in self.among) or 1
        is_beyond = value < self.below and (self.above is None or value > self.above)
        return self.seen.format(value, giga=value / 1e9) if is_beyond else None


_DATA = msgspec.toml.decode((files("framecast.models") / "data" / "advice.toml").read_bytes())
LEVERS = msgspec.convert(_DATA["levers"], dict[str, Lever])
RULES = msgspec.convert(_DATA["rules"], list[Rule])


def what_if(change: tuple[str, ...] | float) -> dict[str, float]:
    """Some levers together, or a render scale alone, as the estimator takes them."""
    if isinstance(change, float):
        return {"pixel_scale": change**2}
    return {"pixel_scale": 1.0} | {k: v for n in change for k, v in LEVERS[n].what_if.items()}


def readings(tables: Tables) -> Row:
    """A lone run's columns and counters. A Snapshot's counts add up, and its ratios go by time."""
    draws = tables.of("slices", run := tables.rows[0]).filter(kind="draw")
    of_frame = {
        name: (draws[name] * (1 if metrics()[name].unit.endswith("/s") else draws["share"])).sum()
        for name in metrics().keys() & draws.columns
    }
    return run | dict(tables.counters["metric", "value"].iter_rows()) | of_frame


def described(name: str, values: Row, slices: pl.DataFrame) -> dict[str, Any]:
    """A lever's columns of words, and `seen`: its evidence in brief."""
    lever = LEVERS[name]
    cited = {seen: r for r in RULES if r.lever == name and (seen := r.reading(values))}
    evidence = (seen + f" ({r.meaning})" * bool(r.meaning) for seen, r in cited.items())
    sources = (lever.source, *(rule.source for rule in cited.values() if rule.source))
    return {
        "lever": name,
        "change": lever.change,
        "seen": list(cited),
        "evidence": "; ".join(evidence) or None,
        "action": f"{lever.action} Unity: {lever.unity}. Unreal: {lever.unreal}.",
        "source": "; ".join(dict.fromkeys(sources)),
        "where": lever.where(slices),
    }
