"""What changes to a frame would save, by the estimator of `predict`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from framecast.models.advice.levers import what_if
from framecast.models.devices.catalogue import Catalogue
from framecast.models.predict.estimator import Estimator
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.holds import YES
from framecast.models.predict.predictions import ask, predictions
from framecast.models.predict.targets import Targets
from framecast.models.predict.training import TIMED, timed, training_runs
from framecast.models.schemas import APP
from framecast.models.tables import RUN, Row, for_prediction
from framecast.models.verdict import GIVEN

_TIME, _LOW, _HIGH = (pl.col(f"time_ms.{end}") for end in ("predicted", "low", "high"))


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
