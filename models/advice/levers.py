"""The levers in `data/advice.toml`: what a capture shows for each, and what each would save."""

import math
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import msgspec
import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.table import SLICE_NAMES
from framecast.models.metrics import metrics
from framecast.models.predict.estimator import Estimator
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import YES
from framecast.models.predict.predictions import ask, predictions
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import TIMED, timed, training_runs
from framecast.models.schemas import APP, LOADS
from framecast.models.tables import RUN, Row, Tables, for_prediction
from framecast.models.verdict import GIVEN

_SHARE = pl.col("share")
# Slices are named until they hold half of a lever's work: so many at most, with this share each.
_MOST_NAMED, _LEAST_SHARE = 3, 0.05
_TIME, _LOW, _HIGH = (pl.col(f"time_ms.{end}") for end in ("predicted", "low", "high"))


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

    def where(self, kinds: Mapping[Any, pl.DataFrame]) -> str | None:
        """The passes, draws and surfaces that carry most of its work, with their shares."""
        named = []
        for kind in ("pass", "draw", "surface"):
            own = kinds.get((kind,), pl.DataFrame())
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


def described(name: str, values: Row) -> dict[str, Any]:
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
    }


def failing_on(to: str, runs: pl.DataFrame, catalogue: Catalogue) -> list[int]:
    """Of several judged runs, the one that is furthest from its target on `to`, if any is."""
    runs = runs.filter(pl.col("target_fps") > 0, pl.coalesce("fps", "time_ms") > 0)
    if runs.height < 2:
        return []
    scenes = for_prediction(runs, "run").with_columns(
        workload=pl.lit(""), scene=RUN.cast(str), scope=pl.lit(APP), target_source=pl.lit(GIVEN)
    )
    rows = predictions(scenes, Targets(to=(to,)), catalogue).table
    return rows.filter(pl.col("holds") != YES)["run"].head(1).to_list()


def savings(
    source: pl.DataFrame,
    draws: pl.DataFrame | None,
    catalogue: Catalogue,
    to: str | None,
    changes: Sequence[Any],
) -> dict[Any, Row]:
    """A forecast for each change, of which the first is none, with what it saves.

    `source` is one row of RUNS. With no GPU time, its loads still give the shares.
    """
    is_timed = timed(source)["timing"][0] == TIMED
    index, targets = DeviceIndex(catalogue), Targets(target_fps=source["target_fps"][0])
    known = training_runs(source if is_timed else source.with_columns(time_ms=1.0), index)
    each = pl.from_dicts([*map(what_if, changes)], infer_schema_length=None)
    asked = ask(known, targets, [index.add(catalogue.resolve(to))] if to else [])
    asked = asked.drop("pixel_scale").join(each, how="cross")
    found = Estimator(known, asked, index, targets, draws=draws).forecast(asked, targets)
    # What is unsure of the unchanged time is common to both, and so no doubt about the share.
    sides = ((_HIGH / _TIME).log() ** 2, (_TIME / _LOW).log() ** 2)
    spread = pl.max_horizontal(0, *(side - side.first() for side in sides)).sqrt().exp()
    left = _TIME / _TIME.first()
    least, most = (1 - left * spread).clip(0) * _LOW.is_not_null(), 1 - left / spread
    # A bare FPS has no low end: it may be the CPU's. On another device the time is unsure too.
    low_ms, high_ms = (pl.coalesce(end if to else None, _TIME).first() for end in (_LOW, _HIGH))
    found = found.fill_nan(None).with_columns(
        saved_ms=_TIME.first() - _TIME, saved_low=least * low_ms, saved_high=most * high_ms
    )
    shares = found.select(saved_share=1 - left, saved_least=least, saved_most=most)
    rows = found.select(pl.when(is_timed).then(pl.all())).hstack(shares).to_dicts()
    return dict(zip(changes, rows, strict=True))
