"""`advise`: what to fix first, and what it would save."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import polars as pl

from framecast.api.load import Loaded, load, setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.advice.levers import failing_on, savings
from framecast.models.advice.plan import Plan
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.metrics import metrics
from framecast.models.tables import RUN, WHOLE, Tables, run_name
from framecast.models.verdict import WORST_FIRST
from framecast.parsers.io.inputs import Input

ADVICE = {
    **dict.fromkeys(("lever", "change"), pl.String()),
    **dict.fromkeys(("saved_ms", "saved_low", "saved_high"), pl.Float64()),
    "enough": pl.Boolean(),
    **dict.fromkeys(("evidence", "action", "source", "where"), pl.String()),
    **dict.fromkeys(("saved_share", "needed_ms"), pl.Float64()),
    "in_plan": pl.Boolean(),
}


@dataclass(frozen=True, kw_only=True)
class Advice(Result):
    plan: Plan


def run(
    file: Input,
    *,
    target_fps: float | None = None,
    to: str | None = None,
    **options: Unpack[Capture],
) -> Advice:
    """A row for each lever, the first to try first, with the GPU time that it would save."""
    conditions, catalogue = setting_of(options, target_fps)
    if conditions.device:
        catalogue.resolve(conditions.device)
    loaded = load([file], conditions, catalogue)
    is_game = WHOLE.is_in(RUN.filter("main").implode())
    advice = advice_on(loaded.tables.where(is_game), catalogue, to)
    return replace(advice, notes=[each for each in loaded.notes if each.code != "slowest-take"])


advise = public("advise", run)


def advice_on(tables: Tables, catalogue: Catalogue, to: str | None = None) -> Advice:
    """For the worst of the runs and their scenes. Of equals, the slowest and then the heaviest.

    On another device, any that is not sure to hold there comes first.
    """
    order = *WORST_FIRST, pl.col("fps_mean").round().fill_null(0), -pl.col("time_ms").fill_null(0)
    runs = tables.runs.sort(order, maintain_order=True).with_columns(role=pl.lit("known"))
    worst = [*(failing_on(to, runs, catalogue) if to else ()), runs["run"][0]][0]
    tables = tables.where(worst == RUN)
    alone = runs.filter(run=worst).with_columns(parent=pl.lit(None, pl.Int64), main=True)
    loaded = Loaded("", "capture", replace(tables, runs=alone))
    run, counters = tables.rows[0], {id_ for id_, each in metrics().items() if each.is_counter}
    if not (run["fps"] is not None or run["time_ms"] or counters & {*(run["metrics"] or ())}):
        raise InputError(f"{run_name(run)}: no frame rate or GPU work. Capture FPS and Clocks")
    if to and not catalogue.find(run["device"] or ""):
        raise InputError("--to needs a known device that the run was on. Give --device")
    plan = Plan(tables, partial(savings, loaded.table, loaded.draws, catalogue, to), to)
    table = pl.DataFrame(plan.rows, ADVICE).with_row_index("rank", 1).cast({"rank": pl.Int64})
    return Advice(table=table, plan=plan)
