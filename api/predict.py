"""`predict`: a capture or a run sheet on other devices, clocks and resolutions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from framecast.api.load import Loaded, LoadedCapture, LoadedSheet, load, setting_of
from framecast.api.options import several
from framecast.api.results import Result, public
from framecast.api.target_options import CaptureAndTarget
from framecast.api.targets import targets_of
from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.names import folded
from framecast.models.errors import InputError
from framecast.models.findings.pacing import UNSEEN
from framecast.models.gfxbench import canonical_test
from framecast.models.notes import log_warnings, warnings_in
from framecast.models.predict.design import SCORE_TEST
from framecast.models.predict.predictions import Rows, for_each_listed, predictions
from framecast.models.predict.targets import Targets, Work
from framecast.models.predict.training import KNOWN
from framecast.models.runs import Run
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    targets: Targets


def run(
    file: Input,
    *,
    scale: Mapping[str, float] | Sequence[str] | None = None,
    fp16: float = 0.0,
    sweep: bool = False,
    solve: str | None = None,
    to_file: Input | None = None,
    **options: Unpack[CaptureAndTarget],
) -> Prediction:
    """Frame time, frame rate and unit rates of a capture or a run sheet, on other targets.

    `scale` is like `{"texture": 0.5}`, or like `["texture=0.5"]` as on the command line.
    `to_file` is a list of devices, such as a Play Console export.
    """
    factors = scale.items() if isinstance(scale, Mapping) else map(_factor, several(scale))
    targets = targets_of(options, work=Work(tuple(factors), fp16), sweep=sweep, solve=solve)
    conditions, catalogue = setting_of(options)
    loaded = load([file], conditions, catalogue)
    runs = known_runs(loaded)
    if (
        (targets.to or to_file is not None)
        and isinstance(loaded, LoadedCapture)
        and runs["device"].is_null().all()
    ):
        raise InputError(
            f"{loaded.name} does not say what it ran on, which --to needs. Give --device"
        )
    named = conditions.device
    # Only a result of the score's own test can place a device that nothing else knows.
    if (
        (targets.to or to_file is not None)
        and named
        and not catalogue.find(named)
        and runs["device"].n_unique() == 1
    ):
        tests = {canonical_test(name) for name in runs["workload"].drop_nulls().unique()}
        elsewhere = to_file is not None or any(folded(name) != folded(named) for name in targets.to)
        if SCORE_TEST not in tests and elsewhere:
            raise InputError(catalogue.unknown(named))
    if to_file is None:
        found = predictions(runs, targets, catalogue, loaded.draws)
    else:
        found = _listed(to_file, runs, targets, catalogue, loaded.draws, options.get("encoding"))
    return Prediction(table=found.table, notes=[*loaded.notes, *found.notes], targets=targets)


predict = public("predict", run)


def _listed(
    to_file: Input,
    runs: pl.DataFrame,
    targets: Targets,
    catalogue: Catalogue,
    draws: pl.DataFrame | None,
    encoding: str | None,
) -> Rows:
    from framecast.api.devices import load_device_list
    from framecast.models.devices.lists import joined, of_devices

    own = runs["device"].drop_nulls().unique().sort().to_list()
    listed = load_device_list(to_file, catalogue, own, encoding)
    listed = joined(of_devices(catalogue.select(targets.to)), listed)
    found = predictions(runs, targets, catalogue, draws, devices=listed.devices)
    return Rows(for_each_listed(found.table, listed), [*listed.notes, *found.notes])


def predict_runs(
    runs: pl.DataFrame, targets: Targets, catalogue: Catalogue, draws: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The rows of `predict`, from every run whose role is not `check`.

    Runs of one workload are evidence for one prediction on each target, which carries the labels
    of the nearest. `draws` are the parts of a lone Snapshot.
    """
    found = predictions(runs, targets, catalogue, draws)
    log_warnings(found.notes)
    return found.table


def known_runs(loaded: Loaded) -> pl.DataFrame:
    """The RUNS to learn from. Where a sheet gives no roles, all of them are known."""
    runs = loaded.table
    if isinstance(loaded, LoadedSheet):
        runs = runs if loaded.has_roles else runs.with_columns(role=pl.lit(KNOWN))
        lines = [line for line, run in loaded.measured.items() if _has_unseen_time(run)]
        unseen = pl.col("line").is_in(lines)
    else:
        unseen = pl.lit(any(map(_has_unseen_time, loaded.main_runs)))
    # Such time has no known length, and any `unlogged_s` withholds a `yes`.
    return runs.with_columns(pl.col("unlogged_s").fill_null(pl.when(unseen).then(0.0)))


def _has_unseen_time(run: Run) -> bool:
    return any(each.code in UNSEEN for each in warnings_in(run.notes))


def _factor(setting: str) -> tuple[str, float]:
    unit, _, factor = setting.partition("=")
    try:
        return unit.strip().casefold(), float(factor)
    except ValueError:
        raise InputError(
            f"--scale: expected a unit and a factor, as in texture=0.5, got {setting!r}"
        ) from None
